"""The Study: tables derived from the out-of-fold predictions of a comparison."""

import os
import warnings
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import measures, reject, stats
from ordlib._plumbing import archive, display
from ordlib._plumbing.text import counted
from ordlib.notes import Note, cautions, codes
from ordlib.study import inference, patients
from ordlib.study.record import Record
from ordlib.study.scoring import Scoring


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
    notes : list of Note
        What weakens its tests, such as ``too-few-repeats``. Until it is saved, the cohort's too.
    """

    def __init__(
        self,
        record: Record,
        settings: dict[str, Any],
        versions: dict[str, str],
        fingerprint: str,
        notes: Iterable[Note] = (),
    ) -> None:
        self._record = record
        self._scoring = Scoring(record, settings["costs"], held_out=bool(settings.get("hold_out")))
        self._leaderboards: dict[str, pd.DataFrame] = {}
        self.settings = settings
        self.versions = versions
        self.fingerprint = fingerprint
        self.notes = list(dict.fromkeys([*notes, *self._scoring.cautions]))

    def __reduce__(self) -> tuple[Any, ...]:
        parts = self._record, self.settings, self.versions, self.fingerprint, self.notes
        return type(self), parts

    def __repr__(self) -> str:
        record = self._record
        return (
            f"<Study: {', '.join(record.classifiers)} under {', '.join(record.rankings)}; "
            f"{len(record.folds)} repeats of {record.n_folds} folds on {len(record.truth)} samples>"
        )

    def _repr_html_(self) -> str:
        record = self._record
        design = f"{counted(len(record.folds), 'repeat')} of {record.n_folds} folds"
        if self._scoring.held_out:
            design = f"{record.n_folds} batches, each held out in turn"
        facts = {
            "Design": f"{design}, on {counted(len(record.truth), 'sample')}",
            "Balanced accuracy by chance": f"{self._scoring.no_skill('balanced_accuracy'):.2f}",
        }
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are its notes.
            board, verdict = self.leaderboard(), self.verdict()
        best = board.drop_duplicates("classifier").set_index(["classifier", "ranking"])
        headings = {"mean": "balanced accuracy", "lower": "95% from", "upper": "to"}
        table = best[list(headings)].rename(columns=headings).round(2)
        return display.card(f"Study: {verdict}", facts, table, cautions(self.notes))

    @property
    def samples(self) -> list[str]:
        """The ids of the samples."""
        return list(self._record.samples)

    @property
    def classes(self) -> list[Any]:
        """The whole scale, lowest first."""
        return list(self._record.classes)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each classifier, ranking, repeat and sample.

        Further columns: fold, truth, prediction, n_features, confidence, any batch and, if any
        classifier gives probabilities, ``p_<class>``. Only the order of a classifier's confidences
        has a meaning: higher is surer.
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
        if record.batches is not None:
            table["batch"] = np.resize(np.array(record.batch_names)[record.batches], len(table))
        if not np.isnan(record.probabilities).all():
            columns = [f"p_{name}" for name in record.classes]
            table[columns] = record.probabilities.reshape(len(table), -1)
        return table

    def method(self, classifier: str | None = None, ranking: str | None = None) -> pd.DataFrame:
        """Return one row that names a method. Merge a table with it to pick that method's rows.

        Either name may be left out where the study has only one.
        """
        record = self._record
        row, column = record.place(classifier, ranking)
        names = {"classifier": record.classifiers[row], "ranking": record.rankings[column]}
        return pd.DataFrame([names])

    def scores(self, per_fold: bool = False) -> pd.DataFrame:
        """Return a row for each classifier, ranking and repeat, and a column for each measure.

        A repeat's predictions are pooled before they are measured, unless `per_fold` asks for a
        row for each outer fold. ``n_features`` is the mean number of features used.
        """
        record = self._record
        table = record.index("repeat", "fold") if per_fold else record.index("repeat")
        if per_fold and self._scoring.held_out:
            table["batch"] = np.array(record.batch_names)[table["fold"]]
        for name in self._scoring.names:
            table[name] = self._scoring.scores(name, per_fold).ravel()
        n_features = record.n_features if per_fold else record.n_features.mean(-1)
        return table.assign(n_features=n_features.ravel())

    def summary(self, measure: str = "balanced_accuracy") -> pd.DataFrame:
        """Return the ``mean`` score of each classifier and ranking, with a 95% interval.

        ``lower`` and ``upper`` come from the corrected test's variance, so they allow for the
        overlap of the training sets. ``sd`` is the thesis's spread over repeats. Where batches
        were held out, they are the folds, and few of them give a wide interval.
        """
        pooled = self._scoring.scores(measure).reshape(-1, len(self._record.folds))
        by_fold = self._scoring.evidence(measure).reshape(len(pooled), -1)
        variance = self._scoring.variance(measure)
        half = np.array([variance.margin(row) for row in by_fold])
        least = -1 if measure == "quadratic_kappa" else 0
        most = len(self.classes) - 1 if measure in ("mae", "amae") else 1
        mean = pooled.mean(1)
        return self._record.index().assign(
            mean=mean,
            sd=pd.DataFrame(pooled).std(axis=1),
            lower=np.maximum(mean - half, least),
            upper=np.minimum(mean + half, most),
        )

    def leaderboard(self, measure: str = "balanced_accuracy") -> pd.DataFrame:
        """Rank each classifier and ranking by a measure, best first, and test it against chance.

        Returns
        -------
        pandas.DataFrame
            The columns of `summary`; the ``baseline``; ``p`` and ``p_holm`` of `against_chance`;
            ``beats_chance`` if the latter is below 0.05; and the mean of each of `scores`. A
            constant answer scores high on r_int, so balanced accuracy is tested in its place.

        Examples
        --------
        >>> from ordlib import compare, datasets
        >>> study = compare(datasets.synthetic_2(30), "NB,OPC", "basic", 5, n_jobs=1)
        >>> study.leaderboard()["beats_chance"].tolist(), study.verdict().code
        ([True, True], 'beats-chance')
        """
        if measure not in self._leaderboards:  # A report asks for it again and again.
            self._leaderboards[measure] = self._ranked(measure)
        return self._leaderboards[measure].copy()

    def verdict(self, measure: str = "balanced_accuracy") -> Note:
        """Say whether any classifier beats chance, allowing for the number that were tried.

        The note's code is ``beats-chance`` or ``no-skill``. If none does in fewer than five
        repeats, it is ``too-few-repeats``.
        """
        return inference.verdict(self.leaderboard(measure), "too-few-repeats" in codes(self.notes))

    def baseline(self) -> pd.Series:
        """Return the scores of no skill: for each measure, that of the best constant answer."""
        return pd.Series({name: self._scoring.no_skill(name) for name in self._scoring.names})

    def by_batch(self, measure: str = "balanced_accuracy") -> pd.DataFrame:
        """Return a row for each classifier, ranking and ``batch``, and its number of ``samples``.

        ``value`` is the measure, and ``low`` and ``high`` its 95% interval over the patients of
        that batch. `summary` has the interval over batches. ``baseline`` is the score of the
        batch's best constant answer.
        """
        record, rows = self._record, []
        if record.batches is None or record.batch_names is None:
            raise ValueError("This study has no batches. Give the cohort `batch`, or use `pool`.")
        self._scoring.check(measure)
        for place in np.ndindex(record.calls.shape[:2]):
            for number, name in enumerate(record.batch_names):
                own = record.batches == number
                truth, calls = record.truth[own], record.calls[place][:, own]
                answers = truth, calls, record.probabilities[place][:, own], record.groups[own]
                row = patients.scores(*answers, self.settings["costs"], names=[measure]).iloc[0]
                baseline = self._scoring.no_skill(measure, own)
                rows.append({"batch": name, "samples": len(truth), **row, "baseline": baseline})
        runs = record.index().loc[lambda table: table.index.repeat(len(record.batch_names))]
        return runs.reset_index(drop=True).join(pd.DataFrame(rows))

    def cutoffs(self, classifier: str | None = None, ranking: str | None = None) -> pd.DataFrame:
        """Return a row for each cut "this grade or higher", indexed by that grade.

        The columns are ``auroc``, ``sensitivity``, ``specificity``, ``ppv`` and ``npv``, over all
        repeats. Each has a 95% interval over patients in ``<name>_low`` and ``<name>_high``, which
        repeats do not narrow. A positive is a call of that grade or higher. AUROC takes the
        probability of that, and is NaN for a classifier that has none.
        """
        record = self._record
        place = record.place(classifier, ranking)
        answers = record.truth, record.calls[place], record.probabilities[place]
        return patients.cutoffs(*answers, record.groups, self.classes, cross_validated=True)

    def confusion(self, classifier: str | None = None, ranking: str | None = None) -> pd.DataFrame:
        """Return the confusion matrix averaged over the repeats, with the truth in its rows."""
        record = self._record
        calls = record.calls[record.place(classifier, ranking)]
        counts = measures.confusion(record.truth, calls, len(record.classes))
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
            repeats. The latter raises far too many false alarms, since repeats share samples,
            and is NaN unless two of them differ in their folds.
        between : {"classifiers", "rankings"}
            What to compare. The other is the table's first column.

        Returns
        -------
        pandas.DataFrame
            ``difference`` is first minus second. ``t`` is positive where the first is better,
            ``p`` is one-sided, and ``p_holm`` is adjusted over all rows of one ranking (or of
            one classifier).
        """
        if method not in ("corrected", "paired"):
            raise ValueError(f"method must be 'corrected' or 'paired', not {method!r}.")
        if between not in ("classifiers", "rankings"):
            raise ValueError(f"between must be 'classifiers' or 'rankings', not {between!r}.")
        return inference.pairwise(self._scoring, measure, method, between)

    def against_chance(self, measure: str = "balanced_accuracy") -> pd.DataFrame:
        """Test each classifier and ranking against `baseline`, by the corrected test.

        The columns are those of `test`. Holm's family is the whole table, in which a classifier
        that ignores the ranking counts once. With batches, a classifier must also beat its own
        answers dealt out at random within each batch, and a row shows the less clear of the two.
        """
        return inference.against_chance(self._scoring.over_patients(), measure)

    def winner(self, measure: str = "balanced_accuracy") -> pd.Series:
        """Return the best ``classifier`` and ``ranking``, their ``score``, and its ``optimism``.

        The best of many scores is partly luck. ``optimism`` is a bootstrap estimate of that
        part, and ``corrected`` is the score without it.
        """
        return inference.winner(self._scoring, measure)

    def rejection_curves(
        self,
        measure: str = "accuracy",
        *,
        classifier: str | None = None,
        ranking: str | None = None,
    ) -> pd.DataFrame:
        """Return each classifier's curve and band, by `ordlib.reject.average` with the groups.

        With a `classifier` or a `ranking`, only that one's are computed.
        """
        rows = self._grouped()
        if classifier or ranking:
            rows = rows.merge(self.method(classifier, ranking))
        return reject.average(rows, measure, costs=self.settings["costs"])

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
        tables = [
            patients.calibration(record.truth, record.probabilities[row, column]).assign(
                classifier=record.classifiers[row], ranking=record.rankings[column]
            )
            for row, column in np.argwhere(~np.isnan(record.probabilities).any((2, 3, 4)))
        ]
        columns = ["classifier", "ranking", "stated", "observed", "share"]
        return pd.concat(tables or [pd.DataFrame(columns=columns)], ignore_index=True)[columns]

    def signature(self, classifier: str | None = None, ranking: str | None = None) -> pd.DataFrame:
        """Return the genes that a classifier chose, most often chosen first.

        ``symbol`` is the gene's id where none is known. ``selected`` is the share of outer folds
        that chose the ``gene``. ``direction`` ("up" or "down" the scale) and ``correlation``
        describe all samples, after any standardising of batches, and so validate nothing.
        """
        record = self._record
        counts = record.selections(record.place(classifier, ranking))
        table = pd.DataFrame(
            {
                "gene": pd.array(record.features, dtype="str"),
                "symbol": pd.array(record.symbols or record.features, dtype="str"),
                "direction": np.where(record.correlations < 0, "down", "up"),
                "selected": counts / record.n_features[0, 0].size,
                "correlation": record.correlations,
            }
        )[counts > 0]
        order = ["selected", "correlation"]
        return table.sort_values(order, key=lambda one: -abs(one).round(10), ignore_index=True)

    def stability(self) -> pd.DataFrame:
        """Return Nogueira's index of each signature: 1 if all folds agree, 0 if they guess."""
        record = self._record
        sizes = record.n_features[0, 0].size, record.n_candidates
        places = np.ndindex(record.calls.shape[:2])
        values = [stats.stability(record.selections(place), *sizes) for place in places]
        return record.index().assign(stability=values)

    def slim(self) -> Self:
        """Return a copy without probabilities, confidences and genes, which saves far smaller."""
        return type(self)(self._record.slim(), self.settings, self.versions, self.fingerprint)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the study to one file, atomically. It holds no expression values and no pickle."""
        about = dict(settings=self.settings, versions=self.versions, fingerprint=self.fingerprint)
        self._record.save(path, about)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a saved study. A damaged or newer file raises ValueError."""
        header, arrays = archive.read(path, "Study")
        with archive.refusing_damage(path, "Study"):
            record = Record(**header["record"] | arrays)
            return cls(record, header["settings"], header["versions"], header["fingerprint"])

    def _ranked(self, measure: str) -> pd.DataFrame:
        keys = ["classifier", "ranking"]
        tests = self.against_chance(inference.chance_measure(measure))
        table = self.summary(measure).assign(baseline=self._scoring.no_skill(measure))
        table = table.merge(tests[[*keys, "p", "p_holm"]], how="left")
        table["beats_chance"] = table["p_holm"] < inference.LEVEL
        table = table.join(self.scores().drop(columns="repeat").groupby(keys).mean(), keys)
        merit = measures.direction(measure) * table["mean"].to_numpy().round(12)
        return table.iloc[np.argsort(-merit, kind="stable")].reset_index(drop=True)

    def _grouped(self) -> pd.DataFrame:
        return self.predictions.assign(group=np.resize(self._record.groups, len(self.predictions)))
