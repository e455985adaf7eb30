"""The ordinal cohorts of notebooks 09 and 10. ``data/README.md`` describes them."""

import os
from pathlib import Path

import ordlib
from ordlib import datasets

# No stable address serves these, so they are read from a folder.
_IN_FOLDER = {
    "liver_gse135251": ("fibrosis stage", "log-cpm"),
    "bladder_gse1827": ("T", "none"),
    "colon_cptac_mirna": ("STAGE", "none"),
}
SEVEN = ["leukemia", "prostate", "breast", "ovarian_karlan", *_IN_FOLDER]
_IN_FOLDER["liver_gse130970"] = ("fibrosis stage", "log-cpm")  # It serves only to validate.
# AUTO was developed on the seven, and not on these.
UNSEEN = ["breast_scanb", "breast_sotiriou", "breast_hatzis", "bladder_stransky"]
ELEVEN = SEVEN + UNSEEN


def available(name: str, folder: str = "") -> bool:
    """Tell whether `load` can return this cohort without the network."""
    return _place(name, folder).is_dir() if name in _IN_FOLDER else datasets.available(name)


def load(name: str, folder: str = "") -> ordlib.Cohort:
    """Return a cohort of `datasets.load`, or one from `folder` (by default $ORDLIB_COHORTS)."""
    if name not in _IN_FOLDER:
        return datasets.load(name)
    if not available(name, folder):
        raise FileNotFoundError(
            f"{name} is not distributed with ordlib, and no result is stored for these settings. "
            f"Set folder to one that holds {name}/expression.csv.gz and samples.csv, as "
            "data/README.md describes, or leave it out of cohorts."
        )
    place, (label, transform) = _place(name, folder), _IN_FOLDER[name]
    files = place / "expression.csv.gz", place / "samples.csv"
    return ordlib.read_cohort(*files, label=label, transform=transform, for_training=name in SEVEN)


def _place(name: str, folder: str) -> Path:
    return Path(folder or os.environ.get("ORDLIB_COHORTS", "")).expanduser() / name
