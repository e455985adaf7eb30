"""The Study: tables derived from the out-of-fold predictions of a comparison."""

import os
import warnings
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import measures, reject, stats
from ordlib._plumbing import archive
from ordlib.study import inference
from ordlib.study.record import Record

_PROBABILISTIC = "ranked_probability_score"


class Study:
    """The result of `ordlib.compare`. Make one with that function or with `load`.

    Attributes
    ----------
    settings : dict
        The arguments that made it, with each estimator's parameters.
    versions : dict
        The versions of ordlib and its main dependencies at the time.
    fingerprint : str
        The cohort's `Cohort.fingerprint`.
    """

    def __init__(
        self, record: Record, settings: dict[str, Any], versions: dict[str, str], fingerprint: str
    ) -> None:
        self._record = record
        self.settings, self.versions, self.fingerprint = settings, versions, fingerprint
        self._measures = measures.of_confusion(settings["costs"])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._record, self.settings, self.versions, self.fingerprint)

    def __repr__(self) -> str:
        record = self._record
        return (
            f"<Study: {', '.join(record.classifiers)} under {', '.join(record.rankings)}; "
            f"{len(record.folds)} repeats of {record.n_folds} folds on {len(record.truth)} samples>"
        )

    @property
    def classes(self) -> list[Any]:
        """The whole scale, lowest first."""
        return list(self._record.classes)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each classifier, ranking, repeat and sample.

        Further columns: fold, truth, prediction, n_features, confidence and, if any classifier
        gives probabilities, ``p_<class>``. Only the order of a classifier's confidences has a
        meaning: higher is surer.
        """
        record, shape = self._record, self._record.calls.shape
        folds = np.broadcast_to(record.folds, shape)
        named = partial(pd.Categorical.from_codes, categories=record.classes, ordered=True)
        table = record.index("repeat", "sample").assign(
            fold=folds.ravel().astype(int),
            truth=named(np.broadcast_to(record.truth, shape).ravel()),
            prediction=named(record.calls.ravel()),
            n_features=np.take_along_axis(record.n_features, folds, -1).ravel().astype(int),
            confidence=record.confidence.ravel(),
        )
        if not np.isnan(record.probabilities).all():
            columns = [f"p_{name}" for name in record.classes]
            table[columns] = record.probabilities.reshape(len(table), -1)
        return table

    def scores(self, per_fold: bool = False) -> pd.DataFrame:
        """Return a row for each classifier, ranking and repeat, and a column for each measure.

        A repeat's predictions are pooled before they are measured, unless `per_fold` asks for a
        row for each outer fold. ``n_features`` is the mean number of features used.
        """
        record = self._record
        table = record.index("repeat", "fold") if per_fold else record.index("repeat")
        counts = record.confusions(record.calls, per_fold)
        for name, measure in self._measures.items():
            table[name] = measure(counts).ravel()
        table[_PROBABILISTIC] = self._values(_PROBABILISTIC, per_fold).ravel()
        table["n_features"] = (
            record.n_features if per_fold else record.n_features.mean(-1)
        ).ravel()
        return table

    def summary(self, measure: str = "balanced_accuracy") -> pd.DataFrame:
        """Return the ``mean`` score of each classifier and ranking, with a 95% interval.

        ``lower`` and ``upper`` come from the corrected test's variance, so they allow for the
        overlap of the training sets. ``sd`` is the thesis's spread over repeats.
        """
        pooled = self._values(measure, per_fold=False).reshape(-1, len(self._record.folds))
        by_fold = self._values(measure, per_fold=True).reshape(len(pooled), -1)
        half = np.diff([stats.interval(row, self._record.n_folds) for row in by_fold])[:, 0] / 2
        least = -1 if measure == "quadratic_kappa" else 0
        most = len(self.classes) - 1 if measure in ("mae", "amae") else 1
        mean = pooled.mean(1)
        return self._record.index().assign(
            mean=mean,
            sd=pd.DataFrame(pooled).std(axis=1),
            lower=np.maximum(mean - half, least),
            upper=np.minimum(mean + half, most),
        )

    def baseline(self) -> pd.Series:
        """Return the scores of no skill: for each measure, that of the best constant answer."""
        names = [*self._measures, _PROBABILISTIC]
        return pd.Series({name: self._no_skill(name, per_fold=False)[0] for name in names})

    def confusion(self, classifier: str | None = None, ranking: str | None = None) -> pd.DataFrame:
        """Return the confusion matrix averaged over the repeats, with the truth in its rows."""
        record = self._record
        counts = record.confusions(record.calls[record.place(classifier, ranking)], False)
        axes = (pd.Index(record.classes, name=name) for name in ("truth", "prediction"))
        return pd.DataFrame(counts.mean(0), *axes)

    def test(
        self, measure: str = "m_cd", method: str = "corrected", between: str = "classifiers"
    ) -> pd.DataFrame:
        """Test, for both orders of every pair, whether the first is better than the second.

        Parameters
        ----------
        measure : str
            A column of `scores`.
        method : {"corrected", "paired"}
            Nadeau and Bengio's test on the outer folds, or the thesis's paired t-test on the
            repeats. The latter raises far too many false alarms, since repeats share samples.
        between : {"classifiers", "rankings"}
            What to compare. The other is the table's first column.

        Returns
        -------
        pandas.DataFrame
            ``difference`` is first minus second. ``t`` is positive where the first is better,
            ``p`` is one-sided, and ``p_holm`` is adjusted over all rows of one ranking (or of
            one classifier).
        """
        record = self._record
        if method not in ("corrected", "paired"):
            raise ValueError(f"method must be 'corrected' or 'paired', not {method!r}.")
        if between not in ("classifiers", "rankings"):
            raise ValueError(f"between must be 'classifiers' or 'rankings', not {between!r}.")
        scores = self._values(measure, per_fold=method == "corrected")
        corrected = partial(stats.corrected_t, n_folds=record.n_folds)
        test: inference.Test = corrected if method == "corrected" else stats.paired_t
        column, families, names = "classifier", record.classifiers, record.rankings
        if between == "classifiers":
            column, families, names, scores = "ranking", names, families, scores.swapaxes(0, 1)
        tables = [
            inference.pairwise(part, names, test, measures.direction(measure)) for part in scores
        ]
        return (
            pd.concat(tables, keys=families, names=[column]).reset_index(0).reset_index(drop=True)
        )

    def against_chance(self, measure: str = "balanced_accuracy") -> pd.DataFrame:
        """Test each classifier and ranking against `baseline`, by the corrected test.

        The columns are those of `test`. Holm's family is the whole table, in which a classifier
        that ignores the ranking counts once.
        """
        record = self._record
        differences = self._values(measure, True) - self._no_skill(measure, per_fold=True)
        flat = differences.reshape(-1, differences[0, 0].size)
        t, p = np.transpose(
            [stats.corrected_t(measures.direction(measure) * row, record.n_folds) for row in flat]
        )
        table = record.index().assign(difference=flat.mean(1), t=t, p=p).dropna(ignore_index=True)
        family = table[["classifier", "p"]].drop_duplicates()
        return table.merge(family.assign(p_holm=stats.holm(family["p"])))

    def winner(self, measure: str = "balanced_accuracy") -> pd.Series:
        """Return the best ``classifier`` and ``ranking``, their ``score``, and its ``optimism``.

        The best of many scores is partly luck. ``optimism`` is a bootstrap estimate of that
        part, and ``corrected`` is the score without it.
        """
        direction, means = measures.direction(measure), self._values(measure, False).mean(-1)
        if measure not in self._measures:
            raise ValueError(f"The winner is picked by a measure of the calls, not by {measure}.")
        best = (direction * means).argmax()
        luck = inference.optimism(self._record, lambda m: direction * self._measures[measure](m))
        luck = max(luck, 0.0)
        score = float(means.flat[best])
        figures = {"score": score, "optimism": luck, "corrected": score - direction * luck}
        return pd.Series(self._record.index().iloc[best].to_dict() | figures)

    def rejection_curves(self, measure: str = "accuracy") -> pd.DataFrame:
        """Return each classifier's curve and band, by `ordlib.reject.average` with the groups."""
        return reject.average(self._grouped(), measure, costs=self.settings["costs"])

    def rejection_relations(self, measure: str = "accuracy") -> pd.DataFrame:
        """Return how every two curves relate and where they cross: `ordlib.reject.relations`."""
        return reject.relations(self._grouped(), measure, costs=self.settings["costs"])

    def calibration(self) -> pd.DataFrame:
        """Compare the probabilities of "above this class" with how often that was so.

        For each classifier that has probabilities and each ranking, there is a row for each tenth
        of the range: the mean ``stated`` probability, the ``observed`` frequency, and the
        ``share`` of all statements.
        """
        record = self._record
        stated = 1 - record.probabilities.cumsum(-1)[..., :-1]
        above = record.truth[:, None] > np.arange(stated.shape[-1])
        tables = []
        for row, column in np.argwhere(~np.isnan(stated).any((2, 3, 4))):
            events = pd.DataFrame({"stated": stated[row, column].ravel().clip(0, 1)})
            events["observed"] = np.resize(above, len(events))
            bins = events.groupby(np.minimum(10 * events["stated"], 9).astype(int).to_numpy())
            names = {"classifier": record.classifiers[row], "ranking": record.rankings[column]}
            tables.append(bins.mean().assign(**names, share=bins.size() / len(events)))
        columns = ["classifier", "ranking", "stated", "observed", "share"]
        return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]

    def signature(self, classifier: str | None = None, ranking: str | None = None) -> pd.DataFrame:
        """Return the genes that a classifier chose, most often chosen first.

        ``selected`` is the share of outer folds that chose the ``gene``. ``direction`` ("up" or
        "down" the scale) and ``correlation`` describe all samples, and so validate nothing.
        """
        record = self._record
        counts = self._selections(record.place(classifier, ranking))
        table = pd.DataFrame(
            {
                "gene": pd.array(record.features, dtype="str"),
                "direction": np.where(record.correlations < 0, "down", "up"),
                "selected": counts / record.n_features[0, 0].size,
                "correlation": record.correlations,
            }
        )[counts > 0]
        order = ["selected", "correlation"]
        return table.sort_values(order, key=abs, ascending=False, ignore_index=True)

    def stability(self) -> pd.DataFrame:
        """Return Nogueira's index of each signature: 1 if all folds agree, 0 if they guess."""
        record = self._record
        sizes = record.n_features[0, 0].size, record.n_candidates
        places = np.ndindex(record.calls.shape[:2])
        values = [stats.stability(self._selections(place), *sizes) for place in places]
        return record.index().assign(stability=values)

    def slim(self) -> Self:
        """Return a copy without probabilities, confidences and genes, which saves far smaller."""
        record = self._record
        lean = replace(
            record,
            features=[],
            correlations=record.correlations[:0],
            selected=record.selected[:0],
            confidence=np.full_like(record.confidence, np.nan),
            probabilities=np.full_like(record.probabilities, np.nan),
        )
        return type(self)(lean, self.settings, self.versions, self.fingerprint)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study to one file, atomically. It holds no expression values and no pickle."""
        parts = vars(self._record)
        arrays = {name: part for name, part in parts.items() if isinstance(part, np.ndarray)}
        header = {
            "settings": self.settings,
            "versions": self.versions,
            "fingerprint": self.fingerprint,
            "record": {name: part for name, part in parts.items() if name not in arrays},
        }
        archive.write(path, "Study", header, arrays)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved study. A damaged or newer file raises ValueError."""
        header, arrays = archive.read(path, "Study")
        with archive.refusing_damage(path, "Study"):
            record = Record(**header["record"] | arrays)
            return cls(record, header["settings"], header["versions"], header["fingerprint"])

    def _values(self, measure: str, per_fold: bool) -> np.ndarray:
        """Return one measure, shaped (classifiers, rankings, repeats) and perhaps folds."""
        record = self._record
        if measure == _PROBABILISTIC:
            return record.probability_scores(record.probabilities, per_fold)
        if measure not in self._measures:
            known = ", ".join([*self._measures, _PROBABILISTIC])
            raise ValueError(f"Unknown measure {measure!r}. Choose from: {known}.")
        if per_fold and len(record.truth) < record.n_folds * len(set(record.truth)):
            warnings.warn(
                "The outer folds are too small to hold every class. Intervals and the corrected "
                "test score each fold alone, so do not trust them. Use fewer outer_folds.",
                stacklevel=3,
            )
        return self._measures[measure](record.confusions(record.calls, per_fold))

    def _no_skill(self, measure: str, per_fold: bool) -> np.ndarray:
        """Return the best constant answer's score in each repeat, and perhaps each fold."""
        record, n_classes = self._record, len(self.classes)
        if measure == _PROBABILISTIC:
            shares = np.bincount(record.truth, minlength=n_classes) / len(record.truth)
            constant = np.broadcast_to(shares, (*record.folds.shape, n_classes))
            return record.probability_scores(constant, per_fold)
        constants = np.arange(n_classes)[:, None, None] + np.zeros_like(record.folds)
        pooled = self._measures[measure](record.confusions(constants[:, 0], per_fold=False))
        best = constants[(measures.direction(measure) * pooled).argmax()]
        return self._measures[measure](record.confusions(best, per_fold))

    def _grouped(self) -> pd.DataFrame:
        return self.predictions.assign(group=np.resize(self._record.groups, len(self.predictions)))

    def _selections(self, place: tuple[int, ...]) -> np.ndarray:
        selected = self._record.selected
        own = selected[(selected[:, :2] == place).all(1), -1]
        return np.bincount(own, minlength=len(self._record.features))
