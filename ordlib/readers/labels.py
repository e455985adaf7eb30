"""The label among a sheet's columns, and the samples that should not have one."""

import re
from collections.abc import Iterator

import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort
from ordlib.cohort.sheet import locate, matches, words
from ordlib.notes import Note
from ordlib.readers.table import Sheet
from ordlib.readers.vocabulary import names_patients
from ordlib.scales import stage_from_tnm

_TISSUE = re.compile(
    r"(.* )?((sample|tissue|specimen) ?(type|class)|source name|tumou?r normal)( .*)?"
    r"|(tissue|type|definition|condition|disease state)( ch1)?"
)
_NORMAL = r"(?i)(?<![a-z])(?:normal|healthy|non.?tumou?r|adjacent|benign)"


def own_names(
    sheet: Sheet, labels: list[str], roles: dict[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Return the sheet's own names for the label, or for T, N and M, and for the other roles."""
    header = sheet.frame.columns.tolist()
    if not any(header):
        raise ValueError(f"{sheet.name} has no labels. Give the sample sheet as samples.")
    is_one_column = len(labels) == 1 or matches(header, labels[0])
    labels = labels[:1] if is_one_column else labels[1:]
    labels = [header[locate(header, name, "label", sheet.name)] for name in labels]
    return labels, {key: header[locate(header, roles[key], key, sheet.name)] for key in roles}


def label_column(
    frame: pd.DataFrame, names: list[str], sheet: Sheet
) -> tuple[pd.Series, list[Note]]:
    """Return the label's column, or the stage from three columns of T, N and M."""
    if len(names) == 1:
        if sheet.caveat and frame[names[0]].eq("").any():
            return frame[names[0]], [Note(f"Some labels are empty.{sheet.caveat}", "empty-cells")]
        return frame[names[0]], []
    try:
        stages = [stage_from_tnm(*categories) for categories in frame[names].to_numpy()]
    except ValueError as error:
        raise ValueError(f"{sheet.name}, columns {listing(names)}: {error}") from None
    sentence = (
        f"The stage comes from the columns {listing(names)}, by the colorectal table of AJCC's "
        "6th edition. Other cancers and later editions group T, N and M differently."
    )
    return pd.Series(stages, frame.index, dtype="str", name="stage"), [
        Note(sentence, "stage-from-tnm")
    ]


def about_patients(cohort: Cohort) -> Iterator[Note]:
    """Point at a column of patients in which some occur twice, if no group was given."""
    for name in filter(names_patients, cohort.sheet.columns if cohort.groups is None else []):
        cells = cohort.sheet[name].dropna()
        # A column "case" of yes and no is not one of ids.
        if max(2, len(cells) / 20) < cells.nunique() < len(cells):
            yield Note(
                f"Column '{name}' has {counted(cells.nunique(), 'patient')} for {len(cells):,} "
                f'samples. Scores will be too good unless group="{name}" keeps each patient in '
                "one fold.",
                "repeated-patients",
                hazard=True,
            )
            return


def about_tissue(cohort: Cohort) -> Iterator[Note]:
    """Point at normal tissue that has its patient's stage or grade."""
    for name in (name for name in cohort.sheet.columns if _TISSUE.fullmatch(words(name))):
        cells = cohort.sheet[name].dropna().astype("str")
        normal = cells.str.contains(_NORMAL)
        labels = cohort.labels[cells.index]
        mixed = normal & labels.isin(labels[~normal].unique())
        if mixed.any():
            yield Note(
                f"By '{name}', {mixed.sum():,} of the {len(cohort.labels):,} samples are normal "
                f"tissue ({listing(cells[mixed].unique(), 3)}), yet share their labels with "
                f'tumours. To leave them out, give keep="{name}={cells[~normal].mode()[0]}".',
                "normal-tissue",
                hazard=True,
            )
            return
