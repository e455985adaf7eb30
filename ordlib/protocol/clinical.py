"""Whether the genes add anything to what the sample sheet already says."""

import os
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, ndtri

from ordlib import classifiers, notes
from ordlib._plumbing.text import as_list, fold, listing, number
from ordlib.cohort import Cohort, sheet
from ordlib.measures import PROBABILISTIC
from ordlib.protocol.checkpoint import Arrays, run_tasks
from ordlib.protocol.comparison import record_of
from ordlib.protocol.estimators import trained
from ordlib.protocol.experiment import Experiment
from ordlib.protocol.predicting import answer
from ordlib.protocol.recipe import Recipe, whole
from ordlib.study.scoring import Scoring

MODELS = ["clinical", "genes", "both"]
CROSS_FITS = 5
FEWEST = 3  # A category, or a gap, needs this many training samples to get a weight.


def added_value(
    cohort: Cohort,
    columns: Any,
    classifier: Any = "AUTO",
    *,
    ranking: Any = "monotonous",
    repeats: int = 5,
    outer_folds: int = 5,
    seed: int = 0,
    n_jobs: int = -1,
    progress: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    scheduler: str | None = None,
    **tuning: Any,
) -> pd.DataFrame:
    """Compare clinical columns, the genes and both, on the same folds.

    All three are proportional-odds models. The genes enter as one score from the classifier. Within
    each outer training set that score is cross-fitted, so it looks no better than it will on test.

    Parameters
    ----------
    cohort : Cohort
        With a sheet.
    columns : str or list of str
        Columns of the sheet, as in ``"age,sex"``. They may be numbers or categories, or missing.
    classifier, ranking
        As for `ordlib.train`.
    repeats, outer_folds, seed, n_jobs, progress, checkpoint, scheduler
        As for `ordlib.compare`.
    **tuning
        Its `inner_folds`, `tune_on`, `max_features`, `costs` and `search`.

    Returns
    -------
    pandas.DataFrame
        The ranked probability score (lower is better) of "clinical", "genes" and "both", and the
        "gain", clinical minus both. Each has a ``value`` and a 95% interval from ``low`` to
        ``high``. The genes add something if the gain's ``low`` is above 0.

    Notes
    -----
    The genes' score is the classifier's expected grade, in logits, from five folds within each
    outer training set.

    A number enters as it is and by its rank, or the genes would gain by repeating a skewed column
    on a better scale. A missing number takes the mean. Each category, each value of a number that
    has at most eight, and being missing get a weight of their own if three training samples have
    them.

    Examples
    --------
    >>> from ordlib import datasets
    >>> data = datasets.synthetic_2(per_class=20)
    >>> ages = pd.DataFrame({"age": 40 + np.arange(100) % 20}, data.labels.index)
    >>> cohort = Cohort(data.expression, data.labels, sheet=ages)
    >>> table = added_value(cohort, "age", "PANEL", repeats=1, n_jobs=1, progress=False)
    >>> bool(table.loc["gain", "low"] > 0)
    True
    """
    recipe = Recipe.of(cohort, **tuning)
    known = _columns(cohort, columns)
    experiment = Experiment.of(cohort, [classifier], [ranking], recipe, outer_folds, seed)
    repeats = whole("repeats", repeats, 1)
    notes.warn(experiment.notes)
    task = partial(_repeat, known)
    results = run_tasks(
        "Repeats", task, repeats, experiment, n_jobs, scheduler, checkpoint, progress
    )
    scoring = Scoring(record_of(cohort, experiment, results, MODELS), None, held_out=False)
    values = scoring.scores(PROBABILISTIC).mean((1, 2))
    by_fold = scoring.evidence(PROBABILISTIC)
    variance = scoring.variance(PROBABILISTIC)
    value = np.append(values, values[0] - values[2])
    half = np.array([variance.margin(row) for row in (*by_fold, by_fold[0] - by_fold[2])])
    low = np.maximum(value - half, [0, 0, 0, -1])  # Only the gain can be negative.
    high = np.minimum(value + half, 1)
    return pd.DataFrame({"value": value, "low": low, "high": high}, [*MODELS, "gain"])


