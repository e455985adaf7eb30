"""The bookkeeping of Nadeem, Zucker and Hanczar's simulation, for notebooks 08 and 17.

Notebook 08 holds the experiment itself, as a function that runs one replicate. Here it is run many
times in each setting, and its curves are averaged. A table of mean curves has a row for each rate
of rejection, a column for each classifier, and one such as ``"LDA - QDA"`` for the standard error
of each paired difference.
"""

import zlib
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from ordlib import Cohort, datasets, parallel, reject
from ordlib.datasets import mixtures
from ordlib.reject.crossings import LEAST_LEAD, STANDARD_ERRORS

CLASSIFIERS = ["LDA", "QDA", "linear SVM", "radial SVM", "forest"]  # The paper's five.
PAIRS = list(combinations(CLASSIFIERS, 2))
KINDS = ["T1", "T2", "T3"]
WAYS = ["by threshold", "by rank"]
RATES = pd.Index(np.arange(100) / 100, name="rejection")
DESIGN = ["source", "gaussians", "blocks", "spread", "train"]


def setting(*design: Any, transform: str = "log2", genes: int = 10, ridge: float = 0.1) -> dict:
    """Name the values of `DESIGN`, and add how a generator is fitted to a real cohort."""
    fit = {"transform": transform, "genes": genes, "ridge": ridge}
    return dict(zip(DESIGN, design, strict=True)) | fit


def label(setting: dict) -> str:
    """Return the name under which a setting's curves are stored."""
    return " ".join(map(str, setting.values()))


def simulate(
    replicate: Callable, settings: list[dict], size: list[int], seed: int, **where: Any
) -> pd.DataFrame:
    """Run the replicates of every setting, and return their mean curves as one table.

    Parameters
    ----------
    replicate : callable
        Takes a generator, the numbers of features to keep, of training samples, of test samples
        and of trees, and a seed. Returns each classifier's `ordlib.reject.curve`, by name.
    settings : list of dict
        From `setting`.
    size : list of int
        The numbers of replicates, of test samples and of trees.
    seed : int
        A replicate's own seed follows from this, its setting and its number.
    **where
        As for `ordlib.parallel.run`.
    """
    real = {one["source"] for one in settings} - {"pure"}
    cohorts = {name: datasets.load(name) for name in real}
    return pd.concat(parallel.run(_one_setting, settings, replicate, cohorts, size, seed, **where))


def mean_curves(table: pd.DataFrame, part: str = "mean") -> dict[tuple[str, str], pd.DataFrame]:
    """Split what `simulate` returned by the setting's label and the way of averaging.

    The part ``"noise"`` is a negative control: half the difference between the odd and the even
    replicates. It is as noisy as the mean, and has nothing behind it.
    """
    parts = table.set_index(["part", "setting", "way", "rejection"]).sort_index()
    errors = parts.loc["mean"].filter(like=" - ")
    curves = parts.loc[part].drop(columns=errors.columns).join(errors)
    return {key: rows.droplevel([0, 1]) for key, rows in curves.groupby(["setting", "way"])}


def difference(curves: pd.DataFrame, one: str, other: str) -> tuple[pd.Series, pd.Series]:
    """Return one curve minus the other, and its standard error, up to 90% rejection."""
    pair = " - ".join(sorted([one, other], key=CLASSIFIERS.index))
    shown = curves.loc[:0.9]
    return shown[one] - shown[other], shown[pair]


def clearly_ahead(curves: pd.DataFrame, one: str, other: str) -> pd.Series:
    """Tell at each rate whether one curve is clearly above the other, as `reject.relation` does."""
    gap, error = difference(curves, one, other)
    return gap > np.maximum(STANDARD_ERRORS * error, LEAST_LEAD)


def holds_from(condition: pd.Series) -> float:
    """Return the first rate from which a condition holds for ten rates or to the end, or NaN."""
    lasting = condition.iloc[::-1].rolling(10, min_periods=1).min().iloc[::-1] == 1
    return lasting.idxmax() if lasting.any() else np.nan


def count_kinds(curves: pd.DataFrame) -> pd.Series:
    """Count the pairs of the paper's classifiers that are of each kind."""
    kinds = [
        reject.relation(curves[one] - curves[other], curves[f"{one} - {other}"]).kind
        for one, other in PAIRS
    ]
    return pd.Series({kind: kinds.count(kind) for kind in KINDS})


def overtaken_by(curves: pd.DataFrame) -> float:
    """Return the most by which the best classifier at 0% is ever clearly beaten, or 0."""
    best = curves.loc[0, CLASSIFIERS].idxmax()
    largest = 0.0
    for other in CLASSIFIERS:
        if other != best:
            gap, _ = difference(curves, other, best)
            largest = max(largest, gap.where(clearly_ahead(curves, other, best), 0).max())
    return largest


def _one_setting(
    setting: dict, replicate: Callable, cohorts: dict[str, Cohort], size: list[int], seed: int
) -> pd.DataFrame:
    n_replicates, test_size, trees = size
    problem, kept = _generator(setting, cohorts, seed)
    key = zlib.crc32(label(setting).encode())
    readings: dict[str, list] = {way: [] for way in WAYS}
    for number in range(n_replicates):
        curves = replicate(problem, kept, setting["train"], test_size, trees, [seed, key, number])
        readings["by threshold"].append([reject.on_thresholds(one).T for one in curves.values()])
        readings["by rank"].append([reject.on_grid(one) for one in curves.values()])
    tables = [_summary(np.array(readings[way]), way, list(curves)) for way in WAYS]
    return pd.concat(tables).assign(setting=label(setting))


def _generator(setting: dict, cohorts: dict, seed: int) -> tuple[mixtures.Problem, int]:
    """Return a setting's generator, and the number of features that a training set keeps."""
    gaussians, genes = setting["gaussians"], setting["genes"]
    if setting["source"] == "pure":
        return mixtures.pure(gaussians, setting["blocks"], setting["spread"] == "equal"), 20
    raw = cohorts[setting["source"]]
    values = raw.expression
    if setting["transform"] != "none":
        values = Cohort(values, raw.labels, transform=setting["transform"]).expression
    fit = mixtures.fitted(values, raw.codes, gaussians, seed, genes=genes, ridge=setting["ridge"])
    return fit, 40 if genes == 10 else 20  # The slides' numbers, or the paper's.


def _summary(runs: np.ndarray, way: str, names: list[str]) -> pd.DataFrame:
    def average(some: np.ndarray) -> pd.DataFrame:
        if way == "by rank":
            return pd.DataFrame(some.mean(0)[:, ::5].T, RATES, names)
        lines = [np.interp(RATES, rejected, correct) for rejected, correct in some.mean(0)]
        return pd.DataFrame(np.transpose(lines), RATES, names)

    # The jackknife, since a curve by threshold is not a plain mean of the replicates' heights.
    left_out = np.array([average(np.delete(runs, i, axis=0)) for i in range(len(runs))])
    heights = dict(zip(names, left_out.T, strict=True))
    mean = average(runs)
    for one, other in PAIRS:
        mean[f"{one} - {other}"] = (heights[one] - heights[other]).std(1) * np.sqrt(len(runs) - 1)
    parts = {
        "mean": mean,
        "noise": (average(runs[::2]) - average(runs[1::2]))[CLASSIFIERS] / 2,
        "first": average(runs[:1]).iloc[::20],  # For the tests to recompute.
    }
    return pd.concat(parts, names=["part"]).round(4).reset_index().assign(way=way)
