"""Pictures of expression values by class."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ordlib.plots.style import class_colours

__all__ = ["heat_map"]

_MOST_NAMED_GENES = 50
_COLOUR_LIMIT = 2.5


def heat_map(expression: pd.DataFrame, labels: pd.Series, ax: Axes | None = None) -> Axes:
    """Draw genes by samples, with the samples sorted by class and each gene z-scored.

    Parameters
    ----------
    expression : pandas.DataFrame
        Samples in rows, and the genes to draw in columns, in the order wanted from the top.
        Missing values are drawn grey.
    labels : pandas.Series
        An ordered categorical by sample id, as `Cohort.labels`.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    ax = ax or plt.gca()
    labels = labels.loc[expression.index].sort_values(kind="stable")
    values = expression.loc[labels.index]
    scores = (values - values.mean()) / values.std().where(values.nunique() > 1, np.inf)
    image = ax.imshow(
        scores.T,
        aspect="auto",
        cmap=plt.get_cmap("RdBu_r").with_extremes(bad="0.6"),
        interpolation="nearest",
        vmin=-_COLOUR_LIMIT,
        vmax=_COLOUR_LIMIT,
    )
    ax.figure.colorbar(image, ax=ax, label="Expression (z-score)", extend="both", pad=0.02)

    sizes = labels.value_counts(sort=False)
    starts = sizes.cumsum() - sizes - 0.5
    for start, size, colour in zip(starts, sizes, class_colours(len(sizes)), strict=True):
        ax.axvspan(start, start + size, -0.035, -0.01, color=colour, linewidth=0, clip_on=False)
    seen = sizes > 0
    for start in starts[seen].iloc[1:]:
        ax.axvline(start, color="black", linewidth=0.8)
    ax.set_xticks((starts + sizes / 2)[seen], [str(name) for name in sizes.index[seen]])
    n_genes = values.shape[1]
    if n_genes <= _MOST_NAMED_GENES:
        ax.set_yticks(range(n_genes), values.columns, fontsize=8 if n_genes <= 20 else 6)
    ax.set(xlabel=f"Samples by {labels.name or 'class'}", ylabel="Gene")
    ax.tick_params(length=0)
    ax.tick_params(axis="x", pad=12)
    ax.spines[:].set_visible(False)
    return ax
