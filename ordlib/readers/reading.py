"""The two ways in: a cohort with its labels, and new samples without."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import as_list, fold, listing, text
from ordlib.cohort import Cohort
from ordlib.cohort.sheet import conditions
from ordlib.matrix import Matrix
from ordlib.notes import warn
from ordlib.readers import gct, join, load
from ordlib.readers.annotation import read_annotation
from ordlib.readers.convert import convert
from ordlib.readers.labels import about_patients, about_tissue, label_column, own_names
from ordlib.readers.orient import Request, orient
from ordlib.readers.table import Sheet
from ordlib.scales.known import recognise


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
    keep: Any = None,
    batch: str | None = None,
    annotation: Any = None,
) -> Cohort:
    """Read a cohort from files as they are. ``""`` and ``[]`` mean that an option is not given.

    Parameters
    ----------
    expression : path or str
        CSV, TSV or text (gzipped or not), a workbook, GCT, .rds, .h5ad, a GEO series matrix or
        accession, or a folder with a file of counts for each sample. ``"book.xlsx#Counts"`` picks
        a worksheet, and ``"file.h5ad#counts"`` a layer.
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
    keep : str or dict, optional
        The samples to use, by the sheet: ``"sample_type=Primary Tumor"``. See `Cohort`.
    batch : str, optional
        The column of batches, such as the site.
    annotation : str or path, optional
        A known platform, such as ``"GPL96"``, or a table of feature ids and their genes.
    exclude : str or list of str, optional
        Features to leave out, such as clinical columns in a wide table. ``*`` stands for any text.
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
    request = _request(expression, genes_in, sample_id, gene_id, decimal, exclude)
    transform, annotation = preprocess.transform_name(transform), read_annotation(annotation)
    parts = [text(name) for name in as_list(label)]
    whole = text(label) if isinstance(label, str) else ", ".join(parts)
    labels = [whole, *parts] if len(parts) == 3 else [whole]
    roles = {role: name for role, name in [("group", text(group)), ("batch", text(batch))] if name}
    sources, sheet, classes = load.paths(samples), None, None
    # The sheet is small, so a wrong column name is found before the matrix is read.
    if len(sources) == 1 and str(sources[0]).lower().endswith((".cls", ".cls.gz")):
        classes, named = gct.read_cls(path := Path(sources[0]).expanduser())
        labels, request = ["class"], replace(request, genes_in="rows")
        if not as_list(order) and len(named) == 2 and not recognise(named):
            order = named  # Two classes are neighbours either way.
    elif sources:
        sheet = reduce(join.merge, [load.sheet(source, labels) for source in sources])
        own_names(sheet, labels, roles)

    with _naming(expression):
        table, own = load.matrix(expression, [] if sources else labels, sources)
        if sheet := sheet or (None if classes else own):
            offered = join.id_columns(sheet, request.sample_id).values()
            request = replace(request, samples=dict.fromkeys(one for ids in offered for one in ids))
            request = replace(request, facts=labels if sheet.name == table.name and not own else ())
        elif not classes:
            asked = [one[0] for one in conditions([*table.header, *table.columns([0])[0]], keep)]
            request = replace(request, labels=labels, facts=[*roles.values(), *map(text, asked)])
        layout = orient(table, request, sheet.name if sheet else "")
        values, symbols, notes, facts = convert(table, layout, request)
        name, caveat, ids, column, source = table.name, table.body.caveat, values.index, 0, ""
        del table

        if classes:
            sheet = join.by_position(classes, ids, path.name, name)
            source = f"{path.name}, by position"
        elif sheet:
            column = join.id_column(sheet, ids, request.sample_id, name)
            heading = f"'{sheet.frame.columns[column]}'".replace("''", str(column + 1))
            source = f"{sheet.name}, joined by its column {heading}" * (sheet.name != name)
        else:
            sheet = Sheet(name, facts.reset_index(names="", allow_duplicates=True), caveat)
        labels, roles = own_names(sheet, labels, roles)
        frame, joined = join.by_sample(sheet, column, ids, [*labels, *roles.values()], keep)
        raw, about_labels = label_column(frame, labels, sheet)
        try:
            groups = frame[roles["group"]] if "group" in roles else None
            options = {"merge": merge, "drop": drop, "transform": transform, "keep": keep}
            options |= {"batch": roles.get("batch"), "symbols": symbols, "annotation": annotation}
            cohort = Cohort(values, raw, order, groups, sheet=frame, **options)
        except ValueError as error:
            files = name if sheet.name == name else f"{name} with {sheet.name}"
            caveat = sheet.caveat if "No sample has a label" in str(error) else ""
            raise ValueError(f"{files}, label '{raw.name}': {error}{caveat}") from None
    way, source = "rows" if layout.genes_in_rows else "columns", source or "the same file"
    cohort.notes.insert(0, f"{name} has genes in {way}. The label is '{raw.name}', from {source}.")
    cohort.note(*notes, *joined, *about_labels, *about_patients(cohort), *about_tissue(cohort))
    return cohort


