"""A run's folder: it holds one run's results whole, and no other file in it is lost unasked.

A run works in a hidden folder inside it, and moves its files up once it has finished. So a run that
fails changes nothing, and leaves nothing in the way of the next. ``summary.json`` lists the files.
"""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

SUMMARY = "summary.json"
_SIGNS_OF_A_RUN = (SUMMARY, "report.html", "report.ipynb", "methods.txt")


@contextmanager
def staging(out: Path, overwrite: bool) -> Iterator[Path]:
    """Give an empty folder to work in, whose files go to `out` if the block succeeds."""
    if out.is_file():
        raise ValueError(f"{out} is a file. Name a folder with --out.")
    _replaceable(out, overwrite)
    out.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(prefix=".unfinished_", dir=out))
    try:
        yield scratch
    except BaseException:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # It goes only if it is empty.
            out.rmdir()
        raise
    try:
        _publish(scratch, out, overwrite)
    except ValueError as error:
        aside = scratch.rename(out / scratch.name.replace(".unfinished", "run"))
        raise ValueError(f"{error} The new results are in {aside}.") from None


def _replaceable(out: Path, overwrite: bool) -> list[Path]:
    """Return the files of an earlier run in this folder, if there is leave to replace them."""
    if not any((out / name).exists() for name in _SIGNS_OF_A_RUN):
        return []
    if not overwrite:
        raise ValueError(
            f"{out} holds another run's results. Name another folder, or add --overwrite."
        )
    try:
        listed = json.loads((out / SUMMARY).read_bytes())["files"]
    except (OSError, ValueError, KeyError, TypeError):
        raise ValueError(
            f"{out} has no list of its earlier run's files, so --overwrite cannot tell them from "
            "yours. Empty it yourself, or name another folder."
        ) from None
    return [out / name for name in _files(out) if name in listed]


def _publish(scratch: Path, out: Path, overwrite: bool) -> None:
    summary = scratch / SUMMARY
    facts = json.loads(summary.read_bytes()) if summary.exists() else {}
    # The summary moves last, so a pipeline that waits for it finds all the others.
    names = [name for name in _files(scratch) if name != SUMMARY] + [SUMMARY]
    summary.write_text(json.dumps(facts | {"files": names}, indent=1) + "\n", "utf-8")

    earlier = _replaceable(out, overwrite)  # Asked again: another run may have finished meanwhile.
    for name in names:
        if (out / name).exists() and out / name not in earlier:
            raise ValueError(f"{out / name} is not from an earlier run, so it was not replaced.")
    for file in earlier:
        file.unlink()
    for name in names:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).replace(out / name)
    shutil.rmtree(scratch)


def _files(folder: Path) -> list[str]:
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return [file.relative_to(folder).as_posix() for file in files]
