"""One versioned file of JSON and arrays: the container of a saved Study or Model.

The file is a zip archive with ``header.json`` and one ``.npy`` member for each array.
Nothing in it is pickled, so reading it runs no code.
"""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np

from ordlib._plumbing.migration import FORMAT_VERSION, upgrade

StrPath = str | os.PathLike[str]

_version = cache(version)  # Each look-up searches the installed packages.


class Refusal(ValueError):
    """A reason not to open a file that is no sign of damage."""


def versions() -> dict[str, str]:
    """Return the versions of the software that a result depends on."""
    packages = ["ordlib", "numpy", "scipy", "scikit-learn", "pandas", "numba"]
    return {"python": python_version()} | {package: _version(package) for package in packages}


def to_json(value: Any) -> str:
    """Write a value as JSON, with NumPy's numbers and arrays as plain ones."""
    return json.dumps(value, indent=1, default=lambda item: item.tolist())


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds."""
    path = _file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.filename is not None and Path(error.filename) == scratch:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()


def write(
    path: StrPath, kind: str, header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]
) -> None:
    """Save a header and arrays atomically. The same content gives the same bytes."""
    text = to_json({"kind": kind, "format_version": FORMAT_VERSION, **header})
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(_member("header.json"), text)
        for name, array in arrays.items():
            with archive.open(_member(f"{name}.npy"), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def read(path: StrPath, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the header and arrays of a file saved by `write`, in the current format.

    Raises
    ------
    ValueError
        If the file is damaged, holds another kind of thing, or has a newer format.
    """
    path = _file(path)
    with refusing_damage(path, kind), zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read("header.json"))
        if header["kind"] != kind:
            raise Refusal(f"{path.name} holds a {header['kind']}, not a {kind}.")
        if header["format_version"] > FORMAT_VERSION:
            raise Refusal(
                f"{path.name} has format version {header['format_version']}, and this ordlib reads "
                f"up to version {FORMAT_VERSION}. Upgrade to a newer ordlib."
            )
        upgrade(header)
        return header, {
            member.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
            for member in archive.namelist()
            if member.endswith(".npy")
        }


@contextmanager
def refusing_damage(path: StrPath, kind: str) -> Iterator[None]:
    """Turn whatever goes wrong in unpacking a file into one clear error."""
    try:
        yield
    except (FileNotFoundError, PermissionError):
        raise
    except Refusal as reason:  # The command line knows bad input by the name of its error.
        raise ValueError(str(reason)) from reason.__cause__
    except (
        zipfile.BadZipFile,
        zlib.error,
        AttributeError,
        EOFError,
        LookupError,
        MemoryError,  # An array whose header gives a size that it does not have.
        OSError,
        OverflowError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(
            f"{Path(path).name} is damaged or is not a saved {kind} ({error}). "
            "Copy or save it again."
        ) from error


def _file(path: StrPath) -> Path:
    file = Path(path).expanduser()
    if file.is_dir():
        raise ValueError(f"'{path}' is a folder. Give the name of a file.")
    return file


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)  # Undated, so that a rerun leaves a stored file unchanged.
    member.compress_type = zipfile.ZIP_DEFLATED
    return member
