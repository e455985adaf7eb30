"""Fetch a file once, check it, and keep it in a cache."""

import gzip
import logging
import os
import zlib
from pathlib import Path

import pooch

_PATIENCE_SECONDS = 30


def is_cached(name: str) -> bool:
    """Tell whether the cache has a file of this name, without touching the network."""
    return (_cache() / name).is_file()


def fetch(url: str, name: str, sha256: str | None = None) -> Path:
    """Return the cached file `name`, downloading it from `url` if it is absent or damaged.

    The cache is the folder ``$ORDLIB_DATA``, or else the system's cache folder for ordlib.

    Raises
    ------
    OSError
        If the transfer fails or the file's SHA-256 is not `sha256`. Nothing is kept then.
    """
    folder = _cache()
    damaged = "The copy in the cache has the wrong checksum. " if is_cached(name) else ""
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(url, sha256, name, folder, downloader=_transfer))
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise OSError(
            f"Could not download {url}: {_cause(error)}. {damaged}"
            f"Try again, or fetch it another way and save it as {folder / name}."
        ) from error
    finally:
        logger.setLevel(level)


def _cache() -> Path:
    return Path(os.environ.get("ORDLIB_DATA") or pooch.os_cache("ordlib")).expanduser()


def _transfer(url: str, target: str, owner: pooch.Pooch | None) -> None:
    """Download to pooch's temporary file, which enters the cache only if this returns."""
    Path(target).unlink()  # It is private, and a new one is as readable as any other file.
    pooch.HTTPDownloader(timeout=_PATIENCE_SECONDS, chunk_size=2**16)(url, target, owner)
    # GEO publishes no checksums, but a gzip file carries its own.
    if url.endswith(".gz"):
        with gzip.open(target) as packed:
            if not packed.seek(0, os.SEEK_END):
                raise EOFError


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code} {response.reason}"
    if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
        return "the file that arrived is cut off or damaged"
    if isinstance(error, ValueError):
        if "hash of downloaded file" in str(error):
            return "the file that arrived has another SHA-256 than the one expected"
        return f"the address or a proxy setting cannot be used ({error})"
    if hasattr(error, "request"):
        return "there is no connection, or it broke off"
    return f"the cache cannot be written ({error}); set ORDLIB_DATA to another folder"
