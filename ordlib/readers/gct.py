"""GenePattern's formats: GCT for the matrix, and CLS for its classes."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ordlib._plumbing.text import fold, listing
from ordlib.matrix import Matrix
from ordlib.readers import files
from ordlib.readers.convert import convert
from ordlib.readers.request import Request, Sheet
from ordlib.readers.rows import Rows
from ordlib.readers.table import Table, find_table


def is_gct(rows: Rows) -> bool:
    """Tell whether the rows begin with a GCT version line."""
    return rows.lines[0].strip() in ("#1.2", "#1.3") and len(rows.lines) > 3


def read(rows: Rows, request: Request) -> Matrix:
    """Return the values, checked against their declared size, and version 1.3's metadata."""
    sizes = rows.lines[1].split()
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise ValueError(f"{rows.where(1)} must hold the numbers of genes and samples.")
    genes, samples, annotations, described = map(int, [*sizes, "1", "0"][:4])
    table = find_table(rows.take(range(2, len(rows.lines))))
    first = 1 + annotations
    found = len(table.body.lines) - described, len(table.header) - first
    if found != (genes, samples):
        raise ValueError(
            f"{rows.name} declares {genes:,} genes and {samples:,} samples, but has {found[0]:,} "
            f"and {found[1]:,}. Copy it again, or correct its second line."
        )
    body = table.body.take(range(described, described + genes))
    if not described:
        return convert(Table(table.header, body), request, first)
    matrix = convert(Table(table.header, body), replace(request, labels=()), first)
    metadata = {cells[0]: cells[first:] for cells in map(table.row, range(described))}
    sheet = pd.DataFrame(metadata, table.header[first:], dtype="str")
    return replace(matrix, sheet=sheet.loc[matrix.values.index])


def by_position(classes: list[str], name: str, matrix: Matrix) -> Sheet:
    """Return a sheet of a CLS file's labels, which come without ids."""
    ids = matrix.values.index
    if len(ids) != len(classes):
        raise ValueError(
            f"{name} has {len(classes):,} labels, but {matrix.source} has {len(ids):,} columns of "
            "samples. A CLS file has no ids, so it needs one label for each, in their order."
        )
    return Sheet(f"{name}, by position", pd.DataFrame({"": ids, "class": classes}), aligned=True)


def read_cls(path: Path) -> tuple[list[str], list[str]]:
    """Return the class of each sample, and the classes as the file lists them."""
    lines = [line.strip() for line in files.read_text(path).splitlines() if line.strip()]
    if lines and lines[0].lower().startswith("#numeric"):
        raise ValueError(f"{path.name} holds measurements, not classes. Cut them into grades.")
    sizes = re.fullmatch(r"(\d+)\s+(\d+)(\s+1)?", lines[0]) if lines[2:] else None
    if not sizes or not lines[1].startswith("#"):
        raise ValueError(
            f"{path.name} is not a CLS file, whose three lines are like '6 2 1', '# low high' "
            "and '0 0 0 1 1 1'."
        )
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    if (len(labels), len(names)) != (int(sizes[1]), int(sizes[2])):
        raise ValueError(
            f"{path.name} declares {sizes[1]} samples in {sizes[2]} classes, but has "
            f"{len(labels)} labels and {len(names)} class names. Make them agree."
        )
    seen = list(dict.fromkeys(labels))
    meanings = {fold(name): name for name in names}
    if not set(map(fold, seen)) <= set(meanings):
        # GenePattern takes 0 for the first name, and GSEA takes whichever label comes first. So
        # numbers must first appear in their own order, and no word may be a class's name.
        numbered = [str(code) for code in range(len(names))]
        codes = sorted(seen, key=int) if all(map(str.isdecimal, seen)) else seen
        codes = numbered if set(seen) <= set(numbered) else codes
        unclear = codes is not numbered and set(map(fold, seen)) & set(meanings)
        if unclear or len(codes) != len(names) or seen != [one for one in codes if one in seen]:
            raise ValueError(
                f"In {path.name}, it is not clear which of the labels {listing(seen)} is which of "
                f"the classes {listing(names)}. Write the names themselves in its last line."
            )
        meanings = dict(zip(map(fold, codes), names, strict=True))
    return [meanings[fold(label)] for label in labels], names
