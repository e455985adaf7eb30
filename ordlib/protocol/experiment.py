"""The outer loop: one repeat of a comparison, from the cohort to out-of-fold predictions."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import psutil

from ordlib import folds
from ordlib._plumbing import parallel
from ordlib._plumbing.text import listing
from ordlib.cohort import Cohort
from ordlib.protocol.adapting import adapted
from ordlib.protocol.checkpoint import Arrays, resume
from ordlib.protocol.estimators import selects, takes_limit
from ordlib.protocol.fitting import Fitted, fit_all
from ordlib.protocol.predicting import Answer
from ordlib.protocol.recipe import Recipe, estimators_from, rankings_from, whole
from ordlib.ranking import Ranking, frozen, rank

FEWEST_TO_ADAPT = 10


@dataclass(frozen=True)
class Experiment:
    """All that a worker needs to run any repeat."""

    values: np.ndarray
    codes: np.ndarray
    groups: np.ndarray | None
    batches: np.ndarray | None  # As positions in `batch_names`.
    batch_names: list[str]
    estimators: dict[str, Any]
    rankings: dict[str, Ranking]
    recipe: Recipe
    outer_folds: int
    seed: int
    hold_out: bool

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        classifiers: Any,
        rankings: Any,
        recipe: Recipe,
        outer_folds: int,
        seed: int,
        hold_out: str | None = None,
    ) -> Self:
        """Check the settings against a cohort. They are those of `ordlib.compare`."""
        groups = None if cohort.groups is None else cohort.groups.factorize()[0]
        batches, names = (None, []) if cohort.batches is None else cohort.batches.factorize()
        units = len(cohort.codes) if groups is None else groups.max() + 1
        if hold_out:
            _check_hold_out(hold_out, cohort)
            outer_folds = len(names)
        elif whole("outer_folds", outer_folds, 2) > units:
            what = "samples" if groups is None else "groups"
            raise ValueError(f"outer_folds is {outer_folds}, but there are only {units} {what}.")
        estimators, orders = estimators_from(classifiers), rankings_from(rankings)
        _warn_of_idle_limit(recipe, estimators, orders)
        data = frozen(cohort.expression), cohort.codes, groups, batches, list(names)
        design = int(outer_folds), whole("seed", seed, 0), bool(hold_out)
        return cls(*data, estimators, orders, recipe, *design)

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
        } | ({"hold_out": "batch"} if self.hold_out else {})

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

    def run(
        self,
        task: Callable[[int, Self], Arrays],
        n_tasks: int,
        fingerprint: str,
        checkpoint: str | os.PathLike[str] | None,
        title: str | None,
        n_jobs: int,
        scheduler: str | None,
    ) -> list[Arrays]:
        """Run numbered tasks on this experiment. With a title, say how they are getting on."""
        self.refuse_if_too_large(parallel.local_workers(n_jobs, n_tasks, scheduler))
        identity = fingerprint, self.settings()
        where: dict[str, Any] = {"n_jobs": n_jobs, "scheduler": scheduler, "progress": title}
        with parallel.announcing_compilation(bool(title)):
            rank([[0.0], [1.0]], [0, 1])  # One solver compiles here, where it is noticed.
            return resume(task, n_tasks, self, checkpoint, identity, **where)

    def stream(self, *key: int) -> np.random.SeedSequence:
        """Return a random stream that depends only on the seed and the key."""
        return np.random.SeedSequence(self.seed, spawn_key=key)

    def outer(self, repeat: int) -> np.ndarray:
        """Return each sample's outer fold in a repeat."""
        strata, batches = self.codes, self.batches
        if batches is not None and self.hold_out:
            return batches
        if batches is not None and self.groups is None:  # So that every batch is in training.
            strata = strata * len(self.batch_names) + batches
        generator = np.random.default_rng(self.stream(repeat))
        return folds.stratified(strata, self.outer_folds, generator, self.groups)

    def split(self, outer: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that train and those that test. No patient is in both."""
        test = outer == fold
        barred = test if self.groups is None else np.isin(self.groups, self.groups[test])
        return np.flatnonzero(~barred), np.flatnonzero(test)

    def fit(self, rows: np.ndarray | None, *key: int) -> list[list[Fitted]]:
        """Fit every classifier under every ranking to these rows, with the stream of this key."""
        methods = list(self.estimators.values()), list(self.rankings.values()), self.recipe
        data = self.values, self.codes, self.groups
        return fit_all(*data, *methods, self.stream(*key), rows, batches=self.batches)

    def final_fit(self) -> Fitted:
        """Return the first classifier under the first ranking, fitted to all samples."""
        return self.fit(None)[0][0]

    def answer(self, fitted: Fitted, training: np.ndarray, test: np.ndarray) -> Answer:
        """Predict test rows. A batch that training lacks is first adapted to, if large enough."""
        values, batches = self.values[test][:, fitted.needed], self.batches
        if batches is None:
            return fitted.answer(values)
        result = fitted.answer(values, batches[test])
        for batch in np.setdiff1d(batches[test], batches[training]):
            if (own := batches[test] == batch).sum() >= FEWEST_TO_ADAPT:
                known = fitted.prepare(self.values[training][:, fitted.needed], batches[training])
                local = adapted(fitted, known, self.codes[training], values[own])
                for whole_part, part in zip(result, local.answer(values[own]), strict=True):
                    whole_part[own] = part
        return result


def _check_hold_out(hold_out: str, cohort: Cohort) -> None:
    batches, groups = cohort.batches, cohort.groups
    if str(hold_out).strip().lower() != "batch":
        raise ValueError(
            f"hold_out must be 'batch' or None, not {hold_out!r}. To hold out by a column of the "
            "sheet, name it as the cohort's `batch`."
        )
    if batches is None or batches.nunique() < 2:
        raise ValueError(
            "hold_out='batch' needs at least two batches. Name the sheet's column as the "
            "cohort's `batch`, or join cohorts with ordlib.pool."
        )
    sizes = batches.value_counts()
    if len(small := sizes.index[sizes < FEWEST_TO_ADAPT]):
        raise ValueError(
            f"A held-out batch is adapted on its own samples, which takes {FEWEST_TO_ADAPT}. "
            f"These have fewer: {listing(small)}. Join them to others, or leave them out."
        )
    if groups is not None:
        spread = groups.groupby(batches).nunique()
        if len(everyone := spread.index[spread == groups.nunique()]):
            raise ValueError(
                f"Every patient has a sample in batch {listing(everyone)}, so holding it out "
                "leaves nobody to train on. Do without hold_out."
            )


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
    n_samples, rankings = len(experiment.codes), list(experiment.rankings.values())
    outer, shape = experiment.outer(repeat), (len(experiment.estimators), len(rankings))
    calls, confidence = np.empty((*shape, n_samples), np.int16), np.empty((*shape, n_samples))
    probabilities = np.empty((*shape, n_samples, experiment.recipe.n_classes))
    n_features, selected = np.empty((*shape, experiment.outer_folds), np.int32), []
    for fold in range(experiment.outer_folds):
        training, test = experiment.split(outer, fold)
        fits, answers = experiment.fit(training, repeat, fold), {}
        for row, column in np.ndindex(shape):
            fitted = fits[row][column]
            if id(fitted) not in answers:
                answers[id(fitted)] = experiment.answer(fitted, training, test)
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
