"""From a cohort to a Model: the final fit, and limits from out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordlib import classifiers, measures
from ordlib._plumbing import archive
from ordlib._plumbing.parallel import announcing_compilation
from ordlib.classifiers.enet import ElasticNetOdds
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.model import limits, seen
from ordlib.model.grader import Grader
from ordlib.model.inputs import Inputs
from ordlib.model.model import Model, announce
from ordlib.model.norms import Norms
from ordlib.model.validation import Validation, p_rising
from ordlib.protocol.adapting import Profile
from ordlib.protocol.checkpoint import describe
from ordlib.protocol.estimators import selects
from ordlib.protocol.experiment import Experiment, run_repeat
from ordlib.protocol.fitting import Fitted
from ordlib.protocol.predicting import Answer
from ordlib.protocol.recipe import Recipe

_SUMMARY = ["accuracy", "coverage", "mean_width", "rejection", "kept_accuracy"]
_DECISIONS = ["sensitivity", "specificity", "grey_zone"]


def train(
    cohort: Cohort,
    classifier: Any = "AUTO",
    coverage: float = 0.9,
    *,
    accuracy: float | None = None,
    rejection: float | None = None,
    certainty: float | None = None,
    per_grade: bool = False,
    cutoff: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    ranking: Any = "monotonous",
    outer_folds: int | None = None,
    inner_folds: int = 10,
    tune_on: str | Callable[[np.ndarray], float] = "balanced_accuracy",
    max_features: int | None = None,
    costs: measures.Costs = None,
    seed: int = 0,
) -> Model:
    """Fit one classifier to a whole cohort, by the procedure that `ordlib.compare` evaluates.

    One repeat of that evaluation gives every sample an out-of-fold prediction. Those set the width
    of the ranges and every threshold. The final fit sees all samples, so promises are approximate.

    Parameters
    ----------
    cohort : Cohort
        The samples and their labels.
    classifier : str or scikit-learn classifier
        A label from `ordlib.classifiers.LABELS`. Any other classifier works too.
    coverage : float
        How often the range of grades should hold the truth.
    accuracy, rejection : float, optional
        One of them: the accuracy wanted of the calls that are kept, or the share of samples to
        abstain on. With neither, the model abstains only on data that it cannot grade.
    certainty : float, optional
        Certify `accuracy`: it then falls short for at most ``1 - certainty`` of cohorts.
    per_grade : bool
        Whether `coverage` is to hold for each true grade, and not only on average.
    cutoff : optional
        The lowest grade that counts as positive. `Model.predict` then gives a ``decision``.
    sensitivity, specificity : float, optional
        The share of positives not to rule out, and of negatives not to rule in. With neither,
        both are 0.9; with one, the other decision is never made.
    ranking : str or callable
        One of `ordlib.compare`'s rankings. AUTO, ENET and PANEL need none.
    outer_folds : int, optional
        The folds of the out-of-fold predictions: 10, or one for each patient if they are fewer.
    inner_folds, tune_on, max_features, costs, seed
        As for `ordlib.compare`.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        An `ordlib.model.Unreachable` if this cohort cannot support an accuracy, a sensitivity or
        a specificity. The message says what it could.

    Examples
    --------
    >>> from ordlib import datasets
    >>> model = train(datasets.synthetic_2(per_class=40), "NB")
    >>> model
    <Model: NB on 2 genes; 1 < 2 < 3 < 4 < 5; 90% ranges>
    >>> model.predict(datasets.synthetic_2(per_class=3, seed=1).expression).shape
    (15, 10)
    """
    recipe = Recipe.of(cohort, inner_folds, tune_on, max_features, costs)
    abstaining = {"accuracy": accuracy, "rejection": rejection, "certainty": certainty}
    deciding = {"cutoff": cutoff, "sensitivity": sensitivity, "specificity": specificity}
    wanted = {"coverage": coverage, "per_grade": per_grade} | abstaining | deciding
    wanted = limits.checked(wanted, cohort.classes)
    n_patients = len(cohort.labels) if cohort.groups is None else cohort.groups.nunique()
    n_folds = min(10, n_patients) if outer_folds is None else outer_folds
    experiment = Experiment.of(cohort, [classifier], [ranking], recipe, n_folds, seed)
    experiment.refuse_if_too_large(1)
    truth, batches = experiment.codes, experiment.batches
    groups = np.arange(len(truth)) if experiment.groups is None else experiment.groups

    # As in `compare`. On a busy machine, BLAS threads spend minutes waiting for each other.
    with threadpool_limits(1), announcing_compilation():
        result, final = run_repeat(0, experiment), experiment.final_fit()
        given = experiment.values[:, final.needed]
        values = final.prepare(given, batches)
        profile = Profile.of(final, values, truth)
        held = Answer(*(result[name][0, 0] for name in Answer._fields))
        if rejection is not None:
            held = held._replace(confidence=_like_the_final(held.confidence, experiment, final))
    confusion = measures.confusion(truth, held.calls, recipe.n_classes)
    fitted = final.estimator, final.means, final.places, final.n_classes, final.costs, final.steps
    grader = Grader(*fitted, confusion)

    setting = limits.Setting(
        wanted, cohort.classes, truth, groups, held, grader.probabilities(held)
    )
    (setting.ranges_per_grade if per_grade else setting.ranges_overall)()
    setting.abstention()
    setting.decisions()
    calls = setting.limits.table(held, setting.probabilities, cohort.classes)
    validation = Validation.of(calls, truth, groups, recipe.costs, setting.limits.cutoff, True)
    p_chance = p_rising(truth, held.calls, groups, batches, overlap=2)
    summary = validation.scores["value"].filter(_SUMMARY + _DECISIONS).to_dict()
    findings = _doubts(p_chance, len(final.places)) + setting.findings

    settings = describe(experiment.settings()) | wanted
    (settings["classifier"],), (settings["ranking"],) = experiment.estimators, experiment.rankings
    del settings["classifiers"], settings["rankings"]
    settings |= {
        "transform": cohort.transform,
        "versions": archive.versions(),
        "fingerprint": cohort.fingerprint(),
    }
    signature = final.leading if selects(final.estimator) else final.leading[:0]
    inputs = Inputs.of(cohort, final.needed, signature)
    expected = ~np.isnan(final.prepare(np.zeros_like(values), batches))
    norms = Norms.of(values, expected, profile).anchored(cohort.expression)
    if batches is not None:  # A batch's means are no surer than its own samples make them.
        norms = replace(norms, samples=int(np.bincount(batches).min()))
    return Model(
        cohort.classes,
        settings,
        {"samples": len(truth), **summary, "p_chance": p_chance},
        announce(findings),
        [str(note) for note in findings if note.hazard],
        setting.promises,
        list(experiment.batch_names),
        validation,
        inputs,
        norms,
        grader,
        setting.limits,
        profile,
        seen.NONE.plus(cohort.expression, inputs.genes, profile.weights),
        [str(note) for note in setting.findings],
    )


def _like_the_final(confidence: np.ndarray, experiment: Experiment, final: Fitted) -> np.ndarray:
    """Return out-of-fold confidences that are on the scale of the final fit's."""
    if not len(final.places):  # It is equally sure of all, so it declines none.
        return np.zeros_like(confidence)
    net: Any = final.estimator
    if not isinstance(final.estimator, ElasticNetOdds):
        return confidence
    # Each fold chose its own penalty, and the penalty sets how sure a fit is. So all get the final
    # one, raised as the noise in a correlation rises with fewer samples.
    alpha = net.alpha_ / np.sqrt(1 - 1 / experiment.outer_folds)
    fixed = classifiers.make(
        "POLR", alpha=alpha, l1_ratio=net.l1_ratio, standardize=net.standardize
    )
    again = replace(experiment, estimators={"ENET": fixed}, rankings={"none": "none"})
    return run_repeat(0, again)["confidence"][0, 0]


def _doubts(p_chance: float, n_genes: int) -> list[Finding]:
    """Return the cautions that hold wherever the model goes."""
    sentences = []
    if not n_genes:
        sentences.append(
            "No gene improved the held-out fit, so every sample gets the same call, and the model "
            "abstains on all or on none."
        )
    if p_chance >= 0.05:
        sentences.append(
            "Do not rely on this model: on training samples that it had not seen, its calls were "
            f"not clearly better than chance (p = {p_chance:.2f})."
        )
    return [Finding(sentence, hazard=True) for sentence in sentences]
