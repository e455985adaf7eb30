"""Cohorts that others have curated. They come with the package, or as R files from GitHub.

A sheet with follow-up has it as ``years``, ``event`` and ``endpoint``, whatever the study calls it.
"""

import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ordlib.cohort import Cohort

_DAYS_IN_A_YEAR = 365.25


def leukemia() -> Cohort:
    """Return the B-cell leukaemias of Chiaretti et al. (2004), by stage of differentiation.

    The data are from the Bioconductor package ALL, under the Artistic License 2.0, whose text is
    beside them in ``packed``.
    """
    packed = files("ordlib.datasets") / "packed"
    with (packed / "leukemia.npz").open("rb") as file, np.load(file) as kept:
        # Ten-thousandths above each probe's lowest value, split into bytes, compress best.
        steps = np.tensordot(256 ** np.arange(3), kept["digits"], axes=1)
        expression = pd.DataFrame((kept["lowest"] + steps) / 1e4, kept["samples"], kept["probes"])
        stages = pd.Series(kept["stages"], kept["samples"], name="B-cell stage")
    with (packed / "leukemia.csv").open("rb") as file:
        sheet = pd.read_csv(file, dtype="str").set_index("sample")
    return Cohort(expression, stages, ["B1", "B2", "B3", "B4"], sheet=sheet, annotation="GPL8300")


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
    study = _read(values, "miller05")
    expression = study["X"].to_pandas().T
    # The table has no accessions, but GEO numbered the tumours in the order of their codes.
    samples = pd.read_csv(clinical, dtype={"id": "str"}).sort_values("id")
    samples.index = [f"GSM{79114 + place}" for place in range(len(samples))]
    grades = samples.loc[expression.index, "grade"].dropna().astype(int).rename("Elston grade")
    sheet = samples[["age", "size", "node", "er", "pgr"]]
    follow_up = pd.DataFrame(study["surv"].to_numpy(), expression.index, ["years", "event"])
    sheet = sheet.join(follow_up).assign(endpoint="death from breast cancer")
    return Cohort(expression.loc[grades.index], grades, [1, 2, 3], sheet=sheet, annotation="GPL96")


def breast_scanb(values: Path, clinical: Path) -> Cohort:
    """Return the Nottingham grades of Brueffer et al. (2018), with RNA-seq as log2(FPKM + 0.1)."""
    sheet = _read(clinical, "samplesBC").rename_axis("accession").reset_index()
    sheet = sheet.set_index("title").dropna(subset="nhg")
    expression = _read(values, "exprBC").to_pandas().T.loc[sheet.index]
    years = sheet["overall_survival_days"] / _DAYS_IN_A_YEAR
    sheet = sheet.assign(years=years, event=sheet["overall_survival_event"], endpoint="death")
    return Cohort(expression, sheet["nhg"].astype("str"), ["G1", "G2", "G3"], sheet=sheet)


def breast_sotiriou(values: Path, clinical: Path, clones: Path) -> Cohort:
    """Return the grades of Sotiriou et al. (2003), with two-colour log ratios."""
    sheet = _read(clinical, "sotiriou03.descr").set_index("Patients")
    symbols = _read(clones, "sotiriou03.geneID").set_index("Unique.id")["Gene.symbol"]
    # The three tables join by the order of their rows.
    matrix = _read(values, "sotiriou03.data.GE").to_numpy()
    expression = pd.DataFrame(matrix, sheet.index, symbols.index)
    years = sheet["RFS.days"] / _DAYS_IN_A_YEAR
    sheet = sheet.assign(years=years, event=sheet["Relapse."], endpoint="relapse")
    return Cohort(expression, sheet["Grade"], [1, 2, 3], sheet=sheet, symbols=symbols)


def breast_hatzis(values: Path, clinical: Path) -> Cohort:
    """Return the grades of Hatzis et al. (2011), with probes that the carrier standardised."""
    expression = _read(values, "Breast").iloc[:, 3:]  # The first three are survival and treatment.
    sheet = pd.read_csv(clinical, encoding="latin-1", index_col="geo_accession")
    sheet = sheet[sheet["grade"].isin([1, 2, 3])].dropna(axis=1, how="all")  # 4 is indeterminate.
    expression = expression[expression.index.isin(sheet.index)]
    grades = sheet.loc[expression.index, "grade"].astype(int)
    years = sheet["t.dmfs"] / _DAYS_IN_A_YEAR
    sheet = sheet.assign(years=years, event=sheet["e.dmfs"], endpoint="distant relapse or death")
    return Cohort(expression, grades, [1, 2, 3], sheet=sheet, annotation="GPL96")


def ovarian_karlan(path: Path) -> Cohort:
    """Return the staged primary tumours of Karlan et al. (2014)."""
    expression, sheet = _tumours(path, "tumorstage")
    stages = sheet.pop("tumorstage").rename("stage")
    return Cohort(expression, stages, [1, 2, 3, 4], sheet=sheet)


def bladder_blaveri(path: Path) -> Cohort:
    """Return the T stages of Blaveri et al. (2005), in which 0 is Ta."""
    expression, sheet = _tumours(path, "T")
    return Cohort(expression, sheet["T"], range(5), sheet=sheet)


def bladder_stransky(newer: Path, older: Path) -> Cohort:
    """Return the T stages of Stransky et al. (2006), from two arrays that were normalised apart."""
    arrays = {"GPL8300": _tumours(newer, "T"), "GPL91": _tumours(older, "T")}
    expression = pd.concat([values for values, _ in arrays.values()], join="inner")
    sheet = pd.concat([own.assign(array=name) for name, (_, own) in arrays.items()])
    single = ~expression.columns.str.contains("///")
    return Cohort(expression.loc[:, single], sheet["T"], range(5), sheet=sheet)


def alon(path: Path) -> Cohort:
    """Return the colon tissues of Alon et al. (1999)."""
    return _two_classes(_read(path, "alon"), {"n": "normal", "t": "tumour"})


def golub(path: Path) -> Cohort:
    """Return the acute leukaemias of Golub et al. (1999)."""
    return _two_classes(_read(path, "golub"), {"ALL": "ALL", "AML": "AML"})


def shipp(path: Path) -> Cohort:
    """Return the lymphomas of Shipp et al. (2002)."""
    return _two_classes(_read(path, "shipp"), {"DLBCL": "DLBCL", "FL": "FL"})


def _tumours(path: Path, label: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the values and the sheet of an ExpressionSet's labelled tumours."""
    series = _read(path, path.stem)
    sheet = series.phenoData.data.query("sample_type == 'tumor'").dropna(subset=label)
    sheet = sheet.dropna(axis=1, how="all").drop(columns="uncurated_author_metadata")
    expression = series.assayData["exprs"].to_pandas().T.loc[sheet.index]
    # R's NA is a signalling NaN, on which arithmetic warns.
    return expression.mask(expression.isna()), sheet.astype({label: int})


def _two_classes(data: dict[str, Any], names: dict[str, str]) -> Cohort:
    expression = data["x"] if isinstance(data["x"], pd.DataFrame) else data["x"].to_pandas()
    labels = pd.Series(data["y"], expression.index, name="class").astype("str").map(names)
    return Cohort(expression, labels, list(names.values()))


def _read(path: Path, name: str) -> Any:
    import rdata  # Slow to import, and the simulated and built-in cohorts need none of it.

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        return rdata.read_rda(path, default_encoding="utf8")[name]
