"""CSV, TSV and other text with a separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ordlib.readers import files
from ordlib.readers.table import Rows

_NAME = re.compile(r'"([^"\t]*)"')


def read(path: Path) -> Rows:
    """Return the rows of a text file."""
    content = files.read_text(path)
    if "\r" in content:
        content = content.replace("\r\n", "\n").replace("\r", "\n")
    delimiter = _delimiter(content[:1_000_000])
    # Popped one by one, so that each row takes the memory of the line before it.
    stack = (content if delimiter == "\t" else content.replace("\t", " ")).split("\n")[::-1]
    lines = (stack.pop() for _ in range(len(stack)))
    del content
    found = {
        at: row for at, row in _records(lines, delimiter, path.name) if row and not row.isspace()
    }
    return Rows(path.name, list(found.values()), list(found), delimiter)


def _delimiter(start: str) -> str:
    """Return the separator that most lines have; of several, the one that they have most evenly."""
    start = "\n".join([line for line in start.split("\n") if line[:1] != "#"][:100])
    lines = re.sub(r'(?<![^\t;,| \n])"[^"]*"', "x", start).split("\n")
    lines = [line.strip(" ") for line in lines if line.strip()]
    body = lines[len(lines) // 3 :]
    common = [mark for mark in "\t;,| " if 2 * sum(mark in line for line in body) > len(body)]
    if not common or common[0] in "\t ":
        return (common or ["\t"])[0]
    # On a tie the first wins: commas beside semicolons are decimal commas.
    counts = {mark: Counter(line.count(mark) for line in lines) for mark in common if mark != " "}
    return max(counts, key=lambda mark: max(counts[mark].values()))


def _records(lines: Iterator[str], delimiter: str, name: str) -> Iterator[tuple[int, str]]:
    """Yield each record's line number, and its cells joined by tabs."""
    place, row = 0, ""
    for line in lines:
        place += 1
        if delimiter != " " and ('"' not in line or line[0] == "#"):
            row = line.replace(delimiter, "\t")
            yield place, row
            continue
        # R quotes only the names, and splitting the numbers is far quicker than parsing them.
        end = len(line) if delimiter == " " else line.rindex('"') + 1
        name_only = _NAME.fullmatch(line, 0, end)
        if name_only and delimiter != " ":
            row = name_only[1] + line[end:].replace(delimiter, "\t")
            yield place, row
            continue
        runs_on = line.count('"', 0, end) % 2
        if runs_on:
            end = len(line)
        parts = chain([line[:end].strip(" ")], lines if runs_on else [])
        reader = csv.reader(
            (f"{part}\n" for part in parts), delimiter=delimiter, skipinitialspace=True
        )
        try:
            cells = next(reader)
            # A remark may have a line break, but not the separators of whole rows.
            taken = "".join(cell for cell in cells if "\n" in cell) if runs_on else ""
            closed = len(re.findall(rf"[{delimiter}](?! )", taken)) <= max(row.count("\t"), 1)
        except csv.Error:
            closed = False
        if not closed:
            raise ValueError(f'{name}, line {place}: a quote (") is never closed. Remove it.')
        row = "\t".join(cells)
        if row.count("\t") >= len(cells) or "\n" in row:
            row = "\t".join(" ".join(cell.split()) for cell in cells)
        row += line[end:].replace(delimiter, "\t")
        yield place, row
        place += reader.line_num - 1
