"""Another laboratory, without labels: map its genes onto the training ones, and fill in the rest.

`Model.adapt` and ``compare(hold_out="batch")`` both use it; see ``docs/adapting.md``.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ordlib.preprocess import row_blocks
from ordlib.protocol.predicting import Predictor
from ordlib.stats import Moments

FEWEST_TO_ADAPT = 10
N_COMPONENTS = 10
# Of a gene's variance, at least this much is taken to be its own, so that none is trusted blindly.
LEAST_OWN = 0.05
# A component that is still fainter in a laboratory is more likely to be noise than diluted.
MOST_STRETCH = 2.0

P = TypeVar("P", bound=Predictor)


@dataclass(frozen=True)
class Mapping:
    """The step that puts one laboratory's values on the training scale."""

    means: np.ndarray  # In that laboratory.
    spreads: np.ndarray  # Likewise; NaN for a gene that it lacks.
    centre: np.ndarray  # In training.
    units: np.ndarray  # The spreads in training.
    bounds: np.ndarray  # Of the z-scores, in two rows.
    readings: np.ndarray  # From the z-scores of the genes that it has, to each component's score.
    loadings: np.ndarray  # From those scores, to the z-scores of the genes that it lacks.

    @property
    def absent(self) -> np.ndarray:
        """Whether the laboratory lacks each gene."""
        return np.isnan(self.spreads)

    def __call__(self, values: np.ndarray, batches: np.ndarray | None = None) -> np.ndarray:
        """Return the mapped values. An absent gene takes what the others predict of it."""
        z = ((values - self.means) / self.spreads).clip(*self.bounds)
        z[:, self.absent] = np.nan_to_num(z[:, ~self.absent]) @ self.readings.T @ self.loadings
        return self.centre + z * self.units

    def passed_on(self, weights: np.ndarray) -> np.ndarray:
        """Return the weights of z-scores that give the same score from the present genes alone."""
        own = np.where(self.absent, 0.0, weights)
        own[~self.absent] += self.loadings @ weights[self.absent] @ self.readings
        return own


@dataclass(frozen=True)
class Mappings:
    """The step of an adapted model: a `Mapping` for each laboratory, by its code."""

    each: tuple[Mapping, ...]

    def __call__(self, values: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
        """Return the values as each sample's own laboratory maps them."""
        places = np.zeros(len(values), np.intp) if batches is None else batches
        mapped = np.empty(values.shape)
        for place in np.unique(places):
            mapped[places == place] = self.each[place](values[places == place])
        return mapped


@dataclass(frozen=True)
class Profile:
    """How a model's genes varied in training. All but the first two are of z-scores."""

    means: np.ndarray
    spreads: np.ndarray
    bounds: np.ndarray  # To which the classifier clips, in two rows.
    weights: np.ndarray  # In the classifier's score, or in a linear stand-in for it.
    components: np.ndarray  # A row for each principal component, as long as its spread.
    class_means: np.ndarray  # A row for each class that has samples.

    @classmethod
    def of(cls, predictor: Predictor, training: np.ndarray, codes: np.ndarray) -> Self:
        """Describe the training samples, as `Predictor.prepare` gives them."""
        moments = Moments.of(training)
        means, spreads = moments.means, moments.deviations
        z = training - means
        z /= spreads
        z[np.isnan(z)] = 0
        bounds = np.outer([-np.inf, np.inf], np.ones(len(means)))
        if hasattr(predictor.estimator, "bounds_"):
            bounds = np.nan_to_num(
                (predictor.estimator.bounds_[:, predictor.places] - means) / spreads
            )
        spreads, components = np.nan_to_num(spreads), z[:0]
        if z.any():
            _, lengths, directions = randomized_svd(z, min(N_COMPONENTS, *z.shape), random_state=0)
            components = directions * lengths[:, None] / np.sqrt(len(z) - 1)
        weights = _coefficients(predictor.estimator, predictor.places) * spreads
        if not weights.any():  # It has no one score, so a gene counts as it goes with the grade.
            weights = (codes - codes.mean()) @ z / len(z)
        members = codes == np.unique(codes)[:, None]
        class_means = members @ z / members.sum(1, keepdims=True)
        return cls(means, spreads, bounds, weights, components.astype(np.float32), class_means)

    def mapping(self, reference: np.ndarray) -> Mapping:
        """Learn the step from a laboratory's samples, in which whole genes may be missing.

        Absent genes would shrink any classifier's score. So the present ones estimate each
        component's score, that is stretched to its training spread, and it predicts the others.
        """
        moments = Moments.of(reference)
        means, spreads = moments.means, moments.deviations
        present = ~np.isnan(spreads)
        components = self.components.astype(float)
        scaled = components[:, present] / self._own()[present]
        information = scaled @ components[:, present].T
        uncertainty = np.linalg.inv(information + np.eye(len(components)))
        readings = uncertainty @ scaled
        squares = np.zeros(len(components))
        for block in row_blocks(*reference.shape):
            z = ((reference[block] - means) / spreads).clip(*self.bounds)[:, present]
            squares += np.square(np.nan_to_num(z) @ readings.T).sum(0)
        found = np.sqrt(squares / max(len(reference) - 1, 1))
        usual = np.sqrt(np.maximum(1 - uncertainty.diagonal(), 0))
        readings *= np.minimum(usual / np.maximum(found, 1e-12), MOST_STRETCH)[:, None]
        return Mapping(
            means=means,
            spreads=spreads,
            centre=self.means,
            units=self.spreads,
            bounds=self.bounds,
            readings=readings,
            loadings=components[:, ~present],
        )

    def left(self, mapping: Mapping) -> tuple[float, float]:
        """Return the share of the weight that is present, and how its score goes with the whole."""
        whole, part = self.weights, mapping.passed_on(self.weights)
        if not part.any():
            return (0.0, 0.0) if whole.any() else (1.0, 1.0)
        both = np.array([whole, part])
        shared = both @ self.components.T
        covariance = shared @ shared.T + both * self._own() @ both.T
        correlation = covariance[0, 1] / np.sqrt(covariance.diagonal().prod())
        return self.share(~mapping.absent), min(float(correlation), 1)

    def share(self, genes: np.ndarray) -> float:
        """Return the share of the weight that the marked genes have."""
        total = abs(self.weights).sum()
        return float(abs(self.weights[genes]).sum() / total) if total else 1.0

    def _own(self) -> np.ndarray:
        """Return the share of each gene's variance that the components leave."""
        return np.maximum(1 - np.square(self.components).sum(0), LEAST_OWN)


def adapted(
    predictor: Predictor, training: np.ndarray, codes: np.ndarray, reference: np.ndarray
) -> Predictor:
    """Return the predictor for the laboratory that the unlabelled `reference` samples are from."""
    return with_mapping(predictor, Profile.of(predictor, training, codes).mapping(reference))


def with_mapping(predictor: P, mapping: Mapping | Mappings) -> P:
    """Return the predictor with the mapping in place of its own steps."""
    estimator = copy.copy(predictor.estimator)
    if hasattr(estimator, "bounds_"):  # The mapping clips, and what it fills in must stay whole.
        estimator.bounds_ = np.outer([-np.inf, np.inf], np.ones(len(predictor.means)))
    return replace(predictor, estimator=estimator, steps=(mapping,))


def _coefficients(estimator: Any, places: np.ndarray) -> np.ndarray:
    """Return the needed genes' coefficients in a classifier with one linear score, or zeros."""
    rows = np.atleast_2d(getattr(estimator, "coef_", []))
    return rows[0, places] if len(rows) == 1 and rows.size else np.zeros(len(places))
