"""What a report says of a cohort, and the check that its results are all of that cohort."""

from typing import Any

import pandas as pd

from ordlib import notes
from ordlib.cohort import Cohort, quality
from ordlib.model.validation import Validation
from ordlib.notes import Note
from ordlib.report import words
from ordlib.report.words import Markdown

#: The codes of `Cohort.quality`'s findings, which a report gives before any score.
SAMPLE_CHECKS = {"outliers", "duplicates", "shared-patients", "shared-ids"}
_MOST_LEVELS = 6


def by_grade(cohort: Cohort) -> pd.DataFrame:
    """Describe a cohort with a column for each grade, as a paper's first table does.

    The rows are the samples, the patients, the batches, age and sex, and up to five columns of
    the sheet that go with the grade. A column of many numbers is given by its median.
    """
    labels, confounders = cohort.labels, cohort.confounders()
    rows = {"Samples": labels.value_counts(sort=False)}
    if cohort.groups is not None:
        rows["Patients"] = cohort.groups.groupby(labels, observed=False).nunique()
    telling = confounders.index[~confounders["restates"]][:5]
    columns = [] if cohort.batches is None else [cohort.batches]
    columns += [cells for name, cells in cohort.sheet.items() if name in telling]
    columns += [cohort.sheet[name] for name in age_and_sex(cohort)]
    for cells in columns:
        if cells is cohort.batches or cells.nunique() <= _MOST_LEVELS:
            counts = pd.crosstab(cells, labels).reindex(columns=cohort.classes, fill_value=0)
            rows |= {f"{cells.name}: {level}": row for level, row in counts.head(12).iterrows()}
        elif cells.dtype.kind in "fiu":
            rows[f"{cells.name}, median"] = cells.groupby(labels, observed=False).median()
    values = [row.to_numpy(float) for row in rows.values()]
    return pd.DataFrame(values, pd.Index(list(rows), name=labels.name), cohort.classes)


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
    found = suspect_samples(cohort)
    return words.render("shared", "sample_checks", found=found, few_genes=few_genes)


def reading(cohort: Cohort) -> Markdown:
    """Say how the files were read, where each spelling of a grade went, and who was left out."""
    return words.render("shared", "reading", cohort=cohort)


def suspect_samples(cohort: Cohort) -> list[Note]:
    """Return the cohort's notes on outliers and near-duplicates."""
    return [note for note in cohort.notes if note.code in SAMPLE_CHECKS]


def cautions(cohort: Cohort, check: Validation) -> list[Note]:
    """Return the cohort's other hazards, and the columns of its sheet that may pass for the grade.

    `check` holds the model's scores on this cohort, against which each column is set.
    """
    found = [note for note in notes.cautions(cohort.notes) if note.code not in SAMPLE_CHECKS]
    table = cohort.confounders()
    others = table[~table["restates"]]
    as_good = others[others["kappa"] >= check.scores.loc["quadratic_kappa", "value"] - 0.05]
    sentences = {
        "restates-grade": (
            table[table["restates"]],
            "The grade can be read off {} in the sample sheet. That is harmless only if it is "
            "another name for the grade.",
        ),
        "confounders": (others, "The grade also goes with {} in the sample sheet. See the limits."),
        "confounder-as-good": (
            as_good,
            "The genes tell the grade little or no better than {} alone.",
        ),
    }
    for code, (columns, sentence) in sentences.items():
        if len(columns):
            named = words.joined(columns.index, "“{}”")
            found.append(Note(sentence.format(named), code, hazard=True))
    return found


def limits(cohort: Cohort, check: Validation, trained: bool) -> dict[str, Any]:
    """Return the facts for the limits that any report on a cohort has."""
    table, sizes = cohort.confounders(), check.by_grade["samples"]
    return {
        "cohort": cohort,
        "trained": trained,
        "sizes": sizes[sizes > 0],
        "restating": table.index[table["restates"]].tolist(),
        "confounders": table[~table["restates"]].reset_index().to_dict("records"),
        "kappa": check.scores.loc["quadratic_kappa", "value"],
        "n_tested": int(cohort.associations()["p"].notna().sum()),
    }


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
