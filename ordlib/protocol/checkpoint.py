"""Finished tasks on disk, under a key that changes with the data and the settings."""

import contextlib
import hashlib
import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import joblib
import numpy as np

from ordlib._plumbing import archive, parallel
from ordlib.protocol.experiment import Arrays, Experiment


def describe(value: Any, exactly: bool = False) -> Any:
    """Return a setting as plain values. With `exactly`, code and opaque objects are hashed too."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(key): describe(item, exactly) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item, exactly) for item in value]
    if hasattr(value, "get_params") and not isinstance(value, type):
        parameters = describe(value.get_params(deep=False), exactly)
        return {"estimator": describe(type(value), exactly), "parameters": parameters}
    name = getattr(value, "__name__", type(value).__name__)
    return [name, _contents(value)] if exactly else name


def _contents(value: Any) -> Any:
    """Describe by bytecode what a notebook may redefine under the same name."""
    if isinstance(value, type):
        methods = inspect.getmembers(value, inspect.isfunction)
        return [_contents(method.__code__) for _, method in methods]
    if isinstance(value, FunctionType):
        captured = [cell.cell_contents for cell in value.__closure__ or ()]
        named = [value.__globals__.get(name) for name in value.__code__.co_names]
        plain = [item for item in named if isinstance(item, str | int | float | np.ndarray)]
        inputs = [value.__defaults__, value.__kwdefaults__, plain]
        inputs += [item for item in captured if item is not value]
        return describe([value.__code__, inputs], exactly=True)
    if isinstance(value, CodeType):
        return [value.co_code.hex(), describe([value.co_consts, value.co_names], exactly=True)]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else joblib.hash(value)


def resume(
    task: Callable[[int, Experiment], Arrays],
    numbers: Iterable[int],
    experiment: Experiment,
    folder: str | os.PathLike[str] | None,
    identity: Any,
    **where: Any,
) -> list[Arrays]:
    """Run the numbered tasks that `folder` does not hold yet, and keep each as it finishes.

    `identity` is whatever the results depend on beside the experiment's settings.
    """
    if not folder:
        return parallel.run(task, numbers, experiment, **where)
    key = [identity, experiment.settings(), archive.versions()]
    digest = hashlib.sha256(archive.to_json(describe(key, exactly=True)).encode()).hexdigest()
    home = Path(folder).expanduser() / digest[:24]
    home.mkdir(parents=True, exist_ok=True)
    results, numbers = {}, list(numbers)
    for number in numbers:
        with contextlib.suppress(FileNotFoundError, ValueError):  # A damaged one is done again.
            results[number] = archive.read(home / f"{number}.zip", "checkpoint")[1]

    def keep(number: int, arrays: Arrays) -> None:
        archive.write(home / f"{number}.zip", "checkpoint", {}, arrays)
        results[number] = arrays

    missing = [number for number in numbers if number not in results]
    parallel.run(task, missing, experiment, done=keep, **where)
    return [results[number] for number in numbers]
