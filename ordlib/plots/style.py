"""One look for every figure: a colour for each classifier, and ordered colours for classes."""

import os
import zlib
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
from cycler import cycler
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter

# Paul Tol's and Okabe and Ito's colour-blind-safe hues: cool for nominal, warm for ordinal.
_CLASSIFIERS = {
    "NB": "#0072B2",
    "SVM": "#332288",
    "OVO": "#56B4E9",
    "OVA": "#44AA99",
    "OPC": "#E69F00",
    "OPC-product": "#DDCC77",
    "OSVM": "#D55E00",
    "CNB": "#CC79A7",
    "COVO": "#882255",
    "POLR": "#999933",
    "ENET": "#117733",
    "AUTO": "#000000",
    "PANEL": "#AA4499",
    "no skill": "#888888",
    # Those of the rejection study, which never share a figure with the above.
    "LDA": "#4477AA",
    "QDA": "#66CCEE",
    "linear SVM": "#EE6677",
    "radial SVM": "#AA3377",
    "forest": "#228833",
    "kNN": "#CCBB44",
    "bagging": "#8C613C",
    "boosting": "#555555",
    "tree": "#EE8866",
}
_OTHERS = ["#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#8C613C"]

RANKING_COLOURS = {
    "basic": "#EE8866",
    "monotonous": "#77AADD",
    "spearman": "#44BB99",
    "none": "#BBBBBB",
}
#: How to draw a line of reference, such as the score of no skill.
CHANCE: dict[str, Any] = {"color": _CLASSIFIERS["no skill"], "linestyle": "--", "linewidth": 1}
#: What a clinical reader's figures call the measure ``amae``.
AVERAGE_MISS = "Average miss (grades)"


def use_style() -> None:
    """Set matplotlib's defaults. Dollar signs are text, since genes and classes may hold them."""
    mpl.rcParams.update(
        {
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=_OTHERS),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.dpi": 90,
            "figure.figsize": (7, 4),
            "font.size": 9,
            "grid.color": "0.9",
            "legend.frameon": False,
            "savefig.dpi": 130,
            "svg.fonttype": "none",
            "text.parse_math": False,
        }
    )


def plain_log_labels(figure: Figure) -> None:
    """Label logarithmic axes with plain numbers, since `use_style` turns typeset powers off."""
    panels = [panel for ax in figure.axes for panel in (ax, *ax.child_axes)]
    for axis in [axis for panel in panels for axis in (panel.xaxis, panel.yaxis)]:
        if isinstance(axis.get_major_formatter(), LogFormatter):
            axis.set_major_formatter("{x:,.12g}")
        if isinstance(axis.get_minor_formatter(), LogFormatter):
            axis.set_minor_formatter(LogFormatter())


def classifier_colour(name: str) -> str:
    """Return the colour of a classifier. Any other name always gets the same spare colour."""
    return _CLASSIFIERS.get(name) or _OTHERS[zlib.crc32(name.encode()) % len(_OTHERS)]


def class_colours(n_classes: int) -> list[str]:
    """Return colours that run from dark for the lowest class to light for the highest."""
    return [to_hex(colour) for colour in mpl.colormaps["viridis"](np.linspace(0, 0.92, n_classes))]


def short_names(names: Iterable[object], width: int = 28) -> list[str]:
    """Shorten long names for an axis by leaving out what does not tell them apart.

    Examples
    --------
    >>> short_names(["liver_2019_batch_A_sorted.bam", "liver_2019_batch_B_sorted.bam"], 12)
    ['…h_A_sorted…', '…h_B_sorted…']
    """
    whole = [str(name) for name in names]
    shared = len(os.path.commonprefix([name for name in whole if len(name) > width]))  # noqa: RUF071
    cut = "\N{HORIZONTAL ELLIPSIS}"

    def window(name: str, start: int) -> str:
        end = start + width - 2
        return cut * (start > 0) + name[start:end] + cut * (end < len(name))

    for shorten in (
        lambda name: name[: width // 2] + cut + name[-width // 2 + 1 :],
        lambda name: window(name, max(shared - 2, 0)),
    ):
        short = [shorten(name) if len(name) > width else name for name in whole]
        if len(set(short)) == len(set(whole)):
            return short
    return whole
