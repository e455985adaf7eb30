"""The guarantees that are asked of a model, and the thresholds that give them.

Thresholds are set on held-out predictions. Ranges are conformal prediction sets.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import binom

from ordlib import reject, scales
from ordlib._plumbing.text import counted, listing
from ordlib.notes import Note
from ordlib.protocol.data import HeldOut
from ordlib.protocol.predicting import Answer, log_odds
from ordlib.reject import guarantees, ranges
from ordlib.reject.curves import check_target
from ordlib.reject.guarantees import Unreachable, patients_needed

DECISIONS = ["rule out", "grey zone", "rule in"]
FEW_CALLS = 20


@dataclass(frozen=True, kw_only=True)
class Targets:
    """What is asked of a model's ranges, abstentions and decisions, as in `ordlib.train`."""

    coverage: float
    per_grade: bool = False
    accuracy: float | None = None
    rejection: float | None = None  # Beside an accuracy, it serves if that is out of reach.
    certainty: float | None = None
    cutoff: Any = None
    sensitivity: float | None = None
    specificity: float | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """Return those in a model's settings."""
        names = [field.name for field in fields(cls)]
        return cls(**{name: settings[name] for name in names if name in settings})

    @property
    def promises(self) -> dict[str, Any]:
        """The shares that are asked for, and `per_grade` if it is."""
        return {name: value for name, value in asdict(self).items() if value and name != "cutoff"}

    def checked(self, classes: list[Any], scale: str) -> Self:
        """Return the targets as they are saved, or refuse what is mistyped."""
        shares: dict[str, Any] = {"coverage": _share("coverage", self.coverage)}
        for name in ("certainty", "sensitivity", "specificity"):
            if getattr(self, name) is not None:
                shares[name] = _share(name, getattr(self, name))
        if self.accuracy is not None:
            check_target(self.accuracy, None)
        if self.rejection is not None:
            check_target(None, self.rejection)
        if self.certainty and self.accuracy is None:
            raise ValueError("certainty says how sure an accuracy must be. Give accuracy too.")
        targets = replace(self, per_grade=bool(self.per_grade), **shares)

        has_rates = self.sensitivity or self.specificity
        if self.cutoff is None and has_rates:
            raise ValueError(
                "sensitivity and specificity need a cutoff: the lowest grade that counts as "
                f"positive, one of {listing(classes[1:], 20)}."
            )
        if self.cutoff is None:
            return targets
        targets = replace(targets, cutoff=classes[scales.cutoff_code(self.cutoff, classes, scale)])
        return targets if has_rates else replace(targets, sensitivity=0.9, specificity=0.9)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The thresholds on an answer that give its range, its abstention and its decision."""

    confusion: np.ndarray  # Of the training samples, out of fold.
    range_limit: float | np.ndarray = np.inf  # For all grades, or for each.
    least_confidence: float = -np.inf
    unseen: np.ndarray | None = None  # The grades that labelled references lacked.
    cutoff: int = 0  # The code of the lowest positive grade; 0 for no decision.
    rule_out: float = -np.inf  # Below these log odds of a positive.
    rule_in: float = np.inf  # Above these.

    def probabilities(self, answer: Answer) -> np.ndarray:
        """Return the answer's own or, if it has none, what lay behind such calls out of fold."""
        if not np.isnan(answer.probabilities).any():
            return answer.probabilities
        # One more sample, spread as the classes are, serves a call that was never made.
        counts = self.confusion.T[answer.calls] + self.confusion.sum(1) / self.confusion.sum()
        return counts / counts.sum(1, keepdims=True)

    def table(self, answer: Answer, classes: list[Any], samples: pd.Index) -> pd.DataFrame:
        """Return the table of `Model.predict`, for samples that can be graded."""
        probabilities = self.probabilities(answer)
        lowest, highest = ranges.bounds(ranges.scores(*answer), self.range_limit, self.unseen)
        unsure = answer.confidence < self.least_confidence
        scale = pd.CategoricalDtype(classes, ordered=True)
        columns = {
            "prediction": pd.Categorical.from_codes(answer.calls, dtype=scale),
            **{f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)},
            "lowest": pd.Categorical.from_codes(lowest, dtype=scale),
            "highest": pd.Categorical.from_codes(highest, dtype=scale),
            "abstain": unsure,
            "reason": pd.array(np.where(unsure, "low confidence", ""), dtype="str"),
        }
        if self.cutoff:
            odds = log_odds(probabilities, self.cutoff)
            zones = np.select([odds < self.rule_out, odds > self.rule_in], [0, 2], default=1)
            columns["decision"] = pd.Categorical.from_codes(zones, DECISIONS, ordered=True)
        return pd.DataFrame(columns, samples)


def set_limits(
    limits: Limits, targets: Targets, held: HeldOut, classes: list[Any]
) -> tuple[Limits, Targets, dict[str, Unreachable], list[Note]]:
    """Set each limit from held-out predictions. One whose target is out of reach stays as it is.

    Returns the limits, the targets that they meet, why the "accuracy" or the "cutoff" is out of
    reach if it is, and notes.
    """
    # The nonconformity score: how implausible each sample's true grade was.
    scores = ranges.scores(*answer_of(held))[np.arange(len(held.truth)), held.truth]
    set_ranges = _ranges_per_grade if targets.per_grade else _ranges_overall
    range_limit, notes = set_ranges(scores, targets.coverage, held, classes)
    limits = replace(limits, range_limit=range_limit)
    unmet = {}

    if targets.accuracy is not None:
        try:
            least, caveats = _confidence_for_accuracy(targets.accuracy, targets.certainty, held)
            limits = replace(limits, least_confidence=least)
            targets = replace(targets, rejection=None)
            notes += caveats
        except Unreachable as refusal:
            unmet["accuracy"] = refusal
            targets = replace(targets, accuracy=None, certainty=None)
    if targets.rejection is not None:
        least = reject.threshold(
            held.truth, held.calls, held.confidence, rejection=targets.rejection
        )
        limits = replace(limits, least_confidence=least)

    if targets.cutoff is not None:
        try:
            limits = _with_decisions(limits, targets, held, classes)
        except Unreachable as refusal:
            unmet["cutoff"] = refusal
            targets = replace(targets, cutoff=None, sensitivity=None, specificity=None)
    return limits, targets, unmet, notes


