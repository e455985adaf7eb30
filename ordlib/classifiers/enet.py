"""The elastic-net proportional-odds model, with its penalty chosen by cross-validation."""

from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ordlib.classifiers._base import plain
from ordlib.classifiers.polr import CumulativeLogit
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities
from ordlib.classifiers.solvers.odds_path import PenaltyPath, elastic_net_path
from ordlib.folds import stratified

__all__ = ["ElasticNetOdds", "elastic_net_path"]


class ElasticNetOdds(CumulativeLogit):
    """A sparse proportional-odds model that picks its own features from all of them (ENET).

    It is `ProportionalOdds` at the penalty with the best held-out likelihood. Where the features
    do not help, that is the model with none, which always calls the commonest class.

    Parameters
    ----------
    l1_ratio : float
        Above 0, and at most 1 (the lasso). Lower values keep more of a set of correlated genes.
    n_alphas, smallest : int, float
        The number of penalties tried, from the least that keeps no feature down to `smallest`
        times that.
    inner_folds : int
        The folds that choose among them.
    standardize : bool
        Whether the penalty applies to the coefficients of z-scored features.
    random_state : int, optional
        The seed of the folds; 0 by default.

    Attributes
    ----------
    alpha_ : float
        The chosen penalty.
    alphas_, losses_ : numpy.ndarray
        Those tried, and minus the held-out log-likelihood per sample of each.
    coef_, thresholds_ : numpy.ndarray
        As for `ProportionalOdds`.
    support_, signature_ : numpy.ndarray
        The features with a coefficient: in their order, and by falling effect per standard
        deviation.

    Examples
    --------
    >>> y = np.repeat([0, 1, 2], 20)
    >>> X = np.random.default_rng(0).normal(size=(60, 500))
    >>> X[:, 7] += 2 * y
    >>> int(ElasticNetOdds().fit(X, y).signature_[0])
    7
    """

    selects_features = True

    def __init__(
        self,
        l1_ratio: float = 0.5,
        n_alphas: int = 20,
        smallest: float = 0.01,
        inner_folds: int = 5,
        standardize: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.l1_ratio = l1_ratio
        self.n_alphas = n_alphas
        self.smallest = smallest
        self.inner_folds = inner_folds
        self.standardize = standardize
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the penalty and fit. Samples with the same value in `groups` share a fold."""
        features, codes = self._check_training(X, y)
        if not isinstance(self.inner_folds, Integral) or self.inner_folds < 2:
            raise ValueError(f"inner_folds must be 2 or more, not {self.inner_folds!r}.")
        if groups is not None and np.shape(groups) != codes.shape:
            raise ValueError(f"groups has shape {np.shape(groups)}. Give one for each sample.")
        features = plain(features)
        fit_path = partial(
            elastic_net_path,
            features,
            codes,
            l1_ratio=self.l1_ratio,
            n_alphas=self.n_alphas,
            smallest=self.smallest,
            standardize=self.standardize,
        )
        whole = fit_path()
        generator = np.random.default_rng(self.random_state or 0)
        folds = stratified(codes, self.inner_folds, generator, groups)
        losses = [np.empty((0, len(whole.alphas)))]
        for fold in np.unique(folds):
            held = folds == fold
            if len(np.unique(codes[~held])) > 1:
                path = fit_path(whole.alphas, rows=~held)
                losses.append(_losses(path, features, codes, held))
        held_out = np.vstack(losses)
        if not len(held_out):
            raise ValueError(
                "The penalty cannot be chosen: no class is on both sides of a fold. "
                "Each class needs samples from at least two patients."
            )

        self.alphas_, self.losses_ = whole.alphas, held_out.mean(0)
        best = self.losses_.argmin()
        self.alpha_ = float(whole.alphas[best])
        self.coef_, self.thresholds_ = whole.coefficients[best].copy(), whole.thresholds[best]
        self.support_ = np.flatnonzero(self.coef_)
        effects = abs(self.coef_[self.support_]) * features[:, self.support_].std(0)
        self.signature_ = self.support_[np.argsort(-effects, kind="stable")]
        return self


def _losses(
    path: PenaltyPath, features: np.ndarray, codes: np.ndarray, held: np.ndarray
) -> np.ndarray:
    """Return minus the log-likelihood of each held-out sample (row) at each penalty."""
    # A class that the fold never saw is equally impossible at every penalty.
    rows = np.flatnonzero(held & np.isin(codes, path.classes))
    logs = log_probabilities(path.scores(features)[rows], path.thresholds)
    return -logs[np.arange(len(rows)), :, path.classes.searchsorted(codes[rows])]
