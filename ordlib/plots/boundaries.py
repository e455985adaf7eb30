"""Pictures of classes in one or two features: samples, the regions of each call, and costs."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import FigureBase
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from ordlib.plots.cells import true_by_called
from ordlib.plots.style import class_colours

__all__ = ["class_legend", "cost_matrix", "grid", "regions", "samples"]


def grid(points: pd.DataFrame, resolution: int = 201) -> pd.MultiIndex:
    """Return a lattice that covers the samples, on which to ask a classifier for its calls.

    Parameters
    ----------
    points : pandas.DataFrame
        Samples in rows, and two features.
    resolution : int
        The number of points along each feature.

    Examples
    --------
    >>> grid(pd.DataFrame({"a": [0, 1], "b": [5, 7]}), 2).to_frame().to_numpy().tolist()
    [[0.0, 5.0], [0.0, 7.0], [1.0, 5.0], [1.0, 7.0]]
    """
    _check_plane(points)
    if resolution < 2:
        raise ValueError(f"resolution must be at least 2, not {resolution}.")
    sides = np.linspace(points.min(), points.max(), resolution, axis=1)
    return pd.MultiIndex.from_product(sides, names=points.columns)


def regions(calls: pd.Series, n_classes: int, ax: Axes | None = None, title: str = "") -> Axes:
    """Colour the plane by the class that is called there (work document Figs. 4.8 and 4.9).

    Parameters
    ----------
    calls : pandas.Series
        Class codes from 0, indexed by a `grid`.
    n_classes : int
        The length of the scale, so that a class keeps its colour when others are never called.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    title : str
        The title above the plot.
    """
    ax = ax or plt.gca()
    table = calls.unstack(0)
    palette = ListedColormap(class_colours(n_classes))
    corners = table.columns[0], table.columns[-1], table.index[0], table.index[-1]
    colours = palette(table.to_numpy(int))
    ax.imshow(colours, origin="lower", extent=corners, aspect="auto", interpolation="nearest")
    ax.set(xlabel=table.columns.name, ylabel=table.index.name, title=title, box_aspect=1)
    return ax


def samples(
    points: pd.DataFrame, labels: pd.Series, ax: Axes | None = None, title: str = ""
) -> Axes:
    """Draw samples in the colours of their classes (Fig. 3).

    Parameters
    ----------
    points : pandas.DataFrame
        Samples in rows, and two features.
    labels : pandas.Series
        An ordered categorical with the same index, as `Cohort.labels` is.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    title : str
        The title above the plot.
    """
    _check_plane(points)
    ax = ax or plt.gca()
    labels = labels.loc[points.index]
    colours = np.array(class_colours(len(labels.cat.categories)))[labels.cat.codes]
    # In the order of the rows, the last class would bury those that it overlaps.
    mixed = np.random.default_rng(0).permutation(len(points))
    across, up = points.to_numpy()[mixed].T
    ax.scatter(across, up, c=colours[mixed], s=7, linewidths=0, alpha=0.85)
    ax.set(xlabel=points.columns[0], ylabel=points.columns[1], title=title, box_aspect=1)
    return ax


def class_legend(figure: FigureBase, classes: Sequence[Any]) -> None:
    """Name the colours of the classes once, above all the panels of a figure."""
    patches = [Patch(color=colour) for colour in class_colours(len(classes))]
    names = [f"class {name}" for name in classes]
    figure.legend(patches, names, loc="outside upper center", ncols=min(len(classes), 7))


def cost_matrix(
    costs: ArrayLike, classes: Sequence[Any], ax: Axes | None = None, title: str = ""
) -> Axes:
    """Draw the cost of each call (column) for each true class (row).

    Parameters
    ----------
    costs : array-like of shape (K, K)
        As from `ordlib.measures.cost_matrix`.
    classes : sequence
        The names of the classes, lowest first.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    title : str
        The title above the matrix.
    """
    table = pd.DataFrame(np.asarray(costs), classes, classes)
    return true_by_called(table, table.map("{:.3g}".format), ax, title, cmap="Oranges", vmin=0)


def _check_plane(points: pd.DataFrame) -> None:
    if points.shape[1] != 2:
        raise ValueError(f"A plane has two features, not {points.shape[1]}. Pick two columns.")
