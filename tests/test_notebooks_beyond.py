"""Replays of the notebooks on rejection and on real cohorts.

Another processor may move a near-tied call or confidence, so each contestant is compared by its
mean distance from the stored result. Each replay also shows that another contestant would fail.
"""

from importlib.util import find_spec

import numpy as np
from conftest import ROOT
from replays import downloads

from ordlib.notebook import store


def fresh_and_kept(folder, name, keys, rows=None):
    """Return a small rerun's table, and the same rows of the committed one."""
    places = folder / "results" / name.split("/")[1], ROOT / "data" / "results" / name
    fresh, kept = (store.load(place) for place in places)
    fresh, kept = (
        (table.query(rows) if rows else table).set_index(keys) for table in (fresh, kept)
    )
    assert len(fresh) > 0
    return fresh, kept.loc[fresh.index]


def assert_near(fresh, kept, tolerance, impostors=()):
    """Compare tables with a column for each contestant; no impostor may pass for its twin."""
    assert fresh.isna().equals(kept.isna())
    distances = (fresh - kept).abs().mean().dropna()
    assert len(distances) > 0
    assert distances.max() < tolerance, distances
    for impostor, twin in impostors:
        assert (fresh[impostor] - kept[twin]).abs().mean() > tolerance


@downloads
def test_rejection_curves(rerun):
    # Two workers, so that a function that cannot be sent to them is noticed.
    folder = rerun("08_rejection_curves", train_sizes=[200], blocks=[4], iterations=2, n_jobs=2)
    names = ["LDA", "QDA", "linear SVM", "radial SVM", "forest", "kNN"]
    for part in ["examples", "colon", "pure", "alon", "golub", "shipp"]:
        keys = ["setting", "way", "rejection"]
        both = fresh_and_kept(folder, f"08_rejection_curves/{part}", keys, "part == 'first'")
        assert_near(*(table[names] for table in both), 5e-4, [("LDA", "linear SVM")])


@downloads
def test_rejection_on_patients(rerun):
    name = "09_rejection_on_patients"
    small = {"two_class": "alon", "paper_genes": [50], "cohorts": "leukemia", "repeats": 1}
    folder = rerun(name, n_jobs=1, **small)

    for part, rows in {"alon": None, "paper_alon": "genes == 50"}.items():
        both = fresh_and_kept(folder, f"{name}/{part}", ["repeat", "sample", "classifier"], rows)
        # The rank of each call's confidence, with the sign of its class.
        fresh, kept = (((2 * one["prediction"] - 1) * one["confidence"]).unstack() for one in both)
        if "boosting" in fresh:
            # The last bit of AdaBoost's weights picks among tied stumps, and differs by processor.
            distances = kept.sub(fresh.pop("boosting"), axis=0).abs().mean()
            assert distances.pop("boosting") < distances.min() / 2
        impostors = [("linear SVM", "radial SVM"), ("forest", "radial SVM")]
        assert_near(fresh, kept[fresh.columns], 1, impostors)

    keys = ["repeat", "rejection", "classifier", "rule"]
    both = fresh_and_kept(folder, f"{name}/leukemia", keys)
    distances = (table["distance"].unstack(keys[2:]) for table in both)
    impostors = [(("NB", "cost"), ("POLR", "cost")), (("AUTO", "spread"), ("AUTO", "cost"))]
    assert_near(*distances, 0.005, impostors)


def test_does_order_help(rerun):
    name = "10_does_order_help"
    small = {"cohorts": "leukemia", "repeats": 1, "class_counts": [10], "draws": 2, "null_draws": 1}
    folder = rerun(name, with_mord=bool(find_spec("mord")), n_jobs=1, **small)

    def scores(part, keys, measures):
        both = fresh_and_kept(folder, f"{name}/{part}", [*keys, "classifier", "ranking"])
        return (one[measures].stack().unstack(["classifier", "ranking"]) for one in both)

    auto, panel, bayes = ("AUTO", "none"), ("PANEL", "none"), ("NB", "monotonous")
    impostors = [(panel, auto), (("OPC", "monotonous"), bayes)]
    assert_near(*scores("contest_leukemia", ["repeat"], ["RPS"]), 2e-4, impostors)
    # One call of a sample in the rarest class moves AMAE by 0.021, and in the simulation by 0.008.
    errors = scores("contest_leukemia", ["repeat"], ["own", "AMAE"])
    assert_near(*errors, 0.022, [(("regression", "none"), auto)])
    simulated = scores("class_counts", ["classes", "draw"], ["own", "AMAE", "RPS"])
    assert_near(*simulated, 0.01, impostors[1:])

    both = fresh_and_kept(folder, f"{name}/ranges_leukemia", ["sample"])
    assert_near(*both, 0.03, [("truth", "lowest"), ("truth", "highest")])

    both = fresh_and_kept(folder, f"{name}/false_alarms", ["design", "draw"])
    assert_near(*(np.log(table) for table in both), 0.05, [("paired", "corrected")])
