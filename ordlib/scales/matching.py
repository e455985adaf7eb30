"""Labels from elsewhere, as positions among known classes."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ordlib._plumbing.text import listing, text
from ordlib.scales.known import as_grade, family_of, level
from ordlib.scales.ordering import labelled, place


def match(
    labels: Iterable[Any], classes: Sequence[Any], scale: str = "", labels_scale: str | None = None
) -> np.ndarray:
    """Return each label's position among the classes, by meaning; -1 where there is no label.

    ``G2`` and ``moderately differentiated`` are grade 2, but ``T2`` is not stage II.

    Parameters
    ----------
    labels : iterable
    classes : sequence
        Lowest first. A merged class such as ``"3+4"`` takes in its members.
    scale, labels_scale : str, optional
        What the classes and the labels count, as in `ordlib.Cohort.scale`. Their names need not
        tell: the class of ``Stage 2`` is called 2. By default, it is read from the labels.

    Examples
    --------
    >>> match(["G2", "N/A", "grade 4", "3+4", "well differentiated"], [1, 2, "3+4"]).tolist()
    [1, -1, 2, 2, 0]
    """
    spellings = [text(label) for label in labels]
    places = {text(name): code for code, name in enumerate(classes)}
    others = sorted(set(spellings) - set(places))
    if labels_scale is None:
        labels_scale = family_of(others)
    # The steps of fibrosis are called stages too.
    named = {scale, labels_scale} - {""}
    if len(named) > 1 and named != {"stage", "fibrosis"}:
        raise ValueError(
            f"The labels are on the scale '{labels_scale}', but the classes "
            f"{listing(classes, 20)} are on the scale '{scale}'. Give labels of that scale."
        )
    members = _members(classes)
    strays = []
    for spelling in others:
        parts = [spelling] if labels_scale == "Gleason" else _parts(spelling)
        found = [_member(part, list(members)) for part in parts]
        if None in found:  # Then 3+4 is no merged class, and may be a Gleason score.
            found = [_member(spelling, list(members))]
        codes = {members.get(name, -1) for name in found if name is not None}
        if len(codes) == 1:
            places[spelling] = codes.pop()
        else:
            strays.append(spelling)
    if strays:
        raise ValueError(
            f"There is no class {listing(strays, 20)}: the classes are {listing(classes, 20)}. "
            "Rename, merge or drop the others."
        )
    return np.array([places[spelling] for spelling in spellings], np.intp)


def cutoff_code(cutoff: Any, classes: Sequence[Any], scale: str = "") -> int:
    """Return the position of the lowest positive class, if a cut lies just below `cutoff`.

    Examples
    --------
    >>> cutoff_code("G2", [1, "2+3"])
    1
    """
    code = int(match([cutoff], classes, scale)[0])
    choices = listing(classes[1:], 20)
    if code < 1:
        raise ValueError(
            f"cutoff is the lowest grade that counts as positive: one of {choices}, "
            f"not {listing([cutoff])}."
        )
    if _inside(text(cutoff), text(classes[code])):
        raise ValueError(
            f"cutoff={listing([cutoff])} lies inside the class {listing([classes[code]])}, so no "
            f"cut can be made there. Choose one of {choices}, or keep its parts apart."
        )
    return code


def _inside(cutoff: str, name: str) -> bool:
    """Tell whether a class holds something below the cut-off: a member, or a sub-stage."""
    parts = _parts(name)
    if cutoff == name or (len(parts) > 1 and len(_parts(cutoff)) == len(parts)):
        return False
    member = _member(cutoff, parts) if len(parts) > 1 else name
    ranks = [found.rank for found in map(level, map(as_grade, parts)) if found]
    lowest = parts[int(np.argmin(ranks))] if len(ranks) == len(parts) else parts[0]
    narrow, wide = level(cutoff), level(member)
    later_part = narrow and wide and narrow.detail not in (wide.detail, "", "a", "3+3", "3+4")
    return member != lowest or bool(later_part)


def _parts(name: str) -> list[str]:
    """Return the members of a merged class. HER2's ``2+`` has none."""
    parts = name.split("+")
    return parts if all(parts) else [name]


def _members(classes: Sequence[Any]) -> dict[str, int]:
    """Return the position of each class, or of each member of a merged one."""
    whole = {text(name): code for code, name in enumerate(classes)}
    parts = [(part, code) for name, code in whole.items() for part in _parts(name)]
    # Gleason's 3+4 and 4+3 are no merges.
    return dict(parts) if len(dict(parts)) == len(parts) else whole


def _member(spelling: str, names: list[str]) -> str | None:
    """Return the name that a spelling means: "" if it is no label, and None if it is another."""
    if not labelled([spelling], names):
        return ""
    position = place(spelling, names)
    grades = [as_grade(name) for name in names]
    # Where the numbers start at 0, they are not the grades that the words stand for.
    graded = all(1 <= found.rank <= 4 for found in map(level, names) if found)
    if position is None and graded and len(set(grades)) == len(grades):
        position = place(as_grade(spelling), grades)
    return None if position is None else names[position]
