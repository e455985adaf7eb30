"""The reject option: how sure each call is, and what declining the least sure ones gains."""

from ordlib.reject.chow import Chow
from ordlib.reject.crossings import relation
from ordlib.reject.curves import area, curve, on_grid, on_thresholds, threshold
from ordlib.reject.rules import confidence, log_probabilities
from ordlib.reject.tables import areas, average, choose, relations

__all__ = [
    "Chow",
    "area",
    "areas",
    "average",
    "choose",
    "confidence",
    "curve",
    "log_probabilities",
    "on_grid",
    "on_thresholds",
    "relation",
    "relations",
    "threshold",
]
