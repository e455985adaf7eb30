"""The working parts of a model: from new samples to calls, with refusals and cautions."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib import preprocess
from ordlib._plumbing.text import counted, fold, listing, text
from ordlib.cohort import Cohort
from ordlib.matrix import Matrix, on_scale
from ordlib.model.domain import SMALLEST_BATCH, Domain
from ordlib.model.inputs import MIXED, MOST_ABSENT, Inputs, as_matrix, gene_values
from ordlib.model.limits import Limits
from ordlib.notes import Note, codes
from ordlib.protocol.adapting import FEWEST_TO_ADAPT, Mappings, Profile
from ordlib.protocol.predicting import Answer, Predictor

#: With less of the model's weight than this, a laboratory or a batch is not graded.
LEAST_WEIGHT = 0.02
ADAPT = "For another laboratory, first adapt the model on reference samples from there."
SHIFTED = Note(
    "These samples differ together from those that the model knows, in a way that no mix of grades "
    "explains, as if from another laboratory or batch. Do not rely on their calls or ranges: adapt "
    "the model on reference samples from there.",
    "shifted",
    hazard=True,
)
TOO_FEW_TO_CHECK = Note(
    f"With fewer than {SMALLEST_BATCH} samples, the model cannot tell whether they come from the "
    "laboratory and platform that it knows. If they do not, their calls may be confidently wrong. "
    f"{ADAPT}",
    "too-few-to-check",
)


@dataclass(frozen=True, kw_only=True)
class Batch:
    """A source of samples that a model knows: its one laboratory, or one of several batches."""

    name: str = ""  # Empty if there are no others.
    study: str = ""  # In a pool, the study that it is or that it belongs to.
    transform: str
    measured: np.ndarray  # Whether it has each of the model's genes.
    weight: float = 1.0  # The share of the model's weight that is not imputed by training means.
    small: bool = False  # Whether its correction rests on few samples.

    def notes(self) -> Iterator[Note]:
        """Yield what makes its calls less sure than they look."""
        if self.small:
            sentence = (
                f"Batch '{self.name}' had fewer than {FEWEST_TO_ADAPT} training samples, so its "
                "correction is rough. Its calls and ranges are less sure than they look."
            )
            yield Note(sentence, "small-batch", hazard=True)
        if self.weight < 1 - MOST_ABSENT:
            sentence = (
                f"Batch '{self.name}' lacks genes with {1 - self.weight:.0%} of the model's "
                "weight, which draws its calls towards the middle. Adapting the model on its "
                "samples makes up for some of that."
            )
            yield Note(sentence, "batch-lacks-genes", hazard=self.weight < 0.5)


@dataclass(frozen=True, kw_only=True)
class Grader:
    """All that it takes to grade samples of the laboratories that a model knows."""

    classes: list[Any]
    scale: str  # What the classes are, such as "stage"; empty if that is not known.
    inputs: Inputs
    batches: tuple[Batch, ...]  # In the order of the predictor's step. A ready grader has none.
    domains: tuple[Domain, ...]  # One that the batches share or, once adapted, one for each.
    predictor: Predictor
    limits: Limits
    profile: Profile
    notes: tuple[Note, ...]  # About these laboratories and limits, so that adapting ends them.

    @property
    def batch_names(self) -> list[str]:
        """The names of the batches; for a pool, of its studies."""
        return [one.name for one in self.batches if one.name and one.study in ("", one.name)]

    @property
    def adapted(self) -> bool:
        """Whether the values are mapped from another laboratory's."""
        return any(isinstance(step, Mappings) for step in self.predictor.steps)

    def read(self, source: Any, batch: Any, **layout: str) -> Matrix:
        """Return new samples on the model's scale, with the model's codes as their batches."""
        self._refuse_without_laboratory()
        matrix = as_matrix(source, self.inputs, **layout)
        matrix, batch_codes = self._in_batches(matrix, batch)
        if isinstance(source, str | os.PathLike) and self.inputs.positional:
            sentence = (
                "The model knows its features only by their positions. If the file lists them in "
                "another order than the training data did, the calls are wrong."
            )
            matrix = matrix.noting(Note(sentence, "features-are-positions", hazard=True))
        transforms = {self.batches[code].transform for code in batch_codes}
        transform = transforms.pop() if len(transforms) == 1 else MIXED

        if matrix.transform not in ("none", transform):
            sentence = (
                f"The cohort was read with transform='{matrix.transform}' and the model was "
                f"trained with '{transform}'. Its values were taken as they are."
            )
            hazard = {matrix.transform, transform} == {"log2", "log-cpm"}
            return matrix.noting(Note(sentence, "other-transform", hazard))
        if matrix.transform != "none" or transform in ("none", MIXED):
            return matrix
        # A Cohort may hold logarithms already, and so may a table that was taken from a pool.
        if isinstance(source, Cohort) or self.batches[0].study:
            if self._fits_as_given(matrix, transform):
                return matrix.noting(taken_as("none"))
            matrix = matrix.noting(taken_as(transform))
        return self.inputs.on_scale(matrix, transform)

    def grade(self, matrix: Matrix) -> tuple[pd.DataFrame, list[Note]]:
        """Return the calls for what `read` gave, and what was found."""
        given = np.asarray(matrix.batches)
        batch_codes = np.maximum(given, 0)
        measured = np.array([batch.measured for batch in self.batches])[batch_codes]
        selected = self.inputs.select(matrix, measured[given >= 0].any(0))
        notes = list(selected.notes)
        in_file = pd.Index(self.inputs.genes).isin(selected.values.columns)
        values = selected.values.reindex(columns=self.inputs.genes).to_numpy()
        del selected

        reasons, check_notes = self._check(matrix, values, measured)
        refused = reasons != ""
        if refused.all() and "other-transform" in codes(notes):
            raise ValueError(
                f"The cohort was read with transform='{matrix.transform}', and its values do not "
                f"fit the model: {reasons[0]}. Read it with the model's transform. {ADAPT}"
            )
        calls = self._calls(values, batch_codes, reasons, matrix.values.index)
        if refused.any():
            notes.append(_not_graded(calls["reason"][refused], matrix.transform))
        empty = np.isnan(values) & measured & in_file & ~refused[:, None]
        if empty.any():
            samples = calls.index[empty.any(1)]
            sentence = (
                f"{counted(empty.sum(), 'missing value')} of the model's genes, in "
                f"{listing(samples, 5)}, took the training mean."
            )
            notes.append(Note(sentence, "missing-values", True, samples))
        for code in np.unique(batch_codes[~refused]):
            notes += self.batches[code].notes()
        return calls, notes + check_notes

    def batch_code(self, name: Any) -> int:
        """Return the code of the batch of this name."""
        self._refuse_without_laboratory()
        known = [fold(batch.name) for batch in self.batches]
        if fold(name) in known:
            return known.index(fold(name))
        if known == [""]:
            raise ValueError("This model has no batches. Leave batch out.")
        problem = f"{listing([name])} is not one of them" if fold(name) else "it must be told which"
        raise ValueError(
            f"The model knows the batches {listing(self.batch_names, 20)}, and {problem}. Give "
            "one of them as batch or, for a new batch, use `model.adapt` first."
        )

    def without_laboratory(self) -> Self:
        """Return the grader with nothing that belongs to the training laboratories."""
        return replace(
            self,
            inputs=replace(self.inputs, library=None),
            batches=(),
            domains=(),
            predictor=replace(self.predictor, steps=()),
            notes=(),
        )

    def refuse_without_profile(self) -> None:
        """Refuse a model in format 1, whose profile is blank."""
        if not len(self.profile.class_means):
            raise ValueError(
                "This model was saved by an earlier ordlib, without the spread of its genes. It "
                "still predicts; to adapt it or to get its signature, train it again."
            )

    def _refuse_without_laboratory(self) -> None:
        if not self.batches:
            raise ValueError(
                "This model has no laboratory of its own, so it cannot grade yet. Adapt it first, "
                f"on {FEWEST_TO_ADAPT} or more samples from yours: "
                "`model.adapt(samples).predict(samples)`."
            )

    def _in_batches(self, matrix: Matrix, named: Any) -> tuple[Matrix, np.ndarray]:
        """Give each sample the code of its batch, or -1, and return the known codes among them."""
        samples = matrix.values.index
        if matrix.batches is None or not self.batch_names:
            batch_codes = pd.Series(self.batch_code(named), samples)
        else:
            known = {fold(batch.name): code for code, batch in enumerate(self.batches)}
            studies = [""] * len(samples) if matrix.studies is None else matrix.studies
            found = []
            for study, own in zip(studies, matrix.batches, strict=True):
                outer = text(named) or study or own
                inner = f"{outer}/{own.removeprefix(f'{study}/')}"
                found.append(known.get(fold(inner), known.get(fold(outer), -1)))
            if max(found) < 0:
                self.batch_code(outer)  # It refuses.
            batch_codes = pd.Series(found, samples)
        matrix = replace(matrix, batches=batch_codes)
        present = np.unique(batch_codes[batch_codes >= 0])
        for name in (self.batches[code].name for code in present):
            inner_names = [one.name for one in self.batches if one.study == name != one.name]
            if inner_names:
                sentence = (
                    f"The samples of '{name}' were corrected as the study as a whole. In training "
                    f"each of its batches was: name yours if it is one of {listing(inner_names)}."
                )
                matrix = matrix.noting(Note(sentence, "inner-batch-unknown"))
        return matrix, present

    def _fits_as_given(self, matrix: Matrix, transform: str) -> bool:
        """Tell whether the values lie nearer to the known ones without the transform."""
        if transform == "log-cpm":
            return bool(preprocess.looks_logged(matrix.values.to_numpy()).mean() > 0.5)
        code = np.asarray(matrix.batches).max()
        some = replace(matrix, values=matrix.values[np.asarray(matrix.batches) == code][:50])
        domain = self.domains[code if self.adapted else 0]
        middles = (domain.floors + domain.ceilings) / 2
        gaps = []
        for candidate in (some, on_scale(some, transform)):
            values = gene_values(candidate, self.inputs.named).reindex(columns=self.inputs.genes)
            checked = self._comparable(values.to_numpy(), np.full(len(values), code))
            gaps.append(pd.Series(abs(checked - middles).flat).median())
        return bool(gaps[0] < gaps[1])

    def _comparable(self, values: np.ndarray, batch_codes: np.ndarray) -> np.ndarray:
        """Return values in the units of the domain: a laboratory's own, or the batches' shared."""
        return values if self.adapted else self.predictor.prepare(values, batch_codes)

    def _check(
        self, matrix: Matrix, values: np.ndarray, measured: np.ndarray
    ) -> tuple[np.ndarray, list[Note]]:
        """Return why each sample cannot be graded, or nothing, and notes on the others."""
        batch_codes = np.asarray(matrix.batches)
        checked = self._comparable(values, np.maximum(batch_codes, 0))
        genes = np.array(self.inputs.genes, object)
        reasons = np.full(len(values), "", object)
        notes: list[Note] = []
        if self.inputs.library is not None:
            shallow, notes = self.inputs.library.shallow(matrix)
            reasons[shallow] = "shallow library: under a tenth of any known one's reads"
        weights = np.array([batch.weight for batch in self.batches])[batch_codes]
        reasons[weights < LEAST_WEIGHT] = "absent genes: its batch had none that decide the call"
        reasons[batch_codes < 0] = "unknown batch: it was too small in training, or not there"

        for code, domain in enumerate(self.domains):
            members = (batch_codes == code) | (len(self.domains) == 1)
            low_anchors = domain.has_low_anchors(matrix)
            for row in np.flatnonzero(members & (reasons == "")):
                reason = domain.why_outside(checked[row], measured[row], genes, self.profile)
                reason = reason or domain.why_no_signal(values[row], checked[row])
                if not reason and low_anchors[row]:
                    reason = "another scale: the genes that are always high are all low"
                reasons[row] = reason
            graded = np.flatnonzero(members & (reasons == ""))
            if 0 < len(graded) < SMALLEST_BATCH:
                notes.append(TOO_FEW_TO_CHECK)
            elif domain.is_shifted(checked, graded, self.profile):
                notes.append(SHIFTED)
        return reasons, list(dict.fromkeys(notes))

    def _calls(
        self, values: np.ndarray, batch_codes: np.ndarray, reasons: np.ndarray, samples: pd.Index
    ) -> pd.DataFrame:
        """Return the table of calls, in which a sample with a reason against it has none."""
        refused = reasons != ""
        answers, scores = [], []
        for block in preprocess.row_blocks(len(values), len(self.predictor.means)):
            usable = np.where(refused[block, None], np.nan, values[block])
            answers.append(self.predictor.answer(usable, batch_codes[block]))
            scores.append(self.predictor.score(usable, batch_codes[block]))
        calls = self.limits.table(Answer.joined(answers), self.classes, samples)
        calls["score"] = np.concatenate(scores)
        if refused.any():
            blank = {"lowest": self.classes[0], "highest": self.classes[-1], "abstain": True}
            blank["reason"] = reasons[refused]
            for name in calls:
                calls.loc[refused, name] = blank.get(name, np.nan)
        return calls


def taken_as(transform: str) -> Note:
    """Say on which scale values were taken that might have been on another."""
    kinds = {"none": "logarithms", "log2": "unlogged", "log-cpm": "counts"}
    applied = "no transform" if transform == "none" else transform
    sentence = f"The values were taken as {kinds[transform]}, so {applied} was applied."
    return Note(sentence, "transform-chosen")


def _not_graded(reasons: pd.Series, transform: str) -> Note:
    applied = f"; the model applies {transform} itself" if transform in ("log2", "log-cpm") else ""
    sentence = (
        f"Not graded: {listing(reasons.index, 5)}. The reason for {listing(reasons.index[:1])} "
        f"is {reasons.iloc[0]}. Check that the values are complete, and on the scale of the "
        f"training file{applied}. {ADAPT}"
    )
    return Note(sentence, "not-graded", True, reasons.index)
