"""How the library compiles its solvers, and when their cached code is out of date."""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit


def sources(file: Path) -> dict[Path, bytes]:
    """Return the text of a file and of the neighbours that it imports, directly or not."""
    found, waiting = {}, [file]
    for path in waiting:
        if path not in found and path.exists():
            found[path] = path.read_bytes()
            imports = b" ".join(re.findall(rb"\nfrom ordlib(.*)", found[path])).decode()
            waiting += [path.with_name(f"{word}.py") for word in re.findall(r"\w+", imports)]
    return found


def _compile(function: Callable[..., Any], fastmath: Any = False) -> Any:
    jit = partial(njit, nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)
    try:
        dispatcher: Any = jit(cache=True)(function)
    except RuntimeError:  # No folder can be written, so each process compiles anew.
        return jit()(function)
    # Numba watches the function's own file alone, though it copies in callees and constants.
    # Its stamp is private. Without that, a cache could be stale, so there is none.
    index: Any = getattr(getattr(dispatcher, "_cache", None), "_cache_file", None)
    if not hasattr(index, "_source_stamp"):
        return jit()(function)
    texts = [*sources(Path(inspect.getfile(function))).values(), Path(__file__).read_bytes()]
    index._source_stamp = hashlib.sha256(b"".join(texts)).digest()
    return dispatcher


compiled = _compile

# For dot products and the like: sums may be reordered, so that they vectorise.
compiled_sum = partial(_compile, fastmath={"reassoc", "contract", "nsz"})

# For polynomials: a product and a sum may be fused, but nothing is reordered.
compiled_fused = partial(_compile, fastmath={"contract"})
