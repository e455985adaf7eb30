"""A classifier of a few genes, whose whole model is one short formula."""

from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ordlib import measures
from ordlib.classifiers.auto import CalibratedRidge, calibrate
from ordlib.classifiers.solvers.auto_ridge import Split, Splitter
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities

DEFAULT_SIZE = 10


@dataclass(eq=False, repr=False)
class Panel(CalibratedRidge):
    """A weighted sum of the genes most correlated with the grade, calibrated (PANEL).

    Genes that hardly vary are damped in that choice, as in `Auto`, so all must be in like units.
    Their clipped z-scores are weighed by a ridge regression with a penalty of n, the number of
    samples. A lighter one would let correlated genes take opposite signs.

    Inner folds each choose and weigh genes afresh, and a proportional-odds model on their held-out
    scores gives the probabilities. These thus allow for the luck in the choice of genes. The call
    is made as by `Auto`.

    Parameters
    ----------
    max_features : int, optional
        The most genes to use. None or 0 means 10.
    costs, balanced, random_state
        As for `Auto`.

    Attributes
    ----------
    coef_, bounds_, thresholds_ : numpy.ndarray
        ``logit P(y <= classes_[k]) = thresholds_[k] - x.clip(*bounds_) . coef_``.
    class_prior_, costs_ : numpy.ndarray
        The training shares of the classes, and the costs between them.
    support_, signature_ : numpy.ndarray
        The genes: in their order, and by falling effect per standard deviation. There are none if
        the held-out scores do not rise with the grade.

    Examples
    --------
    >>> y = np.repeat([0, 1, 2], 20)
    >>> X = np.random.default_rng(0).normal(size=(60, 500))
    >>> X[:, [7, 70]] += np.outer(y, [3, -2])
    >>> Panel(max_features=2).fit(X, y).support_
    array([ 7, 70])
    """

    #: A study hands it its own `max_features`.
    takes_max_features = True

    max_features: int | None = None
    costs: measures.Costs = None
    balanced: bool = True
    random_state: int | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose, weigh and calibrate. Samples with the same value in `groups` share a fold."""
        size = 0 if self.max_features is None else self.max_features
        if isinstance(size, bool) or not isinstance(size, Integral) or size < 0:
            raise ValueError(f"max_features must be a whole number of genes, not {size!r}.")
        size = int(size) or DEFAULT_SIZE
        features, codes, folds = self._prepare(X, y, groups)
        splitter = Splitter(features, self.positions_[None, codes].astype(float))
        scores = np.empty(len(codes))
        for fold in np.unique(folds):
            split = splitter.split(folds == fold)
            genes, weights = _weights(split, size)
            scores[folds == fold] = weights @ split.held_out[genes]
        thresholds, slope = calibrate(scores, codes)

        whole, effects = splitter.split(np.zeros(len(codes), bool)), np.zeros(features.shape[1])
        genes, weights = _weights(whole, size)
        effects[genes] = slope * weights
        self.coef_ = self._keep(whole, effects)
        self.thresholds_ = thresholds + self.coef_ @ whole.origin
        self.signature_ = self.support_[_falling(abs(effects[self.support_]))]
        return self

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return log probabilities, exact even where the probabilities round to 0 and 1."""
        values = self._check_new(X).clip(*self.bounds_)
        return log_probabilities(values @ self.coef_, self.thresholds_)


def _weights(split: Split, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the chosen genes, and the weights of their z-scores at a penalty of n."""
    genes = _falling(abs(split.correlations[0]) * split.damping())[:size]
    values, (target,) = split.training[genes].astype(float), split.targets
    system = values @ values.T + len(target) * np.eye(len(genes))
    return genes, np.linalg.solve(system, values @ target)


def _falling(values: np.ndarray) -> np.ndarray:
    """Return the order from largest to smallest. Of values that only rounding parts, the first."""
    return np.argsort(-values.round(10), kind="stable")
