"""A table of several cohorts, with a row for each."""

import inspect
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ordlib._plumbing.text import as_list, listing, text
from ordlib.cohort import Cohort
from ordlib.cohort.sheet import column, matches, words
from ordlib.readers import load as sources
from ordlib.readers.reading import read_cohort
from ordlib.readers.rows import read_pages

_COLUMNS = ["name", "cohort", *inspect.signature(read_cohort).parameters, "time", "event"]


class Studies(dict[str, Cohort]):
    """Cohorts by name.

    Attributes
    ----------
    time, event : dict
        For each cohort that has follow-up, by name, the column of its sheet that holds it.
    """

    def __init__(self) -> None:
        self.time: dict[str, str] = {}
        self.event: dict[str, str] = {}


def read_studies(
    path: str | Path, *, load: Callable[[str], Cohort] | None = None, **defaults: Any
) -> Studies:
    """Read each cohort that a table lists.

    Parameters
    ----------
    path : path or str
        A table with a row for each cohort. Its columns are ``name``, any arguments of
        `read_cohort`, and optionally ``time`` and ``event``, which name the cohort's own columns
        of follow-up. Files are looked for from the table's folder.
    load : callable, optional
        For rows that have a name in the column ``cohort`` in place of files, such as
        `ordlib.datasets.load`. Such a cohort is used as it is.
    **defaults
        What an empty cell or an absent column means, as in ``label="grade"``.

    Returns
    -------
    Studies
        A dict of cohorts by name, in the table's order.
    """
    if unknown := [name for name in defaults if name not in _COLUMNS[2:]]:
        raise TypeError(f"read_studies has no argument {listing(unknown)}.")
    file = sources.split(path)[0]
    studies = Studies()
    for name, row in _rows(path).items():
        options = defaults | row
        time = text(options.pop("time", ""))
        event = text(options.pop("event", ""))
        try:
            if "cohort" in row:
                studies[name] = _loaded(row, load)
            else:
                studies[name] = _read(options | _files(row, file.parent), [time, event])
            if time:
                studies.time[name] = column(studies[name].sheet, time, "time").name
            if event:
                studies.event[name] = column(studies[name].sheet, event, "event").name
        except ValueError as error:
            raise ValueError(f"{file.name}, study '{name}': {error}") from None
    return studies


def _rows(path: str | Path) -> dict[str, dict[str, str]]:
    """Return each study's cells that are filled in, by the argument that they give."""
    table = sources.table_in(read_pages(*sources.split(path)), ["name"])
    header = [words(heading).replace(" ", "_") for heading in table.header]
    for heading in filter(None, header):
        if heading not in _COLUMNS:
            near = get_close_matches(heading, _COLUMNS, 1)
            mend = f"Did you mean '{near[0]}'?" if near else f"It may have {listing(_COLUMNS, 30)}."
            raise ValueError(f"{table.name} has the unknown column '{heading}'. {mend}")
        if header.count(heading) > 1:
            raise ValueError(f"{table.name} has several columns called '{heading}'. Keep one.")
    rows: dict[str, dict[str, str]] = {}
    for at in range(len(table.body.lines)):
        cells = zip(header, table.row(at), strict=True)
        row = {heading: cell for heading, cell in cells if heading and cell}
        name = row.pop("name", "")
        if not name or name in rows:
            raise ValueError(f"Each row of {table.name} needs a 'name' of its own. Give it one.")
        rows[name] = row
    return rows


def _files(row: dict[str, str], folder: Path) -> dict[str, Any]:
    """Return a row's files as they are found from the table's folder."""

    def found(name: str) -> str | Path:
        path = folder / Path(name.replace("\\", "/")).expanduser()
        # A GEO accession or a platform's name is no file.
        return path if path.suffix or path.exists() or "#" in name or "/" in name else name

    named = [key for key in ("expression", "annotation") if key in row]
    files: dict[str, Any] = {key: found(row[key]) for key in named}
    if "samples" in row:
        files["samples"] = [found(str(name)) for name in sources.paths(row["samples"], folder)]
    return files


def _read(options: dict[str, Any], follow_up: list[str]) -> Cohort:
    if not text(options.get("expression")):
        raise ValueError("It needs a file in the column 'expression'.")
    cohort = read_cohort(**options)
    # In a wide table, follow-up under an unusual name has passed for a gene.
    absent = [name for name in follow_up if not matches(cohort.sheet.columns.tolist(), name)]
    strays = [name for name in absent if matches(cohort.expression.columns.tolist(), name)]
    if strays:
        exclude = [*as_list(options.pop("exclude", None)), *strays]
        return read_cohort(**options, exclude=exclude)
    return cohort


def _loaded(row: dict[str, str], load: Callable[[str], Cohort] | None) -> Cohort:
    if load is None:
        raise ValueError("To use the column 'cohort', give load=ordlib.datasets.load.")
    if unused := [heading for heading in row if heading not in ("cohort", "time", "event")]:
        raise ValueError(f"'{row['cohort']}' is used as it is. Empty its {listing(unused)}.")
    return load(row["cohort"])
