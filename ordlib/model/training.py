"""From a cohort to a Model: the final fit, and thresholds from out-of-fold predictions."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from ordlib import classifiers, measures
from ordlib._plumbing import archive
from ordlib._plumbing.text import listing
from ordlib.classifiers.enet import ElasticNetOdds
from ordlib.cohort import Cohort
from ordlib.model.domain import Domain
from ordlib.model.grader import Batch, Grader
from ordlib.model.hashes import Hashes
from ordlib.model.inputs import Inputs
from ordlib.model.limits import Limits, Targets, set_limits
from ordlib.model.model import Model
from ordlib.model.validation import Validation, out_of_fold, p_rising
from ordlib.notes import Note, cautions, warn
from ordlib.protocol.adapting import FEWEST_TO_ADAPT, Profile
from ordlib.protocol.batches import Standardise
from ordlib.protocol.comparison import cross_validate, run_repeat
from ordlib.protocol.data import Data
from ordlib.protocol.estimators import selects
from ordlib.protocol.experiment import Experiment, describe
from ordlib.protocol.fitting import Fitted
from ordlib.protocol.recipe import Recipe

#: The mean and spread of a smaller batch are as good as its patients' own values.
SMALLEST_KEPT_BATCH = 3
#: The cohort's notes that bear on a model trained on it.
_INHERITED = {"outliers", "duplicates", "shared-ids", "factor-order", "label-among-features"}


def train(
    cohort: Cohort,
    classifier: Any = "AUTO",
    coverage: float = 0.9,
    *,
    accuracy: float | None = None,
    rejection: float | None = None,
    certainty: float | None = None,
    per_grade: bool = False,
    cutoff: Any = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    ranking: Any = "monotonous",
    outer_folds: int | None = None,
    inner_folds: int = 10,
    tune_on: str | Callable[[np.ndarray], float] = "balanced_accuracy",
    max_features: int | None = None,
    costs: measures.Costs = None,
    seed: int = 0,
    search: str = "all",
    on_unreachable: str = "raise",
    progress: bool = False,
) -> Model:
    """Fit one classifier to a whole cohort, by the procedure that `ordlib.compare` evaluates.

    One repeat of that evaluation gives every sample an out-of-fold prediction. Those set the width
    of the ranges and every threshold. The final fit sees all samples, so
    the guarantees are approximate.

    Parameters
    ----------
    cohort : Cohort
        The samples and their labels.
    classifier : str or scikit-learn classifier
        A label from `ordlib.classifiers.LABELS`. Any other classifier works too, and
        ``{name: classifier}`` gives it a name.
    coverage : float
        How often the range of grades should hold the truth.
    accuracy, rejection : float, optional
        One of them: the accuracy wanted of the calls that are kept, or the share of samples to
        abstain on. With neither, the model abstains only on data that it cannot grade.
    certainty : float, optional
        Certify `accuracy`: it then falls short for at most ``1 - certainty`` of cohorts.
    per_grade : bool
        Whether `coverage` is to hold for each true grade, and not only on average.
    cutoff : optional
        The lowest grade that counts as positive. `Model.predict` then gives a ``decision``.
    sensitivity, specificity : float, optional
        The share of positives not to rule out, and of negatives not to rule in. With neither,
        both are 0.9; with one, the other decision is never made.
    ranking : str or callable
        One of `ordlib.compare`'s rankings. AUTO, ENET and PANEL need none.
    outer_folds : int, optional
        The folds of the out-of-fold predictions: 10, or one for each patient if they are fewer,
        or 5 from a thousand patients on.
    inner_folds, tune_on, max_features, costs, seed, search
        As for `ordlib.compare`.
    on_unreachable : {"raise", "warn"}
        With "warn", an accuracy or a cutoff that the cohort cannot support is left out, with a
        caution. A `rejection` may then be given too, to serve in place of the accuracy.
    progress : bool
        Whether to show a progress bar.

    Returns
    -------
    Model

    Raises
    ------
    ValueError
        An `ordlib.model.Unreachable` if this cohort cannot support an accuracy, a sensitivity or
        a specificity. The message says what it could.

    Examples
    --------
    >>> from ordlib import datasets
    >>> model = train(datasets.synthetic_2(per_class=40), "NB")
    >>> model
    <Model: NB on 2 genes; 1 < 2 < 3 < 4 < 5; 90% ranges>
    >>> model.cross_validation.calls.shape
    (200, 11)
    """
    recipe = Recipe.of(cohort, inner_folds, tune_on, max_features, costs, search=search)
    if on_unreachable not in ("raise", "warn"):
        raise ValueError(f"on_unreachable must be 'raise' or 'warn', not {on_unreachable!r}.")
    if on_unreachable == "raise" and accuracy is not None and rejection is not None:
        raise ValueError("Give accuracy or rejection, not both.")
    targets = Targets(
        coverage=coverage,
        per_grade=per_grade,
        accuracy=accuracy,
        rejection=rejection,
        certainty=certainty,
        cutoff=cutoff,
        sensitivity=sensitivity,
        specificity=specificity,
    ).checked(cohort.classes, cohort.scale)
    named = classifier if isinstance(classifier, Mapping) else [classifier]
    if len(named) != 1:
        raise ValueError(f"A model has one classifier, not {len(named)}. To choose, use compare.")
    experiment = Experiment.of(cohort, named, [ranking], recipe, outer_folds, seed)
    held, final = cross_validate(experiment, progress)

    with threadpool_limits(1):  # On a busy machine, BLAS threads spend minutes waiting.
        if rejection is not None:
            held = replace(held, confidence=_like_the_final(held.confidence, experiment, final))
        confusion = measures.confusion(held.truth, held.calls, recipe.n_classes)
        limits = Limits(confusion=confusion)
        limits, met, unmet, limit_notes = set_limits(limits, targets, held, cohort.classes)
        if unmet and on_unreachable == "raise":
            raise next(iter(unmet.values()))
        grader = _grader(cohort, experiment.data, final, limits, limit_notes)

    p_chance = p_rising(held.truth, held.calls, held.patients, experiment.data.strata, overlap=2)
    notes = [*_about_the_fit(grader, p_chance), *grader.notes]
    for name, reason in unmet.items():
        sentence = f"The model was made without the {name} asked for. {reason}"
        notes.append(Note(sentence, "target-unreachable", hazard=True))
    notes += [note for note in experiment.notes if note not in cohort.notes]
    warn(notes)
    notes += _about_the_cohort(cohort, grader.inputs)
    validation = Validation.held_out(grader, held, cohort.labels.index, coverage)
    return Model(
        settings=_settings(cohort, experiment, met),
        out_of_fold=out_of_fold(validation, p_chance),
        notes=notes,
        promises=met.promises,
        cross_validation=validation,
        _grader=grader,
        _hashes=(Hashes.of(cohort.expression, slice(None), cohort.symbols, grader),),
    )


def _grader(cohort: Cohort, data: Data, final: Fitted, limits: Limits, notes: list[Note]) -> Grader:
    """Return the final fit with what it needs to read and check new samples."""
    values = final.prepare(data.values.take(final.needed, axis=1), data.strata)
    profile = Profile.of(final, values, data.codes)
    predictor = final.narrowed()
    if data.strata is None:
        measured = np.ones(len(final.needed), bool)
        batches = [Batch(transform=cohort.transform, measured=measured)]
        domain = Domain.of(values, measured, profile)
    else:
        sizes = data.members.sum(1)
        step = _without_tiny_batches(data, final)
        measured = ~np.isnan(step.factors)
        kept = np.flatnonzero(sizes >= SMALLEST_KEPT_BATCH)
        batches = [_batch(cohort, data, code, measured[code], profile) for code in kept.tolist()]
        step = replace(step, means=step.means[kept], factors=step.factors[kept])
        predictor = replace(predictor, steps=(step,) if batches else ())
        # A batch's means are no surer than its own samples make them.
        domain = Domain.of(values, measured[data.strata], profile)
        domain = replace(domain, samples=int(min(sizes[kept], default=1)))
        notes = [*notes, *_about_batches(batches, len(sizes) - len(kept))]
    if not len(final.places):  # The folds may have had genes, but this fit can decide nothing.
        limits = replace(limits, rule_out=-np.inf, rule_in=np.inf)
    signature = final.leading if selects(final.estimator) else final.leading[:0]
    return Grader(
        classes=cohort.classes,
        scale=cohort.scale,
        inputs=Inputs.of(cohort, final.needed, signature),
        batches=tuple(batches),
        domains=(domain.with_anchors(cohort.expression),),
        predictor=predictor,
        limits=limits,
        profile=profile,
        notes=tuple(notes),
    )


def _without_tiny_batches(data: Data, final: Fitted) -> Standardise:
    """Return the fit's standardisation, in which no lone sample's values are left."""
    step: Any = final.steps[0]
    in_tiny = data.members.sum(1)[data.strata] < SMALLEST_KEPT_BATCH
    if in_tiny.any() and not in_tiny.all():
        # Otherwise their values would follow from the overall means, less the other batches'.
        step = Standardise.of(data, np.flatnonzero(~in_tiny)).take(final.needed)
    return replace(step, means=np.where(np.isnan(step.factors), np.nan, step.means))


def _batch(cohort: Cohort, data: Data, code: int, measured: np.ndarray, profile: Profile) -> Batch:
    members = data.members[code]
    study = "" if cohort.studies is None else cohort.studies[members].iloc[0]
    return Batch(
        name=data.stratum_names[code],
        study=study,
        transform=cohort.transforms.get(study, cohort.transform),
        measured=measured,
        weight=profile.share(measured),
        small=bool(members.sum() < FEWEST_TO_ADAPT),
    )


def _like_the_final(confidence: np.ndarray, experiment: Experiment, final: Fitted) -> np.ndarray:
    """Return out-of-fold confidences that are on the scale of the final fit's."""
    if not len(final.places):  # It is equally sure of all, so it declines none.
        return np.zeros_like(confidence)
    net: Any = final.estimator
    if not isinstance(final.estimator, ElasticNetOdds):
        return confidence
    # Each fold chose its own penalty, and the penalty sets how sure a fit is. So all get the final
    # one, raised as the noise in a correlation rises with fewer samples.
    alpha = net.alpha_ / np.sqrt(1 - 1 / experiment.outer_folds)
    fixed = classifiers.make(
        "POLR", alpha=alpha, l1_ratio=net.l1_ratio, standardize=net.standardize
    )
    again = replace(experiment, estimators={"ENET": fixed}, rankings={"none": "none"})
    return run_repeat(0, again)["confidence"][0, 0]


