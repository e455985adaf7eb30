"""How good a model's calls are on samples whose grades are known."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ordlib import measures, scales
from ordlib._plumbing import display
from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort, joining
from ordlib.matrix import Matrix
from ordlib.model.grader import ADAPT, Grader
from ordlib.model.limits import answer_of
from ordlib.notes import Note
from ordlib.protocol.data import HeldOut
from ordlib.study import patients

#: A grade whose coverage is this far below the target is worth a warning.
_SHORTFALL = 0.15
_MANY_ABSTENTIONS = 1 / 3
_AGAINST_CHANCE = ["amae", "accuracy", "balanced_accuracy", "quadratic_kappa"]
#: The rows of scores that a result's card puts in words.
IN_WORDS = {"amae": "average miss"}
_SUMMARY = ["amae", "concordance", *_AGAINST_CHANCE[1:], "coverage"]


class Labels(NamedTuple):
    """What is known of each new sample besides its values."""

    truth: np.ndarray  # The code of its grade, or -1.
    patients: np.ndarray
    reused: np.ndarray  # Whether the model has seen its label before.

    @classmethod
    def of(cls, grader: Grader, source: Any, labels: Any, samples: pd.Index, reused: Any) -> Self:
        """Match the labels to the model's classes by meaning. A Series is joined by id."""
        is_cohort = isinstance(source, Cohort)
        known = joining.join(labels, samples, "labels", not isinstance(source, np.ndarray))[0]
        own_scale = source.scale if is_cohort and known.dtype == source.labels.dtype else None
        truth = np.full(len(samples), -1)
        rows = samples.get_indexer(known.index)
        truth[rows] = scales.match(known, grader.classes, grader.scale, own_scale)
        if is_cohort and source.groups is not None:
            return cls(truth, source.groups[samples].factorize()[0], reused)
        return cls(truth, np.arange(len(samples)), reused)


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """The result of `Model.evaluate`. Intervals are 95% ones, over patients.

    Attributes
    ----------
    scores : DataFrame
        A row for each measure of the graded samples: ``value``, ``low`` and ``high``.
        ``kept_accuracy`` is that of the calls left after the share ``rejection`` is declined. With
        a cutoff, ``sensitivity`` is the share of positives not ruled out, and ``specificity`` that
        of negatives not ruled in.
    confusion : DataFrame
        Counts, with the truth in the rows.
    by_grade : DataFrame
        For each true grade, its ``samples`` and their ``coverage``, from ``low`` to ``high``.
    calibration, cutoffs : DataFrame
        As those of a `Study`.
    counts : dict
        Of all labelled ``samples``: the ``graded``, those ``not_graded``, and those ``reused``
        from training or adapting, which are left out.
    notes : list of Note
        The model's notes, and what was found in these samples.
    calls : DataFrame or None
        The table of `Model.predict`, with the ``truth``. A saved model keeps none.
    home : Validation or None
        The model's own cross-validation, to compare with.
    target_coverage : float or None
        How often the model's ranges were meant to hold the truth.
    fingerprint : str
        The `Cohort.fingerprint` of the samples, if they came as a Cohort.
    independent : bool
        False for a model's own cross-validation, whose samples also set its thresholds.

    Examples
    --------
    >>> import ordlib
    >>> from ordlib.datasets import synthetic_2
    >>> model = ordlib.train(synthetic_2(per_class=20), "NB", outer_folds=3)
    >>> model.evaluate(synthetic_2(per_class=20, seed=1)).verdict.code
    'beats-chance'
    """

    scores: pd.DataFrame
    confusion: pd.DataFrame
    by_grade: pd.DataFrame
    calibration: pd.DataFrame
    cutoffs: pd.DataFrame
    counts: dict[str, int]
    notes: list[Note]
    calls: pd.DataFrame | None = None
    home: "Validation | None" = None
    target_coverage: float | None = None
    fingerprint: str = ""
    independent: bool = False

    @classmethod
    def held_out(cls, grader: Grader, held: HeldOut, samples: pd.Index, coverage: float) -> Self:
        """Score the held-out predictions that set the grader's thresholds."""
        calls = grader.limits.table(answer_of(held), grader.classes, samples)
        calls["truth"] = pd.Categorical.from_codes(held.truth, grader.classes, ordered=True)
        costs, cutoff = grader.predictor.costs, grader.limits.cutoff
        scored = cls.of(calls, held.patients, costs, cutoff, independent=False)
        return replace(scored, calls=calls, target_coverage=coverage)

    @classmethod
    def external(cls, grader: Grader, matrix: Matrix, labels: Labels) -> Self:
        """Grade new samples, and score those whose labels the model has not seen."""
        truth, groups, reused = labels
        calls, notes = grader.grade(matrix)
        grades = pd.Categorical.from_codes(truth, grader.classes, ordered=True)
        calls.insert(calls.shape[1] - 1, "truth", grades)
        new = (truth >= 0) & ~reused
        graded = new & calls["prediction"].notna().to_numpy()
        counts = {
            "samples": int((truth >= 0).sum()),
            "graded": int(graded.sum()),
            "not_graded": int((new & ~graded).sum()),
            "reused": int(((truth >= 0) & reused).sum()),
        }
        notes += _unscored(counts, calls["reason"][new & ~graded])
        costs, cutoff = grader.predictor.costs, grader.limits.cutoff
        scored = cls.of(calls[graded], groups[graded], costs, cutoff, independent=True)
        return replace(scored, counts=counts, notes=notes, calls=calls[new])

    @classmethod
    def of(
        cls, calls: pd.DataFrame, groups: np.ndarray, costs: Any, cutoff: int, independent: bool
    ) -> Self:
        """Score a table of calls in which every sample is graded, and has its ``truth``."""
        classes = calls["prediction"].cat.categories.tolist()
        truth, called, lowest, highest = (
            calls[name].cat.codes.to_numpy(np.intp)
            for name in ("truth", "prediction", "lowest", "highest")
        )
        probabilities = calls[[f"p_{name}" for name in classes]].to_numpy()
        covered = (lowest <= truth) & (truth <= highest)
        kept = ~calls["abstain"].to_numpy()

        def share(hits: Any, among: Any = None) -> tuple[float, ...]:
            return patients.proportion(np.asarray(hits), groups, among)

        rows = {
            "coverage": share(covered),
            "mean_width": _mean_width(highest - lowest + 1, groups, len(classes)),
            "rejection": share(~kept),
            "kept_accuracy": share(called == truth, kept),
        }
        if cutoff:
            rows["sensitivity"] = share(calls["decision"] != "rule out", truth >= cutoff)
            rows["specificity"] = share(calls["decision"] != "rule in", truth < cutoff)
            rows["grey_zone"] = share(calls["decision"] == "grey zone")
        scores = patients.scores(truth, called, probabilities, groups, costs)
        scores = pd.concat([scores, pd.DataFrame(rows, patients.COLUMNS).T]).rename_axis("measure")
        by_grade = pd.DataFrame(
            [
                ((truth == code).sum(), *share(covered, truth == code))
                for code in range(len(classes))
            ],
            pd.Index(classes, name="grade"),
            ["samples", "coverage", "low", "high"],
        )
        axes = (pd.Index(classes, name=name) for name in ("truth", "prediction"))
        return cls(
            scores,
            pd.DataFrame(measures.confusion(truth, called, len(classes)), *axes),
            by_grade,
            patients.calibration(truth, probabilities),
            patients.cutoffs(truth, called, probabilities, groups, classes, not independent),
            {"samples": len(truth), "graded": len(truth), "not_graded": 0, "reused": 0},
            notes=[],
            independent=independent,
        )

    @property
    def baseline(self) -> pd.Series:
        """The scores of no skill: for each measure, that of the best fixed answer."""
        sizes = self.confusion.sum(axis=1).to_numpy()
        levels = {name: measures.no_skill(sizes, name) for name in _AGAINST_CHANCE}
        return pd.Series(levels | {"concordance": 0.5})

    @property
    def summary(self) -> pd.DataFrame:
        """The main rows of `scores`, beside the model's value ``at_home`` and ``chance``."""
        at_home = np.nan if self.home is None else self.home.scores["value"]
        return self.scores.loc[_SUMMARY].assign(at_home=at_home, chance=self.baseline)

    @property
    def verdict(self) -> Note:
        """Whether the model beats chance, with the two figures that decide it.

        The code is ``beats-chance`` if the intervals of both AMAE and concordance exclude
        `baseline`, ``orders-only`` if only that of concordance does, and otherwise ``no-skill``.
        """
        miss, order = self.scores.loc["amae"], self.scores.loc["concordance"]
        if np.isnan(order["value"]):
            sentence = (
                "These samples are all of one grade, so they cannot show that the model beats "
                "chance. Do not rely on it here without a test on several grades."
            )
            return Note(sentence, "no-skill", hazard=True)
        missed = (
            f"With all grades counted equally, it missed by {miss['value']:.2f} grades on average "
            f"(95% interval {miss['low']:.2f} to {miss['high']:.2f}), against "
            f"{self.baseline['amae']:.2f} for the best fixed answer."
        )
        ordered = (
            f"Of pairs that differ in grade, it put {order['value']:.0%} in the right order (95% "
            f"interval {order['low']:.0%} to {order['high']:.0%}), against 50% for a coin."
        )
        if order["low"] <= 0.5:
            lead = "The model does not clearly beat chance here. Do not rely on it."
            return Note(f"{lead} {ordered} {missed}", "no-skill", hazard=True)
        if miss["high"] >= self.baseline["amae"]:
            lead = (
                "The model puts these samples in order, but its grades do not clearly beat a fixed "
                "answer. Do not rely on them here."
            )
            return Note(f"{lead} {missed} {ordered}", "orders-only", hazard=True)
        return Note(f"The model beats chance here. {missed} {ordered}", "beats-chance")

    @property
    def against_home(self) -> Note | None:
        """Whether the average miss differs from that of `home`, or None if they cannot be compared.

        The code is ``worse-than-home``, ``better-than-home`` or ``as-at-home``. The interval of the
        difference joins the two intervals by the method of variance estimates recovery (MOVER).
        """
        present = self.confusion.sum(axis=1) > 0
        if self.home is None or not self.home.confusion[present].any(axis=1).all():
            return None
        here, home = self.scores.loc["amae"], self.home.scores.loc["amae"]
        # The outer grades can be missed by more, so both means must be over the same grades.
        home_miss = measures.amae(self.home.confusion.mul(present, axis=0))
        excess = here["value"] - home_miss
        low = excess - np.hypot(here["value"] - here["low"], home["high"] - home["value"])
        high = excess + np.hypot(here["high"] - here["value"], home["value"] - home["low"])
        same = "" if present.all() else " over the same grades"
        figures = (
            f"it missed by {here['value']:.2f} grades here, and by {home_miss:.2f} in its own "
            f"cohort{same} (95% interval of the difference {low:+.2f} to {high:+.2f})."
        )
        if low > 0:
            return Note(f"It does worse than at home: {figures}", "worse-than-home", hazard=True)
        if high < 0:
            return Note(f"It does better than at home: {figures}", "better-than-home")
        return Note(f"It does not clearly do worse than at home: {figures}", "as-at-home")

    @property
    def doubts(self) -> list[Note]:
        """What the scores hide, and a reader of `verdict` should know."""
        value = self.scores["value"]
        found = {}
        commonest = self.baseline["accuracy"]
        if round(value["accuracy"], 2) <= round(commonest, 2):
            found["commonest-grade"] = (
                f"Always naming the commonest grade would be right at least as often "
                f"({commonest:.0%} against {value['accuracy']:.0%}), but would find no other grade."
            )
        if value["rejection"] > _MANY_ABSTENTIONS:
            found["abstains-often"] = (
                f"It abstained on {value['rejection']:.0%} of the samples that it was tested on. "
                "The scores count its best guess for those."
            )
        never_called = self.confusion.index[self.confusion.any(axis=1) & ~self.confusion.any()]
        if len(never_called):
            found["never-called"] = f"It never called grade {listing(never_called)}."
        target = self.target_coverage or 0
        if self.scores.loc["coverage", "high"] < target:
            found["low-coverage"] = (
                f"Its ranges of grades held the truth for {value['coverage']:.0%} of the samples, "
                f"clearly fewer than the {target:.0%} that they were made for."
            )
        short = self.by_grade.index[self.by_grade["coverage"] < target - _SHORTFALL]
        if len(short):
            found["low-grade-coverage"] = (
                f"The range that comes with each call often missed the truth for grade "
                f"{listing(short)}."
            )
        return [Note(sentence, code, hazard=True) for code, sentence in found.items()]

    def __repr__(self) -> str:
        value = self.scores["value"]
        return (
            f"<Validation: {self.counts['graded']:,} of {counted(self.counts['samples'], 'sample')}"
            f" scored; accuracy {value['accuracy']:.0%}; coverage {value['coverage']:.0%}; "
            f"{counted(len(self.notes), 'note')}>"
        )

    def _repr_html_(self) -> str:
        # A model has its own test against chance, which allows for the overlap of the folds.
        judged = [self.verdict, self.against_home] if self.independent else []
        kind = "Validation" if self.independent else "Cross-validation"
        return display.card(
            f"{kind} on {counted(self.counts['graded'], 'sample')}",
            table=self.summary.dropna(axis=1, how="all").rename(IN_WORDS),
            notes=[*filter(None, judged), *self.doubts, *self.notes],
        )


