"""A trained model: grading new samples, here or in another laboratory."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from ordlib._plumbing import archive
from ordlib._plumbing.text import counted
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.model import adaptation, grading, saving
from ordlib.model import layout as parts
from ordlib.model.formula import Formula
from ordlib.model.grader import Grader
from ordlib.model.inputs import Inputs
from ordlib.model.limits import Limits
from ordlib.model.norms import Norms
from ordlib.model.seen import Seen
from ordlib.model.validation import Validation
from ordlib.protocol.adapting import Profile


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A classifier that is ready to grade new samples. Get one from `ordlib.train` or `load`.

    Attributes
    ----------
    classes : list
        The scale, lowest first.
    settings : dict
        What `train` was asked for, the software's versions and the cohort's fingerprint. After
        `adapt`, ``adapted`` has the references' ``samples``, how many were ``labelled``, the
        ``genes`` and the share of the ``weight`` left, and their ``agreement`` with the whole.
    out_of_fold : dict
        On the training samples, each predicted by a fit without it: their number (``samples``),
        ``accuracy``, the p against chance (``p_chance``), and rows of `cross_validation`'s scores.
    notes, cautions : list of str
        What a user of this model should know, and those notes that were also issued as warnings.
    promises : dict
        Those of the settings on ranges, abstaining and decisions that still hold.
    batches : list of str
        The training batches, of which `predict` must be told one.
    cross_validation : Validation or None
        The same predictions in full. They set the limits, so they are no independent test of those.
    """

    classes: list[Any]
    settings: dict[str, Any]
    out_of_fold: dict[str, float]
    notes: list[str]
    cautions: list[str]
    promises: dict[str, Any]
    batches: list[str]
    cross_validation: Validation | None
    _inputs: Inputs
    _norms: Norms
    _grader: Grader
    _limits: Limits
    _profile: Profile | None
    _seen: Seen
    _passing: list[str]  # The notes that `adapt` makes untrue.

    @property
    def genes(self) -> list[str]:
        """The features that `predict` needs."""
        return self._inputs.named.index.tolist()

    @property
    def symbols(self) -> pd.Series:
        """The symbol of each of `genes`; the id itself where none is known."""
        return self._inputs.named

    @property
    def thresholds(self) -> dict[str, float]:
        """With a cutoff, the chances of a positive that end "rule out" and start "rule in"."""
        limits = self._limits
        odds = {"rule out": limits.rule_out, "rule in": limits.rule_in} if limits.cutoff else {}
        return {name: float(expit(value)) for name, value in odds.items()}

    def predict(self, expression: Any, *, batch: str | None = None, **layout: str) -> pd.DataFrame:
        """Grade new samples. A sample's result does not depend on the others.

        Parameters
        ----------
        expression : DataFrame, Series, Cohort or path
            Values on the scale of the training file: the model applies the cohort's transform
            itself. Genes are found by id or symbol. A few missing ones are imputed, with a warning.
        batch : str, optional
            For a model with `batches`, the one that the samples are from. A Cohort brings its own.
        **layout
            For a file, `genes_in`, `sample_id`, `gene_id` and `decimal`, as in `read_cohort`.

        Returns
        -------
        DataFrame
            A row for each sample: ``prediction``, ``p_<class>``, the range from ``lowest`` to
            ``highest``, ``abstain``, its ``reason`` and, with a cutoff, the ``decision``. A sample
            that cannot be graded has no prediction, probabilities or decision, and the whole scale
            as its range. ``attrs["notes"]`` says what was found in these samples.

        Raises
        ------
        ValueError
            If many of the genes are absent, or a value is not a finite number.
        """
        ready = isinstance(expression, Cohort) and expression.transform != "none"
        if ready and expression.transform != self._inputs.transform:
            raise ValueError(
                f"The cohort was read with transform='{expression.transform}' and the model was "
                f"trained with '{self._inputs.transform}'. Read it with the model's transform."
            )
        samples = self._inputs.load(expression, **layout)
        calls = grading.grade(self, samples, batch, ready)[0]
        calls.attrs["notes"] = announce(samples.findings)
        return calls

    def evaluate(
        self, cohort: Any, labels: Any = None, *, batch: str | None = None, **layout: str
    ) -> Validation:
        """Grade samples whose grades are known, and measure the calls.

        Samples whose labels went into `train` or `adapt` are left out, and counted.

        Parameters
        ----------
        cohort : Cohort
            It is not transformed again. Its classes are matched to the model's by meaning.
        labels : Series or array, optional
            In place of the cohort's own. With these, `cohort` may be anything that `predict` takes.
        batch, **layout
            As for `predict`.

        Raises
        ------
        ValueError
            If the model lacks one of the classes, or no sample can be scored.
        """
        if not isinstance(cohort, Cohort) and labels is None:
            raise ValueError("Give a Cohort, as from ordlib.read_cohort, or give labels too.")
        samples = self._inputs.load(cohort, **layout)
        labels = cohort.labels if labels is None else labels
        validation = grading.validate(self, cohort, samples, labels, batch)
        return replace(validation, notes=self.notes + announce(samples.findings))

    def adapt(
        self, expression: Any, labels: Any = None, transform: str | None = None, **layout: str
    ) -> Self:
        """Return a model for another laboratory, with the weights locked. This one is unchanged.

        Each gene's mean and spread in the references are mapped onto those of training, and absent
        genes are predicted from the others. That assumes a like mix of grades, so nothing is
        promised. Labels refit the calibration and every limit, which renews the promises.

        Parameters
        ----------
        expression : DataFrame, Cohort or path
            Ten or more reference samples from that laboratory, on any platform.
        labels : Series or array, optional
            Their grades; a Series may give only some. A Cohort's own are used only if given here.
        transform : {"none", "log2", "log-cpm"}, optional
            How to put this laboratory's values on a log scale; by default, the model's own way.
        **layout
            As for `predict`.

        Raises
        ------
        ValueError
            If too little of the model is left, or its score falls as the labels rise.
        """
        changes, findings = adaptation.adapt(self, expression, labels, transform, **layout)
        notes, cautions = announce(findings), [str(one) for one in findings if one.hazard]
        return replace(
            self,
            notes=[note for note in self.notes if note not in self._passing] + notes,
            cautions=[note for note in self.cautions if note not in self._passing] + cautions,
            _passing=notes,
            **changes,
        )

    def formula(self, *, batch: str | None = None) -> Formula:
        """Return the weights and thresholds that give this model's probabilities exactly.

        Raises
        ------
        ValueError
            If the classifier is not PANEL, POLR or ENET.
        """
        if not getattr(self._grader.estimator, "has_formula", False):
            raise ValueError(
                f"{self.settings['classifier']} has no one formula. Train PANEL, POLR or ENET."
            )
        code = grading.batch_code(batch, self.batches) if self.batches or batch else 0
        return Formula.of(self._grader, self._inputs, code, self.classes, self.cautions)

    def save(self, path: archive.StrPath) -> None:
        """Write one file of JSON and arrays, atomically. It holds no sample ids.

        Raises
        ------
        ValueError
            If the classifier cannot be saved.
        """
        arrays: dict[str, np.ndarray] = {}
        flat = parts.flatten(vars(self))
        header = {name: saving.pack(value, name, arrays) for name, value in flat.items()}
        archive.write(path, "Model", header, arrays)

    @classmethod
    def load(cls, path: archive.StrPath, *, trusted: saving.Trusted = ()) -> Self:
        """Read a saved model, or the one model in a folder. No code in the file is run.

        A classifier that is not built in is rebuilt only from the types, or their dotted names,
        that are listed in `trusted`.

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or comes from a newer ordlib.
        """
        header, arrays = archive.read(path := parts.find(path), "Model")
        with archive.refusing_damage(path, "Model"):
            saved = {name: saving.unpack(data, arrays, trusted) for name, data in header.items()}
            del saved["kind"], saved["format_version"]
            model = cls(**parts.rebuild(saved))
            try:  # An incomplete model must fail now, not on a patient's sample.
                blank = np.full((1, len(model._inputs.genes)), np.nan)
                model._grader.answer(blank, np.zeros(1, np.intp))
            except AttributeError as error:
                raise ValueError(error) from error
            return model

    def __repr__(self) -> str:
        coverage, adapted = self.promises.get("coverage"), self.settings.get("adapted")
        facts = [
            f"{self.settings['classifier']} on {counted(len(self.genes), 'gene')}",
            " < ".join(map(str, self.classes)),
            f"{coverage:.0%} ranges" if coverage else "",
            f"adapted {'with' if adapted['labelled'] else 'without'} labels" if adapted else "",
            counted(len(self.cautions), "caution") if self.cautions else "",
        ]
        return f"<Model: {'; '.join(filter(None, facts))}>"


def announce(findings: list[Finding]) -> list[str]:
    """Warn the caller's caller of the hazards, and return all the sentences."""
    for note in findings:
        if note.hazard:
            warnings.warn(note, stacklevel=3)
    return [str(note) for note in findings]
