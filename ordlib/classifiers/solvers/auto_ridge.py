"""AUTO's members: ridge regressions on features weighted by their relevance to the target."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ordlib.classifiers.solvers.odds_likelihood import moments
from ordlib.classifiers.solvers.odds_sparse import gather

# A weighting is the power of a feature's relevance, and whether features that vary little are
# damped. Damping suits expression data; the undamped ones serve features in unlike units.
GRADE_WEIGHTINGS = ((0, True), (1, True), (2, True), (4, True), (8, True), (2, False), (8, False))
CUT_WEIGHTINGS = ((4, True),)

# As shares of a sample's mean squared length, so that they suit any number of features.
PENALTIES = (0.1, 0.3, 1.0, 3.0)

CLIP = 3.0  # Standard deviations.
NEGLIGIBLE = 0.02  # Of the largest weight.
BLOCK = 1024  # Features weighted at a time, which bounds the memory.


@dataclass
class Members:
    """Fitted linear scores. Every array has an entry for each of the features in `used`."""

    used: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    #: The mean of the clipped values, at which every score is 0.
    origin: np.ndarray
    #: For each target, a row for each member.
    coefficients: list[np.ndarray]

    @property
    def bounds(self) -> np.ndarray:
        """The lowest and highest value that counts, in two rows."""
        return self.centre + np.outer([-CLIP, CLIP], self.spread)

    def scores(self, features: np.ndarray) -> list[np.ndarray]:
        """Return, for each target, the scores of samples (rows) by each member (columns)."""
        values = features[:, self.used].clip(*self.bounds) - self.origin
        return [values @ coefficients.T for coefficients in self.coefficients]


def fit_members(features: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> Members:
    """Learn from `rows` alone. The first row of `targets` is the grade; the others are cuts."""
    centre, spread = moments(features, rows)
    used = np.flatnonzero(spread)
    columns = gather(features, rows, used, centre, 1 / np.where(spread > 0, spread, 1))
    centre, spread = centre[used], spread[used]
    columns.clip(-CLIP, CLIP, out=columns)
    shift = columns.mean(1)
    columns -= shift[:, None]

    targets = targets[:, rows] - targets[:, rows].mean(1, keepdims=True)
    lengths = np.outer(np.linalg.norm(targets, axis=1), np.sqrt(np.vecdot(columns, columns)))
    relevance = abs(targets @ columns.T) / np.where(lengths > 0, lengths, 1)
    relevance[0] = relevance.max(0)  # A gene that marks one step also tells of the grade.
    damping = spread / (spread + np.median(spread)) if len(used) else spread

    coefficients = []
    for number, (target, correlation) in enumerate(zip(targets, relevance, strict=True)):
        weights = (
            damping * (damping * correlation) ** power if damped else correlation**power
            for power, damped in (CUT_WEIGHTINGS if number else GRADE_WEIGHTINGS)
        )
        coefficients.append(np.vstack([ridge(columns, target, w) for w in weights]) / spread)
    return Members(used, centre, spread, centre + shift * spread, coefficients)


def ridge(columns: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Regress on the weighted `columns` (a centred row per feature), in the smaller dimension.

    Returns the coefficients of the unweighted features, a row for each of `PENALTIES`.
    """
    result = np.zeros((len(PENALTIES), len(columns)))
    if not (weights.any() and target.any()):
        return result
    weights = weights / weights.max()
    kept, n = np.flatnonzero(weights > NEGLIGIBLE), len(target)
    if len(kept) < n:
        weighted = columns[kept] * weights[kept, None]
        result[:, kept] = _solve(weighted @ weighted.T, weighted @ target, n) * weights[kept]
        return result
    kernel = np.zeros((n, n))
    for block in _weighted_blocks(columns, weights, kept):
        kernel += block.T @ block
    result[:, kept] = (_solve(kernel, target, n) @ columns.T)[:, kept] * weights[kept] ** 2
    return result


def _weighted_blocks(
    columns: np.ndarray, weights: np.ndarray, kept: np.ndarray
) -> Iterator[np.ndarray]:
    for start in range(0, len(kept), BLOCK):
        some = kept[start : start + BLOCK]
        block = columns[some]
        block *= weights[some, None]
        yield block


def _solve(gram: np.ndarray, right: np.ndarray, n: int) -> np.ndarray:
    """Solve the normal equations at each penalty; the primal and the dual have the same trace."""
    solutions = []
    for share in PENALTIES:
        system = gram.copy()
        system.flat[:: len(gram) + 1] += share * gram.trace() / n
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
        solutions.append(cho_solve(factor, right, check_finite=False))
    return np.array(solutions)
