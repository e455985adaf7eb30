"""A trained model: grading new samples, saving and loading."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ordlib._plumbing import archive
from ordlib._plumbing.text import counted, listing
from ordlib.model import saving
from ordlib.model.inputs import Panel
from ordlib.protocol.experiment import answer
from ordlib.reject import ranges

UNSURE = "low confidence"


@dataclass(frozen=True)
class Grader:
    """An estimator, and the limits that its out-of-fold predictions set."""

    estimator: Any
    means: np.ndarray  # Of every column of the estimator's input.
    places: np.ndarray  # Of the model's genes among those columns.
    costs: np.ndarray | None
    range_limit: float
    least_confidence: float
    confusion: np.ndarray

    def grade(self, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the call, probabilities, lowest and highest grade, and whether it is unsure."""
        design = np.tile(self.means, (len(values), 1))
        design[:, self.places] = np.where(np.isnan(values), self.means[self.places], values)
        n_classes = len(self.confusion)
        calls, confidence, probabilities = answer(self.estimator, design, n_classes, self.costs)
        calls = calls.astype(np.intp)
        bounds = ranges.bounds(ranges.scores(calls, confidence, probabilities), self.range_limit)
        if np.isnan(probabilities).any():
            # What lay behind such calls out of fold, plus one sample spread as the classes are.
            counts = self.confusion.T[calls] + self.confusion.sum(1) / self.confusion.sum()
            probabilities = counts / counts.sum(1, keepdims=True)
        return calls, probabilities, *bounds, confidence < self.least_confidence


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """A classifier that is ready to grade new samples. Get one from `ordlib.train` or `load`.

    Attributes
    ----------
    classes : list
        The scale, lowest first.
    settings : dict
        What `train` was asked for, the software's versions and the cohort's fingerprint.
    out_of_fold : dict
        On the training samples, each predicted by a fit without it: their number (``samples``),
        ``accuracy``, ``coverage``, ``mean_width`` in grades, ``rejection`` and ``kept_accuracy``.
        The last four are of the predictions that set the limits, so they are no independent test.
    notes : list of str
        What a user of this model should know. `train` also issues them as warnings.
    """

    classes: list[Any]
    settings: dict[str, Any]
    out_of_fold: dict[str, float]
    notes: list[str]
    _panel: Panel
    _grader: Grader

    @property
    def genes(self) -> list[str]:
        """The features that `predict` needs."""
        return list(self._panel.genes)

    def predict(self, expression: Any, **layout: str) -> pd.DataFrame:
        """Grade new samples. A sample's result does not depend on the others.

        Parameters
        ----------
        expression : DataFrame, Series, Cohort or path
            Values on the scale of the training file: the model applies the cohort's transform
            itself. Genes are matched by name. A few missing ones are imputed, with a warning.
        **layout
            For a file, `genes_in`, `sample_id`, `gene_id` and `decimal`, as in `read_cohort`.

        Returns
        -------
        DataFrame
            A row for each sample: ``prediction``, ``p_<class>``, the range from ``lowest`` to
            ``highest``, ``abstain`` and its ``reason``. A sample that is on another scale or lacks
            too many values has no prediction or probabilities, and the whole scale as its range.

        Raises
        ------
        ValueError
            If many of the genes are absent, or a value is not a finite number.
        """
        given = self._panel.read(expression, **layout)
        table = given.reindex(columns=self._panel.genes)
        objections = pd.Series(self._panel.objections(table), table.index, dtype="str")
        refused = (objections != "").to_numpy()
        self._warn(given[~refused], objections[refused])
        values = np.where(refused[:, None], np.nan, table.to_numpy())
        calls, probabilities, lowest, highest, unsure = self._grader.grade(values)
        probabilities[refused] = np.nan

        def grades(codes: np.ndarray, if_refused: int) -> pd.Categorical:
            codes = np.where(refused, if_refused, codes)
            return pd.Categorical.from_codes(codes, self.classes, ordered=True)

        columns = {
            "prediction": grades(calls, -1),
            **{f"p_{name}": p for name, p in zip(self.classes, probabilities.T, strict=True)},
            "lowest": grades(lowest, 0),
            "highest": grades(highest, len(self.classes) - 1),
            "abstain": unsure | refused,
            "reason": objections.mask(unsure & ~refused, UNSURE),
        }
        return pd.DataFrame(columns, table.index)

    def save(self, path: archive.StrPath) -> None:
        """Write one file of JSON and arrays, atomically.

        Raises
        ------
        ValueError
            If the classifier is not one of the built-in ones.
        """
        arrays: dict[str, np.ndarray] = {}
        parts = {name.lstrip("_"): value for name, value in vars(self).items()}
        parts |= {"panel": vars(self._panel), "grader": vars(self._grader)}
        header = {name: saving.pack(value, name, arrays) for name, value in parts.items()}
        archive.write(path, "Model", header, arrays)

    @classmethod
    def load(cls, path: archive.StrPath) -> Self:
        """Read a saved model. No code in the file is run.

        Raises
        ------
        ValueError
            If the file is damaged, holds something else, or comes from a newer ordlib.
        """
        header, arrays = archive.read(path, "Model")
        with archive.refusing_damage(path, "Model"):
            parts = {name: saving.unpack(data, arrays) for name, data in header.items()}
            panel, grader = Panel(**parts["panel"]), Grader(**parts["grader"])
            try:  # An incomplete model must fail now, not on a patient's sample.
                grader.grade(np.full((1, len(panel.genes)), np.nan))
            except AttributeError as error:
                raise ValueError(error) from error
            facts = {name: parts[name] for name in ("classes", "settings", "out_of_fold", "notes")}
            return cls(**facts, _panel=panel, _grader=grader)

    def __repr__(self) -> str:
        return (
            f"<Model: {self.settings['classifier']} on {counted(len(self.genes), 'gene')}; "
            f"{' < '.join(map(str, self.classes))}; {self.settings['coverage']:.0%} ranges>"
        )

    def _warn(self, graded: pd.DataFrame, objections: pd.Series) -> None:
        if len(objections):
            transform = self._panel.transform
            applied = "" if transform == "none" else f"; the model applies {transform} itself"
            warnings.warn(
                f"Not graded: {listing(objections.index, 5)}. The first has this reason: "
                f"{objections.iloc[0]}. Give complete values on the scale of the training file"
                f"{applied}.",
                stacklevel=3,
            )
        if (empty := graded.isna()).any(axis=None):
            warnings.warn(
                f"{counted(empty.sum(axis=None), 'missing value')} of the model's genes, in "
                f"{listing(graded.index[empty.any(axis=1)], 5)}, took the training mean.",
                stacklevel=3,
            )
