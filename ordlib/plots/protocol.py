"""A diagram of nested cross-validation."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

__all__ = ["diagram"]

_COLOURS = {"training": "#BBCCEE", "inner test": "#EECC66", "outer test": "#CC6677"}
_TEXT_AT = 1.04


def diagram(repeats: int, outer_folds: int, inner_folds: int, ax: Axes | None = None) -> Axes:
    """Draw which samples each step of the protocol sees, in place of the thesis's Fig. 1.

    Parameters
    ----------
    repeats, outer_folds, inner_folds : int
        As for `ordlib.compare`.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    ax = ax or plt.gca()
    training = 1 - 1 / outer_folds
    _folds(ax, 9.6, 2.0, outer_folds, 1, "outer test")
    _folds(ax, 6.9, 3.4, inner_folds, training, "inner test")
    _folds(ax, 2.8, 0.7, outer_folds, 1, "outer test", rows=1)
    ax.barh(
        0.6,
        1 / outer_folds,
        0.6,
        np.arange(outer_folds) / outer_folds,
        color=_COLOURS["outer test"],
        edgecolor="white",
    )
    steps = {
        8.6: (
            f"Split the samples into {outer_folds} folds",
            "Each fold has its share of every class,\nand is held out in turn.",
        ),
        5.2: (
            f"Split the training part into {inner_folds} folds",
            "In each, filter and rank the genes, and score\nthe top 1, 2, 3, ... of them. "
            "Keep the number\nof genes with the best mean score.",
        ),
        2.45: ("Refit on the whole training part", "Rank again, then call the held-out samples."),
        0.6: (
            "Pool the calls into one confusion matrix",
            f"Score it. The whole is run {repeats} times, on new splits.",
        ),
    }
    for number, (height, (title, detail)) in enumerate(steps.items(), 1):
        ax.text(_TEXT_AT, height + 0.15, f"{number}. {title}", weight="bold", va="bottom")
        ax.text(_TEXT_AT, height + 0.05, detail, va="top")
    for height in (7.55, 3.45, 1.8):
        ax.annotate(
            "",
            (training / 2, height - 0.6),
            (training / 2, height),
            arrowprops={"arrowstyle": "->"},
        )
    patches = [Patch(color=colour, label=role) for role, colour in _COLOURS.items()]
    ax.legend(handles=patches, ncols=3, loc="lower left", bbox_to_anchor=(0, 0.98), borderpad=0)
    ax.set(xlim=(0, 2), ylim=(0, 9.8))
    ax.axis("off")
    return ax


def _folds(
    ax: Axes, top: float, height: float, n_folds: int, width: float, role: str, rows: int = 0
) -> None:
    """Draw a bar for each split, in which one block is held out, starting with the last."""
    rows = rows or n_folds
    step, block = height / rows, width / n_folds
    for row in range(rows):
        colours = [_COLOURS["training"]] * n_folds
        colours[-1 - row] = _COLOURS[role]
        lefts = block * np.arange(n_folds)
        ax.barh(
            top - step * (row + 0.5), block, 0.85 * step, lefts, color=colours, edgecolor="white"
        )
