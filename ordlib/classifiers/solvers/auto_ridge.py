"""The members of AUTO and PANEL: ridge regressions on features weighted by their relevance.

The large products are in single precision, which leaves noise of about 1e-6 in a score. Whatever
decides which features take part is summed in double precision, so that every processor agrees.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import ssyrk
from scipy.linalg.lapack import get_lapack_funcs

from ordlib._plumbing.compiled import compiled, compiled_sum
from ordlib.classifiers.solvers.odds_likelihood import dot, moments

# A weighting is the power of a feature's relevance, and whether features that vary little are
# damped. Damping suits expression data; the undamped ones serve features in unlike units.
GRADE_WEIGHTINGS = ((0, True), (1, True), (2, True), (4, True), (8, True), (2, False), (8, False))
CUT_WEIGHTINGS = ((4, True),)

# As shares of a sample's mean squared length, so that they suit any number of features.
PENALTIES = np.array([0.1, 0.3, 1.0, 3.0])

CLIP = 3.0  # Standard deviations.
# Shares of the largest weight. A negligible feature is dropped. A light one is taken to be
# uncorrelated between samples, so that it adds only to the diagonal of their Gram matrix.
NEGLIGIBLE, LIGHT = 0.02, 0.05
BLOCK = 512  # Features weighted at a time, which stay in the cache.


class Split(NamedTuple):
    """Features z-scored, clipped and centred as the training samples dictate, a row each."""

    training: np.ndarray
    held_out: np.ndarray
    #: Centred, a row each.
    targets: np.ndarray
    #: Of each feature (columns) with each target (rows).
    correlations: np.ndarray
    #: The sum of the squares of each row of `training`.
    squares: np.ndarray
    #: In the features' own units: their mean and standard deviation, and the mean once clipped.
    centre: np.ndarray
    spread: np.ndarray
    origin: np.ndarray

    def damping(self) -> np.ndarray:
        """Near 0 for a feature that hardly varies, 1/2 for the median one, and near 1 beyond."""
        spread = self.spread
        return spread / (spread + np.median(spread[spread > 0])) if spread.any() else spread


class Splitter:
    """Splits one matrix in turn. Each split overwrites the last, as fresh memory is slow."""

    def __init__(self, features: np.ndarray, targets: np.ndarray) -> None:
        self.targets = targets
        # These units only keep the values within single precision: each split learns its own.
        self.zero, self.unit = moments(features, np.arange(len(features)))
        self.columns = np.empty(features.shape[::-1], np.float32)
        _transpose(features, self.zero, 1 / np.where(self.unit > 0, self.unit, 1), self.columns)
        self.room = np.empty(features.size, np.float32)

    def split(self, held: np.ndarray) -> Split:
        """Learn from the samples that the mask `held` leaves."""
        rows, n_features = np.flatnonzero(~held), len(self.columns)
        training, held_out = (
            part.reshape(n_features, -1) for part in np.split(self.room, [n_features * len(rows)])
        )
        targets = np.ascontiguousarray(self.targets[:, rows])
        targets -= targets.mean(1, keepdims=True)
        products, (centre, spread, origin, squares) = _standardize(
            self.columns, rows, np.flatnonzero(held), targets, training, held_out
        )
        lengths = np.outer(np.linalg.norm(targets, axis=1), np.sqrt(squares))
        return Split(
            training, held_out, targets, products / np.where(lengths > 0, lengths, 1), squares,
            self.zero + self.unit * centre, self.unit * spread, self.zero + self.unit * origin,
        )  # fmt: skip


@compiled
def _transpose(X: np.ndarray, means: np.ndarray, factors: np.ndarray, result: np.ndarray) -> None:
    for first in range(0, X.shape[1], 256):  # In tiles, which stay in the cache.
        for start in range(0, len(X), 8):
            for j in range(first, min(first + 256, X.shape[1])):
                for i in range(start, min(start + 8, len(X))):
                    result[j, i] = (X[i, j] - means[j]) * factors[j]


@compiled_sum
def _standardize(
    columns: np.ndarray, rows: np.ndarray, others: np.ndarray, targets: np.ndarray,
    training: np.ndarray, held_out: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Fill `training` and `held_out`. Returns the products with the targets, and the moments."""
    n, values = len(rows), np.empty(len(rows))
    products, facts = np.empty((len(targets), len(columns))), np.empty((4, len(columns)))
    for j in range(len(columns)):
        for i in range(n):
            values[i] = columns[j, np.uintp(rows[i])]
        mean = squares = shift = 0.0
        for i in range(n):
            mean += values[i]
        mean /= n
        for i in range(n):
            squares += (values[i] - mean) ** 2
        spread = np.sqrt(squares / n)
        # A feature that varies in held-out samples alone leaves only rounding error here.
        spread, factor = (spread, 1 / spread) if spread > 1e-12 else (0.0, 0.0)
        for i in range(n):
            values[i] = min(max((values[i] - mean) * factor, -CLIP), CLIP)
            shift += values[i]
        shift /= n
        for i in range(n):
            values[i] -= shift
            training[j, i] = values[i]
        for i in range(len(others)):
            held_out[j, i] = min(max((columns[j, others[i]] - mean) * factor, -CLIP), CLIP) - shift
        for k in range(len(targets)):
            products[k, j] = dot(values, targets[k])
        facts[0, j], facts[1, j] = mean, spread
        facts[2, j], facts[3, j] = mean + shift * spread, dot(values, values)
    return products, facts


