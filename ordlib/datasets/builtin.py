"""The cohort that comes with the package."""

from importlib.resources import files

import numpy as np
import pandas as pd

from ordlib.cohort import Cohort


def leukemia() -> Cohort:
    """Return the B-cell leukaemias of Chiaretti et al. (2004), by stage of differentiation.

    The data are from the Bioconductor package ALL, under the Artistic License 2.0, whose text is
    beside them in ``packed``.
    """
    with (
        (files("ordlib.datasets") / "packed/leukemia.npz").open("rb") as file,
        np.load(file) as kept,
    ):
        # Ten-thousandths above each probe's lowest value, split into bytes, compress best.
        steps = np.tensordot(256 ** np.arange(3), kept["digits"], axes=1)
        expression = pd.DataFrame((kept["lowest"] + steps) / 1e4, kept["samples"], kept["probes"])
        stages = pd.Series(kept["stages"], kept["samples"], name="B-cell stage")
    with (files("ordlib.datasets") / "packed/leukemia.csv").open("rb") as file:
        sheet = pd.read_csv(file, dtype="str").set_index("sample")
    return Cohort(expression, stages, ["B1", "B2", "B3", "B4"], sheet=sheet, annotation="GPL8300")
