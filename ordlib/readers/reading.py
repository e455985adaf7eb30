"""The two ways in: a cohort with its labels, and new samples without."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib import genes, preprocess
from ordlib._plumbing.text import as_list, fold, is_missing, listing, text
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.readers import gct, join, load
from ordlib.readers.convert import Samples, convert
from ordlib.readers.orient import Request, orient
from ordlib.readers.table import Sheet
from ordlib.readers.vocabulary import locate, matches, names_features, names_symbols
from ordlib.scales import stage_from_tnm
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
    transform, annotation = preprocess.transform_name(transform), _annotation(annotation)
    parts = [text(name) for name in as_list(label)]
    labels = [
        text(label) if isinstance(label, str) else ", ".join(parts),
        *parts * (len(parts) == 3),
    ]
    roles = {role: name for role, name in [("group", text(group)), ("batch", text(batch))] if name}
    sources, sheet, classes = _paths(samples), None, None
    # The sheet is small, so a wrong column name is found before the matrix is read.
    if len(sources) == 1 and str(sources[0]).lower().endswith((".cls", ".cls.gz")):
        classes, named = gct.read_cls(path := Path(sources[0]).expanduser())
        labels, request = ["class"], replace(request, genes_in="rows")
        if not as_list(order) and len(named) == 2 and not recognise(named):
            order = named  # Two classes are neighbours either way.
    elif sources:
        sheet = reduce(join.merge, [load.sheet(source, labels) for source in sources])
        _columns(sheet, labels, roles)

    with _naming(expression):
        table, own = load.matrix(expression, [] if sources else labels, sources)
        if sheet := sheet or (None if classes else own):
            offered = join.id_columns(sheet, request.sample_id).values()
            request = replace(request, samples=dict.fromkeys(one for ids in offered for one in ids))
        elif not classes:
            request = replace(request, labels=labels, facts=[*roles.values(), *_named_in(keep)])
        layout = orient(table, request, sheet.name if sheet else "")
        values, symbols, notes, facts = convert(table, layout, request)
        name, caveat, ids, column, source = table.name, table.body.caveat, values.index, 0, ""
        del table

        if classes:
            sheet, source = _by_position(classes, ids, path.name, name), f"{path.name}, by position"
        elif sheet:
            column = join.id_column(sheet, ids, request.sample_id, name)
            heading = f"'{sheet.frame.columns[column]}'".replace("''", str(column + 1))
            source = f"{sheet.name}, joined by its column {heading}" * (sheet.name != name)
        else:
            sheet = Sheet(name, facts.reset_index(names="", allow_duplicates=True), caveat)
        labels, roles = _columns(sheet, labels, roles)
        frame, joined = join.by_sample(sheet, column, ids, [*labels, *roles.values()], keep)
        raw, about_labels = _labels(frame, labels, sheet)
        try:
            cohort = Cohort(
                values,
                raw,
                order,
                frame[roles["group"]] if "group" in roles else None,
                merge=merge,
                drop=drop,
                transform=transform,
                sheet=frame,
                keep=keep,
                batch=roles.get("batch"),
                symbols=symbols,
                annotation=annotation,
            )
        except ValueError as error:
            files = name if sheet.name == name else f"{name} with {sheet.name}"
            caveat = sheet.caveat if "No sample has a label" in str(error) else ""
            raise ValueError(f"{files}, label '{raw.name}': {error}{caveat}") from None
    way, source = "rows" if layout.genes_in_rows else "columns", source or "the same file"
    cohort.notes.insert(0, f"{name} has genes in {way}. The label is '{raw.name}', from {source}.")
    cohort.note(*notes, *joined, *about_labels, *join.about_samples(cohort))
    return cohort


def read_samples(
    path: str | Path,
    features: Sequence[str] | None = None,
    *,
    genes_in: str | None = None,
    sample_id: str | None = None,
    gene_id: str | None = None,
    decimal: str | None = None,
) -> Samples:
    """Read samples that have no labels, from whatever `read_cohort` takes as a matrix.

    Parameters
    ----------
    features : sequence of str, optional
        Genes that are expected. If the file has them, they settle which way round it is.
    genes_in, sample_id, gene_id, decimal : optional
        As for `read_cohort`.

    Returns
    -------
    Samples
        Its `expression` has a row for every sample, and all the file's genes, with repeated ones
        averaged. Nothing is warned of: the hazards are among its `notes`.
    """
    wanted = [text(name) for name in ([] if features is None else features)]
    request = replace(_request(path, genes_in, sample_id, gene_id, decimal), genes=wanted)
    with _naming(path):
        table = load.matrix(path)[0]
        found = convert(table, orient(table, request), request)
        del table
        values, names = preprocess.average_repeats(
            found.expression.to_numpy(), found.expression.columns
        )
    expression = pd.DataFrame(values, found.expression.index, names.rename("feature"))
    return found._replace(expression=expression)


def read_expression(
    path: str | Path,
    features: Sequence[str] | None = None,
    *,
    genes_in: str | None = None,
    sample_id: str | None = None,
    gene_id: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Return only the values that `read_samples` reads, with samples in rows."""
    found = read_samples(
        path, features, genes_in=genes_in, sample_id=sample_id, gene_id=gene_id, decimal=decimal
    )
    for sentence, hazard in found.notes:
        if hazard:
            warnings.warn(sentence, stacklevel=2)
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