def fit_members(split: Split) -> list[np.ndarray]:
    """Return, for each target, the coefficients of each member (rows) on the z-scores.

    The first target is the grade; the others are cuts.
    """
    relevance, damping = abs(split.correlations), split.damping()
    relevance[0] = relevance.max(0)  # A gene that marks one step also tells of the grade.
    duals, scales = [], []
    for number, (target, correlation) in enumerate(zip(split.targets, relevance, strict=True)):
        for power, damped in CUT_WEIGHTINGS if number else GRADE_WEIGHTINGS:
            weights = damping * (damping * correlation) ** power if damped else correlation**power
            weights /= weights.max() or 1
            weights *= weights > NEGLIGIBLE
            duals.append(ridge(split, target, weights))
            scales.append(np.square(weights, dtype=np.float32))
    coefficients = np.vstack(duals, dtype=np.float32) @ split.training.T
    for block, scale in zip(np.split(coefficients, len(scales)), scales, strict=True):
        block *= scale
    step = len(PENALTIES) * len(CUT_WEIGHTINGS)
    first = len(PENALTIES) * len(GRADE_WEIGHTINGS)
    return np.split(coefficients, range(first, len(coefficients), step))


def ridge(split: Split, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Regress on the weighted features, in the smaller dimension.

    Returns the samples' dual coefficients, a row for each of `PENALTIES`.
    """
    n, heavy = len(target), np.flatnonzero(weights > LIGHT)
    if not len(heavy):
        return np.zeros((len(PENALTIES), n))
    traces = weights**2 * split.squares
    diagonals = ((PENALTIES + 1) * traces.sum() - traces[heavy].sum()) / n
    if len(heavy) < n / 2:
        weighted = split.training[heavy] * weights[heavy, None]
        fitted = _solve(weighted @ weighted.T, weighted @ target, diagonals) @ weighted
        return (target - fitted) / diagonals[:, None]
    gram, room = np.zeros((n, n), np.float32, order="F"), np.empty((BLOCK, n), np.float32)
    for start in range(0, len(heavy), BLOCK):
        block = _weigh(split.training, weights, heavy[start : start + BLOCK], room)
        gram = ssyrk(1.0, block.T, 1.0, gram, lower=True, overwrite_c=True)
    return _solve(gram, target, diagonals)


@compiled
def _weigh(
    columns: np.ndarray, weights: np.ndarray, chosen: np.ndarray, room: np.ndarray
) -> np.ndarray:
    for place, j in enumerate(chosen):
        weight = np.float32(weights[j])
        for i in range(columns.shape[1]):
            room[place, i] = weight * columns[j, i]
    return room[: len(chosen)]


def _solve(gram: np.ndarray, right: np.ndarray, diagonals: np.ndarray) -> np.ndarray:
    """Solve the normal equations with each of `diagonals` added, from the lower triangle."""
    (cholesky_solve,), solutions = get_lapack_funcs(["posv"], [gram]), []
    for diagonal in diagonals:
        system = gram.copy(order="F")
        system.flat[:: len(gram) + 1] += diagonal
        _, solution, failed = cholesky_solve(system, right, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("Rounding made one of AUTO's ridge regressions singular.")
        solutions.append(solution)
    return np.array(solutions)
