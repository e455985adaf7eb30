"""What the owner of a cohort should know before trusting a result from it."""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import counted, fold, listing
from ordlib.notes import Note
from ordlib.scales.known import level
from ordlib.scales.ordering import Arrangement

_UNKNOWN = (-9999, -999, -99, -9, 9, 88, 98, 99, 888, 999, 9999)


class Finding(Note):
    """A note without a code."""

    def __new__(cls, sentence: str, hazard: bool = False) -> "Finding":
        """Make the note."""
        return super().__new__(cls, sentence, hazard=hazard)


def about_scale(labels: Arrangement) -> Iterator[Finding]:
    """Say which order is used, and question codes that may not be levels at all."""
    source = "as given" if labels.scale == "given" else f"recognised as {labels.scale}"
    yield Finding(f"The order of the classes is {' < '.join(map(str, labels.classes))} ({source}).")
    used = np.unique(labels.codes[labels.codes >= 0])
    if empty := [name for code, name in enumerate(labels.classes) if code not in used]:
        yield Finding(f"No sample is in {listing(empty)}; distances still count the whole scale.")
    far = _unknown_codes([labels.classes[code] for code in used])
    if far and labels.scale not in ("given", "Gleason"):
        yield Finding(
            f"The label {listing(far)} is used as a class, but it is a common code for "
            f'"unknown". If it is one here, leave it out with drop="{far[0]}".',
            hazard=True,
        )
    numeric = labels.scale == "numbers" and not isinstance(labels.classes[0], str)
    if numeric and len(set(np.diff(labels.classes).round(9))) > 1:
        yield Finding("The classes are unevenly spaced numbers, but count as one step apart.")
    left_out = {fold(key) for key, at in zip(labels.spellings, labels.codes, strict=True) if at < 0}
    if labels.scale == "low to high" and "none" in left_out - set(map(fold, labels.dropped)):
        yield Finding(
            "The label 'none' was read as missing. If it is the lowest class, name it in order.",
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


def about_transform(values: np.ndarray, transform: str) -> Iterator[Finding]:
    """Compare the transform that was asked for with what the raw values look like."""
    scale = preprocess.apparent_scale(values)
    if transform == "none" and scale:
        mend = "transform='log2'"
        if scale == "counts":
            mend = f"transform='log-cpm' for sequencing counts, or {mend} for intensities"
        yield Finding(
            f"The values look like raw {scale}, not logarithms (the largest is "
            f"{np.nanmax(values):,.0f}), and are used as they are. Consider {mend}.",
            hazard=True,
        )
    if transform == "none":
        return
    if transform == "log2":
        yield Finding("The values were transformed to log2(1 + value).")
        if negative := np.count_nonzero(values < 0):
            yield Finding(f"{counted(negative, 'negative value')} counted as 0 in the logarithm.")
    else:
        yield Finding(
            "The counts were transformed to log2(1 + counts per million). Each training fold "
            "keeps the genes above 1 count per million in at least "
            f"{preprocess.DETECTED_SHARE:.0%} of its samples."
        )
    if (largest := np.nanmax(values)) < 30 and np.nanmax(values % 1) > 0:
        yield Finding(
            f"The largest value was only {largest:.3g}, so the values may have been logarithms "
            "already. If so, use transform='none'.",
            hazard=True,
        )


def about_missing(values: np.ndarray, samples: pd.Index) -> Iterator[Finding]:
    """Report missing values, and samples that have little else."""
    missing = np.isnan(values).sum(axis=1)
    if total := int(missing.sum()):
        share = f"{total / values.size:.1%}" if total >= values.size / 1000 else "under 0.1%"
        yield Finding(
            f"Missing: {counted(total, 'value')} ({share}). Inside each fold, they are filled "
            "with the feature's mean in the training samples."
        )
    if (sparse := missing > values.shape[1] / 2).any():
        yield Finding(f"More than half of the values are missing in {listing(samples[sparse])}.")


def about_placeholders(values: np.ndarray) -> Iterator[Finding]:
    """Question a lowest or highest value such as -999 that is far from all the others."""
    for extreme in (np.fmin, np.fmax):
        value = extreme.reduce(values, axis=None)
        if value in _UNKNOWN and abs(value) >= 99:
            nearest = extreme.reduce(values, axis=None, where=values != value, initial=np.nan)
            if nearest / value < 0.5:
                yield Finding(
                    f"{value:g} is used as a measurement in "
                    f"{counted(np.count_nonzero(values == value), 'cell')}, but it is a common "
                    'code for "missing". If it is one here, empty those cells.',
                    hazard=True,
                )


def about_features(values: np.ndarray, features: pd.Index, levels: np.ndarray) -> Iterator[Finding]:
    """Count constant features, and name those that are the label under another name."""
    lows, highs = [], []
    for one in np.unique(levels):
        members = (levels == one)[:, None]  # a mask, since indexing would copy the class
        lows.append(np.fmin.reduce(values, where=members, initial=np.nan))
        highs.append(np.fmax.reduce(values, where=members, initial=np.nan))
    varies = np.fmax.reduce(highs) > np.fmin.reduce(lows)
    if not varies.any():
        raise ValueError("Every feature is constant, so there is nothing to learn from.")
    if constant := np.count_nonzero(~varies):
        yield Finding(f"Constant or empty, and so never selected: {counted(constant, 'feature')}.")
    copies = []
    for column in np.flatnonzero(varies & ~(np.array(highs) > np.array(lows)).any(axis=0)):
        known = values[~np.isnan(values[:, column]), column]
        # A gene seen in one or two samples can agree with a small class by luck.
        minority = len(known) - np.unique(known, return_counts=True)[1].max()
        if minority >= 3 and len(known) > len(values) / 2:
            copies.append(features[column])
    if copies:
        yield Finding(
            f"The label seems to be among the features: the class alone fixes the value of "
            f"{listing(copies)}. Scores will be too good unless such columns are removed.",
            hazard=True,
        )


def about_twins(
    values: np.ndarray, samples: pd.Index, groups: pd.Series | None
) -> Iterator[Finding]:
    """Name identical samples that the folds could put on both sides."""
    if values.shape[1] < 20:  # with few features, equal rows are no surprise
        return
    owners = samples if groups is None else groups
    first: dict[bytes, tuple[str, str]] = {}
    twins = []
    for sample, owner, row in zip(samples, owners, values, strict=True):
        twin, its_owner = first.setdefault(hashlib.sha1(row.data).digest(), (sample, owner))
        if its_owner != owner:
            twins.append(f"{twin} = {sample}")
    if twins:
        yield Finding(
            f"Some samples have identical values ({listing(twins, 4)}), so one can be tested "
            "after training on the other. Remove one of each pair, or give them one group.",
            hazard=True,
        )


def about_left_out(left_out: pd.DataFrame) -> Iterator[Finding]:
    """Count the samples that are left out, by reason."""
    for reason, samples in left_out.groupby("reason", sort=False)["sample"]:
        sentence = f"Left out, {reason}: {counted(len(samples), 'sample')} ({listing(samples, 5)})."
        yield Finding(sentence, hazard=str(reason).startswith(("not in", "every")))


def about_batches(batches: pd.Series, codes: np.ndarray) -> Iterator[Finding]:
    """Name the batches, and those whose own mean says little, or takes the grade with it."""
    sizes = batches.value_counts(sort=False)
    yield Finding(f"The batches are {listing(sizes.index)}. Each is standardised inside the folds.")
    if len(small := sizes.index[sizes < 10]):
        yield Finding(
            f"Batch {listing(small)} has fewer than ten samples, so its correction is rough.",
            hazard=True,
        )
    n_classes = pd.Series(codes, batches.index).groupby(batches, sort=False).nunique()
    if len(pure := n_classes.index[n_classes < 2]):
        yield Finding(
            f"Batch {listing(pure)} holds one class only, so its batch and its grade cannot be "
            "told apart: correcting for the one removes the other.",
            hazard=True,
        )
