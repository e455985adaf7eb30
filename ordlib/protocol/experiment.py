"""The outer loop: one repeat of a comparison, from the cohort to out-of-fold predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from ordlib._plumbing import parallel
from ordlib.cohort import Cohort
from ordlib.notes import Note
from ordlib.protocol import checks
from ordlib.protocol.data import Data, HeldOut
from ordlib.protocol.estimators import selects
from ordlib.protocol.fitting import Fitted, fit_rows
from ordlib.protocol.predicting import Answer
from ordlib.protocol.recipe import Recipe, estimators_from, rankings_from, whole
from ordlib.ranking import Ranking

Arrays = dict[str, np.ndarray]

# From this many patients on, a fit to four fifths of them is as good as one to nine tenths.
LARGE_COHORT = 1000


@dataclass(frozen=True)
class Experiment:
    """What is compared, on which data and in which folds: all that any repeat depends on."""

    data: Data
    fingerprint: str
    estimators: dict[str, Any]
    rankings: dict[str, Ranking]
    recipe: Recipe
    outer_folds: int
    seed: int
    hold_out: bool
    #: What was found in the cohort, and what the protocol does about it.
    notes: list[Note]

    @classmethod
    def of(
        cls,
        cohort: Cohort,
        classifiers: Any,
        rankings: Any,
        recipe: Recipe,
        outer_folds: int | None,
        seed: int,
        hold_out: str | None = None,
    ) -> Self:
        """Set one up from the settings of `ordlib.compare`. No `outer_folds` means `train`'s."""
        data = Data.of(cohort)
        if hold_out:
            checks.hold_out(hold_out, cohort)
            outer_folds = len(data.batch_names)
        elif outer_folds is None:
            outer_folds = 5 if data.n_patients >= LARGE_COHORT else min(10, data.n_patients)
        else:
            checks.outer_folds(outer_folds, data)
        estimators = estimators_from(classifiers)
        orders = rankings_from(rankings)
        checks.idle_limit(recipe, estimators, orders)
        return cls(
            data=data,
            fingerprint=cohort.fingerprint(),
            estimators=estimators,
            rankings=orders,
            recipe=recipe,
            outer_folds=int(outer_folds),
            seed=whole("seed", seed, 0),
            hold_out=bool(hold_out),
            notes=[*cohort.notes, *checks.absent_genes(data, estimators, orders)],
        )

    def settings(self) -> dict[str, Any]:
        """Return everything but the data on which a repeat depends."""
        settings = {
            "classifiers": self.estimators,
            "rankings": self.rankings,
            "outer_folds": self.outer_folds,
            "inner_folds": self.recipe.inner_folds,
            "tune_on": self.recipe.tune_on,
            "max_features": self.recipe.max_features,
            "costs": self.recipe.costs,
            "seed": self.seed,
        }
        if self.hold_out:
            settings["hold_out"] = "batch"
        if self.recipe.search != "all":
            settings["search"] = self.recipe.search
        return settings

    def stream(self, *key: int) -> np.random.SeedSequence:
        """Return a random stream that depends only on the seed and the key."""
        return np.random.SeedSequence(self.seed, spawn_key=key)

    def outer(self, repeat: int) -> np.ndarray:
        """Return each sample's outer fold in a repeat."""
        if self.hold_out and self.data.batches is not None:
            return self.data.batches
        return self.data.outer_folds(self.outer_folds, np.random.default_rng(self.stream(repeat)))

    def fit(self, rows: np.ndarray, *key: int) -> list[list[Fitted]]:
        """Fit every classifier under every ranking to these rows, with the stream of this key."""
        estimators = list(self.estimators.values())
        rankings = list(self.rankings.values())
        return fit_rows(self.data, rows, estimators, rankings, self.recipe, self.stream(*key))


def run_repeat(
    repeat: int, experiment: Experiment, after_fold: Callable[[], Any] = lambda: None
) -> Arrays:
    """Predict every sample once, by each classifier under each ranking.

    The arrays are those of `ordlib.study.record.Record` without the axis of repeats.
    """
    data = experiment.data
    rankings = list(experiment.rankings.values())
    outer = experiment.outer(repeat)
    shape = len(experiment.estimators), len(rankings)
    calls = np.empty((*shape, len(outer)), np.int16)
    confidence = np.empty(calls.shape)
    probabilities = np.empty((*calls.shape, experiment.recipe.n_classes))
    n_features = np.empty((*shape, experiment.outer_folds), np.int32)
    selected = [np.empty((0, 4), np.int32)]
    for fold in range(experiment.outer_folds):
        training, test = data.split(outer == fold)
        fits = experiment.fit(training, repeat, fold)
        answers: dict[int, Answer] = {}  # Rankings may share a fit.
        for row, column in np.ndindex(shape):
            fitted = fits[row][column]
            if id(fitted) not in answers:
                answers[id(fitted)] = fitted.answer_rows(data, training, test)
            answer = answers[id(fitted)]
            calls[row, column, test] = answer.calls
            confidence[row, column, test] = answer.confidence
            probabilities[row, column, test] = answer.probabilities
            n_features[row, column, fold] = len(fitted.places)
            if selects(fitted.estimator) or rankings[column] != "none":
                choices = np.broadcast_arrays(row, column, fold, fitted.leading)
                selected.append(np.column_stack(choices))
        after_fold()
    return {
        "folds": outer.astype(np.int32),
        "calls": calls,
        "confidence": confidence,
        "probabilities": probabilities,
        "n_features": n_features,
        "selected": np.concatenate(selected, dtype=np.int32),
    }


def cross_validate(experiment: Experiment, progress: bool = False) -> tuple[HeldOut, Fitted]:
    """Return the first classifier's out-of-fold predictions, and its fit to all samples."""
    data = experiment.data
    checks.memory(experiment.estimators, len(data.codes), experiment.outer_folds, n_workers=1)
    n_fits = experiment.outer_folds + 1
    with (
        threadpool_limits(1),  # On a busy machine, BLAS threads spend minutes waiting.
        parallel.announcing_compilation(),
        parallel.progress_bar(total=n_fits, desc="Fits", disable=not progress) as bar,
    ):
        result = run_repeat(0, experiment, bar.update)
        final = experiment.fit(np.arange(len(data.codes)))[0][0]
        bar.update()
    held_out = HeldOut(
        truth=data.codes,
        patients=data.patients,
        calls=result["calls"][0, 0],
        confidence=result["confidence"][0, 0],
        probabilities=result["probabilities"][0, 0],
    )
    return held_out, final
