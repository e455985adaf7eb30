"""Which way round a table is, and which column names its samples."""

import re
from collections.abc import Sequence

from ordlib._plumbing.text import listing
from ordlib.cohort.joining import related
from ordlib.cohort.sheet import locate, matches
from ordlib.readers import vocabulary
from ordlib.readers.features import plain
from ordlib.readers.ids import Column, are_ids, first_found, id_candidates, weight
from ordlib.readers.numbers import spread
from ordlib.readers.request import Request
from ordlib.readers.table import Table

_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}|.*_at$|ILMN_\d|A_\d\d_P|hsa-|N[MR]_\d")
_SAMPLE_ID = re.compile(r"GSM\d|TCGA[-.]|[SED]RR\d|.*\.(bam|cel|CEL)")


def has_genes_in_rows(table: Table, columns: list[Column], request: Request) -> bool:
    """Tell from where the known names stand, or else from the table's looks."""
    candidates = id_candidates(columns)
    axes = [table.header, *(column.cells for column in candidates)]
    expected = plain([*request.genes, *request.symbols])
    if request.is_wide:
        expected |= plain(request.labels)
    genes = [weight(expected & plain(ids)) if expected else 0 for ids in axes]
    samples = _samples_found(axes, request)
    by_rows = samples[0] + max(genes[1:])
    by_columns = genes[0] + max(samples[1:])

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
    found = first_found(candidates, _samples_found([one.cells for one in candidates], request))
    if found:
        return found
    expected = plain([*request.genes, *request.symbols, *request.labels])
    for column in sorted(candidates, key=lambda column: not column.is_headed):
        if column.is_headed or not column.heading:
            # A patient may have several rows, but a sample that has is an error to be reported.
            if column.is_distinct or not vocabulary.names_patients(column.heading):
                return column
        elif not plain([column.heading]) & expected:
            numbered = column.is_distinct and column.is_numbers
            if are_ids(column.cells) or (numbered and column.place == 0):
                return column
    return None


def _samples_found(axes: list[list[str]], request: Request) -> list[float]:
    """Count the sheet's ids among each list of names: as they are spelt, or else by the rules."""
    found = [weight(set(ids).intersection(request.samples)) for ids in axes]
    for length in sorted(set(map(len, axes))):  # The rules are slow, so the genes come last.
        if request.samples and max(found) < 2:
            for at, ids in enumerate(axes):
                if len(ids) == length:
                    found[at] = weight(related(ids, request.samples))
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
