"""Samples, features, ordered labels and groups, checked once."""

from ordlib.cohort.cohort import Cohort

__all__ = ["Cohort"]