def _paths(samples: Any) -> list[str | Path]:
    """Return a list of files. A comma parts two names, unless it is in the name of a file."""
    if isinstance(samples, pd.DataFrame | pd.Series):
        raise ValueError("samples must name a file. For tables in memory, use ordlib.Cohort.")
    whole = isinstance(samples, str) and Path(samples.partition("#")[0]).expanduser().is_file()
    return [samples] if whole and samples.count("#") < 2 else as_list(samples)


def _named_in(keep: Any) -> list[str]:
    """Return the columns that the conditions of `keep` may name."""
    if isinstance(keep, Mapping):
        return list(map(text, keep))
    return re.findall(r"([^,;=!]+)!?=", ",".join(map(text, as_list(keep))))


def _annotation(annotation: Any) -> Any:
    """Read a table of feature ids and genes. A platform's name, or no file, is left to `Cohort`."""
    if not isinstance(annotation, str | Path) or genes.platform_name(annotation):
        return annotation
    if not (Path(annotation).suffix or Path(annotation).is_file()):
        return text(annotation)
    name, frame, _ = load.sheet(annotation, [])
    if frame.shape[1] > 2 and not frame.columns[0] and frame.iloc[:, 0].str.isdecimal().all():
        frame = frame.iloc[:, 1:]  # Row numbers.
    others = list(enumerate(frame.columns))[1:]
    places = [at for tells in (names_symbols, names_features) for at, one in others if tells(one)]
    if not places and len(others) != 1:
        raise ValueError(
            f"{name} needs the feature ids in its first column, and their genes in one called "
            f"'symbol'. Its columns are {listing(frame.columns, 20)}."
        )
    found = frame.iloc[:, [*places, 1][0]].set_axis(frame.iloc[:, 0])
    found = found[~found.map(is_missing)]
    return (
        found.groupby(level=0, sort=False).agg(lambda one: " /// ".join(one.unique()))
        if found.index.has_duplicates
        else found
    )


def _by_position(classes: list[str], ids: pd.Index, name: str, matrix: str) -> Sheet:
    if len(ids) != len(classes):
        raise ValueError(
            f"{name} has {len(classes):,} labels, but {matrix} has {len(ids):,} columns of "
            "samples. A CLS file has no ids, so it needs one label for each, in their order."
        )
    return Sheet(name, pd.DataFrame({"": ids, "class": classes}))


def _columns(
    sheet: Sheet, labels: list[str], roles: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return the sheet's own names for the label, or for T, N and M, and for the other roles."""
    header = sheet.frame.columns.tolist()
    labels = labels[:1] if matches(header, labels[0]) or not labels[1:] else labels[1:]
    return [header[locate(header, name, "label", sheet.name)] for name in labels], {
        role: header[locate(header, name, role, sheet.name)] for role, name in roles.items()
    }


def _labels(frame: pd.DataFrame, names: list[str], sheet: Sheet) -> tuple[pd.Series, list[Finding]]:
    """Return the label's column, or the stage from three columns of T, N and M."""
    if len(names) == 1:
        empty = sheet.caveat and frame[names[0]].eq("").any()
        return frame[names[0]], [Finding(f"Some labels are empty.{sheet.caveat}")] * bool(empty)
    try:
        stages = [stage_from_tnm(*categories) for categories in frame[names].to_numpy()]
    except ValueError as error:
        raise ValueError(f"{sheet.name}, columns {listing(names)}: {error}") from None
    sentence = (
        f"The stage comes from the columns {listing(names)}, by the colorectal table of AJCC's "
        "6th edition. Other cancers and later editions group T, N and M differently."
    )
    return pd.Series(stages, frame.index, dtype="str", name="stage"), [Finding(sentence)]
