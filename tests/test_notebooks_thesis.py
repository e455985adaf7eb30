"""The notebooks on the thesis: replays of their stored results, and runs with other parameters.

nbval checks all that a notebook derives from its stored results. A replay checks the results
themselves, by calling the notebook's own function for the first repeat of each.
"""

import re
import shutil
import warnings
from functools import cache
from itertools import takewhile
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from replays import downloads

from ordlib import classifiers, datasets, measures, stats
from ordlib.notebook import Run, store
from ordlib.notebook.estimates import all_of, intervals, within

KEYS = ["dataset", "case", "classifier", "ranking", "size", "panel", "row"]
KEYS += ["draw", "repeat", "fold", "sample"]
MACHINES = "SVM"  # Their solvers stop at a tolerance, so rounding can move a few calls.


@pytest.fixture
def namespace(monkeypatch):
    """The variables of a notebook that runs in this process, and leaves no settings behind."""
    for variable in ("ORDLIB_REPRODUCE", "ORDLIB_RECOMPUTE", "ORDLIB_RUN"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    monkeypatch.setattr(pd, "set_option", lambda *_: None)
    monkeypatch.setattr(Run, "show", lambda *_, **__: plt.close())  # Rendering is the slow part.
    with plt.rc_context({"backend": "agg"}):
        yield {}


def cells_of(name):
    cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells
    return [cell.source for cell in cells if cell.cell_type == "code"]


@pytest.fixture
def replay(namespace, monkeypatch):
    """Return a function that replays a notebook's results, with some of their settings changed.

    With `alone`, the cells that store results need none but the imports, and no other is run.
    """
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(Run, "export", lambda *_: None)

    def run(notebook, only="", alone=False, **changes):
        replayed = []

        def stored(run, name, compute, /, available=True, **settings):
            stem = ROOT / "data" / "results" / (name if "/" in name else f"{run.name}/{name}")
            kept = store.load(stem)
            if "/" not in name and name.startswith(only):
                for key in changes.keys() & settings:
                    settings[key] = narrowed(settings[key], changes[key])
                assert_same(compute(**settings), kept)
                replayed.append(name)
            return kept

        monkeypatch.setattr(Run, "stored", stored)
        parameters, imports, *cells = cells_of(notebook)
        last = max(index for index, cell in enumerate(cells) if ".stored(" in cell)
        exec(f"{parameters}\nn_jobs = 1\n{imports}", namespace)
        for cell in cells[: last + 1]:
            if ".stored(" in cell or not (alone or "run.show(" in cell):
                exec(cell, namespace)
        assert replayed

    return run


def narrowed(setting, change):
    """Replace a number, or keep only the named entries of a list or a mapping."""
    if isinstance(setting, dict):
        return {name: setting[name] for name in change}
    return [one for one in setting if one in change] if isinstance(setting, list) else change


def assert_same(fresh, kept):
    """Compare the SVMs by their share of equal calls or by score, and all else exactly."""
    if isinstance(fresh, pd.DataFrame):
        fresh = fresh.reset_index(drop=not any(fresh.index.names))
    else:
        fresh, kept = fresh.predictions, kept.predictions
    keys = [key for key in KEYS if key in fresh]
    kept = fresh[keys].merge(kept, on=keys, how="left", validate="one_to_one")[fresh.columns]
    names = fresh.get("classifier", pd.Series("", fresh.index))
    loose = names.str.contains(MACHINES)
    assert len(fresh) > 0
    rounded = 2e-3 if "PC 1" in fresh else 1e-6  # Stored to three decimals.
    pd.testing.assert_frame_equal(fresh[~loose], kept[~loose], check_dtype=False, atol=rounded)
    for name, rows in fresh[loose].groupby(names[loose]):
        if "prediction" in rows:
            # One moved call in an inner fold can change the genes, and so a whole outer fold.
            least = 0.99 if (rows["ranking"] == "none").all() else 0.9
            assert (rows["prediction"] == kept.loc[rows.index, "prediction"]).mean() >= least, name
        else:
            scores = rows.drop(columns=keys)
            assert abs(scores - kept.loc[rows.index, scores.columns]).max(axis=None) < 0.005, name


def test_synthetic_data(replay):
    replay("01_synthetic_data", repeats=1, sets=["Subtypes"])  # 03 replays Synthetic I and II.


def test_the_sums_by_hand_are_the_librarys(namespace, monkeypatch):
    monkeypatch.chdir(ROOT)
    for cell in takewhile(lambda cell: "ranking." not in cell, cells_of("01_synthetic_data")):
        if "run.show(" not in cell:
            exec(cell, namespace)
    taught = SimpleNamespace(**namespace)
    for name, counts in taught.matrices.items():
        by_hand = taught.by_matrix(counts) | taught.by_pairs(taught.answers[name])
        for measure in ("balanced_accuracy", "m_cd", "r_int"):
            assert by_hand[measure] == pytest.approx(getattr(measures, measure)(counts))

    def fitted(label):
        return classifiers.make(label).fit(taught.X, taught.y)

    product = taught.b[:-1] * (1 - taught.b[1:])
    probabilities = {
        "NB": taught.posterior,
        "OPC": -np.diff(taught.b),
        "OPC-product": product / product.sum(),
        "POLR": np.diff(taught.at_most, prepend=0),
    }
    for label, by_hand in probabilities.items():
        assert fitted(label).predict_proba(taught.new)[0] == pytest.approx(by_hand), label
    scores = taught.svm.decision_function(taught.new)[0]
    assert scores == pytest.approx(taught.weights.to_numpy() @ taught.similarity)
    least_risk = 1 + taught.summed_risks(taught.axis).argmin(1)
    assert (fitted("COVO").predict(taught.axis) == least_risk).all()
    calls = {label: fitted(label).predict(taught.new).item() for label in classifiers.THESIS}
    assert {calls[label] for label in ("NB", "OVO", "OVA", "OPC", "POLR")} == {1}
    assert {calls[label] for label in ("OPC-product", "CNB", "COVO")} == {2}


@downloads
def test_cohorts(replay):
    replay("02_cohorts", shuffles=2)


@downloads
def test_comparison(replay):
    replay("03_comparison", alone=True, repeats=1, draws=1)


@downloads
def test_monotonicity(replay):
    replay("04_monotonicity")


@downloads
def test_checks(replay):
    replay("17_checks", "known_cases", alone=True, draws=1)
    replay("17_checks", ("inner_folds", "prostate_by_patient"), alone=True, repeats=1)


@downloads
def test_a_replay_on_a_cohort_fails_on_a_changed_machine(replay, monkeypatch):
    # A changed C moves under a tenth of these calls: the learning curves' replay catches that.
    monkeypatch.setitem(classifiers._TABLE, "SVM", (classifiers._TABLE["SVM"][0], {"gamma": 1.0}))
    with pytest.raises(AssertionError, match="SVM"):
        replay("03_comparison", "prostate", alone=True, repeats=1, classifiers=["SVM"])


@cache
def few_genes(name, load=datasets.load):
    cohort = load(name)
    return cohort.subset(cohort.expression.index[::2], cohort.expression.columns[:200])


FEW = {"classifiers": ["OVA", "CNB"], "costs": "quadratic", "seed": 1, "n_jobs": 1}


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("01_synthetic_data", FEW | {"repeats": 2, "per_class": 20}),
        ("02_cohorts", {"cohorts": ["leukemia"]}),
        (
            "03_comparison",
            FEW | {"repeats": 2, "per_class": 20, "draws": 2, "cohorts": ["leukemia"]},
        ),
        ("04_monotonicity", FEW | {"repeats": 2, "cohorts": ["leukemia"]}),
    ],
)
def test_other_parameters_reach_a_conclusion(
    namespace, tmp_path, monkeypatch, capsys, name, parameters
):
    shutil.copytree(ROOT / "data" / "published", tmp_path / "data" / "published")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets, "load", few_genes)
    for index, cell in enumerate(cells_of(name)):
        exec(cell, namespace)
        namespace.update(parameters if index == 0 else {})
    conclusion = capsys.readouterr().out.rpartition("text/plain")[2]
    assert "1. " in conclusion
    assert not re.search(r"\bnan\b|prostate", conclusion)
    assert not (tmp_path / "data" / "results").exists()


