"""The comparison of classifiers: repeats of the outer loop, gathered into a Study."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ordlib import measures
from ordlib._plumbing import archive
from ordlib.classifiers import THESIS
from ordlib.cohort import Cohort
from ordlib.protocol.batches import Standardise
from ordlib.protocol.checkpoint import Arrays, describe
from ordlib.protocol.experiment import Experiment, run_repeat
from ordlib.protocol.recipe import Recipe, whole
from ordlib.ranking import Screen
from ordlib.study import Study
from ordlib.study.record import Record


def compare(
    cohort: Cohort,
    classifiers: Any = THESIS,
    rankings: Any = ("basic", "monotonous"),
    repeats: int = 50,
    outer_folds: int = 3,
    inner_folds: int = 10,
    tune_on: str | Callable[[np.ndarray], float] = "balanced_accuracy",
    max_features: int | None = None,
    seed: int = 0,
    n_jobs: int = -1,
    *,
    costs: measures.Costs = None,
    progress: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    hold_out: str | None = None,
) -> Study:
    """Compare classifiers by repeated, nested cross-validation (the thesis's Fig. 1).

    Standardising of batches, imputing, filtering, ranking and the number of features are learnt
    inside each training set. All classifiers and rankings see the same folds, which keep groups
    together. Repeat i depends only on the seed and i.

    Parameters
    ----------
    cohort : Cohort
        The samples and their labels.
    classifiers : str, list of str, or dict
        Labels from `ordlib.classifiers.LABELS`, or a dict from names to labels or scikit-learn
        classifiers. By default, those of the thesis. Text is a list: ``"NB,OPC"``.
    rankings : str, list of str, or dict
        "basic" (F statistic), "monotonous" (Pearson's correlation with the class), "spearman", or
        "none" (every feature that varies, with no inner loop). A dict may also hold functions
        ``(X, codes) -> score for each feature``, higher being better.
    repeats, outer_folds, inner_folds : int
        The size of the protocol.
    tune_on : str or callable
        The measure that chooses the number of features: the name of a function of a confusion
        matrix in `ordlib.measures`, or your own such function, higher being better.
    max_features : int, optional
        The largest number of features to try. By default, one fewer than the samples in the
        smallest inner training set. It is also the size of PANEL, by default 10.
    seed : int
        The source of the folds and of every other random choice.
    n_jobs : int
        The number of processes; -1 is one for each core. Results do not depend on it.
    costs : str or array-like, optional
        As for `ordlib.measures.cost_matrix`. They apply to m_cd, and to every classifier that
        takes costs and was given none.
    progress : bool
        Whether to show a progress bar.
    checkpoint : path, optional
        A folder that keeps finished repeats. A rerun on the same data and settings does only the
        missing ones.
    scheduler : str, optional
        The address of a Dask scheduler that is to run the repeats.
    hold_out : {"batch"}, optional
        Predict each batch from the others, having adapted the fit on its unlabelled samples.
        The batches are then the folds of one repeat, whatever `repeats` and `outer_folds` say.

    Returns
    -------
    Study

    Examples
    --------
    >>> from ordlib import datasets
    >>> cohort = datasets.synthetic_1(per_class=30)
    >>> compare(cohort, ["NB", "OPC"], ["basic"], repeats=2, n_jobs=1, progress=False)
    <Study: NB, OPC under basic; 2 repeats of 3 folds on 150 samples>
    """
    recipe = Recipe.of(cohort, inner_folds, tune_on, max_features, costs)
    experiment = Experiment.of(cohort, classifiers, rankings, recipe, outer_folds, seed, hold_out)
    repeats = 1 if experiment.hold_out else whole("repeats", repeats, 1)
    fingerprint, title = cohort.fingerprint(), "Repeats" if progress else None
    results = experiment.run(run_repeat, repeats, fingerprint, checkpoint, title, n_jobs, scheduler)
    record = record_of(cohort, experiment, results, list(experiment.estimators))
    settings = describe(experiment.settings()) | {"repeats": repeats}
    return Study(record, settings, archive.versions(), fingerprint)


def record_of(
    cohort: Cohort, experiment: Experiment, results: list[Arrays], names: list[str]
) -> Record:
    """Gather what `run_repeat` gave for the classifiers of these names."""
    selected = np.concatenate(
        [np.insert(result["selected"], 2, repeat, 1) for repeat, result in enumerate(results)]
    )
    columns, selected[:, -1] = np.unique(selected[:, -1], return_inverse=True)
    values, batches = experiment.values, experiment.batches
    if batches is not None:
        values = Standardise.of(values, batches, batches.max() + 1)(values, batches)
    whole_cohort = Screen(values, experiment.codes, None, None, cohort.detection_limit)
    features, symbols = cohort.expression.columns[columns], cohort.symbols.iloc[columns]
    by_repeat = ("calls", "confidence", "probabilities", "n_features")
    return Record(
        classifiers=names,
        rankings=list(experiment.rankings),
        classes=cohort.classes,
        samples=cohort.labels.index.tolist(),
        features=features.tolist(),
        symbols=None if symbols.tolist() == features.tolist() else symbols.tolist(),
        batches=batches,
        batch_names=experiment.batch_names or None,
        n_candidates=len(whole_cohort.usable()),
        truth=experiment.codes,
        groups=np.arange(len(cohort.labels)) if experiment.groups is None else experiment.groups,
        folds=np.stack([result["folds"] for result in results]),
        selected=selected,
        correlations=whole_cohort.correlations[-1][columns],
        **{name: np.stack([result[name] for result in results], 2) for name in by_repeat},
    )
