"""From a laboratory's reference samples to a grader for it. See ``docs/adapting.md``."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from ordlib import preprocess
from ordlib._plumbing.text import counted, listing
from ordlib.cohort import Cohort, joining, quality
from ordlib.matrix import Matrix, on_scale
from ordlib.model.grader import LEAST_WEIGHT, Batch, Grader, taken_as
from ordlib.model.inputs import SHALLOW, Inputs, Library, as_matrix
from ordlib.model.limits import Limits, Targets, set_limits
from ordlib.model.norms import Norms, is_flat
from ordlib.model.validation import p_rising
from ordlib.notes import Note
from ordlib.protocol.adapting import Mapping, Mappings, Profile, with_mapping
from ordlib.protocol.data import HeldOut
from ordlib.protocol.fitting import FEWEST_TO_ADAPT as FEWEST
from ordlib.protocol.predicting import Answer, Calibration
from ordlib.reject.guarantees import patients_needed
from ordlib.stats import Moments

#: The least correlation between what is left of the model's score and the whole.
LEAST_AGREEMENT = 0.5
CT = "Ct values fall as expression rises: give minus delta Ct"


class References(NamedTuple):
    """A laboratory's samples, and how a model reads more of them."""

    matrix: Matrix  # On a log scale, with all its features and what was found in reading it.
    inputs: Inputs
    transforms: dict[str, str]  # By study; outside a pool, the one study is "".
    values: np.ndarray  # Of the model's genes.
    places: np.ndarray  # The position of each sample's study.
    usable: np.ndarray


def read_references(grader: Grader, source: Any, transform: Any, **layout: str) -> References:
    """Find the model's genes in the references, and put those on a log scale."""
    grader.refuse_without_profile()
    # A gene that an earlier laboratory lacked may be here, under its symbol.
    pairs = zip(grader.inputs.genes, grader.inputs.symbols, strict=True)
    inputs = replace(grader.inputs, genes=[gene or symbol for gene, symbol in pairs])
    matrix = as_matrix(source, inputs, **layout)
    _refuse_few(len(matrix.values), f"The samples in {matrix.source} number only")
    matches, other_ids = inputs.match(matrix)
    if matches.empty and inputs.genes:
        raise ValueError(
            f"None of the model's genes is in {matrix.source}. The model's are named like "
            f"{listing(inputs.named.index, 3)}, and its own like "
            f"{listing(matrix.values.columns, 3)}. Name them by symbol, or read it as a Cohort "
            "with `annotation=`."
        )
    applied, scale_notes = _transform(grader, matrix, transform, isinstance(source, Cohort))
    notes = [_naming_what_it_quotes(note) for note in matrix.notes]
    notes += [Note(note, note.code) for note in other_ids]  # They are no hazard here.
    matrix = on_scale(replace(matrix, notes=(*notes, *scale_notes)), applied)

    places, transforms = np.zeros(len(matrix.values), np.intp), {"": matrix.transform}
    if matrix.studies is not None:
        places, studies = matrix.studies.factorize()
        own = source.transforms if applied == "none" else {}
        transforms = {study: own.get(study, applied) for study in studies}
    features = pd.Index(matches["feature"].unique())
    values = matrix.values.to_numpy()[:, matrix.values.columns.get_indexer(features)]
    joining.refuse_infinite(values, matrix.values.index, features)
    usable = _blank_the_unusable(values, matrix, places)

    # Of several probes of a gene, the most variable is used.
    spreads = pd.Series(Moments.of(values).deviations, features)
    varying = matches.assign(spread=matches["feature"].map(spreads)).dropna()
    varying = varying.sort_values("spread", kind="stable")
    chosen = dict(zip(varying["gene"], varying["feature"], strict=True))
    inputs = replace(
        inputs,
        genes=[chosen.get(gene, "") for gene in inputs.genes],
        signature=[chosen[gene] for gene in inputs.signature if gene in chosen],
        library=_library(source, matrix, usable, applied),
    )
    table = pd.DataFrame(values, columns=features, copy=False).reindex(columns=inputs.genes)
    return References(matrix, inputs, transforms, table.to_numpy(), places, usable)


