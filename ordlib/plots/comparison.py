"""Pictures of a study's scores, as the thesis draws them."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ordlib.plots.style import CHANCE, RANKING_COLOURS
from ordlib.study import Study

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
    names = list(scores["classifier"].unique())
    rankings = list(scores["ranking"].unique())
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
        ax.axhline(baseline, label="no skill", **CHANCE)
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlim=(-0.6, len(names) - 0.4), ylabel=MEASURE_TITLES.get(measure, measure))
    ax.grid(axis="y")
    if legend:
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2)
    return ax


def score_panels(study: Study) -> Figure:
    """Draw the thesis's three measures and the number of genes, as boxes by classifier."""
    figure, axes = plt.subplots(4, sharex=True, figsize=(7, 8))
    scores, baseline = study.scores(), study.baseline()
    for ax, measure in zip(axes, ["balanced_accuracy", "m_cd", "r_int"], strict=False):
        score_boxes(scores, measure, baseline[measure], ax, legend=ax is axes[0])
    score_boxes(study.scores(per_fold=True), "n_features", ax=axes[3], legend=False)
    axes[3].set_yscale("log")
    return figure
