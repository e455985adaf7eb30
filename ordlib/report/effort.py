"""How much work a users' notebook does by default, and about how long that takes."""

import sys
from typing import Any, NamedTuple

from ordlib._plumbing import parallel
from ordlib._plumbing.text import as_list, counted
from ordlib.cohort import Cohort
from ordlib.notebook.parameters import AUTO
from ordlib.protocol.recipe import estimators_from

#: In a larger cohort each repeat costs more and tells more, so fewer are needed.
LARGE, VERY_LARGE = 300, 600
#: CPU seconds of one repeat on 1,000 samples and 20,000 genes, with ten inner folds.
_SECONDS = {"AUTO": 13, "ENET": 30, "PANEL": 2, "SVM": 16, "OSVM": 16, "POLR": 24}


class Effort(NamedTuple):
    """The size of a study, as `effort` settles it."""

    repeats: int
    permutations: int
    search: str
    inner_folds: int
    outer_folds: int
    permutation_folds: int


def effort(cohort: Cohort, *, usual_repeats: int = 50, **given: int | str) -> Effort:
    """Size to the cohort whatever is not given, or is ``"auto"``. A value that is given is kept.

    Up to 300 samples, that is `usual_repeats`, 49 permutations, every number of genes, 10 inner
    and 3 outer folds. Above, the search is geometric, and the repeats and permutations fall with
    the square of the number of samples, to no fewer than 5 and 19. Above 600 there are 5 inner
    folds, and the permutation test, which is exact for any folds, takes 2.

    Examples
    --------
    >>> from ordlib import datasets
    >>> effort(datasets.synthetic_1(per_class=200), permutations=99)[:3]
    (5, 99, 'geometric')
    """
    n_samples = len(cohort.labels)
    given = {name: value for name, value in given.items() if value != AUTO}
    for name, value in given.items():
        if isinstance(value, str) and name != "search":
            raise ValueError(f"The parameter {name!r} must be a whole number, not {value!r}.")
    share = min(1, (LARGE / n_samples) ** 2)
    sized: dict[str, Any] = {
        "repeats": max(round(usual_repeats * share), 5),
        "permutations": max(round(49 * share), 19),
        "search": "geometric" if n_samples > LARGE else "all",
        "inner_folds": 5 if n_samples > VERY_LARGE else 10,
        "outer_folds": 3,
        "permutation_folds": given.get("outer_folds", 2 if n_samples > VERY_LARGE else 3),
    }
    sized.update(given)
    return Effort(**sized)


def announce(cohort: Cohort, effort: Effort, compared: Any, final: Any, n_jobs: int = -1) -> None:
    """Print a rough estimate of a study's time to standard error. It also checks the labels."""
    n_samples, n_genes = cohort.expression.shape

    def seconds(label: str, n_folds: int) -> float:
        cost = _SECONDS.get(label, 1.2) * (n_folds - 1) / 2
        if label in ("AUTO", "ENET", "PANEL"):
            return cost * (n_samples / 1000) ** 1.1 * n_genes / 20_000
        every_size = max(1, n_samples / 370) if effort.search == "all" else 1
        return cost * (n_samples / 1000) ** 1.7 * effort.inner_folds / 10 * every_size

    (saved,) = _labels(final if isinstance(final, dict) else [final])
    repeat = sum(seconds(label, effort.outer_folds) for label in _labels(compared))
    shuffle = seconds(saved, effort.permutation_folds)
    in_parallel = effort.repeats * repeat + effort.permutations * shuffle
    workers = parallel.local_workers(n_jobs, max(effort.repeats, 1))
    minutes = max(round((in_parallel / workers + seconds(saved, 8) + 20) / 60), 1)
    print(
        f"With {counted(effort.repeats, 'repeat')} on {counted(workers, 'core')}, this takes "
        f"roughly {counted(minutes, 'minute')}, unless its results are stored.",
        file=sys.stderr,
    )


def _labels(classifiers: Any) -> list[str]:
    if isinstance(classifiers, dict):
        return list(estimators_from(classifiers))
    return [label for one in as_list(classifiers) for label in estimators_from([one])]
