import joblib
import numpy as np
import pytest
from distributed import LocalCluster
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from modelist import InputError
from modelist.studies import nested
from modelist.studies.functions import FUNCTIONS, draw, draw_many
from modelist.studies.predictors import MAIN_RULES, basis_tables, forecast, paper_estimator
from modelist.studies.runner import Runner

# From 20,000 replicates of an independent implementation, with the Chebyshev basis:
# the five rules, then predicting zero; and the largest standard error of the five, then zero's.
REFERENCE = {
    "trig": ([1.1062, 1.1086, 1.0876, 0.9571, 1.0195, 2.7743], 0.0063, 0.0191),
    "nn": ([1.0107, 1.0121, 0.9925, 0.9368, 0.9605, 8.8435], 0.0060, 0.0486),
    "bumps": ([1.0412, 1.0419, 1.0370, 1.0241, 1.0183, 1.0806], 0.0065, 0.0072),
    "blocks": ([1.1336, 1.1358, 1.1242, 1.0301, 1.0713, 3.7379], 0.0064, 0.0247),
    "treed": ([1.3009, 1.3043, 1.2878, 1.1535, 1.2328, 2.8446], 0.0081, 0.0136),
    "log": ([1.2438, 1.2439, 1.2417, 1.2474, 1.2685, 2.9535], 0.0097, 0.0182),
    "doppler": ([0.8321, 0.8323, 0.8314, 0.8354, 0.8318, 0.8298], 0.0044, 0.0044),
}


def test_errors_agree_with_an_independent_implementation(tmp_path):
    [table] = nested.run(Runner(tmp_path), replicates=1500, bases=["chebyshev"]).values()
    assert list(table) == ["function", "basis", "rule", "fpe", "se"]
    for function, (expected, se, zero_se) in REFERENCE.items():
        rows = table[table.function == function]
        assert rows.rule.tolist() == [*MAIN_RULES, "zero"]
        assert (abs(rows.fpe - expected) < 4 * np.hypot(rows.se, [se] * 5 + [zero_se])).all()


@pytest.mark.parametrize(("function", "basis"), [("log", "chebyshev"), ("nn", "sine")])
def test_a_stack_of_replicates_gets_the_estimators_own_predictions(function, basis):
    x, y = draw_many(function, np.random.default_rng(0), 6, 104, noise_sd=0.5)
    stacked = forecast(basis_tables(basis, x, y), 100, 1, 0.5)
    for k in range(6):
        model = paper_estimator(basis, 1, 0.5).fit(x[k, :100, None], y[k, :100])
        new = x[k, 100:, None]
        own = [model.predict(new, rule) for rule in MAIN_RULES]
        assert_allclose(stacked.predictions[:, k], own, atol=1e-6)
        assert (stacked.sizes[0, k] == model.chosen_model(new) + 1).all()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_draw_is_its_function_plus_noise_of_the_given_size(function):
    x, truth = draw(function, np.random.default_rng(0), 2000, noise_sd=0)
    again, y = draw(function, np.random.default_rng(0), 2000, noise_sd=3)
    assert (x == again).all()
    assert truth.std() > 0
    assert np.std(y - truth) == pytest.approx(3, rel=0.1)


def test_results_do_not_depend_on_the_workers(tmp_path):
    def table(name, **where):
        runner = Runner(tmp_path / name, **where)
        return nested.run(runner, replicates=1100, functions=["nn"], bases=["sine"])["fpe"]

    alone = table("alone")
    with joblib.parallel_config("threading"):  # the cluster below is the test of other processes
        assert_frame_equal(table("joblib", jobs=2), alone, check_exact=True)
    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        on_dask = table("dask", scheduler=cluster.scheduler_address)
    assert_frame_equal(on_dask, alone, check_exact=True)


def test_options_add_rows_and_leave_the_others_as_they_were(tmp_path):
    cell = {"replicates": 6, "functions": ["blocks"], "bases": ["fourier"]}
    plain = nested.run(Runner(tmp_path), **cell)["fpe"].set_index("rule").fpe
    more = {"n": [30, 100], "a": [-1, 3], "p": [1, 2], "rules": ["mid", "median_stacking"]}
    table = nested.run(Runner(tmp_path), **cell, **more, bags=2)["fpe"]
    assert len(table) == 2 * 2 * 2 * (5 + 2 + 5 + 1)
    assert np.isfinite(table.fpe).all()
    same = table.query("n == 100 and a == -1 and p == 1").set_index("rule").fpe
    assert_allclose(same[plain.index], plain)
    assert same["bagged_bma"] != same["bma"]


def test_histograms_tell_bailing_out_from_a_mode_inside_the_list(tmp_path):
    options = {"functions": ["doppler", "log"], "bases": ["chebyshev", "fourier"]}
    selection = nested.run(Runner(tmp_path), replicates=200, details=True, **options)["selection"]
    shapes = selection.groupby(["function", "basis"])["shape"].first()
    assert shapes["doppler", "chebyshev"] == "bailing out"
    assert shapes["log", "fourier"] == "interior"


@pytest.mark.parametrize(
    "options",
    [{"replicates": 1}, {"functions": ["dopler"]}, {"rules": ["x"]}, {"n": [2]}, {"noise": [0]}],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options):
    with pytest.raises(InputError):
        nested.run(Runner(tmp_path), **options)
    assert not list(tmp_path.iterdir())
