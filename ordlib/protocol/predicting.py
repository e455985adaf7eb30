"""From the values of new samples to calls. `compare` and `Model` both predict through this."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ordlib import measures, reject
from ordlib.classifiers.auto import calibrate
from ordlib.classifiers.polr import CumulativeLogit
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities

# Added to probabilities that become a score, since a forest's or naive Bayes's can be exactly 0.
FLOOR = 1e-4
_TINY = np.finfo(float).tiny


class Step(Protocol):
    """What is learnt before the classifier: a frozen dataclass of arrays, so that it can be saved.

    A step works gene by gene. So it needs, and keeps, only the genes that the classifier reads.
    """

    def __call__(self, values: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
        """Return new values for samples of these batches. Missing values may stay."""


class Answer(NamedTuple):
    """Calls, their confidence, and probabilities over the whole scale (NaN if there are none)."""

    calls: np.ndarray
    confidence: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def joined(cls, answers: Sequence["Answer"]) -> Self:
        """Return several answers as one, in their order."""
        return cls(*map(np.concatenate, zip(*answers, strict=True)))


@dataclass(frozen=True)
class Calibration:
    """``logit P(grade <= k) = thresholds[k] - slope * score``, and the mix it was fitted on.

    A grade whose share is 0 has no threshold and no probability.
    """

    thresholds: np.ndarray
    slope: float
    shares: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, codes: np.ndarray, possible: np.ndarray) -> Self:
        """Fit it. A possible grade without samples gets one, where the others' trend puts it."""
        grades = np.flatnonzero(possible)
        absent = np.setdiff1d(grades, codes)
        steps = codes - codes.mean()
        rise = max(steps @ scores / (steps @ steps), 0) if steps.any() else scores.std()
        centred = np.append(scores - scores.mean(), rise * (absent - codes.mean()))
        codes = np.append(codes, absent)
        thresholds, slope = calibrate(centred, grades.searchsorted(codes))
        shares = np.bincount(codes, minlength=len(possible)) / len(codes)
        return cls(thresholds + slope * scores.mean(), slope, shares)


