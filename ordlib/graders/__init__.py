"""Ready-trained graders, and the published signatures that they are compared with.

The notebook ``16_ready_graders`` builds the graders. ``data/README.md`` credits the signatures.
"""

from pathlib import Path

import pandas as pd

from ordlib._plumbing.text import listing
from ordlib.model import Model
from ordlib.readers import read_weights

__all__ = ["available", "load", "signature"]

FOLDER = Path(__file__).parent
GRADERS = ("breast_grade", "liver_fibrosis")
SIGNATURES = ("ggi", "govaere")


def available() -> pd.DataFrame:
    """Return a row for each grader: name, tissue, classes, studies, and how it did elsewhere.

    Examples
    --------
    >>> available()[["name", "classes"]]
                 name            classes
    0    breast_grade          1 < 2 < 3
    1  liver_fibrosis  0 < 1 < 2 < 3 < 4
    """
    rows = []
    for name in GRADERS:
        model = load(name)
        classes = " < ".join(map(str, model.classes))
        rows.append(
            [name, model.card["Tissue"], classes, model.card["Studies"], model.card["Elsewhere"]]
        )
    return pd.DataFrame(rows, columns=["name", "tissue", "classes", "studies", "elsewhere"])


def load(name: str) -> Model:
    """Return a ready grader. It grades only once it is adapted to ten or more of your samples.

    Parameters
    ----------
    name : {"breast_grade", "liver_fibrosis"}

    Examples
    --------
    >>> grader = load("breast_grade")
    >>> grader.needs_adapting, grader.card["Tissue"]
    (True, 'Invasive breast cancer')
    """
    if name not in GRADERS:
        raise ValueError(f"There is no ready grader {name!r}. There are {listing(GRADERS)}.")
    return Model.load(FOLDER / f"{name}.model")


def signature(name: str) -> pd.Series:
    """Return a published signature as weights by symbol: a rival for `ordlib.validate`.

    Parameters
    ----------
    name : {"ggi", "govaere"}
        The Genomic Grade Index (Sotiriou et al. 2006), or the 25 genes of fatty liver disease of
        Govaere et al. 2020. A weight is 1 for a gene that rises with the grade, and otherwise -1.

    Examples
    --------
    >>> signature("ggi")[["KPNA2", "SIRT3"]].tolist()
    [1.0, -1.0]
    """
    if str(name).casefold() not in SIGNATURES:
        raise ValueError(f"There is no signature {name!r}. There are {listing(SIGNATURES)}.")
    return read_weights(FOLDER / f"{name.casefold()}.csv")
