"""Pictures of a study: scores, confusion matrices and calibration."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordlib.plots.cells import true_by_called
from ordlib.plots.style import RANKING_COLOURS, classifier_colour

MEASURE_TITLES = {
    "accuracy": "Accuracy",
    "amae": "AMAE (grades; lower is better)",
    "balanced_accuracy": "Balanced accuracy",
    "balanced_m_cd": "Balanced m_cd",
    "m_cd": "m_cd",
    "mae": "MAE (grades; lower is better)",
    "quadratic_kappa": "Quadratic kappa",
    "r_int": "r_int",
    "ranked_probability_score": "Ranked probability score (lower is better)",
    "n_features": "Genes chosen",
}


def score_boxes(
    scores: pd.DataFrame,
    measure: str,
    baseline: float | None = None,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw a box for each classifier and ranking, as in the thesis's Fig. 4.

    Parameters
    ----------
    scores : pandas.DataFrame
        Has the columns classifier, ranking and `measure`, as from `Study.scores`.
    measure : str
        The column to draw.
    baseline : float, optional
        The score of no skill, drawn as a dashed line.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    legend : bool
        Whether to name the rankings and the baseline above the plot.
    """
    ax = ax or plt.gca()
    names, rankings = list(scores["classifier"].unique()), list(scores["ranking"].unique())
    width = 0.76 / len(rankings)
    for index, ranking in enumerate(rankings):
        rows = scores[scores["ranking"] == ranking]
        ax.boxplot(
            [rows.loc[rows["classifier"] == name, measure].dropna() for name in names],
            positions=np.arange(len(names)) + (index - (len(rankings) - 1) / 2) * width,
            widths=0.85 * width,
            patch_artist=True,
            showcaps=False,
            manage_ticks=False,
            label=f"{ranking} ranking" if ranking != "none" else "all features",
            boxprops={"facecolor": RANKING_COLOURS.get(ranking, "0.7"), "linewidth": 0.6},
            whiskerprops={"linewidth": 0.6},
            medianprops={"color": "black"},
            flierprops={"marker": ".", "markersize": 2},
        )
    if baseline is not None:
        ax.axhline(baseline, color=classifier_colour("no skill"), linestyle="--", label="no skill")
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlim=(-0.6, len(names) - 0.4), ylabel=MEASURE_TITLES.get(measure, measure))
    ax.grid(axis="y")
    if legend:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2)
    return ax


def confusion(counts: pd.DataFrame, ax: Axes | None = None, title: str = "") -> Axes:
    """Draw the share of each true class (row) given each call, as in the thesis's Fig. 7.

    Parameters
    ----------
    counts : pandas.DataFrame
        A confusion matrix labelled by class. Its counts, shown in brackets, may be means.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    title : str
        The title above the matrix.
    """
    counts = pd.DataFrame(counts)
    shares = counts.div(counts.sum(axis=1), axis=0).fillna(0)
    notes = shares.map("{:.0%}".format)
    if len(counts) <= 6:
        notes += counts.map(lambda count: f"\n({round(count, 1):g})")
    shown = notes if len(counts) <= 10 else None
    return true_by_called(shares, shown, ax, title, cmap="Blues", vmin=0, vmax=1)


def calibration(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw how often events came true against the probability that each classifier gave them.

    Parameters
    ----------
    table : pandas.DataFrame
        Rows of `Study.calibration` for one ranking. A dot's area is its share of the statements.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    ax = ax or plt.gca()
    ax.plot([0, 1], [0, 1], "--", color=classifier_colour("no skill"), label="calibrated")
    for name, rows in table.groupby("classifier", sort=False):
        colour = classifier_colour(name)
        ax.plot(rows["stated"], rows["observed"], color=colour, label=name)
        ax.scatter(rows["stated"], rows["observed"], 300 * rows["share"], colour, clip_on=False)
    ax.set(xlabel="Stated probability", ylabel="Observed frequency", box_aspect=1)
    ax.set(xlim=(0, 1), ylim=(0, 1))
    ax.legend(loc="center left", bbox_to_anchor=(1.03, 0.5))
    return ax
