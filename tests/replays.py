"""What the replays of the notebooks share.

Each notebook runs small from an empty store, and recomputes part of its stored results. nbval
checks the tables that derive from those results; the replays check the results themselves.
"""

import nbformat
from conftest import needs_downloads

from ordlib.datasets.files import FILES

STAND_INS = ["prostate", "breast", "ovarian_karlan"]
DOWNLOADED = [*STAND_INS, "alon", "golub", "shipp"]
downloads = needs_downloads(*(file.name for name in DOWNLOADED for file in FILES[name]))


def findings(folder):
    cells = nbformat.read(folder / "out.ipynb", 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    return " ".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
