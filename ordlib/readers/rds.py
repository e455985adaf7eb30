"""R's single objects: a matrix, a data frame, an ExpressionSet or a SummarizedExperiment."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing
from ordlib.readers import stored
from ordlib.readers.table import Sheet, Table

_MEND = "In R, save the matrix and the sample table as plain objects, each with saveRDS."


def read(path: Path, wanted: str) -> tuple[Table, Sheet | None]:
    """Return the object's matrix, or the assay that is wanted, and its samples if it has them."""
    import rdata  # Slow to import, and most files are text.

    lost: list[str] = []

    def frame(columns: Any, attributes: Any) -> Any:
        """Note repeated names, of which rdata keeps only the last column."""
        names = pd.Index(attributes["names"])
        lost.extend(names[names.duplicated()])
        return classes["data.frame"](columns, attributes)

    classes = dict(rdata.conversion.DEFAULT_CLASS_MAP)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About R's classes, which stay plain namespaces.
            checked = {**classes, "data.frame": frame}
            found = rdata.read_rds(path, default_encoding="utf8", constructor_dict=checked)
    except MemoryError:
        raise
    except Exception as error:  # The parser has no error class of its own.
        raise ValueError(f"{path.name} is cut off, or cannot be read outside R. {_MEND}") from error
    if lost:
        raise ValueError(f"{path.name} has several columns called {listing(lost)}. Rename them.")
    if hasattr(found, "to_pandas") and found.ndim == 2:
        found = found.to_pandas()
    if isinstance(found, pd.DataFrame):
        return stored.Stored(path.name, found), None
    try:
        assays, genes, samples = _parts(found)
        chosen, note = stored.layer(list(assays), wanted, path.name)
        return stored.annotated(path.name, _dense(assays[chosen]), genes, samples, note)
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(
            f"{path.name} holds no matrix with names, data frame, ExpressionSet or recent "
            f"SummarizedExperiment. {_MEND}"
        ) from error


def _parts(found: Any) -> tuple[dict[str, Any], pd.DataFrame, pd.DataFrame]:
    """Return the assays, the genes and the samples of one of Bioconductor's containers."""
    if hasattr(found, "assayData"):
        assays = {"exprs": found.assayData["exprs"], **found.assayData}
        genes = found.featureData.data.set_axis(assays["exprs"].to_pandas().index)
        return assays, genes, found.phenoData.data
    assays = found.assays.data.listData
    if not isinstance(assays, dict):
        assays = {str(number): assay for number, assay in enumerate(assays, start=1)}
    ids, about = found.NAMES, found.elementMetadata
    if hasattr(found, "rowRanges"):
        ranges = found.rowRanges
        ids = (ranges.partitioning if hasattr(ranges, "partitioning") else ranges.ranges).NAMES
        about = ranges.elementMetadata
    return assays, _frame(about, ids), _frame(found.colData, found.colData.rownames)


def _frame(table: Any, ids: Any) -> pd.DataFrame:
    """Return the plain columns of Bioconductor's DataFrame, whose cells may be anything."""
    if not isinstance(ids, np.ndarray):
        raise TypeError("The rows have no names.")
    plain = np.ndarray | pd.api.extensions.ExtensionArray
    columns = {name: one for name, one in dict(table.listData).items() if isinstance(one, plain)}
    return pd.DataFrame({name: one for name, one in columns.items() if one.ndim == 1}, ids)


def _dense(assay: Any) -> np.ndarray:
    if hasattr(assay, "Dim"):  # The package Matrix's dgCMatrix.
        from scipy.sparse import csc_array

        return csc_array((assay.x, assay.i, assay.p), shape=tuple(assay.Dim)).toarray()
    return np.ma.filled(assay.astype(float), np.nan)
