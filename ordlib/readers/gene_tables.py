"""A user's own tables about genes: the gene of each feature, and a signature's weights."""

from pathlib import Path
from typing import Any

import pandas as pd

from ordlib import genes
from ordlib._plumbing.text import fold, is_missing, listing, number, text
from ordlib.cohort.sheet import words
from ordlib.readers import load
from ordlib.readers.ids import columns_of
from ordlib.readers.vocabulary import is_total, names_features, names_symbols

_WEIGHTS = ["weight", "weights", "coefficient", "coef", "beta", "effect", "sign", "direction"]
_DIRECTIONS = {"up": 1, "+": 1, "down": -1, "-": -1}


def read_annotation(annotation: Any) -> Any:
    """Read a table of feature ids and genes. A platform's name, or no file, is left to `Cohort`."""
    if not isinstance(annotation, str | Path) or genes.platform_name(annotation):
        return annotation
    if not (Path(annotation).suffix or Path(annotation).is_file()):
        return text(annotation)
    name, frame = load.sheet(annotation, [])[:2]
    if frame.shape[1] > 2 and not frame.columns[0] and columns_of(frame)[0].is_row_numbers:
        frame = frame.iloc[:, 1:]
    others = frame.columns[1:].tolist()
    named = _about_genes(others)
    if not named and len(others) != 1:
        raise ValueError(
            f"{name} needs the feature ids in its first column, and their genes in one called "
            f"'symbol'. Its columns are {listing(frame.columns, 20)}."
        )
    place = 1 + others.index(named[0]) if named else 1
    found = frame.iloc[:, place].set_axis(frame.iloc[:, 0])
    found = found[~found.map(is_missing)]
    if found.index.is_unique:
        return found
    return found.groupby(level=0, sort=False).agg(lambda several: " /// ".join(several.unique()))


def read_weights(path: str | Path) -> pd.Series:
    """Read a signature from a table with a column of genes and a column of their weights.

    The genes are under a heading such as ``symbol``, and the weights under one such as ``weight``
    or ``coefficient``. ``up`` and ``down`` count as 1 and -1.

    Returns
    -------
    Series
        The weights by gene. A gene with a row for each of its probes gets the mean of them.
    """
    name, frame = load.sheet(path, _WEIGHTS)[:2]
    header = frame.columns.tolist()
    named = _about_genes(header) or header
    weighted = [one for word in _WEIGHTS for one in header if words(one) == word]
    if not weighted or named[0] == weighted[0] or frame.columns.has_duplicates:
        raise ValueError(
            f"{name} needs one column called 'symbol' and one called 'weight'. Its columns are "
            f"{listing(header, 20)}."
        )
    cells = frame[weighted[0]].set_axis(frame[named[0]].rename("symbol"))
    cells = cells[[not (is_missing(gene) or is_total(gene)) for gene in cells.index]]
    if cells.empty:
        raise ValueError(f"{name} has no genes in its column '{named[0]}'. Fill it in.")
    weights = cells.map(lambda cell: _DIRECTIONS.get(fold(cell)) or number(cell.replace(",", ".")))
    if weights.isna().any():
        raise ValueError(
            f"In {name}, the weight of {listing(weights.index[weights.isna()])} is not a number. "
            "Mend or remove such rows."
        )
    return weights.astype(float).groupby(level=0, sort=False).mean().rename("weight")


def _about_genes(header: list[str]) -> list[str]:
    """Return the headings that stand above genes, with those of symbols first."""
    return [*filter(names_symbols, header), *filter(names_features, header)]
