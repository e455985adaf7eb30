"""The outer loop, and its repeats gathered into a Study."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordlib import measures, notes
from ordlib._plumbing import archive, parallel
from ordlib.classifiers import THESIS
from ordlib.cohort import Cohort
from ordlib.protocol.batches import Standardise
from ordlib.protocol.checkpoint import Arrays, run_tasks
from ordlib.protocol.data import HeldOut
from ordlib.protocol.estimators import selects
from ordlib.protocol.experiment import Experiment, describe
from ordlib.protocol.fitting import Fitted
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
    search: str = "all",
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
    search : {"all", "geometric"}
        The numbers of features to try: every one, as in the thesis; or each up to ten and then a
        third more at a time, which is many times faster on a large cohort.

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
    recipe = Recipe.of(cohort, inner_folds, tune_on, max_features, costs, search=search)
    experiment = Experiment.of(cohort, classifiers, rankings, recipe, outer_folds, seed, hold_out)
    repeats = 1 if experiment.hold_out else whole("repeats", repeats, 1)
    notes.warn(experiment.notes)
    results = run_tasks(
        "Repeats", run_repeat, repeats, experiment, n_jobs, scheduler, checkpoint, progress
    )
    record = record_of(cohort, experiment, results, list(experiment.estimators))
    settings = describe(experiment.settings()) | {"repeats": repeats}
    return Study(record, settings, archive.versions(), experiment.fingerprint, experiment.notes)


def run_repeat(
    repeat: int, experiment: Experiment, after_fold: Callable[[], Any] = lambda: None
) -> Arrays:
    """Predict every sample once, by each classifier (row) under each ranking (column).

    The arrays are those of `ordlib.study.record.Record` without the axis of repeats.
    """
    data = experiment.data
    rankings = list(experiment.rankings.values())
    outer = experiment.outer(repeat)
    shape = len(experiment.estimators), len(rankings)
    calls = np.empty((*shape, len(outer)), np.int16)
    confidence = np.empty(calls.shape)
    probabilities = np.empty((*calls.shape, experiment.recipe.n_classes))
    n_features = np.empty((*shape, experiment.outer_folds), np.int32)
    selected = [np.empty((0, 5), np.int32)]
    for fold in range(experiment.outer_folds):
        training, test = data.split(outer == fold)
        fits = experiment.fit(training, repeat, fold)
        for row, column in np.ndindex(shape):
            fitted = fits[row][column]
            if column == 0 or fitted is not fits[row][column - 1]:  # Rankings may share a fit.
                answer = fitted.answer_rows(data, training, test)
            calls[row, column, test] = answer.calls
            confidence[row, column, test] = answer.confidence
            probabilities[row, column, test] = answer.probabilities
            n_features[row, column, fold] = len(fitted.places)
            if selects(fitted.estimator) or rankings[column] != "none":
                choices = np.broadcast_arrays(row, column, repeat, fold, fitted.leading)
                selected.append(np.column_stack(choices))
        after_fold()
    return {
        "folds": outer.astype(np.int32),
        "calls": calls,
        "confidence": confidence,
        "probabilities": probabilities,
        "n_features": n_features,
        "selected": np.concatenate(selected, dtype=np.int32),
    }


def record_of(
    cohort: Cohort, experiment: Experiment, results: list[Arrays], names: list[str]
) -> Record:
    """Gather what `run_repeat` gave for the classifiers of these names."""
    selected = np.concatenate([result["selected"] for result in results])
    # A record lists only the features that were ever selected, and numbers them in that list.
    columns, selected[:, -1] = np.unique(selected[:, -1], return_inverse=True)
    data = experiment.data
    values = data.values
    if data.strata is not None:
        values = Standardise.of(data, np.arange(len(values)))(values, data.strata)
    whole_cohort = Screen(values, data.codes, detection_limit=cohort.detection_limit)
    features = cohort.expression.columns[columns].tolist()
    symbols = cohort.symbols.iloc[columns].tolist()

    def stacked(name: str) -> np.ndarray:
        return np.stack([result[name] for result in results], axis=2)

    return Record(
        classifiers=names,
        rankings=list(experiment.rankings),
        classes=cohort.classes,
        samples=cohort.labels.index.tolist(),
        features=features,
        symbols=None if symbols == features else symbols,
        batches=data.batches,
        batch_names=data.batch_names or None,
        n_candidates=len(whole_cohort.usable()),
        truth=data.codes,
        groups=data.patients,
        folds=np.stack([result["folds"] for result in results]),
        selected=selected,
        correlations=whole_cohort.correlations[-1][columns],
        calls=stacked("calls"),
        confidence=stacked("confidence"),
        probabilities=stacked("probabilities"),
        n_features=stacked("n_features"),
    )


def cross_validate(experiment: Experiment, progress: bool = False) -> tuple[HeldOut, Fitted]:
    """Return the first classifier's out-of-fold predictions, and its fit to all samples."""
    data = experiment.data
    experiment.check_memory(n_workers=1)
    n_fits = experiment.outer_folds + 1
    with (
        threadpool_limits(1),  # On a busy machine, BLAS threads spend minutes waiting.
        parallel.announcing_compilation(),
        parallel.progress_bar(total=n_fits, desc="Fits", disable=not progress) as bar,
    ):
        result = run_repeat(0, experiment, bar.update)
        final = experiment.fit(np.arange(len(data.codes)))[0][0]
        bar.update()
    held_out = HeldOut(
        truth=data.codes,
        patients=data.patients,
        calls=result["calls"][0, 0],
        confidence=result["confidence"][0, 0],
        probabilities=result["probabilities"][0, 0],
    )
    return held_out, final
