"""The report on a study: a cohort, the model trained on it, and a comparison of classifiers."""

from typing import Any

import numpy as np
import pandas as pd

from ordlib.cohort import Cohort
from ordlib.model import Model
from ordlib.notebook import Run
from ordlib.notes import Note
from ordlib.report import cohorts, export, models, words
from ordlib.report.words import Markdown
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
    model = models.judged(model, study, measure)
    board = study.leaderboard(measure)
    best, own = board.iloc[0], models.own_row(model, board)
    return words.render(
        "study",
        "answer",
        cohort=cohort,
        suspects=cohorts.suspect_samples(cohort),
        verdicts=[study.verdict(measure), models.verdict(model)],
        model=model,
        measure=measure,
        held_out=own if study.settings.get("hold_out") else None,
        standing=_standing(study, measure, best, own),
        best=best,
        own=own,
        cautions=_cautions(cohort, model, study, shuffles),
    )


def focus(model: Model, study: Study, measure: str = _MEASURE) -> dict[str, str]:
    """Return the model's ``classifier`` and ``ranking`` if they were compared, or else the best."""
    board = study.leaderboard(measure)
    own = models.own_row(model, board)
    return (board.iloc[0] if own is None else own)[["classifier", "ranking"]].to_dict()


def limits(cohort: Cohort, model: Model) -> Markdown:
    """Say what the results cannot show, and which columns of the sheet may pass for the grade."""
    cohorts.require_same(cohort, model=model.settings["fingerprint"])
    facts = cohorts.limits(cohort, models.cross_validation(model), trained=True)
    return words.render("study", "limits", facts=facts)


def methods(
    cohort: Cohort, model: Model, study: Study, measure: str = _MEASURE, shuffles: Any = None
) -> Markdown:
    """Describe what was run, for a paper, with references. The arguments are those of `answer`."""
    _require_same(cohort, model, study, shuffles)
    paragraph = words.render(
        "study",
        "paragraph",
        cohort=cohort,
        model=model,
        study=study,
        ranked=[name for name in study.settings["classifiers"] if name not in words.UNRANKED],
        costs=models.unusual_costs(study),
        measure=measure,
        tested=chance_measure(measure),
        n_shuffles=0 if shuffles is None else len(shuffles.null),
        shuffled_folds=cohorts.settings_of(shuffles).get("outer_folds"),
    )
    return words.with_references(paragraph)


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
    paragraph = methods(cohort, model, study, measure, shuffles)
    model = models.judged(model, study, measure)
    check, board = models.cross_validation(model), study.leaderboard(measure)
    files = {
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
        "methods.txt": paragraph,
    }
    best = board.iloc[0][["classifier", "ranking", "mean", "lower", "upper", "baseline", "p_holm"]]
    comparison = {"verdict": study.verdict(measure).code, "measure": measure, **best}
    notes = [*cohort.notes, *model.notes, *_cautions(cohort, model, study, shuffles)]
    summary = {"figures": export.figures(check), "comparison": comparison}
    export.write(run, files, models.verdict(model), notes, **summary)


def _require_same(cohort: Cohort, model: Model, study: Study, shuffles: Any) -> None:
    cohorts.require_same(
        cohort,
        model=model.settings["fingerprint"],
        comparison=study.fingerprint,
        permutation_test=cohorts.settings_of(shuffles).get("fingerprint"),
    )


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


def _cautions(cohort: Cohort, model: Model, study: Study, shuffles: Any) -> list[Note]:
    found = models.cautions(cohort, model, study)
    if shuffles is not None and model.reliable:
        p, least = np.ravel(shuffles.p)[0], 1 / (len(shuffles.null) + 1)
        if least <= LEVEL < p:
            sentence = (
                "A second test, on shuffled grades, did not confirm that the model beats chance "
                f"({words.p_value(p)})."
            )
            found.append(Note(sentence, "not-confirmed", hazard=True))
    return found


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
