"""The report on `ordlib.validate`'s evidence, from one cohort or several.

`data` is the Cohort, or the cohorts by name. It includes any samples whose grades adapted the
model, while the evidence is of the others.
"""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, listing
from ordlib.cohort import Cohort
from ordlib.model import Evidence, Model, Validation
from ordlib.notebook.run import Run
from ordlib.notes import Note, codes
from ordlib.report import cohorts, export
from ordlib.report.words import Markdown, paragraph, render

Cohorts = Mapping[str, Cohort]


def labelled_samples(cohort: Cohort, given: Any, seed: int) -> np.ndarray:
    """Mark so many samples at random, or those with these ids, and all others of their patients."""
    ids = cohort.labels.index
    names = [str(name) for name in as_list(given)]
    if len(names) == 1 and names[0].isdigit():
        names = np.random.default_rng(seed).permutation(ids)[: int(names[0])].tolist()
    unknown = [name for name in names if name not in ids]
    if unknown:
        raise ValueError(f"labelled names {listing(unknown)}, which the cohort does not have.")
    patients = cohorts.patients(cohort)
    marked = patients.isin(patients[names]).to_numpy()
    if marked.all():
        raise ValueError(f"labelled takes all {len(ids)} samples, and leaves none to score.")
    return marked


def answer(data: Cohort | Cohorts, evidence: Evidence) -> Markdown:
    """Say whether the model holds, how it compares with rivals, and what it tells of outcome."""
    named = _by_name(data, evidence)
    cautions = _cautions(named, evidence)
    template = "validations" if len(named) > 1 else "validation"
    return render(template, "answer", cohorts=named, evidence=evidence, cautions=cautions)


def limits(data: Cohort | Cohorts, evidence: Evidence) -> Markdown:
    """Say what this evidence cannot show."""
    named = _by_name(data, evidence)
    name, check = next(iter(evidence.validations.items()))
    mixes = []  # The shares of the grades, which matter if they were assumed to be alike.
    if "adapted-without-labels" in codes(evidence.notes):
        checks = [("training", check.home), *evidence.validations.items()]
        mixes = [(place, _shares(one)) for place, one in checks if one is not None]
    if len(named) > 1:
        return render("validations", "limits", mixes=mixes, evidence=evidence)
    of_cohort = cohorts.limits(named[name], check, trained=False)
    return render("validation", "limits", mixes=mixes, of_cohort=of_cohort)


def methods(
    data: Cohort | Cohorts, model: Model, evidence: Evidence, *, own_reference: bool
) -> Markdown:
    """Describe what was run, for a paper.

    `model` is the one that was given, before adapting. With `own_reference`, it was adapted on
    the cohort's own samples.
    """
    named = _by_name(data, evidence)
    if len(named) > 1:
        return paragraph("validations", cohorts=named, evidence=evidence, original=model)
    return paragraph("validation", cohorts=named, evidence=evidence, own_reference=own_reference)


def save(
    run: Run, data: Cohort | Cohorts, model: Model, evidence: Evidence, *, own_reference: bool
) -> None:
    """Write the tables, the methods, any adapted models and ``summary.json`` to a run's folder.

    A model that failed is saved with that verdict, which every later report repeats. The arguments
    are those of `methods`.
    """
    named = _by_name(data, evidence)
    checks = evidence.validations
    files = {
        "evidence.csv": evidence.table,
        "scores.csv": _stacked({name: check.scores for name, check in checks.items()}),
        "calls.csv": _stacked({name: check.calls for name, check in checks.items()}),
        "cutoffs.csv": _stacked({name: check.cutoffs for name, check in checks.items()}),
        "left_out.csv": _stacked({name: cohort.left_out for name, cohort in named.items()}),
        "methods.txt": methods(data, model, evidence, own_reference=own_reference),
    }
    for number, (name, adapted) in enumerate(evidence.models.items(), start=1):
        if "adapted" in adapted.settings:
            stem = re.sub(r"\W+", "_", name)[:40]
            file = f"adapted_{number}_{stem}.model" if len(named) > 1 else "adapted.model"
            files[file] = _judged(adapted, checks[name])
    notes = evidence.findings + evidence.notes + _cautions(named, evidence)
    figures = {name: export.figures(check) for name, check in checks.items()}
    if len(named) > 1:
        combined = evidence.table.loc["combined"].to_dict("index")
        export.write(run, files, evidence.verdict, notes, figures=combined, cohorts=figures)
    else:
        (name,) = named
        notes = named[name].notes + checks[name].notes + notes
        export.write(run, files, evidence.verdict, notes, figures=figures[name])


def _by_name(data: Cohort | Cohorts, evidence: Evidence) -> Cohorts:
    """Return the cohorts under their names in the evidence, unless that is of other samples."""
    names = list(evidence.validations)
    named = {names[0]: data} if isinstance(data, Cohort) else data
    if list(named) != names:
        raise cohorts.mixed("validation")
    for name, cohort in named.items():
        check = evidence.validations[name]
        labelled = evidence.models[name].settings.get("adapted", {}).get("labelled")
        if not labelled or len(cohort.labels) <= check.counts["samples"]:
            cohorts.require_same(cohort, validation=check.fingerprint)
        elif check.calls is not None and not check.calls.index.isin(cohort.labels.index).all():
            raise cohorts.mixed("validation")
    return named


def _cautions(named: Cohorts, evidence: Evidence) -> list[Note]:
    """Return the cautions that hold for all cohorts, and then each cohort's own."""
    model = next(iter(evidence.models.values()))
    found = [note for note in model.notes if note.code == "confounded"]
    found += cohorts.hazards(evidence.notes)
    for name, cohort in named.items():
        check = evidence.validations[name]
        own = cohorts.confounding(cohort, check) + check.doubts
        n_labelled = len(cohort.labels) - check.counts["samples"]
        if n_labelled:
            sentence = (
                f"The grades of {n_labelled:,} of the samples went into adapting it, so only the "
                f"other {check.counts['samples']:,} are scored."
            )
            own.insert(0, Note(sentence, "labelled-not-scored"))
        if len(named) > 1:  # Their limits have no table of confounders to point to.
            own = [note for note in own if note.code != "confounders"]
            own = [Note(f"{name}: {note}", note.code, note.hazard) for note in own]
        found += own
    places = {name: place for place, name in enumerate(named, start=1)}
    return sorted(found, key=lambda note: places.get(note.partition(": ")[0], 0))


def _shares(check: Validation) -> list[float]:
    sizes = check.by_grade["samples"]
    return (sizes / sizes.sum()).tolist()


def _stacked(tables: Mapping[str, Any]) -> Any:
    """Return the cohorts' tables as one, with the cohort as a first column if there are several."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    table = pd.concat(tables, names=["cohort"])
    return table if table.index.names[1] else table.droplevel(1)


def _judged(model: Model, check: Validation) -> Model:
    """Return the model or, if it failed this validation, a copy that says so."""
    if check.verdict.code == "beats-chance":
        return model
    sentence = f"A validation of this model concluded: {check.verdict}"
    return model.with_notes(Note(sentence, "do-not-rely", hazard=True))
