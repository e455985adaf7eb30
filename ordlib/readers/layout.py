"""Which way round a matrix is, and where its ids are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ordlib._plumbing.text import fold, is_missing, listing, number
from ordlib.cohort.joining import loosely
from ordlib.readers import vocabulary
from ordlib.readers.sheet import Sheet
from ordlib.readers.table import Table, locate, matches

_SAY_WHICH = 'Say which way round it is, with genes_in="rows" or genes_in="columns".'


@dataclass(frozen=True)
class Hints:
    """What the user has said about the layout; empty for what is to be found out."""

    genes_in: str = ""
    sample_id: str = ""
    gene_id: str = ""

    def allow(self, genes_in_rows: bool) -> bool:
        """Tell whether the matrix may be this way round."""
        return self.genes_in in ("", "rows" if genes_in_rows else "columns")


class Layout(NamedTuple):
    """The orientation, and the column that names the rows, if one does."""

    genes_in_rows: bool
    id_column: int | None


class _Match(NamedTuple):
    shared: int
    numeric: bool
    layout: Layout
    sheet_column: int


def by_sheet(table: Table, sheet: Sheet, hints: Hints) -> tuple[Layout, int]:
    """Find the layout, and the sheet's id column, under which the most sample ids match."""
    axes = {}
    if hints.allow(True):
        axes[Layout(True, gene_column(table, hints))] = table.header
    if hints.allow(False):
        named = matches(table.header, hints.sample_id)
        axes |= {Layout(False, at): ids for at, ids in _id_columns(table, named).items()}
    offered = _sheet_ids(sheet, hints)
    found = _matches(axes, sheet, offered, str)
    if not found or found[0].numeric or 2 * found[0].shared < len(sheet.columns[0]):
        found = _matches(axes, sheet, offered, loosely) or found
    if not found:
        first_rows = next(iter(_id_columns(table).values()))
        raise ValueError(
            f"No sample id of {sheet.name} ({listing(sheet.columns[(offered or [0])[0]], 3)}) is "
            f"in {table.name}, whose columns are {listing(table.header[1:], 3)} and whose rows "
            f"are {listing(first_rows, 3)}. Give both files the same ids."
        )
    best = found[0]
    for rival in (match for match in found if match.numeric == best.numeric):
        if rival.layout.genes_in_rows != best.layout.genes_in_rows:
            raise ValueError(
                f"The sample ids of {sheet.name} match both the rows and the columns of "
                f"{table.name}. {_SAY_WHICH}"
            )
    if not hints.sample_id:
        _refuse_rival_ids(best, axes, sheet, offered, table.name)
    return best.layout, best.sheet_column


def _refuse_rival_ids(
    best: _Match, axes: dict[Layout, list[str]], sheet: Sheet, offered: list[int], matrix: str
) -> None:
    """Refuse where other columns match about as many ids, but give the samples other rows."""

    def pairs(match: _Match) -> dict[int, int]:
        rows = {loosely(name): row for row, name in enumerate(sheet.columns[match.sheet_column])}
        names = map(loosely, axes[match.layout])
        return {place: rows[name] for place, name in enumerate(names) if name and name in rows}

    if best.numeric:  # Any column of numbers could be the ids.
        columns = [*offered, *range(1, min(len(sheet.columns), 500))]
    else:
        columns = [at for at in offered if vocabulary.names_ids(sheet.header[at])]
    alike = {
        key: ids for key, ids in axes.items() if key.genes_in_rows == best.layout.genes_in_rows
    }
    chosen = pairs(best)
    for rival in _matches(alike, sheet, columns, loosely):
        differs = any(chosen.get(place, row) != row for place, row in pairs(rival).items())
        if differs and rival.shared >= 0.9 * best.shared:
            names = [sheet.header[one.sheet_column] or "(unnamed)" for one in (best, rival)]
            raise ValueError(
                f"The samples of {matrix} can be joined to {sheet.name} in two ways, by its "
                f"{listing(dict.fromkeys(names))}. Name the column of sample ids with "
                "sample_id, or remove the other."
            )


def _sheet_ids(sheet: Sheet, hints: Hints) -> list[int]:
    """Return the columns of a sheet that may hold its sample ids, the likeliest first."""
    if hints.sample_id:
        return [locate(sheet.header, hints.sample_id, "sample_id", sheet.name)]
    named = [at for at, name in enumerate(sheet.header) if vocabulary.names_ids(name)]
    # Ages and row numbers would match numbered samples or genes by accident.
    others = [
        at
        for at, column in enumerate(sheet.columns[:500])
        if (at == 0 and not (named and _counts_rows(column)))
        or any(number(cell) is None and not is_missing(cell) for cell in column[:20])
    ]
    return list(dict.fromkeys(named + others))


def _matches(
    axes: dict[Layout, list[str]], sheet: Sheet, offered: list[int], spell: Callable[[str], str]
) -> list[_Match]:
    """Return the pairings that match at least half as many ids as the best; names first."""
    in_matrix = {layout: set(map(spell, ids)) - {""} for layout, ids in axes.items()}
    found = []
    for at in offered:
        in_sheet = set(map(spell, sheet.columns[at]))
        for layout, ids in in_matrix.items():
            if len(shared := in_sheet & ids) > 1:
                found.append(_Match(len(shared), all(map(str.isdigit, shared)), layout, at))
    most = max((match.shared for match in found), default=0)
    good = [match for match in found if 2 * match.shared >= most]
    return sorted(good, key=lambda match: (match.numeric, -match.shared))


