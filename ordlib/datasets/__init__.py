"""Simulated, built-in and downloaded cohorts. ``data/README.md`` credits each study."""

import warnings
from collections.abc import Callable
from typing import Any

from ordlib._plumbing import download
from ordlib._plumbing.text import as_list
from ordlib.cohort import Cohort
from ordlib.datasets import curated, series
from ordlib.datasets.files import FILES, File
from ordlib.datasets.simulated import synthetic_1, synthetic_2

__all__ = ["NAMES", "available", "load", "synthetic_1", "synthetic_2"]

_LOADERS: dict[str, Callable[..., Cohort]] = {
    "leukemia": curated.leukemia,
    "prostate": curated.prostate,
    "breast": curated.breast,
    "ovarian_karlan": curated.ovarian_karlan,
    "breast_scanb": curated.breast_scanb,
    "breast_sotiriou": curated.breast_sotiriou,
    "breast_hatzis": curated.breast_hatzis,
    "bladder_blaveri": curated.bladder_blaveri,
    "bladder_stransky": curated.bladder_stransky,
    "alon": curated.alon,
    "golub": curated.golub,
    "shipp": curated.shipp,
    "GSE5132": series.prostate,
    "GSE4922": series.breast,
    "GSE6008": series.ovarian,
}

#: The names that `load` accepts.
NAMES = tuple(_LOADERS)


def load(name: str, **options: Any) -> Cohort:
    """Return a real cohort. Downloads are cached, in the folder ``$ORDLIB_DATA`` if that is set.

    Parameters
    ----------
    name : str
        - ``"leukemia"``: built in; 90 samples in four stages.
        - ``"prostate"``: the thesis's 31 samples, reprocessed to genes and grouped by patient.
        - ``"breast"``: 234 of the thesis's tumours, but only 1,000 probes drawn at random.
        - ``"ovarian_karlan"``: 122 tumours in four stages. This is not the thesis's cohort.
        - ``"breast_scanb"``, ``"breast_sotiriou"``, ``"breast_hatzis"``: grades 1 to 3, by RNA-seq,
          two-colour arrays and Affymetrix arrays.
        - ``"bladder_blaveri"``, ``"bladder_stransky"``: stages Ta (0) to T4.
        - ``"alon"``, ``"golub"``, ``"shipp"``: two classes each, as raw intensities.
        - ``"GSE5132"``, ``"GSE4922"``, ``"GSE6008"``: the thesis's prostate, breast and ovarian
          cohorts as GEO holds them. These three loaders have never been run against GEO, so
          each refuses a series whose class sizes are not the thesis's.
    **options
        Any of `ordlib.Cohort`'s ``order``, ``merge``, ``drop``, ``keep``, ``batch``,
        ``transform`` and ``annotation``. Empty ones count as not given.

    Examples
    --------
    >>> load("leukemia")
    <Cohort: 90 samples x 12,625 features; B1 (19) < B2 (36) < B3 (23) < B4 (12)>
    """
    paths = [download.fetch(file.url, file.name, file.sha256) for file in _files(name)]
    # What is amiss in the files with a checksum is known, and stays in the cohort's notes.
    known = all(file.sha256 for file in _files(name))
    with warnings.catch_warnings(action="ignore" if known else None):
        cohort = _LOADERS[name](*paths)
    options = {key: value for key, value in options.items() if len(as_list(value))}
    if options not in ({}, {"transform": "none"}):
        own = {"groups": cohort.groups, "sheet": cohort.sheet, "symbols": cohort.symbols}
        cohort = Cohort(cohort.expression, cohort.labels, **(own | options))
    cohort.source = name
    return cohort


def available(name: str) -> bool:
    """Tell whether a cohort is built in or already downloaded, without using the network."""
    return all(download.is_cached(file.name) for file in _files(name))


def _files(name: str) -> list[File]:
    if name not in NAMES:
        raise ValueError(
            f"There is no data set {name!r}. Choose from {', '.join(NAMES)}, or read your own "
            "files with ordlib.read_cohort."
        )
    return FILES.get(name, [])
