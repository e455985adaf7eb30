"""The outer loop: one repeat of a comparison, from the cohort to out-of-fold predictions."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import psutil

from ordlib import folds
from ordlib.cohort import Cohort
from ordlib.protocol.estimators import selects, takes_limit
from ordlib.protocol.fitting import Fitted, fit, fit_all
from ordlib.protocol.predicting import answer  # noqa: F401
from ordlib.protocol.recipe import Recipe, estimators_from, rankings_from, whole
from ordlib.ranking import Ranking, frozen

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs to run any repeat."""

    values: np.ndarray
    codes: np.ndarray
    groups: np.ndarray | None
    estimators: dict[str, Any]
    rankings: dict[str, Ranking]
    recipe: Recipe
    outer_folds: int
    seed: int
    #: Each sample's batch, as a position in `batch_names`.
    batches: np.ndarray | None
    batch_names: list[str]

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        classifiers: Any,
        rankings: Any,
        recipe: Recipe,
        outer_folds: int,
        seed: int,
    ) -> Self:
        """Check the settings against a cohort. They are those of `ordlib.compare`."""
        groups = None if cohort.groups is None else cohort.groups.factorize()[0]
        units = len(cohort.codes) if groups is None else groups.max() + 1
        if whole("outer_folds", outer_folds, 2) > units:
            what = "samples" if groups is None else "groups"
            raise ValueError(f"outer_folds is {outer_folds}, but there are only {units} {what}.")
        estimators, orders = estimators_from(classifiers), rankings_from(rankings)
        _warn_of_idle_limit(recipe, estimators, orders)
        named = getattr(cohort, "batches", None)
        batches, names = (None, []) if named is None else named.factorize()
        return cls(
            frozen(cohort.expression),
            cohort.codes,
            groups,
            estimators,
            orders,
            recipe,
            int(outer_folds),
            whole("seed", seed, 0),
            batches,
            list(names),
        )

    def settings(self) -> dict[str, Any]:
        """Return everything but the data on which a repeat depends."""
        return {
            "classifiers": self.estimators,
            "rankings": self.rankings,
            "outer_folds": self.outer_folds,
            "inner_folds": self.recipe.inner_folds,
            "tune_on": self.recipe.tune_on,
            "max_features": self.recipe.max_features,
            "costs": self.recipe.costs,
            "seed": self.seed,
        }

    def refuse_if_too_large(self, n_workers: int) -> None:
        """Refuse estimators that say that they need more memory than this machine has."""
        n_training = len(self.codes) - len(self.codes) // self.outer_folds
        for name, estimator in self.estimators.items():
            each = getattr(estimator, "bytes_needed", lambda _: 0)(n_training)
            if each * n_workers > (memory := psutil.virtual_memory().total):
                raise ValueError(
                    f"{name} needs {each / 1e9:,.1f} GB for {n_training:,} training samples in "
                    f"each of {n_workers} workers, and this machine has {memory / 1e9:,.1f} GB. "
                    f"Lower n_jobs, use fewer samples, or leave {name} out."
                )

    def final_fit(self) -> Fitted:
        """Fit the first classifier, under the first ranking, to all samples."""
        estimator, ranking = (next(iter(one.values())) for one in (self.estimators, self.rankings))
        problem = self.values, self.codes, self.groups, estimator, ranking, self.recipe
        return fit(*problem, self.stream(), batches=self.batches)

    def stream(self, *key: int) -> np.random.SeedSequence:
        """Return a random stream that depends only on the seed and the key."""
        return np.random.SeedSequence(self.seed, spawn_key=key)


def _warn_of_idle_limit(
    recipe: Recipe, estimators: dict[str, Any], rankings: dict[str, Ranking]
) -> None:
    ranks = any(ranking != "none" for ranking in rankings.values())
    used = (takes_limit(one) if selects(one) else ranks for one in estimators.values())
    if recipe.max_features and not any(used):
        why = "" if all(map(selects, estimators.values())) else " under the ranking 'none'"
        warnings.warn(
            f"max_features={recipe.max_features} has no effect on {', '.join(estimators)}{why}. "
            f"For a model of at most {recipe.max_features} genes, use the classifier PANEL.",
            stacklevel=4,
        )


def run_repeat(repeat: int, experiment: Experiment) -> Arrays:
    """Predict every sample once, by each classifier under each ranking.

    The arrays are those of `ordlib.study.record.Record` without the axis of repeats.
    """
    values, codes, groups = experiment.values, experiment.codes, experiment.groups
    recipe, n_folds, batches = experiment.recipe, experiment.outer_folds, experiment.batches
    estimators, rankings = list(experiment.estimators.values()), list(experiment.rankings.values())
    generator = np.random.default_rng(experiment.stream(repeat))
    outer = folds.stratified(codes, n_folds, generator, groups)
    shape = len(estimators), len(rankings)
    calls, confidence = np.empty((*shape, len(codes)), np.int16), np.empty((*shape, len(codes)))
    probabilities = np.empty((*shape, len(codes), recipe.n_classes))
    n_features, selected = np.empty((*shape, n_folds), np.int32), []
    for fold in range(n_folds):
        training, test = np.flatnonzero(outer != fold), np.flatnonzero(outer == fold)
        seed = experiment.stream(repeat, fold)
        problem = values, codes, groups, estimators, rankings, recipe, seed, training
        fits = fit_all(*problem, batches=batches)
        answers = {}
        for row, column in np.ndindex(shape):
            fitted = fits[row][column]
            if id(fitted) not in answers:
                own = None if batches is None else batches[test]
                answers[id(fitted)] = fitted.answer(values[test][:, fitted.needed], own)
            place = row, column, test
            calls[place], confidence[place], probabilities[place] = answers[id(fitted)]
            n_features[row, column, fold] = len(fitted.places)
            chose = selects(fitted.estimator) or rankings[column] != "none"
            genes = fitted.leading if chose else fitted.columns[:0]
            selected.append(np.column_stack(np.broadcast_arrays(row, column, fold, genes)))
    return {
        "folds": outer.astype(np.int32),
        "calls": calls,
        "confidence": confidence,
        "probabilities": probabilities,
        "n_features": n_features,
        "selected": np.concatenate(selected, dtype=np.int32),
    }
