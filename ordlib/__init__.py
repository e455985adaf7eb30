"""Ordinal classification of molecular profiles, with a reject option."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ordlib import _moved

if TYPE_CHECKING:
    from ordlib.cohort import Cohort, pool
    from ordlib.model import Model, train, validate
    from ordlib.protocol import added_value, compare, permutation_test
    from ordlib.readers import read_cohort
    from ordlib.study import Study

__all__ = [
    "Cohort",
    "Model",
    "Study",
    "added_value",
    "compare",
    "permutation_test",
    "pool",
    "read_cohort",
    "train",
    "validate",
]

# Names load on first use, so that importing ordlib does not import scikit-learn and numba.
_HOMES = {
    "Cohort": "cohort",
    "Model": "model",
    "Study": "study",
    "added_value": "protocol",
    "compare": "protocol",
    "permutation_test": "protocol",
    "pool": "cohort",
    "read_cohort": "readers",
    "train": "model",
    "validate": "model",
}
_MODULES = ["classifiers", "datasets", "graders", "measures", "plots", "reject", "report", "scales"]

sys.meta_path.append(_moved.Forwarder())


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"ordlib.{_HOMES[name]}"), name)
    if name in _MODULES or f"ordlib.{name}" in _moved.MOVED:
        return import_module(f"ordlib.{name}")
    raise AttributeError(f"module 'ordlib' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*_HOMES, *_MODULES]
