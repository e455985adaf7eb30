"""The cohort: the one form in which data reach the protocol."""

import copy
import hashlib
import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import genes as gene_names
from ordlib import preprocess
from ordlib._plumbing.display import card
from ordlib._plumbing.text import as_list, counted, listing, text
from ordlib.cohort import findings, intake, joining, quality
from ordlib.cohort import sheet as sheets
from ordlib.notes import Note, cautions, warn
from ordlib.scales import arrange

# The attributes that have a row for each sample, or are None.
_BY_SAMPLE = ("labels", "groups", "batches", "strata", "studies", "sheet", "depths", "_checks")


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
    for_training : bool
        False allows classes of one or two samples, in a cohort that only tests a model.

    Attributes
    ----------
    expression : DataFrame
        The transformed values as float64, with ids and feature names as text.
    labels : Series
        An ordered categorical whose categories are the whole scale, gaps included.
    scale : str
        What the labels count, such as ``"stage"`` or ``"T category"``; empty if they do not say.
    groups, batches : Series or None
    studies : Series or None
        In a pool, each sample's study, which is then its batch too.
    strata : Series or None
        What is standardised apart: the batches or, in a pool, each study's own (``study/batch``).
    sheet : DataFrame
        A row for each sample. It has no columns if none was given.
    library, depths : Series or None
        For "log-cpm": each counted gene's share of all reads, and each sample's number of reads.
        A subset of the genes leaves both as they are.
    transform : str
    transforms : dict
        In a pool, the transform of each study, by its name.
    source : str
        The name of the file or the data set, if there is one.
    notes : list of str
        What was found and done, in sentences. The `cautions` are also issued as warnings.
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
        for_training: bool = True,
    ) -> None:
        self.transform = preprocess.transform_name(transform)
        self.transforms: dict[str, str] = {}
        self.studies: pd.Series | None = None
        self.source = ""
        table, by_id = intake.named(expression, labels)
        ids = table.index
        sheet = intake.sheet_rows(sheet, ids, by_id)
        raw, unmeasured = joining.join(labels, ids, "labels", by_id)
        table = pd.DataFrame(joining.numbers(table), ids, table.columns, copy=False)
        raw, reasons = intake.usable(raw, unmeasured, table, sheet, keep)
        self._naming = symbols, intake.annotation_of(table.columns, annotation)

        arranged = arrange(raw, order, merge, drop)
        kept = arranged.codes >= 0
        samples = raw.index[kept].rename("sample")
        classes = pd.Categorical.from_codes(arranged.codes[kept], arranged.classes, ordered=True)
        self.labels = pd.Series(classes, samples, name=text(raw.name) or "label")
        self.scale = arranged.family
        self.spellings = intake.spellings(arranged.spellings, arranged.codes, arranged.classes)
        self.left_out = intake.left_out(reasons, arranged, raw.index)
        self.notes = [*findings.about_scale(arranged), *findings.about_left_out(self.left_out)]
        if not as_list(order):
            self.notes += findings.about_factor(raw)

        self.groups = None
        if groups is not None:
            cells = joining.join(groups, ids, "groups", by_id)[0]
            self.groups, about_groups = intake.patients(cells, samples)
            self.notes += about_groups
        if for_training:
            self._refuse_untrainable()
        sheet = sheet.reindex(samples)
        self.sheet = sheets.typed(sheet)
        self.notes += sheets.about_stray_text(self.sheet)
        self.batches = self.strata = intake.batches(batch, sheet, ids, by_id)

        self.expression, self.depths, about_values = intake.transformed(
            table, samples, arranged.levels[kept], self.transform
        )
        self.library = None if self.depths is None else intake.library(self.expression)
        self._checks = quality.check(self.expression, self.strata)
        self.notes += [*about_values, *self._about_samples()]
        warn(self.notes)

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

    @property
    def cautions(self) -> list[Note]:
        """The notes because of which results may be wrong."""
        return cautions(self.notes)

    @cached_property
    def symbols(self) -> pd.Series:
        """Each feature's current gene symbol, by id; the id itself where none is known."""
        return gene_names.symbols(self.expression.columns, *self._naming)

    def quality(self) -> pd.DataFrame:
        """Tell which samples are unlike all the others, and which seem to be there twice.

        Only the values are used, and each sample is judged within its batch. A subset keeps what
        was found in the whole cohort. ``docs/cohorts.md`` says how well the checks work.

        Returns
        -------
        DataFrame
            By sample: its ``distance`` from the others, which is 1 for a typical one; whether it
            is an ``outlier``; and ``duplicate_of``, the first sample with nearly the same values,
            which is missing if there is none or if both are of one named patient.

        Notes
        -----
        Both checks use a fixed random choice of up to 1,000 expressed genes. A batch of fewer than
        five samples is judged against the whole cohort.

        A sample's distance is the root mean square of its robust z-scores (from each gene's median
        and median absolute deviation), divided by that of the median sample. Above 3 + 10 / genes,
        it is an outlier.

        Duplicates are found by correlation. Genes are standardised within each batch, and up to ten
        principal components are shrunk to the size of the next, because tumours of one subtype
        share them. The threshold is 0.7, or 0.5 for samples of the same id, and rises where genes
        are few. With fewer than 20 genes, only samples of the same id are compared.

        Examples
        --------
        >>> cohort = Cohort(np.random.default_rng(0).normal(8, 1, (30, 100)), [1, 2, 3] * 10)
        >>> checks = cohort.quality()
        >>> cohort.subset(~checks["outlier"] & checks["duplicate_of"].isna())
        <Cohort: 30 samples x 100 features; 1 (10) < 2 (10) < 3 (10)>
        """
        originals = quality.earlier_twins(self._checks["original"], self._patients())
        return self._checks[["distance", "outlier"]].assign(duplicate_of=originals)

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
        rows = np.arange(len(ids)) if samples is None else joining.places(samples, ids)
        if genes is not None:
            wanted = joining.names(as_list(genes))
            found = gene_names.match(wanted, features, None, self.symbols)
            absent = wanted.difference(found["gene"], sort=False)
            if len(absent):
                raise ValueError(f"These genes are not in the cohort: {listing(absent, 20)}.")
            found = found.set_index("gene").loc[wanted]
            features = pd.Index(found["feature"].unique(), name="feature")
        part = self._take(rows, features)
        sentence = (
            f"This is a subset: {len(rows):,} of {counted(len(ids), 'sample')}, and "
            f"{len(features):,} of {counted(self.expression.shape[1], 'feature')}."
        )
        part.notes.append(Note(sentence, "subset"))
        return part

    def without(self, samples: Any) -> Self:
        """Return the cohort without some samples, which are then listed in `left_out`.

        Parameters
        ----------
        samples : list or str
            Ids, as a list or as ``"S01,S07"``. With none, the cohort itself is returned.
        """
        ids = self.labels.index
        whole = isinstance(samples, str) and samples in ids  # An id may have a comma in it.
        unwanted = joining.names([samples] if whole else as_list(samples)).unique()
        if unwanted.empty:
            return self
        rows = np.delete(np.arange(len(ids)), joining.places(unwanted, ids))
        part = self._take(rows, self.expression.columns)
        left_out = pd.DataFrame({"sample": unwanted, "reason": "on request"})
        part.left_out = pd.concat([self.left_out, left_out], ignore_index=True)
        part.note(*findings.about_left_out(left_out))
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
        sentence = (
            f"{counted(len(named), 'feature')} became {counted(len(names), 'gene')}, by symbol. "
            f"{len(self.symbols) - len(named):,} with no single gene were left out."
        )
        joined.notes.append(Note(sentence, "by-symbol"))
        return joined

    def associations(self) -> pd.DataFrame:
        """Tell how strongly each column of the sheet goes with the label, strongest first.

        With groups, each patient counts once, by their first sample. Missing values are left out.

        Returns
        -------
        DataFrame
            By column: its ``kind``; the ``samples`` that have it; its ``strength`` from 0 to 1; the
            quadratic ``kappa`` of calling each sample by the mean grade of the others in its
            category, or in its fifth of the numbers; ``p``, and Holm's ``adjusted_p``.

        Notes
        -----
        A ``number`` gets Spearman's correlation and test. A ``category``, which includes numbers
        with up to eight values, gets Kruskal and Wallis's test. Its strength is the root of the
        share of the ranks' variance that it explains beyond chance. A ``constant`` or an
        ``identifier`` is not tested.
        """
        table = self.sheet.drop(columns=self.labels.name, errors="ignore")
        if self.batches is not None:
            table[self.batches.name] = self.batches
        first = ~self._patients().duplicated().to_numpy()
        return sheets.associations(table[first], self.codes[first])

    def confounders(self) -> pd.DataFrame:
        """Return the rows of `associations` that a model might learn in place of the grade.

        These have an ``adjusted_p`` under 0.05, or only restate the label, which a last column,
        ``restates``, tells. The patients' column and those of follow-up are not among them.
        """
        table = sheets.confounders(self.associations())
        return table if self.groups is None else table.drop(self.groups.name, errors="ignore")

    def fingerprint(self) -> str:
        """Return a SHA-256 of the values, ids, labels, order, groups, transform and batches."""
        description = [
            self.expression.index.tolist(),
            self.expression.columns.tolist(),
            self.classes,
            self.codes.tolist(),
            None if self.groups is None else self.groups.tolist(),
            self.transform,
        ]
        if self.batches is not None:
            description.append(self.batches.tolist())
        if self.strata is not None and self.strata.tolist() != description[-1]:
            description.append(self.strata.tolist())
        digest = hashlib.sha256(json.dumps(description).encode())
        for row in self.expression.to_numpy():
            # NaN and zero each have several bit patterns.
            digest.update(np.where(np.isnan(row), np.inf, row + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()

    def note(self, *found: str | tuple[str, bool]) -> None:
        """Add notes, or pairs of a sentence and whether it is a hazard, and warn of the hazards."""
        pairs = (Note(one[0], hazard=one[1]) if isinstance(one, tuple) else one for one in found)
        notes = [one if isinstance(one, Note) else Note(one) for one in pairs]
        self.notes += notes
        warn(notes)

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

    def _repr_html_(self) -> str:
        n_samples, n_features = self.expression.shape
        title = f"Cohort of {counted(n_samples, 'sample')} and {counted(n_features, 'feature')}"
        sizes = {"samples": self.labels.value_counts(sort=False)}
        if self.groups is not None:
            sizes["patients"] = self.groups.groupby(self.labels, observed=False).nunique()
        if self.batches is not None and self.batches.nunique() <= 12:
            for name, labels in self.labels.groupby(self.batches, sort=False):
                sizes[f"in {name}"] = labels.value_counts(sort=False)
        return card(title, table=pd.DataFrame(sizes).T, notes=self.notes)

    def _patients(self) -> pd.Series:
        """Return each sample's group, or its own id."""
        return self.labels.index.to_series() if self.groups is None else self.groups

    def _about_samples(self) -> Iterator[Note]:
        """Yield the notes of `findings.OF_SAMPLES`."""
        if self.strata is not None:
            yield from findings.about_batches(self.strata, self.codes)
        yield from findings.about_quality(self.quality())
        if self.studies is not None:
            same = quality.earlier_twins(self._patients(), self.studies)
            namesakes = quality.earlier_twins(self._checks["namesake"], self._patients())
            yield from findings.about_shared(same.dropna(), namesakes.dropna())

    def _refuse_untrainable(self) -> None:
        """Refuse classes from which no fold can learn. A subset has not passed this check."""
        findings.refuse_rare_classes(self.labels, self.spellings)
        if self.groups is not None:
            findings.refuse_lonely_classes(self.labels, self.groups)

    def _take(self, rows: np.ndarray, features: pd.Index) -> Self:
        """Return a part, with notes that speak of its own samples."""
        if not len(rows) or features.empty:
            raise ValueError("A subset needs at least one sample and one gene.")
        wholes = {name: getattr(self, name) for name in _BY_SAMPLE}
        parts = {name: whole.iloc[rows] for name, whole in wholes.items() if whole is not None}
        parts["symbols"] = self.symbols[features]
        part = self._with(self.expression.iloc[rows][features], **parts)
        if part.studies is not None:
            part.transforms = {name: self.transforms[name] for name in part.studies.unique()}
        if len(rows) >= quality.FEWEST_SAMPLES and part._checks["outlier"].mean() > 0.5:
            # They were unlike the whole cohort, but need not be unlike each other.
            distance, outlier = quality.distances(part.expression.to_numpy(), part.strata)
            part._checks = part._checks.assign(distance=distance, outlier=outlier)
        lasting = [one for one in self.notes if getattr(one, "code", "") not in findings.OF_SAMPLES]
        part.notes = [*lasting, *part._about_samples()]
        return part

    def _with(self, expression: pd.DataFrame, **changed: Any) -> Self:
        """Return a copy with values that are transformed already, and other attributes."""
        other = copy.copy(self)
        vars(other).update({"notes": list(self.notes)} | changed)
        values = np.ascontiguousarray(expression, np.float64)
        features = expression.columns.rename("feature")
        other.expression = pd.DataFrame(values, expression.index, features, copy=False)
        if not expression.index.equals(self.labels.index):
            names = [text(label) for label in other.labels]
            other.spellings = intake.spellings(names, other.codes, other.classes)
        return other
