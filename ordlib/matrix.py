"""Expression values with what is known of them, on their way from a file to a cohort or a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import listing
from ordlib.notes import Note


@dataclass(frozen=True, eq=False)
class Matrix:
    """Samples without labels.

    Attributes
    ----------
    values : DataFrame
        Samples in rows, and features in columns, each under the source's own id.
    symbols : Series or None
        The symbols that the source gives for its features, by id.
    sheet : DataFrame or None
        What else the source says of the samples.
    batches, depths : Series or None
        Each sample's finest batch, and its number of reads once counts are transformed.
    transform : str
        The transform that `values` have been through.
    source : str
        What to call the source in a message.
    notes : tuple of Note
        What was set aside, and what to beware of.
    studies : Series or None
        In a pool, each sample's study.
    """

    values: pd.DataFrame
    symbols: pd.Series | None = None
    sheet: pd.DataFrame | None = None
    batches: pd.Series | None = None
    depths: pd.Series | None = None
    transform: str = "none"
    source: str = "the expression"
    notes: tuple[Note, ...] = ()
    studies: pd.Series | None = None

    @property
    def expression(self) -> pd.DataFrame:
        """The `values`, under the name that a `Cohort` has for them."""
        return self.values

    def noting(self, *notes: Note) -> Self:
        """Return the matrix with more notes."""
        return replace(self, notes=(*self.notes, *notes))


def on_scale(matrix: Matrix, transform: str, share: float = 1.0) -> Matrix:
    """Return new samples after one of `ordlib.preprocess.TRANSFORMS`.

    For ``"log-cpm"``, the features hold this `share` of each library. `depths` are their sums, and
    the values of a sample that holds no counts, such as a failed library, become missing.
    """
    if transform == "none":
        return matrix
    samples, features = matrix.values.axes
    values = np.array(matrix.values, dtype=float, order="C")
    if transform == "log-cpm":
        # Counts per million of logarithms are all middling, which no range would give away.
        logged = preprocess.looks_logged(values)
        if logged.mean() > 0.5:
            raise ValueError(
                f"The values of {listing(samples[logged], 5)} in {matrix.source} look like "
                "logarithms. Give raw counts: the model applies log-cpm itself."
            )
        depths = pd.Series([np.nansum(counts) for counts in values], samples, name="reads")
        matrix = replace(matrix, depths=depths)
        # A failed library's estimated counts are small fractions too.
        empty = logged | (depths == 0).to_numpy()
        values[empty] = 1
        preprocess.transform_in_place(values, transform, samples, features, share)
        values[empty] = np.nan
    else:
        preprocess.transform_in_place(values, transform, samples, features)
    table = pd.DataFrame(values, samples, features, copy=False)
    return replace(matrix, values=table, transform=transform)
