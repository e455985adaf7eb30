"""The one way in which the library compiles a function."""

from numba import njit

__all__ = ["compiled", "compiled_sum"]

# Numba caches beside the source, or in the user's cache folder where that is read-only.
compiled = njit(cache=True, nogil=True, error_model="numpy")

# For dot products and the like: sums may be reordered, so that they vectorise.
compiled_sum = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
)
