"""Expression values with what is known of them, on their way from a file to a cohort or a model."""

from dataclasses import dataclass

import pandas as pd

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
        Each sample's batch, and its number of reads once counts are transformed.
    transform : str
        The transform that `values` have been through.
    source : str
        What to call the source in a message.
    notes : tuple of Note
        What was set aside, and what to beware of.
    """

    values: pd.DataFrame
    symbols: pd.Series | None = None
    sheet: pd.DataFrame | None = None
    batches: pd.Series | None = None
    depths: pd.Series | None = None
    transform: str = "none"
    source: str = "the expression"
    notes: tuple[Note, ...] = ()

    @property
    def expression(self) -> pd.DataFrame:
        """The `values`, under the name that a `Cohort` has for them."""
        return self.values