def by_label(table: Table, label: str, hints: Hints) -> Layout:
    """Find the layout of a table that holds its own labels, in a column or in a row."""
    genes = gene_column(table, hints)
    in_column = hints.allow(False) and bool(matches(table.header, label))
    in_row = hints.allow(True) and bool(matches(table.columns([genes])[0], label))
    if in_column and in_row:
        raise ValueError(f"{table.name} has both a row and a column '{label}'. {_SAY_WHICH}")
    if not (in_column or in_row):
        # Clinical columns stand at one end or the other.
        names = table.header[:25] + table.header[25:][::-1]
        try:
            locate(names if hints.allow(False) else [], label, "label", table.name)
        except ValueError as error:
            raise ValueError(
                f"{error} If the labels are in another file, give it as samples."
            ) from None
    return Layout(True, genes) if in_row else Layout(False, _sample_column(table, hints, label))


def by_features(table: Table, features: Sequence[str] | None, hints: Hints) -> Layout:
    """Find the layout of a matrix without labels, from the wanted genes or else its headings."""
    wanted = set(map(fold, features or ()))
    named = [gene_column(table, hints)] if hints.gene_id else []
    in_columns = len(wanted & set(map(fold, table.header))) if hints.allow(False) else 0
    in_rows = {
        at: len(wanted & set(map(fold, ids))) if hints.allow(True) else 0
        for at, ids in _id_columns(table, named).items()
    }
    best = max(in_rows, key=in_rows.__getitem__)
    if in_rows[best] > 2 * in_columns:
        return Layout(True, best)
    if in_columns > 2 * in_rows[best]:
        return Layout(False, _sample_column(table, hints))
    if wanted and not in_columns:
        raise ValueError(
            f"{table.name} has none of the genes that are needed ({listing(features or (), 3)}). "
            f"Its columns are {listing(table.header[1:], 3)}, and its rows are "
            f"{listing(table.columns([best])[0], 3)}. Use the same kind of gene id."
        )
    corner = table.header[best]
    if hints.genes_in == "rows" or (hints.allow(True) and vocabulary.names_features(corner)):
        return Layout(True, gene_column(table, hints))
    if hints.genes_in == "columns" or vocabulary.names_samples(corner):
        return Layout(False, _sample_column(table, hints))
    raise ValueError(f"The genes of {table.name} could be its rows or its columns. {_SAY_WHICH}")


def gene_column(table: Table, hints: Hints) -> int:
    """Return the column of gene ids, if genes are in rows: the first, row numbers aside."""
    if hints.gene_id:
        return locate(table.header, hints.gene_id, "gene_id", table.name)
    first, *others = _id_columns(table)
    heading, cell = table.header[first], table.body.cells(0)[first]
    if heading and not vocabulary.names_ids(heading) and number(cell) is not None:
        return next((at for at in others if vocabulary.names_features(table.header[at])), first)
    return first


def _sample_column(table: Table, hints: Hints, label: str = "") -> int | None:
    if hints.sample_id:
        return locate(table.header, hints.sample_id, "sample_id", table.name)
    columns = _id_columns(table)
    for at in matches(table.header, label):
        columns.pop(at, None)
    named = [at for at in columns if vocabulary.names_ids(table.header[at])]
    for at in sorted(named, key=lambda at: vocabulary.names_patients(table.header[at])):
        # A patient may have several rows, but a sample that has is an error to be reported.
        if not vocabulary.names_patients(table.header[at]) or _distinct(columns[at]):
            return at
    for at, ids in columns.items():
        worded = any(number(cell.replace(",", ".")) is None and cell for cell in ids)
        mostly_distinct = 2 * len(set(ids)) > len(ids) and at not in named
        if not table.header[at] or (mostly_distinct and (worded or _counts_rows(ids))):
            return at
    return None


def _id_columns(table: Table, named: Sequence[int] = ()) -> dict[int, list[str]]:
    """Return the columns that may name the rows, from the left; only `named`, if given."""
    header, middle = table.header, table.body.cells(len(table.body.lines) // 2)
    ends = sorted({*range(len(header))[:30], *range(len(header))[-30:]})
    places = list(named) or [
        at
        for at in ends
        if at == 0
        or vocabulary.names_ids(header[at])
        or (at < 10 and number(middle[at].replace(",", ".")) is None and not is_missing(middle[at]))
    ]
    columns = dict(zip(places, table.columns(places), strict=True))
    # pandas and R put row numbers in front of the real ids.
    unnamed = vocabulary.words(header[0]) in ("", "index", "unnamed 0", "x", "no", "row")
    next_is_ids = 1 in columns and (vocabulary.names_ids(header[1]) or _distinct(columns[1]))
    if 0 in columns and unnamed and next_is_ids and all(map(str.isdecimal, columns[0])):
        del columns[0]
    return columns


def _counts_rows(column: Sequence[str]) -> bool:
    return any(column == [str(first + row) for row in range(len(column))] for first in (0, 1))


def _distinct(column: Sequence[str]) -> bool:
    return len(set(column)) == len(column)
