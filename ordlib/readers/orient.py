"""Which way round a table is, and which of its columns name the genes and the samples."""

import re
from collections.abc import Iterable, Sequence

import pandas as pd

from ordlib import genes
from ordlib._plumbing.text import listing
from ordlib.cohort.joining import related
from ordlib.cohort.sheet import locate, matches, words
from ordlib.readers import vocabulary
from ordlib.readers.ids import Column, are_ids, id_candidates
from ordlib.readers.numbers import spread
from ordlib.readers.request import Request
from ordlib.readers.table import Table

_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}|.*_at$|ILMN_\d|A_\d\d_P|hsa-|N[MR]_\d")
_SAMPLE_ID = re.compile(r"GSM\d|TCGA[-.]|[SED]RR\d|.*\.(bam|cel|CEL)")
_NO_ID = {"", "NA", "N/A", "#N/A", "-", "---"}


def outer_columns(table: Table, request: Request, first_sample: int) -> list[Column]:
    """Return the columns that may describe their rows: those asked for, and some at either end."""
    header = table.header
    places = {0, *range(first_sample)}
    places |= {*matches(header, request.gene_id), *matches(header, request.sample_id)}
    ends = [] if first_sample else [*range(len(header))[:30], *range(len(header))[-30:]]
    places |= {at for at in ends if at in table.text_columns or vocabulary.names_rows(header[at])}
    pairs = zip(sorted(places), table.columns(sorted(places)), strict=True)
    return [Column(at, header[at], cells) for at, cells in pairs]


def has_genes_in_rows(table: Table, columns: list[Column], request: Request) -> bool:
    """Tell from where the known names stand, or else from the table's looks."""
    candidates = id_candidates(columns)
    axes = [table.header, *(column.cells for column in candidates)]
    expected = _plain([*request.genes, *request.symbols])
    if request.is_wide:
        expected |= _plain(request.labels)
    n_genes = [_weight(expected & _plain(ids)) if expected else 0 for ids in axes]
    n_samples = _samples_found(axes, request)
    by_rows = n_samples[0] + max(n_genes[1:])
    by_columns = n_genes[0] + max(n_samples[1:])

    if request.sheet and not (by_rows or by_columns):
        raise ValueError(
            f"No sample id of {request.sheet.name} ({listing(request.samples, 3)}) is in "
            f"{table.name}, whose columns are {listing(table.header[1:], 3)} and whose rows are "
            f"{listing(axes[1], 3)}. Give both files the same ids."
        )
    if request.is_wide and not (by_rows or by_columns):
        hint = " If the labels are in another file, give it as samples."
        clinical = list(filter(vocabulary.is_clinical, axes[1]))
        locate([*clinical, *table.header], request.labels[0], "label", table.name, hint)
    if request.genes_in:
        return request.genes_in == "rows"
    if max(by_rows, by_columns) > 2 * min(by_rows, by_columns):
        return by_rows > by_columns
    looks = 0 if request.sheet else _looks(table.header[1:], candidates)
    if looks:
        return looks > 0
    absent = f"has none of {listing(request.genes, 3)}, and " if expected and not by_rows else ""
    raise ValueError(
        f"{table.name} {absent}could have its genes in rows or in columns. Say which, with "
        'genes_in="rows" or genes_in="columns".'
    )


def sample_column(columns: list[Column], request: Request, file: str) -> Column | None:
    """Return the column that has the sheet's ids, is headed as ids, or looks like them."""
    header = [column.heading for column in columns]
    # Beside a sheet, sample_id may name a column that only the sheet has.
    if request.sample_id and (not request.sheet or matches(header, request.sample_id)):
        return columns[locate(header, request.sample_id, "sample_id", file)]
    candidates = id_candidates(columns)
    found = _first_found(candidates, _samples_found([one.cells for one in candidates], request))
    if found:
        return found
    expected = _plain([*request.genes, *request.symbols, *request.labels])
    for column in sorted(candidates, key=lambda column: not column.is_headed):
        if column.is_headed or not column.heading:
            # A patient may have several rows, but a sample that has is an error to be reported.
            if column.is_distinct or not vocabulary.names_patients(column.heading):
                return column
        elif not _plain([column.heading]) & expected:
            numbered = column.is_distinct and column.is_numbers
            if are_ids(column.cells) or (numbered and column.place == 0):
                return column
    return None


def gene_column(columns: list[Column], request: Request, file: str) -> Column:
    """Return the column of gene ids, with its gaps mended. `columns` begins with the first."""
    if request.gene_id:
        header = [column.heading for column in columns]
        chosen = columns[locate(header, request.gene_id, "gene_id", file)]
    else:
        candidates = _without_row_numbers(id_candidates(columns), request)
        chosen = _with_expected_genes(candidates, request) or _likeliest(candidates)
    ids = _gene_ids(chosen)
    for column in columns:  # A gene that has no id takes the one in the next column.
        if column.place == chosen.place + 1 and vocabulary.names_features(column.heading):
            ids = [one or other for one, other in zip(ids, _gene_ids(column), strict=True)]
    if chosen.place:  # GENCODE lists some genes again on the Y chromosome, under their symbol.
        firsts = zip(ids, columns[0].cells, strict=True)
        ids = [first if first.endswith("_PAR_Y") else one for one, first in firsts]
    return chosen._replace(cells=ids)


