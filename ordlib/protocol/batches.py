"""The step that gives every batch the same mean and spread, gene by gene."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# A batch's variance of a gene leans on the other batches' as much as on this many of its samples.
_BORROWED = 4


@dataclass(frozen=True)
class Standardise:
    """``(value - means[batch]) * factors[batch] + centre``, learnt without labels.

    All batches get the pooled mean and the pooled spread within batches, so values keep their
    units. A gene that a batch lacks, or that is constant in it, becomes missing there. The values
    of a batch that training did not see pass as they are.
    """

    means: np.ndarray  # Batches x genes.
    factors: np.ndarray  # Batches x genes.
    centre: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, batches: np.ndarray, n_batches: int) -> Self:
        """Learn from training samples, whose batches are numbered from 0."""
        counts, means, squares = np.zeros((3, n_batches, values.shape[1]))
        seen = np.unique(batches)
        for batch in seen:
            own = values[batches == batch]
            least = np.fmin.reduce(own)  # Summing from it leaves a constant exactly 0.
            own -= least
            counts[batch] = len(own) - np.isnan(own).sum(0)
            excess = np.nansum(own, 0) / np.maximum(counts[batch], 1)
            means[batch], squares[batch] = least + excess, np.nansum((own - excess) ** 2, 0)
        counts[squares == 0] = 0
        freedom = np.maximum(counts - 1, 0)
        centre = np.nansum(counts * means, 0) / np.maximum(counts.sum(0), 1)
        pooled = squares.sum(0) / np.maximum(freedom.sum(0), 1)
        ratios = squares / np.where(pooled > 0, pooled, 1)
        # Platforms differ in their units, so what a batch borrows is put in its own.
        units = ratios.sum(1, keepdims=True) / np.maximum(freedom.sum(1, keepdims=True), 1)
        variances = (ratios + _BORROWED * units) / (freedom + _BORROWED)
        factors = np.where(counts > 0, variances, np.nan) ** -0.5
        unseen = np.setdiff1d(np.arange(n_batches), seen)
        means[unseen], factors[unseen] = centre, 1
        return cls(means, factors, centre)

    def take(self, genes: np.ndarray) -> Self:
        """Return the step for these genes alone."""
        return type(self)(self.means[:, genes], self.factors[:, genes], self.centre[genes])

    def __call__(self, values: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
        """Return the standardised values of samples of these batches."""
        if batches is None:
            raise ValueError("The fit standardises batches, so it needs each sample's batch.")
        return (values - self.means[batches]) * self.factors[batches] + self.centre
