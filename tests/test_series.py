"""The loaders of the thesis's GEO series, on invented files."""

import invented_series as invented
import numpy as np
import pandas as pd
import pytest
from conftest import FORMATS, needs_shared

from ordlib import datasets

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ORDLIB_DATA", str(tmp_path))
    return tmp_path


def sizes(cohort):
    return cohort.labels.value_counts(sort=False).tolist()


def test_ovarian_stages_are_read_in_every_spelling(cache):
    assert not datasets.available("GSE6008")
    values = invented.gse6008(cache)
    assert datasets.available("GSE6008")
    cohort = datasets.load("GSE6008")
    assert sizes(cohort) == [35, 11, 44, 9]
    assert len(cohort.left_out) == 4
    np.testing.assert_allclose(cohort.expression, values.iloc[:99])


@needs_shared
def test_ovarian_stages_on_the_real_sample_table(cache):
    table = pd.read_csv(FORMATS / "geo_sample_tables/GSE6008_samples.csv", index_col=0, dtype=str)
    fields = [(name.partition(".")[0], cells) for name, cells in table.filter(like="_ch1").items()]
    invented.write(cache / "GSE6008_series_matrix.txt.gz", invented.noise(table.index), fields)
    cohort = datasets.load("GSE6008")
    assert sizes(cohort) == [35, 11, 44, 9]
    assert cohort.labels["GSM139377"] == "III"
    assert set(table.loc[cohort.left_out["sample"], "source_name_ch1"]) == {"Normal_Ovary"}


def test_intensities_are_logged(cache):
    values = invented.gse6008(cache, change=np.exp2)
    np.testing.assert_allclose(datasets.load("GSE6008").expression, np.log2(1 + values.iloc[:99]))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"stages": invented.STAGES[1:]}, r"GSE6008.*34.*the thesis has \[35, 11, 44, 9\]"),
        ({"stages": ["2-3", *invented.STAGES]}, "GSE6008.*not as expected.*2-3"),
        ({"key": "figo"}, "GSE6008.*has no column 'stage'.*figo"),
        ({"change": lambda values: values.iloc[:, :0]}, "GSE6008.*no expression values"),
    ],
)
def test_a_series_that_is_not_the_thesis_s_is_refused(cache, fault, message):
    invented.gse6008(cache, **fault)
    with pytest.raises(ValueError, match=message):
        datasets.load("GSE6008")


@pytest.mark.parametrize("change", [lambda values: values, np.exp2], ids=["logs", "ratios"])
def test_prostate_patterns_are_found_in_either_channel(cache, change):
    values = invented.gse5132(cache, change=change)
    cohort = datasets.load("GSE5132")
    assert cohort.labels.tolist() == invented.PATTERNS
    assert cohort.groups.nunique() == 28
    np.testing.assert_allclose(cohort.expression, values, atol=1e-9)


def test_uncorrected_dye_swaps_are_kept_with_a_warning(cache):
    values = invented.gse5132(cache, corrected=False)
    with pytest.warns(UserWarning, match="16 dye-swapped arrays mirror the others"):
        np.testing.assert_allclose(datasets.load("GSE5132").expression, values)


@pytest.mark.parametrize("spelling", [["1", "2", "3"], ["G1", "G2", "G3"], ["I", "II", "III"]])
def test_breast_chips_are_joined_by_tumour_without_singapore(cache, spelling):
    first, second = invented.gse4922(cache, [spelling[int(one) - 1] for one in invented.GRADES])
    cohort = datasets.load("GSE4922")
    assert sizes(cohort) == [68, 126, 55]
    assert cohort.expression.shape == (249, 59)
    found = cohort.expression.loc["7B08", ["A_3", "AFFX-control", "B_3"]]
    expected = [*first.loc["X7B08", ["A_3", "AFFX-control"]], second.loc["X7B08", "B_3"]]
    np.testing.assert_allclose(found, expected)


def test_a_tumour_on_one_chip_only_is_named(cache):
    invented.gse4922(cache, lost=1)
    with pytest.raises(ValueError, match=r"0B08.*only one of"):
        datasets.load("GSE4922")
