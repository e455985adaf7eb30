"""Published files, which we may not redistribute, read as they are."""

import numpy as np
import pandas as pd
import pytest
from conftest import COHORTS, FORMATS, needs_shared

from ordlib import read_cohort
from ordlib.readers import load, read_expression
from ordlib.readers.geo import read_series_matrix
from ordlib.scales import arrange

pytestmark = [needs_shared, pytest.mark.filterwarnings("ignore::UserWarning")]


def sizes(cohort):
    return np.bincount(cohort.codes).tolist()


@pytest.mark.parametrize(
    ("name", "label", "expected"),
    [
        ("bladder_gse1827", "stage_as_published", [17, 10, 14, 26, 13]),
        ("colon_cptac_mirna", "STAGE", [12, 42, 44, 7]),
    ],
)
def test_cohorts_hold_what_pandas_reads(name, label, expected):
    matrix = COHORTS / name / "expression.csv.gz"
    cohort = read_cohort(matrix, COHORTS / name / "samples.csv", label=label)
    assert sizes(cohort) == expected
    np.testing.assert_allclose(cohort.expression, pd.read_csv(matrix, index_col=0))


def test_a_series_without_values_says_so_and_serves_as_the_sheet():
    series = FORMATS / "GSE135251_series_matrix.txt.gz"
    with pytest.raises(ValueError, match="no expression values"):
        read_cohort(series, label="fibrosis stage")
    counts = COHORTS / "liver_gse135251" / "expression.csv.gz"
    with pytest.warns(UserWarning, match="raw counts"):
        cohort = read_cohort(counts, series, label="fibrosis stage")
    assert (cohort.expression.shape, sizes(cohort)) == ((216, 64253), [46, 48, 54, 54, 14])


@pytest.mark.parametrize(
    ("name", "shape", "missing"),
    [("GSE19161", (61, 658), 0), ("GSE51280", (24, 123), 29), ("GSE14520-GPL571", (43, 22268), 0)],
)
def test_series_matrices(name, shape, missing):
    values, samples = read_series_matrix(FORMATS / f"{name}_series_matrix.txt.gz")
    assert (values.shape, values.isna().sum().sum()) == (shape, missing)
    assert values.index.tolist() == samples.index.tolist()


def test_ragged_characteristics_are_parsed_by_key():
    path = FORMATS / "GSE68086_series_matrix.txt"
    _, samples = read_series_matrix(path)
    assert len(samples) == 285
    assert (samples["cancer type"] != "").sum() == path.read_text().count("cancer type:")
    assert not samples["batch"].str.contains(":").any()


def test_gct_with_cls():
    cohort = read_cohort(FORMATS / "all_aml_test.gct", FORMATS / "all_aml_test.cls")
    assert (cohort.expression.shape, sizes(cohort)) == ((35, 7129), [21, 14])


def test_cbioportal_tables():
    folder = FORMATS / "cbioportal_coad_cptac_2019"
    sheets = [folder / "data_clinical_sample.txt", folder / "data_clinical_patient.txt"]
    cohort = read_cohort(folder / "data_expression_miRNA.txt", sheets, label="STAGE")
    assert (cohort.expression.shape, sizes(cohort)) == ((105, 989), [12, 42, 44, 7])


def test_the_ovarian_stages_as_geo_spells_them():
    sheet = load.sheet(FORMATS / "geo_sample_tables" / "GSE6008_samples.csv", ["stage"])
    codes = arrange(sheet.frame["stage"]).codes
    assert np.bincount(codes + 1).tolist() == [4, 35, 11, 44, 9]


@pytest.mark.parametrize(
    ("name", "shape", "sample", "reads"),
    [
        ("featureCounts.txt", (6, 1378), "/home/mlsi/RNASeq/mapping/HBR_1/HBR_1.bam", 89_293),
        ("htseq_counts.tsv", (1, 49_768), "htseq_counts", 695_183),
        ("gdc_star_counts_fixture.tsv.gz", (1, 96), "gdc_star_counts_fixture", 6176),
        ("liver_dense.h5ad", (60, 300), "GSM3998167", 279_182),
        ("liver_sparse.h5ad#counts", (60, 300), "GSM3998167", 279_182),
    ],
)
def test_what_pipelines_wrote(name, shape, sample, reads):
    found = read_expression(FORMATS / "pipelines" / name)
    assert (found.shape, found.index[0], found.iloc[0].sum()) == (shape, sample, reads)


def test_a_summarized_experiment():
    cohort = read_cohort(FORMATS / "pipelines" / "se.rds", label="Condition", order="ctl,KD")
    assert (cohort.expression.shape, sizes(cohort)) == ((12, 36_223), [6, 6])
    assert cohort.expression["MIR6859-1"].tolist()[:3] == [8, 4, 3]


def test_salmon_s_transcripts_are_refused():
    with pytest.raises(ValueError, match="tximport"):
        read_expression(FORMATS / "pipelines" / "salmon_quant_first_2000.sf.gz")
