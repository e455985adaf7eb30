"""One sample's counts by gene, as HTSeq, STAR, the GDC, salmon or RSEM write them, or a folder."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import numpy as np

from ordlib._plumbing.text import listing
from ordlib.cohort.findings import Finding
from ordlib.cohort.joining import file_stem
from ordlib.cohort.sheet import locate, words
from ordlib.readers import delimited, files, vocabulary
from ordlib.readers.numbers import is_number, is_text
from ordlib.readers.table import Rows, Table, find_table

_TITLE = re.compile(r"#.*|[^\t]*[ `][^\t]*")
_STAR = ["gene", "unstranded", "stranded_first", "stranded_second"]
# Headings that name a quantity and no sample, the most wanted first. The first line's are those of
# tools that write several quantities for one sample.
_COUNTS = ["unstranded", "numreads", "num reads", "expected count", "est counts", "read count"]
_COUNTS += ["raw count", "count", "counts", "reads", "value", "expression", "tpm", "fpkm"]
_BY_TRANSCRIPT = r"quant\.sf|abundance\.tsv|.*isoforms\.results"
# Where a tool writes several files for a sample, the one to read; the most wanted first.
_FILES = [r"quant\.genes\.sf", r"ReadsPerGene\.out\.tab", r"gene_counts\.tsv", r"genes\.results"]
_FILES += [_BY_TRANSCRIPT, r"\.(txt|tsv|csv|tab|sf|counts?|htseq(\.out)?)"]


def read(rows: Rows, path: Path, wanted: str, alone: bool = False) -> Table | None:
    """Return a table of the one sample in a file, named after the file; None if it is not such.

    `wanted` picks the column. A sample that is `alone` in a folder may have any heading.
    """
    top = {at: line.rstrip().split("\t") for at, line in enumerate(rows.lines[:30])}
    top = {at: cells for at, cells in top.items() if not _TITLE.fullmatch(rows.lines[at].rstrip())}
    numeric = any(is_number(cell) for cells in top.values() for cell in cells[1:])
    if not numeric or max(map(len, top.values())) > 12:
        return None
    first = top[start := min(top)]
    names = _STAR if first[0] == "N_unmapped" else ["gene", "symbol", "count"]
    names = ["gene", "count"] if len(first) == 2 else names
    counted = not is_text(first[-1]) and (names is _STAR or not any(map(is_number, first[1:-1])))
    headed = not first[0] or vocabulary.names_ids(first[0])
    if counted and not headed and {*map(len, top.values())} == {len(names)}:
        rows = rows.take([start, *range(start, len(rows.lines))])
        rows.lines[0] = "\t".join(names)  # HTSeq and STAR write no header.
    elif not (alone or any({*map(words, cells)} & {*_COUNTS} for cells in top.values())):
        return None
    table = find_table(rows)
    if (column := _column(table, wanted, alone)) is None:
        return None
    genes = [*(at for at, name in enumerate(table.header) if vocabulary.names_ids(name)), 0][0]
    genes = 0 if 0 in table.text_columns else genes
    symbols = [at for at in table.text_columns if vocabulary.names_symbols(table.header[at])]
    places = list(dict.fromkeys([genes, *symbols]))
    columns = table.columns([*places, column])
    by_transcript = re.match(r"ENS[A-Z]*T\d|[NX][MR]_\d", columns[0][len(columns[0]) // 2])
    if by_transcript or re.match(_BY_TRANSCRIPT, path.name):
        raise ValueError(
            f"{rows.name} has counts by transcript ({listing(columns[0], 2)}). Sum them by gene "
            "with Bioconductor's tximport, or give salmon's quant.genes.sf (its option -g)."
        )
    table.body.lines[:] = map("\t".join, zip(*columns, strict=True))
    name = file_stem(str(path.absolute()))
    note = Finding(f"A sample is a file, and its values are the column '{table.header[column]}'.")
    return Table([*(table.header[at] for at in places), name], table.body, len(places), [note])


def _column(table: Table, wanted: str, alone: bool) -> int | None:
    """Return the column of counts, if the table is about one sample."""
    names = [words(name) for name in table.header]
    if vocabulary.names_samples(names[0]):
        return None
    others = [
        at
        for at, name in enumerate(names)
        if at and at not in table.text_columns and not vocabulary.is_annotation(name, located=True)
    ]
    known = [names.index(name) for name in _COUNTS if name in names]
    if not (known and (set(others) <= set(known) or names[known[0]] in _COUNTS[:6])):
        known = others if alone and len(others) == 1 else []
    if known and wanted:
        return locate(table.header, wanted, "the part after #", table.name)
    return known[0] if known else None


def read_folder(folder: Path, wanted: str, sheets: Collection[Path]) -> Table:
    """Return the samples in a folder and its subfolders. `sheets` are not among them."""
    paths = [path for path in sorted([*folder.glob("*"), *folder.glob("*/*")]) if path.is_file()]
    paths = [path for path in paths if "/." not in f"/{path.relative_to(folder).as_posix()}"]
    kinds = (
        [one for one in paths if re.search(rf"(?i)({end})(\.gz)?$", one.name)] for end in _FILES
    )
    chosen, ids = next(filter(None, kinds), []), list[str]()
    first, names, columns, skipped = None, [], [], []
    for path in (path for path in chosen if path.resolve() not in sheets):
        if not (rows := delimited.read(path)).lines:
            raise ValueError(f"{path} is empty. Count that sample again, or remove the file.")
        if (table := read(rows, path, wanted, alone=True)) is None:
            skipped.append(path.name)
            continue
        genes, counts = table.columns([0, table.first_sample])
        first, ids = first or table, ids or genes
        if genes != ids:
            if odd := list((Counter(genes) - Counter(ids)) | (Counter(ids) - Counter(genes))):
                raise ValueError(
                    f"{path} and {first.name} do not list the same genes: only one has "
                    f"{listing(odd, 3)}. Check whether it is cut off, or from another annotation."
                )
            counts = np.array(counts)[np.argsort(genes)[np.argsort(np.argsort(ids))]].tolist()
        names.append((table.header[-1], path.parent.name))
        columns.append(np.array(counts, dtype="T"))
        files.refuse_past(files.MAX_CELLS, len(names) * len(ids), "cells", folder.name)
    if first is None:
        raise ValueError(
            f"The folder {folder} has no file with one sample's counts by gene, such as S1.txt "
            "or S1/quant.genes.sf. If a file in it is the matrix, name that file. It holds "
            f"{listing(sorted(one.name for one in folder.iterdir())) or 'nothing'}."
        )
    starts = (line.rpartition("\t")[0] for line in first.body.lines)
    rows_of_counts = zip(starts, np.stack(columns, axis=1), strict=True)
    lines = ["\t".join([start, *counts.tolist()]) for start, counts in rows_of_counts]
    if used := {path.parent for path in chosen} - {folder}:
        skipped += sorted(one.name for one in {path.parent for path in paths} - {folder, *used})
    if skipped:
        sentence = f"Passed over in {folder.name}, as not one sample's counts: {listing(skipped)}."
        first.notes.append(Finding(sentence, hazard=True))
    body = Rows(folder.resolve().name, lines, first.body.places, first.body.delimiter)
    # Files of one name, each in a folder of its own, go by their folders.
    by_file, by_folder = zip(*names, strict=True)
    samples = max(by_file, by_folder, key=lambda found: len(set(found)))
    return Table([*first.header[:-1], *samples], body, first.first_sample, first.notes)
