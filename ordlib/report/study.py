"""The report on a study: a cohort, the model trained on it, and a comparison of classifiers."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib import measures
from ordlib.cohort import Cohort
from ordlib.model import Model, Validation
from ordlib.notebook.run import Run
from ordlib.notes import Note, codes
from ordlib.report import cohorts, export
from ordlib.report.words import MEASURES, Markdown, p_value, paragraph, render
from ordlib.study import Study
from ordlib.study.inference import LEVEL, chance_measure

_MEASURE = "balanced_accuracy"


def answer(
    cohort: Cohort, model: Model, study: Study, measure: str = _MEASURE, shuffles: Any = None
) -> Markdown:
    """Say whether expression tells the grades apart, how good the model is, and what to beware of.

    Parameters
    ----------
    cohort, model, study
        A cohort, and what `ordlib.train` and `ordlib.compare` made of it.
    measure : str
        The measure that ranks the classifiers.
    shuffles : optional
        What `ordlib.permutation_test` gave for the model's classifier.

    Returns
    -------
    str
        Markdown, which a notebook shows as such.

    Raises
    ------
    ValueError
        If the results are of different cohorts.

    Examples
    --------
    >>> import ordlib
    >>> cohort = ordlib.datasets.synthetic_2(per_class=20)
    >>> study = ordlib.compare(cohort, "NB", "monotonous", 5, n_jobs=1, progress=False)
    >>> "The saved model beats chance" in answer(cohort, ordlib.train(cohort, "NB"), study)
    True
    """
    _require_same(cohort, model, study, shuffles)
    model = judged(model, study, measure)
    board = study.leaderboard(measure)
    own = _own_row(model, board)
    return render(
        "study",
        "answer",
        cohort=cohort,
        verdicts=[study.verdict(measure), verdict(model)],
        model=model,
        measure=measure,
        held_out=study.settings.get("hold_out"),
        standing=_standing(study, measure, board.iloc[0], own),
        best=board.iloc[0],
        own=own,
        cautions=cautions(cohort, model, study, shuffles),
    )


def limits(cohort: Cohort, model: Model) -> Markdown:
    """Say what the results cannot show, and which columns of the sheet may pass for the grade."""
    cohorts.require_same(cohort, model=model.settings["fingerprint"])
    of_cohort = cohorts.limits(cohort, cross_validation(model), trained=True)
    return render("study", "limits", of_cohort=of_cohort)


def methods(
    cohort: Cohort, model: Model, study: Study, measure: str = _MEASURE, shuffles: Any = None
) -> Markdown:
    """Describe what was run, for a paper, with references. The arguments are those of `answer`."""
    _require_same(cohort, model, study, shuffles)
    return paragraph(
        "study",
        cohort=cohort,
        model=model,
        study=study,
        costs=unusual_costs(study),
        measure=measure,
        tested=chance_measure(measure),
        n_shuffles=0 if shuffles is None else len(shuffles.null),
        shuffled_folds=cohorts.settings_of(shuffles).get("outer_folds"),
    )


def save(
    run: Run,
    cohort: Cohort,
    model: Model,
    study: Study,
    measure: str = _MEASURE,
    shuffles: Any = None,
) -> None:
    """Write the model, the study, their tables, the methods and ``summary.json`` to a run's folder.

    If the study doubts the model, the saved copy says so. The arguments are those of `answer`.
    """
    model = judged(model, study, measure)
    check = cross_validation(model)
    board = study.leaderboard(measure)
    files = {
        "methods.txt": methods(cohort, model, study, measure, shuffles),
        "final.model": model,
        "comparison.study": study,
        "scores.csv": study.scores(),
        "summary.csv": overview(board, measure),
        "tests.csv": study.test(measure),
        "predictions.csv": study.predictions,
        "signature.csv": study.signature(**focus(model, study, measure)),
        "cutoffs.csv": check.cutoffs,
        "calls.csv": check.calls,
        "left_out.csv": cohort.left_out,
    }
    best = board.iloc[0][["classifier", "ranking", "mean", "lower", "upper", "baseline", "p_holm"]]
    comparison = {"verdict": study.verdict(measure).code, "measure": measure, **best}
    notes = cohort.notes + model.notes + cautions(cohort, model, study, shuffles)
    figures = export.figures(check)
    export.write(run, files, verdict(model), notes, figures=figures, comparison=comparison)


def focus(model: Model, study: Study, measure: str = _MEASURE) -> dict[str, str]:
    """Return the model's ``classifier`` and ``ranking`` if they were compared, or else the best."""
    board = study.leaderboard(measure)
    own = _own_row(model, board)
    return (board.iloc[0] if own is None else own)[["classifier", "ranking"]].to_dict()


