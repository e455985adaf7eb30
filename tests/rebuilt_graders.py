"""A rebuild of the ready graders agrees with the shipped files. Too slow for ``make test``.

Another processor rounds otherwise, which can tip a close choice of penalty. So the two are compared
by what they say of samples, and not by their bytes.
"""

import numpy as np
import pytest
from conftest import needs_downloads, needs_shared, replayed

import ordlib
from ordlib import graders
from ordlib.datasets.files import FILES
from ordlib.notebook import cohorts

BREAST = ["breast", "breast_scanb", "breast_sotiriou", "breast_hatzis"]
TRIED_ON = {"breast_grade": "breast_scanb", "liver_fibrosis": "liver_gse130970"}


def assert_alike(rebuilt, shipped, cohort):
    assert (rebuilt.genes, rebuilt.classes) == (shipped.genes, shipped.classes)
    assert rebuilt.card | {"Elsewhere": ""} == shipped.card | {"Elsewhere": ""}
    assert [note.code for note in rebuilt.notes] == [note.code for note in shipped.notes]
    assert rebuilt.settings.get("studies") == shipped.settings.get("studies")
    ours, theirs = (model.adapt(cohort).predict(cohort) for model in (rebuilt, shipped))
    np.testing.assert_allclose(ours.filter(regex="^p_"), theirs.filter(regex="^p_"), atol=0.005)
    assert (ours["score"] - theirs["score"]).abs().max() < 0.01 * theirs["score"].std()
    for column in ("prediction", "lowest", "highest"):
        assert (ours[column] == theirs[column]).mean() > 0.97


@needs_shared
@needs_downloads(*(file.name for name in BREAST for file in FILES[name]))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_notebook_rebuilds_the_graders_and_their_evidence(rerun):
    folder = rerun("16_ready_graders", rebuild=True)
    replayed(folder, "16_ready_graders/left_out", ["cohort", "quantity"], tolerance=0.01)
    for name, cohort in TRIED_ON.items():
        rebuilt = ordlib.Model.load(folder / f"{name}.model")
        assert_alike(rebuilt, graders.load(name), cohorts.load(cohort))
