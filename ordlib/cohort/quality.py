"""Checks of samples on their values alone: which stand apart, and which are there twice.

A matrix has samples in rows, and its values may be missing. No check sees a label.
``docs/cohorts.md`` has the measurements behind the limits.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordlib import preprocess

#: Fewer samples have no middle to be judged by.
FEWEST_SAMPLES = 5
#: With fewer genes, the samples of two patients can be alike, or even equal, by chance.
FEWEST_GENES = 20
#: The similarity of duplicates among thousands of genes, and that of two samples of one name.
DUPLICATE, NAMESAKE = 0.7, 0.5

_FEWEST_VALUES = 5  # For a sample's profile to have a shape at all.
_LARGEST = 1e15  # Its square is within the range of single precision.
_COMPONENTS = 10
_BLOCK = 200  # Samples whose similarities to all earlier ones are held at once.


def check(expression: pd.DataFrame, batches: Any) -> pd.DataFrame:
    """Return each sample's ``distance``, whether it is an ``outlier``, and two names.

    Duplicates have one ``original``. In a pool, samples of the same id have one ``namesake``.
    """
    values, ids = expression.to_numpy(), expression.index
    distance, outlier = distances(values, batches)
    originals = ids
    if values.shape[1] >= FEWEST_GENES:
        contents = np.array([hash(sample.tobytes()) for sample in values])
        identical = pd.factorize(contents)[0].astype(str)
        originals = united(identical.tolist(), alike(profiles(values, batches, outlier)))
    columns = {"distance": distance, "outlier": outlier, "original": originals, "namesake": ids}
    return pd.DataFrame(columns, ids)


def outliers(values: np.ndarray, batches: Any = None) -> np.ndarray:
    """Tell which samples are unlike the others of their batch, as a failed assay is.

    Examples
    --------
    >>> values = np.random.default_rng(0).normal(8, 1, (12, 50))
    >>> values[3] = 0
    >>> np.flatnonzero(outliers(values))
    array([3])
    """
    return distances(values, batches)[1]


def distances(values: np.ndarray, batches: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's distance from the middle of its batch, and whether it is an outlier.

    The distance is the root mean square of robust z-scores, as a multiple of the typical one.
    """
    values = np.asarray(values, dtype=float)
    distance = np.full(len(values), np.nan)
    outlier = np.zeros(len(values), dtype=bool)
    for members, peers in _batches(len(values), batches):
        some = _telling(values, np.flatnonzero(peers))
        if len(some) < FEWEST_SAMPLES or not some.size:
            continue
        among_peers = _distances(some)
        limit = 3 + 10 / some.shape[1]  # A mean over few genes is unsteady.
        distance[members] = among_peers[members[peers]]
        outlier[members] = ((among_peers > limit) | _without_signal(some))[members[peers]]
    return distance, outlier


def profiles(values: np.ndarray, batches: Any, outlier: np.ndarray) -> np.ndarray:
    """Return a unit vector for each sample, such that the product of two is their similarity.

    That is their correlation over standardised genes, with the leading principal components
    damped, since tumours of one subtype share those. An outlier is similar to nothing.
    """
    scores = _telling(values, np.arange(len(values)))
    if scores.shape[1] < _FEWEST_VALUES:
        return np.zeros_like(scores)
    scores[outlier] = np.nan
    for members, peers in _batches(len(values), batches):
        scores[members] = _standardised(scores[peers])[members[peers]]
    scores -= _means(scores, axis=1)[:, None]
    scores[np.isnan(scores)] = 0
    return _unit(_damped(_unit(scores)))


def alike(vectors: np.ndarray) -> list[tuple[int, int]]:
    """Pair each of `profiles` with the most similar earlier one, if the two are duplicates."""
    n_samples, n_genes = vectors.shape
    pairs: list[tuple[int, int]] = []
    if n_genes < FEWEST_GENES:
        return pairs
    for start in range(0, n_samples, _BLOCK):
        end = start + _BLOCK
        similarity = vectors[start:end] @ vectors[:end].T
        similarity[:, start:] = np.tril(similarity[:, start:], -1)
        for row in np.flatnonzero(similarity.max(axis=1) > limit(DUPLICATE, n_genes)):
            pairs.append((int(similarity[row].argmax()), start + int(row)))
    return pairs


def limit(similarity: float, n_genes: int) -> float:
    """Raise a limit on similarity, on Fisher's scale, by what chance adds among so few genes."""
    return np.tanh(np.arctanh(similarity) + 20 / max(n_genes, 1))


def united(names: Iterable[Any], pairs: Iterable[tuple[int, int]]) -> np.ndarray:
    """Return the names after each pair of rows, and all that share a name with them, got one."""
    joined = np.array(list(names), dtype=object)
    for one, other in pairs:
        joined[joined == joined[other]] = joined[one]
    return joined


