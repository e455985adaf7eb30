"""From genes to probabilities: the fitted predictor, and its recalibration on local labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordlib import measures
from ordlib.classifiers.auto import calibrate
from ordlib.classifiers.solvers.odds_likelihood import log_probabilities
from ordlib.protocol.predicting import Answer, Predictor

# Added to probabilities that become a score, since a forest's or naive Bayes's can be exactly 0.
FLOOR = 1e-4


@dataclass(frozen=True)
class Calibration:
    """``logit P(grade <= k) = thresholds[k] - slope * score``, and the mix it was fitted on."""

    thresholds: np.ndarray
    slope: float
    shares: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, codes: np.ndarray, n_classes: int) -> Self:
        """Fit it. A grade without samples gets one, where the others' trend would put it."""
        absent, steps = np.setdiff1d(np.arange(n_classes), codes), codes - codes.mean()
        centre = scores.mean()
        rise = max(steps @ scores / (steps @ steps), 0) if steps.any() else scores.std()
        centred = np.append(scores - centre, rise * (absent - codes.mean()))
        codes = np.append(codes, absent)
        thresholds, slope = calibrate(centred, codes)
        return cls(thresholds + slope * centre, slope, np.bincount(codes) / len(codes))


@dataclass(frozen=True)
class Grader(Predictor):
    """A predictor that always has probabilities to show, and that another laboratory can refit."""

    confusion: np.ndarray  # Out of fold.
    calibration: Calibration | None = None

    def answer(self, values: np.ndarray, batches: np.ndarray | None = None) -> Answer:
        """Call each sample, by the local calibration if there is one."""
        if self.calibration is None:
            return super().answer(values, batches)
        return self.calibrated(self.score(values, batches), self.calibration)

    def probabilities(self, answer: Answer) -> np.ndarray:
        """Return the answer's own or, if it has none, what lay behind such calls out of fold."""
        if not np.isnan(answer.probabilities).any():
            return answer.probabilities
        # One more sample, spread as the classes are, serves a call that was never made.
        counts = self.confusion.T[answer.calls] + self.confusion.sum(1) / self.confusion.sum()
        return counts / counts.sum(1, keepdims=True)

    def score(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return what rises with the grade: the formula's score, mean log odds, or the call."""
        if getattr(self.estimator, "has_formula", False):
            weights, bounds, _ = self.estimator.formula()
            return self.inputs(values, batches).clip(*bounds) @ weights
        calls, _, probabilities = super().answer(values, batches)
        if np.isnan(probabilities).any():
            return calls.astype(float)
        cuts = range(1, self.n_classes)
        return np.mean([log_odds(probabilities + FLOOR, cut) for cut in cuts], axis=0)

    def calibrated(self, scores: np.ndarray, calibration: Calibration) -> Answer:
        """Call the grade of least expected cost, with grades weighed as the classifier does."""
        probabilities = np.exp(
            log_probabilities(calibration.slope * scores, calibration.thresholds)
        )
        costs = measures.cost_matrix(self.n_classes, self.costs)
        shares = calibration.shares if getattr(self.estimator, "balanced", False) else 1
        risks = probabilities / shares @ costs
        calls = (risks <= risks.min(1, keepdims=True) * (1 + 1e-9)).argmax(1)
        expected = (probabilities * costs.T[calls]).sum(1)
        return Answer(calls, -np.log(np.maximum(expected, np.finfo(float).tiny)), probabilities)


def log_odds(probabilities: np.ndarray, cut: int) -> np.ndarray:
    """Return the log odds of grade `cut` or higher, exact where a probability rounds to 1."""
    sides = probabilities[:, cut:].sum(1), probabilities[:, :cut].sum(1)
    return np.subtract(*np.log(np.maximum(sides, np.finfo(float).tiny)))
