"""The clinical scales whose order is known, and how their levels are spelt."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ordlib._plumbing.text import fold, is_missing, number

MAX_CLASSES = 50

_ROMAN = ["0", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"]
_NUMERAL = r"(?P<numeral>\d{1,2}|ix|iv|vi{0,3}|i{1,3})"
_DETAIL = r" ?(?P<detail>(?:is|mic?|[a-e])? ?\d?)(?: ?\([a-z+ -]{1,5}\)| nos)?"
_QUALIFIER = (
    r"(?:(?:ajcc|figo|uicc|tnm|cns|who|clinical|pathologic(?:al)?|histologic(?:al)?|tumou?r) )*"
)
_ELSTON = r"(?:elston(?:[ -]ellis)?|nottingham|nhg|sbr)"
_GLEASON = r"(?:gleason(?: score| sum| grade| pattern)?|gs)"
_NUMBERED = {
    "stage": rf"{_QUALIFIER}(?:[pc]?stage|figo|ajcc|uicc)",
    "grade": rf"{_QUALIFIER}(?:(?:{_ELSTON} )?(?:grade|g)|{_ELSTON}|who|fuhrman(?: grade)?)",
    "Nottingham score": rf"{_ELSTON} (?:total )?score",
    "T category": r"[yr]?[pc]?t",
    "N category": r"[yr]?[pc]?n",
    "M category": r"[yr]?[pc]?m",
    "fibrosis": r"(?:(?:metavir|fibrosis)(?: stage)? ?f?|f)",
    "Gleason": _GLEASON,
    "": "",
}
_PREFIX = {"grade": "G", "T category": "T", "N category": "N", "M category": "M", "fibrosis": "F"}
# Words that number a rank. "Cluster 2" and "batch 2" do not.
_RANKS = r"[a-z]|class|level|score|rank|grade group|gg|isup(?: grade)?(?: group)?|ecog|nyha|braak"
# Nottingham's grades end at 3, so a 7 is its score. Past its end, a number is not on the scale.
_ENDS = {"Gleason": 10, "Nottingham score": 9, "Nottingham grade": 3}
_KEY = re.compile(r"^[^:]*(?:stage|grade|score|gleason)[^:\d]*: *")
_EARLY_T = {"a": 0.3, "is": 0.6}

# Synonyms share a level.
_WORDS = {
    "low to high": [
        "very low",
        "low|lo",
        "medium|intermediate|moderate|mid|middle|med",
        "high|hi",
        "very high",
    ],
    "severity": ["none|absent", "minimal", "mild", "moderate", "severe", "very severe"],
    "differentiation": ["well", "moderately|moderate|mod", "poorly|poor", "undifferentiated"],
    "early to late": ["early", "intermediate|moderate|mid|middle", "late|advanced"],
    "no or yes": ["false|no", "true|yes"],
}
# Levels that a scale has only if they occur: low and high alone are a two-tier scale.
_OPTIONAL_WORDS = {"minimal", "medium", "intermediate"}


@dataclass(frozen=True)
class Level:
    """One spelling's place: ``IIIc`` is rank 3, detail ``c``. A bare numeral has no family."""

    family: str
    rank: float
    detail: str = ""
    roman: bool = False


@dataclass(frozen=True)
class Scale:
    """A recognised scale: its classes from lowest to highest, and each spelling's class."""

    name: str
    classes: list[Any]
    positions: dict[str, int]


def is_label(spelling: str) -> bool:
    """Tell a label from a gap, a pathologist's X, and ``grade: NA`` or ``9 - Unknown``."""
    words = _KEY.sub("", fold(spelling))
    code, gloss = _glossed(words)
    unknown = is_missing(gloss or words) and (gloss or words) != "none"
    unassessed = re.fullmatch(r"(?:[yr]?[pc]?[tnm]|g|grade|stage) ?x", code)
    return not (is_missing(spelling) or unknown or unassessed)


