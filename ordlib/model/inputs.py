"""The genes that a model needs: finding them in new data, and doubting what is found."""

import os
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import preprocess, readers
from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort, joining

#: The share of a model's genes that may be absent, and so imputed.
MOST_ABSENT = 0.2
#: The share of the training reads that must be in the genes given, to tell a library's size.
LEAST_READS = 0.9


@dataclass(frozen=True)
class Panel:
    """What training showed of the genes that a model needs. ``docs/grading.md`` has the rules."""

    genes: list[str]
    signature: list[str]
    transform: str
    n_features: int  # Of a training matrix without names, which a new one must match; or 0.
    floors: np.ndarray
    ceilings: np.ndarray
    most_missing: float
    signed: bool  # Whether every sample had several negative values, as log ratios do.
    counted_genes: list[str]  # For "log-cpm": every gene that adds to a library's size.
    read_shares: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, needed: np.ndarray, signature: np.ndarray) -> Self:
        """Describe these columns of the training cohort."""
        names, everything = cohort.expression.columns, cohort.expression.to_numpy()
        values = everything[:, needed]
        floors, ceilings = np.fmin.reduce(values), np.fmax.reduce(values)
        # A new sample leaves the range of one gene by chance, but not that of half of many.
        margins = 0.75 * (ceilings - floors) / np.sqrt(max(len(needed), 1))
        # Logarithms are small beside raw intensities, but within a margin of them.
        floors = np.maximum(floors - margins, np.where(floors > 0, floors / 2, -np.inf))
        worst = np.isnan(values).sum(1).max() / max(len(needed), 1)
        counts = cohort.transform == "log-cpm"
        reads = sum(np.nan_to_num(np.exp2(row) - 1) for row in everything) if counts else []
        return cls(
            genes=names[needed].tolist(),
            signature=names[signature].tolist(),
            transform=cohort.transform,
            n_features=len(names) if names.equals(joining.names(range(len(names)))) else 0,
            floors=floors,
            ceilings=ceilings + margins,
            most_missing=float(np.clip(worst, MOST_ABSENT, 0.5)),
            signed=bool((values < 0).sum(1).min() >= 3),
            counted_genes=names.tolist() if counts else [],
            read_shares=np.divide(reads, np.sum(reads)),
        )

    def read(self, expression: Any, **layout: str) -> pd.DataFrame:
        """Return those of the genes that new samples have, transformed as in training."""
        ready = isinstance(expression, Cohort) and expression.transform != "none"
        if ready and expression.transform != self.transform:
            raise ValueError(
                f"The cohort was read with transform='{expression.transform}' and the model was "
                f"trained with '{self.transform}'. Read it with the model's transform."
            )
        wanted = joining.names(self.counted_genes or self.genes)
        table, source = self._table(expression, wanted, **layout)
        samples, given = joining.sample_ids(table.index, source), joining.names(table.columns)
        if samples.empty:
            raise ValueError(f"There are no samples in {source}.")
        self._check_absent(given, source)

        used = given.isin(wanted)
        values = np.array(joining.numbers(table.loc[:, used]), order="C")
        joining.refuse_infinite(values, samples, given[used])
        values, given = preprocess.average_repeats(values, given[used])
        if not ready:
            self._transform(values, samples, given, source)
        return pd.DataFrame(values, samples, given, copy=False).loc[:, given.isin(self.genes)]

    def objections(self, table: pd.DataFrame) -> list[str]:
        """Say why each sample of a table of `genes` cannot be graded; empty if it can."""
        return [self._objection(values) if self.genes else "" for values in table.to_numpy()]

    def _objection(self, values: np.ndarray) -> str:
        n_missing = int(np.isnan(values).sum())
        if n_missing > self.most_missing * len(values):
            return f"missing values: {n_missing:,} of the model's {counted(len(values), 'gene')}"
        n_above, n_below = int((values > self.ceilings).sum()), int((values < self.floors).sum())
        if n_above + n_below > (len(values) - n_missing) / 2:
            side = "above" if n_below == 0 else "below" if n_above == 0 else "outside"
            return (
                f"another scale: {n_above + n_below:,} of the model's "
                f"{counted(len(values), 'gene')} {side} the training range"
            )
        if self.signed and not (values < 0).any():
            return "another scale: no negative value, where every training sample had several"
        low, high = self.floors.min(), self.ceilings.max()
        excess = np.maximum(values - high, low - values)
        if high > low and (excess > 3 * (high - low)).any():
            return f"extreme value: '{self.genes[np.nanargmax(excess)]}' is far beyond training"
        return ""

    def _table(self, expression: Any, wanted: pd.Index, **layout: str) -> tuple[pd.DataFrame, str]:
        """Return whatever was given as a table with samples in rows, and its name for messages."""
        if isinstance(expression, str | os.PathLike):
            path = Path(expression)
            return readers.read_expression(path, wanted.tolist(), **layout), path.name
        if layout:
            raise ValueError(f"{listing(layout)} is for reading a file, and none was given.")
        if isinstance(expression, Cohort):
            table = expression.expression
        elif isinstance(expression, pd.Series):
            table = expression.to_frame().T
        elif isinstance(expression, pd.DataFrame):
            found = [joining.names(axis).isin(wanted).any() for axis in expression.axes]
            table = expression.T if found == [True, False] else expression
        else:
            values = np.atleast_2d(expression)
            if not self.n_features:
                raise ValueError(
                    "The model matches genes by name, and an array has none. Give a DataFrame "
                    "with the genes' names, or the path of a file."
                )
            if values.shape[1:] != (self.n_features,):
                raise ValueError(
                    f"The expression has shape {values.shape}, and the model was trained on "
                    f"{counted(self.n_features, 'feature')}. Give a DataFrame with the genes' "
                    "names, or the path of a file."
                )
            table = pd.DataFrame(values, copy=False)
        return table, "the expression"

    def _check_absent(self, given: pd.Index, source: str) -> None:
        known = set(given.tolist())
        absent = [gene for gene in dict.fromkeys(self.signature + self.genes) if gene not in known]
        if not absent:
            return
        lack = f"{len(absent):,} of the model's {counted(len(self.genes), 'gene')}"
        n_leading = sum(gene not in known for gene in self.signature)
        if len(absent) > MOST_ABSENT * len(self.genes) or n_leading > len(self.signature) / 2:
            raise ValueError(
                f"Too much is absent from {source}: {lack}, namely {listing(absent)}. Its own "
                f"features are named like {listing(given, 3)}. Give the genes in `model.genes` "
                "under those names, or train on the genes that both data sets have."
            )
        warnings.warn(
            f"Absent from {source}, and imputed by training means: {lack} ({listing(absent)}).",
            stacklevel=4,
        )

    def _transform(
        self, values: np.ndarray, samples: pd.Index, given: pd.Index, source: str
    ) -> None:
        if self.transform != "log-cpm":
            preprocess.transform_in_place(values, self.transform, samples, given)
            return
        share = self.read_shares[joining.names(self.counted_genes).isin(given)].sum()
        if share < LEAST_READS:
            raise ValueError(
                f"The model takes counts per million, but the genes in {source} held only "
                f"{share:.0%} of the reads in training. Give the counts of every gene, not only "
                "of those in `model.genes`."
            )
        # Counts per million of logarithms are all middling, which no range would give away.
        logged = (np.fmax.reduce(values, axis=1) < 30) & (values % 1 > 0).any(axis=1)
        if logged.any():
            raise ValueError(
                f"The values of {listing(samples[logged], 5)} in {source} look like logarithms. "
                "Give raw counts: the model applies log-cpm itself."
            )
        # One more column stands for the reads of the genes that are absent.
        whole = np.column_stack([values, np.nansum(values, axis=1) * max(1 / share - 1, 0)])
        preprocess.transform_in_place(whole, self.transform, samples, given)
        values[:] = whole[:, :-1]
