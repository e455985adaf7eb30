"""The report on a small panel of genes, and the steps that only its notebook takes.

Users' copies of that notebook call those steps from here, as ``ordlib.notebook.panels``.
"""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ordlib._plumbing import parallel
from ordlib._plumbing.text import as_list
from ordlib.cohort import Cohort, sheet
from ordlib.model import Formula, Model
from ordlib.notebook.prose import joined
from ordlib.notebook.run import Run
from ordlib.notes import Note
from ordlib.protocol import compare
from ordlib.report import cohorts, export
from ordlib.report.study import cautions, cross_validation, judged, unusual_costs, verdict
from ordlib.report.words import Markdown, paragraph, render
from ordlib.study import Study

Panels = Mapping[int, Study]
Table: TypeAlias = pd.DataFrame | None

_FEWEST_OF_A_GRADE = 3


def clinical(cohort: Cohort, given: Any) -> list[str]:
    """Return the columns named, as the sheet spells them; by default, those for age and sex."""
    named = [str(sheet.column(cohort.sheet, name, "clinical").name) for name in as_list(given)]
    return named or cohorts.age_and_sex(cohort)


def middle(cohort: Cohort) -> Any:
    """Return the grade for which "this or higher" comes nearest to half of the samples."""
    cuts = np.unique(cohort.codes)[1:]
    sizes = (cohort.codes >= cuts[:, None]).sum(1)
    return cohort.classes[cuts[abs(2 * sizes - len(cohort.codes)).argmin()]]


def learning_curve(
    cohort: Cohort, label: str, shares: list[float], repeats: int, seed: int, **settings: Any
) -> pd.DataFrame:
    """Cross-validate on random shares of each grade's patients, and on all: a row for each draw."""
    if not all(0 < share <= 1 for share in shares):
        raise ValueError(f"shares must be between 0 and 1, not {shares}.")
    patients = cohorts.patients(cohort)
    rows = []
    for repeat in parallel.progress_bar(range(repeats), desc="Learning curve"):
        random = np.random.default_rng([seed, repeat])
        grades = [random.permutation(ids.unique()) for _, ids in patients.groupby(cohort.codes)]
        for share in sorted({*shares, 1.0}):
            kept = [ids[: max(round(share * len(ids)), _FEWEST_OF_A_GRADE)] for ids in grades]
            part = cohort.subset(patients.isin(np.concatenate(kept)).to_numpy())
            options = {"repeats": 1, "seed": seed + repeat, "n_jobs": 1, **settings}
            study = compare(part, [label], ["monotonous"], progress=False, **options)
            rows.append((share, repeat, len(part.labels), study.scores()["amae"].item()))
    return pd.DataFrame(rows, columns=["share", "repeat", "samples", "amae"])


def formula(model: Model) -> Markdown:
    """Write the panel out for a calculator. Of several batches, it is the first one's formula."""
    batch = next(iter(model.batches), None)
    return render("panel", "formula", formula=model.formula(batch=batch), batch=batch)


def example(cohort: Cohort, model: Model) -> Markdown:
    """Work that formula through for a made-up sample."""
    cohorts.require_same(cohort, model=model.settings["fingerprint"])
    if not model.genes:
        return Markdown("There is nothing to work out.")
    batch = next(iter(model.batches), None)
    first = model.formula(batch=batch)
    return render("panel", "example", formula=first, worked=worked_example(first, cohort, batch))


def worked_example(formula: Formula, cohort: Cohort, batch: str | None) -> Any:
    """Work a formula through for the medians of a batch's highest grade."""
    if cohort.batches is not None:
        cohort = cohort.subset(cohort.batches == batch)
    highest = cohort.expression.loc[cohort.labels == cohort.labels.max(), formula.weights.index]
    return formula.worked(highest.median().fillna(formula.bounds.mean(axis=1)))


def formula_tables(formulas: Mapping[str | None, Formula]) -> dict[str, pd.DataFrame]:
    """Return the weights and the thresholds of each batch's formula; None stands for no batch."""
    names = [None if None in formulas else "batch"]
    tables = {
        "formula": [one.table for one in formulas.values()],
        "thresholds": [one.cutoffs for one in formulas.values()],
    }
    return {
        name: pd.concat(parts, keys=list(formulas), names=names).droplevel(1)
        for name, parts in tables.items()
    }


