"""A linear model written out, so that a calculator gives its probabilities and its calls."""

import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit

from ordlib._plumbing import display
from ordlib._plumbing.text import listing
from ordlib.genes import labelled
from ordlib.model.grader import Grader
from ordlib.notes import Note
from ordlib.protocol.adapting import Mappings
from ordlib.protocol.batches import Standardise
from ordlib.protocol.predicting import Predictor

SCALES = {
    "none": "the values as given",
    "log2": "log2(1 + value)",
    "log-cpm": "log2(1 + counts per million)",
}
SCORE = "the sum of weight x value (not the score in a table of calls, which is centred)"


class Worked(NamedTuple):
    """A formula applied to one sample."""

    rows: pd.DataFrame  # By gene: symbol, value, clipped, weight and term.
    score: float
    at_least: np.ndarray  # The probability of each grade but the lowest, or a higher one.
    probabilities: np.ndarray
    prediction: Any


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
    cuts : DataFrame
        For each grade that is ever called, the scores at which it is: ``from`` and ``to``.
    cutoffs : DataFrame
        The ``threshold`` of each ``grade or higher``. The row of the model's cutoff also has the
        scores to ``rule out below`` and to ``rule in above``.

    Examples
    --------
    >>> import ordlib
    >>> from ordlib.datasets import synthetic_2
    >>> cohort = synthetic_2(per_class=20)
    >>> model = ordlib.train(cohort, "PANEL", outer_folds=3)
    >>> sample = cohort.expression.iloc[0]
    >>> bool(model.formula().worked(sample).prediction == model.predict(sample).iloc[0, 0])
    True
    """

    weights: pd.Series
    bounds: pd.DataFrame
    thresholds: np.ndarray
    symbols: pd.Series
    classes: list[Any]
    transform: str
    notes: list[Note]
    cuts: pd.DataFrame
    cutoffs: pd.DataFrame

    @classmethod
    def of(cls, grader: Grader, label: str, batch: str | None, notes: list[Note]) -> Self:
        """Fold the model's steps and calibration into its classifier's own formula."""
        predictor, classes = grader.predictor, grader.classes
        if not getattr(predictor.estimator, "has_formula", False):
            raise ValueError(f"{label} has no one formula. Train PANEL, POLR or ENET.")
        code = grader.batch_code(batch)
        table, offset = _in_own_units(predictor, code)
        table = table.set_axis(pd.Index(grader.inputs.genes, dtype="str", name="feature")).dropna()
        # Several of the training probes may stand for one gene of another laboratory.
        same = [table.index, table["low"].round(9), table["high"].round(9)]
        table = table.groupby(same, sort=False).agg(
            {"weight": "sum", "low": "first", "high": "first"}
        )
        table = table.droplevel([1, 2])

        calibration = predictor.calibration
        if calibration is None:
            slope, grades = 1.0, predictor.estimator.classes_
            thresholds = predictor.estimator.thresholds_
        else:
            slope, grades = calibration.slope, np.flatnonzero(calibration.shares)
            thresholds = calibration.thresholds
        calls, edges = _calls_by_score(predictor, thresholds)
        edges = np.r_[-np.inf, edges - slope * offset, np.inf]
        called = pd.Index([classes[call] for call in calls], name="grade")
        # A grade that nobody has gets no probability, so it repeats a threshold.
        below = grades.searchsorted(range(len(classes) - 1), side="right")
        thresholds = np.r_[-np.inf, thresholds, np.inf][below] - slope * offset

        limits = grader.limits
        at_cutoff = np.where(np.arange(1, len(classes)) == limits.cutoff, thresholds, np.nan)
        cutoffs = {"grade or higher": classes[1:], "threshold": thresholds}
        cutoffs["rule out below"] = at_cutoff + limits.rule_out
        cutoffs["rule in above"] = at_cutoff + limits.rule_in
        return cls(
            weights=slope * table["weight"],
            bounds=table[["low", "high"]],
            thresholds=thresholds,
            symbols=grader.inputs.named[table.index],
            classes=list(classes),
            transform=grader.batches[code].transform,
            notes=[*notes, *grader.batches[code].notes()],
            cuts=pd.DataFrame({"from": edges[:-1], "to": edges[1:]}, called),
            cutoffs=pd.DataFrame(cutoffs),
        )

    @property
    def table(self) -> pd.DataFrame:
        """A row for each ``gene``, with its ``symbol``, ``weight``, ``low`` and ``high``."""
        columns = {"gene": self.weights.index, "symbol": self.symbols, "weight": self.weights}
        columns |= dict(self.bounds.items())
        return pd.DataFrame({name: np.asarray(column) for name, column in columns.items()})

    @property
    def rule(self) -> str:
        """The rule for the grade that is called, as a sentence."""
        if self.weights.empty or len(self.cuts) == 1:
            return f"The grade called is always {self._called(0.0)}."
        steps = [f"{grade} from {start:.5g}" for grade, start in self.cuts["from"][1:].items()]
        lowest = f"{self.cuts.index[0]} for a score below {self.cuts['to'].iloc[0]:.5g}"
        return f"The grade called is {lowest}, then {', then '.join(steps)}."

    @property
    def decision_rule(self) -> str:
        """The rule for ruling out and in, as a sentence; empty if the model does neither."""
        for grade, _, low, high in self.cutoffs.dropna().itertuples(index=False):
            parts = [f"ruled out at a score below {low:.5g}"] if low > -np.inf else []
            if high < np.inf:
                parts.append(f"ruled in at a score above {high:.5g}")
            if parts:
                rest = " Any other score is in the grey zone." if low < high else ""
                return f"Grade {grade} or higher is {', and '.join(parts)}.{rest}"
        return ""

    def probabilities(self, values: pd.DataFrame) -> pd.DataFrame:
        """Return ``p_<class>`` for samples (rows) whose values are on the formula's scale."""
        scores = self._needed(values).clip(*self.bounds.to_numpy().T) @ self.weights.to_numpy()
        chances = np.diff(expit(self.thresholds - scores[:, None]), prepend=0, append=1)
        columns = [f"p_{name}" for name in self.classes]
        return pd.DataFrame(chances, values.index.rename("sample"), columns)

    def worked(self, values: pd.Series, *, rounded: bool = True) -> Worked:
        """Apply the formula to one sample, step by step.

        If `rounded`, it works with five digits and with terms of three decimals, so that the
        figures on a printed page add up.
        """
        rows = self.table.set_index("gene")
        rows["value"] = self._needed(values.to_frame().T)[0]
        if rounded:
            figures = ["value", "low", "high", "weight"]
            rows[figures] = rows[figures].map(lambda figure: float(f"{figure:.5g}"))
        rows["clipped"] = rows["value"].clip(rows["low"], rows["high"])
        rows["term"] = (rows["clipped"] * rows["weight"]).round(3 if rounded else 15)
        score = float(rows["term"].sum(skipna=False))
        at_least = expit(score - self.thresholds.round(3 if rounded else 15))
        return Worked(
            rows=rows[["symbol", "value", "clipped", "weight", "term"]],
            score=score,
            at_least=at_least,
            probabilities=-np.diff(at_least, prepend=1, append=0),
            prediction=self._called(score),
        )

    def example(self, values: pd.Series) -> str:
        """Work the formula through for one sample, whose values are on the formula's scale."""
        worked = self.worked(values, rounded=False)
        lines = [self._listed(worked.rows.drop(columns="symbol")), ""]
        lines.append(f"score = sum of the terms = {worked.score:.5g}")
        for equation, above in zip(
            self._equations(f"{worked.score:.5g}"), worked.at_least, strict=True
        ):
            lines.append(f"{equation} = {1 - above:.3f}")
        chances = zip(self.classes, worked.probabilities, strict=True)
        each = ", ".join(f"{name}: {chance:z.3f}" for name, chance in chances)
        lines.append(f"The differences are each grade's probability. {each}")
        lines.append(f"The grade called is {worked.prediction}.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        lines = [self._first_step(), f"score = {SCORE}", ""]
        lines += [self._listed(self._figures()), "", *self._equations("score"), ""]
        lines += filter(None, [self.rule, self.decision_rule])
        return "\n".join(lines + [f"\nNote: {note}" for note in self.notes])

    def _repr_html_(self) -> str:
        table = self._figures().set_axis(labelled(self.symbols)).map("{:.5g}".format)
        facts = {"Values": self._first_step(), "Score": SCORE}
        steps = [*self._equations("score"), *filter(None, [self.rule, self.decision_rule])]
        return display.card("Formula", facts, table if len(table) else None, steps + self.notes)

    def _first_step(self) -> str:
        clipping = ", each held within its low and high" if "low" in self._figures() else ""
        return f"Take {SCALES[self.transform]}{clipping}."

    def _figures(self) -> pd.DataFrame:
        clips = np.isfinite(self.bounds.to_numpy()).any()
        return self.table[["weight", "low", "high"] if clips else ["weight"]]

    def _equations(self, score: str) -> list[str]:
        return [
            f"P(grade <= {name}) = 1 / (1 + exp({score} {'+' if cut < 0 else '-'} {abs(cut):.5g}))"
            for name, cut in zip(self.classes[:-1], self.thresholds, strict=True)
        ]

    def _called(self, score: float) -> Any:
        if np.isnan(score):
            return None
        return self.cuts.index.tolist()[self.cuts["to"].searchsorted(score)]

    def _needed(self, values: pd.DataFrame) -> np.ndarray:
        absent = self.weights.index.difference(values.columns)
        if len(absent):
            raise ValueError(f"The formula needs a value for {listing(absent)}.")
        return values[self.weights.index].to_numpy(float)

    def _listed(self, table: pd.DataFrame) -> str:
        table = table.set_axis(labelled(self.symbols))
        return table.to_string(float_format="{:.5g}".format) if len(table) else "(no genes)"


def signature(grader: Grader, label: str) -> pd.DataFrame:
    """Return the table of `Model.signature`."""
    weights = grader.predictor.weights
    if weights is None:
        raise ValueError(
            f"{label} has no linear score, so no one effect for each gene. Train AUTO, PANEL, POLR "
            "or ENET, or see which genes a Study's `signature` has."
        )
    grader.refuse_without_profile()
    effects = weights * grader.profile.spreads
    for step in grader.predictor.steps:
        if isinstance(step, Mappings):  # The present genes stand in for the absent ones.
            effects = np.mean([mapping.passed_on(effects) for mapping in step.each], axis=0)
    by_gene = pd.Series(effects, grader.inputs.genes).groupby(level=0).sum()
    table = grader.inputs.named.to_frame().assign(effect=by_gene).rename_axis("gene")
    return table.sort_values("effect", key=abs, ascending=False, kind="stable")


def _in_own_units(predictor: Predictor, batch: int) -> tuple[pd.DataFrame, float]:
    """Return the weights and bounds for one batch's values, and the score's constant term."""
    weights, bounds, _ = predictor.estimator.formula()
    weights, bounds = weights[predictor.places], bounds[:, predictor.places]
    origin = predictor.means[predictor.places]
    for step in predictor.steps:
        if isinstance(step, Mappings):
            mapping = step.each[batch]
            origin = mapping.means
            weights = mapping.passed_on(weights * mapping.units) / mapping.spreads
            bounds = origin + mapping.bounds * mapping.spreads
        elif isinstance(step, Standardise):
            origin = step.means[batch]
            weights = weights * step.factors[batch]
            bounds = origin + (bounds - step.centre) / step.factors[batch]
    score = predictor.to_calibrate(origin[None], np.array([batch]))[0]
    table = pd.DataFrame({"weight": weights, "low": bounds[0], "high": bounds[1]})
    return table, score - np.nansum(origin.clip(*bounds) * weights)


def _calls_by_score(predictor: Predictor, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the grades that are called as the score rises, and the scores between them.

    The call depends on the costs and on the shares of the grades, so it is found by bisection.
    """
    estimator = copy.copy(predictor.estimator)  # Of one feature, which is the score itself.
    vars(estimator).update(coef_=np.ones(1), bounds_=(-np.inf, np.inf), n_features_in_=1)

    def calls(scores: np.ndarray) -> np.ndarray:
        if predictor.calibration is None:
            return estimator.predict(scores[:, None])
        return predictor.calibrated(scores, replace(predictor.calibration, slope=1.0)).calls

    grid = np.linspace(thresholds[0] - 20, thresholds[-1] + 20, 10_000)
    called = calls(grid)
    changes = np.flatnonzero(np.diff(called))
    low, high = grid[changes], grid[changes + 1]
    for _ in range(40 if len(changes) else 0):
        middle = (low + high) / 2
        as_below = calls(middle) == called[changes]
        low, high = np.where(as_below, middle, low), np.where(as_below, high, middle)
    return called[np.r_[0, changes + 1]], low
