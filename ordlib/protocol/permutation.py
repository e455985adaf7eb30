"""The permutation test of the whole pipeline."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ordlib import measures, notes
from ordlib.cohort import Cohort
from ordlib.protocol.checkpoint import Arrays, run_tasks
from ordlib.protocol.comparison import run_repeat
from ordlib.protocol.experiment import Experiment
from ordlib.protocol.recipe import Recipe, measure_name, whole

_SHUFFLES = 2**31  # Keeps their random streams apart from those of the repeats.


class Permutations(NamedTuple):
    """The best score on the true labels, its p-value, and the best score of each permutation."""

    score: float
    p: float
    null: np.ndarray


def permutation_test(
    cohort: Cohort,
    classifiers: Any = "NB",
    rankings: Any = "monotonous",
    permutations: int = 199,
    measure: str = "balanced_accuracy",
    *,
    repeats: int = 1,
    outer_folds: int = 3,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    hold_out: str | None = None,
    search: str = "all",
    **tuning: Any,
) -> Permutations:
    """Test whether the best of these classifiers does better than it would on shuffled labels.

    Each permutation reruns everything, from the folds to the choice of the best classifier and
    ranking, so the p-value allows for picking the winner. With groups, patients swap labels.
    With batches, labels stay within their batch.

    Parameters
    ----------
    cohort, classifiers, rankings
        As for `ordlib.compare`.
    permutations : int
        The number of shuffles. The smallest possible p is ``1 / (permutations + 1)``.
    measure : str
        The score to test: any measure of `ordlib.Study.scores`.
    repeats : int
        The repeats behind each score, on the true and on the shuffled labels alike.
    outer_folds, seed, n_jobs, progress, checkpoint, scheduler, hold_out, search
        As for `ordlib.compare`.
    **tuning
        Its `inner_folds`, `tune_on`, `max_features` and `costs`.

    Returns
    -------
    Permutations
        A named tuple of ``score``, ``p`` and ``null``.

    Examples
    --------
    >>> from ordlib import datasets
    >>> cohort = datasets.synthetic_2(per_class=10)
    >>> permutation_test(cohort, permutations=19, inner_folds=2, n_jobs=1, progress=False).p
    0.05
    """
    recipe = Recipe.of(cohort, search=search, **tuning)
    experiment = Experiment.of(cohort, classifiers, rankings, recipe, outer_folds, seed, hold_out)
    measure = measure_name(measure, "measure", measures.PROBABILISTIC)
    repeats = 1 if experiment.hold_out else whole("repeats", repeats, 1)
    n_tasks = whole("permutations", permutations, 1) + 1
    notes.warn(experiment.notes)
    task = partial(_best_score, measure, repeats)
    results = run_tasks(
        "Permutations", task, n_tasks, experiment, n_jobs, scheduler, checkpoint, progress
    )
    scores = np.array([result["score"] for result in results])
    as_good = measures.direction(measure) * (scores - scores[0]) >= -1e-12
    return Permutations(float(scores[0]), float(as_good.mean()), scores[1:])


def _best_score(measure: str, repeats: int, number: int, experiment: Experiment) -> Arrays:
    """Score the winner on the true labels (number 0) or on a shuffle of them."""
    data = experiment.data
    if number:
        generator = np.random.default_rng(experiment.stream(_SHUFFLES, number))
        data = replace(data, codes=shuffled(data.codes, data.groups, generator, data.strata))
    results = [run_repeat(repeat, replace(experiment, data=data)) for repeat in range(repeats)]
    if measure == measures.PROBABILISTIC:
        probabilities = np.array([result["probabilities"] for result in results])
        means = measures.probability_losses(data.codes, probabilities).mean((0, -1))
        if np.isnan(means).all():
            raise ValueError(f"{measure} needs a classifier that gives probabilities.")
    else:
        calls = np.array([result["calls"] for result in results])
        confusions = measures.confusion(data.codes, calls, experiment.recipe.n_classes)
        means = measures.of_confusion(experiment.recipe.costs)[measure](confusions).mean(0)
    return {"score": np.array(means.flat[np.nanargmax(measures.direction(measure) * means)])}


def shuffled(
    codes: np.ndarray,
    groups: np.ndarray | None,
    generator: np.random.Generator,
    batches: np.ndarray | None = None,
) -> np.ndarray:
    """Shuffle labels between patients of the same batches, and keep each one's as alike."""
    groups = np.arange(len(codes)) if groups is None else groups
    batches = np.zeros_like(groups) if batches is None else batches
    layout = np.zeros((groups.max() + 1, batches.max() + 1), np.intp)
    np.add.at(layout, (groups, batches), 1)
    of_group = np.zeros(len(layout), codes.dtype)
    of_group[groups] = codes
    one_each = np.array_equal(of_group[groups], codes)
    # Where some patients have several labels, those with equally many samples swap their sets.
    kinds = np.unique(layout > 0 if one_each else layout, axis=0, return_inverse=True)[1]
    order = generator.permutation(len(layout))
    donors = np.empty(len(layout), np.intp)
    donors[np.argsort(kinds, kind="stable")] = order[np.argsort(kinds[order], kind="stable")]
    if one_each:
        return of_group[donors][groups]
    sources = np.lexsort((generator.random(len(codes)), batches, groups))
    result = codes.copy()
    result[np.lexsort((batches, donors[groups]))] = codes[sources]
    return result