@dataclass(frozen=True)
class Predictor:
    """Fitted steps, the training means for whatever is missing, an estimator, and a calibration.

    Its methods take a column for each gene that it needs, in the order of `places`.
    """

    estimator: Any
    means: np.ndarray  # Of every column of the estimator's input.
    places: np.ndarray  # Of the needed genes among those columns.
    n_classes: int
    costs: np.ndarray | None
    steps: tuple[Step, ...]
    calibration: Calibration | None = field(default=None, kw_only=True)  # On local labels.

    @property
    def weights(self) -> np.ndarray | None:
        """Each needed gene's coefficient, if the estimator has one linear score."""
        rows = np.atleast_2d(getattr(self.estimator, "coef_", []))
        if rows.shape != (1, len(self.means)):
            return None
        weights = rows[0]
        if hasattr(self.estimator, "cut_coef_"):  # AUTO, whose cuts have models of their own.
            share = self.estimator.cut_share_
            weights = (1 - share) * weights + share * self.estimator.cut_coef_.mean(0)
        return weights[self.places]

    def prepare(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return the needed genes after the steps, with missing values still missing."""
        for step in self.steps:
            values = step(values, batches)
        return values

    def inputs(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return the estimator's input."""
        values = self.prepare(values, batches)
        design = np.tile(self.means, (len(values), 1))
        design[:, self.places] = values
        np.copyto(design, self.means, where=np.isnan(design))
        return design

    def answer(self, values: np.ndarray, batches: np.ndarray | None = None) -> Answer:
        """Call each sample. Its answer does not depend on the others."""
        if self.calibration is not None:
            return self.calibrated(self.to_calibrate(values, batches), self.calibration)
        return answer(self.estimator, self.inputs(values, batches), self.n_classes, self.costs)

    def score(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return what rises with the grade and does not saturate, as probabilities do.

        A linear score is 0 at the training means. Any other is a mean over the cuts between grades.
        """
        estimator, weights = self.estimator, self.weights
        X = self.inputs(values, batches)
        if weights is not None:
            bounds = getattr(estimator, "bounds_", (-np.inf, np.inf))
            return (X.clip(*bounds) - self.means)[:, self.places] @ weights
        if hasattr(estimator, "replica_decisions"):  # OSVM.
            return estimator.replica_decisions(X).mean(1)
        if hasattr(estimator, "log_posterior"):
            merits = estimator.log_posterior(X)
        elif hasattr(estimator, "log_odds"):  # OVO and COVO: each grade against each higher one.
            return estimator.log_odds(X).mean(1)
        elif hasattr(estimator, "decision_function"):
            merits = estimator.decision_function(X)
        else:
            return self.to_calibrate(values, batches)
        if merits.ndim == 1:
            return merits
        below = np.logaddexp.accumulate(merits[:, :-1], axis=1)
        above = np.logaddexp.accumulate(merits[:, :0:-1], axis=1)
        above, below = (np.nan_to_num(side, neginf=np.log(_TINY)) for side in (above, below))
        return above.mean(1) - below.mean(1)

    def to_calibrate(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return what a `Calibration` takes: the formula's score, mean log odds, or the call."""
        X = self.inputs(values, batches)
        if getattr(self.estimator, "has_formula", False):
            weights, bounds, _ = self.estimator.formula()
            return X.clip(*bounds) @ weights
        calls, _, probabilities = answer(self.estimator, X, self.n_classes, self.costs)
        if np.isnan(probabilities).any():
            return calls.astype(float)
        cuts = range(1, self.n_classes)
        return np.mean([log_odds(probabilities + FLOOR, cut) for cut in cuts], axis=0)

    def calibrated(self, scores: np.ndarray, calibration: Calibration) -> Answer:
        """Call the grade of least expected cost, with grades weighed as the classifier does."""
        grades = np.flatnonzero(calibration.shares)
        costs = measures.cost_matrix(self.n_classes, self.costs)
        chances = np.exp(log_probabilities(calibration.slope * scores, calibration.thresholds))
        shares = calibration.shares[grades] if getattr(self.estimator, "balanced", False) else 1
        calls = grades[measures.least_cost(chances / shares, costs[np.ix_(grades, grades)])]
        probabilities = np.zeros((len(scores), self.n_classes))
        probabilities[:, grades] = chances
        expected = (probabilities * costs.T[calls]).sum(1)
        return Answer(calls, -np.log(np.maximum(expected, _TINY)), probabilities)

    def narrowed(self) -> "Predictor":
        """Return the same predictor, with no trace of the genes that a linear one has left out."""
        estimator, means, places = self.estimator, self.means, self.places
        if isinstance(estimator, CumulativeLogit) and len(places):
            estimator = copy.copy(estimator)
            state: Any = vars(estimator)
            for name in state.keys() & {"coef_", "cut_coef_", "bounds_"}:
                state[name] = state[name][..., places]
            for name in state.keys() & {"support_", "signature_"}:
                state[name] = places.searchsorted(state[name])
            state["n_features_in_"] = len(places)
            means, places = means[places], np.arange(len(places))
        narrow = Predictor(estimator, means, places, self.n_classes, self.costs, self.steps)
        return replace(narrow, calibration=self.calibration)


def answer(estimator: Any, X: np.ndarray, n_classes: int, costs: np.ndarray | None) -> Answer:
    """Return what a fitted estimator makes of its input."""
    calls = np.asarray(estimator.predict(X))
    if not np.isin(calls, range(n_classes)).all():
        raise ValueError(f"{estimator!r} is not a classifier: it predicts values between classes.")
    probabilities = np.full((len(X), n_classes), np.nan)
    if not hasattr(estimator, "classes_"):
        return Answer(calls.astype(np.intp), np.zeros(len(X)), probabilities)
    logs = reject.log_probabilities(estimator, X)
    if logs is not None:
        probabilities[:] = 0
        probabilities[:, np.asarray(estimator.classes_, dtype=int)] = np.exp(logs)
    sure = reject.confidence(estimator, X, costs=costs, prediction=calls, logs=logs)
    return Answer(calls.astype(np.intp), sure, probabilities)


def log_odds(probabilities: np.ndarray, cut: int) -> np.ndarray:
    """Return the log odds of grade `cut` or higher, exact where a probability rounds to 1."""
    above = np.maximum(probabilities[:, cut:].sum(1), _TINY)
    below = np.maximum(probabilities[:, :cut].sum(1), _TINY)
    return np.log(above) - np.log(below)
