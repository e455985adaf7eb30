"""A trained model: grading new samples, here or in another laboratory."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from ordlib._plumbing import archive
from ordlib._plumbing.text import counted, fold, listing
from ordlib.cohort import Cohort
from ordlib.cohort.findings import Finding
from ordlib.model import adaptation, grades, saving
from ordlib.model import layout as parts
from ordlib.model.formula import Formula
from ordlib.model.grader import Grader
from ordlib.model.inputs import Inputs, Samples
from ordlib.model.limits import Limits
from ordlib.model.norms import Norms, is_flat
from ordlib.model.seen import Seen
from ordlib.model.validation import Validation
from ordlib.protocol.adapting import Profile, with_mapping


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
        calls = self._grade(samples, self._batch_codes(batch, expression, samples), ready)[0]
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
        if not (ready := isinstance(cohort, Cohort)) and labels is None:
            raise ValueError("Give a Cohort, as from ordlib.read_cohort, or give labels too.")
        samples = self._inputs.load(cohort, **layout)
        truth, groups = self._labels(cohort, cohort.labels if labels is None else labels, samples)
        batches = self._batch_codes(batch, cohort, samples)
        calls, table = self._grade(samples, batches, ready, self._seen.genes)
        reused = (truth >= 0) & self._seen.among(table)
        if ready and cohort.fingerprint() == self.settings["fingerprint"]:
            reused = truth >= 0
        shown = (truth >= 0) & ~reused
        graded = shown & calls["prediction"].notna().to_numpy()
        counts = {
            "samples": int((truth >= 0).sum()),
            "graded": int(graded.sum()),
            "not_graded": int((shown & ~graded).sum()),
            "reused": int(reused.sum()),
        }
        findings = samples.findings + _unscored(counts, calls[shown], knows=bool(self._seen.blocks))
        known = truth[graded], groups[graded], self._grader.costs, self._limits.cutoff
        calls["truth"] = pd.Categorical.from_codes(truth, self.classes, ordered=True)
        return replace(
            Validation.of(calls[graded], *known),
            counts=counts,
            notes=self.notes + announce(findings),
            calls=calls[shown],
        )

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
        if (profile := self._profile) is None:
            raise ValueError(
                "This model was saved by an earlier ordlib, without the spread of its genes, "
                "which adapting needs. It still predicts; to adapt it, train it again."
            )
        inputs, table, findings = adaptation.read_reference(
            self._inputs, profile, expression, transform, **layout
        )
        values = table.reindex(columns=inputs.genes).to_numpy()
        mapping = profile.mapping(values)
        left, found = adaptation.what_is_left(profile, mapping)
        grader = replace(with_mapping(self._grader, mapping), calibration=None)
        limits, promises, seen, known = self._limits, {}, self._seen, np.zeros(len(table), bool)
        if labels is None:
            if self._grader.calibration:
                raise ValueError(
                    "This model's limits were refitted on one laboratory's labels. Adapt the "
                    "original model, or give labels."
                )
            found.append(Finding(adaptation.UNLABELLED.format(len(table)), hazard=True))
        else:
            codes, groups = self._labels(expression, labels, Samples(table, "the references"))
            known, wanted = codes >= 0, self.settings | {"declined": self.out_of_fold["rejection"]}
            grader, setting = adaptation.refit(
                grader, limits, wanted, self.classes, values[known], codes[known], groups[known]
            )
            limits, promises, found = setting.limits, setting.promises, found + setting.findings
            seen = seen.plus(table[known], by_weight(inputs.genes, profile.weights))
        facts = {"samples": len(table), "labelled": int(known.sum())} | left
        notes, cautions = announce(findings + found), hazards(findings + found)
        return replace(
            self,
            settings=self.settings | {"transform": inputs.transform, "adapted": facts},
            notes=[note for note in self.notes if note not in self._passing] + notes,
            cautions=[note for note in self.cautions if note not in self._passing] + cautions,
            promises=promises,
            batches=[],
            _inputs=inputs,
            _norms=Norms.of(values, ~mapping.absent, profile),
            _grader=grader,
            _limits=limits,
            _seen=seen,
            _passing=notes,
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
        code = self._batch_code(batch) if self.batches or batch else 0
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

    def _grade(
        self, samples: Samples, batches: np.ndarray | None, ready: bool, also: Sequence[str] = ()
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the calls and the values that were read, and add to the samples' findings."""
        inputs, grader, norms = self._inputs, self._grader, self._norms
        genes = np.array(inputs.genes, object)
        expected = np.tile(genes != "", (len(samples.table), 1))
        if batches is not None:
            expected = ~np.isnan(grader.prepare(np.zeros(expected.shape), batches))
        table = inputs.read(samples, expected.any(0), ready, also)
        values = table.reindex(columns=genes).to_numpy()
        # The norms are in a laboratory's own units, but batches share theirs.
        checked = values if batches is None else grader.prepare(values, batches)
        reasons = norms.objections(checked, expected, genes, self._profile)
        if not norms.flat:
            reasons[is_flat(values) & (reasons == "")] = "no signal: every gene has the same value"
        reasons[inputs.shallow(samples)] = "shallow library: under a tenth of any known one's reads"
        refused = reasons != ""

        answer = grader.answer(np.where(refused[:, None], np.nan, values), batches)
        calls = self._limits.table(answer, grader.probabilities(answer), self.classes)
        calls.index = table.index
        if refused.any():
            calls.loc[refused, calls.columns.drop(["abstain", "reason"])] = np.nan
            calls.loc[refused, "lowest"], calls.loc[refused, "highest"] = (
                self.classes[0],
                self.classes[-1],
            )
            calls.loc[refused, "abstain"], calls.loc[refused, "reason"] = True, reasons[refused]
        empty = np.isnan(values) & expected & np.isin(inputs.genes, table.columns.tolist())
        shifted = self._profile is not None and norms.shifted(checked[~refused], self._profile)
        samples.findings += self._doubts(
            calls["reason"][refused], table.index, empty & ~refused[:, None], shifted
        )
        return calls, table

    def _doubts(
        self, refused: pd.Series, ids: pd.Index, empty: np.ndarray, shifted: bool
    ) -> list[Finding]:
        sentences = []
        if len(refused):
            transform = self._inputs.transform
            applied = "" if transform == "none" else f"; the model applies {transform} itself"
            sentences.append(
                f"Not graded: {listing(refused.index, 5)}. The first has this reason: "
                f"{refused.iloc[0]}. Give complete values on the scale of the training file"
                f"{applied}. For another laboratory, use `model.adapt` first."
            )
        if empty.any():
            sentences.append(
                f"{counted(empty.sum(), 'missing value')} of the model's genes, in "
                f"{listing(ids[empty.any(1)], 5)}, took the training mean."
            )
        if shifted:
            sentences.append(
                "These samples differ together from those that the model knows, in a way that no "
                "mix of grades explains, as if from another laboratory or batch. Do not rely on "
                "their calls or ranges: use `model.adapt` with reference samples from there."
            )
        return [Finding(sentence, hazard=True) for sentence in sentences]

    def _labels(self, given: Any, labels: Any, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        """Return each sample's code, or -1, and the number of its patient."""
        ids, groups = samples.table.index, getattr(given, "groups", None)
        codes = grades.joined(labels, ids, self.classes, by_id=not isinstance(given, np.ndarray))
        grouped = isinstance(given, Cohort) and groups is not None
        return codes, groups[ids].factorize()[0] if grouped else np.arange(len(ids))

    def _batch_codes(self, batch: Any, given: Any, samples: Samples) -> np.ndarray | None:
        if not (self.batches or batch):
            return None
        if not batch and isinstance(given, Cohort) and given.batches is not None:
            return np.array([self._batch_code(name) for name in given.batches])
        return np.full(len(samples.table), self._batch_code(batch))

    def _batch_code(self, name: Any) -> int:
        if not self.batches:
            raise ValueError("This model has no batches. Leave batch out.")
        if (folded := fold(name)) not in (known := list(map(fold, self.batches))):
            problem = f"{listing([name])} is not one of them" if folded else "it must be told which"
            raise ValueError(
                f"The model was trained on the batches {listing(self.batches, 20)}, and {problem}. "
                "Give one of them as batch or, for a new batch, use `model.adapt` first."
            )
        return known.index(folded)


def announce(findings: Iterable[Finding]) -> list[str]:
    """Warn the caller's caller of the hazards, and return all the sentences."""
    for sentence in hazards(findings := list(findings)):
        warnings.warn(sentence, stacklevel=3)
    return [sentence for sentence, _ in findings]


def hazards(findings: Iterable[Finding]) -> list[str]:
    """Return the sentences that are hazards."""
    return [sentence for sentence, hazard in findings if hazard]


def by_weight(genes: list[str], weights: np.ndarray) -> list[str]:
    """Return the genes that are read, with those that weigh most first."""
    return [genes[at] for at in np.argsort(-abs(weights), kind="stable") if genes[at]]


def _unscored(counts: dict[str, int], calls: pd.DataFrame, knows: bool) -> list[Finding]:
    """Say which labelled samples have no part in the scores, or refuse if that is all of them."""
    whole, sentences = counted(counts["samples"], "labelled sample"), []
    if counts["reused"]:
        sentences.append(
            f"{counts['reused']:,} of the {whole} were used to train or adapt the model, and are "
            "left out: a model must be tested on samples whose labels it has not seen."
        )
    if counts["not_graded"]:
        first = calls["reason"][calls["prediction"].isna()].iloc[0]
        sentences.append(
            f"{counts['not_graded']:,} of the {whole} could not be graded, and are not in the "
            f"scores. The first has this reason: {first}."
        )
    if not counts["graded"]:
        mend = " For another laboratory, use `model.adapt` first." * bool(counts["not_graded"])
        raise ValueError(
            f"No sample can be scored. {' '.join(sentences) or 'None has a label.'}{mend}"
        )
    unsure = "This model cannot tell which samples it was trained on. Make sure that these are new."
    return [Finding(one, hazard=True) for one in sentences] + [Finding(unsure)] * (not knows)