def adapted(grader: Grader, references: References, has_labels: bool) -> Grader:
    """Return the grader for the references' laboratory, or for each study of a pool."""
    if grader.predictor.calibration and not has_labels:
        raise ValueError(
            "This model's thresholds were refitted on one laboratory's labels. Adapt the original "
            "model, or give labels."
        )
    notes = [*references.matrix.notes, *_doubt_references(references)]
    batches, mappings, norms = [], [], []
    for place, (study, transform) in enumerate(references.transforms.items()):
        whose = f"The references of '{study}'" if study else "The references"
        rows = references.usable & (references.places == place)
        _refuse_few(rows.sum(), f"{whose} that can be used number only")
        values = references.values if rows.all() else references.values[rows]
        if preprocess.apparent_scale(values) and np.nanmax(grader.profile.means) < 100:
            when = ", when that study is read" if study else ""
            raise ValueError(
                f"{whose} are not logarithms, as the model's values were. Give transform='log2' "
                f"for intensities or TPM, or transform='log-cpm' for counts{when}."
            )
        mapping = grader.profile.mapping(values)
        mappings.append(mapping)
        notes += _what_is_left(grader.profile, mapping, whose)
        measured = ~mapping.absent
        norms.append(Norms.of(values, np.broadcast_to(measured, values.shape), grader.profile))
        name = study if len(references.transforms) > 1 else ""
        batches.append(Batch(name=name, study=study, transform=transform, measured=measured))
    if not has_labels:
        sentence = (
            "The model was adapted without labels. That assumes that the "
            f"{references.usable.sum()} reference samples have a mix of grades like the training "
            "cohort's. If they do not, the calls are shifted. Its ranges, abstentions and "
            "decisions carry no guarantee: for that, adapt it with labels."
        )
        notes.append(Note(sentence, "adapted-without-labels", hazard=True))
    predictor = with_mapping(grader.predictor, Mappings(tuple(mappings)))
    return replace(
        grader,
        inputs=references.inputs,
        batches=tuple(batches),
        norms=tuple(norms),
        predictor=replace(predictor, calibration=None),
        notes=tuple(notes),
    )


def facts(grader: Grader, references: References) -> dict[str, Any]:
    """Return ``settings["adapted"]``. For a pool, it has the least that is left in any study."""
    step: Any = grader.predictor.steps[0]
    weights, agreements = zip(*map(grader.profile.left, step.each), strict=True)
    return {
        "samples": int(references.usable.sum()),
        "labelled": 0,
        "genes": int(min(batch.measured.sum() for batch in grader.batches)),
        "weight": min(weights),
        "agreement": min(agreements),
        "left_out": int((~references.usable).sum()),
    }


def _refuse_few(n_samples: int, whose: str) -> None:
    if n_samples < FEWEST:
        raise ValueError(
            f"{whose} {n_samples}. Adapting takes at least {FEWEST} reference samples, to learn "
            "each gene's usual level in a laboratory. A few dozen are better."
        )


def _naming_what_it_quotes(note: Note) -> Note:
    """Return a reader's note, marked so that no name in it is saved with the model."""
    return Note(note, note.code, note.hazard, note.samples or re.findall(r"'([^']+)'", note))


def _transform(
    grader: Grader, matrix: Matrix, asked: Any, is_cohort: bool
) -> tuple[str, list[Note]]:
    """Return the transform to apply to the references, with a note if it had to be chosen."""
    asked = None if asked in (None, "") else preprocess.transform_name(asked)
    if matrix.transform != "none":
        # A pool says of itself that it has no transform.
        if asked not in (None, matrix.transform, "none" if matrix.studies is not None else None):
            raise ValueError(
                f"A Cohort is transformed already, and this one by '{matrix.transform}'. Read it "
                f"with transform='{asked}', or give its values as a DataFrame."
            )
        return "none", []
    if asked:
        return asked, []
    values = matrix.values.to_numpy()
    if not grader.batches or grader.batches[0].study:  # It has no one transform of its own.
        chosen = _apparent_transform(values, matrix.source)
        return chosen, [taken_as(chosen)]
    own = grader.batches[0].transform
    if own == "none":
        return own, []
    if preprocess.looks_logged(values).mean() > 0.5:
        if is_cohort:
            return "none", [taken_as("none")]
        raise ValueError(
            f"The values in {matrix.source} look like logarithms, and the model would apply {own} "
            "to them. Say how to put them on a log scale; for values that are on one, "
            "transform='none'."
        )
    if grader.inputs.library is not None:
        grader.inputs.library.find(matrix, least_share=0.5)
    return own, [taken_as(own)] if is_cohort else []


def _apparent_transform(values: np.ndarray, source: str) -> str:
    """Tell logarithms, counts and TPM apart, and ask about anything else."""
    if pd.Series(np.fmax.reduce(values, axis=1)).median() < preprocess.LARGEST_LOGARITHM:
        return "none"
    if preprocess.apparent_scale(values) == "counts":
        return "log-cpm"
    # TPM add up to a million, or to rather less where some genes were left out.
    low, high = np.quantile([np.nansum(row) for row in values], [0.1, 0.9])
    if low > 5e5 and high < 1.01e6:
        return "log2"
    raise ValueError(
        f"The values in {source} are not logarithms, and not plainly counts or TPM. Say what they "
        "are: transform='log2' for intensities, FPKM or TPM, or transform='log-cpm' for counts."
    )


