"""Running an experiment's tasks, and keeping each under a key of its data, settings and code."""

import contextlib
import csv
import hashlib
import io
import os
import re
import site
import sys
import sysconfig
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ordlib._plumbing import archive, parallel
from ordlib.protocol.experiment import Experiment
from ordlib.ranking import rank

Arrays = dict[str, np.ndarray]

_LIBRARY = Path(__file__).parents[1]
# Read now, since a kernel goes on running this code after the files change.
_SOURCE = hashlib.sha256(b"".join(map(Path.read_bytes, sorted(_LIBRARY.rglob("*.py"))))).digest()
# Where the code lies that its version, or its files, can stand for.
_PACKAGES = *site.getsitepackages(), site.getusersitepackages()
_INSTALLED = f"{_LIBRARY}{os.sep}", sysconfig.get_path("stdlib"), *_PACKAGES
# What Python keeps in a class for itself.
_BOOKKEEPING = {
    "__annotate_func__",
    "__annotations_cache__",
    "__dict__",
    "__firstlineno__",
    "__slotnames__",
    "__weakref__",
    "_abc_impl",
}


def run_tasks(
    title: str,
    task: Callable[[int, Experiment], Arrays],
    n_tasks: int,
    experiment: Experiment,
    n_jobs: int,
    scheduler: str | None,
    checkpoint: str | os.PathLike[str] | None,
    progress: bool,
) -> list[Arrays]:
    """Return the result of each numbered task. Only those not in the checkpoint are run."""
    experiment.check_memory(parallel.local_workers(n_jobs, n_tasks, scheduler))
    results = {}
    folder = None
    key = _key([task, experiment.fingerprint, experiment.settings()]) if checkpoint else None
    if checkpoint and key:
        folder = Path(checkpoint).expanduser() / key
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(n_tasks):
            with contextlib.suppress(FileNotFoundError, ValueError):  # A damaged one is done again.
                results[number] = archive.read(folder / f"{number}.zip", "checkpoint")[1]
    if results and progress:
        print(f"{title}: {len(results)} of {n_tasks} came from the checkpoint.", file=sys.stderr)

    def keep(number: int, arrays: Arrays) -> None:
        results[number] = arrays
        if folder:
            archive.write(folder / f"{number}.zip", "checkpoint", {}, arrays)

    missing = [number for number in range(n_tasks) if number not in results]
    bar = title if progress else None
    with parallel.announcing_compilation(progress):
        rank([[0.0], [1.0]], [0, 1])  # One solver compiles here, where it is noticed.
        parallel.run(
            task, missing, experiment, n_jobs=n_jobs, scheduler=scheduler, progress=bar, done=keep
        )
    return [results[number] for number in range(n_tasks)]


def _key(identity: Any) -> str | None:
    """Hash a value, with all of the user's code and data that it reaches, and ordlib's source."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [one for name, one in list(sys.modules.items()) if name not in registered and _own(name)]
    stream = io.BytesIO()
    contents = _Contents(stream)
    try:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
        contents.dump(identity)
    except Exception as error:  # A user's object may refuse in any way.
        warnings.warn(
            "The checkpoint is not used, since a classifier, ranking or measure of yours holds "
            f"something whose changes cannot be noticed ({error}).",
            stacklevel=4,
        )
        return None
    finally:
        for module in own:
            with contextlib.suppress(ValueError):
                cloudpickle.unregister_pickle_by_value(module)
    parts = _SOURCE, stream.getvalue(), archive.to_json(contents.versions).encode()
    return hashlib.sha256(b"".join(parts)).hexdigest()[:24]


def _own(name: str) -> bool:
    """Tell whether a module is the user's, which may be edited under the same name and version."""
    module = sys.modules.get(name)
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    file = vars(module).get("__file__")
    if name == "__main__":
        return True
    package = name.partition(".")[0]
    if package in {"cloudpickle", *sys.stdlib_module_names}:  # The pickler cannot pickle itself.
        return False
    if not isinstance(file, str) or file.startswith(_INSTALLED):
        return False
    return not any(file.startswith(_installed_in(folder)) for folder in sys.path)


@cache
def _installed_in(folder: str) -> tuple[str, ...]:
    """Return the packages that an installer put in a folder, as ``pip install --target`` does."""
    if str(folder).startswith(_INSTALLED):
        return ()
    names = set()
    for record in Path(folder).glob("*.dist-info/RECORD"):
        files = [row[0] for row in csv.reader(record.read_text("utf-8").splitlines()) if row]
        names |= {re.sub("/.*", "/", file).replace("/", os.sep) for file in files}
    return tuple(f"{Path(folder).absolute()}{os.sep}{name}" for name in names)


class _Contents(cloudpickle.Pickler):
    """Writes what cloudpickle would send to a worker, less what differs between two kernels."""

    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream)
        self.versions = archive.versions()  # Gains those of the packages that it meets.

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # Or it would matter which equal strings are one object.
            return value.encode(errors="surrogatepass")
        return sorted(value, key=repr) if type(value) in (set, frozenset) else None

    def reducer_override(self, value: Any) -> Any:
        # Nothing is ever unpickled, so `id` merely carries what is to be hashed.
        if isinstance(value, CodeType) and value.co_filename:
            return id, (value.replace(co_filename="", co_firstlineno=1),)
        if hasattr(type(value), "cache_info"):  # functools.cache would give only its name.
            return id, (value.__wrapped__,)
        if isinstance(value, type) and (_own(value.__module__) or "<" in value.__qualname__):
            members = {name: one for name, one in vars(value).items() if name not in _BOOKKEEPING}
            return id, (value.__qualname__, value.__bases__), members
        if isinstance(value, type | FunctionType | ModuleType):
            package = str(getattr(value, "__module__", value.__name__)).partition(".")[0]
            self.versions[package] = str(getattr(sys.modules.get(package), "__version__", ""))
        return super().reducer_override(value)
