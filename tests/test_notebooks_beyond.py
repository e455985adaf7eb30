"""Notebooks 05 to 10 and 14: replays of their stored results, and runs with other parameters.

nbval checks all that a notebook derives from its stored results. A replay checks the results
themselves, by recomputing a part with the notebook's own code. Another processor may move a
near-tied call, so most are compared by their mean distance from the stored result, and show that
another classifier's result would fail.
"""

import ast
import pickle
import shutil
import warnings
from importlib.util import find_spec
from types import SimpleNamespace

import matplotlib.pyplot as plt
import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT, needs_downloads
from joblib import wrap_non_picklable_objects
from replays import downloads

from ordlib import classifiers, reject
from ordlib.datasets.files import FILES
from ordlib.notebook import Run, prose, rejection_study, store

RESULTS = ROOT / "data" / "results"


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Return a function that runs a notebook in this process, in a project with no results.

    It returns the notebook's variables, and what it said as ``said``. With ``define_only``, the
    cells after the imports only define their functions.
    """
    shutil.copytree(ROOT / "data" / "published", tmp_path / "data" / "published")
    monkeypatch.chdir(tmp_path)
    for variable in ("ORDLIB_REPRODUCE", "ORDLIB_RECOMPUTE", "ORDLIB_RUN"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)
    monkeypatch.setattr(pd, "set_option", lambda *_: None)
    monkeypatch.setattr(Run, "show", lambda *_, **__: plt.close())  # Rendering is the slow part.
    said = []
    monkeypatch.setattr(prose, "display", lambda shown, raw: said.append(shown["text/plain"]))

    def run(name, /, define_only=False, **parameters):
        cells = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", 4).cells
        defaults, imports, *others = [cell.source for cell in cells if cell.cell_type == "code"]
        variables = {}
        exec(defaults, variables)
        variables.update({"n_jobs": 1} | parameters)
        exec(imports, variables)
        for source in others:
            tree = ast.parse(source)
            if define_only:
                tree.body = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
            exec(compile(tree, name, "exec"), variables)
        return SimpleNamespace(**variables, said="\n".join(said))

    with plt.rc_context({"backend": "agg"}):
        yield run
    assert not (tmp_path / "figures").exists()


def fresh_and_kept(folder, name, keys, rows=None):
    """Return a small rerun's table, and the same rows of the committed one."""
    places = folder / "results" / name.split("/")[1], RESULTS / name
    fresh, kept = (store.load(place) for place in places)
    fresh, kept = (
        (table.query(rows) if rows else table).set_index(keys) for table in (fresh, kept)
    )
    assert len(fresh) > 0
    return fresh, kept.loc[fresh.index]


def assert_near(fresh, kept, tolerance, controls=()):
    """Compare tables with a column for each classifier; no negative control may pass."""
    assert fresh.isna().equals(kept.isna())
    distances = (fresh - kept).abs().mean().dropna()
    assert len(distances) > 0
    assert distances.max() < tolerance, distances
    for control, other in controls:
        assert (fresh[control] - kept[other]).abs().mean() > tolerance


def assert_learning_curves(notebook, dataset, names, sizes):
    settings = {"dataset": dataset, "classifiers": names, "sizes": sizes}
    fresh = notebook.one_curve(0, settings | {"per_class": 10000, "costs": "linear", "seed": 0})
    fresh = fresh.set_index(["classifier", "size", "repeat"])
    kept = store.load(RESULTS / "05_learning_curves" / dataset).set_index(fresh.index.names)
    for name, distance in (fresh - kept.loc[fresh.index]).abs().groupby("classifier"):
        # The SVMs' solvers stop at a tolerance, so rounding can move a few calls.
        assert distance.max(axis=None) < (0.005 if "SVM" in name else 1e-6), name


@pytest.mark.parametrize("dataset", ["synthetic_1", "synthetic_2"])
def test_learning_curves(replay, dataset):
    notebook = replay("05_learning_curves", define_only=True)
    assert_learning_curves(notebook, dataset, notebook.classifiers, [1, 2, 3, 20, 200])


