"""What a caller asks for: the classifiers, the rankings, and how a fit is tuned."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from ordlib import classifiers, measures
from ordlib._plumbing.text import as_list
from ordlib.cohort import Cohort
from ordlib.ranking import RANKINGS, Ranking

SEARCHES = ("all", "geometric")


@dataclass(frozen=True)
class Recipe:
    """How a training set becomes a fit, whatever the classifier and the ranking."""

    n_classes: int
    inner_folds: int
    tune_on: str | Callable[[np.ndarray], float]
    max_features: int | None
    costs: np.ndarray | None
    detection_limit: float | None
    search: str = "all"

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        inner_folds: int = 10,
        tune_on: Any = "balanced_accuracy",
        max_features: int | None = None,
        costs: measures.Costs = None,
        *,
        search: str = "all",
    ) -> Self:
        """Check the settings against a cohort. They are those of `ordlib.compare`."""
        if not isinstance(cohort, Cohort):
            raise ValueError(
                f"Give a Cohort, not a {type(cohort).__name__}: see ordlib.Cohort, "
                "ordlib.read_cohort and ordlib.datasets.load."
            )
        cohort._refuse_untrainable()
        n_classes = len(cohort.classes)
        if max_features is not None:
            max_features = whole("max_features", max_features, 0) or None
        return cls(
            n_classes=n_classes,
            inner_folds=whole("inner_folds", inner_folds, 2),
            tune_on=tune_on if callable(tune_on) else measure_name(tune_on, "tune_on"),
            max_features=max_features,
            costs=None if costs is None else measures.cost_matrix(n_classes, costs),
            detection_limit=cohort.detection_limit,
            search=_one_of(SEARCHES, search, "search"),
        )

    def sizes(self, largest: int) -> np.ndarray:
        """Return the numbers of features to try, from 1 to `largest`.

        The geometric search tries each up to ten, and then goes up by a third at a time.
        """
        if self.search == "all":
            return np.arange(1, largest + 1)
        sizes = [1]
        while sizes[-1] < largest:
            step = 1 if sizes[-1] < 10 else sizes[-1] // 3
            sizes.append(min(sizes[-1] + step, largest))
        return np.array(sizes)

    def merit(self, confusions: np.ndarray) -> np.ndarray:
        """Return the tuning measure of a stack of confusion matrices. Higher is better."""
        if callable(self.tune_on):
            flat = confusions.reshape(-1, self.n_classes, self.n_classes)
            return np.reshape([self.tune_on(matrix) for matrix in flat], confusions.shape[:-2])
        value = measures.of_confusion(self.costs)[self.tune_on](confusions)
        return measures.direction(self.tune_on) * value


def whole(name: str, value: Any, least: int) -> int:
    """Return a setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def measure_name(name: Any, setting: str, *others: str) -> str:
    """Return the name of a measure of a confusion matrix, or one of `others`."""
    return _one_of([*measures.of_confusion(), *others], name, setting)


def _one_of(known: Sequence[str], name: Any, setting: str) -> str:
    if str(name).strip().lower() not in known:
        raise ValueError(f"{setting} must be one of {', '.join(known)}; not {name!r}.")
    return str(name).strip().lower()


def estimators_from(given: Any) -> dict[str, Any]:
    """Return unfitted estimators by name, from labels or from a dict of labels and estimators."""

    def name_of(item: Any) -> str:
        return classifiers.canonical(item) if isinstance(item, str) else type(item).__name__

    estimators = {}
    for name, item in _named(given, name_of, "classifier").items():
        if isinstance(item, str):
            item = classifiers.make(item)
        if not (hasattr(item, "fit") and hasattr(item, "predict")) or isinstance(item, type):
            raise ValueError(f"{name!r} must be a label or a scikit-learn classifier: {item!r}.")
        estimators[name] = clone(item)
    return estimators


def rankings_from(given: Any) -> dict[str, Ranking]:
    """Return rankings by name, from names or from a dict of names and scoring functions."""

    def checked(item: Any) -> Ranking:
        if callable(item):
            return item
        name = str(item).strip().lower()
        if name not in (*RANKINGS, "none"):
            raise ValueError(f"Unknown ranking {item!r}. Choose from: {', '.join(RANKINGS)}, none.")
        return name

    named = _named(given, lambda item: getattr(item, "__name__", str(checked(item))), "ranking")
    return {name: checked(item) for name, item in named.items()}


def _named(given: Any, name_of: Callable[[Any], str], what: str) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = [(str(name), item) for name, item in given.items()]
    else:
        items = [given] if hasattr(given, "fit") else as_list(given, r"[,;\s]")
        pairs = [(name_of(item), item) for item in items]
    names = [name for name, _ in pairs]
    if not names:
        raise ValueError(f"Give at least one {what}.")
    twice = [name for name in names if names.count(name) > 1]
    if twice:
        raise ValueError(f"The {what} {twice[0]!r} is given twice. Use a dict to name variants.")
    return dict(pairs)
