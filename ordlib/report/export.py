"""The files that every users' notebook leaves in its folder."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from ordlib._plumbing import archive
from ordlib.model import Validation
from ordlib.notebook.run import Run
from ordlib.notes import Note
from ordlib.report.words import Markdown


def write(
    run: Run, files: Mapping[str, Any], verdict: Note, notes: Iterable[Note], **summary: Any
) -> None:
    """Write results by their file's name, and ``summary.json``, which marks the run as finished.

    A table becomes CSV, Markdown becomes plain text, and None is passed over. Anything else is
    asked to save itself.
    """
    run.make_room("summary.json")
    for name, result in files.items():
        if isinstance(result, pd.DataFrame):
            run.export(name.removesuffix(".csv"), result)
        elif isinstance(result, Markdown):
            (run.folder / name).write_text(result.plain() + "\n", "utf-8")
        elif result is not None:
            result.save(run.folder / name)
    record = {"notebook": run.name, "verdict": _described(verdict), **summary}
    record["notes"] = [_described(note) for note in dict.fromkeys([*notes, *run.notes])]
    record["versions"] = archive.versions()
    # Strict JSON has neither NaN nor infinity.
    finite = json.loads(archive.to_json(record), parse_constant=lambda _: None)
    (run.folder / "summary.json").write_text(archive.to_json(finite) + "\n", "utf-8")
    print("Saved in", "/".join(run.folder.parts[-2:]))


def figures(check: Validation) -> dict[str, Any]:
    """Return a validation's scores for the summary: value, low, high and chance, by measure."""
    scores = check.scores.assign(chance=check.baseline).to_dict("index")
    return {"samples": check.counts["graded"], **scores}


def _described(note: Note) -> dict[str, Any]:
    return {"code": note.code, "hazard": note.hazard, "text": str(note)}
