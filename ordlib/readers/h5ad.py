"""AnnData's files, as anndata 0.8 and later write them."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordlib.readers import files, stored
from ordlib.readers.table import Sheet, Table


def is_anndata(source: Any) -> bool:
    """Tell whether this is an AnnData in memory, without importing anndata."""
    return all(hasattr(type(source), part) for part in ("X", "obs", "var", "layers"))


def read(path: Path, wanted: str) -> tuple[Table, Sheet]:
    """Return ``X``, or the layer that is wanted, and ``obs`` as the sheet."""
    import h5py  # Slow to import, and most files are text.

    try:
        with h5py.File(path) as file:
            layers = {"X": file["X"]} if "X" in file else {}
            layers |= dict(file.get("layers", {}))
            chosen, note = stored.layer(list(layers), wanted, path.name)
            samples, genes = _frame(file["obs"]), _frame(file["var"])
            files.refuse_past(files.MAX_CELLS, len(samples) * len(genes), "cells", path.name)
            values = _array(layers[chosen])
    except (OSError, KeyError) as error:
        raise ValueError(
            f"{path.name} is cut off, or is not AnnData's format since version 0.8. Copy it "
            "again, or write it anew with anndata."
        ) from error
    return stored.annotated(path.name, values.T, genes, samples, note)


def _frame(group: Any) -> pd.DataFrame:
    if "__categories" in group:  # Older files keep them apart, and codes would pass for labels.
        raise KeyError("__categories")
    columns = {name: _array(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, _array(group[group.attrs["_index"]]))


def _array(element: Any) -> Any:
    kind = element.attrs.get("encoding-type", "")
    if kind in ("csr_matrix", "csc_matrix"):
        from scipy.sparse import csc_array, csr_array

        parts = tuple(element[part][()] for part in ("data", "indices", "indptr"))
        sparse = csr_array if kind == "csr_matrix" else csc_array
        return sparse(parts, shape=tuple(element.attrs["shape"])).toarray()
    if kind == "categorical":
        categories, ordered = _array(element["categories"]), bool(element.attrs["ordered"])
        return pd.Categorical.from_codes(element["codes"][()], categories, ordered)
    if kind.startswith("nullable"):
        return np.where(element["mask"][()], None, _array(element["values"]))
    return element.asstr()[()] if element.dtype.kind in "OS" else element[()]
