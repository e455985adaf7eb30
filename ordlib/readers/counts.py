"""One sample's counts by gene, as HTSeq, STAR, the GDC, salmon or RSEM write them, or a folder."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing
from ordlib.cohort.joining import file_stem
from ordlib.cohort.sheet import locate, words
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers import aside, files, stored, vocabulary
from ordlib.readers.ids import are_ids, are_repeated
from ordlib.readers.numbers import UNDETECTED, is_number, is_text, spread
from ordlib.readers.request import Request
from ordlib.readers.rows import Rows, read_delimited
from ordlib.readers.table import Table, find_table

_TITLE = re.compile(r"#.*|[^\t]*[ `][^\t]*")
_TRANSCRIPT = re.compile(r"ENS[A-Z]*T\d|[NX][MR]_\d")
_STAR = ["gene", "unstranded", "stranded_first", "stranded_second"]
# Headings that name a quantity and no sample, the most wanted first. The first are those of tools
# that write several quantities for one sample.
_OF_TOOLS = ["unstranded", "numreads", "num reads", "expected count", "est counts", "read count"]
_QUANTITIES = [*_OF_TOOLS, "raw count", "count", "counts", "reads", "value", "expression"]
_QUANTITIES += ["tpm", "fpkm", "rpkm", "cpm"]
_BY_TRANSCRIPT = r"quant\.sf|abundance\.tsv|.*(isoforms|alleles)\.results"
# Where a tool writes several files for a sample, the one to read; the most wanted first.
_FILES = [r"quant\.genes\.sf", r"ReadsPerGene\.out\.tab", r"gene_counts\.tsv", r"genes\.results"]
_FILES += [_BY_TRANSCRIPT, r"\.(txt|tsv|csv|tab|sf|counts?|htseq(\.out)?)"]


class _Sample(NamedTuple):
    """One file's genes and values, which are undetected, and the heading of their column."""

    path: Path
    genes: pd.DataFrame
    values: np.ndarray
    undetected: np.ndarray
    heading: str


def with_header(rows: Rows, path: Path) -> Rows:
    """Return the rows of HTSeq or STAR below a header, which they lack; and others as they are."""
    top = _top(rows)
    if len(set(map(len, top.values()))) != 1:
        return rows
    start = min(top)
    first = top[start]
    headings = _STAR if first[0] == "N_unmapped" and len(first) == len(_STAR) else []
    names = [] if headings else _htseq_samples(list(top.values()), rows.cells(-1), path)
    if names:
        headings = ["gene", *["attribute"] * (len(first) - 1 - len(names)), *names]
        some = map(rows.cells, spread(range(start, len(rows.lines)), 200))
        attributes = list(zip(*some, strict=False))[1 : -len(names)]
        variety = [len(set(cells)) if are_ids(cells) else 0 for cells in attributes]
        if any(variety):
            headings[1 + variety.index(max(variety))] = "symbol"
    if not headings:
        return rows
    rows = rows.take([start, *range(start if first[0] else start + 1, len(rows.lines))])
    rows.lines[0] = "\t".join(headings)
    return rows


def _htseq_samples(top: list[list[str]], last: list[str], path: Path) -> list[str]:
    """Return headings for HTSeq's counts, which follow the id and any attributes; or else none."""
    first = [cell.strip() for cell in top[0]]
    # HTSeq ends with its totals, which leave the attributes empty.
    n_samples = sum(map(bool, last[1:])) if last[0].startswith("__") else 0
    if n_samples and first[:2] == ["", ""]:  # From --with-header.
        return first[-n_samples:]
    if len(first) < 2 or vocabulary.names_rows(first[0]) or is_text(first[-1]):
        return []
    if n_samples == 1 or len(first) == 2 or not any(is_number(one[-2].strip()) for one in top):
        return ["count"]
    ids = [cells[0] for cells in top[:3]]  # HTSeq sorts them, so a heading would stand out.
    return [f"{file_stem(path.name)} {at + 1}" for at in range(n_samples) if ids == sorted(ids)]


def read_file(rows: Rows, path: Path, wanted: str, request: Request) -> Matrix | None:
    """Return the one sample in a file, named after the file; None if it is not such."""
    sample = _read(rows, path, wanted, request.decimal, alone=False)
    return None if sample is None else _matrix(rows.name, [sample], request)


def read_folder(folder: Path, wanted: str, request: Request, sheets: Collection[Path]) -> Matrix:
    """Return the samples in a folder and its subfolders. `sheets` are not among them."""
    paths = [path for path in sorted([*folder.glob("*"), *folder.glob("*/*")]) if path.is_file()]
    paths = [path for path in paths if "/." not in f"/{path.relative_to(folder).as_posix()}"]
    patterns = [re.compile(rf"(?i)({ending})(\.gz)?$") for ending in _FILES]
    kinds = ([path for path in paths if pattern.search(path.name)] for pattern in patterns)
    chosen = [path for path in next(filter(None, kinds), []) if path.resolve() not in sheets]
    skipped = []
    samples: list[_Sample] = []
    for path in chosen:
        rows = read_delimited(path)
        if not rows.lines:
            raise ValueError(f"{path} is empty. Count that sample again, or remove the file.")
        sample = _read(with_header(rows, path), path, wanted, request.decimal, alone=True)
        if sample is None:
            skipped.append(path.name)
            continue
        samples.append(_in_order(sample, samples[0]) if samples else sample)
        files.refuse_past(files.MAX_CELLS, len(samples) * len(sample.genes), "cells", folder.name)
    if not samples:
        raise ValueError(
            f"The folder {folder} has no file with one sample's counts by gene, such as S1.txt "
            "or S1/quant.genes.sf. If a file in it is the matrix, name that file. It holds "
            f"{listing(sorted(one.name for one in folder.iterdir())) or 'nothing'}."
        )
    _refuse_unlike_units(samples, folder)
    used = {path.parent for path in chosen} - {folder}
    if used:
        skipped += sorted(one.name for one in {path.parent for path in paths} - {folder, *used})
    sentence = f"Passed over in {folder.name}, as not one sample's counts: {listing(skipped)}."
    notes = [Note(sentence, "files-passed-over", hazard=True, samples=skipped)] if skipped else []
    return _matrix(folder.resolve().name, samples, request, *notes)


