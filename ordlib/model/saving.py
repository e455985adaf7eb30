"""Fitted state as JSON and arrays, and back. Nothing in a file is ever run."""

from collections.abc import Iterable
from types import ModuleType
from typing import Any

import numpy as np

from ordlib import classifiers
from ordlib._plumbing.archive import Refusal
from ordlib._plumbing.text import listing

Trusted = str | type | Iterable[str | type]


def pack(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return a value as JSON data, having moved its arrays to `arrays`, under `name`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}  # JSON has no infinity.
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [pack(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {"fields": {key: pack(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    if hasattr(value, "fit"):
        return _pack_estimator(value, name, arrays)
    if (array := np.asarray(value)).dtype.kind not in "biuf":
        raise ValueError(f"This model cannot be saved: {name} is a {type(value).__name__}.")
    arrays[name] = array
    return {"array": name}


def unpack(data: Any, arrays: dict[str, np.ndarray], trusted: Trusted = ()) -> Any:
    """Return the value that `pack` was given, with lists for tuples.

    An estimator that is not built in is rebuilt only from the types in `trusted`.
    """
    if isinstance(data, list):
        return [unpack(item, arrays, trusted) for item in data]
    if not isinstance(data, dict):
        return data
    if "float" in data:
        return float(data["float"])
    if "array" in data:
        return arrays[data["array"]]
    if "skops" in data:
        return _unpack_foreign(arrays[data["skops"]].tobytes(), data["type"], trusted)
    fields = {key: unpack(item, arrays, trusted) for key, item in dict(data["fields"]).items()}
    if "classifier" not in data:
        return fields
    estimator = classifiers.make(data["classifier"])
    # The parameters come first, since what a classifier learns can depend on them.
    for key in fields.keys() & estimator.get_params(deep=False):
        setattr(estimator, key, fields[key])
    names = set(_names(estimator, fitted="classes_" in fields))
    for fault, keys in (("lacks", names - set(fields)), ("has the unknown", set(fields) - names)):
        if keys:
            raise ValueError(f"its {data['classifier']} {fault} {listing(sorted(keys))}")
    vars(estimator).update(fields)
    return estimator


def _names(estimator: Any, fitted: bool) -> list[str]:
    return [*estimator.get_params(deep=False), *(estimator.state_names() if fitted else ())]


def _pack_estimator(estimator: Any, name: str, arrays: dict[str, np.ndarray]) -> dict[str, Any]:
    for label in classifiers.LABELS:
        if type(estimator) is type(classifiers.make(label)):
            names = _names(estimator, fitted=hasattr(estimator, "classes_"))
            fields = {key: getattr(estimator, key) for key in names}
            return {"classifier": label, **pack(fields, name, arrays)}
    skops, kind = _skops(), _dotted(type(estimator))
    try:  # What cannot be read back must fail now, while the model still exists.
        content = skops.dumps(estimator)
        skops.loads(content, trusted=skops.get_untrusted_types(data=content))
    except Exception as error:
        raise ValueError(
            f"This model cannot be saved: skops cannot rebuild its {kind} ({error}). "
            "Define its classes and functions by name, at the top of a module."
        ) from error
    arrays[name] = np.frombuffer(content, np.uint8)
    return {"skops": name, "type": kind}


def _unpack_foreign(content: bytes, kind: str, trusted: Trusted) -> Any:
    skops = _skops()
    given = [trusted] if isinstance(trusted, str | type) else trusted
    named = [item if isinstance(item, str) else _dotted(item) for item in given]
    needed = sorted({kind, *skops.get_untrusted_types(data=content)})
    if not set(needed) <= set(named):
        raise Refusal(
            "This model holds a classifier that is not built in. If you trust the file's source "
            f"and each of these types, load it with trusted={needed}."
        )
    try:
        estimator = skops.loads(content, trusted=named)
    except (ImportError, AttributeError) as error:
        raise Refusal(
            f"This model needs {listing(needed)}: {error}. Install or define it."
        ) from error
    if _dotted(type(estimator)) != kind:
        raise ValueError(f"its classifier is not the {kind} that it is said to be")
    return estimator


def _dotted(named: Any) -> str:
    return f"{named.__module__}.{named.__name__}"


def _skops() -> ModuleType:
    try:
        from skops import io
    except ImportError as error:
        raise Refusal(
            "A classifier that is not built in is saved and loaded through skops. "
            "Install it with: pip install skops"
        ) from error
    return io
