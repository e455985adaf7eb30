"""What a validation reads from a cohort besides its grades: rivals' scores, and follow-up."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordlib import genes, preprocess, scales
from ordlib._plumbing.text import fold, is_missing, listing, number, text
from ordlib.cohort import Cohort, sheet

_EVENT = "1|true|yes|event|dead|deceased|died|death|relapsed?|recurred|recurrence|progressed"
_CENSORED = "0|false|no|no event|censored|alive|living"


def column(cohort: Cohort, name: Any, argument: str) -> pd.Series | None:
    """Return a column of the sheet, or None if this cohort has none of that name."""
    if not sheet.matches([text(heading) for heading in cohort.sheet], text(name)):
        return None
    cells = sheet.column(cohort.sheet, name, argument)
    return cells.mask(cells.astype(object).map(is_missing).astype(bool))


def weights_of(name: str, rival: Any) -> pd.Series:
    """Return a rival's weights by gene, without those of zero."""
    if isinstance(rival, Mapping | pd.Series):
        weights = pd.to_numeric(pd.Series(rival), errors="coerce").astype(float)
        if np.isfinite(weights).all() and weights.any():
            return weights[weights != 0].groupby(text, sort=False).mean()
    raise ValueError(
        f"The rival '{name}' must be a column of the sheet, or a number for each of its genes, "
        'as in {"MKI67": 1, "BCL2": -1}.'
    )


def signature_score(cohort: Cohort, weights: pd.Series) -> tuple[pd.Series, int]:
    """Return the weighted sum of the log values of the genes that are there, and their number.

    A gene is the mean of its probes. A missing value counts as the probe's mean.
    """
    values = cohort.expression
    unlogged = cohort.transform == "none" and preprocess.apparent_scale(values.to_numpy())
    if unlogged:
        values = preprocess.transform(values, "log-cpm" if unlogged == "counts" else "log2")
    pairs = genes.match(weights.index, values.columns, None, cohort.symbols)
    pairs = pairs[values[pairs["feature"]].nunique().to_numpy() > 1]
    probes = values[pairs["feature"]]
    shares = pairs["gene"].map(weights / pairs["gene"].value_counts()).to_numpy(float)
    score = (probes - probes.mean()).fillna(0) @ shares
    measured = probes.notna().any(axis=1)
    score = score.astype(float).where(measured)
    if cohort.studies is not None:  # The model is adapted to each study, so the rival must be too.
        by_study = score.groupby(cohort.studies)
        score = (score - by_study.transform("mean")) / by_study.transform("std")
    return score, pairs["gene"].nunique()


def column_score(cells: pd.Series) -> pd.Series:
    """Return a column as numbers: its own, or the places of ordered words such as low and high."""
    numbers = _numbers(cells.replace(r"\s*%$", "", regex=True))  # As Ki-67 is written.
    if numbers.count() == cells.count():
        return numbers
    try:
        codes = scales.arrange(cells).codes
    except ValueError:
        raise ValueError(
            f"The rival '{cells.name}' has values such as "
            f"{listing(cells[numbers.isna()].dropna().unique(), 3)}. Give numbers, higher for a "
            "higher grade."
        ) from None
    return pd.Series(codes, cells.index).where(codes >= 0)


def times(cells: pd.Series) -> pd.Series:
    """Return the lengths of follow-up."""
    numbers = _numbers(cells)
    wrong = cells[cells.notna() & ~(numbers >= 0)]
    if len(wrong):
        raise ValueError(
            f"The column '{cells.name}' has {listing(wrong.unique(), 3)}, for "
            f"{listing(wrong.index, 3)}. Give each time as a number from 0, or leave it empty."
        )
    return numbers


def events(cells: pd.Series) -> pd.Series:
    """Return 1 for an event and 0 for a censored time.

    Examples
    --------
    >>> events(pd.Series(["1:DECEASED", "0:LIVING", "Dead", False, None])).tolist()
    [1.0, 0.0, 1.0, 0.0, nan]
    """
    meanings = cells.astype(object).map(_event).astype(float)
    if meanings.count() < cells.count():
        raise ValueError(
            f"The column '{cells.name}' has {listing(cells.dropna().unique())}, and it is not "
            "clear which of these is the event. Write 1 for an event and 0 for a censored time."
        )
    return meanings


def _event(cell: Any) -> float:
    # cBioPortal writes a code and its meaning, as in 1:DECEASED. If the two disagree, we ask.
    parts = [text(number(part)) or part.strip() for part in fold(cell).split(":")]
    happened = [bool(re.fullmatch(_EVENT, part)) for part in parts]
    censored = [bool(re.fullmatch(_CENSORED, part)) for part in parts]
    if any(happened) != any(censored) and (happened[0] or censored[0]):
        return float(happened[0])
    return np.nan


def _numbers(cells: pd.Series) -> pd.Series:
    numeric = pd.api.types.is_numeric_dtype(cells)
    numbers = (cells if numeric else cells.astype(object).map(number)).astype(float)
    return numbers.where(np.isfinite(numbers))
