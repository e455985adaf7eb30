"""Modules that have moved, and that programs may still import from where they were."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "ordlib.archive": "ordlib._plumbing.archive",
    "ordlib.download": "ordlib._plumbing.download",
    "ordlib.notebook.commands": "ordlib.cli.commands",
    "ordlib.notebook.panels": "ordlib.report.panel",
    "ordlib.notebook.readings": "ordlib.report._old_notebooks",
    "ordlib.notebook.saving": "ordlib.cli.page",
    "ordlib.parallel": "ordlib._plumbing.parallel",
    "ordlib.project": "ordlib._plumbing.project",
    "ordlib.scales.spelling": "ordlib._plumbing.text",
}


class Forwarder:
    """An import hook that gives the very module under its old name, and only on demand."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])
