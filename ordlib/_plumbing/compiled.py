"""How the library compiles its solvers."""

from numba import njit

# Numba caches beside the source, or in the user's cache folder where that is read-only.
compiled = njit(cache=True, nogil=True, error_model="numpy")

# For dot products and the like: sums may be reordered, so that they vectorise.
compiled_sum = njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}
)

# For polynomials: a product and a sum may be fused, but nothing is reordered.
compiled_fused = njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
