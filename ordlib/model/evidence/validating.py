"""`validate`, and the Evidence that it returns."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib._plumbing import archive, display
from ordlib._plumbing.text import counted, listing, text
from ordlib.cohort import Cohort, quality
from ordlib.model.evidence import columns, estimates
from ordlib.model.evidence.figures import Figures
from ordlib.model.model import Model
from ordlib.model.validation import IN_WORDS, Validation
from ordlib.notes import Note, cautions, codes, warn
from ordlib.study.patients import COLUMNS

COMBINED = "combined"
_UNLABELLED = Note(
    "The model was adapted to each cohort without its grades. That assumes a mix of grades like "
    "the training one. Another mix shifts the calls, but hardly moves concordance.",
    "adapted-without-labels",
    hazard=True,
)

Columns = str | Mapping[str, str] | None


def validate(
    model: Model | archive.StrPath,
    cohorts: Mapping[str, Cohort] | Cohort,
    *,
    rivals: Mapping[str, Any] | None = None,
    time: Columns = None,
    event: Columns = None,
) -> "Evidence":
    """Adapt a model to each cohort apart, without its grades, and evaluate it there.

    Parameters
    ----------
    model : Model, path or str
        A model, a saved one, or the name of a ready grader.
    cohorts : dict or Cohort
        Cohorts by name, as from `ordlib.readers.read_studies`. A pool stands for its studies.
    rivals : dict, optional
        By name: a column of the sheets, or weights by gene symbol, which multiply log values. A
        higher value must stand for a higher grade.
    time, event : str or dict, optional
        The sheets' columns of follow-up, or each cohort's own by its name. An event is 1 or true,
        and a censored time 0 or false. Plain words, and codes such as ``1:DECEASED``, are read too.

    Returns
    -------
    Evidence

    Raises
    ------
    ValueError
        If the model cannot be adapted to a cohort or was trained on all of it, if no cohort has a
        column that is named, or if it is not clear which value is the event.

    Examples
    --------
    >>> import ordlib
    >>> from ordlib.datasets.simulated import expression_like
    >>> everyone = expression_like([45, 45, 45], 40, n_informative=15, effect=1.5)
    >>> home, oslo, lund = (everyone.subset(slice(first, None, 3)) for first in range(3))
    >>> model = ordlib.train(home, outer_folds=3)
    >>> rivals = {"one gene": {model.genes[0]: 1}}
    >>> evidence = validate(model, {"oslo": oslo, "lund": lund}, rivals=rivals)
    >>> evidence.table.loc["combined"].index.tolist()
    ['concordance', 'amae', 'accuracy', 'coverage', 'calibration slope',
     'concordance of one gene', 'concordance minus one gene']
    """
    cohorts = _by_name(cohorts)
    model = model if isinstance(model, Model) else Model.load(model)
    models, validations = {}, {}
    for name, cohort in cohorts.items():
        # The notes come back with each validation, and are issued below under the cohort's name.
        with _naming(name), warnings.catch_warnings(action="ignore", category=UserWarning):
            models[name] = model.adapt(cohort)
            validations[name] = models[name].evaluate(cohort)
    evidence = Evidence.of(
        validations, cohorts, models=models, rivals=rivals, time=time, event=event
    )
    warn(evidence.notes)
    return evidence


@dataclass(frozen=True, repr=False, eq=False)
class Evidence:
    """The result of `ordlib.validate`. Intervals are 95% ones.

    Attributes
    ----------
    table : DataFrame
        ``value``, ``low`` and ``high`` by cohort and quantity, and NaN where a note says why. The
        cohort ``combined`` is the random-effects summary. The quantities are ``concordance``,
        ``amae``, ``accuracy``, ``coverage`` and ``calibration slope``; for a rival, ``concordance
        of NAME`` and ``concordance minus NAME``; and with follow-up, ``hazard ratio`` and ``hazard
        ratio within grades``, per standard deviation. A rival has ``hazard ratio of NAME`` and
        ``hazard ratio of NAME within grades``.
    validations, models : dict
        Each cohort's `Validation`, and the model as it was adapted to that cohort.
    rivals : list of str
        The rivals' names.
    genes_found : DataFrame
        By cohort and rival: how many of its genes were ``found``, of its ``genes``.
    follow_up : DataFrame or None
        By cohort and sample, for each patient: ``grade``, ``score``, ``time``, ``event`` and, in
        the middle grades, whether the score is in the ``lower`` or ``higher`` ``half``.
    notes : list of Note
        The cautions of the model and the cohorts, and why any figure is missing.
    """

    table: pd.DataFrame
    validations: dict[str, Validation]
    rivals: list[str]
    genes_found: pd.DataFrame
    follow_up: pd.DataFrame | None
    notes: list[Note]
    models: dict[str, Model]

    @classmethod
    def of(
        cls,
        validations: Mapping[str, Validation],
        cohorts: Mapping[str, Cohort],
        *,
        models: Mapping[str, Model] | None = None,
        rivals: Mapping[str, Any] | None = None,
        time: Columns = None,
        event: Columns = None,
    ) -> Self:
        """Do as `validate` with validations of your own, such as of models adapted with labels."""
        rivals = _checked_rivals(cohorts, rivals)
        times, events = _columns(cohorts, time, "time"), _columns(cohorts, event, "event")
        if bool(times) != bool(events):
            raise ValueError("Follow-up takes both time and event. Give both columns, or neither.")
        rows, genes, follow_up = {}, [], {}
        shared = _shared_notes(list(validations.values()))
        notes = [*shared, *_shared_patients(cohorts)]
        for name, cohort in cohorts.items():
            with _naming(name):
                figures = Figures(cohort, validations[name])
                for rival, definition in rivals.items():
                    figures.add_rival(rival, definition)
                if times:
                    follow_up[name] = figures.add_outcome(times.get(name), events.get(name))
            rows[name] = pd.DataFrame(figures.rows, COLUMNS).T
            genes += [(name, rival, *counts) for rival, counts in figures.genes.items()]
            found = cautions([*cohort.notes, *validations[name].notes]) + figures.notes
            prefix = f"{name}: " if len(cohorts) > 1 else ""
            notes += [
                Note(prefix + note, note.code, note.hazard, note.samples)
                for note in dict.fromkeys(found)
                if note not in shared and note.code != _UNLABELLED.code
            ]
        rows[COMBINED] = _combined(pd.concat(rows.values()))
        genes_found = pd.DataFrame(genes, columns=["cohort", "rival", "found", "genes"])
        return cls(
            table=pd.concat(rows, names=["cohort", "quantity"]),
            validations=dict(validations),
            rivals=list(rivals),
            genes_found=genes_found.set_index(["cohort", "rival"]).astype(int),
            follow_up=pd.concat(follow_up, names=["cohort", "sample"]) if times else None,
            notes=notes,
            models=dict(models or {}),
        )

    @property
    def verdict(self) -> Note:
        """Whether the model beats chance: ``beats-chance``, ``mixed`` or ``no-skill``.

        The first takes every cohort. For one cohort it is `Validation.verdict`.
        """
        verdicts = {name: validation.verdict for name, validation in self.validations.items()}
        if len(verdicts) == 1:
            return next(iter(verdicts.values()))
        failed = [name for name, verdict in verdicts.items() if verdict.hazard]
        order = self.table.loc[COMBINED].loc["concordance"]
        figures = f"Over the cohorts, its concordance with the grade is {_with_interval(order)}."
        if not failed:
            lead = f"The model beats chance in each of the {len(verdicts)} cohorts."
            return Note(f"{lead} {figures}", "beats-chance")
        if all(verdict.code == "no-skill" for verdict in verdicts.values()):
            lead = "The model does not clearly beat chance in any cohort. Do not rely on it."
            return Note(f"{lead} {figures}", "no-skill", hazard=True)
        lead = (
            f"The model clearly beats chance in {len(verdicts) - len(failed)} of the "
            f"{len(verdicts)} cohorts. Do not rely on its grades in {listing(failed, 20)}."
        )
        return Note(f"{lead} {figures}", "mixed", hazard=True)

    @property
    def findings(self) -> list[Note]:
        """What the summary says of each rival, and of outcome.

        The codes are ``ahead-of-rival``, ``behind-rival`` or ``rival-unclear``, and then
        ``adds-to-grade``, ``protective`` or ``outcome-unclear``.
        """
        found = []
        for rival in self.rivals:
            claims = {
                "ahead-of-rival": f"The model puts the grades in order better than {rival}.",
                "behind-rival": f"The model puts the grades in order worse than {rival}.",
                "rival-unclear": f"Neither the model nor {rival} is clearly the better.",
            }
            subject = "The model's concordance minus the rival's"
            caveat = self._handicap(rival)
            found += self._finding(f"concordance minus {rival}", 0, claims, subject, caveat)
        if self.follow_up is not None:
            claims = {
                "adds-to-grade": "Within a grade, a higher score means a worse outcome.",
                "protective": "Within a grade, a higher score means a better outcome.",
                "outcome-unclear": "The score does not clearly tell outcome beyond the grade.",
            }
            subject = "The hazard ratio per standard deviation, within grades,"
            found += self._finding("hazard ratio within grades", 1, claims, subject)
        return found

    def _handicap(self, rival: str) -> str:
        """Say so if a cohort in which a rival was scored lacks most of its genes."""
        counts = self.genes_found.query("0 < found < genes / 2")
        counts = counts[counts.index.get_level_values("rival") == rival]
        if counts.empty:
            return ""
        found, genes = counts.min()
        return f" But the rival is handicapped: it had as few as {found} of its {genes} genes."

    def _finding(
        self, quantity: str, null: int, claims: dict[str, str], subject: str, caveat: str = ""
    ) -> list[Note]:
        """Pick the first claim if the summary is above `null`, the second if below, or the last."""
        rows = self.table.xs(quantity, level="quantity").dropna()
        if rows.empty:
            return []
        summary, cohorts = rows.loc[COMBINED], rows.drop(COMBINED)
        above, below, unclear = claims
        code = above if summary["low"] > null else below if summary["high"] < null else unclear
        sentence = f"{claims[code]} {subject} is {_with_interval(summary, 2 if null else 3)}"
        if len(cohorts) > 1:
            n_above = (cohorts["value"] > null).sum()
            sentence += f", and above {null} in {n_above} of the {len(cohorts)} cohorts"
        elif len(self.validations) > 1:
            sentence += f", in {cohorts.index[0]} alone"
        return [Note(f"{sentence}.{caveat}", code)]

    def __repr__(self) -> str:
        order = self.table.loc[COMBINED].loc["concordance", "value"]
        cohorts, notes = counted(len(self.validations), "cohort"), counted(len(self.notes), "note")
        return f"<Evidence: {cohorts}; concordance {order:.2f}; {notes}>"

    def _repr_html_(self) -> str:
        title = f"Evidence from {counted(len(self.validations), 'cohort')}, combined"
        notes = [self.verdict, *self.findings, *self.notes]
        return display.card(title, table=self.table.loc[COMBINED].rename(IN_WORDS), notes=notes)


def _by_name(cohorts: Any) -> Mapping[str, Cohort]:
    if isinstance(cohorts, Cohort):
        studies = cohorts.studies
        if studies is None:
            return {"cohort": cohorts}
        return {name: cohorts.subset((studies == name).to_numpy()) for name in studies.unique()}
    given = list(cohorts.values()) if isinstance(cohorts, Mapping) else []
    if not given or not all(isinstance(cohort, Cohort) for cohort in given):
        raise ValueError('Give the cohorts by name, as in {"oslo": one, "lund": other}.')
    if COMBINED in cohorts:
        raise ValueError(f"'{COMBINED}' is the name of the summary. Give that cohort another.")
    return cohorts


def _checked_rivals(cohorts: Mapping[str, Cohort], rivals: Any) -> Mapping[str, Any]:
    if not isinstance(rivals, Mapping | None):
        raise ValueError('Give the rivals by name, as in {"Ki-67": "ki67", "GGI": weights}.')
    for rival in (rivals or {}).values():
        if isinstance(rival, str):
            _columns(cohorts, rival, "rivals")
    return rivals or {}


def _columns(cohorts: Mapping[str, Cohort], given: Columns, argument: str) -> dict[str, pd.Series]:
    """Return the column of each cohort that has it. If none has, its name is a slip.

    A table of studies names columns too, which come before one name for all.
    """
    own = getattr(cohorts, argument, {})
    if isinstance(given, Mapping):
        names = own | dict(given)
    elif pd.api.types.is_list_like(given):
        raise ValueError(f"{argument} names a column of the sheets. Put the values there.")
    else:
        names = dict.fromkeys(cohorts, given) | own if given else own
    unknown = [name for name in names if name not in cohorts]
    if unknown:
        raise ValueError(f"{argument} names {listing(unknown)}, which is none of the cohorts.")
    found = {name: columns.column(cohorts[name], names[name], argument) for name in names}
    found = {name: cells for name, cells in found.items() if cells is not None}
    if names and not found:
        headings = dict.fromkeys(text(name) for one in cohorts.values() for name in one.sheet)
        has = f"They have {listing(headings, 30)}" if headings else "Give them sample sheets"
        wanted = listing(dict.fromkeys(names.values()))
        raise ValueError(f"{argument} names the column {wanted}, which no cohort has. {has}.")
    return found


def _shared_notes(validations: list[Validation]) -> list[Note]:
    """Return the cautions that every one of several cohorts has, such as the model's own."""
    first, *others = (cautions(validation.notes) for validation in validations)
    if not others:
        return first
    shared = [note for note in first if all(note in notes for notes in others)]
    shared = [note for note in shared if note.code != _UNLABELLED.code]
    return [*shared, _UNLABELLED] if _UNLABELLED.code in codes(first) else shared


