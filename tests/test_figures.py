"""Each figure of a report is one call, on a Validation or a Study."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import ordlib
from ordlib import plots
from ordlib.datasets.simulated import expression_like


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def cohort():
    return expression_like([24, 24, 24], 40, n_informative=12, effect=1.5)


@pytest.fixture(scope="module")
def study(cohort):
    return ordlib.compare(cohort, "NB,OVO", "basic", 2, inner_folds=2, n_jobs=1, progress=False)


@pytest.fixture(scope="module")
def validation(cohort):
    model = ordlib.train(cohort.subset(slice(0, None, 2)), "NB", outer_folds=2, inner_folds=2)
    return model.evaluate(cohort.subset(slice(1, None, 2)))


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_calibration_takes_a_validation_its_table_or_a_method_of_a_study(validation, study):
    for given in (validation, validation.calibration):
        curve = plots.calibration(given).lines[-1]
        assert curve.get_ydata().tolist() == validation.calibration["observed"].tolist()
    own = study.calibration().query("classifier == 'NB'")
    _, curve = plots.calibration(study, classifier="NB").lines
    assert curve.get_xdata().tolist() == own["stated"].tolist()


def test_each_result_gets_a_figure_of_its_own(validation, study):
    first, second = plots.confusion(validation), plots.confusion(study, classifier="OVO")
    assert first.figure is not second.figure
    assert first.texts[0].get_text().endswith(f"({validation.confusion.iloc[0, 0]})")
    assert second.texts[0].get_text().endswith(f"({study.confusion('OVO').iloc[0, 0]:g})")


def test_roc_curves_have_the_areas_of_the_tables(validation, study):
    for ax, table in [
        (plots.roc_curves(validation), validation.cutoffs),
        (plots.roc_curves(study, classifier="NB"), study.cutoffs("NB")),
    ]:
        areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in ax.lines[1::2]]
        assert areas == pytest.approx(table["auroc"].tolist(), abs=0.01)


def test_without_probabilities_there_are_dots_and_no_curves(study):
    slim = study.slim()
    lines = plots.roc_curves(slim, classifier="NB").lines
    assert [len(line.get_xdata()) for line in lines[1:]] == [0, 1, 0, 1]
    assert len(plots.calibration(slim, classifier="NB").lines) == 1


@pytest.mark.parametrize(
    "draw", [plots.confusion, plots.calibration, plots.roc_curves, plots.rejection_curve]
)
@pytest.mark.parametrize("classifier", [None, "SVM"])
def test_a_study_of_several_methods_asks_which(study, draw, classifier):
    with pytest.raises(ValueError, match="NB, OVO"):
        draw(study, classifier=classifier)


def test_a_rejection_curve_starts_at_the_accuracy(study):
    (curve,) = plots.rejection_curve(study, classifier="OVO").lines
    assert curve.get_ydata()[0] == pytest.approx(study.summary("accuracy")["mean"][1])


def test_the_leaderboard_puts_the_least_error_first(study):
    errors = study.summary("amae").set_index("classifier")["mean"]
    assert names(plots.leaderboard(study, "amae")) == errors.sort_values().index.tolist()
    assert len(plots.score_panels(study).axes) == 4


def test_a_signature_runs_from_falling_genes_to_rising(cohort, study):
    genes = study.signature("NB").head(5)
    ax = plots.signature(cohort, study.signature("NB"), 5)
    assert names(ax) == genes.sort_values("correlation")["gene"].tolist()


def test_the_sample_map_shows_a_confounder_unasked(cohort):
    site = np.where((cohort.codes > 0) ^ (np.arange(72) % 6 == 0), "east", "west")
    sheet = pd.DataFrame({"site": site}, cohort.labels.index)
    figure = plots.sample_map(ordlib.Cohort(cohort.expression, cohort.labels, sheet=sheet))
    assert figure.axes[1].get_legend().get_title().get_text() == "site"
    assert len(plots.sample_map(cohort).axes) == 1


def test_pages_hold_the_samples_from_the_lowest_up(validation):
    calls = validation.calls
    pages = [names(plt.gca()) for _ in plots.grade_pages(calls, rows=10, pages=3)]
    assert list(map(len, pages)) == [10, 10, 10]
    expected = calls.filter(regex="^p_") @ np.arange(3)
    assert (np.diff(expected[np.concatenate(pages)]) > -1e-12).all()


def test_error_curves_draw_the_means(cohort):
    studies = {
        size: ordlib.compare(
            cohort, "NB", "basic", 2, inner_folds=2, max_features=size, n_jobs=1, progress=False
        )
        for size in (5, 1)
    }
    curve = plots.panel_sizes(studies, studies[5]).lines[0]
    assert curve.get_xydata()[0] == pytest.approx([1, studies[1].scores()["amae"].mean()])
    draws = pd.DataFrame({"share": [1, 1, 0.5], "samples": [20, 20, 9], "amae": [0.2, 0.4, 0.6]})
    points = plots.learning_curve(draws, 0.7).lines[0].get_xydata()
    assert points == pytest.approx(np.array([[9, 0.6], [20, 0.3]]))
