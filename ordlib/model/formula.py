"""A linear model written out, so that a calculator gives its probabilities."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from ordlib._plumbing.text import listing
from ordlib.model.grader import Grader
from ordlib.model.inputs import Inputs, labelled
from ordlib.protocol.adapting import Mapping
from ordlib.protocol.batches import Standardise

SCALES = {
    "none": "the values as given",
    "log2": "log2(1 + value)",
    "log-cpm": "log2(1 + counts per million)",
}


@dataclass(frozen=True, repr=False, eq=False)
class Formula:
    """``logit P(grade <= k) = thresholds[k] - values.clip(low, high) @ weights``. Print it.

    Attributes
    ----------
    weights : Series
        By gene, for values on the cohort's log scale. A positive weight raises the grade.
    bounds : DataFrame
        ``low`` and ``high`` by gene; infinite where the classifier does not clip.
    thresholds : ndarray
        One for each class but the highest.
    symbols, classes, transform, notes
        Those of the model.
    """

    weights: pd.Series
    bounds: pd.DataFrame
    thresholds: np.ndarray
    symbols: pd.Series
    classes: list[Any]
    transform: str
    notes: list[str]

    @classmethod
    def of(
        cls, grader: Grader, inputs: Inputs, batch: int, classes: list[Any], notes: list[str]
    ) -> Self:
        """Fold the model's steps and calibration into its classifier's own formula."""
        weights, bounds, thresholds = grader.estimator.formula()
        weights, bounds = weights[grader.places], bounds[:, grader.places]
        origin = grader.means[grader.places]
        for step in grader.steps:
            if isinstance(step, Mapping):
                weights, origin = step.passed_on(weights * step.units) / step.spreads, step.means
                bounds = origin + step.bounds * step.spreads
            elif isinstance(step, Standardise):
                factors, origin = step.factors[batch], step.means[batch]
                weights, bounds = weights * factors, origin + (bounds - step.centre) / factors
        if grader.calibration is None:
            # A class without training samples has no probability, so it repeats a threshold.
            below = grader.estimator.classes_.searchsorted(range(len(classes) - 1), side="right")
            slope, thresholds = 1.0, np.r_[-np.inf, thresholds, np.inf][below]
        else:
            slope, thresholds = grader.calibration.slope, grader.calibration.thresholds
        score = grader.score(origin[None], np.array([batch]))[0]
        thresholds = thresholds - slope * (score - np.nansum(origin.clip(*bounds) * weights))
        table = pd.DataFrame({"weight": slope * weights, "low": bounds[0], "high": bounds[1]})
        table = table.set_axis(pd.Index(inputs.genes, dtype="str", name="feature")).dropna()
        # Several of the training probes may stand for one gene of another laboratory.
        same = table.groupby(
            [table.index, table["low"].round(9), table["high"].round(9)], sort=False
        )
        table = same.agg({"weight": "sum", "low": "first", "high": "first"}).droplevel([1, 2])
        named = inputs.named[table.index]
        parts = table["weight"], table[["low", "high"]], thresholds, named
        return cls(*parts, classes, inputs.transform, list(notes))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each ``gene``, with its ``symbol``, ``weight``, ``low`` and ``high``."""
        columns = {"gene": self.weights.index, "symbol": self.symbols, "weight": self.weights}
        columns |= dict(self.bounds.items())
        return pd.DataFrame({name: np.asarray(column) for name, column in columns.items()})

    def probabilities(self, values: pd.DataFrame) -> pd.DataFrame:
        """Return ``p_<class>`` for samples (rows) whose values are on the formula's scale."""
        scores = self._clipped(values) @ self.weights.to_numpy()
        chances = np.diff(expit(self.thresholds - scores[:, None]), prepend=0, append=1)
        columns = [f"p_{name}" for name in self.classes]
        return pd.DataFrame(chances, values.index.rename("sample"), columns)

    def example(self, values: pd.Series) -> str:
        """Work the formula through for one sample, whose values are on the formula's scale."""
        used = self._clipped(values.to_frame().T)[0]
        products = used * self.weights.to_numpy()
        score, given = products.sum(), values[self.weights.index].to_numpy(float)
        columns = {"value": given, "clipped": used, "weight": self.weights, "product": products}
        lines = [self._listed(columns), "", f"score = sum of the products = {score:.5g}"]
        for name, threshold in zip(self.classes, self.thresholds, strict=False):
            lines.append(
                f"P(grade <= {name}) = 1 / (1 + exp({_less(f'{score:.5g}', threshold)})) = "
                f"{expit(threshold - score):.3f}"
            )
        chances = self.probabilities(values.to_frame().T).iloc[0]
        each = (f"{name}: {p:.3f}" for name, p in zip(self.classes, chances, strict=True))
        return "\n".join(
            [*lines, f"The differences are each grade's probability. {', '.join(each)}"]
        )

    def __repr__(self) -> str:
        clips = bool(np.isfinite(self.bounds.to_numpy()).any())
        columns = {"weight": self.weights} | (dict(self.bounds.items()) if clips else {})
        lines = [
            f"Take {SCALES[self.transform]}{', each held within its low and high' * clips}.",
            "score = the sum of weight x value",
            "",
            self._listed(columns),
            "",
            *(
                f"P(grade <= {name}) = 1 / (1 + exp({_less('score', threshold)}))"
                for name, threshold in zip(self.classes, self.thresholds, strict=False)
            ),
        ]
        return "\n".join(lines + [f"\nNote: {note}" for note in self.notes])

    def _clipped(self, values: pd.DataFrame) -> np.ndarray:
        if len(absent := self.weights.index.difference(values.columns)):
            raise ValueError(f"The formula needs a value for {listing(absent)}.")
        return values[self.weights.index].to_numpy(float).clip(*self.bounds.to_numpy().T)

    def _listed(self, columns: dict[str, Any]) -> str:
        arrays = {name: np.asarray(column) for name, column in columns.items()}
        table = pd.DataFrame(arrays, labelled(self.symbols))
        return table.to_string(float_format="{:.5g}".format) if len(table) else "(no genes)"


def _less(score: str, threshold: float) -> str:
    return f"{score} {'+' if threshold < 0 else '-'} {abs(threshold):.5g}"
