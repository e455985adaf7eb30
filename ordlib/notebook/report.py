"""A run of a notebook for users, whose report only ever describes what was really fitted."""

import ast
import sys
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython import get_ipython

import ordlib
from ordlib import datasets
from ordlib._plumbing import archive
from ordlib._plumbing.text import as_list
from ordlib.notebook import parameters, prose, wording
from ordlib.notebook.run import Run, start

_LABELLING = ("order", "merge", "drop", "transform", "keep", "batch", "annotation")
_LAYOUT = ("genes_in", "sample_id", "gene_id", "decimal")
_OF_FILES = ("samples", "label", "group", "exclude")
_PATHS = ("expression", "samples", "model", "reference", "annotation")
_OF_THE_MACHINE = ("n_jobs", "checkpoint", "scheduler")


class Report(Run):
    """Use in place of `start`, in the cell that follows the parameters.

    In JupyterLab cells run in any order, and even after one has failed. So the work is done in
    numbered `step` blocks, the last of which hands its results to `finish`. Nothing is said, shown
    or saved until then, and starting any step again withdraws them.

    Attributes
    ----------
    hazards : list of str
        The warnings that the steps raised.
    """

    def __init__(self, name: str) -> None:
        self._namespace = get_ipython().user_ns
        self._defaults = parameters.shipped(name)
        self._steps: list[tuple[dict[str, str], list[str]]] = []
        self._facts: dict[str, Any] = {}
        # If `start` fails, the notebook's variable still holds the run before this one.
        for earlier in self._namespace.values():
            if isinstance(earlier, Report):
                earlier._steps, earlier._facts = [], {}
        with _briefly():
            start(name)
        super().__init__(name)
        self.vectors = True

    @property
    def hazards(self) -> list[str]:
        """The warnings of the steps so far, each once."""
        return list(dict.fromkeys(hazard for _, raised in self._steps for hazard in raised))

    @contextmanager
    def step(self, number: int) -> Iterator[None]:
        """Do step 1, 2, ... of the work, if those before it stand. Warnings go to the report."""
        if self._facts:  # The files of a finished run are never written over.
            vars(self).pop("folder", None)
        self._steps, self._facts = self._steps[: number - 1], {}
        with _briefly(), _recording() as raised:
            self._namespace.update(parameters.typed(self._defaults, self._namespace))
            self._require(len(self._steps) == number - 1)
            for name, value in (pair for used, _ in self._steps for pair in used.items()):
                if repr(self._namespace[name]) != value:
                    raise ValueError(f"{name} has changed since an earlier cell used it. Run all.")
            cell = ast.walk(ast.parse(self._namespace["In"][-1]))
            self._used = {node.id for node in cell if isinstance(node, ast.Name)}
            yield
        names = self._used & self._defaults.keys() - {*_OF_THE_MACHINE}
        self._steps.append(({name: repr(self._namespace[name]) for name in names}, raised))

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of these parameters that are set: not empty, 0 or False."""
        self._used.update(names)
        values = {name: self._namespace.get(name) for name in names}
        return {name: value for name, value in values.items() if not _unset(value)}

    def layout(self) -> dict[str, Any]:
        """Return the parameters that settle how a file is read."""
        return self.given(*_LAYOUT)

    def workers(self) -> dict[str, Any]:  # type: ignore[override]
        """Return the parameters that say where the repeats run, and where they are kept."""
        where = self.given(*_OF_THE_MACHINE)
        if "checkpoint" in where:
            where["checkpoint"] = self.root / Path(where["checkpoint"]).expanduser()
        return where

    def cohort(self, **defaults: Any) -> ordlib.Cohort:
        """Read the files that the parameters name, or else load the published ``cohort``."""
        source, files = self.given("cohort", "expression"), self.given(*_OF_FILES)
        options = defaults | self.given(*_LABELLING)
        if "annotation" in options:
            options["annotation"] = str(self.path(options["annotation"]))
        if "expression" in source:
            matrix, sheets = self.path(source["expression"]), self.paths(files.pop("samples", ""))
            return ordlib.read_cohort(matrix, sheets, **files, **options, **self.layout())
        if files:
            raise ValueError(f"Give expression, the file with the matrix, beside {min(files)}.")
        if options in ({}, {"transform": "none"}):
            return datasets.load(source.get("cohort", ""))
        with warnings.catch_warnings(action="ignore"):  # They may not hold with these options.
            whole = datasets.load(source.get("cohort", ""))
        known = {"groups": whole.groups, "sheet": whole.sheet, "symbols": whole.symbols}
        return ordlib.Cohort(whole.expression, whole.labels, **known, **options)

    def finish(self, *names: str) -> None:
        """End the work, and hand the notebook's variables of these names to its template."""
        facts = {name: self._namespace[name] for name in names}
        given = {name: self._namespace.get(name) for name in self._defaults}
        for name in given.keys() & _PATHS:  # A report is passed on, so it names no folder.
            given[name] = ", ".join(Path(str(path)).name for path in as_list(given[name]))
        shown = {name: value for name, value in given.items() if name not in _OF_THE_MACHINE}
        facts |= {"given": shown, "today": date.today(), "versions": archive.versions()}
        self._facts = facts | {"run": self}

    def say(self, block: str) -> None:
        """Show a block of this notebook's template, from ``ordlib/notebook/templates``."""
        self._require_finished()
        prose.say(wording.render(self.name, block, self._facts))

    def show(self, name: str, *, alt: str = "") -> None:
        """Save the current figure under this name, also as SVG, and show it."""
        if not self._facts:
            plt.close()  # It is of an earlier run.
        self._require_finished()
        super().show(name, alt=alt)

    def save(
        self, files: dict[str, Any], tables: dict[str, pd.DataFrame | None], texts: list[str]
    ) -> None:
        """Write models and studies, tables as CSV, and blocks of the template as text."""
        self._require_finished()
        for name, result in files.items():
            result.save(self.folder / name)
        for name, table in tables.items():
            if table is not None:
                self.export(name, table)
        for block in texts:
            plain = wording.render(self.name, block, self._facts, plain=True)
            (self.folder / f"{block}.txt").write_text(plain + "\n", "utf-8")
        print("Saved in", "/".join(self.folder.parts[-2:]))

    def _require_finished(self) -> None:
        with _briefly():
            self._require(bool(self._facts))

    @staticmethod
    def _require(ready: bool) -> None:
        if not ready:
            raise ValueError("A cell above has failed or has not run. Mend it, and run all cells.")


def _unset(value: Any) -> bool:
    return value is None or (isinstance(value, str | int | float | list) and not value)


@contextmanager
def _briefly() -> Iterator[None]:
    """Have IPython show a complaint about the input without its traceback. ``%debug`` has that."""
    try:
        yield
    except (ValueError, OSError) as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        ours = frame.f_globals["__name__"].startswith(("ordlib", "__main__"))
        if ours or isinstance(error, OSError):
            line = f"{type(error).__name__}: {error}"
            vars(error)["_render_traceback_"] = lambda: [line]
        raise


@contextmanager
def _recording() -> Iterator[list[str]]:
    """Gather ordlib's warnings, and show every warning at once, before the long wait."""
    raised: list[str] = []

    def note(message: Any, category: type, filename: str, *_: Any, **__: Any) -> None:
        if str(message) not in raised:
            print(f"Warning: {message}", file=sys.stderr)
            if category is UserWarning and "joblib" not in filename:
                raised.append(str(message))

    with warnings.catch_warnings(action="always", category=UserWarning):
        warnings.showwarning = note
        yield raised
