"""What a model promises, and the limits that held-out predictions set to keep it."""

from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binom

from ordlib import reject
from ordlib._plumbing.text import counted, listing
from ordlib.cohort.findings import Finding
from ordlib.model.grader import log_odds
from ordlib.model.grades import codes_of
from ordlib.protocol.predicting import Answer
from ordlib.reject import guarantees, ranges
from ordlib.reject.curves import check_target
from ordlib.reject.guarantees import Unreachable, patients_needed

UNSURE = "low confidence"
DECISIONS = ["rule out", "grey zone", "rule in"]
FEW_CALLS = 20


@dataclass(frozen=True)
class Limits:
    """The thresholds on an answer that give its range, its abstention and its decision."""

    range_limit: float | np.ndarray = np.inf  # For all grades, or for each.
    least_confidence: float = -np.inf
    unseen: np.ndarray | None = None  # The grades that labelled references lacked.
    cutoff: int = 0  # The code of the lowest positive grade; 0 for no decision.
    rule_out: float = -np.inf  # Below these log odds of a positive.
    rule_in: float = np.inf  # Above these.

    def table(self, answer: Answer, probabilities: np.ndarray, classes: list[Any]) -> pd.DataFrame:
        """Return the table of `Model.predict`, for samples that can be graded."""
        lowest, highest = ranges.bounds(ranges.scores(*answer), self.range_limit, self.unseen)
        unsure, scale = (
            answer.confidence < self.least_confidence,
            pd.CategoricalDtype(classes, True),
        )
        columns = {
            "prediction": pd.Categorical.from_codes(answer.calls, dtype=scale),
            **{f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)},
            "lowest": pd.Categorical.from_codes(lowest, dtype=scale),
            "highest": pd.Categorical.from_codes(highest, dtype=scale),
            "abstain": unsure,
            "reason": pd.array(np.where(unsure, UNSURE, ""), dtype="str"),
        }
        if self.cutoff:
            odds = log_odds(probabilities, self.cutoff)
            zones = 1 - (odds < self.rule_out) + (odds > self.rule_in)
            columns["decision"] = pd.Categorical.from_codes(zones, DECISIONS, ordered=True)
        return pd.DataFrame(columns)


def checked(wanted: dict[str, Any], classes: list[Any]) -> dict[str, Any]:
    """Return what `train` is to promise, as it is saved, or refuse what is mistyped."""
    wanted = wanted | {"per_grade": bool(wanted["per_grade"])}
    for name in ("coverage", "certainty", "sensitivity", "specificity"):
        if (share := wanted[name]) is not None or name == "coverage":
            if not (isinstance(share, Real) and 0 < float(share) < 1):
                raise ValueError(f"{name} must be between 0 and 1 (0.9 for 90%), not {share!r}.")
            wanted[name] = float(share)
    if wanted["accuracy"] is not None or wanted["rejection"] is not None:
        check_target(wanted["accuracy"], wanted["rejection"])
    if wanted["certainty"] and wanted["accuracy"] is None:
        raise ValueError("certainty says how sure an accuracy must be. Give accuracy too.")
    rates = wanted["sensitivity"] or wanted["specificity"]
    if wanted["cutoff"] is None:
        if rates:
            raise ValueError(
                "sensitivity and specificity need a cutoff: the lowest grade that counts as "
                f"positive, one of {listing(classes[1:], 20)}."
            )
        return wanted
    if (code := codes_of([wanted["cutoff"]], classes)[0]) < 1:
        raise ValueError(
            f"cutoff is the lowest grade that counts as positive: one of {listing(classes[1:], 20)}"
            f", not {listing([wanted['cutoff']])}."
        )
    defaults = {} if rates else {"sensitivity": 0.9, "specificity": 0.9}
    return wanted | defaults | {"cutoff": classes[code]}


