"""Handing any scikit-learn estimator what the protocol knows: seeds, costs, limits and groups."""

from collections.abc import Iterator, Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from ordlib.protocol.recipe import Recipe


def selects(estimator: Any) -> bool:
    """Tell whether an estimator chooses its own features, and so needs no ranking."""
    return getattr(estimator, "selects_features", False)


def takes_limit(estimator: Any) -> bool:
    """Tell whether `max_features` is the most features that it chooses. A forest's is not."""
    return getattr(estimator, "takes_max_features", False)


def takes_absent_genes(estimator: Any) -> bool:
    """Tell whether it is linear in the genes, so that a constant in place of one says nothing."""
    return getattr(estimator, "linear", False)


def prepared(estimator: Any, recipe: Recipe, random_state: int) -> Any:
    """Fill in the seeds, the costs and the limit on features that an estimator leaves open."""
    defaults = {"random_state": random_state, "costs": recipe.costs}
    filled = {}
    for name, value in estimator.get_params().items():
        default = defaults.get(name.split("__")[-1])
        if value is None and default is not None:
            filled[name] = default
    if recipe.max_features and takes_limit(estimator) and not estimator.max_features:
        filled["max_features"] = recipe.max_features
    return clone(estimator).set_params(**filled) if filled else estimator


def trained(estimator: Any, X: np.ndarray, y: np.ndarray, groups: np.ndarray | None) -> Any:
    """Fit a copy, with the groups for every part of it that can use them."""
    if y.min() == y.max():  # Whole patients were held out, and with them all other classes.
        return DummyClassifier().fit(X, y)
    estimator = clone(estimator)
    if groups is None:
        return estimator.fit(X, y)
    if has_fit_parameter(estimator, "groups"):
        return estimator.fit(X, y, groups=groups)
    n_groups = len(np.unique(groups))
    last = estimator[-1] if type(estimator) is Pipeline else estimator
    splitter = _group_splitter(last, n_groups) if _cannot_route(last) else None
    if splitter:
        last.set_params(cv=list(splitter.split(X, y, groups)))
    with config_context(enable_metadata_routing=True):
        routed = clone(estimator)
        for part in _parts(routed):
            _ask_for_groups(part, n_groups)
        if _uses_groups(routed):
            return routed.fit(X, y, groups=groups)
    return estimator.fit(X, y)


def path(
    estimator: Any,
    X: np.ndarray,
    y: np.ndarray,
    groups: np.ndarray | None,
    X_test: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """Return the calls from the first n features for each size n, in one pass if that can be."""
    one_pass = getattr(estimator, "predict_path", None)
    if not one_pass or y.min() == y.max() or (groups is not None and _takes_groups(estimator)):
        fits = (trained(estimator, X[:, :n], y, groups) for n in sizes)
        return np.array([fit.predict(X_test[:, :n]) for fit, n in zip(fits, sizes, strict=True)])
    if len(sizes) == X.shape[1]:
        return one_pass(X, y, X_test)
    if "sizes" in signature(one_pass).parameters:
        return one_pass(X, y, X_test, sizes=sizes)
    return np.asarray(one_pass(X, y, X_test))[sizes - 1]


def _parts(value: Any) -> Iterator[Any]:
    """Yield an estimator and all those inside it, the candidates of a search included."""
    if isinstance(value, BaseEstimator):
        yield from _parts(value.get_params(deep=False))
        yield value
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts(item)


def _takes_groups(estimator: Any) -> bool:
    return any(has_fit_parameter(part, "groups") for part in _parts(estimator))


def _uses_groups(estimator: Any) -> bool:
    try:
        return bool(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    except NotImplementedError:  # As AdaBoost answers.
        return False


def _cannot_route(part: Any) -> bool:
    """Tell whether it calls ``cross_val_predict``, whose splitter is never given the groups."""
    return getattr(part, "ensemble", True) is False or hasattr(part, "stack_method")


def _group_splitter(part: Any, n_groups: int) -> StratifiedGroupKFold | None:
    """Return folds that keep patients together, if `cv` leaves the kind of folds open."""
    folds = part.get_params(deep=False).get("cv", "")
    if (folds is None or isinstance(folds, int | np.integer)) and n_groups > 1:
        return StratifiedGroupKFold(min(folds or 5, n_groups))
    return None


def _ask_for_groups(part: Any, n_groups: int) -> None:
    if has_fit_parameter(part, "groups"):
        part.set_fit_request(groups=True)
    splitter = _group_splitter(part, n_groups)
    if splitter and not _cannot_route(part):
        as_given = part.cv
        part.set_params(cv=splitter)
        if not _uses_groups(part):
            part.set_params(cv=as_given)
