"""What R saves. The scripts beside the files wrote them, or else one line that a test quotes."""

import gzip

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from helpers import memory_under, same_values

from ordlib import read_cohort
from ordlib.readers import r_objects, rds, read_expression

R = ROOT / "tests" / "fixtures" / "r"
COUNTS = pd.read_csv(R / "counts.csv", index_col=0).T.astype(float)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "name", ["deseq_fitted", "dgelist", "odd_col_data", "older_assays", "biobase", "frame_assay"]
)
def test_a_container_is_a_cohort_whatever_else_it_holds(name):
    cohort = read_cohort(R / f"{name}.rds", label="grade")
    same_values(cohort.expression, COUNTS)
    assert cohort.labels.tolist() == [1, 2, 3] * 3


def test_limma_s_logarithms_are_read_and_not_its_weights():
    cohort = read_cohort(R / "elist.rds", label="grade")
    reads = cohort.sheet["lib.size"].to_numpy()[:, None]
    same_values(cohort.expression, np.log2((COUNTS + 0.5) / (reads + 1) * 1e6))


@pytest.mark.parametrize(
    "name", ["tximport", "by_column", "by_row", "triplets", "ascii", "data_table", "own_list"]
)
def test_counts_without_samples_join_a_sheet(name):
    cohort = read_cohort(R / f"{name}.rds", R / "odd_columns.rds", label="grade")
    same_values(cohort.expression, COUNTS)


def test_a_part_of_a_list_can_be_named():
    assert (read_expression(R / "tximport.rds#abundance") == 1.5).all(axis=None)
    cohort = read_cohort(R / "own_list.rds#expr", R / "own_list.rds#pheno", label="grade")
    same_values(cohort.expression, COUNTS)


def test_odd_columns_are_read_rightly_or_left_out():
    sheet = read_cohort(R / "by_row.rds", R / "odd_columns.rds", label="grade").sheet
    assert sheet["age"].tolist() == list(range(-4, 5))
    assert sheet["site"].fillna("").tolist() == ["", *["Malmö"] * 8]
    assert sheet["record"].isna().tolist() == [True] + [False] * 8
    assert not {"outcome", "visits", "nested"} & set(sheet)
    grouped = read_cohort(R / "odd_col_data.rds", label="site", order="east,west")
    assert grouped.codes.tolist() == [0] * 4 + [1] * 5


def test_objects_from_single_lines_of_r(tmp_path):
    # DESeqDataSetFromMatrix(m, cd, ~grade), and se$grade <- lookup[colnames(se)]
    assert read_cohort(R / "deseqdataset.rds", label="grade").expression.shape == (9, 6)
    assert read_cohort(R / "named_column.rds", label="grade").classes == [1, 2, 3]
    # as.data.table(m, keep.rownames = TRUE), and the same with a column of bit64's integers
    assert "TP53" in read_expression(R / "gene_column.rds", genes_in="rows")
    assert read_expression(R / "integer64.rds", genes_in="rows").loc["S3"].between(100, 300).all()
    # data.frame(sample, grade, scale(age))
    COUNTS.set_axis([f"S{number}" for number in range(1, 10)]).to_csv(tmp_path / "m.csv")
    assert len(read_cohort(tmp_path / "m.csv", R / "matrix_column.rds", label="grade").labels) == 9


def test_only_a_short_file_is_called_cut_off(tmp_path):
    content = (R / "deseqdataset.rds").read_bytes()
    (path := tmp_path / "a.rds").write_bytes(content[:-40])
    with pytest.raises(ValueError, match="cut off"):
        read_expression(path)
    path.write_bytes(gzip.decompress(content)[:30] + b"\x77" * 99)
    with pytest.raises(ValueError, match=r"a\.rds is damaged"):
        read_expression(path)
    path.write_bytes(gzip.compress(b"RDX3\nX\n"))
    with pytest.raises(ValueError, match="workspace"):
        read_expression(path)


def test_a_file_past_the_limits_is_refused_before_it_fills_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(rds, "MAX_BYTES", 20_000_000)
    (path := tmp_path / "huge.rds").write_bytes(gzip.compress(b"X\n" + bytes(30_000_000), 1))
    with memory_under(10_000_000), pytest.raises(ValueError, match="20,000,000 bytes unpacked"):
        read_expression(path)
    monkeypatch.setattr(r_objects, "MAX_ITEMS", 10)
    with pytest.raises(ValueError, match="10 cells of text"):
        read_expression(R / "matrix.rds")
