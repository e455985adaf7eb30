"""Put labels in order: stages, grades and scores, however they are spelt."""

from ordlib.scales.matching import cutoff_code, match
from ordlib.scales.ordering import arrange
from ordlib.scales.supplement import levels, stage_from_tnm

__all__ = ["arrange", "cutoff_code", "levels", "match", "stage_from_tnm"]
