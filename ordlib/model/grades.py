"""Labels from elsewhere, as positions on a model's scale."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import listing, text
from ordlib.cohort import Cohort, joining
from ordlib.scales import arrange


def codes_of(labels: Iterable[Any], classes: list[Any]) -> np.ndarray:
    """Return each label's position among the classes, by meaning; -1 where there is no label.

    Examples
    --------
    >>> codes_of(["G2", "N/A", "grade 4", "3+4"], [1, 2, "3+4"]).tolist()
    [1, -1, 2, 2]
    """
    spellings = [text(label) for label in labels]
    places = {text(name): code for code, name in enumerate(classes)}
    # A merged class holds its members, but Gleason's 3+4 and 4+3 are no merges.
    parts = [(part, code) for name, code in places.items() for part in name.split("+")]
    members = dict(parts) if len(dict(parts)) == len(parts) and "" not in dict(parts) else places
    names, strays = list(members), []
    for spelling in set(spellings) - set(places):
        try:  # The second label keeps a missing one from being the only one.
            code = arrange([spelling, names[0]], names).codes[0]
            places[spelling] = members[names[code]] if code >= 0 else -1
        except ValueError:
            strays.append(spelling)
    if strays:
        raise ValueError(
            f"The model has no class {listing(sorted(strays), 20)}: its classes are "
            f"{listing(classes, 20)}. Rename, merge or drop the others."
        )
    return np.array([places[spelling] for spelling in spellings], np.intp)


def joined(
    expression: Any, labels: Any, samples: pd.Index, classes: list[Any]
) -> tuple[np.ndarray, np.ndarray]:
    """Return each sample's code, or -1, and the number of its patient. A Series is joined by id."""
    known = joining.join(labels, samples, "labels", not isinstance(expression, np.ndarray))[0]
    codes = np.full(len(samples), -1)
    codes[samples.get_indexer(known.index)] = codes_of(known, classes)
    if isinstance(expression, Cohort) and expression.groups is not None:
        return codes, expression.groups[samples].factorize()[0]
    return codes, np.arange(len(samples))