@dataclass
class Setting:
    """Limits in the making. Each method sets some, or raises `Unreachable` and sets none."""

    wanted: dict[str, Any]
    classes: list[Any]
    truth: np.ndarray
    groups: np.ndarray
    answer: Answer  # Held out, as the probabilities are.
    probabilities: np.ndarray
    limits: Limits = field(default_factory=Limits)
    promises: dict[str, Any] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)

    def ranges_overall(self) -> None:
        """Set one limit for all grades. With too few patients, every range is the whole scale."""
        coverage = self.wanted["coverage"]
        limit = ranges.limit(self._true_scores(), coverage, self.groups)
        if limit == np.inf:
            self._caution(
                f"{len(set(self.groups))} patients cannot certify a coverage of {100 * coverage:g}"
                f"%, which takes {patients_needed(coverage):,}. Every range is the whole scale."
            )
        self._set(["coverage"], range_limit=limit)
        missed = pd.Series(self._true_scores() > limit).groupby(self.truth).agg(["sum", "size"])
        # More misses than chance gives a grade that is covered as often as the rest.
        for code, (n_missed, n) in missed.iterrows():
            if n_missed > n / 4 and binom.sf(n_missed - 1, n, 1 - coverage) < 0.01:
                sentence = (
                    f"The ranges held only {n - n_missed} of the {n} samples of grade "
                    f"'{self.classes[int(code)]}': their coverage is an average over all grades. "
                    "For each grade, train with per_grade=True."
                )
                self.findings.append(Finding(sentence))

    def ranges_per_grade(self) -> None:
        """Set a limit for each grade. A grade with too few patients is in every range."""
        coverage, scores = self.wanted["coverage"], self._true_scores()
        limits = np.full(len(self.classes), -np.inf)
        for code in np.unique(self.truth):
            own = self.truth == code
            limits[code] = ranges.limit(scores[own], coverage, self.groups[own])
        if rare := [name for name, one in zip(self.classes, limits, strict=True) if one == np.inf]:
            self._caution(
                f"A coverage of {100 * coverage:g}% for each grade takes "
                f"{patients_needed(coverage)} patients of each. There are fewer of {listing(rare)}"
                f", so every range reaches {'it' if len(rare) == 1 else 'them'}."
            )
        self._set(["coverage", "per_grade"], range_limit=limits)

    def abstention(self) -> None:
        """Set the least confidence, for the wanted accuracy or rejection."""
        accuracy, certainty, rejection = map(
            self.wanted.get, ["accuracy", "certainty", "rejection"]
        )
        (calls, confidence, _), right = self.answer, self.answer.calls == self.truth
        if accuracy is None and rejection is None:
            return
        if accuracy is not None and certainty:
            least = guarantees.certified(right, confidence, self.groups, accuracy, certainty)
            self._set(["accuracy", "certainty"], least_confidence=least)
            return
        try:
            least = reject.threshold(
                self.truth, calls, confidence, accuracy=accuracy, rejection=rejection
            )
        except ValueError as error:
            raise Unreachable(error) from None
        if accuracy is not None:
            self._doubt_accuracy(right, confidence >= least, accuracy)
        self._set(["accuracy", "rejection"], least_confidence=least)

    def decisions(self) -> None:
        """Set the thresholds for ruling out and ruling in."""
        if (cutoff := self.wanted.get("cutoff")) is None:
            return
        code = self.classes.index(cutoff)
        odds, positive = log_odds(self.probabilities, code), self.truth >= code
        low = self._threshold("sensitivity", odds, positive, f"of grade '{cutoff}' or higher")
        high = -self._threshold("specificity", -odds, ~positive, f"below grade '{cutoff}'")
        if low > high:  # Any one threshold between the two keeps both promises.
            low = high = (low + high) / 2
        self._set(["sensitivity", "specificity"], cutoff=code, rule_out=low, rule_in=high)

    def _threshold(self, name: str, odds: np.ndarray, members: np.ndarray, who: str) -> float:
        if (share := self.wanted[name]) is None:
            return -np.inf
        if (n := len(set(self.groups[members]))) < patients_needed(share):
            raise Unreachable(
                f"A {name} of {100 * share:g}% takes at least {patients_needed(share)} patients "
                f"{who}, and there are {n}. Ask for less, or use more patients."
            )
        return guarantees.rule_out(odds[members], self.groups[members], share)

    def _doubt_accuracy(self, right: np.ndarray, kept: np.ndarray, accuracy: float) -> None:
        bound = guarantees.least_accuracy(right[kept], self.groups[kept], 0.95)
        sentence = (
            f"The accuracy of {100 * accuracy:g}% is an aim, and is not certified: the calls that "
            f"met it give a 95% lower bound of {np.floor(100 * bound):.0f}%."
        )
        self.findings.append(Finding(sentence))
        if kept.sum() < FEW_CALLS:
            self._caution(
                f"The wanted accuracy was met on only {counted(kept.sum(), 'out-of-fold call')}, "
                "so new samples may well fall short of it."
            )

    def _true_scores(self) -> np.ndarray:
        return ranges.scores(*self.answer)[np.arange(len(self.truth)), self.truth]

    def _caution(self, sentence: str) -> None:
        self.findings.append(Finding(sentence, hazard=True))

    def _set(self, promises: list[str], **limits: Any) -> None:
        self.limits = replace(self.limits, **limits)
        self.promises |= {name: self.wanted[name] for name in promises if self.wanted.get(name)}