def earlier_twins(sets: pd.Series, owners: pd.Series) -> pd.Series:
    """Return the first sample of each sample's set, or nothing where the two have one owner."""
    numbers = sets.factorize()[0]
    first = np.unique(numbers, return_index=True)[1][numbers]
    owner = owners.factorize()[0]
    return pd.Series(sets.index[first], sets.index).where(owner[first] != owner)


def _batches(n_samples: int, batches: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the masks of a batch and of its peers: itself or, for very small ones, all samples."""
    numbers = np.zeros(n_samples, int) if batches is None else pd.factorize(np.array(batches))[0]
    small = np.bincount(numbers)[numbers] < FEWEST_SAMPLES
    if small.any():  # First, as `profiles` overwrites each batch in its turn.
        yield small, np.ones(n_samples, dtype=bool)
    for number in np.unique(numbers[~small]):
        yield numbers == number, numbers == number


def _telling(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return these rows, in single precision, for a draw of the genes that most of them express."""
    generator = np.random.default_rng(0)
    few = values[generator.permutation(rows)[:40]]
    above_lowest = few > np.fmin.reduce(few, initial=np.inf)
    expressed = np.flatnonzero(above_lowest.sum(axis=0) > len(few) / 2)
    count = np.clip(values.shape[1] // 3, 400, 1000)  # So that checking costs less than reading.
    genes = np.sort(generator.permutation(expressed)[:count])
    drawn = values[np.ix_(rows, genes)]
    return drawn.clip(-_LARGEST, _LARGEST, out=drawn).astype(np.float32)


def _standardised(values: np.ndarray) -> np.ndarray:
    """Turn each column into z-scores, of at most 3 either way, in place."""
    values -= _means(values, axis=0)
    spreads = np.sqrt(_means(values**2, axis=0))
    values /= np.where(spreads > 0, spreads, np.nan)
    return values.clip(-3, 3, out=values)


def _distances(values: np.ndarray) -> np.ndarray:
    middle = _medians(values)
    if preprocess.apparent_scale(middle[None]):  # Long tails would make outliers of many.
        values = np.log2(1 + values.clip(min=0))
        middle = _medians(values)
    deviations = np.abs(values - middle)
    spreads = _medians(deviations)
    # As in SAM (Tusher et al. 2001), a typical spread is added, so that quiet genes weigh less.
    spreads += np.median(spreads)
    scores = deviations / np.where(spreads > 0, spreads, np.nan)
    sizes = np.sqrt(_means(scores.clip(max=_LARGEST) ** 2, axis=1))
    return sizes / (_medians(sizes[:, None])[0] or np.nan)


def _without_signal(values: np.ndarray) -> np.ndarray:
    """Find samples that are constant or largely zero, which among log ratios look typical."""
    measured = np.isfinite(values).sum(axis=1)
    constant = np.fmax.reduce(values, axis=1) == np.fmin.reduce(values, axis=1)
    zeros = (values == 0).sum(axis=1) / np.maximum(measured, 1)
    emptied = zeros > np.median(zeros) + 0.4
    return (constant & (measured >= _FEWEST_VALUES)) | (emptied & (measured >= 2 * FEWEST_GENES))


def _damped(vectors: np.ndarray) -> np.ndarray:
    """Shrink the leading principal components to the size of the next.

    To remove them would hide a pair of duplicates that forms a component of its own. They are
    found by subspace iteration (Halko, Martinsson and Tropp 2011).
    """
    count = min(_COMPONENTS, min(vectors.shape) // 5)
    basis = np.random.default_rng(0).standard_normal((len(vectors), 2 * count + 1), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(vectors @ (vectors.T @ basis))[0]
    loadings = basis.T @ vectors
    variances, axes = np.linalg.eigh(loadings @ loadings.T)
    # The floor of 1 is the variance that one sample brings, so that rounding is never magnified.
    variances = variances.clip(min=1)
    excess = 1 - np.sqrt(variances[-count - 1] / variances).clip(max=1)
    return vectors - (basis @ axes * excess) @ (axes.T @ loadings)


def _unit(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 1e-6, lengths, np.inf)


def _medians(values: np.ndarray) -> np.ndarray:
    """Return each column's median without its gaps, many times faster than `numpy.nanmedian`."""
    ordered = values.T.copy()
    ordered.sort()
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    columns = np.arange(len(ordered))
    return (ordered[columns, (counts - 1) // 2] + ordered[columns, counts // 2]) / 2


def _means(values: np.ndarray, axis: int) -> np.ndarray:
    """Return means without the gaps. Unlike `numpy.nanmean`, say nothing where all are gaps."""
    gaps = np.isnan(values)
    if not gaps.any():
        return values.mean(axis)
    counts = np.sum(~gaps, axis, dtype=values.dtype)
    return np.where(gaps, 0, values).sum(axis) / np.where(counts > 0, counts, np.nan)
