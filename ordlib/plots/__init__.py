"""Tables in, matplotlib Axes out. Each topic beyond these has a submodule of its own."""

from ordlib.plots.comparison import MEASURE_TITLES, calibration, confusion, score_boxes
from ordlib.plots.style import RANKING_COLOURS, class_colours, classifier_colour, use_style

__all__ = [
    "MEASURE_TITLES",
    "RANKING_COLOURS",
    "calibration",
    "class_colours",
    "classifier_colour",
    "confusion",
    "score_boxes",
    "use_style",
]
