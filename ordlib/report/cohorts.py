"""What a report says of a cohort, and the check that its results are all of that cohort."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from ordlib.cohort import Cohort, quality, sheet
from ordlib.model import Validation
from ordlib.notebook.prose import joined
from ordlib.notes import Note
from ordlib.report.words import SAMPLE_CHECKS, Markdown, render

_MOST_LEVELS = 6


def by_grade(cohort: Cohort) -> pd.DataFrame:
    """Describe a cohort with a column for each grade, as a paper's first table does.

    The rows are the samples, the patients, the batches, age and sex, and up to five columns of
    the sheet that go with the grade. A column of many numbers is given by its median.
    """
    labels = cohort.labels
    rows = {"Samples": labels.value_counts(sort=False)}
    if cohort.groups is not None:
        rows["Patients"] = cohort.groups.groupby(labels, observed=False).nunique()
    telling = cohort.confounders().query("not restates").index[:5]
    described = [cells for name, cells in cohort.sheet.items() if name in telling]
    described += [cohort.sheet[name] for name in age_and_sex(cohort)]
    columns = [] if cohort.batches is None else [cohort.batches]
    columns += map(sheet.measurements, described)
    for cells in columns:
        if cells is cohort.batches or cells.nunique() <= _MOST_LEVELS:
            counts = pd.crosstab(cells, labels).reindex(columns=cohort.classes, fill_value=0)
            rows |= {f"{cells.name}: {level}": row for level, row in counts.head(12).iterrows()}
        elif cells.dtype.kind in "fiu":
            rows[f"{cells.name}, median"] = cells.groupby(labels, observed=False).median()
    table = pd.DataFrame([row.to_numpy(float) for row in rows.values()], rows, cohort.classes)
    return table.rename_axis(index=labels.name, columns="grade")


def age_and_sex(cohort: Cohort) -> list[str]:
    """Return the sheet's columns for age and sex, which every table of patients has."""
    usual = (name for name in cohort.sheet if str(name).casefold() in ("age", "sex", "gender"))
    return [str(name) for name in usual if cohort.sheet[name].nunique() > 1]


def patients(cohort: Cohort) -> pd.Series:
    """Return each sample's patient, who is the sample itself if there are no groups."""
    return cohort.labels.index.to_series() if cohort.groups is None else cohort.groups


def sample_checks(cohort: Cohort) -> Markdown:
    """Say which samples are outliers or near-duplicates, or that none is."""
    few_genes = cohort.expression.shape[1] < quality.FEWEST_GENES
    return render("shared", "sample_checks", notes=cohort.notes, few_genes=few_genes)


def reading(cohort: Cohort) -> Markdown:
    """Say how the files were read, where each spelling of a grade went, and who was left out."""
    return render("shared", "reading", cohort=cohort)


def limits(cohort: Cohort, check: Validation, trained: bool) -> Markdown:
    """List the limits of any report on a cohort. `check` holds the model's scores there."""
    table = cohort.confounders()
    tested = cohort.associations().dropna(subset="p").index
    return render(
        "shared",
        "limits",
        cohort=cohort,
        trained=trained,
        sizes=check.by_grade.query("samples > 0")["samples"],
        restating=table.index[table["restates"]].tolist(),
        confounders=table[~table["restates"]].reset_index().to_dict("records"),
        kappa=check.scores.loc["quadratic_kappa", "value"],
        n_tested=sum(not sheet.is_follow_up(name) for name in tested),
    )


def hazards(notes: Iterable[Note]) -> list[Note]:
    """Return the hazards, but for the sample checks, which a report gives before any score."""
    return [note for note in notes if note.hazard and note.code not in SAMPLE_CHECKS]


def confounding(cohort: Cohort, check: Validation) -> list[Note]:
    """Name the sheet's columns that may pass for the grade, or do as well as the model did."""
    table = cohort.confounders()
    others = table[~table["restates"]]
    as_good = others[others["kappa"] >= check.scores.loc["quadratic_kappa", "value"] - 0.05]
    columns = {
        "restates-grade": table.index[table["restates"]],
        "confounders": others.index,
        "confounder-as-good": as_good.index,
    }
    sentences = {
        "restates-grade": "The grade can be read off {} in the sample sheet. That is harmless only "
        "if it is another name for the grade.",
        "confounders": "The grade also goes with {} in the sample sheet. See the limits.",
        "confounder-as-good": "The genes tell the grade little or no better than {} alone.",
    }
    named = {code: joined(names, "“{}”") for code, names in columns.items() if len(names)}
    return [Note(sentences[code].format(named[code]), code, hazard=True) for code in named]


def require_same(cohort: Cohort, **fingerprints: Any) -> None:
    """Refuse results that were computed on another cohort. None stands for one that cannot tell."""
    own = cohort.fingerprint()
    for name, recorded in fingerprints.items():
        if recorded and own not in recorded:  # One fingerprint, or a list that holds it.
            raise mixed(name.replace("_", " "))


def mixed(result: str) -> ValueError:
    """Return the refusal of a result that is not of the cohort at hand."""
    return ValueError(
        f"The {result} and the data are of different cohorts, so a report would mix them. "
        "Change the data before anything is fitted, and run all cells."
    )


def settings_of(result: Any) -> dict[str, Any]:
    """Return the settings that `Run.stored` left on a table, if it did."""
    return result.attrs.get("settings", {}) if isinstance(result, pd.DataFrame) else {}
