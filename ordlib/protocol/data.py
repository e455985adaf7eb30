"""The arrays that travel together: a cohort as numbers, and its out-of-fold predictions."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from ordlib import folds
from ordlib.cohort import Cohort
from ordlib.ranking import frozen


@dataclass(frozen=True)
class Data:
    """A cohort's values and, for each sample, the numbers of its class, patient and batch.

    In a pool the batches are the studies, and the strata are the studies' own batches. Strata are
    numbered on from the batches, but a batch that is not divided is a stratum under its own number.
    """

    values: np.ndarray
    codes: np.ndarray
    groups: np.ndarray | None = None
    batches: np.ndarray | None = None
    strata: np.ndarray | None = None
    batch_names: list[str] = field(default_factory=list)
    #: A name for every number that `batches` and `strata` use.
    stratum_names: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, cohort: Cohort) -> Self:
        """Return the arrays of a cohort. Its values are not copied."""
        values = frozen(cohort.expression)
        groups = None if cohort.groups is None else cohort.groups.factorize()[0]
        if cohort.batches is None:
            return cls(values, cohort.codes, groups)
        batches, batch_names = cohort.batches.factorize()
        finest = cohort.batches if cohort.strata is None else cohort.strata
        divided = finest.groupby(batches).transform("nunique").to_numpy() > 1
        inner, inner_names = pd.factorize(finest[divided])
        strata = batches.copy()
        strata[divided] = len(batch_names) + inner
        names = [*batch_names, *inner_names]
        return cls(values, cohort.codes, groups, batches, strata, list(batch_names), names)

    @property
    def patients(self) -> np.ndarray:
        """Each sample's patient. Without groups, every sample is one."""
        return np.arange(len(self.codes)) if self.groups is None else self.groups

    @property
    def n_patients(self) -> int:
        """The number of patients."""
        return int(self.patients.max()) + 1

    @cached_property
    def members(self) -> np.ndarray:
        """A row for each batch and stratum, which marks its samples."""
        if self.strata is None:
            return np.zeros((0, len(self.codes)), bool)
        numbers = np.arange(self.strata.max() + 1)[:, None]
        return (self.batches == numbers) | (self.strata == numbers)

    def groups_of(self, rows: np.ndarray) -> np.ndarray | None:
        """Return the groups of these rows, if there are groups."""
        return None if self.groups is None else self.groups[rows]

    def deal(self, rows: np.ndarray, n_folds: int, generator: np.random.Generator) -> np.ndarray:
        """Give each of these rows a fold, with classes spread and patients together."""
        return folds.stratified(self.codes[rows], n_folds, generator, self.groups_of(rows))

    def split(self, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that train, and those of the mask `test`. No patient is in both."""
        barred = np.isin(self.patients, self.patients[test])
        return np.flatnonzero(~barred), np.flatnonzero(test)


@dataclass(frozen=True)
class HeldOut:
    """Each sample's class and patient, and what a fit that had not seen that patient made of it."""

    truth: np.ndarray
    patients: np.ndarray
    calls: np.ndarray
    confidence: np.ndarray
    #: Samples x classes; NaN if the classifier gives none.
    probabilities: np.ndarray