def symbols(columns: list[Column], ids: Column) -> pd.Series | None:
    """Return the file's own symbols by id. GCT files often have them as the description."""
    others = [column for column in columns if column.place != ids.place]
    headed = [column for column in others if vocabulary.names_symbols(column.heading)]
    headed += [column for column in others if words(column.heading) == "description"]
    if not headed:
        return None
    found = pd.Series(headed[0].cells, ids.cells, dtype="str").drop("", errors="ignore")
    found = found[~(found.isin([*_NO_ID, "na"]) | found.index.duplicated())]
    phrases = found[:200].str.contains(r"\w \w")
    return found if phrases.mean() < 0.1 else None


def _samples_found(axes: list[list[str]], request: Request) -> list[float]:
    """Count the sheet's ids among each list of names: as they are spelt, or else by the rules."""
    found = [_weight(set(ids).intersection(request.samples)) for ids in axes]
    for length in sorted(set(map(len, axes))):  # The rules are slow, so the genes come last.
        if request.samples and max(found) < 2:
            for at, ids in enumerate(axes):
                if len(ids) == length:
                    found[at] = _weight(related(ids, request.samples))
    return found


def _looks(across: list[str], candidates: list[Column]) -> int:
    """Return 1 if the genes seem to be in rows, -1 if in columns, and 0 if nothing tells."""
    headings = [column.heading for column in candidates]
    down = candidates[0].cells

    def most(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
        some = spread(names, 50)
        return 2 * sum(bool(pattern.match(name)) for name in some) > len(some)

    def outnumber(names: Sequence[str], others: Sequence[str]) -> bool:
        return len(names) > max(1000, 5 * len(others))

    signs = [  # Each is a reason for rows, and the like reason for columns.
        (
            any(map(vocabulary.names_features, headings)),
            any(map(vocabulary.names_samples, headings)),
        ),
        (most(_GENE_ID, down), most(_GENE_ID, across)),
        (most(_SAMPLE_ID, across), most(_SAMPLE_ID, down)),
        (outnumber(down, across), outnumber(across, down)),
    ]
    return next((1 if rows else -1 for rows, columns in signs if rows != columns), 0)


def _without_row_numbers(candidates: list[Column], request: Request) -> list[Column]:
    """Leave out row numbers if there are real ids, unless a model knows its genes by no other."""
    known = set(request.symbols or request.genes)
    numbered = [column for column in candidates if column.is_row_numbers]
    numbered = [column for column in numbered if not known or not known <= set(column.cells)]
    if not numbered:
        return candidates
    real = [column for column in candidates if column not in numbered and _has_real_ids(column)]
    return real if any(any(column.cells) for column in real) else candidates


def _has_real_ids(column: Column) -> bool:
    if column.is_headed or are_ids(column.cells):
        return True
    return column.is_distinct and genes.are_entrez(column.cells)


def _with_expected_genes(candidates: list[Column], request: Request) -> Column | None:
    """Return the column that has a model's genes. Its own ids count for more than its symbols."""
    if not request.genes and not request.symbols:
        return None
    own = _plain(request.genes)
    expected = own | _plain(request.symbols)
    weights = []
    for column in candidates:
        names = _plain(column.cells)
        # Numbers are ids only under such a heading.
        own_weight = len(names & own) if column.is_headed else _weight(names & own)
        weights.append(_weight(names & expected) + 2 * own_weight)
    return _first_found(candidates, weights)


def _likeliest(candidates: list[Column]) -> Column:
    """Return the first column if it has words; or else one headed as ids, or any with words."""
    worded = [one for one in candidates if are_ids(one.cells)]
    worded = [one for one in worded if not vocabulary.is_annotation(one.heading)]
    headed = [one for one in candidates if one.is_headed or vocabulary.is_unnamed(one.heading)]
    first = [one for one in worded if one.place == 0]
    return (first or headed or worded or candidates)[0]


def _gene_ids(column: Column) -> list[str]:
    # cBioPortal and others write 0 for each gene that has no Entrez id.
    zero_is_none = "entrez" in column.heading.lower() or column.cells.count("0") > 1
    none = _NO_ID | {"0"} if zero_is_none else _NO_ID
    return ["" if cell in none else cell for cell in column.cells]


def _plain(names: Iterable[str]) -> set[str]:
    """Return names without case and punctuation, an Ensembl id's version, or R's X."""
    short = (name[:15] if name.startswith("ENSG") else name for name in names)
    return {words(re.sub(r"^X(?=\d)", "", name)) for name in short} - {""}


def _weight(found: Iterable[str]) -> float:
    """Count ids that were found. Bare numbers count for little: they match by accident."""
    return sum(0.1 if name.isdecimal() else 1 for name in found if name)


def _first_found(columns: Sequence[Column], weights: Sequence[float]) -> Column | None:
    """Return the first column in which over half as many ids were found as in any other."""
    pairs = zip(columns, weights, strict=True)
    return next((column for column, found in pairs if 2 * found > max(weights)), None)
