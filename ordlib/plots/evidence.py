"""Pictures of `ordlib.validate`'s evidence: a forest plot, and Kaplan-Meier curves."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter

from ordlib._plumbing.text import listing
from ordlib.plots.style import AVERAGE_MISS, CHANCE, short_names

if TYPE_CHECKING:
    from ordlib.model import Evidence

_HALVES = {"lower": "#0072B2", "higher": "#D55E00"}
_INK = "#33557A"
#: By how a quantity's name begins: the value of no effect, or of perfect calibration.
_REFERENCES = {"concordance minus": 0, "concordance": 0.5, "hazard": 1, "calibration": 1}


def forest(
    evidence: Evidence | pd.DataFrame, quantity: str = "concordance", ax: Axes | None = None
) -> Axes:
    """Draw each cohort's estimate and 95% interval, above a diamond for their summary.

    Parameters
    ----------
    evidence : Evidence or pandas.DataFrame
        From `ordlib.validate`, or its table.
    quantity : str
        One of those in its table, such as ``"concordance minus GGI"``.
    ax : matplotlib.axes.Axes, optional
        Where to draw.
    """
    table = evidence if isinstance(evidence, pd.DataFrame) else evidence.table
    quantities = table.index.unique("quantity")
    if quantity not in quantities:
        raise ValueError(f"There is no '{quantity}'. Give one of {listing(quantities, 40)}.")
    table = table.xs(quantity, level="quantity")
    if len(table) == 2:  # The summary of one cohort is that cohort.
        table = table.iloc[:1]
    ax = ax or plt.subplots(figsize=(6.2, 0.8 + 0.3 * len(table)))[1]
    rows = np.arange(len(table))
    value, low, high = table.to_numpy().T
    ax.hlines(rows[:-1], low[:-1], high[:-1], _INK)
    ax.plot(value[:-1], rows[:-1], "s", color=_INK, markersize=5)
    corners = [low[-1], value[-1], high[-1], value[-1]]
    ax.fill(corners, rows[-1] + np.array([0, 0.3, 0, -0.3]), color="black")
    references = [level for start, level in _REFERENCES.items() if quantity.startswith(start)]
    if references:
        ax.axvline(references[0], **CHANCE)
    if quantity.startswith("hazard ratio"):
        ax.set_xscale("log")
        left, right = ax.get_xlim()
        steps = (1, 1.5, 2, 3, 5, 7) if right < 20 * left else (1, 3)
        ax.xaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:g}")
        ax.minorticks_off()
    digits = 3 if quantity.startswith("concordance minus") else 2
    spelt = table.map(f"{{:z.{digits}f}}".format).apply(lambda row: "{} ({} to {})".format(*row), 1)
    figures = ax.secondary_yaxis("right")
    figures.set_ticks(rows, spelt.where(table["value"].notna(), "no estimate"))
    ax.set_yticks(rows, short_names(table.index))
    for axes, side in [(ax, "left"), (figures, "right")]:
        axes.tick_params(axis="y", length=0)
        axes.spines[side].set_visible(False)
    title = AVERAGE_MISS if quantity == "amae" else quantity[0].upper() + quantity[1:]
    ax.set(xlabel=f"{title}, with its 95% interval", ylim=(len(table) - 0.4, -0.6))
    return ax


def survival(evidence: Evidence) -> Figure:
    """Draw each cohort's Kaplan-Meier curves of the middle grades, split at their median score.

    A tick is a censored time. Under each panel are the numbers of patients at risk.

    Raises
    ------
    ValueError
        If there is no follow-up.
    """
    if evidence.follow_up is None or evidence.follow_up.empty:
        raise ValueError("There is no follow-up to draw. Give `validate` a time and an event.")
    cohorts = evidence.follow_up.groupby(level="cohort", sort=False)
    n_columns = min(len(cohorts), 2)
    n_rows = -(-len(cohorts) // n_columns)
    figure = plt.figure(figsize=(1.8 + 2.6 * n_columns, 3.1 * n_rows), layout="constrained")
    for place, (name, patients) in enumerate(cohorts, start=1):
        ax = figure.add_subplot(n_rows, n_columns, place)
        middle = patients[patients["half"] != ""]
        grades = ", ".join(map(str, middle["grade"].sort_values().unique()))
        _kaplan_meier(ax, middle)
        ax.set_title(
            f"{short_names([name])[0]}: {f'grade {grades}' if grades else 'no middle grade'}"
        )
    return figure


def _kaplan_meier(ax: Axes, patients: pd.DataFrame) -> None:
    from statsmodels.duration.survfunc import SurvfuncRight  # Slow to import.

    if patients.empty:
        ax.set_axis_off()
        return
    end = patients["time"].max()
    ticks = [tick for tick in MaxNLocator(6).tick_values(0, end) if 0 <= tick <= end]
    below = partial(ax.annotate, xycoords=("data", "axes fraction"), textcoords="offset points")
    for line, (half, colour) in enumerate(_HALVES.items()):
        own = patients[patients["half"] == half]
        if own.empty:
            continue
        curve = SurvfuncRight(own["time"].to_numpy(), own["event"].to_numpy())
        times = np.append(0, curve.surv_times)
        free = np.append(1, curve.surv_prob)
        steps = [*times, own["time"].max()], [*free, free[-1]]
        ax.step(*steps, where="post", color=colour, label=f"{half} score")
        censored = own.loc[own["event"] == 0, "time"]
        ax.plot(censored, free[times.searchsorted(censored, "right") - 1], "|", color=colour, ms=4)
        for tick in ticks:
            at_risk = str((own["time"] >= tick).sum())
            below(at_risk, (tick, 0), (0, -56 - 12 * line), color=colour, ha="center")
    below("At risk", (0, 0), (-8, -44))
    ax.legend()
    ax.set(xlabel="Time, in the sheet's unit", ylabel="Free of the event", xticks=ticks)
    ax.set_ylim(0, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
