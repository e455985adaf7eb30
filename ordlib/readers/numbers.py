"""Cells as numbers, with a decimal point or comma and any spelling of "missing"."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from ordlib._plumbing.text import fold, is_missing

#: Why a cell is no number, if it is not simply missing.
TEXT, UNDETECTED = 1, 2

_BLOCK_CELLS = 120_000  # Small enough for pandas to reuse its buffers.
_UNDETECTED = re.compile(
    r"undet(ermined|ected)?|not detected|no c[tq]|fail(ed)?|invalid|< ?l?lo[dq]"
)
_NUMERIC = re.compile(r"[^\w.,]?[\d.,'\N{RIGHT SINGLE QUOTATION MARK}\s]*\d\.?([eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([, '\N{RIGHT SINGLE QUOTATION MARK}]\d{3})+(\.\d*)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_Item = TypeVar("_Item")


def is_number(cell: str) -> bool:
    """Tell whether a cell is a number, under either decimal mark."""
    return bool(_NUMERIC.fullmatch(cell))


def is_text(cell: str) -> bool:
    """Tell whether a cell is neither a number nor stands for one."""
    return not (is_number(cell) or is_missing(cell) or _UNDETECTED.fullmatch(fold(cell)))


def spread(items: Sequence[_Item], count: int) -> Sequence[_Item]:
    """Return about so many items, evenly spaced."""
    return items[:: max(1, len(items) // max(1, count))]


def parse(
    lines: list[str], decimal: str, name: str, cut: Callable[[str], str] = str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the values in lines, and which are `TEXT` or `UNDETECTED`.

    `cut` takes the cells that are wanted from a line, equally many from each.
    """
    width = cut(lines[0]).count("\t") + 1
    comma = (decimal or _decimal_mark(lines, cut, width, name)) == ","
    # The longer side is most likely the genes, and a sample's values are used together.
    order: Literal["F", "C"] = "F" if len(lines) > width else "C"
    values = np.empty((len(lines), width), order=order)
    faults = np.zeros(values.shape, np.int8, order)
    step, gaps = max(1, _BLOCK_CELLS // width), False
    for start in range(0, len(lines), step):
        rows = slice(start, start + step)
        # As one long column, since pandas is slow on many columns.
        block = "\t".join([*map(cut, lines[rows]), ""]).encode()
        cells = pd.read_csv(
            io.BytesIO(block.translate(bytes.maketrans(b".,", b",.")) if comma else block),
            sep="\x1f",
            lineterminator="\t",
            names=["cell"],
            quoting=csv.QUOTE_NONE,
            skip_blank_lines=False,
            low_memory=False,
            na_filter=gaps,  # It costs a quarter more, so it waits for the first odd cell.
            na_values=["", "NA", "NaN", "null"],
            keep_default_na=False,
        )["cell"]
        if cells.dtype.kind not in "fiu":
            cells, found = _unusual(cells.astype("str"))
            faults[rows], gaps = found.reshape(-1, width), True
        values[rows] = cells.to_numpy(float).reshape(-1, width)
    return values, faults


def _unusual(cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Convert cells of which some are typeset, grouped in thousands, or no numbers at all."""
    values = pd.to_numeric(cells, errors="coerce").astype(float)
    odd = cells[values.isna()].dropna()
    codes, spellings = odd.factorize()
    plain = [fold(cell).replace("\N{MINUS SIGN}", "-") for cell in spellings]
    if not (values.max() < 30 and (values % 1).any()):  # Among logarithms, 8,123 is a slip.
        plain = [re.sub(r"[^\d.+-]", "", one) if _GROUPED.fullmatch(one) else one for one in plain]
    values[odd.index] = pd.to_numeric(np.array(plain, object), errors="coerce")[codes]
    kinds = [UNDETECTED if _UNDETECTED.fullmatch(one) else not is_missing(one) for one in plain]
    faults = np.zeros(len(cells), np.int8)
    faults[odd.index] = np.array(kinds, np.int8)[codes]
    return values, faults * values.isna().to_numpy()


def _decimal_mark(lines: list[str], cut: Callable[[str], str], width: int, name: str) -> str:
    """Return the mark that most cells prove. Refuse if 1,234 could be one or a thousand."""
    some = "\t".join(map(cut, spread(lines, 5000 // width)))
    if "." not in some and "," not in some:  # In counts, only a few lines may have a mark.
        marked = [line for line in map(cut, lines) if "." in line or "," in line]
        some = "\t".join([some, *spread(marked, 5000 // width)])
    cells = list(filter(is_number, dict.fromkeys(map(str.strip, some.split("\t")))))
    doubtful = list(filter(_EITHER_WAY.fullmatch, cells))
    votes = Counter(_mark_of(cell) for cell in cells if not _EITHER_WAY.fullmatch(cell))
    del votes[""]
    best = max(".,", key=votes.__getitem__)
    if not doubtful:
        return best
    cell = doubtful[0]
    mark = cell[-4]
    wholes = [int(one) for one in cells if one.isdecimal()]
    # Among whole numbers, a few fractions may be a clinical column, and prove nothing.
    if votes and (best != mark or 10 * votes[mark] > len(wholes)):
        return best
    # Counts with their thousands marked have small whole numbers among them, and no large ones.
    largest = max(wholes, default=0)
    like_logarithms = all(abs(int(one[:-4])) < 30 for one in doubtful)
    if largest > 999 or (not largest and (mark == "." or like_logarithms)):
        return mark
    raise ValueError(
        f"In {name}, '{cell}' could be {cell.replace(',', '.')} or {cell.replace(mark, '')}. Give "
        f'the decimal mark: decimal="{mark}" for the first, or decimal="{".,".strip(mark)}".'
    )


def _mark_of(cell: str) -> str:
    """Return a number's decimal mark, if it shows one. A mark that recurs parts thousands."""
    last = max(".,", key=cell.rfind)
    if last not in cell:
        return ""
    return last if cell.count(last) == 1 else ".,".strip(last)
