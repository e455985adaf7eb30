"""Pictures of expression values by class."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from ordlib.cohort import Cohort
from ordlib.genes import labelled
from ordlib.plots.style import class_colours, short_names

__all__ = ["heat_map", "sample_map", "signature"]

_MOST_NAMED_GENES = 50
_COLOUR_LIMIT = 2.5
_MAPPED_GENES = 1000
_MOST_NAMED_LEVELS = 12
_COLOURS = 7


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


def signature(cohort: Cohort, genes: pd.DataFrame, n_genes: int = 30) -> Axes:
    """Draw a heat map of a signature's leading genes, from the falling to the rising.

    Parameters
    ----------
    cohort : Cohort
        The samples to show, sorted by grade.
    genes : pandas.DataFrame
        From `Study.signature` or `Model.signature`, with the leading genes first.
    n_genes : int
        How many to draw.
    """
    ids = pd.Index(genes.get("gene", genes.index)).intersection(cohort.expression.columns, False)
    if ids.empty:
        raise ValueError("The cohort has none of the signature's genes. Give the training cohort.")
    values = cohort.expression[ids[:n_genes]]
    rise = values.corrwith(pd.Series(cohort.codes, values.index))
    values = values[rise.sort_values().index]
    values.columns = labelled(cohort.symbols[values.columns])
    return heat_map(values, cohort.labels, plt.subplots(figsize=(6.6, 4.2))[1])


def sample_map(
    expression: Cohort | pd.DataFrame,
    labels: pd.Series | None = None,
    other: pd.Series | str | None = None,
) -> Figure:
    """Draw the samples on the first two principal components of the genes that vary most.

    Parameters
    ----------
    expression : Cohort or pandas.DataFrame
        A cohort, or samples in rows.
    labels : pandas.Series, optional
        An ordered categorical, which colours the first panel. By default, the cohort's grades.
    other : pandas.Series or str, optional
        What colours a second panel, or its column of the cohort's sheet. By default, the batches,
        or else the strongest of `Cohort.confounders` that has few levels.
    """
    if isinstance(expression, Cohort):
        labels = expression.labels if labels is None else labels
        other = expression.sheet[other] if isinstance(other, str) else other
        other = _suspect(expression) if other is None else other
        expression = expression.expression
    if labels is None or isinstance(other, str):
        raise ValueError("Give a Cohort, or give the labels and any other colouring as Series.")
    values = expression.iloc[:, np.argsort(-expression.var().to_numpy())[:_MAPPED_GENES]]
    centred = np.nan_to_num(values.to_numpy() - values.mean().to_numpy())
    components = PCA(2, random_state=0)
    points = components.fit_transform(np.pad(centred, [(0, 0), (0, 1)]))  # One gene may be all.
    n_panels = 1 if other is None else 2
    figure, axes = plt.subplots(1, n_panels, figsize=(1.4 + 2.7 * n_panels, 3.6), squeeze=False)
    _dots(axes[0, 0], points, labels, class_colours(len(labels.cat.categories)), "o")
    if other is not None:
        colours = [f"C{number}" for number in range(_COLOURS)]
        _dots(axes[0, 1], points, other.astype("category"), colours, "os^Dv")
    across, up = (
        f"Component {number} ({share:.0%} of the variance)"
        for number, share in enumerate(components.explained_variance_ratio_, 1)
    )
    plt.setp(axes, xlabel=across, ylabel=up, xticks=[], yticks=[], box_aspect=1)
    return figure


def _suspect(cohort: Cohort) -> pd.Series | None:
    """Return what, besides the grade, is most likely to part the samples."""
    if cohort.batches is not None:
        return cohort.batches
    columns = (cohort.sheet[name] for name in cohort.confounders().query("not restates").index)
    return next((cells for cells in columns if cells.nunique() <= _COLOURS), None)


def _dots(ax: Axes, points: np.ndarray, kinds: pd.Series, colours: list[str], shapes: str) -> None:
    """Draw each level of a categorical in its own colour and shape, and name them above."""
    names, dots = short_names(kinds.cat.categories, 16), []
    for code in range(len(names)):
        across, up = points[kinds.cat.codes == code].T
        colour, shape = colours[code % len(colours)], shapes[code % len(shapes)]
        dots.append(ax.scatter(across, up, 16, color=colour, marker=shape, linewidths=0))
    if len(names) <= _MOST_NAMED_LEVELS:
        columns = int(np.clip(24 // (max(map(len, names)) + 2), 2, 6))
        ax.legend(
            dots,
            names,
            title=kinds.name,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
            ncols=columns,
            columnspacing=0.6,
            handletextpad=0,
        )
