"""The long text of the users' reports, from Jinja templates in which users' text stays text."""

import re
from collections.abc import Iterable
from functools import cache
from types import SimpleNamespace
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from ordlib._plumbing.text import counted
from ordlib.model.grader import SHIFTED
from ordlib.notebook.prose import text

DO_NOT_RELY = "Do not rely on this model"
_EMPTY = "\0"
_NO_VALUE = "\N{EN DASH}"


def render(notebook: str, block: str, facts: dict[str, Any], plain: bool = False) -> str:
    """Return a macro of a notebook's template as Markdown or, with `plain`, as text for a file."""
    template = environment(plain).get_template(f"{notebook}.md")
    written = str(getattr(template.make_module(facts), block)())
    written = re.sub(r"\n{3,}", "\n\n", _without_gaps(written)).strip()
    if not plain:
        return written
    unwrapped = re.sub(r"(?<!\n)\n(?!\n|- |\|)", " ", written)
    return re.sub(r'\*\*|<span class="id">|</span>', "", unwrapped)


@cache
def environment(plain: bool = False) -> jinja2.Environment:
    """Return Jinja, set to escape every value for Markdown unless the result is to be plain."""
    made = jinja2.Environment(
        loader=jinja2.PackageLoader("ordlib.notebook"),
        autoescape=True,  # So that a macro's result is Markup, and is not escaped again.
        finalize=lambda value: Markup(_written(value, plain)),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"pct": percent, "num": number, "p": p_value, "span": _span, "and": _and}
    made.filters["counted"], made.globals["SHIFTED"] = counted, SHIFTED
    made.globals |= {"against_chance": against_chance, "untrusted": untrusted}
    return made


def percent(share: float | None) -> str:
    """Write a share as a percentage, which is 0% or 100% only if it really is.

    Examples
    --------
    >>> percent(0.526), percent(0.998), percent(1)
    ('53%', '>99%', '100%')
    """
    if share is None or pd.isna(share):
        return _NO_VALUE
    share = round(share, 9)
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def number(value: float | None, digits: int = 2) -> str:
    """Write a number with so many decimals. Noise in its last bits cannot tip a half."""
    return _NO_VALUE if value is None or pd.isna(value) else f"{round(value, 9):z,.{digits}f}"


def p_value(p: float | None, name: str = "p") -> str:
    """Write a p-value, which is never 0.

    Examples
    --------
    >>> p_value(1e-9), p_value(0.0496), p_value(0.31), p_value(0.02, name="")
    ('p < 0.001', 'p = 0.0496', 'p = 0.31', '0.020')
    """
    if p is None or pd.isna(p):
        return _NO_VALUE
    if p < 0.001:
        return f"{name} < 0.001".strip()
    digits = 3 if 0.0495 <= p < 0.05 else 2
    return f"{name} = {p:#.{digits}g}".removeprefix(" = ")


def against_chance(confusion: pd.DataFrame) -> SimpleNamespace:
    """Return what the best constant answer scores on these samples, and where the calls fell."""
    counts = confusion.to_numpy(float)
    sizes, places = counts.sum(1), np.arange(len(counts))
    distances = abs(places - places[:, None])
    return SimpleNamespace(
        accuracy=sizes.max() / sizes.sum(),
        balanced_accuracy=1 / np.count_nonzero(sizes),
        amae=distances[sizes > 0].mean(0).min(),
        far=counts[distances > 1].sum() / sizes.sum(),
        never=confusion.index[(sizes > 0) & (counts.sum(0) == 0)].tolist(),
    )


def untrusted(model: Any) -> bool:
    """Tell whether a model failed a test against chance: its own, or that of its study."""
    doubted = any(note.startswith(DO_NOT_RELY) for note in model.notes)
    return doubted or not model.out_of_fold.get("p_chance", 0) < 0.05


def _span(low: float, high: float) -> str:
    return (
        _NO_VALUE if pd.isna(low) else f"{number(100 * low, 0)}\N{EN DASH}{number(100 * high, 0)}%"
    )


def _and(values: Iterable[Any], form: str = "{}") -> str:
    *others, last = [form.format(value) for value in values] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def _written(value: Any, plain: bool) -> str:
    if isinstance(value, Markup):
        return str(value).strip() or _EMPTY
    # Markdown would also make a link of an address.
    return (str(value) if plain else text(value).replace("://", "&#58;//")) or _EMPTY


def _without_gaps(written: str) -> str:
    """Drop the lines that hold only an empty value, so that they end no paragraph or list."""
    return re.sub(f"(?m)^{_EMPTY}\n|{_EMPTY}", "", written)
