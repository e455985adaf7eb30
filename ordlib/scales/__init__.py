"""Put labels in order: stages, grades and scores, however they are spelt."""

from ordlib.scales.levels import levels
from ordlib.scales.ordering import arrange
from ordlib.scales.tnm import stage_from_tnm

__all__ = ["arrange", "levels", "stage_from_tnm"]
