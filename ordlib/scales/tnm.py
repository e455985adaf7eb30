"""Group T, N and M categories into a stage."""

from typing import Any

from ordlib._plumbing.text import is_missing, listing, text
from ordlib.scales.known import level, not_assessed

_CATEGORIES = {"T": ["Tis", "T1", "T2", "T3", "T4"], "N": ["N0", "N1", "N2"], "M": ["M0", "M1"]}
_WITHOUT_METASTASIS = {
    "N0": {"Tis": "0", "T1": "I", "T2": "I", "T3": "IIA", "T4": "IIB"},
    "N1": {"T1": "IIIA", "T2": "IIIA", "T3": "IIIB", "T4": "IIIB"},
}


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
    if is_missing(spelling) or not_assessed(spelling) or not_assessed(letter + spelling):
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
