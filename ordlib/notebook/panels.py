"""The parts of the report on a panel that no other notebook needs."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import ordlib
from ordlib._plumbing.text import as_list
from ordlib.cohort import sheet
from ordlib.model import Formula
from ordlib.notebook.readings import is_age_or_sex, patients

_FEWEST_OF_A_GRADE = 3


def clinical(cohort: ordlib.Cohort, given: Any) -> list[str]:
    """Return the columns named, as the sheet spells them; by default, those for age and sex."""
    named = [str(sheet.column(cohort.sheet, name, "clinical").name) for name in as_list(given)]
    usual = (name for name, cells in cohort.sheet.items() if cells.nunique() > 1)
    return named or [str(name) for name in usual if is_age_or_sex(name)]


def middle(cohort: ordlib.Cohort) -> Any:
    """Return the grade for which "this or higher" comes nearest to half of the samples."""
    cuts = np.unique(cohort.codes)[1:]
    sizes = (cohort.codes >= cuts[:, None]).sum(1)
    return cohort.classes[cuts[abs(2 * sizes - len(cohort.codes)).argmin()]]


def learning_curve(
    cohort: ordlib.Cohort, label: str, shares: list[float], repeats: int, seed: int, **settings: Any
) -> pd.DataFrame:
    """Cross-validate on random shares of each grade's patients, and on all: a row for each draw."""
    if not all(0 < share <= 1 for share in shares):
        raise ValueError(f"shares must be between 0 and 1, not {shares}.")
    owners, rows = patients(cohort), []
    for repeat in range(repeats):
        random = np.random.default_rng([seed, repeat])
        grades = [random.permutation(ids.unique()) for _, ids in owners.groupby(cohort.codes)]
        for share in sorted({*shares, 1.0}):
            kept = [ids[: max(round(share * len(ids)), _FEWEST_OF_A_GRADE)] for ids in grades]
            part = cohort.subset(owners.isin(np.concatenate(kept)).to_numpy())
            options = {"repeats": 1, "seed": seed + repeat, "n_jobs": 1, **settings}
            study = ordlib.compare(part, [label], ["monotonous"], progress=False, **options)
            rows.append((share, repeat, len(part.labels), study.scores()["amae"].item()))
    return pd.DataFrame(rows, columns=["share", "repeat", "samples", "amae"])


def worked_example(
    formula: Formula, cohort: ordlib.Cohort, batch: str | None
) -> SimpleNamespace | None:
    """Apply a formula to the medians of the highest grade, in the digits that a report prints."""
    if formula.weights.empty:
        return None
    if cohort.batches is not None:
        cohort = cohort.subset((cohort.batches == batch).to_numpy())
    grade, rows = cohort.labels.max(), formula.table.set_index("gene")
    medians = cohort.expression.loc[cohort.labels == grade, rows.index].median()
    rows["value"] = medians.fillna((rows["low"] + rows["high"]) / 2)
    figures = ["value", "low", "high", "weight"]
    rows[figures] = rows[figures].map(lambda figure: float(f"{figure:.5g}"))
    rows["clipped"] = rows["value"].clip(rows["low"], rows["high"])
    rows["term"] = (rows["clipped"] * rows["weight"]).round(3)
    score = rows["term"].sum()
    chances = expit(score - np.round(np.asarray(formula.thresholds), 3))
    return SimpleNamespace(grade=grade, rows=rows, score=score, chances=chances)


def formula_tables(formulas: dict[str | None, Formula]) -> dict[str, pd.DataFrame]:
    """Return the weights and the thresholds of a model's formula for each batch, in full."""
    tables = {
        "formula": [one.table for one in formulas.values()],
        "thresholds": [
            pd.DataFrame({"grade or higher": one.classes[1:], "threshold": one.thresholds})
            for one in formulas.values()
        ],
    }
    names = [None if None in formulas else "batch"]
    return {
        name: pd.concat(parts, keys=list(formulas), names=names).droplevel(1)
        for name, parts in tables.items()
    }
