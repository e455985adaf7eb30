"""A matrix as coloured cells with a note in each."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike


def true_by_called(
    values: pd.DataFrame,
    notes: ArrayLike | None,
    ax: Axes | None = None,
    title: str = "",
    **colours: Any,
) -> Axes:
    """Draw a matrix with the true classes in its rows and the calls in its columns.

    Seaborn's heat map renders the whole figure on each call, which is slow with many panels.

    Parameters
    ----------
    values : pandas.DataFrame
        What sets the colours, labelled by class.
    notes : array-like of str, optional
        The text of each cell. Without it there is a colour bar.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    title : str
        The title above the matrix.
    **colours
        ``cmap``, ``vmin`` and ``vmax``.
    """
    ax = ax or plt.gca()
    mesh = ax.pcolormesh(values.to_numpy(float), edgecolors="white", linewidth=0.5, **colours)
    if notes is None:
        ax.figure.colorbar(mesh, ax=ax)
    else:
        size = 8 if len(values) <= 4 else 6.5
        for (row, column), note in np.ndenumerate(np.asarray(notes)):
            light = _luminance(np.array(mesh.to_rgba(values.iloc[row, column]))[:3]) > 0.4
            style: dict[str, Any] = {"color": "0.15" if light else "white", "in_layout": False}
            ax.text(column + 0.5, row + 0.5, note, size=size, ha="center", va="center", **style)
    names = [str(name) for name in values.columns]
    crowded = len(names) * max(map(len, names)) > 24
    ax.set_xticks(np.arange(len(names)) + 0.5, names, rotation=90 if crowded else 0)
    ax.set_yticks(np.arange(len(values)) + 0.5, map(str, values.index))
    ax.set(xlabel="Called", ylabel="True", title=title, aspect=1, ylim=(len(values), 0))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def _luminance(rgb: np.ndarray) -> float:
    """Return WCAG's relative luminance. Seaborn has it too, but is slow to import."""
    linear = np.where(rgb <= 0.03928, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return float(linear @ [0.2126, 0.7152, 0.0722])