@pytest.mark.parametrize(
    ("label", "fault"),
    [("SVM", {"C": 2}), ("OSVM", {"h": 0.5}), ("CNB", {"base": classifiers.make("OVA")})],
)
def test_a_replay_fails_on_a_changed_classifier(replay, label, fault):
    notebook = replay("05_learning_curves", define_only=True)
    assert_learning_curves(notebook, "synthetic_1", [label], [3, 20])
    notebook.one_curve.__globals__["make"] = lambda name: classifiers.make(name, **fault)
    with pytest.raises(AssertionError, match=label):
        assert_learning_curves(notebook, "synthetic_1", [label], [3, 20])


FEW = {"classifiers": ["OVA", "CNB"], "costs": "quadratic", "seed": 1, "repeats": 2}


def test_learning_curves_with_other_parameters(replay):
    notebook = replay("05_learning_curves", per_class=300, every_size_to=3, **FEW)
    assert notebook.said.startswith("1. From 3 to 200 samples")
    assert "COVO" not in notebook.said


def test_cost_matrices_with_other_parameters(replay):
    few = {"classifier": "COVO", "costs": ["quadratic"], "per_class": 40, "repeats": 2}
    assert "linear 0.0 (0.0 to 0.0)" in replay("06_cost_matrices", **few).said


def test_class_boundaries_with_other_parameters_needs_no_cohort(replay, tmp_path, monkeypatch):
    others = shutil.ignore_patterns("[!o]*")
    shutil.copytree(
        RESULTS / "03_comparison", tmp_path / "data/results/03_comparison", ignore=others
    )
    monkeypatch.setattr("ordlib.datasets.load", None)
    notebook = replay("07_class_boundaries", per_class=30, **FEW)
    assert list(notebook.skipping.index) == ["OVA", "CNB", "POLR by Eq. 8", "COVA"]


@pytest.mark.parametrize(
    ("cuts", "skipping"), [([0.41, 0.4101, 0.75], 0), ([0.41, 0.41, 0.75], 50)]
)
def test_a_class_thinner_than_the_grid_is_not_skipped(replay, cuts, skipping):
    survey = replay("07_class_boundaries", define_only=True).survey
    plane = pd.MultiIndex.from_product([np.linspace(0, 1, 11)] * 2)
    assert survey(lambda points: np.digitize(points[:, 0], cuts), plane)[2] == skipping


def test_skipping_borders(replay):
    kept = store.load(RESULTS / "07_class_boundaries" / "skips").query("replicate == 0")
    notebook = replay("07_class_boundaries", define_only=True)
    fresh = notebook.skips_in(0, list(kept["classifier"]), 500, 0)
    assert fresh["skipping"].tolist() == pytest.approx(kept["skipping"].tolist(), abs=1)


@downloads
@pytest.mark.parametrize(
    ("name", "options"),
    [("osvm_gaps", {"gaps": [1, 2]}), ("osvm_two_genes", {"gaps": [1], "max_features": 2})],
)
def test_osvm_on_breast(replay, name, options):
    on_breast = replay("07_class_boundaries", define_only=True).on_breast
    fresh = on_breast(cohort="breast", repeats=1, costs="linear", seed=0, **options).predictions
    kept = store.load(RESULTS / "03_comparison" / name).predictions
    both = fresh.merge(kept, on=["classifier", "repeat", "sample"], validate="one_to_one")
    same = (both["prediction_x"] == both["prediction_y"]).groupby(both["classifier"]).mean()
    assert len(both) == len(fresh)
    assert same["NB"] == 1
    # One moved call in an inner fold can change the genes, and so a whole outer fold.
    assert same.min() >= 0.9