def _settings(cohort: Cohort, experiment: Experiment, targets: Targets) -> dict[str, Any]:
    settings = describe(experiment.settings()) | asdict(targets)
    del settings["classifiers"], settings["rankings"]
    settings |= {
        "classifier": next(iter(experiment.estimators)),
        "ranking": next(iter(experiment.rankings)),
        "transform": cohort.transform,
        "versions": archive.versions(),
        "fingerprint": experiment.fingerprint,
        "samples": len(cohort.labels),
    }
    if cohort.studies is not None:
        settings["studies"] = cohort.studies.value_counts(sort=False).to_dict()
    return settings


def _about_the_fit(grader: Grader, p_chance: float) -> Iterator[Note]:
    """Yield the cautions that hold wherever the model goes."""
    if not grader.inputs.genes:
        sentence = (
            "No gene improved the held-out fit, so the model has none. Every sample gets the same "
            "call, none is ruled in or out, and it abstains on all or on none."
        )
        yield Note(sentence, "no-genes", hazard=True)
    if p_chance >= 0.05:
        sentence = (
            "Do not rely on this model: on training samples that it had not seen, its calls were "
            f"not clearly better than chance (p = {p_chance:.2f})."
        )
        yield Note(sentence, "no-better-than-chance", hazard=True)


