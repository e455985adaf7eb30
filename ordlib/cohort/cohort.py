"""The cohort: the one form in which data reach the protocol."""

import copy
import hashlib
import json
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import genes as gene_names
from ordlib import preprocess
from ordlib._plumbing.text import as_list, counted, listing, text
from ordlib.cohort import findings, joining
from ordlib.cohort import labels as labelling
from ordlib.cohort import sheet as sheets
from ordlib.cohort.findings import Finding
from ordlib.genes.naming import annotation_table
from ordlib.notes import Note, warn
from ordlib.scales.ordering import Arrangement, arrange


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
    sheet : DataFrame, optional
        What else is known of the samples, joined as the labels are.
    keep : str, list or dict, optional
        Use only the samples whose row of the sheet meets these conditions, as in
        ``"sample_type=Primary Tumor"`` or ``"site=lung|liver,treated!=yes"``.
    batch : str or Series, optional
        A column of the sheet, or each sample's batch. Batches are standardised inside the folds.
    symbols, annotation : optional
        The file's own symbols, and a platform's name or a Series from ids to genes. See
        `ordlib.genes.symbols`.

    Attributes
    ----------
    expression : DataFrame
        The transformed values as float64, with ids and feature names as text.
    labels : Series
        An ordered categorical whose categories are the whole scale, gaps included.
    groups, batches : Series or None
    sheet : DataFrame
        A row for each sample. It has no columns if none was given.
    library, depths : Series or None
        For "log-cpm": each counted gene's share of all reads, and each sample's number of reads.
        A subset of the genes leaves both as they are.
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
        sheet: pd.DataFrame | None = None,
        keep: Any = None,
        batch: Any = None,
        symbols: Any = None,
        annotation: Any = None,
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
        self._naming = symbols, (annotated := annotation_table(annotation))
        known = features if annotated is None else joining.names(annotated.keys())
        if not features.isin(known).any():
            raise ValueError(
                f"The annotation is for ids like {listing(known[:3])}, and has none of the "
                f"features, which are named like {listing(features, 3)}."
            )

        reasons = dict.fromkeys(ids.difference(raw.index, sort=False), "not in the sample sheet")
        reasons |= dict.fromkeys(unmeasured, "not in the expression matrix")
        own_sheet = _rows(sheet, ids, by_id)
        if as_list(keep):
            wanted = sheets.kept(own_sheet, keep).reindex(raw.index, fill_value=False)
            if not wanted.any():
                raise ValueError(f"keep={keep!r} leaves no samples. Loosen it.")
            reasons |= dict.fromkeys(raw.index[~wanted], "excluded by keep")
            raw = raw[wanted]
        blank = raw.index.intersection(ids[np.isnan(values).all(axis=1)], sort=False)
        if len(blank) == len(raw):
            raise ValueError("The expression has no values for any sample that has a label.")
        reasons |= dict.fromkeys(blank, "every value is missing")
        raw = raw.drop(blank)
        arranged = arrange(raw, order, merge, drop)
        labelling.refuse_rare_classes(arranged, raw.index)
        reasons |= labelling.unlabelled(arranged, raw.index)
        self.left_out = pd.DataFrame(reasons.items(), columns=["sample", "reason"], dtype="str")
        self.spellings = labelling.spellings(arranged)
        self.note(*findings.about_scale(arranged), *findings.about_left_out(self.left_out))

        kept = arranged.codes >= 0
        samples = raw.index[kept].rename("sample")
        classes = pd.Categorical.from_codes(arranged.codes[kept], arranged.classes, ordered=True)
        self.labels = pd.Series(classes, samples, name=text(raw.name) or "label")
        own_sheet = own_sheet.reindex(samples)
        self.sheet = sheets.typed(own_sheet)
        self.groups = None if groups is None else self._groups(groups, ids, by_id)
        self.batches = None
        if isinstance(batch, str) and batch:
            self.batches = self._batches(sheets.column(own_sheet, batch, "batch"))
        elif batch is not None and not isinstance(batch, str):
            self.batches = self._batches(joining.join(batch, ids, "batches", by_id)[0])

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
        counts = self.transform == "log-cpm"
        self.depths = pd.Series(map(np.nansum, values), samples, name="reads") if counts else None
        preprocess.transform_in_place(values, self.transform, samples, features)
        self.note(*about_values)
        self.library = None
        if counts:
            reads = sum(np.nan_to_num(np.exp2(row) - 1) for row in values)
            self.library = pd.Series(reads / np.sum(reads), features, name="share")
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

    @cached_property
    def symbols(self) -> pd.Series:
        """Each feature's current gene symbol, by id; the id itself where none is known."""
        return gene_names.symbols(self.expression.columns, *self._naming)

    def subset(self, samples: Any = None, genes: Any = None) -> Self:
        """Return some of the samples or genes, on the same scale, with the values as they are.

        Parameters
        ----------
        samples : optional
            Ids, or a truth value for each sample. Whole numbers are positions, unless the ids are
            such numbers. Any mix of classes will do: only a study or training needs them all.
        genes : list or str, optional
            Ids or symbols. A symbol brings all of its probes.
        """
        ids, features = self.labels.index, self.expression.columns
        rows = np.arange(len(ids)) if samples is None else _places(samples, ids)
        if genes is not None:
            wanted = joining.names(as_list(genes))
            found = gene_names.match(wanted, features, None, self.symbols)
            if len(absent := wanted.difference(found["gene"], sort=False)):
                raise ValueError(f"These genes are not in the cohort: {listing(absent, 20)}.")
            found = found.set_index("gene").loc[wanted]
            features = pd.Index(found["feature"].unique(), name="feature")
        if not len(rows) or features.empty:
            raise ValueError("A subset needs at least one sample and one gene.")
        names = ("labels", "groups", "batches", "sheet", "depths")
        wholes = {name: whole for name in names if (whole := getattr(self, name)) is not None}
        parts = {name: whole.iloc[rows] for name, whole in wholes.items()}
        parts["symbols"] = self.symbols[features]
        part = self._with(self.expression.iloc[rows][features], **parts)
        part.notes.append(
            f"This is a subset: {len(rows):,} of {counted(len(ids), 'sample')}, and "
            f"{len(features):,} of {counted(len(self.symbols), 'feature')}."
        )
        return part

    def by_symbol(self) -> Self:
        """Return the cohort with a column for each current symbol: the mean of its features.

        Probes of several genes are left out. So are ids without a symbol, unless few have one.
        """
        named = gene_names.single(self.symbols)
        values, names = preprocess.average_repeats(
            np.array(self.expression[named.index], order="C"), pd.Index(named, name="feature")
        )
        table = pd.DataFrame(values, self.labels.index, names, copy=False)
        joined = self._with(table, symbols=pd.Series(names, names, name="symbol"))
        joined.notes.append(
            f"{counted(len(named), 'feature')} became {counted(len(names), 'gene')}, by symbol. "
            f"{len(self.symbols) - len(named):,} with no single gene were left out."
        )
        return joined

    def associations(self) -> pd.DataFrame:
        """Tell how strongly each column of the sheet goes with the label, strongest first.

        With groups, each patient counts once, by their first sample. Gaps are left out.

        Returns
        -------
        DataFrame
            By column: its ``kind``; the ``samples`` that have it; its ``strength`` from 0 to 1
            (Spearman's correlation for numbers, and its like from Kruskal and Wallis's test for
            categories); the quadratic ``kappa`` of calling each sample by the mean grade of the
            others in its category or fifth; ``p``, and Holm's ``adjusted_p``.
        """
        table = self.sheet.drop(columns=self.labels.name, errors="ignore")
        if self.batches is not None:
            table[self.batches.name] = self.batches
        first = slice(None) if self.groups is None else ~self.groups.duplicated().to_numpy()
        return sheets.associations(table[first], self.codes[first])

    def _refuse_untrainable(self) -> None:
        """Repeat the checks on the classes, which a subset has not passed."""
        labelling.refuse_rare_classes(self._arranged(), self.labels.index)
        if self.groups is not None:
            labelling.refuse_lonely_classes(self.labels, self.groups)

    def fingerprint(self) -> str:
        """Return a SHA-256 of the values, ids, labels, order, groups, transform and batches."""
        description = [
            self.expression.index.tolist(),
            self.expression.columns.tolist(),
            self.classes,
            self.codes.tolist(),
            None if self.groups is None else self.groups.tolist(),
            self.transform,
            *([] if self.batches is None else [self.batches.tolist()]),
        ]
        digest = hashlib.sha256(json.dumps(description).encode())
        for row in self.expression.to_numpy():
            # NaN and zero each have several bit patterns.
            digest.update(np.where(np.isnan(row), np.inf, row + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()

    def note(self, *found: Note) -> None:
        """Add findings to `notes`, and warn of those that are hazards."""
        self.notes += found
        warn(found)

    def __repr__(self) -> str:
        sizes = self.labels.value_counts(sort=False)
        n_samples, n_features = self.expression.shape
        parts = [
            f"{counted(n_samples, 'sample')} x {counted(n_features, 'feature')}",
            " < ".join(f"{name} ({size})" for name, size in sizes.items()),
            "" if self.groups is None else counted(self.groups.nunique(), "group"),
            "" if self.batches is None else f"{self.batches.nunique()} batches",
            "" if self.transform == "none" else self.transform,
            f"{len(self.left_out)} left out" if len(self.left_out) else "",
        ]
        return f"<Cohort: {'; '.join(filter(None, parts))}>"

    def _with(self, expression: pd.DataFrame, **changed: Any) -> Self:
        """Return a copy with values that are transformed already, and other attributes."""
        other = copy.copy(self)
        vars(other).update({"notes": list(self.notes)} | changed)
        values = np.ascontiguousarray(expression, np.float64)
        features = expression.columns.rename("feature")
        other.expression = pd.DataFrame(values, expression.index, features, copy=False)
        if not expression.index.equals(self.labels.index):
            other.spellings = labelling.spellings(other._arranged())
        return other

    def _arranged(self) -> Arrangement:
        names = [text(label) for label in self.labels]
        return Arrangement(self.classes, self.codes, self.codes, names, set(), "given")

    def _groups(self, groups: Any, ids: pd.Index, by_id: bool) -> pd.Series:
        raw = joining.join(groups, ids, "groups", by_id)[0].astype(object)
        named = labelling.named_alike(raw.reindex(self.labels.index), "group")
        joined = named.fillna("(" + named.index.to_series() + " alone)")
        labelling.refuse_lonely_classes(self.labels, joined)
        if len(unknown := named.index[named.isna()]):
            sentence = f"No group is given for {listing(unknown)}: each counts as its own patient."
            self.note(Finding(sentence, hazard=True))
        self.note(Finding(f"The samples are in {joined.nunique():,} groups, which no fold splits."))
        return joined

    def _batches(self, raw: pd.Series) -> pd.Series:
        batches = labelling.named_alike(raw.astype(object).reindex(self.labels.index), "batch")
        if len(unknown := batches.index[batches.isna()]):
            raise ValueError(
                f"No batch is given for {listing(unknown)}. Fill it in, or leave them out."
            )
        self.note(*findings.about_batches(batches, self.codes))
        return batches


def _rows(sheet: Any, ids: pd.Index, by_id: bool) -> pd.DataFrame:
    """Return the sheet's rows for those of the ids that have one."""
    if sheet is None:
        return pd.DataFrame(index=ids)
    if not isinstance(sheet, pd.DataFrame):
        raise ValueError("sheet must be a DataFrame. To read files, use ordlib.read_cohort.")
    places = joining.join(pd.Series(range(len(sheet)), sheet.index), ids, "sheet's rows", by_id)[0]
    return sheet.iloc[places.to_numpy()].set_axis(places.index)


def _places(samples: Any, ids: pd.Index) -> np.ndarray:
    """Return the positions of the samples that `Cohort.subset` was given."""
    if isinstance(samples, slice):
        return np.arange(len(ids))[samples]
    given = pd.Series(as_list(samples))
    if given.dtype == bool:
        mask = joining.join(samples, ids, "truth values", by_id=True)[0]
        return np.flatnonzero(mask.reindex(ids, fill_value=False))
    numbered = ids.str.fullmatch(r"0|[1-9]\d*").all()
    known = pd.RangeIndex(len(ids)) if given.dtype.kind in "iu" and not numbered else ids
    places = known.get_indexer(joining.names(given) if known is ids else given)
    if (places < 0).any() or given.duplicated().any():
        wrong = given[(places < 0) | given.duplicated()]
        raise ValueError(f"These samples are not in the cohort, or named twice: {listing(wrong)}.")
    return places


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
