"""From a laboratory's reference samples to the parts of a model for that laboratory."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from ordlib import preprocess
from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.model.grader import Calibration, Grader
from ordlib.model.inputs import Inputs, Samples, library, log_cpm
from ordlib.model.limits import Limits, Setting
from ordlib.model.validation import p_rising
from ordlib.protocol.adapting import Mapping, Profile, moments
from ordlib.protocol.predicting import Answer
from ordlib.reject.guarantees import Unreachable, patients_needed

FEWEST = 10
#: Of the model's weight; and of the correlation between what is left of its score and the whole.
LEAST_WEIGHT, LEAST_AGREEMENT = 0.02, 0.5
CT = "Ct values fall as expression rises: give minus delta Ct"
UNLABELLED = (
    "The model was adapted without labels. That assumes that the {} reference samples have a mix "
    "of grades like the training cohort's. If they do not, the calls are shifted. Nothing is "
    "promised of its ranges, abstentions or decisions: for that, adapt it with labels."
)


class Reference(NamedTuple):
    """A laboratory's samples on a log scale, and how a model reads more of them."""

    inputs: Inputs
    table: pd.DataFrame  # A column for each feature that is read.
    findings: list[Finding]


def read_reference(
    inputs: Inputs, profile: Profile, expression: Any, transform: Any, **layout: str
) -> Reference:
    """Find the model's genes in the references. Of several probes, the most variable is used."""
    samples = inputs.load(expression, **layout)
    if len(samples.table) < FEWEST:
        raise ValueError(
            f"Adapting takes at least {FEWEST} reference samples, and {samples.source} has "
            f"{len(samples.table)}. A few dozen are better."
        )
    pairs = inputs.match(samples)
    if pairs.empty and inputs.genes:
        raise ValueError(
            f"None of the model's genes is in {samples.source}. The model's are named like "
            f"{listing(inputs.named.index, 3)}, and its own like "
            f"{listing(samples.table.columns, 3)}. Name them by symbol, or read it as a Cohort "
            "with `annotation=`."
        )
    name, table, counting = _on_log_scale(inputs, samples, pairs["feature"], expression, transform)
    if len(table := table.dropna(how="all") if inputs.genes else table) < FEWEST:
        raise ValueError(
            f"Fewer than {FEWEST} reference samples have values for the model's genes."
        )
    findings = [Finding(note.sentence) for note in samples.findings]
    if preprocess.apparent_scale(table.to_numpy()) and np.nanmax(profile.means) < 100:
        raise ValueError(
            f"The values in {samples.source} are not logarithms, as the model's were. Give "
            "transform='log2' for intensities or TPM, or transform='log-cpm' for counts."
        )
    # As in grading, a gene may lack values, but not most of them.
    spreads = pd.Series(moments(table.to_numpy())[1], table.columns)[table.notna().mean() >= 0.5]
    pairs["spread"] = spreads.reindex(pairs["feature"]).to_numpy()
    best = pairs.dropna().sort_values("spread", kind="stable")
    chosen = dict(zip(best["gene"], best["feature"], strict=True))
    genes = [chosen.get(gene, "") for gene in inputs.genes]
    signature = [chosen[gene] for gene in inputs.signature if gene in chosen]
    local = Inputs(genes, inputs.symbols, signature, name, inputs.n_features, *counting)
    return Reference(local, table[local.named.index], findings)


def what_is_left(profile: Profile, mapping: Mapping) -> tuple[dict[str, Any], list[Finding]]:
    """Return how much of the model the laboratory has, or refuse too little."""
    present = ~mapping.absent
    weight, agreement = profile.left(mapping)
    sentence = (
        f"The references have {present.sum():,} of the model's {counted(len(present), 'gene')}, "
        f"with {weight:.0%} of its weight."
    )
    if not present.all():
        sentence += (
            f" Their score should go with the whole one at a correlation of {agreement:.2f}."
        )
    if weight < LEAST_WEIGHT or agreement < LEAST_AGREEMENT:
        raise ValueError(
            f"Too little of the model is left. {sentence} Measure more of `model.genes`, or train "
            "on the genes that both laboratories have, with `cohort.subset(genes=...)`."
        )
    findings = [Finding(sentence)]
    levels = profile.means[present], mapping.means[present]
    if present.sum() >= 5 and spearmanr(*levels, alternative="less").pvalue < 0.001:
        sentence = f"Genes that were high in training are low in the references. {CT}."
        findings.append(Finding(sentence, hazard=True))
    return {"genes": int(present.sum()), "weight": weight, "agreement": agreement}, findings


