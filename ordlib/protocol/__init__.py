"""The thesis's protocol: an inner loop, an outer loop and repeats."""

from ordlib.protocol.clinical import added_value
from ordlib.protocol.comparison import compare
from ordlib.protocol.permutation import permutation_test

__all__ = ["added_value", "compare", "permutation_test"]
