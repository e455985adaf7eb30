import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from ordlib import measures
from ordlib.datasets.simulated import gaussian_classes
from ordlib.plots import boundaries, class_colours, clinic
from ordlib.plots.style import plain_log_labels, short_names


def colour_at(ax, x, y):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    column, row = ax.transData.transform((x, y)).astype(int)
    return to_hex(np.asarray(canvas.buffer_rgba())[-row, column] / 255)


def test_regions_keep_each_colour_and_axis_when_classes_are_never_called():
    lattice = boundaries.grid(pd.DataFrame({"across": [0, 10], "up": [100, 104]}), 21)
    calls = pd.Series(np.where(lattice.get_level_values("across") > 5, 3, 1), lattice)
    ax = boundaries.regions(calls, 5, Figure().subplots())
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("across", "up")
    assert colour_at(ax, 2, 103) == class_colours(5)[1]
    assert colour_at(ax, 8, 101) == class_colours(5)[3]


def test_samples_take_their_colours_by_id_and_the_legend_agrees():
    cohort = gaussian_classes([(code, 0) for code in range(12)], 0.01, per_class=4)
    figure = Figure(layout="constrained")
    ax = boundaries.samples(cohort.expression, cohort.labels[::-1], figure.subplots())
    boundaries.class_legend(figure, cohort.classes)
    (dots,), (legend,) = ax.collections, figure.legends
    keys = [to_hex(patch.get_facecolor()) for patch in legend.get_patches()]
    codes = dots.get_offsets()[:, 0].round().astype(int)
    assert [to_hex(colour) for colour in dots.get_facecolors()] == [keys[code] for code in codes]
    assert len(set(keys)) == 12


def test_a_cost_matrix_has_the_truth_in_its_rows():
    costs = measures.cost_matrix(3, "linear/quadratic")
    ax = boundaries.cost_matrix(costs, ["I", "II", "III"], Figure().subplots())
    written = {text.get_position(): text.get_text() for text in ax.texts}
    assert (written[2.5, 0.5], written[0.5, 2.5], ax.get_ylabel()) == ("2", "4", "True")


def test_only_a_plane_can_be_drawn():
    with pytest.raises(ValueError, match="two features, not 3"):
        boundaries.grid(pd.DataFrame(np.eye(3)))
    with pytest.raises(ValueError, match="resolution"):
        boundaries.grid(pd.DataFrame(np.eye(2)), 1)


@pytest.mark.parametrize("top", [8, 20_000])
def test_a_logarithmic_axis_is_labelled_with_numbers(top):
    ax = Figure().subplots()
    ax.semilogy([2, top])
    plain_log_labels(ax.figure)
    labels = [label.get_text() for label in ax.get_yticklabels(which="both")]
    assert {"3", "10,000"} & set(labels)
    assert "$" not in "".join(labels)


@pytest.mark.parametrize("pattern", ["{}_{end}", "{end}_{}", "{end}_{}_{end}", "{}{end}{}{end}"])
def test_long_names_stay_distinct(pattern):
    end = "liver_biopsy_2019_lane_3_sorted"
    names = [pattern.format(one, two, end=end) for one in "AB" for two in "12"]
    short = short_names(names)
    assert len(set(short)) == len(set(names))
    assert max(map(len, short)) <= 28 or pattern.count("{}") == 2


def test_an_roc_curve_has_the_area_of_its_ranks_and_the_dot_of_its_calls():
    scale = pd.CategoricalDtype(["a", "b"], ordered=True)
    calls = pd.DataFrame({"truth": list("aabb"), "prediction": list("abbb")}, dtype=scale)
    calls = calls.assign(p_a=[0.9, 0.3, 0.4, 0.1], p_b=[0.1, 0.7, 0.6, 0.9])
    _, curve, dot = clinic.roc_curves(calls, Figure().subplots()).lines
    assert np.trapezoid(curve.get_ydata(), curve.get_xdata()) == pytest.approx(0.75, abs=0.002)
    assert dot.get_xydata().tolist() == [[0.5, 1]]
