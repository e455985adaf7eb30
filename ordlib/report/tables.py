"""A result's table as a reader wants it: plain headings, and each interval under its estimate."""

from collections.abc import Iterable
from typing import Any, cast

import pandas as pd
from IPython.display import HTML
from markupsafe import escape
from pandas.api.types import is_bool, is_integer

from ordlib._plumbing.text import text
from ordlib.report import words

HEADINGS = words.MEASURES | {
    "adjusted_p": "p, adjusted",
    "at_home": "at home",
    "auroc": "AUROC",
    "concordance": "pairs put in the right order",
    "coverage": "range held the truth",
    "grey_zone": "in the grey zone",
    "kept_accuracy": "accuracy of the calls kept",
    "mean_width": "grades in a range",
    "npv": "NPV",
    "p_holm": "p, adjusted",
    "ppv": "PPV",
    "prediction": "call",
    "rejection": "abstained on",
    "selected": "training sets that chose it",
    "truth": "recorded grade",
    "value": "estimate",
}
#: Columns and rows of these names are written as percentages.
SHARES = {
    *("accuracy", "balanced_accuracy", "kept_accuracy", "concordance", "coverage", "rejection"),
    *("sensitivity", "specificity", "ppv", "npv", "grey_zone", "selected", "probability"),
}
_P_VALUES = {"p", "p_holm", "adjusted_p"}
_CLASSES = "dataframe tex2jax_ignore mathjax_ignore"  # So that "$" starts no formula.


def table(
    frame: pd.DataFrame, *, digits: int | str = 2, percent: Iterable[str] = (), **headings: str
) -> HTML:
    """Show a table as the reports do. Users' text stays text.

    Measures get their plain names, and shares become percentages. An interval goes under its
    estimate: ``x_low`` and ``x_high`` under ``x``; ``low`` and ``high``, or ``lower`` and
    ``upper``, under the column before them.

    Parameters
    ----------
    frame : DataFrame
        A named index is shown as the first columns. If the axis of the columns has a name too, they
        are shown as they are.
    digits : int or str
        The decimals of each number, or a format such as ``".4g"``.
    percent : list of str
        Further columns to write as percentages.
    **headings
        Headings of your own, by column.

    Examples
    --------
    >>> scores = pd.DataFrame({"coverage": [0.9], "low": [0.8], "high": [0.95]})
    >>> "Range held the truth" in table(scores).data and "90%" in table(scores).data
    True
    """
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    # Under a name of their own, the columns are users' words, such as the grades "low" and "high".
    names = ["" if frame.columns.name else str(name) for name in frame]
    shares = SHARES | set(percent)
    intervals = _intervals(names)
    bounds = [place for pair in intervals.values() for place in pair]
    shown = [place for place in range(len(names)) if place not in bounds]
    sides = ["right" if dtype.kind in "fiu" else "left" for dtype in frame.dtypes]

    def line(tag: str, cells: Iterable[str]) -> str:
        aligned = zip([sides[place] for place in shown], cells, strict=True)
        parts = (f'<{tag} style="text-align:{side}">{cell}</{tag}>' for side, cell in aligned)
        return f"<tr>{''.join(parts)}</tr>"

    def written(row: tuple[Any, ...], place: int, name: str) -> str:
        value = row[place]
        if name == "measure" or isinstance(value, str) or sides[place] == "left":
            return escape(_heading(value) if name == "measure" else _label(value))
        if name in shares or (names[0] == "measure" and row[0] in shares):
            return escape(words.percent(value))
        return escape(words.p_value(value, "") if name in _P_VALUES else _number(value, digits))

    def cell(row: tuple[Any, ...], place: int) -> str:
        estimate = written(row, place, names[place])
        if place not in intervals or pd.isna(row[place]):
            return estimate
        low, high = (written(row, bound, names[place]) for bound in intervals[place])
        # A dash is narrow enough for a phone, but would be misread beside a sign.
        unsigned = low[0].isdigit() and high[0].isdigit()
        span = f"{low.rstrip('%')}\N{EN DASH}{high}" if unsigned else f"{low} to {high}"
        return f"{estimate}<br><small>{span}</small>"

    titles = [headings.get(names[at]) or _heading(names[at]) or frame.columns[at] for at in shown]
    rows = frame.itertuples(index=False, name=None)
    body = "\n".join(line("td", [cell(row, place) for place in shown]) for row in rows)
    head = f"<thead>{line('th', map(escape, titles))}</thead>"
    return HTML(f'<table class="{_CLASSES}">\n{head}\n<tbody>\n{body}\n</tbody></table>')


def classifiers(labels: Iterable[str]) -> pd.DataFrame:
    """Return the name of each built-in classifier among these, and what it does."""
    known = {label: words.CLASSIFIERS[label] for label in labels if label in words.CLASSIFIERS}
    key = pd.DataFrame.from_dict(known, "index", columns=["classifier", "what it does"])
    return key.rename_axis("label")


def _intervals(names: list[str]) -> dict[int, tuple[int, int]]:
    """Return the places of each interval's bounds, by the place of its estimate."""
    found = {}
    for place, name in enumerate(names):
        if f"{name}_low" in names and f"{name}_high" in names:
            found[place] = names.index(f"{name}_low"), names.index(f"{name}_high")
        elif names[place + 1 : place + 3] in (["low", "high"], ["lower", "upper"]):
            found[place] = place + 1, place + 2
    return found


def _heading(name: str) -> str:
    heading = HEADINGS.get(name, name)
    return heading if name in _P_VALUES else words.capital(heading)


def _label(value: Any) -> str:
    return {"True": "yes", "False": "no"}[str(value)] if is_bool(value) else text(value)


def _number(value: float, digits: int | str) -> str:
    if isinstance(digits, str) and pd.notna(value):
        return format(value, digits)
    return words.number(value, 0 if is_integer(value) else cast(int, digits))
