"""The report on a validation: a cohort, a model from elsewhere, and what `Model.evaluate` gave."""

from typing import Any

import numpy as np

from ordlib import notes
from ordlib._plumbing import archive
from ordlib._plumbing.text import as_list, listing
from ordlib.cohort import Cohort
from ordlib.model import Evidence, Model
from ordlib.model.validation import Validation
from ordlib.notebook import Run
from ordlib.notes import Note
from ordlib.report import cohorts, export, words
from ordlib.report.words import Markdown


def labelled_samples(cohort: Cohort, given: Any, seed: int) -> np.ndarray:
    """Mark so many samples at random, or those with these ids, and all others of their patients."""
    ids, names = cohort.labels.index, [str(name) for name in as_list(given)]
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


def answer(
    cohort: Cohort, model: Model, check: Validation, evidence: Evidence | None = None
) -> Markdown:
    """Say whether the model holds in this cohort, and what to beware of.

    `cohort` includes any samples whose grades adapted the model, and `check` is of the others.
    The `evidence` adds what was found of rivals and outcome.
    """
    require_same(cohort, model, check)
    return words.render(
        "validation",
        "answer",
        cohort=cohort,
        suspects=cohorts.suspect_samples(cohort),
        model=model,
        check=check,
        findings=evidence.findings if evidence else [],
        cautions=_cautions(cohort, model, check) + further_cautions(evidence),
    )


def limits(cohort: Cohort, model: Model, check: Validation) -> Markdown:
    """Say what this validation cannot show."""
    require_same(cohort, model, check)
    mixes = [one.by_grade["samples"] for one in (check.home, check) if one is not None]
    return words.render(
        "validation",
        "limits",
        adapted=model.settings.get("adapted"),
        mixes=[(sizes / sizes.sum()).tolist() for sizes in mixes],
        facts=cohorts.limits(cohort, check, trained=False),
    )


def methods(
    cohort: Cohort,
    model: Model,
    check: Validation,
    evidence: Evidence | None = None,
    *,
    own_reference: bool = False,
) -> Markdown:
    """Describe what was run, for a paper. With `own_reference`, it was adapted on this cohort."""
    require_same(cohort, model, check)
    paragraph = words.render(
        "validation",
        "paragraph",
        cohort=cohort,
        simulated=[note for note in cohort.notes if note.code == "simulated"],
        model=model,
        counts=check.counts,
        n_labelled=_unscored(cohort, check),
        own_reference=own_reference,
        evidence=evidence,
        versions=archive.versions(),
    )
    return words.with_references(paragraph)


def save(
    run: Run,
    cohort: Cohort,
    model: Model,
    check: Validation,
    evidence: Evidence | None = None,
    *,
    own_reference: bool = False,
) -> None:
    """Write the tables, the methods, any adapted model and ``summary.json`` to a run's folder.

    A model that failed here is saved with that verdict, which every later report repeats.
    """
    files = tables(cohort, check) | {
        "methods.txt": methods(cohort, model, check, evidence, own_reference=own_reference),
        "adapted.model": judged(model, check) if "adapted" in model.settings else None,
    }
    found = [*cohort.notes, *check.notes, *_cautions(cohort, model, check)]
    if evidence:
        files["evidence.csv"] = evidence.table
        found += [*evidence.findings, *evidence.notes]
    export.write(run, files, check.verdict, found, figures=export.figures(check))


def tables(cohort: Cohort, check: Validation) -> dict[str, Any]:
    """Return a validation's tables, by the names of their files."""
    return {
        "scores.csv": check.scores,
        "calls.csv": check.calls,
        "cutoffs.csv": check.cutoffs,
        "left_out.csv": cohort.left_out,
    }


def judged(model: Model, check: Validation) -> Model:
    """Return the model or, if it failed this validation, a copy that says so."""
    if check.verdict.code == "beats-chance":
        return model
    sentence = f"A validation of this model concluded: {check.verdict}"
    return model.with_notes(Note(sentence, "do-not-rely", hazard=True))


def further_cautions(evidence: Evidence | None) -> list[Note]:
    """Return the evidence's hazards, but for the sample checks, which come before any score."""
    hazards = notes.cautions(evidence.notes if evidence else [])
    return [note for note in hazards if note.code not in cohorts.SAMPLE_CHECKS]


def _unscored(cohort: Cohort, check: Validation) -> int:
    """Count the samples that were kept from the scores since their grades adapted the model."""
    return len(cohort.labels) - check.counts["samples"]


def require_same(cohort: Cohort, model: Model, check: Validation) -> None:
    """Refuse a validation that is not of this cohort, less any samples that adapted the model."""
    if not _unscored(cohort, check):
        cohorts.require_same(cohort, validation=check.fingerprint)
        return
    adapted_on = model.settings.get("adapted", {}).get("labelled", 0)
    known = check.calls is None or check.calls.index.isin(cohort.labels.index).all()
    if _unscored(cohort, check) < 0 or not adapted_on or not known:
        raise cohorts.mixed("validation")


def _cautions(cohort: Cohort, model: Model, check: Validation) -> list[Note]:
    hazards = [note for note in check.notes if note.hazard or note.code == "confounded"]
    found = [*model.cautions, *hazards, *cohorts.cautions(cohort, check), *check.doubts]
    n_labelled = _unscored(cohort, check)
    if n_labelled:
        sentence = (
            f"The grades of {n_labelled:,} of the samples went into adapting it, so only the "
            f"other {check.counts['samples']:,} are scored."
        )
        found.insert(0, Note(sentence, "labelled-not-scored"))
    return found
