"""A user's own table from feature ids to genes."""

from pathlib import Path
from typing import Any

from ordlib import genes
from ordlib._plumbing.text import is_missing, listing, text
from ordlib.readers import load
from ordlib.readers.vocabulary import names_features, names_symbols


def read_annotation(annotation: Any) -> Any:
    """Read a table of feature ids and genes. A platform's name, or no file, is left to `Cohort`."""
    if not isinstance(annotation, str | Path) or genes.platform_name(annotation):
        return annotation
    if not (Path(annotation).suffix or Path(annotation).is_file()):
        return text(annotation)
    name, frame, _ = load.sheet(annotation, [])
    if frame.shape[1] > 2 and not frame.columns[0] and frame.iloc[:, 0].str.isdecimal().all():
        frame = frame.iloc[:, 1:]  # Row numbers.
    others = list(enumerate(frame.columns))[1:]
    places = [at for tells in (names_symbols, names_features) for at, one in others if tells(one)]
    if not places and len(others) != 1:
        raise ValueError(
            f"{name} needs the feature ids in its first column, and their genes in one called "
            f"'symbol'. Its columns are {listing(frame.columns, 20)}."
        )
    found = frame.iloc[:, [*places, 1][0]].set_axis(frame.iloc[:, 0])
    found = found[~found.map(is_missing)]
    if found.index.is_unique:
        return found
    return found.groupby(level=0, sort=False).agg(lambda several: " /// ".join(several.unique()))
