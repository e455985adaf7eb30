"""A model's file: JSON and arrays, of which nothing is ever run. See ``docs/file-formats.md``."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from ordlib import classifiers
from ordlib._plumbing import archive, migration
from ordlib._plumbing.archive import Refusal
from ordlib._plumbing.text import listing
from ordlib.model.domain import Domain
from ordlib.model.grader import Batch, Grader
from ordlib.model.hashes import Hashes
from ordlib.model.inputs import Inputs, Library
from ordlib.model.limits import Limits
from ordlib.model.validation import Validation
from ordlib.notes import Note
from ordlib.protocol import adapting
from ordlib.protocol.batches import Standardise
from ordlib.protocol.predicting import Calibration, Predictor

Trusted = str | type | Iterable[str | type]

# The format: each kind of part with its class, and the keys under which its fields are saved. The
# kinds and keys are in users' files. Where a field has another name, write "key=field".
MODEL = "settings out_of_fold notes promises cross_validation card grader=_grader seen=_hashes"
PARTS: dict[str, tuple[type, str]] = {
    "Grader": (Grader, "classes scale inputs batches norms=domains predictor limits profile notes"),
    "Inputs": (Inputs, "genes symbols signature n_features positional library"),
    "Library": (Library, "genes shares least_depth"),
    "Batch": (Batch, "name study transform measured weight small"),
    "Norms": (
        Domain,
        "samples means spreads floors ceilings most_missing signed flat farthest anchors "
        "anchor_floor",
    ),
    "Predictor": (Predictor, "estimator means places n_classes costs steps calibration"),
    "Standardise": (Standardise, "means factors centre"),
    "Mappings": (adapting.Mappings, "each"),
    "Mapping": (adapting.Mapping, "means spreads centre units bounds readings loadings"),
    "Calibration": (Calibration, "thresholds slope shares"),
    "Limits": (Limits, "confusion range_limit least_confidence unseen cutoff rule_out rule_in"),
    "Profile": (adapting.Profile, "means spreads bounds weights components class_means"),
    "Seen": (Hashes, "blocks digits symbols hashes"),
    "Validation": (Validation, "scores confusion by_grade calibration cutoffs counts notes"),
}
# The keys whose values are the user's own or plain data, and so hold no part.
_PLAIN = {"settings", "out_of_fold", "promises", "card", "counts", "symbols", "genes", "estimator"}
_READY_GRADERS = Path(__file__).parents[1] / "graders"
# What a saved model says in place of a note that names samples.
_UNNAMED = {
    "outliers": "Training samples that were unlike all the others, and may mislead it: {count}.",
    "duplicates": "Training samples that were duplicates, which flatter cross-validation: {count}.",
    "references-left-out": "Reference samples that were left out as unusable: {count}.",
    "": "A note on the data ({code}) is not saved, as it may name samples. Names in it: {count}.",
}


def write(path: archive.StrPath, fields: Mapping[str, Any]) -> None:
    """Save a model, given as its fields."""
    arrays: dict[str, np.ndarray] = {}
    header = {key: pack(value, key, arrays) for key, value in _saved(fields, MODEL).items()}
    archive.write(path, "Model", header, arrays)


def read(path: archive.StrPath, trusted: Trusted) -> dict[str, Any]:
    """Return the fields of a saved model, of any format."""
    path = _find(path)
    header, arrays = archive.read(path, "Model")
    with archive.refusing_damage(path, "Model"):
        saved = {key: unpack(data, arrays, trusted) for key, data in header.items()}
        del saved["kind"]
        fields = _fields(migration.current_model(saved), "Model", MODEL)
        grader, validation = fields["_grader"], fields["cross_validation"]
        grader = replace(grader, predictor=grader.predictor.narrowed())
        # An incomplete model must fail now, not on a patient's sample.
        blank = np.full((1, len(grader.inputs.genes)), np.nan)
        grader.predictor.answer(blank, np.zeros(1, np.intp))
        if validation is not None:
            coverage = fields["promises"].get("coverage", fields["settings"]["coverage"])
            validation = replace(validation, target_coverage=coverage)
        return fields | {"_grader": grader, "cross_validation": validation}


def _find(name: archive.StrPath) -> Path:
    """Return the file itself, the one model in a folder, or else the ready grader of this name."""
    path = Path(name).expanduser()
    found = []
    if path.is_dir():
        found = sorted(path.glob("*.model")) or sorted(path.glob("*/*.model"))
    if not found and not path.is_file():
        found = [file for file in _READY_GRADERS.glob("*.model") if file.stem == str(name)]
    if len(found) == 1:
        return found[0]
    if not path.is_dir():
        return path
    names = listing(file.relative_to(path).as_posix() for file in found)
    holds = f"several models: {names}. Name one" if found else "no .model file. Name a saved model"
    raise ValueError(f"'{path}' is a folder with {holds}.")


def _keys(listed: str) -> dict[str, str]:
    """Return the field that each saved key stands for."""
    return {entry.split("=")[0]: entry.split("=")[-1] for entry in listed.split()}


def _saved(fields: Mapping[str, Any], listed: str) -> dict[str, Any]:
    """Return the listed fields under their keys, with each part and table as a mapping."""
    saved = {key: fields[name] for key, name in _keys(listed).items()}
    if "notes" in saved:  # A user may have added plain text.
        saved["notes"] = [one if isinstance(one, Note) else Note(one) for one in saved["notes"]]
    return {key: value if key in _PLAIN else _flat(value) for key, value in saved.items()}


def _flat(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_flat(item) for item in value]
    if isinstance(value, Note):
        sentence = str(value)
        if value.samples:
            sentence = _UNNAMED.get(value.code, _UNNAMED[""])
            sentence = sentence.format(code=value.code, count=len(value.samples))
        return {"part": "Note", "sentence": sentence, "code": value.code, "hazard": value.hazard}
    if isinstance(value, pd.DataFrame):
        axes = [[axis.name, axis.tolist()] for axis in value.axes]
        columns = [column.to_numpy() for _, column in value.items()]
        return {"part": "table", "axes": axes, "columns": columns}
    for kind, (part, listed) in PARTS.items():
        if type(value) is part:
            return {"part": kind} | _saved(vars(value), listed)
    return value


def _fields(saved: dict[str, Any], kind: str, listed: str) -> dict[str, Any]:
    """Return what `_saved` was given."""
    keys = _keys(listed)
    strays = saved.keys() ^ keys.keys()
    if strays:
        raise ValueError(f"its {kind} lacks, or should not have, {listing(sorted(strays))}")
    return {keys[key]: data if key in _PLAIN else _rebuilt(data) for key, data in saved.items()}


def _rebuilt(data: Any) -> Any:
    if isinstance(data, list):
        return [_rebuilt(item) for item in data]
    if not isinstance(data, dict):
        return data
    kind = data["part"]
    saved = {key: item for key, item in data.items() if key != "part"}
    if kind == "Note":
        return Note(saved["sentence"], saved["code"], saved["hazard"])
    if kind == "table":
        rows, columns = (pd.Index(labels, name=name) for name, labels in saved["axes"])
        return pd.DataFrame(dict(enumerate(saved["columns"])), rows).set_axis(columns, axis=1)
    part, listed = PARTS[kind]
    return part(**_fields(saved, kind, listed))


def pack(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return a value as JSON data, having moved its arrays to `arrays`, under `name`.

    What JSON cannot hold as it is becomes one of these:

    - ``{"array": name}``, a member of the archive;
    - ``{"float": "inf"}``, a number that JSON lacks;
    - ``{"fields": ...}``, a mapping, whose ``part``, if any, says which of `PARTS` it is;
    - ``{"classifier": label, "fields": ...}``, a built-in classifier: its parameters, and the
      attributes in its ``state_names()``;
    - ``{"skops": name, "type": ...}``, any other estimator, as the bytes of a skops file.
    """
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
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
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
