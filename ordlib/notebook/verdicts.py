"""Verdicts on claims: each stands under its evidence, and a notebook's last cell gathers them."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import pandas as pd

from ordlib.notebook.prose import say, text

_VERDICTS = {True: "Holds", False: "Does not hold", None: "Cannot tell"}
# By claim, so that a cell that is run again replaces its verdict.
found: dict[str, str] = {}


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
    found[claim] = _VERDICTS[None if agrees is None else bool(agrees)]
    if isinstance(evidence, Mapping | pd.Series):
        figures = (f"{_name(key)}: {_figure(value, digits)}" for key, value in evidence.items())
        evidence = "; ".join(figures)
    elif isinstance(evidence, Real):
        evidence = _figure(evidence, digits)
    elif not isinstance(evidence, str):
        raise ValueError("Give a sentence or named figures as evidence, and display a table above.")
    grounds = f"\n>\n> {evidence.rstrip('.')}." if evidence else ""
    say(f"> **{found[claim]}:** {claim.rstrip('.')}.{grounds}")


def findings() -> None:
    """Show every verdict so far, as one table."""
    rows = (f"| {claim.replace('|', '&#124;')} | {verdict} |" for claim, verdict in found.items())
    say("\n".join(["| Claim | Verdict |", "|:--|:--|", *rows]))


def _name(key: Any) -> str:
    return text(", ".join(map(str, key)) if isinstance(key, tuple) else key)


def _figure(value: Any, digits: int) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:z.{digits}f}"
    return text(value)