def _library(source: Any, matrix: Matrix, usable: np.ndarray, applied: str) -> Library | None:
    """Describe the references' libraries, if they are counts."""
    if applied == "log-cpm":
        reads = sum(np.nan_to_num(np.exp2(row) - 1) for row in matrix.values.to_numpy())
        shares = pd.Series(reads / np.sum(reads), matrix.values.columns)
        return Library.of(shares, np.asarray(matrix.depths)[usable])
    if isinstance(source, Cohort) and source.library is not None:
        return Library.of(source.library, np.asarray(source.depths)[usable])
    return None


def _blank_the_unusable(values: np.ndarray, matrix: Matrix, places: np.ndarray) -> np.ndarray:
    """Tell which samples can be used. In `values`, empty the others and a study's gaps."""
    batches = None if matrix.batches is None else matrix.batches.factorize()[0]
    usable = ~quality.outliers(matrix.values.to_numpy(), batches) & ~is_flat(values)
    if matrix.depths is not None:
        usable &= (matrix.depths > SHALLOW * matrix.depths.median()).to_numpy()
    for place in np.unique(places):
        members = places == place
        known = ~np.isnan(values)[members]
        # As in grading, a gene may lack values, but not most of them; and so may a sample.
        has_gene = known.sum(0) >= max(known.any(1).sum() / 2, 1)
        values[np.ix_(members, ~has_gene)] = np.nan
        usable[members] &= known[:, has_gene].sum(1) >= has_gene.sum() / 2
    values[~usable] = np.nan
    return usable


