"""GenePattern's formats: GCT for the matrix, and CLS for its classes."""

import re
from pathlib import Path

from ordlib._plumbing.text import listing
from ordlib.readers import files
from ordlib.readers.rows import Rows
from ordlib.readers.table import Table, find_table


def is_gct(rows: Rows) -> bool:
    """Tell whether the rows begin with a GCT version line."""
    return rows.lines[0].strip() in ("#1.2", "#1.3") and len(rows.lines) > 3


def gct_table(rows: Rows) -> Table:
    """Return the table of a GCT file, checked against the size that it declares."""
    sizes = rows.lines[1].split()
    if len(sizes) not in (2, 4) or not all(size.isdecimal() for size in sizes):
        raise ValueError(f"{rows.where(1)} must hold the numbers of genes and samples.")
    genes, samples, annotations, descriptions = map(int, [*sizes, "1", "0"][:4])
    table = find_table(rows.part(2))
    found = len(table.body.lines) - descriptions, len(table.header) - 1 - annotations
    if found != (genes, samples):
        raise ValueError(
            f"{rows.name} declares {genes:,} genes and {samples:,} samples, but has {found[0]:,} "
            f"and {found[1]:,}. If it is not cut off, correct its second line."
        )
    # Version 1.3 may have numbers among the annotations, so they are marked by their place.
    return Table(table.header, table.body, first_sample=1 + annotations)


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
    if set(seen) <= set(names):
        return labels, names
    numbered = [str(code) for code in range(len(names))]
    codes = numbered if set(seen) <= set(numbered) else seen
    # GenePattern takes 0 for the first name, and GSEA takes whichever label comes first.
    if len(codes) != len(names) or seen != [code for code in codes if code in seen]:
        raise ValueError(
            f"In {path.name}, it is not clear which of the labels {listing(seen)} is which of the "
            f"classes {listing(names)}. Write the names themselves in its last line."
        )
    return [names[codes.index(label)] for label in labels], names
