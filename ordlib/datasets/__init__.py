"""Simulated, built-in and downloaded cohorts. ``data/README.md`` credits each study."""

from ordlib.cohort import Cohort
from ordlib.datasets import builtin
from ordlib.datasets.simulated import synthetic_1, synthetic_2

__all__ = ["NAMES", "available", "load", "synthetic_1", "synthetic_2"]

NAMES = ("leukemia",)


def load(name: str) -> Cohort:
    """Return a real cohort."""
    if not available(name):
        raise ValueError(f"There is no data set {name!r}.")
    return builtin.leukemia()


def available(name: str) -> bool:
    """Say whether `load` needs no network."""
    return name in NAMES
