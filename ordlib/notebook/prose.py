"""Sentences computed from results, in which users' text stays text."""

from collections.abc import Iterable
from typing import Any

from IPython.display import display

from ordlib._plumbing.display import MARKDOWN_ESCAPES


def say(markdown: str) -> None:
    """Show Markdown as a cell's output. nbval compares its text."""
    display({"text/markdown": markdown, "text/plain": markdown}, raw=True)


def text(value: Any) -> str:
    """Escape a name or message for `say`.

    Examples
    --------
    >>> text("<b>x")
    '&#60;b&#62;x'
    """
    return str(value).translate(MARKDOWN_ESCAPES)


def listed(values: Iterable[Any], empty: str = "none") -> str:
    """Join names as a sentence would, escaped for `say`.

    Examples
    --------
    >>> listed(["NB", "SVM", "OPC"])
    'NB, SVM and OPC'
    """
    *others, last = [text(value) for value in values] or [empty]
    return f"{', '.join(others)} and {last}" if others else last
