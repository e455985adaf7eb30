"""The folders of a project: the notebooks and data that ship with ordlib, and users' runs."""

import os
import shutil
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path


def home() -> Path:
    """Return the folder that holds the shipped ``notebooks`` and ``data``."""
    package = Path(__file__).parent.parent
    return package / "_project" if (package / "_project").is_dir() else package.parent


def root() -> Path:
    """Return the user's project: the current folder, or its parent where a kernel starts."""
    if opened := os.environ.get("ORDLIB_PROJECT"):  # By `ordlib lab`.
        return Path(opened)
    here = Path.cwd()
    copies = here.name == "lab" and (here.parent / "notebooks").is_dir()
    return here.parent if copies or here.name == "notebooks" else here


def find_notebook(name: str) -> Path:
    """Return a notebook by its path, name or number: this folder's own, or else the shipped one."""
    given = Path(name).expanduser()
    if given.suffix == ".ipynb" and given.is_file():
        return given
    shipped = sorted(home().glob("notebooks/*.ipynb"))
    for notebook in [*sorted(Path().glob("notebooks/*.ipynb")), *shipped]:
        if name in (notebook.name, notebook.stem, notebook.stem.partition("_")[0]):
            return notebook
    names = ", ".join(notebook.stem for notebook in shipped)
    raise ValueError(f"There is no notebook {name!r}. These come with ordlib: {names}.")


def copy_to(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy the notebooks and their data; return the files written and those left as they were."""
    return copy([*home().glob("notebooks/*.ipynb"), *home().glob("data/**/*.*")], home(), folder)


def copy(files: Iterable[Path], origin: Path, folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy files from under one folder to the same places under another, overwriting nothing."""
    written, kept = [], []
    for source in sorted(files):
        target = folder / source.relative_to(origin)
        if os.path.lexists(target):
            kept.append(target)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            written.append(shutil.copyfile(source, target))
    return written, kept


def run_folder(root: Path, name: str) -> Path:
    """Make a new folder under ``runs``, or take the one that the caller made in ``ORDLIB_RUN``."""
    if made := os.environ.get("ORDLIB_RUN"):
        return Path(made)
    stem = f"{datetime.now():%Y-%m-%d_%H%M%S}_{name}"
    attempts = count(2)
    folder = root / "runs" / stem
    while True:
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            folder = folder.with_name(f"{stem}_{next(attempts)}")
        else:
            return folder