def test_the_error_of_a_paired_difference_by_rank_is_its_standard_error():
    generator = np.random.default_rng(0)
    heights = []

    def replicate(*_):
        truth = np.arange(200) % 2 == 1
        scores = {name: generator.normal(truth - 0.5) for name in rejection_study.CLASSIFIERS}
        curves = {name: reject.curve(truth, own > 0, abs(own)) for name, own in scores.items()}
        heights.append(reject.on_grid(curves["forest"])[0.5] - reject.on_grid(curves["LDA"])[0.5])
        return curves

    setting = rejection_study.setting("pure", 1, 0, "equal", 50)
    table = rejection_study.simulate(replicate, [setting], [6, 200, 1], 0, n_jobs=1)
    key = rejection_study.label(setting), "by rank"
    mean, error = rejection_study.difference(
        rejection_study.mean_curves(table)[key], "forest", "LDA"
    )
    assert mean[0.5] == pytest.approx(np.mean(heights), abs=2e-4)
    assert error[0.5] == pytest.approx(pd.Series(heights).sem(), abs=1e-4)
    noise = rejection_study.mean_curves(table, "noise")[key]
    halves = (np.mean(heights[::2]) - np.mean(heights[1::2])) / 2
    assert rejection_study.difference(noise, "forest", "LDA")[0][0.5] == pytest.approx(
        halves, abs=2e-4
    )


@pytest.mark.parametrize(
    ("true_at", "rate"), [(range(20, 29), np.nan), (range(20, 30), 0.2), (range(95, 100), 0.95)]
)
def test_a_condition_must_last_for_ten_rates_or_to_the_end(true_at, rate):
    condition = pd.Series(np.isin(range(100), true_at), rejection_study.RATES)
    assert rejection_study.holds_from(condition) == pytest.approx(rate, nan_ok=True)


@downloads
@pytest.mark.parametrize(
    ("part", "places"),
    [("examples", [0]), ("colon", [0, -1]), ("pure", [0, -1])]
    + [(source, [-1]) for source in ("alon", "golub", "shipp")],
)
def test_rejection_curves(replay, part, places):
    replicate = replay("08_rejection_curves", define_only=True).one_replicate
    # As on its way to a worker.
    replicate = pickle.loads(pickle.dumps(wrap_non_picklable_objects(replicate)))
    stem = RESULTS / "08_rejection_curves" / part
    stored = store.settings_of(stem)
    settings = [stored["settings"][place] for place in places]
    fresh = rejection_study.simulate(replicate, settings, [2, *stored["size"][1:]], 0, n_jobs=1)

    keys, names = ["setting", "way", "rejection"], [*rejection_study.CLASSIFIERS, "kNN"]
    fresh = fresh.query("part == 'first'").set_index(keys)[names]
    kept = store.load(stem).query("part == 'first'").set_index(keys).loc[fresh.index, names]
    assert_near(fresh, kept, 5e-4, [("LDA", "linear SVM")])


def test_rejection_curves_with_other_parameters(replay):
    few = {"sources": ["pure"], "train_sizes": [50], "blocks": [0], "seed": 1}
    notebook = replay("08_rejection_curves", iterations=2, test_size=200, trees=5, **few)
    assert "1. Of 4 settings" in notebook.said


@downloads
def test_rejection_on_patients(replay):
    name = "09_rejection_on_patients"
    small = {"two_class": ["alon"], "paper_genes": [50], "cohorts": ["leukemia"], "repeats": 1}
    folder = replay(name, **small).run.folder

    for part, rows in {"alon": None, "paper_alon": "genes == 50"}.items():
        both = fresh_and_kept(folder, f"{name}/{part}", ["repeat", "sample", "classifier"], rows)
        # The rank of each call's confidence, with the sign of its class.
        fresh, kept = (((2 * one["prediction"] - 1) * one["confidence"]).unstack() for one in both)
        if "boosting" in fresh:
            # The last bit of AdaBoost's weights picks among tied stumps, and differs by processor.
            distances = kept.sub(fresh.pop("boosting"), axis=0).abs().mean()
            assert distances.pop("boosting") < distances.min() / 2
        controls = [("linear SVM", "radial SVM"), ("forest", "radial SVM")]
        assert_near(fresh, kept[fresh.columns], 1, controls)

    keys = ["repeat", "rejection", "classifier", "rule"]
    both = fresh_and_kept(folder, f"{name}/leukemia", keys)
    distances = (table["distance"].unstack(keys[2:]) for table in both)
    controls = [(("NB", "cost"), ("POLR", "cost")), (("AUTO", "spread"), ("AUTO", "cost"))]
    assert_near(*distances, 0.005, controls)