def decisions(model: Model, check: Validation | None = None) -> Markdown:
    """Say where a model rules its cut-off out and in, and how that went in `check`.

    By default, `check` is the model's own cross-validation.
    """
    check = check or cross_validation(model)
    return render("shared", "decisions", model=model, scores=check.scores.loc)


def cross_validation(model: Model) -> Validation:
    """Return the model's own cross-validation, which the first release did not save."""
    if model.cross_validation is None:
        raise ValueError("This model was saved without its cross-validation. Train it again.")
    return model.cross_validation


def judged(model: Model, study: Study, measure: str) -> Model:
    """Return the model or, if a study of enough repeats doubts it, a copy that says so."""
    own = _own_row(model, study.leaderboard(measure))
    passed = own is None or own["p"] < LEVEL
    if passed or not model.reliable or "too-few-repeats" in codes(study.notes):
        return model
    sentence = (
        "Do not rely on this model: it passed its own cross-validation, but in a second, stricter "
        f"test its {MEASURES[chance_measure(measure)]} was not clearly better than chance."
    )
    return model.with_notes(Note(sentence, "study-no-skill", hazard=True))


def verdict(model: Model) -> Note:
    """Conclude on a model that `judged` returned."""
    if model.reliable:
        sentence = (
            "The saved model beats chance. On samples that it had not seen, its calls rise with "
            f"the true grade ({p_value(model.out_of_fold['p_chance'])})."
        )
        return Note(sentence, "beats-chance")
    reason = "It does not clearly beat chance on samples that it had not seen."
    if not model.genes:
        reason = "No gene helped on held-out samples, so it gives every sample the same answer."
    elif "study-no-skill" in codes(model.notes):
        reason = "It passed its own cross-validation, below, but failed a second, stricter test."
    sentence = f"Do not rely on the saved model, or on its genes. {reason}"
    return Note(sentence, "do-not-rely", hazard=True)


def cautions(cohort: Cohort, model: Model, study: Study, shuffles: Any = None) -> list[Note]:
    """Return what to beware of in a cohort, its model and their tests."""
    check = cross_validation(model)
    found = cohorts.hazards(model.notes + study.notes + cohort.notes)
    found += cohorts.confounding(cohort, check)
    found += [note for note in check.doubts if note.code not in codes(model.cautions)]
    if shuffles is not None and model.reliable:
        p = np.ravel(shuffles.p)[0]
        least_possible = 1 / (len(shuffles.null) + 1)
        if least_possible <= LEVEL < p:
            sentence = (
                "A second test, on shuffled grades, did not confirm that the model beats chance "
                f"({p_value(p)})."
            )
            found.append(Note(sentence, "not-confirmed", hazard=True))
    return found


def unusual_costs(study: Study) -> list[str]:
    """Return the rows of the study's cost matrix as text, unless it is the linear one."""
    costs = measures.cost_matrix(len(study.classes), study.settings["costs"])
    if np.array_equal(costs, measures.cost_matrix(len(costs), "linear")):
        return []
    return [", ".join(f"{cost:g}" for cost in row) for row in costs]


def overview(board: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return the leaderboard under the headings that ``summary.csv`` has always had."""
    spelt_out = measure in ("balanced_accuracy", "quadratic_kappa")
    headings = {
        "mean": measure.replace("_", " ") if spelt_out else measure,
        "lower": "95% from",
        "upper": "to",
        "p_holm": "p against chance",
        "amae": "AMAE",
        "quadratic_kappa": "quadratic kappa",
        "ranked_probability_score": "RPS",
    }
    table = board.set_index(["classifier", "ranking"])[list(headings)].rename(columns=headings)
    return table.loc[:, ~table.columns.duplicated()]


def _require_same(cohort: Cohort, model: Model, study: Study, shuffles: Any) -> None:
    cohorts.require_same(
        cohort,
        model=model.settings["fingerprint"],
        comparison=study.fingerprint,
        permutation_test=cohorts.settings_of(shuffles).get("fingerprint"),
    )


def _own_row(model: Model, board: pd.DataFrame) -> pd.Series | None:
    """Return the leaderboard's row of the model's own classifier and ranking, if it has one."""
    same = board["classifier"] == model.settings["classifier"]
    rows = board[same & (board["ranking"] == model.settings["ranking"])]
    return rows.iloc[0] if len(rows) else None


def _standing(study: Study, measure: str, best: pd.Series, own: pd.Series | None) -> str:
    """Tell how the saved model's classifier fared among the others."""
    if own is None:
        return "not-compared"
    if best["classifier"] == own["classifier"]:
        if best["ranking"] != own["ranking"] and best["mean"] != own["mean"]:
            return "other-ranking"
        return "best" if len(study.settings["classifiers"]) > 1 else "alone"
    tests = study.test(measure).set_index(["ranking", "first", "second"])
    p = tests["p_holm"].get((best["ranking"], best["classifier"], own["classifier"]), 1)
    return "clearly-behind" if p < LEVEL else "behind"
