"""Saved models: older formats, explicit state, a user's own estimators, and paths."""

import errno
import json
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from fixtures.add_models import VARIANTS
from fixtures.format_3 import make as format_3
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from ordlib import Model, train
from ordlib._plumbing import archive, migration
from ordlib.classifiers import auto, make
from ordlib.datasets.simulated import expression_like
from ordlib.model import saving

MODELS = ROOT / "tests" / "fixtures" / "models"
COHORT = expression_like([10, 10, 10], 8, n_informative=6, effect=3)
X, Y = COHORT.expression.to_numpy(), COHORT.codes
LOGISTIC = "sklearn.linear_model._logistic.LogisticRegression"


def trained(classifier):
    return train(COHORT, classifier, outer_folds=2, inner_folds=2, max_features=2)


def packed(estimator):
    arrays = {}
    return json.loads(json.dumps(saving.pack(estimator, "it", arrays))), arrays


def assert_known_calls(model, name):
    calls = model.predict(MODELS / "samples.csv")
    expected = pd.read_csv(MODELS / f"{name}.csv", index_col=0, keep_default_na=False)
    calls = calls[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(calls, expected, rtol=1e-8, atol=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", VARIANTS)
def test_saved_models_still_give_their_calls_and_can_be_saved_again(name, tmp_path):
    """For a new label, run ``python tests/fixtures/add_models.py``."""
    model = Model.load(MODELS / f"{name}.model")
    assert_known_calls(model, name)
    model.save(tmp_path / "again.model")
    assert archive.read(tmp_path / "again.model", "Model")[0]["format_version"] == 3
    assert_known_calls(Model.load(tmp_path / "again.model"), name)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_files_of_format_3_have_every_kind_of_part_and_still_give_their_calls():
    kinds = set()
    for name, batch in format_3.BATCHES.items():
        path = format_3.FOLDER / f"{name}.model"
        calls = Model.load(path).predict(format_3.SAMPLES, batch=batch)
        expected = pd.read_csv(path.with_suffix(".csv"), index_col=0, keep_default_na=False)
        calls = calls[expected.columns].astype(expected.dtypes)
        pd.testing.assert_frame_equal(calls, expected, rtol=1e-8, atol=1e-12)
        kinds.update(re.findall(r'"part": "(\w+)"', json.dumps(archive.read(path, "Model")[0])))
    assert kinds >= saving.PARTS.keys()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("SVM", {"ridge": 0, "tie_": 0}), ("OSVM", {"tie_": 0}), ("POLR", {"call": "probable"})],
)
def test_format_1_keeps_the_rules_of_its_time(name, expected):
    assert (
        vars(Model.load(MODELS / f"{name}.model")._grader.predictor.estimator).items()
        >= expected.items()
    )


def test_a_saved_auto_keeps_its_own_share_of_the_cuts(monkeypatch):
    fitted = make("AUTO").fit(X, Y)
    expected, saved = fitted.predict_proba(X), packed(fitted)
    monkeypatch.setattr(auto, "CUT_SHARE", 0.9)
    np.testing.assert_array_equal(saving.unpack(*saved).predict_proba(X), expected)
    assert_known_calls(Model.load(MODELS / "AUTO.model"), "AUTO")


@pytest.mark.parametrize("name", VARIANTS)
def test_the_declared_state_is_all_of_it_and_each_key_is_required(name):
    classifier = VARIANTS[name][0]
    fitted = (make(classifier) if isinstance(classifier, str) else clone(classifier)).fit(X, Y)
    data, arrays = packed(fitted)
    assert vars(saving.unpack(data, arrays)).keys() == vars(fitted).keys()
    for key in data["fields"]:
        rest = {other: item for other, item in data["fields"].items() if other != key}
        with pytest.raises(ValueError, match=r"lacks|has the unknown"):
            saving.unpack(data | {"fields": rest}, arrays)
    with pytest.raises(ValueError, match=r"has the unknown .?colour"):
        saving.unpack(data | {"fields": data["fields"] | {"colour": 1}}, arrays)


def test_migration_reaches_nested_classifiers_and_named_places(monkeypatch):
    def old(**fields):
        return {"classifier": "AUTO", "fields": fields}

    monkeypatch.setitem(migration.ADDED[2], "Kind.part", {"new": 7})
    for version, added in (1, {"new": 7}), (2, {}):
        header = {"kind": "Kind", "format_version": version, "part": {}}
        migration.upgrade(header)
        assert header["part"] == added
    header = {"kind": "Model", "format_version": 1, "all": [old(classes_=0, base=old())]}
    migration.upgrade(header)
    assert header["all"] == [old(classes_=0, base=old(), cut_share_=1 / 3)]


