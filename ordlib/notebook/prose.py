"""Sentences computed from results, and verdicts on claims. Users' text stays text in them."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import pandas as pd
from IPython.display import display

from ordlib._plumbing.display import escaped

_WORDS = {True: "Holds", False: "Does not hold", None: "Cannot tell"}
#: By claim, so that a cell that is run again replaces its verdict.
verdicts: dict[str, str] = {}


def say(markdown: str) -> None:
    """Show Markdown as a cell's output. nbval compares its text."""
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)


def listed(values: Iterable[Any], empty: str = "none") -> str:
    """Join names as a sentence would, escaped for `say`.

    Examples
    --------
    >>> listed(["NB", "SVM", "OPC"])
    'NB, SVM and OPC'
    """
    return escaped(joined(list(values) or [empty]))


def joined(values: Iterable[Any], form: str = "{}") -> str:
    """Write each value in a form, and join them as a sentence would: "a, b and c"."""
    *others, last = [form.format(value) for value in values] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def finding(claim: str, *, agrees: Any, evidence: Any = "", digits: int = 2) -> None:
    """Show the verdict on a claim, and keep it for `findings`.

    Parameters
    ----------
    claim : str
        One sentence of Markdown, with no full stop.
    agrees : bool or None
        Whether the results bear the claim out. None if they cannot tell.
    evidence : str, number, mapping or pandas.Series
        A sentence of Markdown, or the figures that the verdict rests on, by name.
    digits : int
        The decimals shown of each figure.
    """
    verdicts[claim] = _WORDS[None if agrees is None else bool(agrees)]
    if isinstance(evidence, Mapping | pd.Series):
        figures = (f"{_name(key)}: {_figure(value, digits)}" for key, value in evidence.items())
        evidence = "; ".join(figures)
    elif isinstance(evidence, Real):
        evidence = _figure(evidence, digits)
    elif not isinstance(evidence, str):
        raise ValueError("Give a sentence or named figures as evidence, and display a table above.")
    grounds = f"\n>\n> {evidence.rstrip('.')}." if evidence else ""
    say(f"> **{verdicts[claim]}:** {claim.rstrip('.')}.{grounds}")


def findings() -> None:
    """Show every verdict so far, as one table."""
    rows = (f"| {claim.replace('|', '&#124;')} | {word} |" for claim, word in verdicts.items())
    say("\n".join(["| Claim | Verdict |", "|:--|:--|", *rows]))


def _name(key: Any) -> str:
    return escaped(", ".join(map(str, key)) if isinstance(key, tuple) else key)


def _figure(value: Any, digits: int) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:z.{digits}f}"
    return escaped(value)