def out_of_fold(validation: Validation, p_chance: float) -> dict[str, float]:
    """Return a cross-validation in short, as `Model.out_of_fold` has it."""
    names = ["accuracy", "coverage", "mean_width", "rejection", "kept_accuracy"]
    scores = validation.scores["value"].filter([*names, "sensitivity", "specificity", "grey_zone"])
    return {"samples": validation.counts["samples"], **scores.to_dict(), "p_chance": p_chance}


def p_rising(
    truth: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    batches: np.ndarray | None = None,
    *,
    overlap: float = 1,
) -> float:
    """Return the one-sided p that patients' scores rise with their grades, within batches.

    In cross-validation each of two patients helps to predict the other. That doubles the variance
    of the correlation under chance, which an `overlap` of 2 allows for.
    """
    table = pd.DataFrame({"truth": truth, "score": scores}, dtype=float)
    strata = np.zeros(len(truth)) if batches is None else batches
    centred = table - table.groupby(strata).transform("mean")
    grade, score = centred.groupby(groups).mean().to_numpy().T
    freedom = len(grade) - len(set(strata)) - 1
    scale = np.sqrt((grade @ grade) * (score @ score))
    if freedom < 1 or scale < 1e-12:
        return 0.5
    r = grade @ score / scale
    return float(stdtr(freedom, -r * np.sqrt(freedom / overlap / max(1 - r**2, 1e-12))))


