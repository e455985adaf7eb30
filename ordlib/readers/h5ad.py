"""AnnData, in memory or in the files that anndata 0.8 and later write."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing
from ordlib.matrix import Matrix
from ordlib.notes import Note
from ordlib.readers import files, stored
from ordlib.readers.request import Request

IN_MEMORY = "the AnnData"


def is_anndata(source: Any) -> bool:
    """Tell whether this is an AnnData in memory, without importing anndata."""
    return not isinstance(source, pd.DataFrame | pd.Series) and all(
        hasattr(source, part) for part in ("obs", "var", "X")
    )


def from_memory(data: Any, request: Request) -> Matrix:
    """Return ``X``, with ``obs`` as the sheet."""
    others = [f".layers[{name!r}]" for name in getattr(data, "layers", ()) if name is not None]
    if getattr(data, "raw", None) is not None:
        others.append(".raw")
    if data.X is None:
        raise ValueError(
            f"The AnnData has no X. Set it from {' or '.join(others) or 'your values'}."
        )
    files.refuse_past(files.MAX_CELLS, len(data.obs) * len(data.var), "cells", IN_MEMORY)
    values = data.X.to_memory() if hasattr(data.X, "to_memory") else data.X
    values = values.toarray() if hasattr(values, "toarray") else np.array(values)
    passed_over = f", and not {' or '.join(others)}" if others else ""
    note = Note(f"The values are the AnnData's X{passed_over}.", "layer")
    return stored.described(IN_MEMORY, values, data.var, data.obs, request, [note])


def read(path: Path, wanted: str, request: Request) -> Matrix:
    """Return ``X``, ``raw`` or the layer that is wanted, with ``obs`` as the sheet."""
    import h5py  # Slow to import, and most files are text.

    files.first_bytes(path)  # It says why a file cannot be opened, and h5py would not.
    if not h5py.is_hdf5(path):
        raise ValueError(f"{path.name} is no HDF5 file, as an .h5ad must be. Check its ending.")
    with files.blaming(path.name, "Copy it again, or write it anew."), h5py.File(path) as file:
        _refuse_other_layouts(file, path.name)
        places = {"X": "X"} | {name: f"layers/{name}" for name in file.get("layers", ())}
        places.setdefault("raw", "raw/X")
        present = [name for name, place in places.items() if place in file]
        chosen, note = stored.layer(present, wanted, path.name)
        samples = _frame(file["obs"])
        genes = _frame(file["raw/var" if places[chosen] == "raw/X" else "var"])
        values = _values(file[places[chosen]], path.name)
    return stored.described(path.name, values, genes, samples, request, [note])


def _refuse_other_layouts(file: Any, name: str) -> None:
    if "obs" not in file:
        raise ValueError(f"{name} is not AnnData: it holds {listing(file)}, and no 'obs'.")
    # Older files keep their categories apart, and codes would pass for labels.
    if hasattr(file["obs"], "dtype") or "obs/__categories" in file or "var/__categories" in file:
        raise ValueError(f"{name} is from before anndata 0.8. Read and write it with a later one.")


def _values(element: Any, name: str) -> np.ndarray:
    form = element.attrs.get("encoding-type", "").removesuffix("_matrix")
    if form in ("csr", "csc"):
        files.refuse_past(files.MAX_CELLS, element["data"].size, "cells", name)
        parts = tuple(element[part][()] for part in ("data", "indices", "indptr"))
        return stored.dense(form, parts, element.attrs["shape"], name)
    files.refuse_past(files.MAX_CELLS, element.size, "cells", name)
    return np.asarray(element[()], dtype=float)


def _frame(group: Any) -> pd.DataFrame:
    columns = {name: _column(group[name]) for name in group.attrs["column-order"]}
    return pd.DataFrame(columns, _column(group[group.attrs["_index"]]))


def _column(element: Any) -> Any:
    kind = element.attrs.get("encoding-type", "")
    if kind == "categorical":
        categories, ordered = _column(element["categories"]), bool(element.attrs["ordered"])
        return pd.Categorical.from_codes(_column(element["codes"]), categories, ordered)
    if kind.startswith("nullable"):
        return np.where(_column(element["mask"]), None, _column(element["values"]))
    if element.size > files.MAX_LINES:
        raise OverflowError("No sound file describes so many samples or genes.")
    return element.asstr("utf-8")[()] if element.dtype.kind in "OS" else element[()]
