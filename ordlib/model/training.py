"""From a cohort to a Model: the final fit, and limits from out-of-fold predictions."""

import warnings
from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordlib import measures, reject
from ordlib._plumbing import archive
from ordlib._plumbing.text import counted
from ordlib.cohort import Cohort
from ordlib.model.inputs import Panel
from ordlib.model.model import Grader, Model
from ordlib.protocol.checkpoint import describe
from ordlib.protocol.experiment import Experiment, run_repeat
from ordlib.protocol.fitting import fit
from ordlib.protocol.recipe import Recipe
from ordlib.reject import ranges
from ordlib.reject.curves import check_target

FEW_CALLS = 20


def train(
    cohort: Cohort,
    classifier: Any = "AUTO",
    coverage: float = 0.9,
    *,
    accuracy: float | None = None,
    rejection: float | None = None,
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
    of the ranges and the confidence below which the model abstains.

    Parameters
    ----------
    cohort : Cohort
        The samples and their labels.
    classifier : str or scikit-learn classifier
        A label from `ordlib.classifiers.LABELS`. Any other classifier works, but cannot be saved.
    coverage : float
        How often the range of grades should hold the truth.
    accuracy, rejection : float, optional
        One of them: the accuracy wanted of the calls that are kept, or the share of samples to
        abstain on. With neither, the model abstains only on data that it cannot grade.
    ranking : str or callable
        One of `ordlib.compare`'s rankings. AUTO and ENET need none.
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
        If no threshold reaches the accuracy; the message gives the best that one does.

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
    if not (isinstance(coverage, Real) and 0 < coverage < 1):
        raise ValueError(f"coverage must be between 0 and 1 (0.9 for 90%), not {coverage!r}.")
    abstains = accuracy is not None or rejection is not None
    if abstains:
        check_target(accuracy, rejection)
    n_patients = len(cohort.labels) if cohort.groups is None else cohort.groups.nunique()
    n_folds = min(10, n_patients) if outer_folds is None else outer_folds
    experiment = Experiment.of(cohort, [classifier], [ranking], recipe, n_folds, seed)
    experiment.refuse_if_too_large(1)
    ((name, estimator),) = experiment.estimators.items()
    ((ranking_name, ranking),) = experiment.rankings.items()
    truth, groups = experiment.codes, experiment.groups

    # As in `compare`. On a busy machine, BLAS threads spend minutes waiting for each other.
    with threadpool_limits(1):
        result, stream = run_repeat(0, experiment), experiment.stream()
        final = fit(experiment.values, truth, groups, estimator, ranking, recipe, stream)
    calls, confidence, probabilities = (
        result[key][0, 0] for key in ("calls", "confidence", "probabilities")
    )
    scores = ranges.scores(calls, confidence, probabilities)
    range_limit = ranges.limit(scores[np.arange(len(truth)), truth], coverage, groups)
    least = -np.inf
    if abstains:
        least = reject.threshold(truth, calls, confidence, accuracy=accuracy, rejection=rejection)
    lowest, highest = ranges.bounds(scores, range_limit)
    kept = confidence >= least
    out_of_fold = {
        "samples": len(truth),
        "accuracy": float(np.mean(calls == truth)),
        "coverage": float(np.mean((lowest <= truth) & (truth <= highest))),
        "mean_width": float(np.mean(highest - lowest + 1)),
        "rejection": float(np.mean(~kept)),
        "kept_accuracy": float(np.mean((calls == truth)[kept])),
    }

    (columns, means, fitted), places, leading = final, final.places, np.empty(0, np.intp)
    if getattr(fitted, "selects_features", False):
        leading = np.asarray(getattr(fitted, "signature_", leading), np.intp)
    confusion = measures.confusion(truth, calls, recipe.n_classes)
    grader = Grader(fitted, means, places, recipe.costs, range_limit, least, confusion)
    notes = list(_cautions(grader, coverage, n_patients, int(kept.sum()) if accuracy else None))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    settings = describe(experiment.settings()) | {
        "classifier": name,
        "ranking": ranking_name,
        "coverage": float(coverage),
        "accuracy": accuracy,
        "rejection": rejection,
        "transform": cohort.transform,
        "versions": archive.versions(),
        "fingerprint": cohort.fingerprint(),
    }
    del settings["classifiers"], settings["rankings"]
    panel = Panel.of(cohort, columns[places], columns[leading])
    return Model(cohort.classes, settings, out_of_fold, notes, panel, grader)


def _cautions(
    grader: Grader, coverage: float, n_patients: int, n_kept: int | None
) -> Iterator[str]:
    if grader.range_limit == np.inf:
        yield (
            f"{n_patients} patients cannot certify a coverage of {100 * coverage:g}%, which takes "
            f"{np.ceil(coverage / (1 - coverage) - 1e-9):,.0f}. Every range is the whole scale."
        )
    if not len(grader.places):
        yield (
            "No gene improved the held-out fit, so every sample gets the same call, and the model "
            "abstains on all or on none."
        )
    if n_kept is not None and n_kept < FEW_CALLS:
        yield (
            f"The wanted accuracy was met on only {counted(n_kept, 'out-of-fold call')}, "
            "so new samples may well fall short of it."
        )
