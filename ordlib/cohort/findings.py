"""What the owner of a cohort should know before trusting a result, and what rules one out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import counted, fold, listing
from ordlib.notes import Note
from ordlib.scales.known import level
from ordlib.scales.ordering import Arrangement, usual_order

#: The notes that depend on which samples a cohort holds, so that a subset makes them anew.
OF_SAMPLES = (
    *("batches", "small-batch", "one-class-batch"),
    *("outliers", "duplicates", "shared-patients", "shared-ids"),
)
#: The reasons for which a sample is left out that its owner may not expect.
NO_ROW = "not in the sample sheet"
NO_COLUMN = "not in the expression matrix"
BLANK = "every value is missing"
LEFT_OUT = "(left out)"
SMALLEST_CLASS = 3

_UNKNOWN = (-9999, -999, -99, -9, 9, 88, 98, 99, 888, 999, 9999)
_HOW_TO_DROP = (
    "To leave samples out, name them in leave_out in a notebook, or in cohort.without() in Python."
)
_MENDS = {
    "counts": "transform='log-cpm' for sequencing counts, or transform='log2' for intensities",
    "intensities": "transform='log2', or transform='log-cpm' if they are estimated counts",
}


def refuse_rare_classes(labels: pd.Series, spellings: pd.DataFrame) -> None:
    """Refuse labels from which no fold can learn, and name the mend."""
    sizes = labels.cat.remove_unused_categories().value_counts(sort=False)
    names = sizes.index.tolist()
    if len(names) < 2:
        seen = spellings["spelling"][spellings["class"] != LEFT_OUT]
        mend = f" To keep {listing(seen)} apart, list them in order." if len(seen) > 1 else ""
        raise ValueError(
            f"All samples are in one class, {listing(names)}, and at least two are needed.{mend}"
        )
    rare = sizes.index[sizes < SMALLEST_CLASS]
    if len(rare):
        members = labels.index[labels == rare[0]]
        upper = max(names.index(rare[0]), 1)
        others = f" Also too small: {listing(rare[1:])}." if len(rare) > 1 else ""
        raise ValueError(
            f"Class '{rare[0]}' has only {counted(len(members), 'sample')} ({listing(members)}), "
            f"and a class needs at least {SMALLEST_CLASS}. Join it to a neighbour with merge="
            f'"{names[upper - 1]}+{names[upper]}", or leave it out with drop="{rare[0]}".{others}'
        )


def refuse_lonely_classes(labels: pd.Series, groups: pd.Series) -> None:
    """Refuse a class that only one patient has."""
    n_patients = groups.groupby(labels, observed=True).nunique()
    lonely = n_patients.index[n_patients < 2]
    if len(lonely):
        raise ValueError(
            f"All samples of class {listing(lonely)} are in one group, so no fold can both "
            "train and test on it. Groups should be patients; or merge or drop the class."
        )


def about_scale(labels: Arrangement) -> Iterator[Note]:
    """Say which order is used, and question codes that may not be levels at all."""
    source = "as given" if labels.scale == "given" else f"recognised as {labels.scale}"
    order = " < ".join(map(str, labels.classes))
    yield Note(f"The order of the classes is {order} ({source}).", "order")
    used = np.unique(labels.codes[labels.codes >= 0])
    empty = [name for code, name in enumerate(labels.classes) if code not in used]
    if empty:
        sentence = f"No sample is in {listing(empty)}; distances still count the whole scale."
        yield Note(sentence, "empty-class")
    far = _unknown_codes([labels.classes[code] for code in used])
    if far and labels.scale not in ("given", "Gleason"):
        yield Note(
            f"The label {listing(far)} is used as a class, but it is a common code for "
            f'"unknown". If it is one here, leave it out with drop="{far[0]}".',
            "unknown-code",
            hazard=True,
        )
    numeric = labels.scale == "numbers" and not isinstance(labels.classes[0], str)
    if numeric and len(set(np.diff(labels.classes).round(9))) > 1:
        sentence = "The classes are unevenly spaced numbers, but count as one step apart."
        yield Note(sentence, "uneven-classes")
    left_out = {fold(key) for key, at in zip(labels.spellings, labels.codes, strict=True) if at < 0}
    if labels.scale == "low to high" and "none" in left_out - set(map(fold, labels.dropped)):
        yield Note(
            "The label 'none' was read as missing. If it is the lowest class, name it in order.",
            "none-as-missing",
            hazard=True,
        )


def about_factor(labels: pd.Series) -> Iterator[Note]:
    """Question an ordered factor that runs against a known scale, as the alphabet's order does."""
    if not (isinstance(labels.dtype, pd.CategoricalDtype) and labels.cat.ordered):
        return
    levels = labels.cat.remove_unused_categories().cat.categories
    if usual := usual_order(levels):
        yield Note(
            f"The labels are an ordered factor, whose order {' < '.join(map(str, levels))} is "
            f"used. But the usual order is {' < '.join(usual)}, and R and pandas sort levels by "
            "the alphabet unless told otherwise. Name the classes, lowest first, in order.",
            "factor-order",
            hazard=True,
        )


