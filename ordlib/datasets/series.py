"""The thesis's three cohorts, from their series matrices on GEO.

These loaders follow other people's descriptions of the files and have never been run against
GEO, so each checks what it assumes.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import listing
from ordlib.cohort import Cohort
from ordlib.cohort.sheet import locate
from ordlib.notes import Note

# Three patients gave two samples each, by the clinical table of curatedPCaData.
_SAME_PATIENT = {"GSM115766": "GSM115765", "GSM115775": "GSM115774", "GSM115787": "GSM115773"}


def prostate(path: Path) -> Cohort:
    """Return GSE5132 (True et al. 2006) by Gleason pattern, grouped by patient."""
    values, samples = _read(path)
    # The label is a token in the free text of whichever channel holds the tumour.
    labels = _pattern(samples).rename("Gleason pattern")
    patients = values.index.to_series().replace(_SAME_PATIENT).rename("patient")
    ratios = values.min(axis=None) > 0  # Logarithms of ratios take both signs.
    cohort = _checked(path, np.log2(values) if ratios else values, labels, [11, 12, 8], patients)
    if ratios:
        sentence = "The values were ratios, and are now their logarithms to base 2."
        cohort.note(Note(sentence, "transform"))
    swapped = _pattern(samples.filter(like="ch2")).notna()
    if swapped.nunique() == 2 and cohort.expression.groupby(swapped).mean().T.corr().iat[0, 1] < 0:
        sentence = (
            f"In {path.name}, the {swapped.sum()} dye-swapped arrays mirror the others, so their "
            "signs seem not to be corrected. They are used as deposited; the data set 'prostate' "
            "has the same samples with corrected signs."
        )
        cohort.note(Note(sentence, "dye-swap", hazard=True))
    return cohort


def breast(first_chip: Path, second_chip: Path) -> Cohort:
    """Return the Uppsala tumours of GSE4922 by Elston grade, with both chips side by side."""
    values, samples = _uppsala(first_chip)
    more = _uppsala(second_chip)[0]
    if len(unpaired := values.index.symmetric_difference(more.index)):
        raise ValueError(
            f"The tumours {listing(unpaired)} are in only one of {first_chip} and {second_chip}. "
            "Delete both files, so that they are downloaded again."
        )
    # The chips share their control probes, which are kept from the first.
    values = values.join(more.drop(columns=values.columns, errors="ignore"))
    grades = _column(first_chip, samples, "Elston (NGS) histologic grade")
    return _checked(first_chip, values, grades.rename("Elston grade"), [68, 126, 55])


def ovarian(path: Path) -> Cohort:
    """Return the tumours of GSE6008 (Hendrix et al. 2006) by stage."""
    values, samples = _read(path)
    return _checked(path, values, _column(path, samples, "stage"), [35, 11, 44, 9])


def _read(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    from ordlib.readers.geo import read_series_matrix  # No other data set needs the readers.

    values, samples = read_series_matrix(path)
    if values.empty:
        raise ValueError(f"{path} has no expression values. Delete it, and load it again.")
    return values, samples


def _uppsala(path: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one chip's values and samples by tumour code, which Singapore's tumours lack."""
    values, samples = _read(path)
    codes = _column(path, samples, "title").str.extract(r"\bX(\d+[A-Z]\d+)\b")[0].dropna()
    if codes.empty or not codes.is_unique:
        raise ValueError(
            f"The titles in {path} should each hold a different tumour code, as in 'A X100B08', "
            f"but they are {listing(samples['title'], 3)}. Read it with ordlib.read_cohort."
        )
    return values.loc[codes.index].set_axis(codes), samples.loc[codes.index].set_axis(codes)


def _column(path: Path, samples: pd.DataFrame, key: str) -> pd.Series:
    mend = " Read it with ordlib.read_cohort, and name the label."
    return samples.iloc[:, locate(samples.columns.tolist(), key, "its samples", str(path), mend)]


def _pattern(samples: pd.DataFrame) -> pd.Series:
    """Search all that is said of each sample for its Gleason pattern."""
    said = pd.Series([" ".join(row) for row in samples.to_numpy()], samples.index, dtype="str")
    return said.str.extract(r"(?i)LCM_Gleason_Pattern\W*([1-5])")[0]


def _checked(
    path: Path,
    values: pd.DataFrame,
    labels: pd.Series,
    sizes: list[int],
    groups: pd.Series | None = None,
) -> Cohort:
    """Make a cohort of logarithms, and refuse it unless its classes have the thesis's sizes."""
    transform = "log2" if preprocess.apparent_scale(values.to_numpy()) else "none"
    mend = "Read the file with ordlib.read_cohort, which lets you choose the label and its order."
    try:
        cohort = Cohort(values, labels, groups=groups, transform=transform)
    except ValueError as error:
        raise ValueError(f"{path} is not as expected. {error} {mend}") from error
    if (found := cohort.labels.value_counts(sort=False)).tolist() != sizes:
        raise ValueError(
            f"{path} has classes of {found.to_dict()} samples, but the thesis has {sizes}. {mend}"
        )
    return cohort
