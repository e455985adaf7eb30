"""With labelled references: a new calibration, and new limits from leave-one-out predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, listing
from ordlib.cohort.findings import Finding
from ordlib.model.grader import Calibration, Grader
from ordlib.model.limits import Limits, Setting
from ordlib.model.validation import p_rising
from ordlib.protocol.experiment import FEWEST_TO_ADAPT as FEWEST
from ordlib.protocol.predicting import Answer
from ordlib.reject.guarantees import Unreachable, patients_needed

CT = "Ct values fall as expression rises: give minus delta Ct"


def refit(
    grader: Grader,
    earlier: Limits,
    wanted: dict[str, Any],
    classes: list[Any],
    values: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray,
) -> tuple[Grader, Setting]:
    """Recalibrate on labelled references, and set limits from their leave-one-out predictions."""
    if (n := len(set(groups))) < FEWEST or np.ptp(codes) == 0:
        raise ValueError(
            f"Refitting takes labels for at least {FEWEST} patients, of two grades or more. There "
            f"are {n}, of {counted(len(set(codes)), 'grade')}. Give more labels, or none."
        )
    scores, n_classes = grader.score(values), len(classes)
    if (p := p_rising(codes, scores, groups)) > 0.975:
        raise ValueError(
            "The model's score falls as the references' grade rises, so a sign is the wrong way "
            f"round. {CT}. Or the labels are reversed, or joined to the wrong samples."
        )
    held = Answer(
        np.empty(len(codes), np.intp), np.empty(len(codes)), np.empty((len(codes), n_classes))
    )
    for patient in np.unique(groups):
        own = groups == patient
        others = Calibration.of(scores[~own], codes[~own], n_classes)
        for whole, part in zip(held, grader.calibrated(scores[own], others), strict=True):
            whole[own] = part
    unseen = np.bincount(codes, minlength=n_classes) == 0
    decisions = {name: getattr(earlier, name) for name in ("cutoff", "rule_out", "rule_in")}
    limits = Limits(unseen=unseen, **decisions)
    setting = Setting(wanted, classes, codes, groups, held, held.probabilities, limits)
    setting.findings += _doubts(setting, p, unseen)
    _keep_what_can_be(setting)
    return replace(grader, calibration=Calibration.of(scores, codes, n_classes)), setting


def _keep_what_can_be(setting: Setting) -> None:
    wanted, needed = setting.wanted, patients_needed(setting.wanted["coverage"])

    def gone(what: str, why: Any) -> None:
        setting.findings.append(Finding(f"The promise of {what} is gone. {why}", hazard=True))

    sizes = pd.Series(setting.groups).groupby(setting.truth).nunique()
    if wanted.get("per_grade") and len(sizes) == len(setting.classes) and sizes.min() >= needed:
        setting.ranges_per_grade()
    else:
        if wanted.get("per_grade"):
            gone("coverage for each grade", f"It takes {needed} labelled patients of each.")
        if (n := len(set(setting.groups))) < needed:
            setting.wanted = wanted | {"coverage": n / (n + 1)}
            gone(
                f"{100 * wanted['coverage']:g}% coverage",
                f"It takes {needed} labelled patients; these {n} give {100 * n // (n + 1)}%.",
            )
        setting.ranges_overall()
    try:
        setting.abstention()
    except Unreachable as error:
        gone("accuracy", f"{error} The model declines as large a share as it did in training.")
        setting.wanted = setting.wanted | {"accuracy": None, "rejection": wanted["declined"]}
        setting.abstention()
        setting.promises.pop("rejection", None)
    try:
        setting.decisions()
    except Unreachable as error:
        gone("sensitivity and specificity", f"{error} The old thresholds are kept.")


def _doubts(setting: Setting, p: float, unseen: np.ndarray) -> list[Finding]:
    n = counted(len(setting.truth), "labelled reference sample")
    found = [Finding(f"The calibration and the limits were refitted on {n}.")]
    if p >= 0.05:
        sentence = (
            f"In the {n}, the model's score does not clearly rise with the grade (p = {p:.2f}). Do "
            "not rely on it in this laboratory without more evidence."
        )
        found.append(Finding(sentence, hazard=True))
    if unseen.any():
        sentence = (
            f"No reference has grade {listing(np.array(setting.classes, object)[unseen])}. Ranges "
            "that border such a grade take it in, but its coverage is not promised."
        )
        found.append(Finding(sentence, hazard=True))
    return found