@pytest.mark.filterwarnings("ignore:scipy.optimize:DeprecationWarning")  # From mord.
def test_does_order_help(replay):
    name = "10_does_order_help"
    small = {
        "cohorts": ["leukemia"],
        "repeats": 1,
        "class_counts": [10],
        "draws": 2,
        "null_draws": 1,
    }
    folder = replay(name, with_mord=bool(find_spec("mord")), **small).run.folder

    def scores(part, keys, measures):
        both = fresh_and_kept(folder, f"{name}/{part}", [*keys, "classifier", "ranking"])
        return (one[measures].stack().unstack(["classifier", "ranking"]) for one in both)

    auto, panel, bayes = ("AUTO", "none"), ("PANEL", "none"), ("NB", "monotonous")
    controls = [(panel, auto), (("OPC", "monotonous"), bayes)]
    assert_near(*scores("contest_leukemia", ["repeat"], ["RPS"]), 2e-4, controls)
    # One call of a sample in the rarest class moves AMAE by 0.021, and in the simulation by 0.008.
    errors = scores("contest_leukemia", ["repeat"], ["own", "AMAE"])
    assert_near(*errors, 0.022, [(("regression", "none"), auto)])
    simulated = scores("class_counts", ["classes", "draw"], ["own", "AMAE", "RPS"])
    assert_near(*simulated, 0.01, controls[1:])

    both = fresh_and_kept(folder, f"{name}/ranges_leukemia", ["sample"])
    assert_near(*both, 0.03, [("truth", "lowest"), ("truth", "highest")])

    both = fresh_and_kept(folder, f"{name}/false_alarms", ["design", "draw"])
    assert_near(*(np.log(table) for table in both), 0.05, [("paired", "corrected")])


BLADDER = ["bladder_blaveri", "bladder_stransky"]
KEYS = ["classifier", "source", "target", "mix", "size", "draw", "labels", "way"]


@needs_downloads(*(file.name for name in BLADDER for file in FILES[name]))
def test_across_studies(replay, tmp_path):
    """Another processor may tip a call, which moves one row's scores but hardly their mean."""
    results = RESULTS / "14_across_studies"
    shutil.copytree(results, tmp_path / "data" / "results" / results.name)
    notebook = replay("14_across_studies", breast=[])
    family = {name: notebook.load(name) for name in BLADDER}

    def rows(task, **settings):
        return notebook.quietly("bladder_stransky", task, family, settings | {"seed": 0})

    for name, fresh in {
        "pairs": rows(notebook.pairs),
        "left_out": notebook.left_out(BLADDER, 0),
        "reference_draws": rows(notebook.reference_draws, sizes=[30], draws=1),
        "pooling": rows(notebook.pooling, size=40, draws=1),
    }.items():
        keys = [key for key in KEYS if key in fresh]
        fresh = fresh.set_index(keys)
        kept = store.load(results / f"{name}_bladder").set_index(keys).loc[fresh.index]
        assert_near(fresh.select_dtypes("number"), kept.select_dtypes("number"), 0.015)
        assert (fresh["amae"] - kept["amae"].to_numpy()[::-1]).abs().mean() > 0.015, name
        if "unadapted" in fresh:
            assert fresh["unadapted"].dropna().tolist() == kept["unadapted"].dropna().tolist()
