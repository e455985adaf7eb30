"""Samples, features, ordered labels and groups, checked once."""

from ordlib.cohort.cohort import Cohort
from ordlib.cohort.pooling import pool

__all__ = ["Cohort", "pool"]