def _mean_width(widths: np.ndarray, groups: np.ndarray, most: int) -> tuple[float, ...]:
    """Return the mean width, with a t interval in which each patient is one cluster."""
    mean = widths.mean()
    excess = pd.Series(widths - mean).groupby(groups).sum()
    n = len(excess)
    if n < 2:
        return mean, 1, most
    half = stdtrit(n - 1, 0.975) * excess.std() * np.sqrt(n) / len(widths)
    return mean, max(mean - half, 1), min(mean + half, most)


def _unscored(counts: dict[str, int], reasons: pd.Series) -> list[Note]:
    """Say which labelled samples have no part in the scores, or refuse if that is all of them."""
    whole = counted(counts["samples"], "labelled sample")
    notes = []
    if counts["reused"]:
        sentence = (
            f"{counts['reused']:,} of the {whole} were used to train or adapt the model, and are "
            "left out: a model must be tested on samples whose labels it has not seen."
        )
        notes.append(Note(sentence, "reused", hazard=True))
    if len(reasons):
        sentence = (
            f"{len(reasons):,} of the {whole} could not be graded, and are not in the scores. "
            f"The first has this reason: {reasons.iloc[0]}."
        )
        notes.append(Note(sentence, "not-scored", hazard=True))
    if not counts["graded"]:
        causes = " ".join(notes) or "None has a label."
        remedy = f" {ADAPT}" if len(reasons) else ""
        raise ValueError(f"No sample can be scored. {causes}{remedy}")
    return notes
