"""The labels and the groups in a sample sheet."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ordlib._plumbing.text import counted, is_missing, listing
from ordlib.cohort.findings import Finding
from ordlib.readers import vocabulary
from ordlib.readers.sheet import Sheet
from ordlib.scales import stage_from_tnm


def label_column(sheet: Sheet, names: Sequence[str]) -> tuple[pd.Series, list[Finding]]:
    """Return the column that the user names, or the stage from three columns of T, N and M."""
    columns = [sheet.column(name, "label") for name in names]
    if len(columns) == 1:
        return columns[0], []
    try:
        stages = [stage_from_tnm(*categories) for categories in zip(*columns, strict=True)]
    except ValueError as error:
        raise ValueError(f"{sheet.name}, columns {listing(names)}: {error}") from None
    sentence = (
        f"The stage comes from the columns {listing(names)}, by the colorectal table of AJCC's "
        "6th edition. Other cancers and later editions group T, N and M differently."
    )
    return pd.Series(stages, dtype="str", name="stage"), [Finding(sentence)]


def by_sample(
    ids: pd.Index, labels: pd.Series, groups: pd.Series | None, sheet: str
) -> tuple[pd.Series, pd.Series | None, list[Finding]]:
    """Index the labels and groups by sample id. Rows that repeat an id must agree."""
    found = []
    if nameless := (labels[ids == ""] != "").sum():
        sentence = f"Ignored in {sheet}, for want of a sample id: {counted(nameless, 'row')}."
        found.append(Finding(sentence, hazard=True))
    facts = pd.concat([ids.to_series(index=labels.index), labels, groups], axis=1)
    again = facts.duplicated().to_numpy() & (ids != "")
    if again.any():
        repeated = listing(ids[again].unique(), 3)
        found.append(Finding(f"{sheet} has several rows for {repeated}. They agree on the label."))
    kept = (ids != "") & ~again
    return labels.set_axis(ids)[kept], None if groups is None else groups.set_axis(ids)[kept], found


def about_patients(sheet: Sheet, used: Sequence[bool]) -> Iterator[Finding]:
    """Point at a column of patients in which some occur twice; for when no group is given."""
    for name, column in zip(sheet.header, sheet.columns, strict=True):
        if vocabulary.names_patients(name):
            cells = [cell for cell, use in zip(column, used, strict=True) if use]
            patients = [cell for cell in cells if not is_missing(cell)]
            # A column "case" of yes and no is not one of ids.
            if max(2, len(patients) / 20) < len(set(patients)) < len(patients):
                yield Finding(
                    f"Column '{name}' has {counted(len(set(patients)), 'patient')} for "
                    f"{len(patients):,} samples. Scores will be too good unless "
                    f'group="{name}" keeps each patient in one fold.',
                    hazard=True,
                )
