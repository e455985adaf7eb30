"""What several reports say of a model and of the study that tested it."""

import numpy as np
import pandas as pd

from ordlib import measures
from ordlib.cohort import Cohort
from ordlib.model import Model
from ordlib.model.validation import Validation
from ordlib.notes import Note, codes
from ordlib.report import cohorts, words
from ordlib.report.words import Markdown
from ordlib.study import Study
from ordlib.study.inference import LEVEL, chance_measure


def cross_validation(model: Model) -> Validation:
    """Return the model's own cross-validation, which the first release did not save."""
    if model.cross_validation is None:
        raise ValueError("This model was saved without its cross-validation. Train it again.")
    return model.cross_validation


def own_row(model: Model, leaderboard: pd.DataFrame) -> pd.Series | None:
    """Return the row of the model's own classifier and ranking, if those were compared."""
    same = leaderboard["classifier"] == model.settings["classifier"]
    rows = leaderboard[same & (leaderboard["ranking"] == model.settings["ranking"])]
    return rows.iloc[0] if len(rows) else None


def judged(model: Model, study: Study, measure: str) -> Model:
    """Return the model or, if a study of enough repeats doubts it, a copy that says so."""
    own = own_row(model, study.leaderboard(measure))
    if own is None or own["p"] < LEVEL or "too-few-repeats" in codes(study.notes):
        return model
    if not model.reliable:
        return model
    sentence = (
        "Do not rely on this model: it passed its own cross-validation, but in a second, stricter "
        f"test its {words.MEASURES[chance_measure(measure)]} was not clearly better than chance."
    )
    return model.with_notes(Note(sentence, "study-no-skill", hazard=True))


def verdict(model: Model) -> Note:
    """Conclude on a model that `judged` returned."""
    if model.reliable:
        p = words.p_value(model.out_of_fold["p_chance"])
        sentence = (
            "The saved model beats chance. On samples that it had not seen, its calls rise with "
            f"the true grade ({p})."
        )
        return Note(sentence, "beats-chance")
    reason = "It does not clearly beat chance on samples that it had not seen."
    if not model.genes:
        reason = "No gene helped on held-out samples, so it gives every sample the same answer."
    elif "study-no-skill" in codes(model.notes):
        reason = "It passed its own cross-validation, below, but failed a second, stricter test."
    sentence = f"Do not rely on the saved model, or on its genes. {reason}"
    return Note(sentence, "do-not-rely", hazard=True)


def cautions(cohort: Cohort, model: Model, study: Study) -> list[Note]:
    """Return what to beware of in a cohort, its model and its study, but for the sample checks."""
    check = cross_validation(model)
    found = [
        *model.notes,
        *study.notes,
        *cohorts.cautions(cohort, check),
        *doubts(check, model.cautions),
    ]
    return [note for note in found if note.hazard and note.code not in cohorts.SAMPLE_CHECKS]


def doubts(check: Validation, stated: list[Note]) -> list[Note]:
    """Return the doubts of a cross-validation that these notes do not state already."""
    return [note for note in check.doubts if note.code not in codes(stated)]


def decisions(model: Model, check: Validation | None = None) -> Markdown:
    """Say where a model rules its cut-off out and in, and how that went in `check`.

    By default, `check` is the model's own cross-validation.
    """
    check = check or cross_validation(model)
    return words.render("shared", "decisions", model=model, scores=check.scores.loc)


def unusual_costs(study: Study) -> list[str]:
    """Return the rows of the study's cost matrix as text, unless it is the linear one."""
    given, n_classes = study.settings["costs"], len(study.classes)
    costs = measures.cost_matrix(n_classes, given)
    if np.array_equal(costs, measures.cost_matrix(n_classes, "linear")):
        return []
    return [", ".join(f"{cost:g}" for cost in row) for row in costs]
