"""Refitting an adapted model's calibration and thresholds on labelled references."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import counted, listing
from ordlib.model.adaptation import CT
from ordlib.model.grader import Grader
from ordlib.model.limits import Limits, Targets, set_limits
from ordlib.model.references import References
from ordlib.model.validation import Labels, Validation, p_rising
from ordlib.notes import Note
from ordlib.protocol.adapting import FEWEST_TO_ADAPT
from ordlib.protocol.data import HeldOut
from ordlib.protocol.predicting import Answer, Calibration
from ordlib.reject.guarantees import patients_needed


def recalibrated(
    grader: Grader, references: References, labels: Labels, targets: Targets, declined: float
) -> tuple[Grader, dict[str, Any], Validation, float]:
    """Refit the calibration, and set thresholds from leave-one-patient-out predictions.

    Returns the new grader, its guarantees, the scores of those predictions, and their p against
    chance. `declined` is the share of samples that the model abstained on so far.
    """
    labelled = np.flatnonzero(references.usable & (labels.truth >= 0))
    truth, patients = labels.truth[labelled], labels.patients[labelled]
    if len(set(patients)) < FEWEST_TO_ADAPT or np.ptp(truth) == 0:
        raise ValueError(
            f"Refitting takes labels for at least {FEWEST_TO_ADAPT} patients, of two grades or "
            f"more. There are {len(set(patients))}, of {counted(len(set(truth)), 'grade')}. Give "
            "more labels, or none."
        )
    predictor = grader.predictor
    scores = np.empty(len(labelled))
    for block in preprocess.row_blocks(len(labelled), len(predictor.means)):
        rows = labelled[block]
        scores[block] = predictor.to_calibrate(references.values[rows], references.studies[rows])
    p_chance = p_rising(truth, scores, patients, references.studies[labelled])
    if p_chance > 0.975:
        raise ValueError(
            "The model's score falls as the references' grade rises, so a sign is the wrong way "
            f"round. {CT}. Or the labels are reversed, or joined to the wrong samples."
        )
    present = np.bincount(truth, minlength=len(grader.classes)) > 0
    possible = present | grader.limits.confusion.any(1)
    answers = []
    for patient in np.unique(patients):
        own = patients == patient
        others = Calibration.of(scores[~own], truth[~own], possible)
        answers.append(predictor.calibrated(scores[own], others))
    in_order = np.argsort(np.argsort(patients, kind="stable"))
    calls, confidence, probabilities = (part[in_order] for part in Answer.joined(answers))
    held = HeldOut(truth, patients, calls, confidence, probabilities)

    lacking = np.array(grader.classes, object)[possible & ~present]
    start = replace(grader.limits, unseen=~present if len(lacking) else None)
    limits, promises, limit_notes = _new_limits(start, targets, declined, held, grader.classes)
    notes = _about_labels(labels.reused[labelled], p_chance, lacking)
    grader = replace(
        grader,
        predictor=replace(predictor, calibration=Calibration.of(scores, truth, possible)),
        limits=limits,
        notes=(*grader.notes, *notes, *limit_notes),
    )
    samples = references.matrix.values.index[labelled]
    validation = Validation.held_out(grader, held, samples, promises["coverage"])
    return grader, promises, validation, p_chance


def _new_limits(
    limits: Limits, targets: Targets, declined: float, held: HeldOut, classes: list[Any]
) -> tuple[Limits, dict[str, Any], list[Note]]:
    """Keep each guarantee that the labels can support, and say of the others that they are lost.

    - Too few patients for the coverage get the most that they allow, n / (n + 1).
    - Too few of a grade for `per_grade` get coverage on average only.
    - A grade that no reference has is taken into each range that borders it, with no guarantee.
    - If the accuracy is out of reach, the model declines the share that it did before.
    - With too few positives or negatives, the old thresholds for decisions are kept.
    """
    lost = {}
    needed, n_patients = patients_needed(targets.coverage), len(set(held.patients))
    sizes = pd.Series(held.patients).groupby(held.truth).nunique()
    if targets.per_grade and (limits.unseen is not None or sizes.min() < needed):
        lost["coverage for each grade"] = f"It takes {needed} labelled patients of each."
        targets = replace(targets, per_grade=False)
    if n_patients < needed:
        lost[f"{100 * targets.coverage:g}% coverage"] = (
            f"It takes {needed} labelled patients; these {n_patients} give "
            f"{100 * n_patients // (n_patients + 1)}%."
        )
        targets = replace(targets, coverage=n_patients / (n_patients + 1))
    if targets.accuracy is not None:
        targets = replace(targets, rejection=declined)
    limits, met, unmet, notes = set_limits(limits, targets, held, classes)
    if "accuracy" in unmet:
        lost["accuracy"] = f"{unmet['accuracy']} The model declines as large a share as before."
        met = replace(met, rejection=None)
    if "cutoff" in unmet:
        lost["sensitivity and specificity"] = f"{unmet['cutoff']} The old thresholds are kept."
    losses = [
        Note(f"The guarantee of {what} is lost. {why}", "promise-gone", hazard=True)
        for what, why in lost.items()
    ]
    return limits, met.promises, losses + notes


def _about_labels(reused: np.ndarray, p_chance: float, lacking: np.ndarray) -> Iterator[Note]:
    if reused.any():  # A training sample's score is too good to set thresholds by.
        sentence = (
            f"The model has seen the labels of {counted(reused.sum(), 'reference sample')} "
            "before. If it was trained on them, its ranges are now too narrow."
        )
        yield Note(sentence, "reused", hazard=True)
    samples = counted(len(reused), "labelled reference sample")
    yield Note(f"The calibration and thresholds were refitted on {samples}.", "refitted")
    if p_chance >= 0.05:
        sentence = (
            f"In the {samples}, the model's score does not clearly rise with the grade "
            f"(p = {p_chance:.2f}). Do not rely on it in this laboratory without more evidence."
        )
        yield Note(sentence, "no-better-than-chance", hazard=True)
    if len(lacking):
        sentence = (
            f"No reference has grade {listing(lacking)}. Ranges that border such a grade take it "
            "in, but its coverage is not guaranteed."
        )
        yield Note(sentence, "grade-without-references", hazard=True)