def answer(
    cohort: Cohort, model: Model, panels: Panels, all_genes: Study, added: Table = None
) -> Markdown:
    """Say whether a few genes do the job, and what to beware of.

    Parameters
    ----------
    cohort, model
        A cohort, and the PANEL that was trained on it.
    panels : dict
        A study of PANEL for each number of genes, the model's among them.
    all_genes : Study
        A study of AUTO on the same samples.
    added : DataFrame, optional
        What `ordlib.added_value` gave.
    """
    study = _own_study(cohort, model, panels, all_genes, added)
    model = judged(model, study, "amae")
    return render(
        "panel",
        "answer",
        cohort=cohort,
        verdict=verdict(model),
        model=model,
        misses=[one.summary("amae")["mean"].item() for one in (study, all_genes)],
        gain=_gain(added),
        cautions=_cautions(cohort, model, study, all_genes),
    )


def methods(
    cohort: Cohort, model: Model, panels: Panels, all_genes: Study, added: Table, draws: Table
) -> Markdown:
    """Describe what was run, for a paper. `draws` is a `learning_curve`; see `answer`."""
    study = _own_study(cohort, model, panels, all_genes, added)
    cohorts.require_same(cohort, learning_curve=cohorts.settings_of(draws).get("fingerprint"))
    return paragraph(
        "panel",
        cohort=cohort,
        model=model,
        study=study,
        sizes=list(panels),
        genes_given=all_genes.fingerprint != study.fingerprint,
        costs=unusual_costs(study),
        added=None if added is None else cohorts.settings_of(added),
        n_draws=0 if draws is None else draws["repeat"].nunique(),
    )


def save(
    run: Run,
    cohort: Cohort,
    model: Model,
    panels: Panels,
    all_genes: Study,
    added: Table = None,
    draws: Table = None,
) -> None:
    """Write the model, its formula, the methods and ``summary.json`` to a run's folder.

    If the study doubts the model, the saved copy says so. The arguments are those of `methods`.
    """
    study = _own_study(cohort, model, panels, all_genes, added)
    model = judged(model, study, "amae")
    batches: list[Any] = model.batches or [None]
    tables = formula_tables({name: model.formula(batch=name) for name in batches})
    parts = [formula(model), example(cohort, model)]
    files = {
        "final.model": model,
        "formula.csv": tables["formula"],
        "thresholds.csv": tables["thresholds"],
        "formula_sheet.txt": render("panel", "sheet", cohort=cohort, model=model, parts=parts),
        "methods.txt": methods(cohort, model, panels, all_genes, added, draws),
    }
    notes = cohort.notes + model.notes + _cautions(cohort, model, study, all_genes) + _gain(added)
    figures = export.figures(cross_validation(model)) | {"genes": len(model.genes)}
    export.write(run, files, verdict(model), notes, figures=figures)


def _own_study(
    cohort: Cohort, model: Model, panels: Panels, all_genes: Study, added: Table
) -> Study:
    """Return the study of the model's size, if all the results belong together."""
    fingerprint = model.settings["fingerprint"]
    of_added = cohorts.settings_of(added).get("fingerprint")
    cohorts.require_same(cohort, model=fingerprint, added_value=of_added)
    same_samples = all_genes.samples == cohort.labels.index.tolist()
    if not same_samples or any(study.fingerprint != fingerprint for study in panels.values()):
        raise cohorts.mixed("comparison")
    size = model.settings["max_features"] or 10
    if size not in panels:
        raise ValueError(f"No panel of the model's size, {size}, was tested. Run all cells.")
    return panels[size]


def _gain(added: Table) -> list[Note]:
    """Conclude on `ordlib.added_value`, with the code ``genes-add`` or ``no-clear-gain``."""
    if added is None:
        return []
    columns = joined(cohorts.settings_of(added).get("columns", ["the clinical columns"]))
    rows = added.set_index("model") if "model" in added else added
    if rows.loc["gain", "low"] > 0:
        return [Note(f"The genes clearly add to {columns}.", "genes-add")]
    return [Note(f"The genes do not clearly add to {columns}.", "no-clear-gain")]


def _cautions(cohort: Cohort, model: Model, study: Study, all_genes: Study) -> list[Note]:
    found = cautions(cohort, model, study)
    if all_genes.fingerprint != study.fingerprint:
        sentence = (
            "The genes to choose from were given. If they were found on these same samples, "
            "every figure here is too good."
        )
        found.append(Note(sentence, "genes-given", hazard=True))
    return found