def _doubt_references(references: References) -> list[Note]:
    """Name the references that are left out, and batches that should not be adapted as one."""
    matrix, usable = references.matrix, references.usable
    notes = []
    if not usable.all():
        samples = matrix.values.index[~usable]
        sentence = (
            f"Left out of the references: {listing(samples, 5)}. They have few reads, or values "
            "that are mostly missing, all the same or far from the others', as when an assay fails."
        )
        notes.append(Note(sentence, "references-left-out", True, samples))
    if matrix.batches is None:
        return notes
    some_genes = matrix.values.iloc[:, :: max(1, matrix.values.shape[1] // 1000)]
    for place in np.unique(references.places[usable]):
        rows = usable & (references.places == place)
        share = _variance_between(some_genes[rows], matrix.batches[rows])
        # Chance moves the share by about sqrt(2 (batches - 1)) / samples.
        if share > 0.05 + np.sqrt(2 * (matrix.batches[rows].nunique() - 1)) / rows.sum():
            sentence = (
                f"The references' batches differ, and explain {share:.0%} of a gene's variance on "
                "average, but were adapted as one laboratory. That shifts each batch's calls. "
                "Adapt the model on each batch alone."
            )
            notes.append(Note(sentence, "batches-differ", hazard=True))
    return notes


def _variance_between(table: pd.DataFrame, batches: pd.Series) -> float:
    """Return the mean share of a gene's variance that lies between batches: the adjusted R^2."""
    by_batch = table.groupby(batches.to_numpy())
    freedom = (by_batch.count() - 1).clip(lower=0).sum()
    within = np.square(table - by_batch.transform("mean")).sum() / freedom
    return float((1 - within / table.var()).mean())


def _what_is_left(profile: Profile, mapping: Mapping, whose: str) -> list[Note]:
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
    notes = [Note(sentence, "genes-left")]
    if weight < 0.1 or (present.sum() < 3 and not present.all()):
        sentence = "So little of the model is left that its calls should be checked against labels."
        notes.append(Note(sentence, "little-left", hazard=True))
    if present.sum() >= 5 and np.ptp(mapping.means[present]) > 0:
        # Among thousands of genes a slight correlation is significant, so it must be strong too.
        trend = spearmanr(profile.means[present], mapping.means[present], alternative="less")
        if trend.statistic < -0.5 and trend.pvalue < 0.001:
            sentence = (
                "Genes that were high in training are low in the references (rank correlation "
                f"{trend.statistic:.2f}), as if those were Ct values. {CT}."
            )
            notes.append(Note(sentence, "ct-values", hazard=True))
    return notes


class Refitted(NamedTuple):
    """A grader with a laboratory's own calibration, and the predictions that set its limits."""

    grader: Grader
    promises: dict[str, Any]
    held: HeldOut
    p_chance: float


def refitted(
    grader: Grader,
    targets: Targets,
    declined: float,
    references: References,
    codes: np.ndarray,
    patients: np.ndarray,
) -> Refitted:
    """Recalibrate on labelled references, and set limits from their leave-one-out predictions.

    A sample whose code is -1 has no label. `declined` is the share that the model declined so far.
    """
    labelled = np.flatnonzero(codes >= 0)
    truth, patients = codes[labelled], patients[labelled]
    if len(set(patients)) < FEWEST or np.ptp(truth) == 0:
        raise ValueError(
            f"Refitting takes labels for at least {FEWEST} patients, of two grades or more. There "
            f"are {len(set(patients))}, of {counted(len(set(truth)), 'grade')}. Give more labels, "
            "or none."
        )
    predictor = grader.predictor
    scores = np.empty(len(labelled))
    for block in preprocess.row_blocks(len(labelled), len(predictor.means)):
        rows = labelled[block]
        scores[block] = predictor.to_calibrate(references.values[rows], references.places[rows])
    p_chance = p_rising(truth, scores, patients, references.places[labelled])
    if p_chance > 0.975:
        raise ValueError(
            "The model's score falls as the references' grade rises, so a sign is the wrong way "
            f"round. {CT}. Or the labels are reversed, or joined to the wrong samples."
        )
    present = np.bincount(truth, minlength=len(grader.classes)) > 0
    possible = present | grader.limits.confusion.any(1)
    answers = []
    for patient in np.unique(patients):
        own = patients == patient
        others = Calibration.of(scores[~own], truth[~own], possible)
        answers.append(predictor.calibrated(scores[own], others))
    in_order = np.argsort(np.argsort(patients, kind="stable"))
    calls, confidence, probabilities = (part[in_order] for part in Answer.joined(answers))
    held = HeldOut(truth, patients, calls, confidence, probabilities)

    lacking = possible & ~present
    start = replace(grader.limits, unseen=~present if lacking.any() else None)
    limits, promises, limit_notes = _new_limits(start, targets, declined, held, grader.classes)
    notes = _doubt_labels(len(truth), p_chance, np.array(grader.classes, object)[lacking])
    grader = replace(
        grader,
        predictor=replace(predictor, calibration=Calibration.of(scores, truth, possible)),
        limits=limits,
        notes=(*grader.notes, *notes, *limit_notes),
    )
    return Refitted(grader, promises, held, p_chance)


def _new_limits(
    limits: Limits, targets: Targets, declined: float, held: HeldOut, classes: list[Any]
) -> tuple[Limits, dict[str, Any], list[Note]]:
    """Keep each guarantee that the labels can support, and say of the others that they are gone.

    - Too few patients for the coverage get the most that they allow, n / (n + 1).
    - Too few of a grade for `per_grade` get coverage on average only.
    - A grade that no reference has is taken into each range that borders it, with no guarantee.
    - If the accuracy is out of reach, the model declines the share that it did before.
    - With too few positives or negatives, the old thresholds for decisions are kept.
    """
    gone = {}
    needed, n_patients = patients_needed(targets.coverage), len(set(held.patients))
    sizes = pd.Series(held.patients).groupby(held.truth).nunique()
    if targets.per_grade and (limits.unseen is not None or sizes.min() < needed):
        gone["coverage for each grade"] = f"It takes {needed} labelled patients of each."
        targets = replace(targets, per_grade=False)
    if n_patients < needed:
        gone[f"{100 * targets.coverage:g}% coverage"] = (
            f"It takes {needed} labelled patients; these {n_patients} give "
            f"{100 * n_patients // (n_patients + 1)}%."
        )
        targets = replace(targets, coverage=n_patients / (n_patients + 1))
    if targets.accuracy is not None:
        targets = replace(targets, rejection=declined)
    limits, met, unmet, notes = set_limits(limits, targets, held, classes)
    if "accuracy" in unmet:
        gone["accuracy"] = f"{unmet['accuracy']} The model declines as large a share as before."
        met = replace(met, rejection=None)
    if "cutoff" in unmet:
        gone["sensitivity and specificity"] = f"{unmet['cutoff']} The old thresholds are kept."
    lost = [
        Note(f"The guarantee of {what} is lost. {why}", "promise-gone", hazard=True)
        for what, why in gone.items()
    ]
    return limits, met.promises, lost + notes


def _doubt_labels(n_labelled: int, p_chance: float, lacking: np.ndarray) -> list[Note]:
    samples = counted(n_labelled, "labelled reference sample")
    notes = [Note(f"The calibration and thresholds were refitted on {samples}.", "refitted")]
    if p_chance >= 0.05:
        sentence = (
            f"In the {samples}, the model's score does not clearly rise with the grade "
            f"(p = {p_chance:.2f}). Do not rely on it in this laboratory without more evidence."
        )
        notes.append(Note(sentence, "no-better-than-chance", hazard=True))
    if len(lacking):
        sentence = (
            f"No reference has grade {listing(lacking)}. Ranges that border such a grade take it "
            "in, but its coverage is not guaranteed."
        )
        notes.append(Note(sentence, "grade-without-references", hazard=True))
    return notes
