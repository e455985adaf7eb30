"""How good a model's calls are on samples whose grades are known."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from ordlib import measures
from ordlib._plumbing.text import counted
from ordlib.study import patients


@dataclass(frozen=True, repr=False, eq=False)
class Validation:
    """The result of `Model.evaluate`. Intervals are 95% ones, over patients.

    Attributes
    ----------
    scores : DataFrame
        A row for each measure of the graded samples: ``value``, ``low`` and ``high``.
        ``kept_accuracy`` is that of the calls left after the share ``rejection`` is declined. With
        a cutoff, ``sensitivity`` is the share of positives not ruled out, and ``specificity`` that
        of negatives not ruled in.
    confusion : DataFrame
        Counts, with the truth in the rows.
    by_grade : DataFrame
        For each true grade, its ``samples`` and their ``coverage``, from ``low`` to ``high``.
    calibration, cutoffs : DataFrame
        As those of a `Study`.
    counts : dict
        Of all labelled ``samples``: the ``graded``, those ``not_graded``, and those ``reused``
        from training or adapting, which are left out.
    notes : list of str
        The model's notes, and what was found in these samples.
    calls : DataFrame or None
        The table of `Model.predict`, with the ``truth``. A model's own `cross_validation` has none.
    """

    scores: pd.DataFrame
    confusion: pd.DataFrame
    by_grade: pd.DataFrame
    calibration: pd.DataFrame
    cutoffs: pd.DataFrame
    counts: dict[str, int]
    notes: list[str]
    calls: pd.DataFrame | None = None

    @classmethod
    def of(
        cls,
        calls: pd.DataFrame,
        truth: np.ndarray,
        groups: np.ndarray,
        costs: np.ndarray | None,
        cutoff: int,
        cross_validated: bool = False,
    ) -> Self:
        """Score a table of calls in which every sample is graded."""
        classes = calls["prediction"].cat.categories.tolist()
        called, lowest, highest = (
            calls[name].cat.codes.to_numpy(np.intp) for name in ("prediction", "lowest", "highest")
        )
        probabilities = calls[[f"p_{name}" for name in classes]].to_numpy()
        held, kept = (lowest <= truth) & (truth <= highest), ~calls["abstain"].to_numpy()

        def share(hits: Any, among: Any = None) -> tuple[float, ...]:
            return patients.proportion(np.asarray(hits), groups, among)

        rows = {
            "coverage": share(held),
            "mean_width": _mean(highest - lowest + 1, groups, len(classes)),
            "rejection": share(~kept),
            "kept_accuracy": share(called == truth, kept),
        }
        if cutoff:
            rows["sensitivity"] = share(calls["decision"] != "rule out", truth >= cutoff)
            rows["specificity"] = share(calls["decision"] != "rule in", truth < cutoff)
            rows["grey_zone"] = share(calls["decision"] == "grey zone")
        scores = patients.scores(truth, called, probabilities, groups, costs)
        scores = pd.concat([scores, pd.DataFrame(rows, patients.COLUMNS).T]).rename_axis("measure")
        by_grade = pd.DataFrame(
            [((truth == code).sum(), *share(held, truth == code)) for code in range(len(classes))],
            pd.Index(classes, name="grade"),
            ["samples", "coverage", "low", "high"],
        )
        axes = (pd.Index(classes, name=name) for name in ("truth", "prediction"))
        return cls(
            scores,
            pd.DataFrame(measures.confusion(truth, called, len(classes)), *axes),
            by_grade,
            patients.calibration(truth, probabilities),
            patients.cutoffs(truth, called, probabilities, groups, classes, cross_validated),
            {"samples": len(truth), "graded": len(truth), "not_graded": 0, "reused": 0},
            notes=[],
        )

    def __repr__(self) -> str:
        value = self.scores["value"]
        return (
            f"<Validation: {self.counts['graded']:,} of {counted(self.counts['samples'], 'sample')}"
            f" scored; accuracy {value['accuracy']:.0%}; coverage {value['coverage']:.0%}; "
            f"{counted(len(self.notes), 'note')}>"
        )


def p_rising(
    truth: np.ndarray,
    scores: np.ndarray,
    groups: np.ndarray,
    batches: np.ndarray | None = None,
    *,
    overlap: float = 1,
) -> float:
    """Return the one-sided p that patients' scores rise with their grades, within batches.

    In cross-validation each of two patients helps to predict the other. That doubles the variance
    of the correlation under chance, which an `overlap` of 2 allows for.
    """
    table = pd.DataFrame({"truth": truth, "score": scores}, dtype=float)
    strata = np.zeros(len(truth)) if batches is None else batches
    first, second = (
        (table - table.groupby(strata).transform("mean")).groupby(groups).mean().T.values
    )
    freedom, scale = len(first) - len(set(strata)) - 1, np.sqrt(first @ first * (second @ second))
    if freedom < 1 or scale < 1e-12:
        return 0.5
    r = first @ second / scale
    return float(stdtr(freedom, -r * np.sqrt(freedom / overlap / max(1 - r**2, 1e-12))))


def _mean(widths: np.ndarray, groups: np.ndarray, most: int) -> tuple[float, ...]:
    mean = widths.mean()
    if (n := len(excess := pd.Series(widths - mean).groupby(groups).sum())) < 2:
        return mean, 1, most
    half = stdtrit(n - 1, 0.975) * excess.std() * np.sqrt(n) / len(widths)
    return mean, max(mean - half, 1), min(mean + half, most)
