"""Models and a study that the release of format 2 saved still say all that they said then."""

import json

import pandas as pd
import pytest
from fixtures.format_2.make import BATCHES, FOLDER, as_given_to

from ordlib import Model, Study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NAMES = sorted(path.stem for path in FOLDER.glob("*.model"))


def read(name):
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=0, keep_default_na=False)


@pytest.fixture(params=["as released", "saved again"])
def load(request, tmp_path):
    def load(name):
        model = Model.load(FOLDER / f"{name}.model")
        if request.param == "as released":
            return model
        model.save(tmp_path / "again.model")
        return Model.load(tmp_path / "again.model")

    return load


def assert_holds(found, expected):
    expected = pd.DataFrame(expected)
    found = found[expected.columns].astype(expected.dtypes)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("name", NAMES)
def test_a_model_keeps_its_attributes_calls_and_scores(name, load):
    model = load(name)
    facts = json.loads((FOLDER / f"{name}.json").read_text())
    for attribute in ("classes", "genes", "batches", "notes", "cautions"):
        assert getattr(model, attribute) == facts[attribute]
    for attribute in ("settings", "promises"):
        assert getattr(model, attribute).items() >= facts[attribute].items()
    assert model.out_of_fold == pytest.approx(facts["out_of_fold"], nan_ok=True)
    if "cross_validation" in facts:
        assert (
            model.cross_validation.scores["value"].dropna().to_dict() == facts["cross_validation"]
        )

    samples = as_given_to(name, read("samples"))
    assert_holds(model.predict(samples, batch=BATCHES.get(name)), read(name))
    validation = model.evaluate(samples, read("grades").squeeze(), batch=BATCHES.get(name))
    scores = validation.scores["value"][list(facts["evaluated"])]
    assert scores.to_dict() == pytest.approx(facts["evaluated"])


@pytest.mark.parametrize("name", ["counts", "per_grade", "certified"])
def test_a_model_still_knows_its_training_samples(name, load):
    samples = pd.concat([read("samples"), read("training_samples")])
    grades = pd.concat([read("grades"), read("training_grades")]).squeeze()
    assert load(name).evaluate(samples, grades).counts["reused"] == 12


def test_a_study_with_held_out_batches_keeps_its_tables():
    study = Study.load(FOLDER / "held_out.study")
    assert study.settings["hold_out"] == "batch"
    assert_holds(study.predictions, pd.read_csv(FOLDER / "held_out_predictions.csv"))
    assert_holds(study.scores(), pd.read_csv(FOLDER / "held_out_scores.csv"))
    assert_holds(study.by_batch().reset_index(), pd.read_csv(FOLDER / "held_out_by_batch.csv"))
