"""AnnData, in a file that anndata wrote and as an object in memory."""

from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from scipy import sparse

from ordlib import read_cohort
from ordlib.readers import read_expression, read_samples

FILE = ROOT / "tests" / "fixtures" / "anndata" / "numbered.h5ad"
IDS = [f"S{number}" for number in range(9)]
GENES = ["TP53", "MYC", "EGFR", "KRAS", "PTEN"]
COUNTS = np.arange(1.0, 46).reshape(9, 5)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def in_memory(values=COUNTS, **parts):
    """Return what the readers know of an AnnData, which is not installed for the tests."""
    obs = pd.DataFrame({"grade": [1, 2, 3] * 3, "sample": ["tumour"] * 9}, IDS)
    own = {"X": values, "obs": obs, "var": pd.DataFrame(index=GENES), "layers": {}, "raw": None}
    return SimpleNamespace(**own | parts)


def layer_note(notes):
    return next(note for note in notes if note.code == "layer")


def test_default_names_give_way_to_columns_of_ids_and_raw_is_named():
    cohort = read_cohort(FILE, label="grade")
    assert cohort.labels.to_dict() == dict(zip(IDS, [1, 2, 3] * 3, strict=True))
    assert cohort.expression.columns.tolist() == GENES[:3]
    assert "numbered.h5ad#raw" in layer_note(cohort.notes)
    assert read_expression(f"{FILE}#raw").equals(pd.DataFrame(COUNTS, IDS, GENES))


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_matrix, sparse.csc_array])
def test_an_object_in_memory_is_read_and_left_as_it_is(form):
    data = in_memory(form(COUNTS.copy()), raw=object(), layers={"counts": COUNTS})
    cohort = read_cohort(data, label="grade", transform="log2")
    np.testing.assert_allclose(cohort.expression, np.log2(1 + COUNTS))
    assert (cohort.labels.index.tolist(), cohort.codes.tolist()) == (IDS, [0, 1, 2] * 3)
    assert ".raw" in layer_note(cohort.notes) and "counts" in layer_note(cohort.notes)
    assert read_samples(data).values.equals(pd.DataFrame(COUNTS, IDS, GENES))


def test_obs_joins_by_position_whatever_its_other_columns_hold():
    obs = pd.DataFrame({"grade": [1, 2, 3] * 3, "paired": IDS[::-1], "id": IDS[::-1]}, IDS)
    assert read_cohort(in_memory(obs=obs), label="grade").labels.tolist() == [1, 2, 3] * 3
    obs = pd.DataFrame({"grade": [1, 2, 3] * 3, "patient": list("aabbccdde")}, map(str, range(9)))
    cohort = read_cohort(in_memory(obs=obs), label="grade", group="patient")
    assert (cohort.labels.index[0], cohort.groups.nunique()) == ("0", 5)


def test_a_separate_sheet_joins_a_column_of_obs(tmp_path):
    pd.DataFrame({"sample": IDS, "stage": [1] * 4 + [2] * 5})[::-1].to_csv(tmp_path / "s.csv")
    assert read_cohort(FILE, tmp_path / "s.csv", label="stage").labels.tolist() == [1] * 4 + [2] * 5


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 7, 0x7F << 24), ("indices", 7, -1), ("indptr", 3, 10**6), ("indptr", -1, 40)],
)
def test_a_sparse_matrix_with_a_wrong_index_is_refused(tmp_path, part, place, value):
    (path := tmp_path / "a.h5ad").write_bytes(FILE.read_bytes())
    with h5py.File(path, "r+") as file:
        file["raw/X"][part][place] = value
    with pytest.raises(ValueError, match=r"a\.h5ad is damaged"):
        read_expression(f"{path}#raw")


@pytest.mark.parametrize("lost", ["var", "obs/grade", "obs/_index"])
def test_a_file_that_lacks_a_part_is_damaged_and_only_a_short_one_is_cut_off(tmp_path, lost):
    (path := tmp_path / "a.h5ad").write_bytes(FILE.read_bytes())
    with h5py.File(path, "r+") as file:
        del file[lost]
    with pytest.raises(ValueError, match="is damaged"):
        read_expression(path)
    path.write_bytes(FILE.read_bytes()[:-999])
    with pytest.raises(ValueError, match="is cut off"):
        read_expression(path)


def test_a_file_that_serves_only_as_the_sheet_is_joined_by_any_of_its_columns(tmp_path):
    (path := tmp_path / "a.h5ad").write_bytes(FILE.read_bytes())
    tubes = [f"tube{letter}" for letter in "abcdefghi"]
    with h5py.File(path, "r+") as file:
        file["obs/tube"] = tubes
        file["obs"].attrs["column-order"] = [*file["obs"].attrs["column-order"], "tube"]
    pd.DataFrame(COUNTS, tubes, GENES)[::-1].to_csv(tmp_path / "m.csv")
    cohort = read_cohort(tmp_path / "m.csv", path, label="grade")
    assert cohort.labels.to_dict() == dict(zip(tubes, [1, 2, 3] * 3, strict=True))
