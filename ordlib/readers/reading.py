"""The two ways in: a cohort with its labels, and new samples without."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import as_list, text
from ordlib.cohort import Cohort
from ordlib.matrix import Matrix
from ordlib.notes import Note, warn
from ordlib.readers import gct, h5ad, load, sheets
from ordlib.readers.gene_tables import read_annotation
from ordlib.readers.request import Request
from ordlib.scales.known import recognise


def read_cohort(
    expression: Any,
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
    for_training: bool = True,
) -> Cohort:
    r"""Read a cohort from files as they are. ``""`` and ``[]`` mean that an option is not given.

    Parameters
    ----------
    expression : path, str or AnnData
        CSV, TSV or text (packed or not), a workbook, GCT, .rds, .h5ad, a GEO series matrix or
        accession, or a folder with a file of counts for each sample. ``"book.xlsx#Counts"`` picks
        a worksheet, and ``"file.h5ad#counts"`` a layer.
    samples : path or list of paths, optional
        The sample sheet: any of these, or a CLS file. Several are joined on an id column that
        they share. Leave it out if `expression` holds the labels too.
    label : str
        The column, row or GEO characteristic with the classes; a CLS file needs none. Three
        names, as in ``"T,N,M"``, give the stage by `ordlib.scales.stage_from_tnm`.
    order, merge, drop, transform, for_training : optional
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

    Notes
    -----
    ``docs/your-data.md`` describes the files. These are the rarer cases.

    - A total or a column of means is known by its name or, among the first and last 30, by its
      values. With genes in rows and a separate sheet, only the first and last 30 rows are checked
      for clinical names.
    - Row numbers are not taken for genes if any column has real ids. Entrez id 0 is no id.
    - R's short header is refused if it may as well be a full one above rows that end in a
      separator, as when the last column is empty. Give the column of row names a heading.
    - Columns of an R table that are lists or matrices are passed over.
    - In a workbook, a formula that no spreadsheet has yet calculated counts as empty.
    - A sheet may have several rows for a sample if those with a label agree. In the GDC's
      ``clinical.tsv``, the rows of the primary disease count.
    - Where a row is joined by a TCGA patient, the barcode gives the type of any sample that is not
      the primary tumour.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     rows = [f"S{i},G{i % 2 + 1},{7 + i / 10},{9 - i / 20}" for i in range(6)]
    ...     _ = Path(folder, "wide.csv").write_text("\n".join(["sample,grade,MME,TP53", *rows]))
    ...     read_cohort(Path(folder, "wide.csv"), label="grade").expression.shape
    (6, 2)
    """
    roles = {role: text(name) for role, name in [("group", group), ("batch", batch)] if text(name)}
    request = Request(genes_in, sample_id, gene_id, decimal, exclude, keep, _names(label), roles)
    transform = preprocess.transform_name(transform)
    annotation = read_annotation(annotation)
    files = load.paths(samples)

    with _reading(expression):
        if len(files) == 1 and str(files[0]).lower().endswith((".cls", ".cls.gz")):
            path = Path(files[0]).expanduser()
            classes, named = gct.read_cls(path)
            if not as_list(order) and len(named) == 2 and not recognise(named):
                order = named  # Two classes are neighbours either way.
            matrix, _ = load.matrix(expression, replace(request, genes_in="rows", labels=()))
            sheet = gct.by_position(classes, path.name, matrix)
            request.labels = ["class"]
        else:
            if files:
                given = reduce(sheets.merge, [load.sheet(file, request.labels) for file in files])
                sheets.own_names(given, request)  # A wrong name shows before the matrix is read.
                request = replace(request, sheet=given)
            matrix, sheet = load.matrix(expression, request, files)

        labels, roles = sheets.own_names(sheet, request)
        frame, about_join = sheets.join(sheet, matrix, request, [*labels, *roles.values()])
        raw, about_labels = sheets.label(frame, labels, sheet)
        try:
            cohort = Cohort(
                matrix.values,
                raw,
                order,
                frame[roles["group"]] if "group" in roles else None,
                merge=merge,
                drop=drop,
                transform=transform,
                sheet=frame,
                keep=keep,
                batch=roles.get("batch"),
                symbols=matrix.symbols,
                annotation=annotation,
                for_training=for_training,
            )
        except ValueError as error:
            names = " with ".join(dict.fromkeys([matrix.source, sheet.name]))
            caveat = sheet.caveat if raw.eq("").all() else ""
            raise ValueError(f"{names}, label '{raw.name}': {error}{caveat}") from None
    cohort.source = matrix.source
    cohort.notes.insert(0, Note(f"The label is '{raw.name}', from {sheet.name}.", "label"))
    cohort.note(*matrix.notes, *about_join, *about_labels)
    cohort.note(*sheets.about_patients(cohort), *sheets.about_tissue(cohort))
    return cohort


def read_samples(
    path: Any,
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
        Its `values` have a row for every sample, and all the file's genes, with repeated ones
        averaged. Nothing is warned of: the hazards are among its `notes`.
    """
    wanted = [text(name) for name in ([] if features is None else features)]
    request = Request(genes_in, sample_id, gene_id, decimal, genes=wanted, symbols=symbols)
    with _reading(path):
        matrix = load.matrix(path, request)[0]
    ids = matrix.values.index
    values, names = preprocess.average_repeats(matrix.values.to_numpy(), matrix.values.columns)
    averaged = pd.DataFrame(values, ids, names.rename("feature"), copy=False)
    sheet = None if matrix.sheet is None else matrix.sheet.reindex(ids)
    return replace(matrix, values=averaged, sheet=sheet)


def read_expression(
    path: Any, features: Sequence[str] | None = None, **options: str | None
) -> pd.DataFrame:
    """Return only the values that `read_samples` reads, with samples in rows, and warn."""
    found = read_samples(path, features, (), **options)
    warn(found.notes)
    return found.values


def _names(label: Any) -> list[str]:
    """Return the label's name, and after it its parts if they may be the columns T, N and M."""
    parts = [text(name) for name in as_list(label)]
    whole = text(label) if isinstance(label, str) else ", ".join(parts)
    return [whole, *parts] if len(parts) == 3 else [whole]


@contextmanager
def _reading(source: Any) -> Iterator[None]:
    """Refuse a source that is no file, and name one that does not fit in memory."""
    if not (text(source) if isinstance(source, str | Path) else h5ad.is_anndata(source)):
        raise ValueError("expression must name a file. For tables in memory, use ordlib.Cohort.")
    try:
        yield
    except MemoryError:
        name = h5ad.IN_MEMORY if h5ad.is_anndata(source) else Path(source).name
        raise MemoryError(
            f"{name} does not fit in memory. Keep fewer samples or genes, or use a larger machine."
        ) from None