def _unknown_codes(classes: list[Any]) -> list[Any]:
    """Return the classes whose number is a registry's code, and stands apart from the others."""
    ranks = {name: found.rank for name in classes if (found := level(name))}
    far = []
    for name, rank in ranks.items():
        others = [other for other in ranks.values() if other != rank]
        apart = rank in _UNKNOWN and all(abs(rank - other) > 2 for other in others)
        if others and (apart or (rank == -1 and min(others) >= 0 and max(others) > 1)):
            far.append(name)
    return far


def about_transform(values: np.ndarray, transform: str) -> Iterator[Note]:
    """Compare the transform that was asked for with what the raw values look like."""
    if transform == "none":
        if scale := preprocess.apparent_scale(values):
            yield Note(
                f"The values look like raw {scale}, not logarithms (the largest is "
                f"{np.nanmax(values):,.0f}), and are used as they are. Consider {_MENDS[scale]}.",
                "raw-values",
                hazard=True,
            )
        return
    if transform == "log2":
        yield Note("The values were transformed to log2(1 + value).", "transform")
        if negative := np.count_nonzero(values < 0):
            sentence = f"{counted(negative, 'negative value')} counted as 0 in the logarithm."
            yield Note(sentence, "negative-values")
    else:
        yield Note(
            "The counts were transformed to log2(1 + counts per million). Each training fold "
            "keeps the genes above 1 count per million in at least "
            f"{preprocess.DETECTED_SHARE:.0%} of its samples.",
            "transform",
        )
    if preprocess.looks_logged(values).all():
        yield Note(
            f"The largest value was only {np.nanmax(values):.3g}, so the values may have been "
            "logarithms already. If so, use transform='none'.",
            "logged-twice",
            hazard=True,
        )


def about_repeats(features: pd.Index) -> Iterator[Note]:
    """Name the features that have several columns."""
    repeated = features[features.duplicated()].unique()
    if len(repeated):
        yield Note(f"Repeated features were averaged: {listing(repeated)}.", "repeats")


def about_missing(values: np.ndarray, samples: pd.Index) -> Iterator[Note]:
    """Report missing values, and samples that have little else."""
    missing = np.isnan(values).sum(axis=1)
    if total := int(missing.sum()):
        share = f"{total / values.size:.1%}" if total >= values.size / 1000 else "under 0.1%"
        yield Note(
            f"Missing: {counted(total, 'value')} ({share}). Inside each fold, they are filled "
            "with the feature's mean in the training samples.",
            "missing-values",
        )
    sparse = samples[missing > values.shape[1] / 2]
    if len(sparse):
        sentence = f"More than half of the values are missing in {listing(sparse)}."
        yield Note(sentence, "sparse-samples", samples=sparse)


def about_placeholders(values: np.ndarray) -> Iterator[Note]:
    """Question a lowest or highest value such as -999 that is far from all the others."""
    for extreme in (np.fmin, np.fmax):
        value = extreme.reduce(values, axis=None)
        if value in _UNKNOWN and abs(value) >= 99:
            nearest = extreme.reduce(values, axis=None, where=values != value, initial=np.nan)
            if nearest / value < 0.5:
                yield Note(
                    f"{value:g} is used as a measurement in "
                    f"{counted(np.count_nonzero(values == value), 'cell')}, but it is a common "
                    'code for "missing". If it is one here, empty those cells.',
                    "placeholder",
                    hazard=True,
                )


def about_features(values: np.ndarray, features: pd.Index, levels: np.ndarray) -> Iterator[Note]:
    """Count constant features, and name those that are the label under another name."""
    classes = np.unique(levels, return_inverse=True)[1]
    lows = np.full((classes.max() + 1, values.shape[1]), np.nan)
    highs = lows.copy()
    for block in preprocess.row_blocks(*values.shape):  # A whole class would be a large copy.
        for code in np.unique(classes[block]):
            rows = values[block][classes[block] == code]
            lows[code] = np.fmin(lows[code], np.fmin.reduce(rows))
            highs[code] = np.fmax(highs[code], np.fmax.reduce(rows))
    varies = np.fmax.reduce(highs) > np.fmin.reduce(lows)
    if not varies.any():
        raise ValueError("Every feature is constant, so there is nothing to learn from.")
    if constant := np.count_nonzero(~varies):
        sentence = f"Constant or empty, and so never selected: {counted(constant, 'feature')}."
        yield Note(sentence, "constant-features")
    copies = []
    for column in np.flatnonzero(varies & ~(highs > lows).any(axis=0)):
        known = values[~np.isnan(values[:, column]), column]
        # A gene seen in one or two samples can agree with a small class by luck.
        minority = len(known) - np.unique(known, return_counts=True)[1].max()
        if minority >= 3 and len(known) > len(values) / 2:
            copies.append(features[column])
    if copies:
        yield Note(
            f"The label seems to be among the features: the class alone fixes the value of "
            f"{listing(copies)}. Scores will be too good unless such columns are removed.",
            "label-among-features",
            hazard=True,
        )


