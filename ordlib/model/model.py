"""A trained model, as its user meets it. A `Grader` does the work."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from ordlib._plumbing import archive, display
from ordlib._plumbing.text import counted
from ordlib.cohort import Cohort
from ordlib.matrix import Matrix
from ordlib.model import saving
from ordlib.model.adaptation import adapted
from ordlib.model.formula import Formula, signature
from ordlib.model.grader import Grader
from ordlib.model.hashes import Hashes
from ordlib.model.limits import Targets
from ordlib.model.recalibration import recalibrated
from ordlib.model.references import References, read_references
from ordlib.model.validation import IN_WORDS, Labels, Validation, out_of_fold
from ordlib.notes import Note, cautions, codes, warn

#: The codes of the notes under which a model's calls should not be used.
UNRELIABLE = {"no-genes", "no-better-than-chance", "study-no-skill", "no-skill", "do-not-rely"}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Model:
    """A classifier that is ready to grade new samples. Get one from `ordlib.train` or `load`.

    Nothing changes a model: `adapt` and `with_notes` return new ones.

    Attributes
    ----------
    settings : dict
        The settings of `train` that hold, the training ``samples`` and a pool's ``studies``, the
        software's versions and the cohort's fingerprint. After `adapt`, ``adapted`` has the
        references' ``samples``, how many were ``labelled`` and ``left_out``, the ``genes`` and the
        share of the ``weight`` left, and their ``agreement`` with the whole.
    cross_validation : Validation or None
        The held-out predictions that set the thresholds, so no independent test of those: of
        the training samples or, after `adapt` with labels, of those references. Its ``calls`` name
        samples, and are not saved.
    out_of_fold : dict
        The same in short: the ``samples``, rows of its scores, and ``p_chance``. That is from a
        one-sided test of the correlation between patients' grades and calls, within batches. Its
        variance is doubled, since each of two patients helps to predict the other.
    notes : list of Note
        What a user of this model should know.
    promises : dict
        The guarantees: those settings on coverage, abstaining and decisions that still hold.
    card : dict
        For a ready grader: what it was trained on, how it did elsewhere, and what it is for.

    Examples
    --------
    >>> import ordlib
    >>> from ordlib.datasets import synthetic_2
    >>> model = ordlib.train(synthetic_2(per_class=20), "POLR", outer_folds=3)
    >>> new = synthetic_2(per_class=4, seed=1)
    >>> list(model.predict(new))[-5:]
    ['lowest', 'highest', 'abstain', 'reason', 'score']
    >>> model.evaluate(new).counts["graded"]
    20
    """

    settings: dict[str, Any]
    out_of_fold: dict[str, float]
    notes: list[Note]
    promises: dict[str, Any]
    cross_validation: Validation | None
    card: dict[str, str] = field(default_factory=dict)
    _grader: Grader
    _hashes: tuple[Hashes, ...]  # Of training, and of each `adapt` with labels.

    @property
    def classes(self) -> list[Any]:
        """The scale, lowest first."""
        return list(self._grader.classes)

    @property
    def genes(self) -> list[str]:
        """The features that `predict` needs."""
        return self.symbols.index.tolist()

    @property
    def symbols(self) -> pd.Series:
        """The symbol of each of `genes`; the id itself where none is known."""
        return self._grader.inputs.named

    @property
    def batches(self) -> list[str]:
        """The batches, or a pool's studies, of which `predict` must be told one."""
        return self._grader.batch_names

    @property
    def thresholds(self) -> dict[str, float]:
        """With a cutoff, the chances of a positive that end "rule out" and start "rule in"."""
        limits = self._grader.limits
        odds = {"rule out": limits.rule_out, "rule in": limits.rule_in} if limits.cutoff else {}
        return {name: float(expit(value)) for name, value in odds.items()}

    @property
    def cautions(self) -> list[Note]:
        """Those of the `notes` that may make its results wrong."""
        return cautions(self.notes)

    @property
    def reliable(self) -> bool:
        """False if it failed a test against chance: its own, its study's or a validation's."""
        return UNRELIABLE.isdisjoint(codes(self.notes))

    @property
    def needs_adapting(self) -> bool:
        """Whether it has no laboratory of its own, as a ready grader has none."""
        return not self._grader.batches

    def predict(self, expression: Any, *, batch: str | None = None, **layout: str) -> pd.DataFrame:
        """Grade new samples, each on its own.

        Parameters
        ----------
        expression : DataFrame, Series, Cohort, AnnData or path
            Values on the scale of the training file: the model applies the cohort's transform
            itself. Genes are found by id or symbol. A few missing ones are imputed, with a warning.
            A gene's probes are averaged, except any that is 0 in all of these samples. Only through
            that can a call depend on the other samples.
        batch : str, optional
            For a model with `batches`, the one that the samples are from. A Cohort brings its own.
        **layout
            For a file, `genes_in`, `sample_id`, `gene_id` and `decimal`, as in `read_cohort`.

        Returns
        -------
        DataFrame
            A row for each sample: ``prediction``, ``p_<class>``, the range from ``lowest`` to
            ``highest``, ``abstain``, its ``reason``, with a cutoff the ``decision``, and a
            continuous ``score``. A sample that cannot be graded has only a reason, and the whole
            scale as its range. ``attrs["notes"]`` says what was found in these samples.
            The score of AUTO, PANEL, POLR and ENET is linear, and 0 at the training means. Those
            of other classifiers are mean log odds or decision values.

        Raises
        ------
        ValueError
            If many of the genes are absent, or a value is not a finite number.
        """
        calls, notes = self._grader.grade(self._grader.read(expression, batch, **layout))
        warn(notes)
        calls.attrs["notes"] = notes
        return calls

    def evaluate(
        self, cohort: Any, labels: Any = None, *, batch: str | None = None, **layout: str
    ) -> Validation:
        """Grade samples whose grades are known, and measure the calls.

        Samples whose labels went into `train` or `adapt` are left out, and counted.

        Parameters
        ----------
        cohort : Cohort
            Its classes are matched to the model's by meaning.
        labels : Series or array, optional
            In place of the cohort's own. With these, `cohort` may be anything that `predict` takes.
        batch, **layout
            As for `predict`.

        Raises
        ------
        ValueError
            If the model lacks one of the classes, or no sample can be scored.
        """
        is_cohort = isinstance(cohort, Cohort)
        if not is_cohort and labels is None:
            raise ValueError("Give a Cohort, as from ordlib.read_cohort, or give labels too.")
        matrix = self._grader.read(cohort, batch, **layout)
        fingerprint = cohort.fingerprint() if is_cohort else ""
        reused = self._has_seen(matrix) | (fingerprint == self.settings["fingerprint"])
        labels = cohort.labels if labels is None else labels
        known = Labels.of(self._grader, cohort, labels, matrix.values.index, reused)
        validation = Validation.external(self._grader, matrix, known)
        notes = list(validation.notes)
        if not self._hashes[0].can_recognise(matrix):
            sentence = (
                "This model cannot tell which samples it was trained on. Make sure these are new."
            )
            notes.append(Note(sentence, "training-samples-unknown"))
        warn(notes)
        return replace(
            validation,
            notes=self.notes + notes,
            home=self._at_home(),
            target_coverage=self.promises.get("coverage", self.settings["coverage"]),
            fingerprint=fingerprint,
        )

    def adapt(
        self, expression: Any, labels: Any = None, transform: str | None = None, **layout: str
    ) -> Self:
        """Return a model for another laboratory, with the weights locked.

        Each gene's mean and standard deviation in the references are mapped onto those of
        training, and absent genes are predicted from the others. That assumes a like mix of grades,
        so nothing is guaranteed. Labels refit the calibration and every threshold, which renews
        the guarantees.

        Parameters
        ----------
        expression : DataFrame, Cohort, AnnData or path
            Ten or more reference samples from that laboratory, on any platform. Failed assays are
            left out. Each study of a pool is mapped apart, and becomes one of the `batches`.
        labels : Series or array, optional
            Their grades; a Series may give only some. A Cohort's own are used only if given here.
        transform : {"none", "log2", "log-cpm"}, optional
            How to put this laboratory's values on a log scale; by default, the model's own way.
            A ready grader, or a model of a pool, tells counts, TPM and logarithms apart itself.
        **layout
            As for `predict`.

        Raises
        ------
        ValueError
            If too little of the model is left, or its score falls as the labels rise.
        """
        references = read_references(self._grader, expression, transform, **layout)
        grader, facts = adapted(self._grader, references, has_labels=labels is not None)
        model = replace(self, promises={}, _grader=grader)
        if labels is not None:
            model = model._recalibrated(references, expression, labels)
            facts |= {"labelled": model.out_of_fold["samples"], "measured": True}
        own = grader.batches[0].transform if len(grader.batches) == 1 else "none"
        settings = self.settings | {"transform": own, "adapted": facts}
        lasting = [note for note in self.notes if note not in self._grader.notes]
        warn(model._grader.notes)
        return replace(model, settings=settings, notes=[*lasting, *model._grader.notes])

    def signature(self) -> pd.DataFrame:
        """Return a row for each gene, strongest first, with its ``symbol`` and its ``effect``.

        The effect is the change in `predict`'s ``score`` for one standard deviation of the gene.

        Raises
        ------
        ValueError
            If the classifier has no linear score, as AUTO, PANEL, POLR and ENET have.
        """
        return signature(self._grader, self.settings["classifier"])

    def formula(self, *, batch: str | None = None) -> Formula:
        """Return the weights and thresholds that give this model's probabilities exactly.

        Raises
        ------
        ValueError
            If the classifier is not PANEL, POLR or ENET.
        """
        return Formula.of(self._grader, self.settings["classifier"], batch, self.cautions)

    def with_notes(self, *notes: Note) -> Self:
        """Return a copy with these notes, such as a verdict, in place of any of the same code.

        They are saved with the model, and stay with it when it is adapted.
        """
        replaced = set(codes(notes)) - {""}
        kept = [note for note in self.notes if replaced.isdisjoint(codes([note]))]
        return replace(self, notes=[*kept, *notes])

    def as_ready(self, card: Mapping[str, str]) -> Self:
        """Return a copy to hand out, which shows this card and grades only once it is adapted."""
        if self._grader.adapted:
            raise ValueError("An adapted model belongs to one laboratory. Use the original.")
        return replace(
            self,
            settings=self.settings | {"transform": "none"},
            notes=[note for note in self.notes if note not in self._grader.notes],
            promises={},
            card=dict(card),
            _grader=self._grader.without_laboratory(),
        )

    def save(self, path: archive.StrPath) -> None:
        """Write one file of JSON and arrays, atomically. It holds no sample ids.

        Raises
        ------
        ValueError
            If the classifier cannot be saved.
        """
        saving.write(path, vars(self))

    @classmethod
    def load(cls, path: archive.StrPath, *, trusted: saving.Trusted = ()) -> Self:
        """Read a saved model, the one model in a folder, or a ready grader by its name.

        No code in the file is run. A classifier that is not built in is rebuilt only from the
        types, or their dotted names, that are listed in `trusted`.

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or comes from a newer ordlib.
        """
        return cls(**saving.read(path, trusted))

    def __repr__(self) -> str:
        cautioned = f"; {counted(len(self.cautions), 'caution')}" if self.cautions else ""
        return f"<Model: {self._description()}{cautioned}>"

    def _repr_html_(self) -> str:
        facts = dict(self.card)
        if self.batches:
            facts["Batches"] = ", ".join(self.batches)
        for decision, chance in self.thresholds.items():
            side = "below" if decision == "rule out" else "above"
            name = f"{decision.capitalize()} grade {self.settings['cutoff']} or higher"
            facts[name] = f"at a probability {side} {chance:.3f}"
        scores = None
        adaptation = self.settings.get("adapted")
        if self.cross_validation and self.promises and (not adaptation or "measured" in adaptation):
            facts["Cross-validated on"] = counted(int(self.out_of_fold["samples"]), "sample")
            shown = ["amae", *self.out_of_fold]
            scores = self.cross_validation.scores.filter(shown, axis=0).rename(IN_WORDS)
        return display.card(f"Model: {self._description()}", facts, scores, self.notes)

    def _description(self) -> str:
        facts = [
            f"{self.settings['classifier']} on {counted(len(self.genes), 'gene')}",
            " < ".join(map(str, self.classes)),
        ]
        if "coverage" in self.promises:
            facts.append(f"{self.promises['coverage']:.0%} ranges")
        if "adapted" in self.settings:
            labelled = self.settings["adapted"]["labelled"]
            facts.append("adapted with labels" if labelled else "adapted without labels")
        if self.needs_adapting:
            facts.append("to be adapted before it grades")
        return "; ".join(facts)

    def _at_home(self) -> Validation | None:
        """Return the training cohort's cross-validation, unless only a later one was saved."""
        latest = self.cross_validation
        replaced = "measured" in self.settings.get("adapted", {})
        return latest.home if latest and replaced else latest

    def _has_seen(self, matrix: Matrix) -> np.ndarray:
        return np.any([hashes.recognise(matrix) for hashes in self._hashes], axis=0)

    def _recalibrated(self, references: References, source: Any, labels: Any) -> Self:
        """Return the adapted model with a calibration, thresholds and scores from these labels."""
        matrix = references.matrix
        known = Labels.of(self._grader, source, labels, matrix.values.index, self._has_seen(matrix))
        targets, declined = Targets.of(self.settings), self.out_of_fold["rejection"]
        grader, promises, validation, p_chance = recalibrated(
            self._grader, references, known, targets, declined
        )
        labelled = references.usable & (known.truth >= 0)
        hashes = Hashes.of(matrix.values, labelled, matrix.symbols, grader)
        return replace(
            self,
            out_of_fold=out_of_fold(validation, p_chance),
            promises=promises,
            cross_validation=replace(validation, home=self._at_home()),
            _grader=grader,
            _hashes=(*self._hashes, hashes),
        )
