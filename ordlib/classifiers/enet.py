"""The elastic-net proportional-odds model, with its penalty chosen by cross-validation."""

from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ordlib.classifiers._base import plain
from ordlib.classifiers.polr import CumulativeLogit
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities
from ordlib.classifiers.solvers.odds_path import Walk, elastic_net_path
from ordlib.folds import stratified

__all__ = ["ElasticNetOdds", "elastic_net_path"]

# The search ends once the penalty has fallen to this share of the best one so far.
PATIENCE = 0.4
# The folds only compare penalties, which takes fewer digits than the final fit.
FOLD_TOLERANCE = 1e-5


@dataclass(eq=False, repr=False)
class ElasticNetOdds(CumulativeLogit):
    """A sparse proportional-odds model that picks its own features from all of them (ENET).

    It is `ProportionalOdds` at the penalty with the best held-out likelihood. Where the features
    do not help, that is the model with none, which always calls the commonest class.

    Parameters
    ----------
    l1_ratio : float
        Above 0, and at most 1 (the lasso). Lower values keep more of a set of correlated genes.
    n_alphas, smallest : int, float
        The number of penalties, from the least that keeps no feature down to `smallest` times
        that. They are tried in that order, until the penalty is under 0.4 of the best so far.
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
    learns = (*CumulativeLogit.learns, "alpha_", "alphas_", "losses_", "support_", "signature_")

    l1_ratio: float = 0.5
    n_alphas: int = 20
    smallest: float = 0.01
    inner_folds: int = 5
    standardize: bool = True
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the penalty and fit. Samples with the same value in `groups` share a fold."""
        features, codes = self._check_training(X, y)
        if not isinstance(self.inner_folds, Integral) or self.inner_folds < 2:
            raise ValueError(f"inner_folds must be 2 or more, not {self.inner_folds!r}.")
        features = plain(features)
        start = partial(Walk, features, codes, l1_ratio=self.l1_ratio, standardize=self.standardize)
        whole = start(np.arange(len(codes)))
        alphas = whole.penalties(self.n_alphas, self.smallest)
        folds = draw_folds(codes, self.inner_folds, self.random_state, groups)
        trials = []
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds != fold)
            # A class that the fold never saw is equally impossible at every penalty.
            held = np.flatnonzero((folds == fold) & np.isin(codes, codes[rows]))
            if len(held) and np.ptp(codes[rows]):
                trials.append((start(rows, tolerance=FOLD_TOLERANCE), held))
        if not trials:
            raise ValueError(
                "The penalty cannot be chosen: no class is on both sides of a fold. "
                "Each class needs samples from at least two patients."
            )

        losses, best = [], 0
        for step, alpha in enumerate(alphas):
            losses.append(
                np.concatenate([_losses(*trial, codes, alpha) for trial in trials]).mean()
            )
            if losses[step] < losses[best] - 1e-9:  # Rounding must not settle a tie.
                best = step
            elif alpha < PATIENCE * alphas[best]:
                break
        self.alphas_, self.losses_ = alphas[: len(losses)], np.array(losses)
        self.alpha_, self.coef_ = float(alphas[best]), np.zeros(features.shape[1])
        for alpha in alphas[: best + 1]:
            used, coefficients, self.thresholds_ = whole.step(alpha)
        self.coef_[used], self.support_ = coefficients, np.sort(used)
        effects = abs(self.coef_[self.support_]) * features[:, self.support_].std(0)
        self.signature_ = self.support_[np.argsort(-effects, kind="stable")]
        return self


def draw_folds(
    codes: np.ndarray, n_folds: int, random_state: int | None, groups: ArrayLike | None
) -> np.ndarray:
    """Return each sample's fold, for an estimator that cross-validates within its own fit."""
    if groups is not None and np.shape(groups) != codes.shape:
        raise ValueError(f"groups has shape {np.shape(groups)}. Give one for each sample.")
    folds = stratified(codes, n_folds, np.random.default_rng(random_state or 0), groups)
    if not np.ptp(folds):
        raise ValueError("All samples are in one group. Inner folds need at least two patients.")
    return folds


def _losses(walk: Walk, held: np.ndarray, codes: np.ndarray, alpha: float) -> np.ndarray:
    """Step to `alpha`, and return minus the log-likelihood of each held-out sample."""
    used, coefficients, thresholds = walk.step(alpha)
    logs = log_probabilities(walk.X[np.ix_(held, used)] @ coefficients, thresholds)
    return -logs[np.arange(len(held)), walk.classes.searchsorted(codes[held])]