def _columns(cohort: Cohort, names: Any) -> list[np.ndarray]:
    """Return each column as floats, or as the integer codes of its categories with -1 for gaps."""
    whole_name = isinstance(names, str) and fold(names) in map(fold, cohort.sheet.columns)
    found = []
    for name in [names] if whole_name else as_list(names):
        cells = sheet.column(cohort.sheet, name, "columns")
        if cells.name == cohort.labels.name:
            raise ValueError(f"'{name}' is the label itself. Name what is known without it.")
        if cells.dtype.kind in "mM":
            cells = (cells - cells.min()).dt.total_seconds()
        if cells.dtype.kind in "fiu":
            found.append(cells.to_numpy(float, na_value=np.nan))
            continue
        codes = cells.map(fold, na_action="ignore").factorize()[0]
        mostly_unique = (codes >= 0).sum() < 2 * (codes.max() + 1)
        # As categories, numbers would tell less than they know, and so flatter the genes.
        if mostly_unique or sheet.measurements(cells).dtype.kind == "f":
            odd = cells.dropna()[lambda cells: cells.map(number).isna()]
            raise ValueError(
                f"'{name}' is neither all numbers nor a few categories: it has {listing(odd, 3)}. "
                "Leave it out, or mend those cells if it holds numbers."
            )
        found.append(codes)
    if not found:
        raise ValueError('Name at least one column of the sheet, as in "age,sex".')
    return found


def _encoded(cells: np.ndarray, training: np.ndarray) -> np.ndarray:
    """Return a column as features, learnt from the training rows.

    Numbers enter as they are and by rank. Otherwise the genes would seem to add something just by
    repeating a skewed column on a better scale.
    """
    kinds, features = cells, [np.zeros(len(cells))]  # Never none at all.
    if cells.dtype.kind == "f":
        gaps = ~np.isfinite(cells)
        seen = np.sort(cells[training][~gaps[training]])
        few = len(np.unique(seen)) <= sheet.MOST_CODES
        kinds = np.where(gaps, np.inf, cells if few else 0)
        if len(seen):
            ranks = (seen.searchsorted(cells) + seen.searchsorted(cells, "right") + 1) / 2
            features.append(np.where(gaps, seen.mean(), cells.clip(seen[0], seen[-1])))
            features.append(np.where(gaps, 0, ndtri(ranks / (len(seen) + 1))))
    levels, counts = np.unique(kinds[training], return_counts=True)
    return np.column_stack([*features, kinds[:, None] == levels[counts >= FEWEST]])


def _repeat(columns: list[np.ndarray], repeat: int, experiment: Experiment) -> Arrays:
    """Predict every sample once by each of the three models."""
    codes = experiment.data.codes
    n_classes = experiment.recipe.n_classes
    outer = experiment.outer(repeat)
    probabilities = np.empty((len(MODELS), 1, len(codes), n_classes))
    for part in range(experiment.outer_folds):
        training, test = experiment.data.split(outer == part)
        genes = _gene_score(experiment, training, test, repeat, part)[:, None]
        clinical = np.hstack([_encoded(cells, training) for cells in columns])
        for row, X in enumerate([clinical, genes, np.hstack([clinical, genes])]):
            model = trained(classifiers.make("POLR"), X[training], codes[training], None)
            probabilities[row, 0, test] = answer(model, X[test], n_classes, None).probabilities
    return arrays_of(outer, probabilities)


def arrays_of(outer: np.ndarray, probabilities: np.ndarray) -> Arrays:
    """Return what `run_repeat` would, for models that give probabilities and choose no genes."""
    return {
        "folds": outer,
        "calls": probabilities.argmax(-1),
        "confidence": probabilities.max(-1),
        "probabilities": probabilities,
        "n_features": np.zeros((*probabilities.shape[:2], outer.max() + 1)),
        "selected": np.empty((0, 5), np.intp),
    }


def _gene_score(
    experiment: Experiment, training: np.ndarray, test: np.ndarray, *key: int
) -> np.ndarray:
    """Return each sample's expected grade in logits, by a fit on training rows without it."""
    data = experiment.data
    generator = np.random.default_rng(experiment.stream(*key, CROSS_FITS))
    inner = data.deal(training, CROSS_FITS, generator)
    splits = {key: (training, test)}
    if inner.any():  # One patient cannot be split.
        for part in np.unique(inner):
            splits[(*key, part)] = training[inner != part], training[inner == part]
    grades = np.zeros(len(data.codes))
    top = experiment.recipe.n_classes - 1
    for stream, (known, new) in splits.items():
        fitted = experiment.fit(known, *stream)[0][0]
        calls, _, chances = fitted.answer_rows(data, known, new)
        grades[new] = calls if np.isnan(chances).any() else chances @ np.arange(top + 1)
    return logit(0.01 + 0.98 * grades / top)
