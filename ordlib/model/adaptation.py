"""Mapping a laboratory's genes onto the training ones, without labels. See ``docs/adapting.md``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from ordlib import preprocess
from ordlib._plumbing.text import counted
from ordlib.model.domain import Domain
from ordlib.model.grader import LEAST_WEIGHT, Batch, Grader
from ordlib.model.references import References, refuse_few
from ordlib.notes import Note
from ordlib.protocol.adapting import Mapping, Mappings, Profile, with_mapping

#: The least correlation between what is left of the model's score and the whole.
LEAST_AGREEMENT = 0.5
CT = "Ct values fall as expression rises: give minus delta Ct"


def adapted(
    grader: Grader, references: References, has_labels: bool
) -> tuple[Grader, dict[str, Any]]:
    """Return the grader for the references' laboratory, and ``settings["adapted"]``.

    Each study of a pool is mapped apart, and the settings have the least that is left in any.
    """
    if grader.predictor.calibration and not has_labels:
        raise ValueError(
            "This model's thresholds were refitted on one laboratory's labels. Adapt the original "
            "model, or give labels."
        )
    profile = grader.profile
    notes = list(references.matrix.notes)
    batches, mappings, domains = [], [], []
    for code, (study, transform) in enumerate(references.transforms.items()):
        whose = f"The references of '{study}'" if study else "The references"
        rows = references.usable & (references.studies == code)
        refuse_few(rows.sum(), f"{whose} that can be used")
        values = references.values if rows.all() else references.values[rows]
        if preprocess.apparent_scale(values) and np.nanmax(profile.means) < 100:
            when = ", when that study is read" if study else ""
            raise ValueError(
                f"{whose} are not logarithms, as the model's values were. Give transform='log2' "
                f"for intensities or TPM, or transform='log-cpm' for counts{when}."
            )
        mapping = profile.mapping(values)
        notes += _what_is_left(profile, mapping, whose)
        name = study if len(references.transforms) > 1 else ""
        batches.append(Batch(name=name, study=study, transform=transform, measured=~mapping.absent))
        mappings.append(mapping)
        domains.append(Domain.of(values, ~mapping.absent, profile))
    if not has_labels:
        sentence = (
            "The model was adapted without labels. That assumes that the "
            f"{references.usable.sum()} reference samples have a mix of grades like the training "
            "cohort's. If they do not, the calls are shifted. Its ranges, abstentions and "
            "decisions carry no guarantee: for that, adapt it with labels."
        )
        notes.append(Note(sentence, "adapted-without-labels", hazard=True))
    predictor = with_mapping(grader.predictor, Mappings(tuple(mappings)))
    grader = replace(
        grader,
        inputs=references.inputs,
        batches=tuple(batches),
        domains=tuple(domains),
        predictor=replace(predictor, calibration=None),
        notes=tuple(notes),
    )
    weights, agreements = zip(*map(profile.left, mappings), strict=True)
    return grader, {
        "samples": int(references.usable.sum()),
        "labelled": 0,
        "genes": int(min(batch.measured.sum() for batch in batches)),
        "weight": min(weights),
        "agreement": min(agreements),
        "left_out": int((~references.usable).sum()),
    }


def _what_is_left(profile: Profile, mapping: Mapping, whose: str) -> Iterator[Note]:
    """Say how much of the model a laboratory has, or refuse too little."""
    present = ~mapping.absent
    weight, agreement = profile.left(mapping)
    sentence = (
        f"{whose} have {present.sum():,} of the model's {counted(len(present), 'gene')}, "
        f"with {weight:.0%} of its weight."
    )
    if present.any() and not present.all():
        sentence += (
            " The others are predicted from them, for a score that correlates with the whole "
            f"model's at r = {agreement:.2f} at best."
        )
    if weight < LEAST_WEIGHT or agreement < LEAST_AGREEMENT:
        raise ValueError(
            f"Too little of the model is left. {sentence} Measure more of `model.genes`. Or train "
            "on the genes that both laboratories have, with `cohort.subset(genes=...)`, and then "
            "adapt that model: the same genes do not make the same scale."
        )
    yield Note(sentence, "genes-left")
    if weight < 0.1 or (present.sum() < 3 and not present.all()):
        sentence = "So little of the model is left that its calls should be checked against labels."
        yield Note(sentence, "little-left", hazard=True)
    if present.sum() >= 5 and np.ptp(mapping.means[present]) > 0:
        # Among thousands of genes a slight correlation is significant, so it must be strong too.
        trend = spearmanr(profile.means[present], mapping.means[present], alternative="less")
        if trend.statistic < -0.5 and trend.pvalue < 0.001:
            sentence = (
                "Genes that were high in training are low in the references (rank correlation "
                f"{trend.statistic:.2f}), as if those were Ct values. {CT}."
            )
            yield Note(sentence, "ct-values", hazard=True)