def read_samples(
    path: str | Path,
    features: Sequence[str] | None = None,
    symbols: Sequence[str] = (),
    *,
    genes_in: str | None = None,
    sample_id: str | None = None,
    gene_id: str | None = None,
    decimal: str | None = None,
) -> Matrix:
    """Read samples that have no labels, from whatever `read_cohort` takes as a matrix.

    Parameters
    ----------
    features, symbols : sequence of str, optional
        The ids and symbols of genes that are expected. They settle which way round the file is.
    genes_in, sample_id, gene_id, decimal : optional
        As for `read_cohort`.

    Returns
    -------
    Matrix
        Its `expression` has a row for every sample, and all the file's genes, with repeated ones
        averaged. Nothing is warned of: the hazards are among its `notes`.
    """
    wanted = [text(name) for name in ([] if features is None else features)]
    request = _request(path, genes_in, sample_id, gene_id, decimal)
    request = replace(request, genes=wanted, symbols=symbols)
    with _naming(path):
        table = load.matrix(path)[0]
        found = convert(table, orient(table, request), request)
    raw = found.expression
    values, names = preprocess.average_repeats(raw.to_numpy(), raw.columns)
    averaged = pd.DataFrame(values, raw.index, names.rename("feature"), copy=False)
    return Matrix(averaged, found.symbols, found.sheet, source=table.name, notes=tuple(found.notes))


def read_expression(
    path: str | Path, features: Sequence[str] | None = None, **options: str | None
) -> pd.DataFrame:
    """Return only the values that `read_samples` reads, with samples in rows, and warn."""
    found = read_samples(path, features, (), **options)
    warn(found.notes)
    return found.expression


def _request(
    source: Any, genes_in: Any, sample_id: Any, gene_id: Any, decimal: Any, exclude: Any = None
) -> Request:
    if not isinstance(source, str | Path) or not text(source):
        raise ValueError("expression must name a file. For tables in memory, use ordlib.Cohort.")
    choices = [("genes_in", genes_in, ["rows", "columns"]), ("decimal", decimal, [".", ","])]
    for argument, value, allowed in choices:
        if fold(value) not in ("", *allowed):
            raise ValueError(f"{argument} must be one of {listing(allowed)}, not {value!r}.")
    unwanted = [text(name) for name in as_list(exclude)]
    return Request(fold(genes_in), text(sample_id), text(gene_id), fold(decimal), unwanted)


@contextmanager
def _naming(source: str | Path) -> Iterator[None]:
    """Say which file it was that did not fit in memory."""
    try:
        yield
    except MemoryError:
        raise MemoryError(
            f"{Path(source).name} does not fit in memory. Keep fewer samples or genes, or use a "
            "larger machine."
        ) from None
