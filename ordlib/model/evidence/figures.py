"""The figures of one cohort, each under the name that it has in `Evidence.table`."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import counted, fold
from ordlib.cohort import Cohort
from ordlib.model.evidence import columns, estimates
from ordlib.model.validation import Validation
from ordlib.notes import Note
from ordlib.study import patients

FEWEST_EVENTS = 10


class Figures:
    """One cohort's estimates, all on the samples that the model graded and had not seen."""

    def __init__(self, cohort: Cohort, validation: Validation) -> None:
        if validation.calls is None or not validation.calls.index.isin(cohort.labels.index).all():
            raise ValueError("Its validation is of other samples. Evaluate the model on it again.")
        self.cohort = cohort
        self.calls = validation.calls.dropna(subset="prediction")
        self.truth = self.calls["truth"].cat.codes.to_numpy(np.intp)
        owners = self.calls.index if cohort.groups is None else cohort.groups[self.calls.index]
        self.patients = pd.factorize(owners)[0]
        classes = validation.confusion.index
        self.probabilities = self.calls[[f"p_{name}" for name in classes]].to_numpy()
        self.notes: list[Note] = []
        self.rival_scores: dict[str, pd.Series] = {}
        self.genes: dict[str, tuple[int, int]] = {}

        measures = ["concordance", "amae", "accuracy", "coverage"]
        self.rows = {name: tuple(validation.scores.loc[name]) for name in measures}
        slope = estimates.calibration_slope(self.truth, self.probabilities, self.patients)
        self.rows["calibration slope"] = slope
        if np.isnan(slope[0]):
            self._note("no-slope", "The calls leave no overlap to fit a calibration slope on.")

    def add_rival(self, name: str, rival: Any) -> None:
        """Compare the model's concordance with that of a column or of weights by gene."""
        score = self._rival_score(name, rival).reindex(self.calls.index)
        self.rival_scores[name] = score
        known = score.notna().to_numpy()
        truth, owners, rival_score = self.truth[known], self.patients[known], score[known].values
        # The expected grade is what `Validation.scores` puts in order.
        expected = self.probabilities[known] @ np.arange(self.probabilities.shape[1])
        difference = estimates.concordance_difference(truth, expected, rival_score, owners)
        own = patients.NOTHING
        if np.isnan(difference[0]):
            self._note("rival-absent", f"Too few samples have a value of {name} to compare it.")
        else:
            own = patients.concordance_interval(truth, rival_score, owners)
        if 0 < known.sum() < len(known):
            lacking = counted((~known).sum(), "sample")
            sentence = f"{name} has no value for {lacking}, so both are compared on the others."
            self._note("rival-incomplete", sentence)
        if own[2] < 0.5:
            sentence = f"{name} falls as the grade rises. Reverse its sign for a fair comparison."
            self._note("rival-reversed", sentence, hazard=True)
        self.rows[f"concordance of {name}"] = own
        self.rows[f"concordance minus {name}"] = difference

    def add_outcome(self, times: pd.Series | None, events: pd.Series | None) -> pd.DataFrame:
        """Add the hazard ratios of the model and its rivals, and return the patients' follow-up."""
        follow_up = self._follow_up(times, events)
        scores = {f" of {name}": score for name, score in self.rival_scores.items()}
        for whose, score in ({"": self.calls["score"]} | scores).items():
            rows = follow_up.assign(score=score.reindex(follow_up.index)).dropna(subset="score")
            n_events = int(rows["event"].sum())
            outcome = rows["time"], rows["event"], rows["score"]
            overall = within = patients.NOTHING
            if n_events >= FEWEST_EVENTS:
                overall = estimates.hazard_ratio(*outcome)
                within = estimates.hazard_ratio(*outcome, rows["grade"])
                if np.isnan([overall, within]).any():
                    self._note("no-hazard-ratio", f"Cox's model{whose} has no finite estimate.")
            elif len(rows):
                sentence = (
                    f"There is no hazard ratio{whose}: it takes {FEWEST_EVENTS} events, and the "
                    f"patients had {n_events}."
                )
                self._note("too-few-events", sentence)
            self.rows[f"hazard ratio{whose}"] = overall
            self.rows[f"hazard ratio{whose} within grades"] = within
        return follow_up

    def _rival_score(self, name: str, rival: Any) -> pd.Series:
        if isinstance(rival, str):
            cells = columns.column(self.cohort, rival, "rivals")
            return pd.Series(dtype=float) if cells is None else columns.column_score(cells)
        weights = columns.weights_of(name, rival)
        score, found = columns.signature_score(self.cohort, weights)
        self.genes[name] = found, len(weights)
        if len(weights) > 1:
            sentence = f"The cohort has {found} of the {len(weights)} genes of {name}."
            self._note("rival-genes", sentence)
        return score

    def _follow_up(self, times: pd.Series | None, events: pd.Series | None) -> pd.DataFrame:
        """Return a row for each patient with follow-up: that of their first such sample."""
        table = self.calls[["truth", "score"]].rename(columns={"truth": "grade"})
        if times is None or events is None:
            self._note(
                "follow-up-absent", "The sheet has no follow-up, so there is no hazard ratio."
            )
            return table.assign(time=np.nan, event=np.nan, half="").iloc[:0]
        event = events.name
        if re.search("censor|alive", fold(event)) and events.dtype.kind in "biuf":
            sentence = f"In '{event}', 1 or true was read as an event. Reverse it if that is wrong."
            self._note("event-may-be-reversed", sentence, hazard=True)
        table = table.assign(time=columns.times(times), event=columns.events(events))
        timed = table["event"][table["time"].notna()]
        if timed.isna().any() and timed.min() == 1:
            raise ValueError(
                f"The column '{event}' has only events and gaps, so nobody would be censored. If a "
                "gap or 'none' means no event, write 0 there. Otherwise empty that sample's time."
            )
        known = table.notna().all(axis=1).to_numpy()
        if not known.all():
            lacking = counted((~known).sum(), "sample")
            sentence = f"The follow-up leaves out {lacking} without a time or an event."
            self._note("follow-up-missing", sentence)
        table = table[known][~pd.Index(self.patients[known]).duplicated()]
        return table.assign(half=_halves(table["grade"], table["score"]))

    def _note(self, code: str, sentence: str, hazard: bool = False) -> None:
        self.notes.append(Note(sentence, code, hazard))


def _halves(grades: pd.Series, scores: pd.Series) -> np.ndarray:
    """Split each middle grade at its median score. Of two grades, both count as middle ones."""
    classes = grades.cat.categories
    middle = grades.isin(classes[1:-1] if len(classes) > 2 else classes)
    higher = scores > scores.groupby(grades).transform("median")
    return np.where(middle, np.where(higher, "higher", "lower"), "")
