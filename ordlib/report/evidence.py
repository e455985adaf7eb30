"""The report on `ordlib.validate`'s evidence, from one cohort or several.

`data` is the Cohort, or the cohorts by name. For one, the report is that of `report.validation`.
"""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ordlib._plumbing import archive
from ordlib.cohort import Cohort
from ordlib.model import Evidence, Model, Validation
from ordlib.notebook import Run
from ordlib.notes import Note
from ordlib.report import cohorts, export, validation, words
from ordlib.report.words import Markdown

Data = Cohort | Mapping[str, Cohort]
Result = tuple[Cohort, Model, Validation]
_TOPICS = {"rival": ("rival-",), "outcome": ("follow-up-", "too-few-events", "no-hazard-ratio")}


def by_cohort(evidence: Evidence, quantities: Mapping[str, str]) -> pd.DataFrame:
    """Return quantities side by side for `report.table`, each under the heading that it maps to."""
    columns = {}
    for quantity, heading in quantities.items():
        rows = evidence.table.xs(quantity, level="quantity")
        columns[heading] = rows["value"]
        columns[f"{heading}_low"] = rows["low"]
        columns[f"{heading}_high"] = rows["high"]
    table = pd.DataFrame(columns)
    return table if len(evidence.validations) > 1 else table.iloc[:1]


def notes(evidence: Evidence, topic: str) -> Markdown:
    """List what was noted of the "rival" or of the "outcome": what was found, and left out."""
    found = [note for note in evidence.notes if note.code.startswith(_TOPICS[topic])]
    return words.render("validation", "listed", notes=found)


def answer(data: Data, evidence: Evidence) -> Markdown:
    """Say whether the model holds, how it compares with rivals, and what it tells of outcome."""
    results = _results(data, evidence)
    if len(results) == 1:
        return validation.answer(*_only(results), evidence)
    return words.render(
        "validation",
        "answer_of_several",
        cohorts=data,
        suspects=[note for note in evidence.notes if note.code in cohorts.SAMPLE_CHECKS],
        model=next(iter(evidence.models.values())),
        evidence=evidence,
        cautions=_cautions(results, evidence),
    )


def limits(data: Data, evidence: Evidence) -> Markdown:
    """Say what this evidence cannot show."""
    results = _results(data, evidence)
    if len(results) == 1:
        return validation.limits(*_only(results))
    checks = [("training", _only(results)[2].home), *evidence.validations.items()]
    sizes = [(name, check.by_grade["samples"]) for name, check in checks if check is not None]
    return words.render(
        "validation",
        "limits_of_several",
        evidence=evidence,
        unlabelled=any(note.code == "adapted-without-labels" for note in evidence.notes),
        mixes=[(name, (counts / counts.sum()).tolist()) for name, counts in sizes],
    )


def methods(data: Data, model: Model, evidence: Evidence, *, own_reference: bool) -> Markdown:
    """Describe what was run, for a paper. `model` is the one that was given, before adapting."""
    results = _results(data, evidence)
    if len(results) == 1:
        return validation.methods(*_only(results), evidence, own_reference=own_reference)
    facts = {"cohorts": data, "original": model, "evidence": evidence}
    paragraph = words.render(
        "validation", "paragraph_of_several", **facts, versions=archive.versions()
    )
    return words.with_references(paragraph)


def save(run: Run, data: Data, model: Model, evidence: Evidence, *, own_reference: bool) -> None:
    """Write the files of a validation, with the cohort as a first column if there are several."""
    results = _results(data, evidence)
    if len(results) == 1:
        validation.save(run, *_only(results), evidence, own_reference=own_reference)
        return
    files: dict[str, Any] = {"evidence.csv": evidence.table}
    tables = {name: validation.tables(one, check) for name, (one, _, check) in results.items()}
    for file in next(iter(tables.values())):
        table = pd.concat({name: own[file] for name, own in tables.items()}, names=["cohort"])
        files[file] = table if table.index.names[1] else table.droplevel(1)
    for number, (name, (_, adapted, check)) in enumerate(results.items(), start=1):
        if "adapted" in adapted.settings:
            stem = re.sub(r"\W+", "_", name)[:40]
            files[f"adapted_{number}_{stem}.model"] = validation.judged(adapted, check)
    files["methods.txt"] = methods(data, model, evidence, own_reference=own_reference)
    found = [*evidence.findings, *evidence.notes, *_cautions(results, evidence)]
    by_name = {name: export.figures(check) for name, check in evidence.validations.items()}
    combined = evidence.table.loc["combined"].to_dict("index")
    export.write(run, files, evidence.verdict, found, figures=combined, cohorts=by_name)


def _results(data: Data, evidence: Evidence) -> dict[str, Result]:
    """Return each cohort with its model and its validation, or refuse those of other samples."""
    names = list(evidence.validations)
    named = {names[0]: data} if isinstance(data, Cohort) else data
    if list(named) != names:
        raise cohorts.mixed("validation")
    results = {
        name: (named[name], evidence.models[name], evidence.validations[name]) for name in names
    }
    for result in results.values():
        validation.require_same(*result)
    return results


def _only(results: dict[str, Result]) -> Result:
    return next(iter(results.values()))


def _cautions(results: dict[str, Result], evidence: Evidence) -> list[Note]:
    """Return the cautions that hold for all cohorts, and then each cohort's own."""
    found = [note for note in _only(results)[1].notes if note.code == "confounded"]
    found += validation.further_cautions(evidence)
    for name, (cohort, _, check) in results.items():
        sheet = cohorts.cautions(cohort, check)
        telling = [note for note in sheet if note.code in ("restates-grade", "confounder-as-good")]
        found += [Note(f"{name}: {note}", note.code, True) for note in [*telling, *check.doubts]]
    places = {name: place for place, name in enumerate(results, start=1)}
    return sorted(found, key=lambda note: places.get(note.partition(": ")[0], 0))
