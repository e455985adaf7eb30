"""The permutation test of the whole pipeline."""

import os
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ordlib import measures
from ordlib._plumbing import parallel
from ordlib.cohort import Cohort
from ordlib.protocol.checkpoint import resume
from ordlib.protocol.experiment import Arrays, Experiment, run_repeat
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
    **tuning: Any,
) -> Permutations:
    """Test whether the best of these classifiers does better than it would on shuffled labels.

    Each permutation reruns everything, from the folds to the choice of the best classifier and
    ranking, so the p-value allows for picking the winner. With groups, patients swap labels.

    Parameters
    ----------
    cohort, classifiers, rankings
        As for `ordlib.compare`.
    permutations : int
        The number of shuffles. The smallest possible p is ``1 / (permutations + 1)``.
    measure : str
        The score to test: a measure of a confusion matrix.
    repeats : int
        The repeats behind each score, on the true and on the shuffled labels alike.
    outer_folds, seed, n_jobs, progress, checkpoint, scheduler
        As for `ordlib.compare`.
    **tuning
        Its `inner_folds`, `tune_on`, `max_features` and `costs`.

    Returns
    -------
    Permutations
        A named tuple of ``score``, ``p`` and ``null``.
    """
    recipe = Recipe.of(cohort, **tuning)
    experiment = Experiment.of(cohort, classifiers, rankings, recipe, outer_folds, seed)
    measure, repeats = measure_name(measure, "measure"), whole("repeats", repeats, 1)
    n_tasks = whole("permutations", permutations, 1) + 1
    experiment.refuse_if_too_large(parallel.local_workers(n_jobs, n_tasks, scheduler))
    results = resume(
        partial(_best_score, measure, repeats),
        range(n_tasks),
        experiment,
        checkpoint,
        [cohort.fingerprint(), measure, repeats],
        n_jobs=n_jobs,
        scheduler=scheduler,
        progress="Permutations" if progress else None,
    )
    scores = np.array([result["score"] for result in results])
    as_good = measures.direction(measure) * (scores - scores[0]) >= -1e-12
    return Permutations(float(scores[0]), float(as_good.mean()), scores[1:])


def _best_score(measure: str, repeats: int, number: int, experiment: Experiment) -> Arrays:
    """Score the winner on the true labels (number 0) or on a shuffle of them."""
    if number:
        generator = np.random.default_rng(experiment.stream(_SHUFFLES, number))
        codes = shuffled(experiment.codes, experiment.groups, generator)
        experiment = replace(experiment, codes=codes)
    calls = np.array([run_repeat(repeat, experiment)["calls"] for repeat in range(repeats)])
    confusions = measures.confusion(experiment.codes, calls, experiment.recipe.n_classes)
    means = measures.of_confusion(experiment.recipe.costs)[measure](confusions).mean(0)
    return {"score": np.array(means.flat[(measures.direction(measure) * means).argmax()])}


def shuffled(
    codes: np.ndarray, groups: np.ndarray | None, generator: np.random.Generator
) -> np.ndarray:
    """Shuffle labels between patients, so that a patient's samples stay as alike as they were."""
    if groups is None:
        return generator.permutation(codes)
    of_group = np.zeros(groups.max() + 1, codes.dtype)
    of_group[groups] = codes
    if np.array_equal(of_group[groups], codes):
        return generator.permutation(of_group)[groups]
    # Some patients have several labels: those with equally many samples swap their sets.
    sizes, result = np.bincount(groups)[groups], codes.copy()
    new_place = generator.permutation(len(of_group))[groups]
    sources = np.lexsort((generator.random(len(codes)), new_place, sizes))
    result[np.lexsort((groups, sizes))] = codes[sources]
    return result
