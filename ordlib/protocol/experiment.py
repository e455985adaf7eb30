"""What a caller asks to compare, checked against the cohort and the machine before any work."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import psutil

from ordlib import folds
from ordlib._plumbing.text import listing
from ordlib.cohort import Cohort
from ordlib.notes import Note
from ordlib.protocol.adapting import FEWEST_TO_ADAPT
from ordlib.protocol.batches import shared_genes
from ordlib.protocol.data import Data
from ordlib.protocol.estimators import selects, takes_absent_genes, takes_limit
from ordlib.protocol.fitting import Fitted, fit_rows
from ordlib.protocol.recipe import Recipe, estimators_from, rankings_from, whole
from ordlib.ranking import Ranking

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
            _check_hold_out(hold_out, cohort)
            outer_folds = len(data.batch_names)
        elif outer_folds is None:
            outer_folds = 5 if data.n_patients >= LARGE_COHORT else min(10, data.n_patients)
        elif whole("outer_folds", outer_folds, 2) > data.n_patients:
            what = "samples" if data.groups is None else "groups"
            raise ValueError(
                f"outer_folds is {outer_folds}, but there are only {data.n_patients} {what}."
            )
        estimators = estimators_from(classifiers)
        rankings = rankings_from(rankings)
        ranks = any(ranking != "none" for ranking in rankings.values())
        _warn_of_idle_limit(recipe.max_features, estimators, ranks)
        return cls(
            data=data,
            fingerprint=cohort.fingerprint(),
            estimators=estimators,
            rankings=rankings,
            recipe=recipe,
            outer_folds=int(outer_folds),
            seed=whole("seed", seed, 0),
            hold_out=bool(hold_out),
            notes=[*cohort.notes, *_about_absent_genes(data, estimators, ranks)],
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
        """Return each sample's outer fold. Unless groups forbid it, batches are spread evenly."""
        data = self.data
        if self.hold_out and data.batches is not None:
            return data.batches
        kinds = data.codes
        if data.strata is not None and data.groups is None:
            kinds = kinds * len(data.members) + data.strata
        generator = np.random.default_rng(self.stream(repeat))
        return folds.stratified(kinds, self.outer_folds, generator, data.groups)

    def fit(self, rows: np.ndarray, *key: int) -> list[list[Fitted]]:
        """Fit every classifier under every ranking to these rows, with the stream of this key."""
        estimators = list(self.estimators.values())
        rankings = list(self.rankings.values())
        return fit_rows(self.data, rows, estimators, rankings, self.recipe, self.stream(*key))

    def check_memory(self, n_workers: int) -> None:
        """Refuse estimators that say that they need more memory than this machine has."""
        n_samples = len(self.data.codes)
        n_training = n_samples - n_samples // self.outer_folds
        available = psutil.virtual_memory().total
        for name, estimator in self.estimators.items():
            each = estimator.bytes_needed(n_training) if hasattr(estimator, "bytes_needed") else 0
            if each * n_workers > available:
                raise ValueError(
                    f"{name} needs {each / 1e9:,.1f} GB for {n_training:,} training samples in "
                    f"each of {n_workers} workers, and this machine has {available / 1e9:,.1f} GB. "
                    f"Lower n_jobs, use fewer samples, or leave {name} out."
                )


def describe(value: Any) -> Any:
    """Return a setting as plain values, with code by its name."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if hasattr(value, "get_params") and not isinstance(value, type):
        parameters = describe(value.get_params(deep=False))
        return {"estimator": type(value).__name__, "parameters": parameters}
    return getattr(value, "__name__", type(value).__name__)


def _check_hold_out(what: str, cohort: Cohort) -> None:
    """Refuse to hold out batches that could not be predicted from the others."""
    batches = cohort.batches
    if str(what).strip().lower() != "batch":
        raise ValueError(
            f"hold_out must be 'batch' or None, not {what!r}. To hold out by a column of the "
            "sheet, name it as the cohort's `batch`."
        )
    if batches is None or batches.nunique() < 2:
        raise ValueError(
            "hold_out='batch' needs at least two batches. Name the sheet's column as the "
            "cohort's `batch`, or join cohorts with ordlib.pool."
        )
    sizes = batches.value_counts()
    small = sizes.index[sizes < FEWEST_TO_ADAPT]
    if len(small):
        raise ValueError(
            f"A held-out batch is adapted on its own samples, which takes {FEWEST_TO_ADAPT}. "
            f"These have fewer: {listing(small)}. Join them to others, or leave them out."
        )
    if cohort.groups is not None:
        patients = cohort.groups.groupby(batches).nunique()
        with_everyone = patients.index[patients == cohort.groups.nunique()]
        if len(with_everyone):
            raise ValueError(
                f"Every patient has a sample in batch {listing(with_everyone)}, so holding it out "
                "leaves nobody to train on. Do without hold_out."
            )


def _warn_of_idle_limit(limit: int | None, estimators: dict[str, Any], ranks: bool) -> None:
    """Warn of a `max_features` that nothing uses. `ranks` tells whether any ranking is applied."""
    used = (takes_limit(one) if selects(one) else ranks for one in estimators.values())
    if limit and not any(used):
        why = "" if all(map(selects, estimators.values())) else " under the ranking 'none'"
        warnings.warn(
            f"max_features={limit} has no effect on {', '.join(estimators)}{why}. "
            f"For a model of at most {limit} genes, use the classifier PANEL.",
            stacklevel=4,
        )


def _about_absent_genes(data: Data, estimators: dict[str, Any], ranks: bool) -> list[Note]:
    """Say which classifiers are kept from the genes that a batch lacks."""
    restricted = [
        name
        for name, estimator in estimators.items()
        if not takes_absent_genes(estimator) or (ranks and not selects(estimator))
    ]
    if data.strata is None or not restricted:
        return []
    shared = shared_genes(data.values, data, np.arange(len(data.codes)))
    if shared.all():
        return []
    sentence = (
        f"Every batch has only {shared.sum():,} of the {len(shared):,} genes. The others are kept "
        f"from {', '.join(restricted)}, since their gaps would give the batch away. "
        "AUTO, PANEL and ENET can use all genes."
    )
    return [Note(sentence, "shared-genes-only", hazard=bool(shared.mean() < 0.1))]