def test_costs_given_as_a_table_are_saved():
    fitted = make("COVO", costs=pd.DataFrame([[0, 1, 2], [6, 0, 1], [12, 6, 0]])).fit(X, Y)
    np.testing.assert_array_equal(saving.unpack(*packed(fitted)).costs, fitted.costs)


def test_a_file_is_strict_json_without_sample_ids_and_the_same_each_time(tmp_path):
    trained("POLR").save(tmp_path / "a.model")
    trained("POLR").save(tmp_path / "b.model")
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.model") as file:
        json.loads(file.read("header.json"), parse_constant=pytest.fail)
        content = b"".join(map(file.read, file.namelist())).replace(b"\0", b"")
    assert Model.load(tmp_path / "a.model").genes[0].encode() in content
    assert not any(sample.encode() in content for sample in COHORT.expression.index)


def test_damaged_newer_and_other_files_are_refused(tmp_path):
    trained("POLR").save(path := tmp_path / "saved.model")
    whole, (header, arrays) = path.read_bytes(), archive.read(path, "Model")
    for content in (b"", whole[:-40], whole[:200] + bytes(20) + whole[220:]):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"saved\.model is damaged"):
            Model.load(path)
    for old, new, message in [
        ('"format_version": 3', '"format_version": 4', "newer ordlib"),
        ('"kind": "Model"', '"kind": "Study"', "holds a Study"),
        ('"classifier": "POLR"', '"classifier": "os.system"', "Unknown classifier"),
        ('"thresholds_":', '"cuts_":', "POLR lacks .?thresholds_"),
        ('"call":', '"rule":', "POLR lacks .?call"),
        ('"floors":', '"lows":', "damaged"),
    ]:
        archive.write(path, "Model", json.loads(json.dumps(header).replace(old, new)), arrays)
        with pytest.raises(ValueError, match=message):
            Model.load(path)


@pytest.mark.parametrize("own", [LogisticRegression(), make("OPC", base=LogisticRegression())])
def test_a_users_estimator_loads_once_its_type_is_trusted(own, tmp_path):
    (model := trained(own)).save(path := tmp_path / "own.model")
    with pytest.raises(
        ValueError, match=rf"^This model holds .* trusted=\['{LOGISTIC}'\]"
    ) as error:
        Model.load(path)
    assert error.type is ValueError  # Or the command line would take it for a fault of ours.
    for trusted in ([LOGISTIC], LogisticRegression):
        calls = Model.load(path, trusted=trusted).predict(COHORT.expression)
        pd.testing.assert_frame_equal(calls, model.predict(COHORT.expression))


def test_types_inside_a_users_estimator_must_be_trusted_too():
    pipeline = make_pipeline(FunctionTransformer(json.dumps), LogisticRegression())
    data, arrays = packed(pipeline)
    with pytest.raises(ValueError, match=r"trusted=\['json.dumps', 'sklearn.pipeline.Pipeline'\]"):
        saving.unpack(data, arrays, [type(pipeline)])
    assert saving.unpack(data, arrays, [type(pipeline), "json.dumps"])[0].func is json.dumps
    with pytest.raises(ValueError, match="not the sklearn"):
        saving.unpack(data | {"type": LOGISTIC}, arrays, [LOGISTIC, "json.dumps"])


def test_what_cannot_be_saved_leaves_the_earlier_file(tmp_path, monkeypatch):
    (path := tmp_path / "kept.model").write_text("earlier")
    unnamed = trained(make_pipeline(FunctionTransformer(lambda X: X), LogisticRegression()))
    with pytest.raises(ValueError, match=r"cannot be saved.*top of a module"):
        unnamed.save(path)
    monkeypatch.setitem(sys.modules, "skops", None)
    with pytest.raises(ValueError, match="pip install skops"):
        unnamed.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_paths_are_taken_as_users_mean_them(tmp_path, monkeypatch):
    model = Model.load(MODELS / "NB.model")
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    model.save("~/a.model")
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "home", tmp_path / "home" / "a.model"]
    assert Model.load("~/a.model").genes == model.genes
    with pytest.raises(ValueError, match="'home' is a folder"):
        model.save("home")

    def denied(self, target):
        raise PermissionError(errno.EACCES, "Permission denied", str(self))

    monkeypatch.setattr(Path, "replace", denied)
    with pytest.raises(PermissionError, match=r"denied: 'b\.model'$"):
        model.save("b.model")
    assert list(tmp_path.iterdir()) == [tmp_path / "home"]