def _top(rows: Rows) -> dict[int, list[str]]:
    """Return the cells of the first rows that are no titles, by place."""
    lines = dict(enumerate(line.rstrip() for line in rows.lines[:30]))
    return {at: line.split("\t") for at, line in lines.items() if not _TITLE.fullmatch(line)}


def _read(rows: Rows, path: Path, wanted: str, decimal: str, alone: bool) -> _Sample | None:
    """Return a file's sample. One `alone` in a folder may have any heading."""
    top = list(_top(rows).values())
    if not any(is_number(cell) for cells in top for cell in cells[1:20]):
        return None
    headings = {words(cell) for cells in top for cell in cells[:20]}
    widest = 20 if "expected count" in headings else 12  # RSEM's --calc-ci writes 17 columns.
    if max(map(len, top)) > widest or not (alone or headings.intersection(_QUANTITIES)):
        return None
    table = find_table(rows)
    column = _column(table, wanted, alone)
    if column is None:
        return None
    header = table.header
    headed = [at for at, name in enumerate(header) if vocabulary.names_ids(name)]
    first = 0 if 0 in table.text_columns else [*headed, *table.text_columns, 0][0]
    symbols = [at for at in table.text_columns if vocabulary.names_symbols(header[at])]
    symbols = [at for at in symbols if at != first]
    ids, *names = table.columns([first, *symbols])
    if are_repeated(ids):
        return None
    if _TRANSCRIPT.match(ids[len(ids) // 2]) or re.match(_BY_TRANSCRIPT, path.name):
        raise ValueError(
            f"{rows.name} has counts by transcript ({listing(ids, 2)}). Sum them by gene "
            "with Bioconductor's tximport, or give salmon's quant.genes.sf (its option -g)."
        )
    described = {header[at]: cells for at, cells in zip(symbols, names, strict=True)}
    genes = pd.DataFrame(described, pd.Index(ids, name=header[first]))
    values, faults = table.numbers([column], decimal)
    return _Sample(path, genes, values[:, 0], faults[:, 0] == UNDETECTED, header[column])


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
    known = [names.index(name) for name in _QUANTITIES if name in names]
    if not (known and (set(others) <= set(known) or names[known[0]] in _OF_TOOLS)):
        known = others if alone and len(others) == 1 else []
    if known and wanted:
        return locate(table.header, wanted, "the part after #", table.name)
    return known[0] if known else None


def _in_order(sample: _Sample, first: _Sample) -> _Sample:
    """Give a sample the first one's genes, in their order. Its own would fill the memory."""
    ids, first_ids = sample.genes.index, first.genes.index
    if ids.equals(first_ids):
        return sample._replace(genes=first.genes)
    own, others = Counter(ids), Counter(first_ids)
    odd = (own - others) | (others - own)
    if odd:
        raise ValueError(
            f"{sample.path} and {first.path.name} do not list the same genes: only one has "
            f"{listing(odd, 3)}. Count every sample with one annotation, and copy the files whole."
        )
    order = np.argsort(ids, kind="stable")[np.argsort(np.argsort(first_ids, kind="stable"))]
    return sample._replace(genes=first.genes, values=sample.values[order])


def _unit(sample: _Sample) -> str:
    """Return the unit of a sample by its heading, or else by its values; empty if neither tells."""
    heading = words(sample.heading)
    values = sample.values[sample.values > 0]
    fractions = np.count_nonzero(values % 1)
    named = re.search(r"\b(tpm|fpkm|rpkm|cpm)\b", f"{heading} {words(sample.path.name)}")
    if named and (named[0] in heading or fractions):
        return named[0].upper()
    if fractions and abs(values.sum() / 1e6 - 1) < 1e-4:
        return "TPM"
    if not fractions or heading in _OF_TOOLS:
        return "counts"
    return "fractions" if fractions > 0.9 * len(values) else ""


def _refuse_unlike_units(samples: list[_Sample], folder: Path) -> None:
    examples = {_unit(sample): sample.path.relative_to(folder) for sample in samples}
    examples.pop("", None)
    if len(examples) > 1:
        found = ", and ".join(f"{unit} in {path}" for unit, path in examples.items())
        raise ValueError(
            f"The files of {folder.resolve().name} are in unlike units: {found}. Give every "
            "sample in the same one, and counts if you have them."
        )


def _matrix(name: str, samples: list[_Sample], request: Request, *notes: Note) -> Matrix:
    # Files of one name, each in a folder of its own, go by their folders.
    by_file = [file_stem(str(sample.path.absolute())) for sample in samples]
    by_folder = [sample.path.parent.name for sample in samples]
    ids = max(by_file, by_folder, key=lambda names: len(set(names)))
    values = np.stack([sample.values for sample in samples])
    undetected = np.stack([sample.undetected for sample in samples])
    sentence = f"A sample is a file, and its values are the column '{samples[0].heading}'."
    notes = (Note(sentence, "layout"), *notes, *aside.about_undetected(undetected, ids))
    return stored.described(name, values, samples[0].genes, pd.DataFrame(index=ids), request, notes)
