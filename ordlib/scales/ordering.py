"""Turn a column of raw labels into ordered classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ordlib._plumbing.text import as_list, fold, is_missing, listing, number, text
from ordlib.scales.known import MAX_CLASSES, Scale, families, family_of, is_label, level, recognise

Merge = tuple[str, list[Any]]


@dataclass(frozen=True)
class Arrangement:
    """Labels put in order.

    Attributes
    ----------
    classes : list
        The whole scale, lowest first, with any levels that do not occur.
    codes : ndarray of int
        Each label's position in `classes`; -1 if it is missing or dropped.
    levels : ndarray of int
        Like `codes`, but as they were before any classes were merged.
    spellings : list of str
        Each label as text.
    dropped : set of str
        The spellings that were left out on request.
    scale : str
        The name of the scale that was recognised, or ``"given"``.
    family : str
        What the labels count, such as ``"stage"`` or ``"T category"``, if their spellings say.
    """

    classes: list[Any]
    codes: np.ndarray
    levels: np.ndarray
    spellings: list[str]
    dropped: set[str]
    scale: str
    family: str = ""


def arrange(labels: Any, order: Any = None, merge: Any = None, drop: Any = None) -> Arrangement:
    """Put labels in order, by the order given or by a known scale; never by the alphabet.

    Parameters
    ----------
    labels : sequence
        Numbers or text. An ordered categorical brings its own order.
    order : list or str, optional
        The classes from lowest to highest, as a list or as ``"low,medium,high"``.
    merge : str, list or dict, optional
        Neighbouring classes to join: ``"3+4"``, ``"early=0+1,late=3+4"``, ``[[3, 4]]`` or
        ``{"late": [3, 4]}``.
    drop : list or str, optional
        Classes, or single spellings, to leave out.

    Examples
    --------
    >>> stages = arrange(["Stage IIIC", "1a", "I b", "N/A", "4"])
    >>> stages.classes, stages.codes.tolist()
    (['I', 'II', 'III', 'IV'], [2, 0, 0, -1, 3])
    >>> arrange(["pTa", "pT1", "T2b", "pT3"], merge="invasive=T2+T3").classes
    ['Ta', 'T1', 'invasive']
    """
    spellings = [text(label) for label in labels]
    merges, drops = _merges(merge), as_list(drop)
    declared = _declared(labels, order, merges)
    seen = list(dict.fromkeys(spellings))
    dropped = {spelling for spelling in seen for name in drops if _same(name, spelling)}
    present = labelled([spelling for spelling in seen if spelling not in dropped], declared)
    if not present:
        raise ValueError(f"No sample has a label: the only values are {listing(seen)}.")
    dropped |= {spelling for spelling in present for name in drops if _covers(name, spelling)}
    present = [spelling for spelling in present if spelling not in dropped]
    if not present:
        raise ValueError(f"drop={listing(drops)} leaves no samples. Drop fewer classes.")
    scale = _given(present, declared) if declared else _recognised(present, spellings)

    gone = set()
    for name in drops:
        if (position := _find(name, scale, whole=True)) is not None:
            gone.add(position)
        elif not any(_same(name, other) or _covers(name, other) for other in dropped):
            raise ValueError(
                f"drop names {listing([name])}, but no label is spelt so. "
                f"The labels are {listing(seen, 20)}."
            )
    dropped |= {spelling for spelling in present if scale.positions[spelling] in gone}
    kept = {key: position for key, position in scale.positions.items() if key not in dropped}
    if not kept:
        raise ValueError(f"drop={listing(drops)} leaves no samples. Drop fewer classes.")
    classes, new_position = _merged(scale, merges, set(kept.values()))

    # A dropped class in the middle stays as a gap, so that distances keep their meaning.
    spanned = set(range(len(scale.classes))) - gone if declared else set(kept.values())
    first, last = new_position[min(spanned)], new_position[max(spanned)]
    levels = np.array([kept.get(spelling, -1) for spelling in spellings], dtype=np.intp)
    codes = np.where(levels < 0, -1, new_position[levels] - first)
    classes = classes[first : last + 1]
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"The labels make {len(classes):,} classes ({listing(classes, 5)}), and the limit is "
            f"{MAX_CLASSES}. If this is a measurement, cut it into a few grades first."
        )
    # To give a class a new name is to say what it means.
    renamed = any(len(members) == 1 for _, members in merges)
    family = "" if renamed else family_of(kept)
    return Arrangement(classes, codes, levels, spellings, dropped, scale.name, family)


def usual_order(classes: Sequence[Any]) -> list[str]:
    """Return the classes that are on a known scale in its order, if theirs runs against it."""
    unmerged = [text(name) for name in classes if "+" not in text(name)]
    known = _on_one_scale(unmerged)
    scale = recognise(known) if known else None
    usual = sorted(known, key=scale.positions.__getitem__) if scale else known
    return usual if usual != known else []


def _same(first: Any, second: Any) -> bool:
    value = number(first)
    return fold(first) == fold(second) or (value is not None and value == number(second))


def _covers(name: Any, spelling: Any) -> bool:
    """Tell whether a class that the user names takes in a spelling, as III does Stage 3c."""
    wide, narrow = level(name), level(spelling)
    if not (wide and narrow and wide.rank == narrow.rank and wide.detail in ("", narrow.detail)):
        return False
    if wide.family and narrow.family:
        return wide.family == narrow.family
    # A bare 2 may be T2, but II is a stage.
    bare, other = (narrow, wide) if wide.family else (wide, narrow)
    return not (bare.roman and other.family.endswith("category"))


def labelled(seen: list[str], declared: list[Any]) -> list[str]:
    """Return the spellings that are labels. "None" is one beside "mild", or where declared."""
    named = {fold(name) for name in declared}
    present = [one for one in seen if fold(one) in named or is_label(one)]
    none = [spelling for spelling in seen if fold(spelling) == "none"]
    if none and present and not declared and recognise(present + none):
        return present + none
    return present


def _declared(labels: Any, order: Any, merges: list[Merge]) -> list[Any]:
    if isinstance(order, set | frozenset | Mapping):
        raise ValueError("order must be a list of the classes from lowest to highest.")
    names = as_list(order, r",|\s<\s")
    if names:
        # The order may speak of merged classes, by the names that they are given.
        members = {fold(name): parts for name, parts in merges}
        names = [part for name in names for part in members.get(fold(name), [name])]
        if all(number(name) is not None for name in names):
            names = [number(name) for name in names]
    elif isinstance(kind := getattr(labels, "dtype", None), pd.CategoricalDtype) and kind.ordered:
        names = [name for name in kind.categories if fold(name) == "none" or not is_missing(name)]
    repeats = Counter(fold(name) for name in names)
    if twice := [name for name in names if repeats[fold(name)] > 1 or not fold(name)]:
        raise ValueError(f"order must name each class once, but it has {listing(twice)}.")
    if len(names) > MAX_CLASSES:
        raise ValueError(f"The order has {len(names):,} classes, and the limit is {MAX_CLASSES}.")
    names = [name.item() if isinstance(name, np.generic) else name for name in names]
    numeric = all(type(name) in (int, float) for name in names)
    return names if numeric else [text(name) for name in names]


def place(spelling: str, classes: Sequence[Any]) -> int | None:
    """Return the position of the one class that a spelling means, if there is one."""
    exact = [at for at, name in enumerate(classes) if _same(name, spelling)]
    close = [at for at, name in enumerate(classes) if _covers(name, spelling)]
    # Given both III and IIIC, Stage 3c belongs to the second.
    detailed = [at for at in close if _covers(spelling, classes[at])]
    found = exact or detailed or close
    scale = None if found or level(spelling) else recognise([*map(text, classes), spelling])
    if scale:  # Synonyms, such as "intermediate" and "medium", share a rank on it.
        rank = scale.positions[spelling]
        found = [at for at, name in enumerate(classes) if scale.positions[text(name)] == rank]
    return found[0] if len(found) == 1 else None


def _given(present: list[str], classes: list[Any]) -> Scale:
    places = {spelling: place(spelling, classes) for spelling in present}
    positions = {spelling: at for spelling, at in places.items() if at is not None}
    # B2 and T2 both fit a class called 2, but they cannot both be it.
    if len(families(positions)) > 1 and not families(classes):
        positions = {key: at for key, at in positions.items() if _same(classes[at], key)}
    if strays := [spelling for spelling in present if spelling not in positions]:
        raise ValueError(
            f"The labels {listing(strays, 20)} are not in the order {listing(classes, 20)}. "
            f'Add them to order, or leave them out with drop="{",".join(strays[:20])}".'
        )
    return Scale("given", classes, positions)


def _recognised(present: list[str], spellings: list[str]) -> Scale:
    if scale := recognise(present):
        return scale
    counts = Counter(spellings)
    common = sorted(present, key=lambda spelling: -counts[spelling])
    fitting = _on_one_scale(common[: 4 * MAX_CLASSES])
    strays = [spelling for spelling in common if spelling not in fitting]
    mend = 'Give the classes from lowest to highest, as in order="first,second,third"'
    if len(fitting) > 1 and len(strays) <= 20:
        raise ValueError(
            f"The labels {listing(strays, 20)} have no sure place on the scale of "
            f'{listing(fitting)}. {mend}, or leave them out with drop="{",".join(strays)}".'
        )
    raise ValueError(f"The order of the labels {listing(common, 20)} is not known. {mend}.")


def _on_one_scale(spellings: list[str]) -> list[str]:
    """Return the first spelling that a scale knows, and the others that fit that scale."""
    fitting: list[str] = []
    for spelling in spellings:
        if recognise([*fitting, spelling]):
            fitting.append(spelling)
    return fitting


def _merges(merge: Any) -> list[Merge]:
    """Return each requested merge as its name and its members."""
    pairs: list[tuple[Any, Any]] = []
    if isinstance(merge, Mapping):
        pairs = list(merge.items())
    elif entries := as_list(merge):
        if all(np.isscalar(entry) and not {"+", "="} & set(text(entry)) for entry in entries):
            entries = [entries]
        for entry in entries:
            name, _, parts = entry.rpartition("=") if isinstance(entry, str) else ("", "", entry)
            pairs.append((name, parts))
    merges = []
    for name, parts in pairs:
        members = as_list(parts, r"\+")
        if len(members) < (1 if text(name) else 2):
            raise ValueError(f'merge needs two classes or more, as in merge="3+4", not {merge!r}.')
        merges.append((text(name) or "+".join(map(text, members)), members))
    return merges


def _find(name: Any, scale: Scale, whole: bool = False) -> int | None:
    """Return the class that the user means. With `whole`, a sub-stage does not stand for it."""
    for match in (_same, _covers):
        if found := [index for index, known in enumerate(scale.classes) if match(name, known)]:
            return found[0] if len(found) == 1 else None
    if whole:
        return None
    places = {at for key, at in scale.positions.items() if _same(name, key) or _covers(name, key)}
    return places.pop() if len(places) == 1 else None


def _merged(scale: Scale, merges: Sequence[Merge], used: set[int]) -> tuple[list[Any], np.ndarray]:
    """Return the classes after merging, and the new position of each old one."""
    names = [text(name) for name in scale.classes] if merges else list(scale.classes)
    starts = np.arange(len(names))
    taken: set[int] = set()
    for name, members in merges:
        places = []
        for member in members:
            if (position := _find(member, scale)) is None:
                raise ValueError(
                    f"merge names {listing([member])}, which is not a class. "
                    f"The classes are {listing(scale.classes, MAX_CLASSES)}."
                )
            if _splits(member, position, scale):
                raise ValueError(
                    f"merge names {listing([member])}, which is only part of the class "
                    f"{listing([scale.classes[position]])}. List the parts in order to split it."
                )
            places.append(position)
        stretch = set(range(min(places), max(places) + 1))
        if between := sorted(stretch & used - set(places)):
            raise ValueError(
                f"Only neighbours can be merged: {listing(scale.classes[at] for at in between)} "
                f"lies between {listing(members)}. Add it to the merge, or drop it."
            )
        if stretch & taken:
            raise ValueError(f"merge uses a class of {listing(members)} twice. Join the merges.")
        taken |= stretch
        starts[sorted(stretch)], names[min(places)] = min(places), name
    firsts, new_position = np.unique(starts, return_inverse=True)
    classes = [names[first] for first in firsts]
    if len(set(classes)) < len(classes):
        raise ValueError(f"merge gives two classes one name: {listing(classes)}. Rename one.")
    return classes, new_position


def _splits(member: Any, position: int, scale: Scale) -> bool:
    """Tell whether a member is a sub-stage, and its class holds other sub-stages too."""
    found = level(member)
    if found is None or not found.detail or _same(member, scale.classes[position]):
        return False
    return any(at == position and not _covers(member, key) for key, at in scale.positions.items())
