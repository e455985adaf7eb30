"""Results in, matplotlib figures out. Each figure of a report is one call here.

The figures of the thesis and of the rejection study have submodules of their own.
"""

from ordlib.plots.calls import grade_pages, grades
from ordlib.plots.clinic import leaderboard, learning_curve, panel_sizes
from ordlib.plots.comparison import MEASURE_TITLES, score_boxes, score_panels
from ordlib.plots.evidence import forest, survival
from ordlib.plots.expression import sample_map, signature
from ordlib.plots.performance import calibration, confusion, rejection_curve, roc_curves
from ordlib.plots.style import RANKING_COLOURS, class_colours, classifier_colour, use_style

__all__ = [
    "MEASURE_TITLES",
    "RANKING_COLOURS",
    "calibration",
    "class_colours",
    "classifier_colour",
    "confusion",
    "forest",
    "grade_pages",
    "grades",
    "leaderboard",
    "learning_curve",
    "panel_sizes",
    "rejection_curve",
    "roc_curves",
    "sample_map",
    "score_boxes",
    "score_panels",
    "signature",
    "survival",
    "use_style",
]
