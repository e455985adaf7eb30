"""From a laboratory's reference samples to the parts of a model for that laboratory."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from scipy.stats import spearmanr

from ordlib._plumbing.text import counted
from ordlib.cohort.findings import Finding
from ordlib.model import grades
from ordlib.model.norms import Norms
from ordlib.model.references import read_reference
from ordlib.model.refitting import CT, refit
from ordlib.protocol.adapting import Mapping, Profile, with_mapping

if TYPE_CHECKING:
    from ordlib.model.model import Model

#: Of the model's weight; and of the correlation between what is left of its score and the whole.
LEAST_WEIGHT, LEAST_AGREEMENT = 0.02, 0.5
UNLABELLED = (
    "The model was adapted without labels. That assumes that the {} reference samples have a mix "
    "of grades like the training cohort's. If they do not, the calls are shifted. Nothing is "
    "promised of its ranges, abstentions or decisions: for that, adapt it with labels."
)


def adapt(
    model: "Model", expression: Any, labels: Any, transform: Any, **layout: str
) -> tuple[dict[str, Any], list[Finding]]:
    """Return the attributes of the model that change, and what was found."""
    if (profile := model._profile) is None:
        raise ValueError(
            "This model was saved by an earlier ordlib, without the spread of its genes, which "
            "adapting needs. It still predicts; to adapt it, train it again."
        )
    if labels is None and model._grader.calibration:
        raise ValueError(
            "This model's limits were refitted on one laboratory's labels. Adapt the original "
            "model, or give labels."
        )
    inputs, table, findings = read_reference(
        model._inputs, profile, expression, transform, **layout
    )
    measured = table.notna().any(axis=1).to_numpy() | table.empty
    values = table.reindex(columns=inputs.genes).to_numpy()
    mapping = profile.mapping(values[measured])
    left, found = _what_is_left(profile, mapping)
    grader, known = (
        replace(with_mapping(model._grader, mapping), calibration=None),
        measured & False,
    )
    changes: dict[str, Any] = {"promises": {}, "batches": [], "_inputs": inputs}
    if labels is None:
        found.append(Finding(UNLABELLED.format(measured.sum()), hazard=True))
    else:
        codes, groups = grades.joined(expression, labels, table.index, model.classes)
        # A training sample's score is too good to set limits by.
        if (reused := model._seen.among(table) & (codes >= 0)).any():
            sentence = (
                f"The model has seen the labels of {counted(reused.sum(), 'reference sample')} "
                "before. If it was trained on them, the new limits are too narrow."
            )
            found.append(Finding(sentence, hazard=True))
        known = measured & (codes >= 0)
        wanted = model.settings | {"declined": model.out_of_fold["rejection"]}
        cases = values[known], codes[known], groups[known]
        grader, setting = refit(grader, model._limits, wanted, model.classes, *cases)
        seen = model._seen.plus(table[known], inputs.genes, profile.weights)
        changes |= {"promises": setting.promises, "_limits": setting.limits, "_seen": seen}
        found += setting.findings
    facts = {"samples": int(measured.sum()), "labelled": int(known.sum())} | left
    changes["settings"] = model.settings | {"transform": inputs.transform, "adapted": facts}
    norms = Norms.of(values[measured], ~mapping.absent, profile)
    return changes | {"_grader": grader, "_norms": norms}, findings + found


def _what_is_left(profile: Profile, mapping: Mapping) -> tuple[dict[str, Any], list[Finding]]:
    """Return how much of the model the laboratory has, or refuse too little."""
    present = ~mapping.absent
    weight, agreement = profile.left(mapping)
    sentence = (
        f"The references have {present.sum():,} of the model's {counted(len(present), 'gene')}, "
        f"with {weight:.0%} of its weight."
    )
    if not present.all():
        sentence += f" At best, their score agrees with the whole one at r = {agreement:.2f}."
    if weight < LEAST_WEIGHT or agreement < LEAST_AGREEMENT:
        raise ValueError(
            f"Too little of the model is left. {sentence} Measure more of `model.genes`, or train "
            "on the genes that both laboratories have, with `cohort.subset(genes=...)`."
        )
    findings = [Finding(sentence)]
    if weight < 0.1 or (present.sum() < 3 and not present.all()):
        sentence = "So little of the model is left that its calls should be checked against labels."
        findings.append(Finding(sentence, hazard=True))
    levels = profile.means[present], mapping.means[present]
    if present.sum() >= 5 and spearmanr(*levels, alternative="less").pvalue < 0.001:
        sentence = f"Genes that were high in training are low in the references. {CT}."
        findings.append(Finding(sentence, hazard=True))
    return {"genes": int(present.sum()), "weight": weight, "agreement": agreement}, findings
