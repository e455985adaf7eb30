"""What the levels of the four scales in Pfeiffer's supplement mean."""

import pandas as pd

from ordlib._plumbing.text import listing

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
