"""A table of several cohorts, and a signature's table of weights."""

import numpy as np
import pandas as pd
import pytest

from ordlib.readers import read_studies, read_weights

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def studies(tmp_path):
    """Write two cohorts, and return a function that writes a table beside them."""
    (tmp_path / "lund").mkdir()
    ids = [f"S{number}" for number in range(12)]
    values = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (12, 3)), ids, ["A1", "B1", "C1"])
    sheet = pd.DataFrame({"grade": [1, 2, 3] * 4, "nhg": [1, 2] * 6, "years": range(12)}, ids)
    values.T.to_csv(tmp_path / "lund" / "m.csv", index_label="gene")
    sheet.assign(Relapse=[0, 1] * 6).to_csv(tmp_path / "lund" / "s.csv", index_label="sample")
    values.join(sheet[["grade", "years"]]).to_csv(tmp_path / "oslo.csv", index_label="sample")

    def write(*lines):
        (tmp_path / "studies.csv").write_text("\n".join(lines))
        return tmp_path / "studies.csv"

    return write


def test_each_row_is_a_cohort_and_empty_cells_take_the_defaults(studies):
    path = studies(
        "Name,expression,samples,label,event",
        "oslo,oslo.csv,,,",
        "lund,lund/m.csv,lund\\s.csv,nhg,relapse",
    )
    found = read_studies(path, label="grade", time="years")
    assert {name: one.classes for name, one in found.items()} == {"oslo": [1, 2, 3], "lund": [1, 2]}
    assert (found.time, found.event) == ({"oslo": "years", "lund": "years"}, {"lund": "Relapse"})


def test_follow_up_in_a_wide_table_is_no_gene(studies):
    found = read_studies(studies("name,expression,time", "oslo,oslo.csv,c1"), label="grade")
    assert (found.time, found["oslo"].expression.columns.tolist()) == ({"oslo": "C1"}, ["A1", "B1"])


def test_a_row_may_name_a_cohort_to_load(studies):
    oslo = read_studies(studies("name,expression", "oslo,oslo.csv"), label="grade")["oslo"]
    path = studies("name,cohort,time", "again,known,years")
    found = read_studies(path, load={"known": oslo}.get)
    assert (found["again"] is oslo, found.time) == (True, {"again": "years"})
    with pytest.raises(ValueError, match="load="):
        read_studies(path)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["name,expression,lable", "a,oslo.csv,grade"], "Did you mean 'label'"),
        (["name,expression", "a,oslo.csv", "a,oslo.csv"], "'name' of its own"),
        (["name,label", "a,grade"], "study 'a'.*'expression'"),
        (["name,expression", "a,absent.csv"], "study 'a'.*no file"),
        (["name,expression,time", "a,oslo.csv,yeers"], "study 'a'.*Did you mean 'years'"),
        (["name,cohort,merge", "a,breast,1+2"], "study 'a'.*'merge'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(studies, lines, cause):
    with pytest.raises(ValueError, match=cause):
        read_studies(studies(*lines), load=str, label="grade")


@pytest.mark.parametrize(
    "content",
    [
        "symbol,symbol_as_published,weight,probe\nMKI67,a,1,x\nMKI67,a,1,y\nTP53,b,-1,z\n,c,1,w",
        "Coefficient;Gene\n0,5;MKI67\n1,5;MKI67\n-1,0;TP53",
        "gene\tdirection\nMKI67\tUp\nTP53\tdown\nTotal\t0",
    ],
)
def test_weights_are_read_by_gene(tmp_path, content):
    (path := tmp_path / "weights.txt").write_text(content)
    assert read_weights(path).to_dict() == {"MKI67": 1, "TP53": -1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("weight\n1", "'symbol'"),
        ("gene,beta\n,1", "no genes"),
        ("symbol,note\nMKI67,1", "'weight'"),
        ("symbol,weight\nMKI67,1\nTP53,high", "'TP53'"),
    ],
)
def test_bad_weights_are_refused(tmp_path, content, cause):
    (path := tmp_path / "weights.csv").write_text(content)
    with pytest.raises(ValueError, match=cause):
        read_weights(path)
