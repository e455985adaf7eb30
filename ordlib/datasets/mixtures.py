"""The two-class generators of Nadeem, Zucker and Hanczar (2009): Gaussians among noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.mixture import GaussianMixture

__all__ = ["Problem", "feature_score", "fitted", "pure"]

_INFORMATIVE = 20
_SPREAD = 3.0
_CORRELATION = 0.5


class Mixture(NamedTuple):
    """The informative features of one class; each array has an entry per Gaussian."""

    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray


@dataclass(frozen=True)
class Problem:
    """Two equally likely classes. The informative features come first, then independent noise."""

    classes: tuple[Mixture, Mixture]
    noise_spread: float
    n_features: int = 400

    def draw(
        self, per_class: int, generator: np.random.Generator, features: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return new samples, in rows, and their classes 0 and 1.

        Parameters
        ----------
        per_class : int
            The number of samples of each class.
        generator : numpy.random.Generator
            The source of the draw.
        features : array-like of int, optional
            Draw only these columns, in this order, from their exact joint distribution.

        Examples
        --------
        >>> values, codes = pure().draw(3, np.random.default_rng(0), features=[399, 0])
        >>> values.shape, codes
        ((6, 2), array([0, 0, 0, 1, 1, 1]))
        """
        every = np.arange(self.n_features)
        wanted = every if features is None else np.asarray(features)
        if len(np.intersect1d(wanted, every)) != len(wanted):
            raise ValueError(f"Give distinct features, numbered 0 to {self.n_features - 1}.")
        informative = wanted < self.classes[0].means.shape[1]
        kept = wanted[informative]
        values = generator.standard_normal((len(wanted), 2 * per_class))
        values[~informative] *= self.noise_spread
        start = 0
        for weights, means, covariances in self.classes:
            counts = generator.multinomial(per_class, weights)
            for count, mean, covariance in zip(counts, means, covariances, strict=True):
                block = informative, slice(start, start + count)
                root = np.linalg.cholesky(covariance[np.ix_(kept, kept)])
                values[block] = mean[kept, None] + root @ values[block]
                start += count
        return np.ascontiguousarray(values.T), np.repeat([0, 1], per_class)


def pure(gaussians: int = 1, blocks: int = 0, equal_spread: bool = True) -> Problem:
    """Return the pure synthetic problem: 20 features with means -1 and +1, and 380 of noise.

    Parameters
    ----------
    gaussians : {1, 2}
        Per class, equally likely. In the second, whose place is our choice, every other feature
        is shifted twice as far and the rest not at all.
    blocks : int
        The number of equal blocks of informative features, with correlation 0.5 inside each.
        0 leaves them uncorrelated.
    equal_spread : bool
        Every standard deviation is 3; if False, class 1 has 1.5 on the informative features.
    """
    if gaussians not in (1, 2):
        raise ValueError(f"The pure problem has 1 or 2 Gaussians per class, not {gaussians}.")
    if blocks < 0 or (blocks and _INFORMATIVE % blocks):
        raise ValueError(f"{_INFORMATIVE} features do not form {blocks} equal blocks. Try 4 or 0.")
    block = np.arange(_INFORMATIVE) * (blocks or _INFORMATIVE) // _INFORMATIVE
    correlation = _CORRELATION * (block[:, None] == block)
    np.fill_diagonal(correlation, 1)
    means = np.array([np.ones(_INFORMATIVE), np.resize([2, 0], _INFORMATIVE)])[:gaussians]

    def mixture(sign: int, spread: float) -> Mixture:
        covariances = np.array([spread**2 * correlation] * gaussians)
        return Mixture(np.full(gaussians, 1 / gaussians), sign * means, covariances)

    second_spread = _SPREAD if equal_spread else _SPREAD / 2
    return Problem((mixture(-1, _SPREAD), mixture(1, second_spread)), _SPREAD)


def fitted(
    values: ArrayLike,
    codes: ArrayLike,
    gaussians: int = 1,
    seed: int = 0,
    *,
    genes: int = 10,
    ridge: float = 0.1,
) -> Problem:
    """Return a problem of 400 features, whose informative ones imitate real genes.

    The genes with the best `feature_score` are z-scored, and EM fits each class a mixture with
    full covariances. The noise has a standard deviation of 1.

    Parameters
    ----------
    values : array-like of shape (n_samples, n_genes)
        Log expression, with no missing values.
    codes : array-like of shape (n_samples,)
        The classes, 0 and 1.
    gaussians : int
        Per class.
    seed : int
        For the starting points of EM.
    genes : int
        How many to imitate: 10 in the slides, 20 in their paper.
    ridge : float
        Added to each variance, since a Gaussian fitted to a handful of patients is singular.
    """
    values, codes = np.asarray(values, dtype=float), np.asarray(codes)
    if not 1 <= genes <= Problem.n_features or not ridge > 0:
        raise ValueError(f"Give 1 to 400 genes and a ridge above 0, not {genes} and {ridge}.")
    best = values[:, np.argsort(-feature_score(values, codes), kind="stable")[:genes]]
    best = (best - best.mean(0)) / best.std(0)

    def mixture(code: int) -> Mixture:
        model = GaussianMixture(gaussians, reg_covar=ridge, n_init=5, random_state=seed)
        model.fit(best[codes == code])
        # The Gaussians come in the order of a start that can win by a rounding error.
        order = np.argsort(model.means_.sum(1))
        return Mixture(model.weights_[order], model.means_[order], model.covariances_[order])

    return Problem((mixture(0), mixture(1)), noise_spread=1.0)


def feature_score(values: ArrayLike, codes: ArrayLike) -> np.ndarray:
    """Return ``|m1 - m2| / (s1 + s2)`` for each feature, which the slides call the t-test score.

    A constant feature scores 0.

    Examples
    --------
    >>> feature_score([[0, 7], [1, 7], [2, 7], [4, 7], [5, 7], [6, 7]], [0, 0, 0, 1, 1, 1])
    array([2., 0.])
    """
    values, codes = np.asarray(values, dtype=float), np.asarray(codes)
    classes, counts = np.unique(codes, return_counts=True)
    if classes.tolist() != [0, 1] or counts.min() < 2:
        raise ValueError("The score needs the classes 0 and 1, with at least two samples each.")
    shifted = values - values[0]  # Leaves exact zeros in a constant column.
    first, second = shifted[codes == 0], shifted[codes == 1]
    gap = np.abs(first.mean(0) - second.mean(0))
    with np.errstate(divide="ignore"):
        spread = first.std(0, ddof=1) + second.std(0, ddof=1)
        return np.divide(gap, spread, out=np.zeros_like(gap), where=gap > 0)
