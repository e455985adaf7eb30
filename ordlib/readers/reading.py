"""The two ways in: a cohort with its labels, and new samples without."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import as_list, fold, listing, text
from ordlib.cohort import Cohort, joining
from ordlib.cohort.findings import Finding
from ordlib.readers import gct, geo, layout
from ordlib.readers.labels import about_patients, by_sample, label_column
from ordlib.readers.layout import Hints, Layout
from ordlib.readers.matrix import matrix_table, read_matrix, row_names
from ordlib.readers.rows import Rows, read_rows
from ordlib.readers.sheet import Sheet, has_column, read_sheet, sheet_in
from ordlib.readers.table import Table, locate
from ordlib.scales.known import recognise

_HERE = "from the same file"


class _Samples(NamedTuple):
    """A sample sheet that fits a table. `own` names its columns that are in that table."""

    layout: Layout
    sheet: Sheet
    ids: list[str]
    source: str
    own: Sequence[str] = ()


def read_cohort(
    expression: str | Path,
    samples: str | Path | Sequence[str | Path] | None = None,
    *,
    label: str | Sequence[str] | None = None,
    order: Any = None,
    group: str | None = None,
    merge: Any = None,
    drop: Any = None,
    transform: str = "none",
    exclude: str | Sequence[str] | None = None,
    genes_in: str | None = None,
    sample_id: str | None = None,
    gene_id: str | None = None,
    decimal: str | None = None,
) -> Cohort:
    """Read a cohort from files as they are. ``""`` and ``[]`` mean that an option is not given.

    Parameters
    ----------
    expression : path or str
        CSV, TSV or text (gzipped or not), .xlsx, GCT, a GEO series matrix, or a GEO accession.
        ``"book.xlsx#Counts"`` picks a worksheet.
    samples : path or list of paths, optional
        The sample sheet: any of these, or a CLS file. Several are joined on an id column that
        they share. Leave it out if `expression` holds the labels too.
    label : str
        The column, row or GEO characteristic with the classes; a CLS file needs none. Three
        names, as in ``"T,N,M"``, give the stage by `ordlib.scales.stage_from_tnm`.
    order, merge, drop, transform : optional
        See `Cohort`.
    group : str, optional
        The column of patients, whose samples stay together in the folds.
    exclude : str or list of str, optional
        Features to leave out, such as clinical columns in a wide table.
    genes_in : {"rows", "columns"}, optional
        Needed only if the sample ids do not settle it.
    sample_id, gene_id : str, optional
        The columns that hold the ids, if others than those that are found.
    decimal : {".", ","}, optional
        Needed only if every number could be read both ways, as 1,234 can.

    Returns
    -------
    Cohort
        Its `notes` say how the files were read, and what was set aside.
    """
    hints, mark = _hints(genes_in, sample_id, gene_id), _choice("decimal", decimal, ".", ",")
    transform, group = preprocess.transform_name(transform), text(group)
    labels = [text(name) for name in as_list(label)]
    if len(labels) != 3:
        labels = [text(label) if isinstance(label, str) else ", ".join(labels)]
    sources = _paths(samples)
    sheet = classes = None
    # The sheet is small, so a wrong column name is found before the matrix is read.
    if len(sources) == 1 and str(sources[0]).lower().endswith((".cls", ".cls.gz")):
        classes, named = gct.read_cls(Path(sources[0]).expanduser())
        labels = ["class"]
        if not as_list(order) and len(named) == 2 and not recognise(named):
            order = named  # two classes are neighbours either way
    elif sources:
        sheet = read_sheet(sources, labels[0])
        _columns(sheet, labels, group)
    pages = _pages(expression)
    if not sources:
        sheet, pages = _sheet_beside(pages, labels[0])
    table = matrix_table(pages, "" if sources else labels[0])
    if table.first_sample:
        hints = replace(hints, genes_in="rows")

    if classes is not None:
        fit = _by_position(table, classes, Path(sources[0]).name, hints)
    elif sheet is not None:
        fit = _by_id(table, sheet, hints)
    else:
        fit = _within(table, labels, group, hints)
    raw, groups, found = _columns(fit.sheet, labels, group)
    unwanted = [text(name) for name in as_list(exclude)]
    values, aside = read_matrix(
        table, fit.layout, mark, exclude=unwanted, own=fit.own, samples=set(fit.ids)
    )
    name, ids = table.name, pd.Index(fit.ids, dtype="str")
    del table, pages
    if fit.own and fit.layout.genes_in_rows:  # the other columns are annotations
        raw, ids = raw.where(ids.isin(values.index), ""), ids.where(ids.isin(values.index), "")
    raw, groups, about_rows = by_sample(ids, raw, groups, fit.sheet.name)
    try:
        cohort = Cohort(values, raw, order, groups, merge=merge, drop=drop, transform=transform)
    except ValueError as error:
        files = name if fit.sheet.name == name else f"{name} with {fit.sheet.name}"
        raise ValueError(f"{files}, label '{raw.name}': {error}") from None
    if groups is None:
        used = ids.isin(cohort.labels.index) & ~ids.duplicated()
        found += about_patients(fit.sheet, used.tolist())
    way = "rows" if fit.layout.genes_in_rows else "columns"
    cohort.notes.insert(0, f"{name} has genes in {way}. The label is '{raw.name}', {fit.source}.")
    cohort.note(*aside, *about_rows, *found)
    return cohort


def read_expression(
    path: str | Path,
    features: Sequence[str] | None = None,
    *,
    genes_in: str | None = None,
    sample_id: str | None = None,
    gene_id: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read samples that have no labels, from any file that `read_cohort` takes as a matrix.

    Parameters
    ----------
    features : sequence of str, optional
        Genes that are expected. They settle which way round the file is.
    genes_in, sample_id, gene_id, decimal : optional
        As for `read_cohort`.

    Returns
    -------
    DataFrame
        Samples in rows, and all the file's genes in columns, with repeated ones averaged.
    """
    hints, mark = _hints(genes_in, sample_id, gene_id), _choice("decimal", decimal, ".", ",")
    wanted = None if features is None else [text(name) for name in features]
    table = matrix_table(_pages(path))
    if table.first_sample:
        hints = replace(hints, genes_in="rows")
    found = layout.by_features(table, wanted, hints)
    values, aside = read_matrix(table, found, mark, features=set(wanted or ()))
    # Given the genes that are wanted, the other columns can do no harm.
    for finding in aside:
        if finding.hazard and wanted is None:
            warnings.warn(finding.sentence, stacklevel=2)
    ids = joining.sample_ids(values.index, table.name)
    matrix, names = preprocess.average_repeats(values.to_numpy(), values.columns)
    return pd.DataFrame(matrix, ids, names.rename("feature"))