def _ranges_overall(
    scores: np.ndarray, coverage: float, held: HeldOut, classes: list[Any]
) -> tuple[Any, list[Note]]:
    """Return one limit for all grades. With too few patients, every range is the whole scale."""
    limit = ranges.limit(scores, coverage, held.patients)
    notes = []
    if limit == np.inf:
        sentence = (
            f"{len(set(held.patients))} patients cannot certify a coverage of {100 * coverage:g}%, "
            f"which takes {patients_needed(coverage):,}. Every range is the whole scale."
        )
        notes.append(Note(sentence, "too-few-for-coverage", hazard=True))
    for code in np.unique(held.truth):
        missed = scores[held.truth == code] > limit
        # More misses than chance gives a grade that is covered as often as the rest.
        if missed.mean() > 0.25 and binom.sf(missed.sum() - 1, len(missed), 1 - coverage) < 0.01:
            sentence = (
                f"The ranges held only {(~missed).sum()} of the {len(missed)} samples of grade "
                f"'{classes[code]}': their coverage is an average over all grades. The model can "
                "be trained for coverage per grade instead."
            )
            notes.append(Note(sentence, "low-grade-coverage"))
    return limit, notes


def _ranges_per_grade(
    scores: np.ndarray, coverage: float, held: HeldOut, classes: list[Any]
) -> tuple[Any, list[Note]]:
    """Return a limit for each grade. A grade with too few patients is in every range."""
    limits = np.full(len(classes), -np.inf)
    for code in np.unique(held.truth):
        members = held.truth == code
        limits[code] = ranges.limit(scores[members], coverage, held.patients[members])
    rare = [classes[code] for code in np.flatnonzero(limits == np.inf)]
    if not rare:
        return limits, []
    sentence = (
        f"A coverage of {100 * coverage:g}% for each grade takes {patients_needed(coverage)} "
        f"patients of each. There are fewer of {listing(rare)}, so every range reaches "
        f"{'it' if len(rare) == 1 else 'them'}."
    )
    return limits, [Note(sentence, "too-few-for-coverage", hazard=True)]


def _confidence_for_accuracy(
    accuracy: float, certainty: float | None, held: HeldOut
) -> tuple[float, list[Note]]:
    """Return the least confidence of the calls to keep, with notes if it is not certified."""
    right = held.calls == held.truth
    if certainty:
        return guarantees.certified(right, held.confidence, held.patients, accuracy, certainty), []
    try:
        least = reject.threshold(held.truth, held.calls, held.confidence, accuracy=accuracy)
    except ValueError as error:
        raise Unreachable(error) from None
    kept = held.confidence >= least
    bound = guarantees.least_accuracy(right[kept], held.patients[kept], 0.95)
    sentence = (
        f"The accuracy of {100 * accuracy:g}% is an aim, and is not certified: the calls that "
        f"met it give a 95% lower bound of {np.floor(100 * bound):.0f}%."
    )
    notes = [Note(sentence, "accuracy-not-certified")]
    if kept.sum() < FEW_CALLS:
        sentence = (
            f"The wanted accuracy was met on only {counted(kept.sum(), 'out-of-fold call')}, "
            "so new samples may well fall short of it."
        )
        notes.append(Note(sentence, "accuracy-on-few-calls", hazard=True))
    return least, notes


def _with_decisions(limits: Limits, targets: Targets, held: HeldOut, classes: list[Any]) -> Limits:
    """Set the thresholds for ruling out and ruling in."""
    code = classes.index(targets.cutoff)
    odds = log_odds(limits.probabilities(answer_of(held)), code)
    positive = held.truth >= code

    def threshold(name: str, scores: np.ndarray, members: np.ndarray, who: str) -> float:
        share = getattr(targets, name)
        if share is None:
            return -np.inf
        n_patients = len(set(held.patients[members]))
        if n_patients < patients_needed(share):
            raise Unreachable(
                f"A {name} of {100 * share:g}% takes at least {patients_needed(share)} patients "
                f"{who}, and there are {n_patients}. Ask for less, or use more patients."
            )
        return guarantees.rule_out(scores[members], held.patients[members], share)

    low = threshold("sensitivity", odds, positive, f"of grade '{targets.cutoff}' or higher")
    high = -threshold("specificity", -odds, ~positive, f"below grade '{targets.cutoff}'")
    if low > high:  # Any one threshold between the two gives both guarantees.
        low = high = (low + high) / 2
    return replace(limits, cutoff=code, rule_out=low, rule_in=high)


def answer_of(held: HeldOut) -> Answer:
    """Return the held-out predictions without their truth."""
    return Answer(held.calls, held.confidence, held.probabilities)


def _share(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must be between 0 and 1 (0.9 for 90%), not {value!r}.")
    return float(value)
