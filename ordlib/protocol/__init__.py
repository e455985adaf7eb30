"""The thesis's protocol: an inner loop, an outer loop and repeats."""

from ordlib.protocol.comparison import compare
from ordlib.protocol.permutation import permutation_test

__all__ = ["compare", "permutation_test"]