def _glossed(words: str) -> tuple[str, str]:
    """Part ``2 - moderately differentiated`` into the code and the words that explain it."""
    found = re.fullmatch(r"(.*?[\divx])\s*[-:=(,;\N{EN DASH}]\s*([a-z][a-z -]{2,})\)?", words)
    return (found[1], found[2]) if found else (words, "")


def level(spelling: Any) -> Level | None:
    """Read one spelling of a numbered or lettered level, or return None."""
    if (value := number(spelling)) is not None:
        return Level("", value)
    code, gloss = _glossed(words := fold(spelling))
    if gloss and _worded([gloss]):  # But "1 - luminal" is a code, and no level.
        return level(code)
    if (bare := _KEY.sub("", words)) != words:
        return level(words.replace(":", " ")) or level(bare)
    words = " ".join(re.sub(r"[_:]", " ", words).split()).removesuffix(".")
    if found := re.fullmatch(rf"(?:{_NUMBERED['T category']}) ?(a|is)(?: ?\(\w+\))?", words):
        return Level("T category", _EARLY_T[found[1]])
    for family, prefix in [*_NUMBERED.items(), (None, f"(?P<word>{_RANKS})")]:
        joint = "[ .-]?" if prefix else ""
        if found := re.fullmatch(f"{prefix}{joint}{_NUMERAL}{_DETAIL}", words):
            numeral, detail = found["numeral"], found["detail"].replace(" ", "")
            roman = not numeral.isdigit()
            # "123" is not level 12, and "mi" is a word, not M1.
            glued = roman and words[: found.start("numeral")] in {*"abcdehjklmnopqrsuvwxyz"}
            if not (detail.isdigit() or glued or (roman and detail == "is")):
                rank = _ROMAN.index(numeral.upper()) if roman else int(numeral)
                return Level(found["word"] if family is None else family, rank, detail, roman)
    return _gleason(words)


def _gleason(words: str) -> Level | None:
    compact = re.sub(rf"^{_GLEASON}|\s", "", words)
    found = re.fullmatch(r"(?:(\d+)[=(])?([1-5])\+([1-5])\)?(?:[=(](\d+)\)?)?", compact)
    if not found:
        return None
    total = int(found[2]) + int(found[3])
    if any(stated and int(stated) != total for stated in (found[1], found[4])):
        return None
    return Level("Gleason", total, f"{found[2]}+{found[3]}")


def family_of(spellings: Iterable[str]) -> str:
    """Return what labels count, such as "stage" or "T category", or "" if they do not say."""
    # 3+4 may be a Gleason score, or two classes that were merged.
    sure = [one for one in spellings if one not in ("1+2", "2+3", "3+4", "4+5")]
    grades = [as_grade(one) for one in sure]
    # "Moderate" is a grade beside "poor", but not beside "mild".
    found = families(grades if all(map(level, grades)) else sure)
    return found.pop() if len(found) == 1 and found <= set(_NUMBERED) else ""


def families(spellings: Iterable[Any]) -> set[str]:
    """Return the families that any of the spellings name."""
    return {found.family for found in map(level, spellings) if found} - {""}


def as_grade(spelling: str) -> str:
    """Return G1 to G4 for the words of differentiation, as the AJCC does, and else the spelling."""
    for rank, synonyms in enumerate(_WORDS["differentiation"], 1):
        if _word(spelling) in synonyms.split("|"):
            return f"G{rank}"
    return spelling


def _word(spelling: str) -> str:
    spaced = re.sub("[_-]", " ", _KEY.sub("", fold(spelling)))
    return re.sub(" (grade|risk|stage|differentiated)$", "", spaced)


def recognise(spellings: Sequence[str]) -> Scale | None:
    """Find the one scale that reads every spelling. It spans the lowest to the highest seen."""
    return _numbered(spellings) or _dukes(spellings) or _worded(spellings)


