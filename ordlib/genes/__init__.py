"""Symbols for feature ids, and the same genes under other ids. ``docs/genes.md`` has the rules."""

from ordlib.genes.matching import describe, match
from ordlib.genes.naming import (
    PLATFORMS,
    are_entrez,
    are_positions,
    labelled,
    platform_name,
    single,
    symbols,
)

__all__ = [
    "PLATFORMS",
    "are_entrez",
    "are_positions",
    "describe",
    "labelled",
    "match",
    "platform_name",
    "single",
    "symbols",
]
