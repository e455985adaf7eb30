"""Grading new samples with a model's parts: what is refused, what is doubted, and the scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, fold, listing
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.model import grades
from ordlib.model.inputs import Samples
from ordlib.model.norms import is_flat
from ordlib.model.validation import Validation

if TYPE_CHECKING:
    from ordlib.model.model import Model

ADAPT = "For another laboratory, use `model.adapt` first."
SHIFTED = (
    "These samples differ together from those that the model knows, in a way that no mix of grades "
    "explains, as if from another laboratory or batch. Do not rely on their calls or ranges: use "
    "`model.adapt` with reference samples from there."
)


def grade(
    model: "Model", samples: Samples, batch: Any, ready: bool, also: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the calls and the values that were read, and add to the samples' findings."""
    inputs, grader, norms = model._inputs, model._grader, model._norms
    genes, batches = np.array(inputs.genes, object), None
    expected = np.tile(genes != "", (len(samples.table), 1))
    if model.batches or fold(batch):
        told = fold(batch) or samples.batches is None
        named = [batch] * len(expected) if told else samples.batches
        batches = np.array([batch_code(name, model.batches) for name in named])
        expected = ~np.isnan(grader.prepare(np.zeros(expected.shape), batches))
    table = inputs.read(samples, expected.max(0), ready, [*also, *norms.anchors])
    values = table.reindex(columns=genes).to_numpy()

    # The norms are in a laboratory's own units, but batches share theirs.
    checked = values if batches is None else grader.prepare(values, batches)
    reasons = norms.objections(checked, expected, genes, model._profile)
    for found, reason in [
        (is_flat(values) & (not norms.flat), "no signal: every gene has the same value"),
        (norms.sunk(table), "another scale: the genes that are always high are all low"),
    ]:
        reasons[found & (reasons == "")] = reason
    reasons[inputs.shallow(samples)] = "shallow library: under a tenth of any known one's reads"
    refused = reasons != ""

    answer = grader.answer(np.where(refused[:, None], np.nan, values), batches)
    calls = model._limits.table(answer, grader.probabilities(answer), model.classes)
    calls.index, sentences = table.index, []
    if refused.any():
        blank = {"lowest": model.classes[0], "highest": model.classes[-1], "abstain": True}
        for name in calls:
            calls.loc[refused, name] = (blank | {"reason": reasons[refused]}).get(name, np.nan)
        applies = not ready and inputs.transform != "none"
        applied = f"; the model applies {inputs.transform} itself" if applies else ""
        sentences.append(
            f"Not graded: {listing(table.index[refused], 5)}. The first has this reason: "
            f"{reasons[refused][0]}. Give complete values on the scale of the training file"
            f"{applied}. {ADAPT}"
        )
    empty = np.isnan(values) & expected & pd.Index(genes).isin(table.columns) & ~refused[:, None]
    if empty.any():
        sentences.append(
            f"{counted(empty.sum(), 'missing value')} of the model's genes, in "
            f"{listing(table.index[empty.any(1)], 5)}, took the training mean."
        )
    if model._profile is not None and norms.shifted(checked[~refused], model._profile):
        sentences.append(SHIFTED)
    samples.findings += [Finding(sentence, hazard=True) for sentence in sentences]
    return calls, table


def validate(model: "Model", cohort: Any, samples: Samples, labels: Any, batch: Any) -> Validation:
    """Grade and score the labelled samples that are new to the model. Its notes are left empty."""
    ready = isinstance(cohort, Cohort)
    truth, groups = grades.joined(cohort, labels, samples.table.index, model.classes)
    calls, table = grade(model, samples, batch, ready, model._seen.genes)
    identical = ready and cohort.fingerprint() == model.settings["fingerprint"]
    reused = (truth >= 0) & (identical | model._seen.among(table))
    shown = (truth >= 0) & ~reused
    graded = shown & calls["prediction"].notna().to_numpy()
    kinds = {
        "samples": truth >= 0,
        "graded": graded,
        "not_graded": shown & ~graded,
        "reused": reused,
    }
    counts = {name: int(members.sum()) for name, members in kinds.items()}
    samples.findings += _unscored(counts, calls["reason"][shown & ~graded])
    if not model._seen.blocks:
        sentence = (
            "This model cannot tell which samples it was trained on. Make sure these are new."
        )
        samples.findings.append(Finding(sentence))
    known = truth[graded], groups[graded], model._grader.costs, model._limits.cutoff
    calls["truth"] = pd.Categorical.from_codes(truth, model.classes, ordered=True)
    return replace(Validation.of(calls[graded], *known), counts=counts, calls=calls[shown])


def batch_code(name: Any, batches: list[str]) -> int:
    """Return the position of one of a model's batches."""
    if not batches:
        raise ValueError("This model has no batches. Leave batch out.")
    if (folded := fold(name)) not in (known := list(map(fold, batches))):
        problem = f"{listing([name])} is not one of them" if folded else "it must be told which"
        raise ValueError(
            f"The model was trained on the batches {listing(batches, 20)}, and {problem}. Give one "
            "of them as batch or, for a new batch, use `model.adapt` first."
        )
    return known.index(folded)


def _unscored(counts: dict[str, int], reasons: pd.Series) -> list[Finding]:
    """Say which labelled samples have no part in the scores, or refuse if that is all of them."""
    whole, sentences = counted(counts["samples"], "labelled sample"), []
    if counts["reused"]:
        sentences.append(
            f"{counts['reused']:,} of the {whole} were used to train or adapt the model, and are "
            "left out: a model must be tested on samples whose labels it has not seen."
        )
    if len(reasons):
        sentences.append(
            f"{len(reasons):,} of the {whole} could not be graded, and are not in the scores. "
            f"The first has this reason: {reasons.iloc[0]}."
        )
    if not counts["graded"]:
        mend = f" A Cohort needs the model's transform. {ADAPT}" if len(reasons) else ""
        causes = " ".join(sentences) or "None has a label."
        raise ValueError(f"No sample can be scored. {causes}{mend}")
    return [Finding(sentence, hazard=True) for sentence in sentences]
