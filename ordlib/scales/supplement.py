"""The tables of Pfeiffer's supplement: what the levels of four scales mean, and TNM's stages."""

from typing import Any

import pandas as pd

from ordlib._plumbing.text import listing, text
from ordlib.scales.known import is_label, level

_LEVELS = {
    "TNM": {
        "0": "Tis N0 M0",
        "I": "T1 or T2, N0 M0",
        "IIA": "T3 N0 M0",
        "IIB": "T4 N0 M0",
        "IIIA": "T1 or T2, N1 M0",
        "IIIB": "T3 or T4, N1 M0",
        "IIIC": "N2 M0, whatever T is",
        "IV": "M1, whatever T and N are",
    },
    "Dukes": {
        "A": "within the bowel wall",
        "B": "through the bowel wall",
        "C": "in lymph nodes",
        "D": "in distant organs",
    },
    "Gleason": {
        "1": "small, crowded glands, much like healthy tissue",
        "2": "regular glands, further apart",
        "3": "distinct glands, with the first cells invading",
        "4": "few distinct glands, with many cells invading",
        "5": "no glands to be seen",
    },
    "Elston": {
        "I": "3 to 5 points for tubules, nuclei and mitoses",
        "II": "6 or 7 points",
        "III": "8 or 9 points",
    },
}
_CATEGORIES = {"T": ["Tis", "T1", "T2", "T3", "T4"], "N": ["N0", "N1", "N2"], "M": ["M0", "M1"]}
_WITHOUT_METASTASIS = {
    "N0": {"Tis": "0", "T1": "I", "T2": "I", "T3": "IIA", "T4": "IIB"},
    "N1": {"T1": "IIIA", "T2": "IIIA", "T3": "IIIB", "T4": "IIIB"},
}


def levels(scale: str) -> pd.DataFrame:
    """Return each ``level`` of a scale, lowest first, and its ``meaning`` (Tables 1.2 to 1.5).

    Parameters
    ----------
    scale : {"TNM", "Dukes", "Gleason", "Elston"}
        TNM is the colorectal grouping of AJCC's 6th edition; Gleason is the single pattern.

    Examples
    --------
    >>> levels("Dukes")["level"].tolist()
    ['A', 'B', 'C', 'D']
    """
    if scale not in _LEVELS:
        raise ValueError(f"scale must be one of {listing(_LEVELS)}, not {scale!r}.")
    return pd.DataFrame(_LEVELS[scale].items(), columns=["level", "meaning"])


def stage_from_tnm(tumour: Any, nodes: Any, metastasis: Any) -> str | None:
    """Return the stage of one tumour by Table 1.2 of Pfeiffer's supplement.

    This is the **colorectal** table of AJCC's 6th edition. Other cancers and later editions
    group the categories differently.

    Parameters
    ----------
    tumour, nodes, metastasis : str or int
        The T, N and M categories, such as ``"pT4a"``, ``"N1"`` and ``0``.

    Returns
    -------
    str or None
        0, I, IIA, IIB, IIIA, IIIB, IIIC or IV. None if the stage depends on a category that is
        missing or X, or if the table has no such row (T0 N0 M0).

    Examples
    --------
    >>> stage_from_tnm("pT3", "N1b", "M0"), stage_from_tnm("TX", None, "M1")
    ('IIIB', 'IV')
    >>> stage_from_tnm("T2", "N0", "MX") is None
    True
    """
    tumour, nodes = _category("T", tumour), _category("N", nodes)
    metastasis = _category("M", metastasis)
    if metastasis != "M0":
        return "IV" if metastasis == "M1" else None
    return "IIIC" if nodes == "N2" else _WITHOUT_METASTASIS.get(nodes, {}).get(tumour)


def _category(letter: str, value: Any) -> str:
    spelling = text(value)
    if not is_label(spelling) or not is_label(letter + spelling):
        return ""
    found = level(letter + spelling) or level(spelling)
    if found and found.family in ("", f"{letter} category"):
        name = "Tis" if found == level("Tis") else f"{letter}{found.rank}"
        if name in [*_CATEGORIES[letter], "T0"]:
            return name
    raise ValueError(
        f"'{spelling}' is not among the {letter} categories of the colorectal table of AJCC's 6th "
        f"edition ({listing(_CATEGORIES[letter])}). For another cancer, give the stage itself."
    )
