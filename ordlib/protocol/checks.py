"""Whether the settings suit the cohort and the machine. All is checked before any work starts."""

import warnings
from typing import Any

import numpy as np
import psutil

from ordlib._plumbing.text import listing
from ordlib.cohort import Cohort
from ordlib.notes import Note
from ordlib.protocol.batches import shared_genes
from ordlib.protocol.data import Data
from ordlib.protocol.estimators import selects, takes_absent_genes, takes_limit
from ordlib.protocol.fitting import FEWEST_TO_ADAPT
from ordlib.protocol.recipe import Recipe, whole
from ordlib.ranking import Ranking


def outer_folds(n_folds: int, data: Data) -> None:
    """Refuse more folds than there are patients."""
    if whole("outer_folds", n_folds, 2) > data.n_patients:
        what = "samples" if data.groups is None else "groups"
        raise ValueError(f"outer_folds is {n_folds}, but there are only {data.n_patients} {what}.")


def hold_out(what: str, cohort: Cohort) -> None:
    """Refuse to hold out batches that could not be predicted from the others."""
    batches, groups = cohort.batches, cohort.groups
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
    if groups is not None:
        patients = groups.groupby(batches).nunique()
        with_everyone = patients.index[patients == groups.nunique()]
        if len(with_everyone):
            raise ValueError(
                f"Every patient has a sample in batch {listing(with_everyone)}, so holding it out "
                "leaves nobody to train on. Do without hold_out."
            )


def memory(estimators: dict[str, Any], n_samples: int, n_folds: int, n_workers: int) -> None:
    """Refuse estimators that say that they need more memory than this machine has."""
    n_training = n_samples - n_samples // n_folds
    available = psutil.virtual_memory().total
    for name, estimator in estimators.items():
        each = estimator.bytes_needed(n_training) if hasattr(estimator, "bytes_needed") else 0
        if each * n_workers > available:
            raise ValueError(
                f"{name} needs {each / 1e9:,.1f} GB for {n_training:,} training samples in "
                f"each of {n_workers} workers, and this machine has {available / 1e9:,.1f} GB. "
                f"Lower n_jobs, use fewer samples, or leave {name} out."
            )


def idle_limit(recipe: Recipe, estimators: dict[str, Any], rankings: dict[str, Ranking]) -> None:
    """Warn of a `max_features` that nothing uses."""
    ranks = any(ranking != "none" for ranking in rankings.values())
    used = (takes_limit(one) if selects(one) else ranks for one in estimators.values())
    if recipe.max_features and not any(used):
        why = "" if all(map(selects, estimators.values())) else " under the ranking 'none'"
        warnings.warn(
            f"max_features={recipe.max_features} has no effect on {', '.join(estimators)}{why}. "
            f"For a model of at most {recipe.max_features} genes, use the classifier PANEL.",
            stacklevel=4,
        )


def absent_genes(
    data: Data, estimators: dict[str, Any], rankings: dict[str, Ranking]
) -> list[Note]:
    """Say which classifiers are kept from the genes that a batch lacks."""
    ranks = any(ranking != "none" for ranking in rankings.values())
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
