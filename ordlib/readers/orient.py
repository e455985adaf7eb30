"""Which way round a table is, and which column names its rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ordlib._plumbing.text import listing
from ordlib.cohort.joining import related
from ordlib.cohort.sheet import locate, matches, words
from ordlib.readers import vocabulary
from ordlib.readers.numbers import spread
from ordlib.readers.table import Table, are_ids
from ordlib.readers.vocabulary import is_annotation, names_ids

_GENE_ID = re.compile(r"ENS[A-Z]*[GT]\d{11}|.*_at$|ILMN_\d|A_\d\d_P|hsa-|N[MR]_\d")
_SAMPLE_ID = re.compile(r"GSM\d|TCGA[-.]|[SED]RR\d|.*\.(bam|cel|CEL)")


@dataclass(frozen=True)
class Request:
    """What the user has said about a matrix, and what is known to be in it.

    `samples` are the ids that the sheet offers, and `genes` those that a model needs, with their
    `symbols`. Where no sheet is given, `labels` has the label's name, and `facts` the other
    columns that are named.
    """

    genes_in: str = ""
    sample_id: str = ""
    gene_id: str = ""
    decimal: str = ""
    exclude: Sequence[str] = ()
    samples: Collection[str] = ()
    genes: Collection[str] = ()
    symbols: Collection[str] = ()
    labels: Sequence[str] = ()
    facts: Sequence[str] = ()


class Layout(NamedTuple):
    """The orientation, and the column that names the rows, if one does."""

    genes_in_rows: bool
    id_column: int | None


def orient(table: Table, request: Request, sheet: str = "") -> Layout:
    """Find a table's layout from where the known names stand, or else from its looks."""
    columns = _id_columns(table)
    axes = [table.header, *columns.values()]
    wanted = set(map(_plain, [*request.genes, *request.symbols, *request.labels])) - {""}
    found = [wanted.intersection(map(_plain, ids if wanted else ())) for ids in axes]
    genes = list(map(_weight, found))
    samples = [_weight(set(ids).intersection(request.samples)) for ids in axes]
    if request.samples and max(samples) < 2:
        samples = [_weight(related(ids, request.samples)) for ids in axes]
    by_rows, by_columns = samples[0] + max(genes[1:]), genes[0] + max(samples[1:])
    if request.samples and not (by_rows or by_columns):
        raise ValueError(
            f"No sample id of {sheet} ({listing(request.samples, 3)}) is in {table.name}, whose "
            f"columns are {listing(table.header[1:], 3)} and whose rows are "
            f"{listing(axes[1], 3)}. Give both files the same ids."
        )
    if request.labels and not (by_rows or by_columns):
        hint = " If the labels are in another file, give it as samples."
        rows = [name for name in axes[1] if vocabulary.is_clinical(name)]
        locate([*rows, *table.header], request.labels[0], "label", table.name, hint)

    if table.first_sample or request.genes_in:
        in_rows = bool(table.first_sample) or request.genes_in == "rows"
    elif max(by_rows, by_columns) > 2 * min(by_rows, by_columns):
        in_rows = by_rows > by_columns
    elif not request.samples and (looks := _looks(table, columns)):
        in_rows = looks > 0
    else:
        absent = f"has none of {listing(request.genes, 3)}, and " * (bool(wanted) and not by_rows)
        raise ValueError(
            f"{table.name} {absent}could have its genes in rows or in columns. Say which, with "
            'genes_in="rows" or genes_in="columns".'
        )
    argument, name = ("gene_id", request.gene_id) if in_rows else ("sample_id", request.sample_id)
    # Beside a sheet, sample_id may name a column that only the sheet has.
    if name and (in_rows or not request.samples or matches(table.header, name)):
        return Layout(in_rows, locate(table.header, name, argument, table.name))
    hits = dict(zip(columns, genes[1:] if in_rows else samples[1:], strict=True))
    own = set(map(_plain, request.genes if in_rows else ()))
    for at, names in zip(columns, found[1:], strict=True):
        # A model's own ids come before its symbols. Numbers are ids only under such a heading.
        hits[at] += 2 * (len if names_ids(table.header[at]) else _weight)(names & own)
    if (most := max(hits.values())) and not request.labels:
        return Layout(in_rows, next(at for at in hits if 2 * hits[at] > most))
    if in_rows:
        return Layout(True, _gene_column(table.header, columns))
    return Layout(False, _sample_column(table.header, columns, wanted))


def _plain(name: str) -> str:
    """Return a name as `words` does, and an Ensembl id without its version."""
    return words(name[:15] if name.startswith("ENSG") else name)


def _weight(names: Collection[str]) -> float:
    """Count names that were found. Bare numbers count for little: they match by accident."""
    return sum(0.1 if name.isdecimal() else 1 for name in names if name)


def _id_columns(table: Table) -> dict[int, list[str]]:
    """Return the columns that may name the rows, the likeliest first."""
    header, everything = table.header, range(table.first_sample or len(table.header))
    ends = dict.fromkeys([*everything[:30], *everything[-30:]])
    places = [at for at in ends if not at or at in table.text_columns or names_ids(header[at])]
    columns = dict(zip(places, table.columns(places), strict=True))
    # pandas and R put row numbers in front of the real ids.
    numbered = vocabulary.is_unnamed(header[0]) and all(map(str.isdecimal, columns[0]))
    second = columns.get(1, [])
    if numbered and second and (names_ids(header[1]) or len(set(second)) == len(second)):
        places = [*places[1:], 0]
    places.sort(key=lambda at: vocabulary.names_patients(header[at]))
    return {at: columns[at] for at in places}


def _looks(table: Table, columns: dict[int, list[str]]) -> int:
    """Return 1 if the genes seem to be in rows, -1 if in columns, and 0 if nothing tells."""
    headings = [table.header[at] for at in columns]
    across, down = table.header[1:], next(iter(columns.values()))

    def most(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
        some = spread(names, 50)
        return 2 * sum(bool(pattern.match(name)) for name in some) > len(some)

    signs = [
        any(map(vocabulary.names_features, headings))
        - any(map(vocabulary.names_samples, headings)),
        most(_GENE_ID, down) - most(_GENE_ID, across),
        most(_SAMPLE_ID, across) - most(_SAMPLE_ID, down),
        (len(down) > max(1000, 5 * len(across))) - (len(across) > max(1000, 5 * len(down))),
    ]
    return next(filter(None, signs), 0)


def _gene_column(header: list[str], columns: dict[int, list[str]]) -> int:
    """Return the first column that is headed as ids, or is not headed at all; or else words."""
    headed = [at for at in columns if names_ids(header[at]) or vocabulary.is_unnamed(header[at])]
    worded = [at for at in columns if are_ids(columns[at]) and not is_annotation(header[at])]
    return 0 if 0 in worded else [*headed, *worded, 0][0]


def _sample_column(header: list[str], columns: dict[int, list[str]], known: set[str]) -> int | None:
    """Return the column that is headed as ids, or else looks like them. There may be none."""
    for at in sorted(columns, key=lambda at: not names_ids(header[at])):
        cells, distinct = columns[at], len(set(columns[at])) == len(columns[at])
        if names_ids(header[at]) or not header[at]:
            # A patient may have several rows, but a sample that has is an error to be reported.
            if distinct or not vocabulary.names_patients(header[at]):
                return at
        elif _plain(header[at]) not in known and (
            are_ids(cells) or (distinct and all(map(str.isdecimal, cells)))
        ):
            return at
    return None