def test_the_legible_part_of_table_4_4_fits_the_published_means():
    published = ROOT / "data" / "published"
    means = pd.read_csv(published / "thesis_scores.csv").query("ranking == 'monotonous'")
    means = means.set_index(["dataset", "measure", "classifier"])["mean_percent"]
    tests = pd.read_csv(published / "thesis_ovarian_tests.csv")
    assert len(tests) == 82
    for dataset, measure, first, second, t in tests.itertuples(index=False):
        assert np.sign(t) == np.sign(
            means[dataset, measure, first] - means[dataset, measure, second]
        )


def test_intervals_keep_their_level():
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 400))).rename_axis(columns="draw")
    rows = intervals(noise)
    assert 0.92 < ((rows["low"] < 0) & (rows["high"] > 0)).mean() < 0.98
    assert tuple(intervals(noise[0], n_folds=3)[1:]) == stats.interval(noise[0], 3)


@pytest.mark.parametrize(
    ("ends", "verdict"),
    [
        ([(1, 2), (0.5, 2.5)], True),
        ([(1, 2), (-1, 1)], None),
        ([(-1, 1), (3, 4)], False),
        ([(0, 0)], False),
        ([(np.nan, np.nan)], None),
        ([], None),
    ],
)
def test_a_claim_holds_only_if_every_interval_is_inside(ends, verdict):
    rows = pd.DataFrame(ends, columns=["low", "high"])
    assert within(rows, 0, 3) is verdict
    assert all_of(True, verdict) is verdict
    assert all_of(None, False, verdict) is False
