"""Classifiers that split the classes into binary problems and combine the answers."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, log_softmax
from sklearn.utils.metaestimators import available_if

from ordlib.classifiers import naive_bayes
from ordlib.classifiers._base import Classifier, Probabilistic, costs_between, positions
from ordlib.classifiers.solvers import gaussians
from ordlib.measures import Costs
from ordlib.reject import log_probabilities

Problems = list[tuple[list[int], list[int]]]

_LOG_TINY = np.log(np.finfo(float).tiny)  # For a probability of 0, so that odds stay finite.


class _Decomposition(Classifier):
    """A method is its binary problems, and a rule from their log odds to each class's merit."""

    base: Any

    @staticmethod
    def _problems(n_classes: int) -> Problems:
        """Return the negative and the positive classes of each binary problem."""
        raise NotImplementedError

    def _merits(self, odds: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Map log odds shaped (problems, ...) to merits shaped (classes, ...). The highest wins."""
        raise NotImplementedError

    def state_names(self) -> tuple[str, ...]:
        """Return the attributes that, with the parameters, are the whole of a fitted classifier."""
        own = naive_bayes.GAUSSIANS if self.base is None else ("estimators_",)
        return (*super().state_names(), *own)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the base classifier to each binary problem."""
        features, codes = self._check_training(X, y)
        sets, sides = _class_sets(self._problems, len(self.classes_))
        self._merits(np.zeros((sides.shape[1], 1)), self.positions_)  # Checks the parameters.
        if self.base is None:
            naive_bayes.fit_gaussians(self, features, codes, sets)
            return self
        self.estimators_ = [
            naive_bayes.fitted_base(self.base, features[below | above], above[below | above] * 1)
            for below, above in sets[sides.T][:, :, codes]
        ]
        return self

    def log_odds(self, X: ArrayLike) -> np.ndarray:
        """Return the log odds of each binary problem's positive side, a column for each problem."""
        features = self._check_new(X)
        if self.base is not None:
            sides = np.array([log_probabilities(each, features) for each in self.estimators_])
            return np.diff(np.nan_to_num(sides, neginf=_LOG_TINY))[..., 0].T
        negative, positive = _class_sets(self._problems, len(self.classes_))[1]
        joint = naive_bayes.log_joint(self, features)
        return (joint[positive] - joint[negative]).T

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class of highest merit."""
        best = self._merits(self.log_odds(X).T, self.positions_).argmax(0)
        return self.classes_[best]

    @available_if(naive_bayes.on_naive_bayes)
    def predict_path(self, X: np.ndarray, y: np.ndarray, X_test: np.ndarray) -> np.ndarray:
        """Return the calls from the first 1, 2, ... features, a row for each size."""
        classes, codes = np.unique(y, return_inverse=True)
        sets, (negative, positive) = _class_sets(self._problems, len(classes))
        joint = naive_bayes.log_joint_path(X, codes, sets, X_test)
        merits = self._merits(joint[positive] - joint[negative], positions(classes))
        return classes[gaussians.first_largest(merits)]


@cache
def _class_sets(problems: Any, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct sets of classes as masks, and each problem's two sets as indices."""
    masks = [np.isin(range(n_classes), side) for problem in problems(n_classes) for side in problem]
    sets, indices = np.unique(masks, axis=0, return_inverse=True)
    return sets, indices.reshape(-1, 2).T


def _pairs(n_classes: int) -> Problems:
    return [([lower], [upper]) for lower, upper in combinations(range(n_classes), 2)]


def _over_pairs(combine: np.ufunc, start: float, odds: np.ndarray, n_classes: int) -> np.ndarray:
    """Combine, for each class, its own log odds in each of its pairs."""
    result = np.full((n_classes, *odds.shape[1:]), start)
    for (lower, upper), pair in zip(combinations(range(n_classes), 2), odds, strict=True):
        combine(result[lower], -pair, out=result[lower])
        combine(result[upper], pair, out=result[upper])
    return result


@dataclass(eq=False, repr=False)
class OneVsOne(_Decomposition):
    """A vote among one classifier for each pair of classes (OVO; supplement Eq. 3.9).

    Parameters
    ----------
    voting : {"majority", "max-wins"}
        The class that wins most pairs, with ties going to the larger sum of log odds; or the
        class with the highest probability in any one pair.
    base : classifier, optional
        Any classifier that gives probabilities. Naive Bayes by default.
    """

    _problems = staticmethod(_pairs)

    voting: str = "majority"
    base: Any = None

    def _merits(self, odds: np.ndarray, places: np.ndarray) -> np.ndarray:
        if self.voting == "max-wins":
            return _over_pairs(np.maximum, -np.inf, odds, len(places))
        if self.voting != "majority":
            raise ValueError(f"voting must be 'majority' or 'max-wins', not {self.voting!r}.")
        lead = _over_pairs(np.add, 0.0, np.sign(odds), len(places))
        strength = _over_pairs(np.add, 0.0, odds, len(places))
        return np.where(lead == lead.max(0), strength, -np.inf)

    def margin(self, X: ArrayLike) -> np.ndarray:
        """Return the log odds of the called class against its closest rival."""
        odds = self.log_odds(X).T
        called = self._merits(odds, self.positions_).argmax(0)
        weakest = _over_pairs(np.minimum, np.inf, odds, len(self.classes_))
        return weakest[called, np.arange(len(called))]


@dataclass(eq=False, repr=False)
class CostOneVsOne(_Decomposition):
    """The call of least risk, summed over every pair of classes (COVO; Algorithm 5).

    With linear costs and four or more classes it never calls the lowest or the highest.

    Parameters
    ----------
    costs : str or array-like, optional
        As for `ordlib.measures.cost_matrix`. Linear by default.
    base : classifier, optional
        Any classifier that gives probabilities. Naive Bayes by default.
    """

    ordinal = True
    _problems = staticmethod(_pairs)

    costs: Costs = None
    base: Any = None

    def _merits(self, odds: np.ndarray, places: np.ndarray) -> np.ndarray:
        # Hard votes often tie, and the tiny probabilities of the pairs' losers settle that. So
        # those are summed apart from the votes, and against the leading call: a pair that favours
        # neither adds an exact zero.
        gains = -costs_between(places, self.costs).T
        lower, upper = np.triu_indices(len(places), 1)
        swings = gains[:, upper] - gains[:, lower]
        pair_odds = odds.reshape(len(odds), -1)
        minorities = np.where(pair_odds > 0, -1, 1) * expit(-np.minimum(abs(pair_odds), 700))
        hard = gains[:, lower].sum(1, keepdims=True) + swings @ (pair_odds > 0)
        merits = hard - hard.max(0)
        leaders = hard.argmax(0)
        for leader in np.unique(leaders):
            led = leaders == leader
            merits[:, led] += (swings - swings[leader]) @ minorities[:, led]
        return merits.reshape(-1, *odds.shape[1:])

    def margin(self, X: ArrayLike) -> np.ndarray:
        """Return the log odds of the most favoured class against its closest rival.

        The risks themselves saturate into a few values, and so cannot rank the calls.
        """
        return _over_pairs(np.minimum, np.inf, self.log_odds(X).T, len(self.classes_)).max(0)


@dataclass(eq=False, repr=False)
class OneVsAll(_Decomposition, Probabilistic):
    """The surest of one classifier for each class against the rest (OVA; supplement Eq. 3.11).

    Parameters
    ----------
    base : classifier, optional
        Any classifier that gives probabilities. Naive Bayes by default.
    """

    base: Any = None

    @staticmethod
    def _problems(n_classes: int) -> Problems:
        return [([*range(own), *range(own + 1, n_classes)], [own]) for own in range(n_classes)]

    def _merits(self, odds: np.ndarray, places: np.ndarray) -> np.ndarray:
        return odds

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return the logs of the binary probabilities, rescaled to sum to 1."""
        return log_softmax(log_expit(self.log_odds(X)), 1)


@dataclass(eq=False, repr=False)
class OrderedPartitions(_Decomposition, Probabilistic):
    """Ordered pseudo-classification: a classifier for "above class k", for each k (OPC).

    Parameters
    ----------
    variant : {"difference", "product"}
        A class's probability is the difference of neighbouring cumulative ones, or 0 if that is
        negative (Eq. 5); or P(above k - 1) times P(not above k) (work document Eq. 4.1).
    base : classifier, optional
        Any classifier that gives probabilities. Naive Bayes by default.
    """

    ordinal = True

    variant: str = "difference"
    base: Any = None

    @staticmethod
    def _problems(n_classes: int) -> Problems:
        return [([*range(cut)], [*range(cut, n_classes)]) for cut in range(1, n_classes)]

    def _merits(self, odds: np.ndarray, places: np.ndarray) -> np.ndarray:
        if self.variant not in ("difference", "product"):
            raise ValueError(f"variant must be 'difference' or 'product', not {self.variant!r}.")
        merits = np.zeros((len(places), *odds.shape[1:]))
        tails = np.log1p(np.exp(-abs(odds)))
        merits[1:] += np.minimum(odds, 0) - tails
        merits[:-1] += np.minimum(-odds, 0) - tails
        if self.variant == "difference":
            # expit(a) - expit(b) = expit(a) * expit(-b) * (1 - exp(b - a)), which cannot cancel.
            with np.errstate(divide="ignore"):
                merits[1:-1] += np.log1p(-np.exp(np.minimum(np.diff(odds, axis=0), 0)))
        return merits

    def log_posterior(self, X: ArrayLike) -> np.ndarray:
        """Return the logs of the class probabilities, rescaled to sum to 1."""
        return log_softmax(self._merits(self.log_odds(X).T, self.positions_).T, 1)
