"""Changes to expression values that look at one sample at a time, and so learn nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import fold, listing

TRANSFORMS = ("none", "log2", "log-cpm")

#: The low-count filter keeps a gene that is detected in this share of the training samples.
DETECTED_SHARE = 0.2

#: One count per million, on the scale of "log-cpm".
DETECTION_LIMIT = 1.0

#: No logarithm of a measurement reaches this, and no Ct value either.
LARGEST_LOGARITHM = 50


def transform_name(name: Any) -> str:
    """Return the transform that `name` spells, or refuse it."""
    known = {key.replace("-", ""): key for key in TRANSFORMS} | {"": "none"}
    spelling = fold(name).replace("-", "").replace("_", "")
    if spelling not in known:
        raise ValueError(f"transform must be one of {listing(TRANSFORMS)}, not {name!r}.")
    return known[spelling]


def transform(expression: pd.DataFrame, name: str) -> pd.DataFrame:
    """Return the values on another scale. Missing values stay missing.

    Parameters
    ----------
    expression : DataFrame
        Samples in rows. For ``"log-cpm"`` it must hold every gene that was counted, because a
        row's sum is its library size.
    name : {"none", "log2", "log-cpm"}
        ``"log2"`` is log2(1 + value), with negative intensities taken as 0. ``"log-cpm"`` is
        log2(1 + counts per million).

    Examples
    --------
    >>> transform(pd.DataFrame([[-5, 1, 255]]), "log2").to_numpy()
    array([[0., 1., 8.]])
    """
    name = transform_name(name)
    if name == "none":
        return expression
    values = np.array(expression, dtype=np.float64, order="C")
    transform_in_place(values, name, expression.index, expression.columns)
    return pd.DataFrame(values, expression.index, expression.columns, copy=False)


def transform_in_place(
    values: np.ndarray, name: str, samples: Sequence[str], features: Sequence[str], share: float = 1
) -> None:
    """Overwrite a matrix with its transform. Counts hold this `share` of their libraries."""
    if name == "none":
        return
    if name == "log-cpm":
        for sample, counts in zip(samples, values, strict=True):
            negative = np.flatnonzero(counts < 0)
            if negative.size:
                raise ValueError(
                    f"transform='log-cpm' is for counts, but sample '{sample}' has "
                    f"{counts[negative[0]]:g} for '{features[negative[0]]}'. "
                    "If the values are logarithms already, use transform='none'."
                )
            total = np.nansum(counts)
            if total == np.inf:
                raise ValueError(f"Sample '{sample}' has an infinite count. Correct it.")
            if not total > 0:
                raise ValueError(f"Sample '{sample}' has no counts at all. Remove it.")
            counts *= 1e6 * share / total
    np.maximum(values, 0, out=values)
    values += 1
    np.log2(values, out=values)


def average_repeats(values: np.ndarray, features: pd.Index) -> tuple[np.ndarray, pd.Index]:
    """Give a repeated feature one column: in each sample, the mean of its values.

    A copy that is 0 in every sample, as a gene's second id often is, does not lower the mean.

    Examples
    --------
    >>> average_repeats(np.array([[2.0, 0, 4], [6, 0, 0]]), pd.Index(["MME"] * 3))[0]
    array([[3.],
           [3.]])
    """
    if features.is_unique:
        return values, features
    repeated = features.duplicated(keep=False)
    copies = pd.DataFrame(values[:, repeated].T, features[repeated])
    heard = copies.abs().max(axis=1) > 0
    silent = ~heard & heard.groupby(level=0).transform("any")
    means = copies[~silent.to_numpy()].groupby(level=0, sort=False).mean()
    first = ~features.duplicated()
    values = values.compress(first, axis=1)
    values[:, features[first].get_indexer(means.index)] = means.to_numpy().T
    return values, features[first]


def looks_logged(values: np.ndarray) -> np.ndarray:
    """Tell for each sample (row) whether its values are all small, and not all whole numbers.

    Examples
    --------
    >>> looks_logged(np.array([[7.5, 12.1], [181.0, 4390.0], [0, 3]]))
    array([ True, False, False])
    """
    small = np.fmax.reduce(values, axis=1, initial=-np.inf) < LARGEST_LOGARITHM
    for row in np.flatnonzero(small):
        small[row] = (values[row] % 1 > 0).any()
    return small


def apparent_scale(values: np.ndarray) -> str | None:
    """Return "counts" or "intensities" if the values look unlogged, and otherwise None.

    Counts may have fractions, as those that salmon and RSEM estimate do.
    """
    # Some 200,000 values from evenly spaced features show the shape well enough.
    some = values[:, :: max(1, values.size // 200_000)]
    some = some[~np.isnan(some)]
    if some.size == 0:
        return None
    low, middle, high = np.quantile(some, [0.01, 0.5, 0.99])
    # No logarithm of a measurement reaches 100, and unlogged ones have a long right tail.
    if some.max() - middle < 100:
        return None
    # A gene whose reads all map to it alone has a whole estimate. A measured intensity seldom has.
    if low >= 0 and np.mean(some[some > 0] % 1 == 0) > 0.25:
        return "counts"
    return "intensities" if high - middle > 2 * (middle - low) else None


def row_blocks(n_rows: int, n_columns: int) -> list[slice]:
    """Return the rows in blocks, so that work on a large matrix needs no large temporary ones."""
    step = max(1, 2**16 // max(n_columns, 1))
    return [slice(start, start + step) for start in range(0, n_rows, step)]