def refit(
    grader: Grader,
    earlier: Limits,
    wanted: dict[str, Any],
    classes: list[Any],
    values: np.ndarray,
    codes: np.ndarray,
    groups: np.ndarray,
) -> tuple[Grader, Setting]:
    """Recalibrate on labelled references, and set limits from their leave-one-out predictions."""
    if (n := len(set(groups))) < FEWEST or np.ptp(codes) == 0:
        raise ValueError(
            f"Refitting takes labels for at least {FEWEST} patients, of two grades or more. There "
            f"are {n}, of {counted(len(set(codes)), 'grade')}. Give more labels, or none."
        )
    scores, n_classes = grader.score(values), len(classes)
    if (p := p_rising(codes, scores, groups)) > 0.975:
        raise ValueError(
            "The model's score falls as the references' grade rises, so a sign is the wrong way "
            f"round. {CT}. Or the labels are reversed, or joined to the wrong samples."
        )
    held = Answer(
        np.empty(len(codes), np.intp), np.empty(len(codes)), np.empty((len(codes), n_classes))
    )
    for patient in np.unique(groups):
        own = groups == patient
        others = Calibration.of(scores[~own], codes[~own], n_classes)
        for whole, part in zip(held, grader.calibrated(scores[own], others), strict=True):
            whole[own] = part
    unseen = np.bincount(codes, minlength=n_classes) == 0
    decisions = {name: getattr(earlier, name) for name in ("cutoff", "rule_out", "rule_in")}
    limits = Limits(unseen=unseen, **decisions)
    setting = Setting(wanted, classes, codes, groups, held, held.probabilities, limits)
    setting.findings += _doubts(setting, p, unseen)
    _keep_what_can_be(setting)
    return replace(grader, calibration=Calibration.of(scores, codes, n_classes)), setting


def _keep_what_can_be(setting: Setting) -> None:
    wanted, needed = setting.wanted, patients_needed(setting.wanted["coverage"])

    def gone(what: str, why: Any) -> None:
        setting.findings.append(Finding(f"The promise of {what} is gone. {why}", hazard=True))

    sizes = pd.Series(setting.groups).groupby(setting.truth).nunique()
    if wanted.get("per_grade") and len(sizes) == len(setting.classes) and sizes.min() >= needed:
        setting.ranges_per_grade()
    else:
        if wanted.get("per_grade"):
            gone("coverage for each grade", f"It takes {needed} labelled patients of each.")
        if (n := len(set(setting.groups))) < needed:
            setting.wanted = wanted | {"coverage": n / (n + 1)}
            gone(
                f"{100 * wanted['coverage']:g}% coverage",
                f"It takes {needed} labelled patients; these {n} give {100 * n // (n + 1)}%.",
            )
        setting.ranges_overall()
    try:
        setting.abstention()
    except Unreachable as error:
        gone("accuracy", f"{error} The model declines as large a share as it did in training.")
        setting.wanted = setting.wanted | {"accuracy": None, "rejection": wanted["declined"]}
        setting.abstention()
        setting.promises.pop("rejection", None)
    try:
        setting.decisions()
    except Unreachable as error:
        gone("sensitivity and specificity", f"{error} The old thresholds are kept.")


def _doubts(setting: Setting, p: float, unseen: np.ndarray) -> list[Finding]:
    n = counted(len(setting.truth), "labelled reference sample")
    found = [Finding(f"The calibration and the limits were refitted on {n}.")]
    if p >= 0.05:
        sentence = (
            f"In the {n}, the model's score does not clearly rise with the grade (p = {p:.2f}). Do "
            "not rely on it in this laboratory without more evidence."
        )
        found.append(Finding(sentence, hazard=True))
    if unseen.any():
        sentence = (
            f"No reference has grade {listing(np.array(setting.classes, object)[unseen])}. Ranges "
            "that border such a grade take it in, but its coverage is not promised."
        )
        found.append(Finding(sentence, hazard=True))
    return found


def _on_log_scale(
    inputs: Inputs, samples: Samples, features: pd.Series, expression: Any, transform: Any
) -> tuple[str, pd.DataFrame, tuple[list[str], np.ndarray, float]]:
    """Return the references' transform, their transformed features, and their library."""
    asked = None if transform in (None, "") else preprocess.transform_name(transform)
    if isinstance(expression, Cohort):
        if asked not in (None, expression.transform):
            raise ValueError(
                f"A Cohort is transformed already, and this one by '{expression.transform}'. Read "
                f"it with transform='{asked}', or give its values as a DataFrame."
            )
        counting = library(expression.library, expression.depths)
        return expression.transform, samples.numbers(features), counting
    name = asked or inputs.transform
    mend = "Say how to put them on a log scale; for values that are on one, transform='none'."
    table = samples.numbers(samples.table.columns if name == "log-cpm" else features)
    values = table.to_numpy()
    if (
        not asked
        and name != "none"
        and np.nanmax(values, initial=0) < 50
        and (values % 1 > 0).any()
    ):
        raise ValueError(
            f"The values in {samples.source} look like logarithms, and the model would apply "
            f"{name} to them. {mend}"
        )
    if name != "log-cpm":
        return name, preprocess.transform(table, name), library(None, None)
    if not asked and (share := inputs.library(samples)[1]) < 0.5:
        raise ValueError(
            f"The model takes counts per million, but the genes in {samples.source} held only "
            f"{share:.0%} of the reads in training. Give the counts of every gene. Or, for another "
            "assay, give its `transform`."
        )
    logs = log_cpm(samples, table)
    shares = (np.exp2(logs) - 1).sum()
    return name, logs[features.unique()], library(shares / shares.sum(), samples.depths)
