"""Fitted state as JSON and arrays, and back. Only the built-in estimators are ever rebuilt."""

from typing import Any

import numpy as np

from ordlib import classifiers


def pack(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return a value as JSON data, having moved its arrays to `arrays`, under `name`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}  # JSON has no infinity.
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        arrays[name] = value
        return {"array": name}
    if isinstance(value, list | tuple):
        return [pack(item, f"{name}.{index}", arrays) for index, item in enumerate(value)]
    if isinstance(value, dict):
        return {"fields": {key: pack(item, f"{name}.{key}", arrays) for key, item in value.items()}}
    for label in classifiers.LABELS:
        if type(value) is type(classifiers.make(label)):
            return {"classifier": label, **pack(vars(value), name, arrays)}
    raise ValueError(
        f"This model cannot be saved: it holds a {type(value).__name__}, and a model file holds no "
        f"code. Use it unsaved, or train one of {', '.join(classifiers.LABELS)}."
    )


def unpack(data: Any, arrays: dict[str, np.ndarray]) -> Any:
    """Return the value that `pack` was given, with lists for tuples."""
    if isinstance(data, list):
        return [unpack(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    if "float" in data:
        return float(data["float"])
    if "array" in data:
        return arrays[data["array"]]
    fields = {key: unpack(item, arrays) for key, item in dict(data["fields"]).items()}
    if "classifier" not in data:
        return fields
    estimator = classifiers.make(data["classifier"])
    vars(estimator).update(fields)
    return estimator