def _shared_patients(cohorts: Mapping[str, Cohort]) -> Iterator[Note]:
    """Caution against patients who are in several cohorts, by their ids or by their profiles."""
    if len(cohorts) < 2:
        return
    holders = pd.concat(one.symbols.drop_duplicates() for one in cohorts.values()).value_counts()
    shared = holders.index[holders == len(cohorts)]
    some = shared[:: max(1, len(shared) // 2000)]  # Enough for the check, in little memory.
    parts, names, patients = [], [], []
    for name, cohort in cohorts.items():
        symbols = cohort.symbols.drop_duplicates()
        parts.append(cohort.expression[symbols.index[pd.Index(symbols).get_indexer(some)]])
        names += [name] * len(cohort.labels)
        own = map(str, cohort.labels.index if cohort.groups is None else cohort.groups)
        # Any two hospitals may number their patients alike.
        patients += [f"{name}/{one}" if one.isdigit() else one for one in own]
    values = np.vstack(parts)
    duplicates = quality.alike(quality.profiles(values, names, quality.outliers(values, names)))
    table = pd.DataFrame({"cohort": names, "patient": quality.united(patients, duplicates)})
    repeated = table[table.groupby("patient")["cohort"].transform("nunique") > 1]
    if len(repeated):
        ids = repeated["patient"].unique()
        sentence = (
            f"{listing(repeated['cohort'].unique())} have {counted(len(ids), 'patient')} in "
            f"common, by id or by expression profile: {listing(ids, 3)}. That makes the combined "
            "intervals too narrow. Keep each in one cohort or, if they differ, change the ids."
        )
        yield Note(sentence, "shared-patients", True, ids)


def _combined(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the summary of each quantity, from all cohorts' rows."""
    summaries = {}
    for quantity, own in rows.groupby(level=0, sort=False):
        is_share = quantity in ("concordance", "accuracy", "coverage")
        if is_share or quantity.startswith("concordance of"):
            scale = "logit"
        else:
            scale = "log" if quantity.startswith("hazard ratio") else "linear"
        summaries[quantity] = estimates.combine(own.to_numpy(), scale)
    table = pd.DataFrame(summaries, COLUMNS).T
    table.loc["amae"] = table.loc["amae"].clip(lower=0)
    return table


def _with_interval(row: pd.Series, digits: int = 2) -> str:
    value, low, high = (f"{figure:z.{digits}f}" for figure in row)
    return f"{value} (95% interval {low} to {high})"


@contextmanager
def _naming(cohort: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"Cohort '{cohort}': {error}") from None