def _choice(argument: str, value: Any, *allowed: str) -> str:
    if fold(value) not in ("", *allowed):
        raise ValueError(f"{argument} must be one of {listing(allowed)}, not {value!r}.")
    return fold(value)


def _hints(genes_in: Any, sample_id: Any, gene_id: Any) -> Hints:
    return Hints(_choice("genes_in", genes_in, "rows", "columns"), text(sample_id), text(gene_id))


def _paths(samples: Any) -> list[str | Path]:
    """Return a list of files. A comma parts two names, unless it is in the name of a file."""
    if isinstance(samples, pd.DataFrame | pd.Series):
        raise ValueError("samples must name a file. For tables in memory, use ordlib.Cohort.")
    if isinstance(samples, str) and Path(samples.partition("#")[0]).expanduser().is_file():
        return [samples]
    return as_list(samples)


def _pages(expression: Any) -> list[Rows]:
    if not isinstance(expression, str | Path) or not text(expression):
        raise ValueError("expression must name a file. For tables in memory, use ordlib.Cohort.")
    return read_rows(geo.local_path(expression))


def _columns(
    sheet: Sheet, labels: list[str], group: str
) -> tuple[pd.Series, pd.Series | None, list[Finding]]:
    raw, found = label_column(sheet, labels)
    return raw, sheet.column(group, "group") if group else None, found


def _sheet_beside(pages: list[Rows], label: str) -> tuple[Sheet | None, list[Rows]]:
    """Return the sample sheet that a series or a workbook has apart from its matrix, if any."""
    if geo.is_series_matrix(pages[0]):
        return sheet_in(pages, label), pages
    others = [page for page in pages if not has_column(page, label)]
    if 0 < len(others) < len(pages):
        sizes = [(len("".join(page.lines)), has_column(page, label)) for page in pages]
        if not max(sizes)[1]:
            return sheet_in(pages, label), others
    return None, pages


def _by_id(table: Table, sheet: Sheet, hints: Hints) -> _Samples:
    found, at = layout.by_sheet(table, sheet, hints)
    column = f"column '{sheet.header[at]}'" if sheet.header[at] else f"column {at + 1}"
    source = f"joined from {sheet.name} by its {column}"
    return _Samples(found, sheet, sheet.columns[at], _HERE if sheet.name == table.name else source)


def _by_position(table: Table, classes: list[str], name: str, hints: Hints) -> _Samples:
    ids = table.header[table.first_sample or 1 :]
    if len(ids) != len(classes):
        raise ValueError(
            f"{name} has {len(classes):,} labels, but {table.name} has {len(ids):,} columns of "
            "samples. A CLS file has no ids, so it needs one label for each, in their order."
        )
    found = Layout(True, layout.gene_column(table, hints))
    return _Samples(found, Sheet(name, ["class"], [classes]), ids, f"from {name}, by position")


def _within(table: Table, labels: list[str], group: str, hints: Hints) -> _Samples:
    """Take the label, the group and any patient ids out of the table of values."""
    found = layout.by_label(table, labels[0], hints)
    rows = row_names(table, found)
    names, ids = (rows, table.header) if found.genes_in_rows else (table.header, rows)
    places = [locate(names, name, "label", table.name) for name in labels]
    places += [locate(names, group, "group", table.name)] if group else []
    own = [names[at] for at in places]
    ends = [*range(len(names))[:30], *range(len(names))[-30:]]
    places = list(dict.fromkeys(places + ends))
    cells = list(map(table.body.cells, places)) if found.genes_in_rows else table.columns(places)
    sheet = Sheet(table.name, [names[at] for at in places], cells)
    return _Samples(found, sheet, ids, _HERE, own)
