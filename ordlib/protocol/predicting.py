"""From the values of new samples to calls. `compare` and `Model` both predict through this."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from ordlib import reject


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


@dataclass(frozen=True)
class Predictor:
    """Fitted steps, then the training means for whatever is missing, then an estimator.

    Its methods take a column for each gene that it needs, in the order of `places`.
    """

    estimator: Any
    means: np.ndarray  # Of every column of the estimator's input.
    places: np.ndarray  # Of the needed genes among those columns.
    n_classes: int
    costs: np.ndarray | None
    steps: tuple[Step, ...]

    def prepare(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return the needed genes after the steps, with missing values still missing."""
        for step in self.steps:
            values = step(values, batches)
        return values

    def inputs(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return the estimator's input."""
        values, design = self.prepare(values, batches), np.tile(self.means, (len(values), 1))
        design[:, self.places] = np.where(np.isnan(values), self.means[self.places], values)
        return design

    def answer(self, values: np.ndarray, batches: np.ndarray | None = None) -> Answer:
        """Call each sample. Its answer does not depend on the others."""
        return answer(self.estimator, self.inputs(values, batches), self.n_classes, self.costs)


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
