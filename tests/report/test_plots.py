import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

from modelist import InputError, SubsetClassifier, compare, plots
from modelist.report import style


@pytest.fixture
def ax():
    return Figure().subplots()


def drawn_text(ax):
    """What the figure shows as plain text. Mathematics would be split into glyphs."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return {node.text for node in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}


def test_names_and_levels_stay_text(diagnosed, ax):
    plots.effect(diagnosed("SubsetRegressor")[0], "$a_b$", ax=ax)
    assert {"$a_b$", "=1+1", "[red]x", r"$\frac$", '"><b>$y$'} <= drawn_text(ax)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_dates_are_drawn_as_dates(diagnosed, ax):
    assert "2025" in drawn_text(plots.effect(diagnosed("SubsetRegressor")[0], "日付", ax=ax))


@pytest.mark.parametrize(
    ("ends", "tick"), [((0, 4e7), "20M"), ((-3e5, 3e5), "−200k"), ((2020, 2024), "2022.0")]
)
def test_ticks_can_be_read_without_a_multiplier(ends, tick, ax):
    style.tidy(ax).set_xlim(ends)
    assert tick in drawn_text(ax)
    assert not ax.xaxis.get_offset_text().get_text()


def test_bars_hold_the_figures(diagnosed):
    model, diagnosis = diagnosed("SubsetRegressor")
    first, second, third = Figure().subplots(3)
    widths = [bar.get_width() for bar in plots.inclusion(model, ax=first).patches]
    assert_allclose(widths, sorted(model.inclusion_.drop("constant"), reverse=True), atol=1e-9)
    heights = [bar.get_height() for bar in plots.weights(model, ax=second).patches]
    assert_allclose(heights, sorted(model.weights_, reverse=True)[: len(heights)])
    histograms = plots.selection(diagnosis, ax=third).containers
    assert_allclose([sum(bar.get_height() for bar in bars) for bars in histograms], [1, 1])


def test_predictions_mark_the_misses(diagnosed, ax):
    diagnosis = diagnosed("NestedRegressor")[1]
    inside, outside, _ = (
        len(line.get_xdata()) for line in plots.predictions(diagnosis, ax=ax).lines
    )
    assert (inside + outside, inside / 90) == pytest.approx((90, diagnosis.coverage.value))


def test_the_map_is_as_wide_as_its_models_probability(diagnosed, ax):
    model = diagnosed("SubsetRegressor")[0]
    mesh = plots.model_map(model, 3, ax=ax).collections[0]
    widths = np.diff(mesh.get_coordinates()[0, :, 0])
    assert_allclose(widths, model.top_models(3)["probability"], atol=1e-12)


def test_new_axes_are_made_when_none_are_given(awkward):
    matplotlib.use("agg")
    result = compare(*awkward, ["subsets"])
    labels = [label.get_text() for label in plots.comparison(result).get_yticklabels()]
    assert labels[0] == result.winner
    assert labels[-1] == "mean"


def test_a_plot_that_does_not_apply_says_why(diagnosed, ax):
    model = diagnosed("NestedRegressor")[0]
    with pytest.raises(InputError, match="needs a SubsetRegressor"):
        plots.model_map(model, ax=ax)
    with pytest.raises(InputError, match="needs a SequentialRegressor"):
        plots.error_by_tau(model, ax=ax)
    with pytest.raises(InputError, match="left out 'constant'"):
        plots.effect(model, "constant", ax=ax)
    with pytest.raises(InputError, match="'posterior'"):
        plots.weights(model, "posterir", ax=ax)


def test_the_plot_of_a_columns_error_ends_where_the_table_says(diagnosed, ax):
    diagnosis = diagnosed("SubsetRegressor")[1]
    table = diagnosis.tables["Error along the leading columns"]
    heights = plots.error_along(diagnosis, table.index[0], ax=ax).lines[0].get_ydata()
    assert_allclose([min(heights), max(heights)], table.iloc[0][["least RMSE", "greatest RMSE"]])


def test_the_reliability_curve_is_scikit_learns(awkward, ax):
    X, y = awkward[0], awkward[1] + np.random.default_rng(0).normal(0, 2, 90) > 2
    diagnosis = SubsetClassifier().fit(X, y).diagnose(X, y, held_out=True)
    curve = plots.reliability(diagnosis, ax=ax).lines[1]
    chances, bins = diagnosis.rows["p_True"], len(curve.get_xdata())
    observed, predicted = calibration_curve(y, chances, n_bins=bins, strategy="quantile")
    assert_allclose(curve.get_data(), [predicted, observed])
