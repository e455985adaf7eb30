"""The cohort: the one form in which data reach the protocol."""

import hashlib
import json
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import counted, fold, is_missing, listing, text
from ordlib.cohort import findings, joining
from ordlib.cohort.findings import Finding
from ordlib.scales.ordering import Arrangement, arrange

SMALLEST_CLASS = 3
LEFT_OUT = "(left out)"


class Cohort:
    """Expression profiles with ordered labels.

    Parameters
    ----------
    expression : DataFrame or 2-D array
        Samples in rows, features in columns. Missing values are allowed. A feature that is named
        twice becomes the mean of its columns; a sample that is named twice is an error.
    labels : Series or 1-D array
        A Series is joined to a DataFrame by sample id; anything else goes by position. Samples
        without a label are left out.
    order : list or str, optional
        The classes from lowest to highest. Not needed for numbers, ordered categoricals and the
        scales that `ordlib.scales` knows.
    groups : Series or 1-D array, optional
        The patient of each sample. Folds keep a group together.
    merge, drop : optional
        Classes to join (``"3+4"``) or to leave out (``"normal"``); see `ordlib.scales.arrange`.
    transform : {"none", "log2", "log-cpm"}
        See `ordlib.preprocess.transform`.

    Attributes
    ----------
    expression : DataFrame
        The transformed values as float64, with ids and feature names as text.
    labels : Series
        An ordered categorical whose categories are the whole scale, gaps included.
    groups : Series or None
    transform : str
    notes : list of str
        What was found and done, in sentences. Hazards are also issued as warnings.
    spellings : DataFrame
        Each raw ``spelling`` of the label, the ``class`` it went to, and its count of ``samples``.
    left_out : DataFrame
        Each ``sample`` that is not in the cohort, and the ``reason``.

    Examples
    --------
    >>> values = np.random.default_rng(0).normal(size=(10, 4))
    >>> Cohort(values, ["high", "Low", "medium"] * 3 + ["N/A"])
    <Cohort: 9 samples x 4 features; low (3) < medium (3) < high (3); 1 left out>
    """

    def __init__(
        self,
        expression: Any,
        labels: Any,
        order: Any = None,
        groups: Any = None,
        *,
        merge: Any = None,
        drop: Any = None,
        transform: str = "none",
    ) -> None:
        self.transform = preprocess.transform_name(transform)
        self.notes: list[str] = []
        by_id = isinstance(expression, pd.DataFrame)
        table = expression if by_id else _named(expression, labels)
        by_id |= isinstance(labels, pd.Series) and table.index.equals(labels.index)
        if table.empty:
            raise ValueError(f"The expression is empty: its shape is {table.shape}.")
        ids, features = joining.sample_ids(table.index, "the expression"), _features(table)
        raw, unmeasured = joining.join(labels, ids, "labels", by_id)
        values = joining.numbers(table)

        reasons = dict.fromkeys(ids.difference(raw.index, sort=False), "not in the sample sheet")
        reasons |= dict.fromkeys(unmeasured, "not in the expression matrix")
        blank = raw.index.intersection(ids[np.isnan(values).all(axis=1)], sort=False)
        if len(blank) == len(raw):
            raise ValueError("The expression has no values for any sample that has a label.")
        reasons |= dict.fromkeys(blank, "every value is missing")
        raw = raw.drop(blank)
        arranged = arrange(raw, order, merge, drop)
        _refuse_rare_classes(arranged, raw.index)
        reasons |= _unlabelled(arranged, raw.index)
        self.left_out = pd.DataFrame(reasons.items(), columns=["sample", "reason"], dtype="str")
        self.spellings = _spellings(arranged)
        self.note(*findings.about_scale(arranged), *_about_left_out(self.left_out))

        kept = arranged.codes >= 0
        samples = raw.index[kept].rename("sample")
        self.labels = pd.Series(
            pd.Categorical.from_codes(arranged.codes[kept], arranged.classes, ordered=True),
            index=samples,
            name=text(raw.name) or "label",
        )
        self.groups = None if groups is None else self._groups(groups, ids, by_id)

        # The one copy: in row order, and safe from later changes to the caller's matrix.
        values = np.ascontiguousarray(values[ids.get_indexer(samples)])
        joining.refuse_infinite(values, samples, features)
        if len(repeated := features[features.duplicated()].unique()):
            self.note(Finding(f"Repeated features were averaged: {listing(repeated)}."))
            values, features = preprocess.average_repeats(values, features)
        self.note(
            *findings.about_missing(values, samples),
            *findings.about_placeholders(values),
            *findings.about_features(values, features, arranged.levels[kept]),
            *findings.about_twins(values, samples, self.groups),
        )
        about_values = list(findings.about_transform(values, self.transform))
        preprocess.transform_in_place(values, self.transform, samples, features)
        self.note(*about_values)
        self.expression = pd.DataFrame(values, samples, features, copy=False)

    @property
    def classes(self) -> list[Any]:
        """The whole scale, lowest first."""
        return self.labels.cat.categories.tolist()

    @property
    def codes(self) -> np.ndarray:
        """Each sample's position in `classes`."""
        return self.labels.cat.codes.to_numpy(dtype=np.intp)

    @property
    def detection_limit(self) -> float | None:
        """For counts, the transformed value above which a gene is detected; otherwise None."""
        return preprocess.DETECTION_LIMIT if self.transform == "log-cpm" else None

    def fingerprint(self) -> str:
        """Return a SHA-256 of the values, ids, features, labels, order, groups and transform."""
        description = [
            self.expression.index.tolist(),
            self.expression.columns.tolist(),
            self.classes,
            self.codes.tolist(),
            None if self.groups is None else self.groups.tolist(),
            self.transform,
        ]
        digest = hashlib.sha256(json.dumps(description).encode())
        for row in self.expression.to_numpy():
            # NaN and zero each have several bit patterns.
            digest.update(np.where(np.isnan(row), np.inf, row + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()

    def note(self, *found: Finding) -> None:
        """Add findings to `notes`, and warn of those that are hazards."""
        for sentence, hazard in found:
            self.notes.append(sentence)
            if hazard:
                warnings.warn(sentence, stacklevel=3)

    def __repr__(self) -> str:
        sizes = self.labels.value_counts(sort=False)
        n_samples, n_features = self.expression.shape
        parts = [
            f"{counted(n_samples, 'sample')} x {counted(n_features, 'feature')}",
            " < ".join(f"{name} ({size})" for name, size in sizes.items()),
            "" if self.groups is None else counted(self.groups.nunique(), "group"),
            "" if self.transform == "none" else self.transform,
            f"{len(self.left_out)} left out" if len(self.left_out) else "",
        ]
        return f"<Cohort: {'; '.join(filter(None, parts))}>"

    def _groups(self, groups: Any, ids: pd.Index, by_id: bool) -> pd.Series:
        raw = joining.join(groups, ids, "groups", by_id)[0]
        first_spelling: dict[str, str] = {}
        owners, unknown = [], []
        for sample, group in raw.astype(object).reindex(self.labels.index).items():
            if is_missing(group):
                unknown.append(sample)
                owners.append(f"({sample} alone)")
            else:
                owners.append(first_spelling.setdefault(fold(group), text(group)))
        joined = pd.Series(owners, self.labels.index, dtype="str", name=text(raw.name) or "group")
        spread = joined.groupby(self.labels, observed=True).nunique()
        if len(lonely := spread.index[spread < 2]):
            raise ValueError(
                f"All samples of class {listing(lonely)} are in one group, so no fold can both "
                "train and test on it. Groups should be patients; or merge or drop the class."
            )
        if unknown:
            sentence = f"No group is given for {listing(unknown)}: each counts as its own patient."
            self.note(Finding(sentence, hazard=True))
        self.note(Finding(f"The samples are in {len(set(owners)):,} groups, which no fold splits."))
        return joined


def _named(expression: Any, labels: Any) -> pd.DataFrame:
    """Give a bare matrix its names; the samples take those of the labels, if they have any."""
    values = np.asarray(expression)
    if values.ndim != 2:
        raise ValueError(
            "The expression must be a DataFrame or a 2-D array, with samples in rows. "
            "To read files, use ordlib.read_cohort."
        )
    named = isinstance(labels, pd.Series) and len(labels) == len(values) and labels.index.is_unique
    return pd.DataFrame(values, labels.index if named else None, copy=False)


def _features(table: pd.DataFrame) -> pd.Index:
    features = joining.names(table.columns)
    if "" in features:
        place = features.tolist().index("") + 1
        raise ValueError(f"Feature number {place} has no name. Give it one, or remove it.")
    return features.rename("feature")


def _refuse_rare_classes(labels: Arrangement, ids: pd.Index) -> None:
    used, sizes = np.unique(labels.codes[labels.codes >= 0], return_counts=True)
    names = [labels.classes[code] for code in used]
    if len(used) < 2:
        spellings = np.unique(np.array(labels.spellings)[labels.codes >= 0])
        raise ValueError(
            f"All samples are in one class, {listing(names)}, and at least two are needed."
            + (f" To keep {listing(spellings)} apart, list them in order." * (len(spellings) > 1))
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


def _unlabelled(labels: Arrangement, ids: pd.Index) -> dict[str, str]:
    reasons = {}
    for sample, spelling, code in zip(ids, labels.spellings, labels.codes, strict=True):
        if spelling in labels.dropped:
            reasons[sample] = f"label '{spelling}' dropped on request"
        elif code < 0:
            reasons[sample] = f"no label ('{spelling}')" if spelling else "no label"
    return reasons


def _spellings(labels: Arrangement) -> pd.DataFrame:
    table = pd.DataFrame({"code": labels.codes % (len(labels.classes) + 1)})
    counts = table.assign(spelling=labels.spellings).groupby(["code", "spelling"]).size()
    names = [*labels.classes, LEFT_OUT]
    rows = [(spelling, names[code], size) for (code, spelling), size in counts.items()]
    return pd.DataFrame(rows, columns=["spelling", "class", "samples"])


def _about_left_out(left_out: pd.DataFrame) -> Iterable[Finding]:
    for reason, samples in left_out.groupby("reason", sort=False)["sample"]:
        sentence = f"Left out, {reason}: {counted(len(samples), 'sample')} ({listing(samples, 5)})."
        yield Finding(sentence, hazard=str(reason).startswith(("not in", "every")))
