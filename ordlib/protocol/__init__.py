"""The thesis's protocol: an inner loop, an outer loop and repeats.

To follow it, read `comparison` for the repeats and the outer loop, and then `fitting` for the
inner loop. The other modules check the settings, handle batches, or build on those two.
"""

from ordlib.protocol.clinical import added_value
from ordlib.protocol.comparison import compare
from ordlib.protocol.permutation import permutation_test

__all__ = ["added_value", "compare", "permutation_test"]
