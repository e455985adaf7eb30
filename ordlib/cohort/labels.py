"""What is known of each sample beside its values: its class, its patient and its batch."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, counted, fold, is_missing, listing, text
from ordlib.cohort import joining
from ordlib.cohort.given import Given
from ordlib.cohort.sheet import column, kept
from ordlib.scales.ordering import Arrangement

SMALLEST_CLASS = 3
LEFT_OUT = "(left out)"
#: The reasons for which a sample is left out that its owner may not expect.
NO_ROW, NO_COLUMN, BLANK = UNINTENDED = (
    "not in the sample sheet",
    "not in the expression matrix",
    "every value is missing",
)


def refuse_rare_classes(labels: Arrangement, ids: pd.Index) -> None:
    """Refuse labels from which no fold can learn, and name the mend."""
    used, sizes = np.unique(labels.codes[labels.codes >= 0], return_counts=True)
    names = [labels.classes[code] for code in used]
    if len(used) < 2:
        seen = np.unique(np.array(labels.spellings)[labels.codes >= 0])
        mend = f" To keep {listing(seen)} apart, list them in order." if len(seen) > 1 else ""
        raise ValueError(
            f"All samples are in one class, {listing(names)}, and at least two are needed.{mend}"
        )
    if (rare := np.flatnonzero(sizes < SMALLEST_CLASS)).size:
        first = int(rare[0])
        pair = names[max(first - 1, 0) :][:2]
        others = [names[index] for index in rare[1:]]
        raise ValueError(
            f"Class '{names[first]}' has only {counted(sizes[first], 'sample')} "
            f"({listing(ids[labels.codes == used[first]])}), and a class needs at least "
            f'{SMALLEST_CLASS}. Join it to a neighbour with merge="{pair[0]}+{pair[1]}", or '
            f'leave it out with drop="{names[first]}".'
            + (f" Also too small: {listing(others)}." if others else "")
        )


def usable(
    given: Given, labels: Any, sheet: pd.DataFrame, keep: Any
) -> tuple[pd.Series, dict[str, str]]:
    """Return the raw labels of the samples that meet `keep`, and why the others are left out."""
    raw, unmeasured = joining.join(labels, given.ids, "labels", given.by_id)
    reasons = dict.fromkeys(given.ids.difference(raw.index, sort=False), NO_ROW)
    reasons |= dict.fromkeys(unmeasured, NO_COLUMN)
    if as_list(keep):
        wanted = kept(sheet, keep).reindex(raw.index, fill_value=False)
        if not wanted.any():
            raise ValueError(f"keep={keep!r} leaves no samples. Loosen it.")
        reasons |= dict.fromkeys(raw.index[~wanted], "excluded by keep")
        raw = raw[wanted]
    blank = raw.index.intersection(given.ids[np.isnan(given.values).all(axis=1)], sort=False)
    if len(blank) == len(raw):
        raise ValueError("The expression has no values for any sample that has a label.")
    reasons |= dict.fromkeys(blank, BLANK)
    return raw.drop(blank), reasons


def unlabelled(labels: Arrangement, ids: pd.Index) -> dict[str, str]:
    """Say why each sample without a class has none."""
    reasons = {}
    for sample, spelling, code in zip(ids, labels.spellings, labels.codes, strict=True):
        if spelling in labels.dropped:
            reasons[sample] = f"label '{spelling}' dropped on request"
        elif code < 0:
            reasons[sample] = f"no label ('{spelling}')" if spelling else "no label"
    return reasons


def spellings(labels: Arrangement) -> pd.DataFrame:
    """Count the samples of each spelling, beside the class that it went to."""
    table = pd.DataFrame({"code": labels.codes % (len(labels.classes) + 1)})
    counts = table.assign(spelling=labels.spellings).groupby(["code", "spelling"]).size()
    names = [*labels.classes, LEFT_OUT]
    rows = [(spelling, names[code], size) for (code, spelling), size in counts.items()]
    return pd.DataFrame(rows, columns=["spelling", "class", "samples"])


def named_alike(raw: pd.Series, samples: pd.Index, default_name: str) -> pd.Series:
    """Return patients or batches as text, each in its first spelling; missing where unknown."""
    raw = raw.astype(object).reindex(samples)
    first: dict[str, str] = {}
    names = [None if is_missing(one) else first.setdefault(fold(one), text(one)) for one in raw]
    return pd.Series(names, raw.index, dtype="str", name=text(raw.name) or default_name)


def batches(given: Given, batch: Any, sheet: pd.DataFrame) -> pd.Series | None:
    """Return the batch of each of the sheet's samples. `batch` is a column's name, or the cells."""
    if batch is None or (isinstance(batch, str) and not batch):
        return None
    raw = (
        column(sheet, batch, "batch") if isinstance(batch, str) else given.column(batch, "batches")
    )
    named = named_alike(raw, sheet.index, "batch")
    unknown = named.index[named.isna()]
    if len(unknown):
        raise ValueError(
            f"No batch is given for {listing(unknown)}. Fill it in, or leave them out."
        )
    return named


def sizes(labels: pd.Series, groups: pd.Series | None, batches: pd.Series | None) -> pd.DataFrame:
    """Count each class's samples, its patients, and its samples in each of a few batches."""
    rows = {"samples": labels.value_counts(sort=False)}
    if groups is not None:
        rows["patients"] = groups.groupby(labels, observed=False).nunique()
    if batches is not None and batches.nunique() <= 12:
        for name, own in labels.groupby(batches, sort=False):
            rows[f"in {name}"] = own.value_counts(sort=False)
    return pd.DataFrame(rows).T


def earlier_twins(sets: pd.Series, owners: pd.Series) -> pd.Series:
    """Return the first sample of each sample's set, or nothing where the two have one owner."""
    first = sets.index.to_series().groupby(sets.to_numpy()).transform("first")
    return first.where(owners[first].to_numpy() != owners.to_numpy())


def refuse_lonely_classes(labels: pd.Series, groups: pd.Series) -> None:
    """Refuse a class that only one patient has."""
    spread = groups.groupby(labels, observed=True).nunique()
    if len(lonely := spread.index[spread < 2]):
        raise ValueError(
            f"All samples of class {listing(lonely)} are in one group, so no fold can both "
            "train and test on it. Groups should be patients; or merge or drop the class."
        )