def _about_batches(batches: list[Batch], n_dropped: int) -> list[Note]:
    """Return what to know of the batches. `Model.predict` warns when it meets one of them."""
    notes = [Note(note, note.code) for batch in batches for note in batch.notes()]
    if n_dropped:
        sentence = (
            f"The model keeps no batch of fewer than {SMALLEST_KEPT_BATCH} samples, whose means "
            f"would give their values away. Batches that it cannot correct for: {n_dropped}."
        )
        notes.append(Note(sentence, "batch-not-kept"))
    return notes


def _about_the_cohort(cohort: Cohort, inputs: Inputs) -> list[Note]:
    """Return what was found in the training samples, and may have misled the model."""
    notes = [note for note in cautions(cohort.notes) if note.code in _INHERITED]
    if inputs.positional:
        sentence = (
            "The model knows its features only by their positions, not by gene. New data must "
            "list exactly the same features in the same order, and nothing checks that they do."
        )
        notes.append(Note(sentence, "features-are-positions"))
    confounders = cohort.confounders()
    suspects = confounders.index[~confounders["restates"]]
    if cohort.batches is not None:
        suspects = suspects.drop(cohort.batches.name, errors="ignore")
    if len(suspects):
        sentence = (
            f"In training, the grade went with {listing(suspects)} in the sample sheet. The model "
            "may have learnt that, in place of the grade."
        )
        notes.append(Note(sentence, "confounded"))
    return notes
