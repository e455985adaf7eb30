"""Batches: giving each the same mean and variance, and finding the genes that all have."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ordlib.protocol.data import Data
from ordlib.stats import Moments

# A batch's variance of a gene leans on the other batches' as much as on this many of its samples.
_BORROWED = 4
# A smaller batch has too few samples to teach a classifier anything, and many constant genes.
_FEWEST_TO_TEACH = 5


@dataclass(frozen=True)
class Standardise:
    """``(value - means[batch]) * factors[batch] + centre``, learnt without labels.

    All batches get the pooled mean and the pooled variance within batches, so values keep their
    units. A gene that a batch lacks, or that is constant in it, becomes missing there. The values
    of a batch that training did not see pass as they are.

    There is a row for each of `Data.members`. So a study that has batches of its own also has a
    row as a whole, for a sample of which only the study is known.
    """

    means: np.ndarray  # Batches x genes.
    factors: np.ndarray  # Batches x genes.
    centre: np.ndarray

    @classmethod
    def of(cls, data: Data, rows: np.ndarray) -> Self:
        """Learn from these rows of data that have batches."""
        assert data.strata is not None
        assert data.batches is not None
        seen = data.members[:, rows].sum(axis=1) > 0
        counts, means, squares = np.zeros((3, len(seen), data.values.shape[1]))
        for batch in np.flatnonzero(seen):
            own = rows[data.members[batch, rows]]
            counts[batch], means[batch], squares[batch] = Moments.of(data.values, own)
        counts[squares == 0] = 0
        freedom = np.maximum(counts - 1, 0)

        finest = np.unique(data.strata[rows])
        centre = np.nansum((counts * means)[finest], 0) / np.maximum(counts[finest].sum(0), 1)
        pooled = squares[finest].sum(0) / np.maximum(freedom[finest].sum(0), 1)
        ratios = squares / np.where(pooled > 0, pooled, 1)
        # Platforms differ in their units, so what a batch borrows is put in its own.
        units = ratios.sum(1, keepdims=True) / np.maximum(freedom.sum(1, keepdims=True), 1)
        variances = (ratios + _BORROWED * units) / (freedom + _BORROWED)
        factors = np.where(counts > 0, variances, np.nan) ** -0.5

        for batch in np.flatnonzero(~seen):
            study = data.batches[data.members[batch].argmax()]
            means[batch] = means[study] if seen[study] else centre
            factors[batch] = factors[study] if seen[study] else 1
        return cls(means, factors, centre)

    def take(self, genes: np.ndarray) -> Self:
        """Return the step for these genes alone."""
        return type(self)(self.means[:, genes], self.factors[:, genes], self.centre[genes])

    def __call__(self, values: np.ndarray, batches: np.ndarray | None) -> np.ndarray:
        """Return the standardised values of samples of these batches."""
        if batches is None:
            raise ValueError("The fit standardises batches, so it needs each sample's batch.")
        result = np.array(values, dtype=float, order="C")
        for sample, batch in zip(result, batches, strict=True):  # In place, to need no more copies.
            sample -= self.means[batch]
            sample *= self.factors[batch]
            sample += self.centre
        return result


def shared_genes(standardised: np.ndarray, data: Data, rows: np.ndarray) -> np.ndarray:
    """Mark the genes that every batch of these rows has, in at least half of its samples.

    An absent gene is filled with a constant, from which a classifier could tell the batch, and so
    the batch's mix of grades.
    """
    missing = np.isnan(standardised)
    shared = np.ones(missing.shape[1], bool)
    for member in data.members[:, rows]:
        if member.sum() >= _FEWEST_TO_TEACH:
            shared &= 2 * missing[rows[member]].sum(0) <= member.sum()
    return shared
