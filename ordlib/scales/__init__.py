"""Put labels in order: stages, grades and scores, however they are spelt."""

from ordlib.scales.levels import levels
from ordlib.scales.matching import cutoff_code, match
from ordlib.scales.ordering import arrange
from ordlib.scales.tnm import stage_from_tnm

__all__ = ["arrange", "cutoff_code", "levels", "match", "stage_from_tnm"]
