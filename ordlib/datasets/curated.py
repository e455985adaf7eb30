"""Cohorts that others have curated and keep as R files on GitHub."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import rdata

from ordlib.cohort import Cohort


def prostate(values: Path, clinical: Path) -> Cohort:
    """Return the Gleason patterns of True et al. (2006), grouped by patient."""
    # The one array from a second platform is not among the thesis's 31.
    expression = _read(values, "gex").to_pandas().T.drop("GSM115769")
    samples = _read(clinical, "clinical_true").set_index("sample_name").loc[expression.index]
    pattern = samples["other_feature"].str.extract(r"LCM_Gleason_Pattern:(\d)", expand=False)
    labels = pattern.astype(int).rename("Gleason pattern")
    return Cohort(expression, labels, [3, 4, 5], samples["patient_id"].rename("patient"))


def breast(values: Path, clinical: Path) -> Cohort:
    """Return the Elston grades of Miller et al. (2005), with 1,000 probes drawn at random."""
    expression = _read(values, "miller05")["X"].to_pandas().T
    # The table has no accessions, but GEO numbered the tumours in the order of their codes.
    samples = pd.read_csv(clinical, dtype={"id": "str"}).sort_values("id")
    samples.index = [f"GSM{79114 + place}" for place in range(len(samples))]
    grades = samples.loc[expression.index, "grade"].dropna().astype(int).rename("Elston grade")
    return Cohort(expression.loc[grades.index], grades, [1, 2, 3])


def ovarian_karlan(path: Path) -> Cohort:
    """Return the staged primary tumours of Karlan et al. (2014)."""
    series = _read(path, "GSE51088_eset")
    samples = series.phenoData.data.query("sample_type == 'tumor'")
    stages = samples["tumorstage"].dropna().astype(int).rename("stage")
    expression = series.assayData["exprs"].to_pandas().T
    # R's NA is a signalling NaN, on which arithmetic warns.
    expression = expression.mask(expression.isna())
    return Cohort(expression.loc[stages.index], stages, [1, 2, 3, 4])


def alon(path: Path) -> Cohort:
    """Return the colon tissues of Alon et al. (1999)."""
    return _two_classes(_read(path, "alon"), {"n": "normal", "t": "tumour"})


def golub(path: Path) -> Cohort:
    """Return the acute leukaemias of Golub et al. (1999)."""
    return _two_classes(_read(path, "golub"), {"ALL": "ALL", "AML": "AML"})


def shipp(path: Path) -> Cohort:
    """Return the lymphomas of Shipp et al. (2002)."""
    return _two_classes(_read(path, "shipp"), {"DLBCL": "DLBCL", "FL": "FL"})


def _two_classes(data: dict[str, Any], names: dict[str, str]) -> Cohort:
    expression = data["x"] if isinstance(data["x"], pd.DataFrame) else data["x"].to_pandas()
    labels = pd.Series(data["y"], expression.index, name="class").astype("str").map(names)
    with _ignoring("The values look like raw"):  # They are; the cohort's notes still say so.
        return Cohort(expression, labels, list(names.values()))


def _read(path: Path, name: str) -> Any:
    with _ignoring("Missing constructor for R class"):
        return rdata.read_rda(path, default_encoding="utf8")[name]


@contextmanager
def _ignoring(message: str) -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message)
        yield