def about_left_out(left_out: pd.DataFrame) -> Iterator[Note]:
    """Count the samples that are left out, by reason."""
    for reason, samples in left_out.groupby("reason", sort=False)["sample"]:
        sentence = f"Left out, {reason}: {counted(len(samples), 'sample')} ({listing(samples, 5)})."
        yield Note(sentence, "left-out", reason in (NO_ROW, NO_COLUMN, BLANK), samples)


def about_groups(groups: pd.Series, unknown: pd.Index) -> Iterator[Note]:
    """Count the patients, and name the samples for which none was given."""
    if len(unknown):
        sentence = f"No group is given for {listing(unknown)}: each counts as its own patient."
        yield Note(sentence, "no-group", hazard=True, samples=unknown)
    yield Note(f"The samples are in {groups.nunique():,} groups, which no fold splits.", "groups")


def about_batches(batches: pd.Series, codes: np.ndarray) -> Iterator[Note]:
    """Name the batches, and those whose own mean says little, or takes the grade with it."""
    sizes = batches.value_counts(sort=False)
    sentence = f"The batches are {listing(sizes.index)}. Each is standardised inside the folds."
    yield Note(sentence, "batches")
    small = sizes.index[sizes < 10]
    if len(small):
        sentence = f"Batch {listing(small)} has fewer than ten samples, so its correction is rough."
        yield Note(sentence, "small-batch", hazard=True)
    n_classes = pd.Series(codes, batches.index).groupby(batches, sort=False).nunique()
    pure = n_classes.index[n_classes < 2]
    if len(pure):
        yield Note(
            f"Batch {listing(pure)} holds one class only, so its batch and its grade cannot be "
            "told apart: correcting for the one removes the other.",
            "one-class-batch",
            hazard=True,
        )


def about_quality(quality: pd.DataFrame) -> Iterator[Note]:
    """Name the outliers and the duplicates in the table of `Cohort.quality`."""
    outliers = quality.index[quality["outlier"]]
    if len(outliers):
        yield Note(
            f"Unlike all the others: {counted(len(outliers), 'sample')} ({listing(outliers)}). "
            "A failed assay, or values on another scale, can spoil a whole model. Nothing was "
            f"dropped. {_HOW_TO_DROP} If they come from another laboratory or array, give batch.",
            "outliers",
            hazard=True,
            samples=outliers,
        )
    originals = quality["duplicate_of"].dropna()
    if len(originals):
        yield Note(
            f"Some samples have nearly or fully identical values ({_pairs(originals)}), so one "
            "can be tested after training on the other, and scores will be too good. Give both "
            "the same patient in the column that group names, or leave out one of each pair. "
            f"{_HOW_TO_DROP}",
            "duplicates",
            hazard=True,
            samples=dict.fromkeys([*originals, *originals.index]),
        )


def about_shared(same: pd.Series, namesakes: pd.Series) -> Iterator[Note]:
    """Name a pool's samples that have a patient, or only an id, in common with another study's."""
    if len(same):
        yield Note(
            f"The studies share patients: both the ids and the values match ({_pairs(same)}). "
            "No fold splits such a patient.",
            "shared-patients",
            samples=dict.fromkeys([*same, *same.index]),
        )
    if len(namesakes):
        yield Note(
            f"The studies share ids, but the values do not show the same samples "
            f"({_pairs(namesakes)}), so these count as different patients. If they are, give "
            f"them different ids. If not, scores will be too good: keep one of each pair. "
            f"{_HOW_TO_DROP}",
            "shared-ids",
            hazard=True,
            samples=dict.fromkeys([*namesakes, *namesakes.index]),
        )


def _pairs(earlier: pd.Series) -> str:
    shown = "; ".join(f"'{first}' and '{later}'" for later, first in earlier.head(4).items())
    return shown if len(earlier) <= 4 else f"{shown}; {counted(len(earlier), 'pair')} in all"
