"""Pictures for a clinical reader: estimates with their intervals, beside chance."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordlib.plots.comparison import MEASURE_TITLES
from ordlib.plots.performance import roc_curves
from ordlib.plots.style import AVERAGE_MISS, CHANCE, classifier_colour, short_names
from ordlib.study import Study

__all__ = ["error_curve", "intervals", "leaderboard", "learning_curve", "panel_sizes", "roc_curves"]

_ESTIMATE = ["mean", "lower", "upper"]


def leaderboard(study: Study, measure: str = "balanced_accuracy", marked: str = "") -> Axes:
    """Draw each classifier's score and 95% interval under its best ranking, the best first.

    Parameters
    ----------
    study : Study
        The comparison.
    measure : str
        A column of `Study.scores`.
    marked : str
        A classifier to draw in red, such as that of the saved model.
    """
    best = study.leaderboard(measure).drop_duplicates("classifier").set_index("classifier")
    name = AVERAGE_MISS if measure == "amae" else MEASURE_TITLES[measure]
    title = f"{name}, with its 95% interval"
    return intervals(best[_ESTIMATE], title, study.baseline()[measure], marked)


def panel_sizes(studies: Mapping[int, Study], everything: Study | None = None) -> Axes:
    """Draw the average miss against the number of genes in a panel, with its 95% interval.

    Parameters
    ----------
    studies : dict
        For each number of genes, a study of the one panel of that size.
    everything : Study, optional
        A study of one classifier of all genes, to draw as a level.
    """
    sizes = sorted(studies)
    table = pd.concat([studies[size].summary("amae") for size in sizes]).set_axis(sizes)
    levels = {"chance": studies[sizes[0]].baseline()["amae"]}
    if everything is not None:
        levels["all genes"] = everything.summary("amae")["mean"].item()
    ax = error_curve(table[_ESTIMATE], "Genes in the panel", levels)
    ax.set(xscale="log", xticks=sizes)
    ax.minorticks_off()
    return ax


def learning_curve(draws: pd.DataFrame, chance: float) -> Axes:
    """Draw the average miss against the number of samples, within two standard errors of draws.

    Parameters
    ----------
    draws : pandas.DataFrame
        A row for each random part of a cohort: its ``share``, its ``samples`` and its ``amae``.
    chance : float
        The average miss of the best constant answer.
    """
    by_share = draws.groupby("share")
    miss, margin = by_share["amae"].mean(), 2 * by_share["amae"].sem()
    table = pd.concat([miss, miss - margin, miss + margin], axis=1)
    table.index = by_share["samples"].mean()
    return error_curve(table, "Samples in the cohort", {"chance": chance})


def intervals(table: pd.DataFrame, title: str, chance: float, marked: str = "") -> Axes:
    """Draw a dot and a line for each row, from its three columns: estimate, low and high.

    Parameters
    ----------
    table : pandas.DataFrame
        Indexed by name, in the order wanted from the top.
    title : str
        What the estimates are of.
    chance : float
        The score of no skill.
    marked : str
        The name of a row to stress.
    """
    ax = plt.subplots(figsize=(6.2, 0.9 + 0.26 * len(table)))[1]
    rows = np.arange(len(table))
    value, low, high = table.to_numpy(float).T
    colours = np.where(table.index == marked, "#CC3311", "#33557A").tolist()
    ax.hlines(rows, low, high, colours)
    ax.scatter(value, rows, 24, colours)
    ax.axvline(chance, label="chance", **CHANCE)
    ax.set_yticks(rows, short_names(table.index, 48))
    ax.set(xlabel=title, ylim=(len(table) - 0.5, -0.5))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    ax.grid(axis="x")
    return ax


def error_curve(table: pd.DataFrame, title: str, levels: dict[str, float]) -> Axes:
    """Draw the average miss against a size, with a band, and with named levels to compare it to.

    Parameters
    ----------
    table : pandas.DataFrame
        Indexed by size, with three columns: estimate, low and high.
    title : str
        What the size is of.
    levels : dict
        The heights of level lines. The first is that of chance.
    """
    ax = plt.subplots(figsize=(5.5, 3))[1]
    value, low, high = table.to_numpy(float).T
    ax.fill_between(table.index, low, high, color=classifier_colour("PANEL"), alpha=0.15, lw=0)
    ax.plot(table.index, value, "o-", color=classifier_colour("PANEL"), label="panel")
    for (name, level), style in zip(levels.items(), [CHANCE, {"color": "black"}], strict=False):
        ax.axhline(level, label=name, **style)
    ax.set(xlabel=title, ylabel=AVERAGE_MISS, ylim=(0, None))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
    ax.grid(axis="y")
    return ax