def _numbered(spellings: Sequence[str]) -> Scale | None:
    levels = {spelling: found for spelling in spellings if (found := level(spelling))}
    named = {found.family for found in levels.values()} - {""}
    if len(levels) < len(spellings) or len(named) > 1:
        return None
    family = named.pop() if named else ""
    bare = [found for found in levels.values() if family and not found.family]
    # Beside T1, a bare 2 is T2, but II is a stage.
    if any(found.rank % 1 or (found.roman and family.endswith("category")) for found in bare):
        return None
    seen = sorted({found.rank for found in levels.values()})
    elston = family == "grade" and any(re.search(_ELSTON, fold(one)) for one in spellings)
    if seen[-1] > _ENDS.get("Nottingham grade" if elston else family, math.inf):
        return None
    whole = [int(rank) for rank in seen if rank % 1 == 0]
    ranks: list[float] = seen
    if family or len(whole) == len(seen):
        ranks = sorted({*seen, *_span(math.ceil(seen[0]), whole)})
    roman = any(found.roman for found in levels.values()) and set(ranks) <= {*range(len(_ROMAN))}
    plain = all(number(spelling) is not None for spelling in spellings)
    unnamed = "numbers" if plain else "stage"
    name = (family or unnamed) if family in _NUMBERED else "numbered levels"
    classes = [_class_name(family, rank, roman) for rank in ranks]
    return Scale(name, classes, {key: ranks.index(found.rank) for key, found in levels.items()})


def _span(lowest: int, whole: list[int]) -> Sequence[int]:
    """Return every level from the lowest to the highest, in tens for 10, 20, 40."""
    if not whole:
        return []
    width = whole[-1] - lowest
    step = math.gcd(*(rank - lowest for rank in whole)) if width > 10 else 1
    return range(lowest, whole[-1] + 1, step) if width // step < MAX_CLASSES else whole


def _class_name(family: str, rank: float, roman: bool) -> Any:
    if family == "T category" and rank % 1:
        return "Ta" if rank == _EARLY_T["a"] else "Tis"
    if family in _PREFIX:
        return f"{_PREFIX[family]}{rank}"
    if family not in _NUMBERED:
        return f"{family.upper()}{rank}" if len(family) <= 2 else f"{family} {rank}"
    return _ROMAN[int(rank)] if roman else rank


def _dukes(spellings: Sequence[str]) -> Scale | None:
    pattern = r"(?:duke['\N{RIGHT SINGLE QUOTATION MARK}]?s?\W*)?(?:stage\W*)?([a-d]) ?[1-3]?"
    found = [re.fullmatch(pattern, fold(spelling).replace("_", " ")) for spelling in spellings]
    ranks = ["abcd".index(match[1]) for match in found if match]
    if len(ranks) < len(spellings) or len(set(ranks)) < 2:
        return None
    positions = {key: rank - min(ranks) for key, rank in zip(spellings, ranks, strict=True)}
    return Scale("letters A to D (Dukes)", list("ABCD"[min(ranks) : max(ranks) + 1]), positions)


def _worded(spellings: Sequence[str]) -> Scale | None:
    words = {spelling: _word(spelling) for spelling in spellings}
    for name, levels in _WORDS.items():
        synonyms = [entry.split("|") for entry in levels]
        rank_of = {word: rank for rank, entry in enumerate(synonyms) for word in entry}
        if not set(words.values()) <= set(rank_of):
            continue
        seen = {rank_of[word] for word in words.values()}
        span = range(min(seen), max(seen) + 1)
        ranks = [rank for rank in span if rank in seen or synonyms[rank][0] not in _OPTIONAL_WORDS]
        # A class takes the user's own word for it.
        classes = [
            next((word for word in synonyms[rank] if word in words.values()), synonyms[rank][0])
            for rank in ranks
        ]
        return Scale(name, classes, {key: ranks.index(rank_of[words[key]]) for key in spellings})
    return None
