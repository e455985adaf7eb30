"""The simulated files that ``ordlib init`` hands out."""

import runpy

import numpy as np
import pandas as pd
from conftest import ROOT

import ordlib
from ordlib.readers import read_studies

EXAMPLES = ROOT / "data" / "examples"


def test_the_files_are_what_their_script_writes(tmp_path):
    runpy.run_path(str(EXAMPLES / "make_examples.py"))["write"](tmp_path)
    written = sorted(tmp_path.iterdir())
    assert len(written) == 7
    for file in written:
        fresh, kept = (pd.read_csv(one, index_col=0) for one in (file, EXAMPLES / file.name))
        assert fresh.index.equals(kept.index) and fresh.columns.equals(kept.columns)
        np.testing.assert_allclose(fresh, kept, atol=0.011)
    assert sum(file.stat().st_size for file in EXAMPLES.glob("*.*")) < 1e6


def test_the_studies_are_clean_and_say_that_they_are_simulated():
    studies = read_studies(EXAMPLES / "studies.csv")
    files = EXAMPLES / "training.csv", EXAMPLES / "training_samples.csv"
    pooled = ordlib.pool({"training": ordlib.read_cohort(*files, label="grade"), **studies})
    assert pooled.cautions == [] and pooled.expression.shape == (280, 400)
    assert pooled.labels.index.str.startswith("simulated").all()
    assert list(studies.event.values()) == ["relapse"] * 2
