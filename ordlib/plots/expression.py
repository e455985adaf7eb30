"""Pictures of expression values by class."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from ordlib.plots.style import class_colours, short_names

__all__ = ["heat_map", "sample_map"]

_MOST_NAMED_GENES = 50
_COLOUR_LIMIT = 2.5
_MAPPED_GENES = 1000
_MOST_NAMED_LEVELS = 12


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
        ax.set_yticks(range(n_genes), short_names(values.columns), size=8 if n_genes <= 20 else 6)
    ax.set(xlabel=f"Samples by {labels.name or 'class'}", ylabel="Gene")
    ax.tick_params(length=0)
    ax.tick_params(axis="x", pad=12)
    ax.spines[:].set_visible(False)
    return ax


def sample_map(expression: pd.DataFrame, labels: pd.Series, other: pd.Series | None) -> Figure:
    """Draw the samples on the first two principal components of the genes that vary most.

    Parameters
    ----------
    expression : pandas.DataFrame
        Samples in rows.
    labels : pandas.Series
        An ordered categorical, which colours the first panel.
    other : pandas.Series or None
        The batch or the like, which colours a second panel.
    """
    values = expression.iloc[:, np.argsort(-expression.var().to_numpy())[:_MAPPED_GENES]]
    centred = np.nan_to_num(values.to_numpy() - values.mean().to_numpy())
    components = PCA(2, random_state=0)
    points = components.fit_transform(np.pad(centred, [(0, 0), (0, 1)]))  # One gene may be all.
    panels = [(labels, class_colours(len(labels.cat.categories)), "o")]
    if other is not None:
        panels.append((other.astype("category"), [f"C{number}" for number in range(7)], "os^Dv"))
    figure, axes = plt.subplots(1, len(panels), figsize=(1.4 + 2.7 * len(panels), 3.6))
    across, up = (
        f"Component {number} ({share:.0%} of the variance)"
        for number, share in enumerate(components.explained_variance_ratio_, 1)
    )
    for ax, (kinds, colours, shapes) in zip(np.atleast_1d(axes), panels, strict=True):
        names, dots = short_names(kinds.cat.categories, 16), []
        for code in range(len(names)):
            look = {"color": colours[code % len(colours)], "marker": shapes[code % len(shapes)]}
            dots.append(ax.scatter(*points[kinds.cat.codes == code].T, 16, linewidths=0, **look))
        ax.set(xlabel=across, ylabel=up, xticks=[], yticks=[], box_aspect=1)
        if len(names) <= _MOST_NAMED_LEVELS:
            columns = int(np.clip(24 // (max(map(len, names)) + 2), 2, 6))
            place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": columns}
            ax.legend(dots, names, title=kinds.name, columnspacing=0.6, handletextpad=0, **place)
    return figure
