"""The short HTML form in which a result shows itself, and text that is safe in Markdown."""

from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

from ordlib.notes import cautions

if TYPE_CHECKING:  # The command line needs only `escaped`.
    import pandas as pd

# Markdown, HTML and MathJax each give some of these a meaning.
_ESCAPES = {ord(character): f"&#{ord(character)};" for character in "\\`*_[]<>&|~#!"}
# MathJax reads the page after entities are resolved, but never across an element.
_ESCAPES |= {ord("$"): "<span>&#36;</span>", ord("\n"): " ", ord("\r"): " "}


def escaped(value: Any) -> str:
    """Escape a name or message, so that Markdown shows it as it is.

    Examples
    --------
    >>> escaped("<b>x")
    '&#60;b&#62;x'
    """
    return str(value).translate(_ESCAPES).replace("://", "&#58;//")  # An address would be a link.


def card(
    title: str,
    facts: Mapping[str, Any] | None = None,
    table: "pd.DataFrame | None" = None,
    notes: Iterable[str] = (),
) -> str:
    """Return a title, the cautions, named facts, a table and the other notes. Text stays text."""
    notes = list(notes)
    hazards = cautions(notes)
    parts = [f"<p><strong>{escape(title)}</strong></p>"]
    parts += [f"<p><strong>Caution:</strong> {escape(note)}</p>" for note in hazards]
    parts.append(_items(f"{name}: {value}" for name, value in (facts or {}).items()))
    if table is not None:
        parts.append(table.to_html(border=0, na_rep="", float_format="{:.3g}".format))
    parts.append(_items(note for note in notes if note not in hazards))
    # MathJax would read the text between two dollar signs as a formula, but never across elements.
    body = "\n".join(filter(None, parts)).replace("$", "<span>$</span>")
    return f'<div class="ordlib tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _items(sentences: Iterable[str]) -> str:
    items = "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences)
    return f"<ul>{items}</ul>" if items else ""
