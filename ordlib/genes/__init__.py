"""Symbols for feature ids, and the same genes under other ids. ``docs/genes.md`` has the rules."""

from ordlib.genes.matching import describe, match
from ordlib.genes.naming import PLATFORMS, platform_name, single, symbols

__all__ = ["PLATFORMS", "describe", "match", "platform_name", "single", "symbols"]
