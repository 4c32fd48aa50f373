"""SequentialRegressor as a stream: learning, revising its columns, saving and refusing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import modelist
from modelist import InputError, ModelistWarning, SequentialRegressor
from modelist.data.table import Axis
from modelist.data.weights import as_counts
from modelist.fitted import rules
from modelist.search.sequential import listing, prior, step
from tests.estimators.tables import rms


def stream(**options):
    return SequentialRegressor(**{"random_state": 0, "batch_size": 20, **options})


def hill(rng, n_rows, noise=0.3):
    x = rng.uniform(-1, 1, n_rows)
    mean = 2 + 2 * np.sin(x) + 1.25 * np.sin(2 * x) + np.sin(7 * x)
    return x[:, None], mean + noise * rng.normal(size=n_rows)


def plots(rng, n_rows):
    """A product, a square, a factor, gaps in a column of no use, and an identifier."""
    X = pd.DataFrame(rng.uniform(-1, 1, (n_rows, 4)), columns=["a", "b", "c", "gappy"])
    X["gappy"] = X["gappy"].mask(rng.random(n_rows) < 0.1)
    X["soil"] = rng.choice(["clay", "loam", "sand"], n_rows)
    X["id"] = [f"plot {k}" for k in rng.integers(10**12, size=n_rows)]
    mean = 3 * X["a"] * X["b"] + 2 * X["c"] ** 2 + (X["soil"] == "sand")
    return X, mean.to_numpy() + 0.1 * rng.normal(size=n_rows)


def test_fit_is_partial_fit_in_batches_and_history_has_the_errors_made_beforehand(rng):
    X, y = plots(rng, 120)
    model, errors = stream().partial_fit(X[:20], y[:20]), [np.nan]
    for first in range(20, 120, 20):
        rows = slice(first, first + 20)
        errors.append(np.mean((model.predict(X[rows]) - y[rows]) ** 2))
        model.partial_fit(X[rows], y[rows])
    history = model.history_
    assert_allclose(history["error"], errors, rtol=0.01)  # a first gap is not integrated over
    assert_frame_equal(stream().fit(X, y).history_, history)
    last = history.iloc[-1]
    assert (last["step"], last["rows"], last["tau"]) == (6, 120, model.tau_)
    assert (last["working_set"], last["list_size"]) == (
        len(model.working_set_),
        len(model.weights_),
    )


def test_history_keeps_only_the_last_steps(rng, monkeypatch):
    monkeypatch.setattr(step, "HISTORY_STEPS", 5)
    assert stream(tau=1.5).fit(*hill(rng, 160)).history_["step"].tolist() == [4, 5, 6, 7, 8]


def test_the_learnt_threshold_is_near_the_best_and_the_error_near_the_noise(rng):
    tables = [hill(rng, 300) for _ in range(4)]
    errors = {
        tau: np.mean([stream(tau=tau).fit(*table).history_["error"][3:] for table in tables])
        for tau in ("auto", 0.5, 1.5, 2.0)
    }
    assert errors["auto"] < 1.05 * min(errors.values())
    assert errors["auto"] < 1.3 * 0.3**2 < errors[0.5]


def test_fine_detail_is_learnt_when_there_is_little_noise(rng):
    x = rng.uniform(0, 6, size=(4, 300))
    y = np.sin(3 * x) + 0.05 * rng.normal(size=x.shape)
    errors = [stream().fit(a[:, None], b).history_["error"][3:] for a, b in zip(x, y, strict=True)]
    assert np.mean(errors) < 1.4 * 0.05**2


def test_early_copies_are_counted_again_once_they_prove_to_be_copies(rng):
    X, rows = rng.normal(size=(28, 3)), np.repeat(np.arange(28), 20)
    model = stream().fit(X[rows], rng.normal(size=28)[rows])
    assert model.fitted_list_.count == pytest.approx(28, abs=1)


@pytest.mark.parametrize("weighting", ["relative", "precision", "counts"])
def test_weights_mean_across_batches_what_they_mean_in_one_table(rng, weighting):
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    weights = rng.uniform(1, 5, 60) * np.geomspace(0.5, 20, 60)
    fitted = (
        stream(batch_size=4, weighting=weighting, half_life=None).fit(X, y, weights).fitted_list_
    )
    assert fitted.count == pytest.approx(as_counts(weights, weighting).sum())
    assert fitted.guard.mean == pytest.approx(np.average(y, weights=weights))


def test_heavy_copies_do_not_dwarf_the_rows_that_count(rng):
    X, y = rng.normal(size=(40, 3)), rng.normal(size=40)
    model = stream().fit(X, y).update(X, y, np.full(40, 50))
    assert model.fitted_list_.count == pytest.approx(40, abs=1)


def test_rows_of_a_small_design_all_count(rng):
    X = rng.integers(4, size=(300, 2)).astype(float)
    assert stream().fit(X, X[:, 0] + rng.normal(size=300)).fitted_list_.count == 300


def test_a_grown_dictionary_finds_products_squares_and_levels_with_few_rows_kept(rng):
    model = stream(sample_size=60).fit(*plots(rng, 600))
    X, y = plots(rng, 1000)
    lower, upper = model.predict_interval(X).T
    assert {"a × b", "P2(c)"} <= set(model.working_set_[:5])
    assert rms(model.predict(X) - y) < 0.13
    assert 0.85 < np.mean((lower < y) & (y < upper)) < 0.97
    assert "a × b" not in stream(max_product=1).fit(X[:200], y[:200]).working_set_


def test_concrete_is_predicted_a_quarter_better_than_by_river():
    X, y = modelist.load_concrete()
    X = X.sample(frac=1, random_state=0)
    history = stream().fit(X, y[X.index]).history_[5:]
    assert np.sqrt(np.average(history["error"], weights=history["batch_rows"])) < 0.75 * 9.35


def test_useful_levels_do_not_crowd_each_other_out(rng):
    effects, sites = rng.normal(size=30), rng.integers(30, size=900)
    X = pd.DataFrame({"site": sites})
    model = stream(max_atoms=10, factors=["site"]).fit(
        X, effects[sites] + 0.1 * rng.normal(size=900)
    )
    assert rms(model.predict(X) - effects[sites]) < 0.1


@pytest.mark.parametrize(
    "options",
    [{}, {"term_size": 2, "sizes": "small", "max_atoms": 6}, {"sizes": "large", "max_atoms": 8}],
)
def test_every_rule_works_and_the_quick_average_is_that_of_the_list(rng, options):
    X, y = plots(rng, 100)
    X["twice a"] = 2 * X["a"]
    model = stream(**options).fit(X, y)
    for rule in set(rules.RULES) - {"mid", "mean", "fpwm"}:
        assert rms(model.predict(X, rule=rule) - y) < 0.8 * y.std()
    X["twice a"] = X["b"]
    assert_allclose(model.predict(X), rules.predict(model.fitted_list_, model._table(X), "bma"))


def test_stacking_weights_minimise_the_errors_of_refits_without_each_row(rng):
    X, y = hill(rng, 40)
    model = stream(tau=2.0, shrinkage=0.1, max_order=6, ranges={0: (-1, 1)}).fit(X, y)
    stacked = model._list_for("stacking")
    [group] = stacked.groups
    terms, errors = group.terms.evaluate(model._table(X)), np.empty((40, len(group)))
    for k, row in np.ndindex(len(group), 40):
        design = np.vstack([np.ones(40), terms[group.coefficients.row(k)[0]]]).T
        Z, others = np.delete(design, row, axis=0), np.delete(y, row)
        penalty = np.diag([0] + [0.1] * k)
        errors[row, k] = design[row] @ np.linalg.solve(Z.T @ Z + penalty, Z.T @ others) - y[row]
    blended = errors @ stacked.weights["stacking"]
    assert (blended @ errors).min() == pytest.approx(blended @ blended, rel=1e-4)


def test_a_stream_starts_from_one_row_and_revises_ranges_levels_and_left_out_columns(rng):
    X = pd.DataFrame({"x": np.linspace(0, 10, 400), "site": "north", "late": np.nan, "dose": 1.0})
    X.loc[200::2, "site"] = "south"
    X.loc[250:, "dose"] = rng.random(150)
    y = np.sin(X["x"] / 2) + 2 * (X["site"] == "south") + 3 * X["dose"]
    model = stream(sample_size=100).partial_fit(X[:1], y[:1])
    assert_allclose(model.predict(X[:3]), y[0])
    with pytest.raises(InputError, match="at least 2 rows"):
        model.predict_interval(X[:3])
    for row in range(1, 10):
        model.partial_fit(X[row : row + 1], y[row : row + 1])
    model.update(X[10:200], y[10:200])
    assert model.fitted_list_.schema.left_out.keys() == {"site", "late", "dose"}
    assert model.extrapolated(X[200:]).all()
    X["late"] = pd.Series(rng.choice(["p", "q"], 400)).where(X.index >= 300)
    model.update(X[200:], y[200:])
    assert not model.fitted_list_.schema.left_out
    assert not model.extrapolated(X).any()
    assert rms(model.predict(X) - y) < 0.05
    with pytest.warns(ModelistWarning, match="'site'.*'east'"):
        model.predict(X[:1].assign(site="east"))


def test_a_widening_range_loses_nothing_of_the_rows_that_are_gone(rng):
    X, y = hill(rng, 600, noise=0.1)
    order = np.argsort(X[:, 0])
    short, whole = (
        stream(tau=2.0, sample_size=size).fit(X[order], y[order]) for size in (100, 600)
    )
    assert rms(short.predict(X) - whole.predict(X)) < 0.01


def test_a_range_with_room_to_spare_widens_without_moving_the_earlier_rows(rng):
    X, y = hill(rng, 80)
    model = stream().fit(X, y)
    before, beyond = model._table(X).coordinates(Axis.RANGE), [[X.max() + 0.05]]
    model.partial_fit(beyond, [4.0])
    assert not model.extrapolated(beyond).any()
    assert_allclose(model._table(X).coordinates(Axis.RANGE), before, atol=1e-12)


def test_a_late_level_is_learnt_from_its_first_batch(rng):
    X, y = plots(rng, 1060)
    X.loc[1030:, "soil"], y[1030:] = "peat", y[1030:] - (X["soil"][1030:] == "sand") + 5
    model = stream(sample_size=50, batch_size=103).fit(X[:1030], y[:1030])
    model.partial_fit(X[1030:1035], y[1030:1035])
    assert rms(model.predict(X[1035:]) - y[1035:]) < 0.5


def test_a_column_of_two_values_may_turn_continuous(rng):
    x = np.append(rng.integers(2, size=260), rng.random(200))[:, None]
    y = np.sin(6 * x[:, 0]) + 0.05 * rng.normal(size=460)
    assert stream().fit(x, y).history_["error"][-3:].mean() < 0.01


def test_forgetting_follows_a_drift(rng):
    X = rng.uniform(-1, 1, (800, 2))
    y = np.where(np.arange(800) < 400, X[:, 0], -X[:, 0] + X[:, 1] ** 2) + 0.1 * rng.normal(
        size=800
    )
    forgetful, faithful = (stream(half_life=h, sample_size=100).fit(X, y) for h in (50, None))
    assert forgetful.history_["error"][-3:].mean() < 0.03 < faithful.history_["error"][-3:].mean()


@pytest.mark.parametrize(
    "options",
    [
        {"half_life": 300},
        {"admit": "stochastic", "sizes": "medium", "term_size": 2, "term_share": 0.3},
    ],
)
def test_saving_loading_and_going_on_is_the_same_as_never_stopping(rng, tmp_path, options):
    X, y = plots(rng, 160)
    options = {"sample_size": 50, "max_models": 20, "max_atoms": 12, **options}
    stream(**options).fit(X[:100], y[:100]).save(tmp_path / "model")
    resumed = modelist.load(tmp_path / "model").update(X[100:], y[100:])
    straight = stream(**options).fit(X, y)
    assert_frame_equal(resumed.history_, straight.history_, check_exact=True)
    assert_array_equal(resumed.predict_interval(X), straight.predict_interval(X))


def test_the_saved_file_stops_growing_and_the_summary_owns_up_to_its_rows(rng, tmp_path):
    model, sizes = stream(sample_size=100, max_atoms=16, batch_size=250), []
    for n_rows in (1000, 5000):
        model.update(*plots(rng, n_rows)).save(tmp_path / "model")
        sizes.append((tmp_path / "model").stat().st_size)
    assert sizes[1] < 1.3 * sizes[0]
    assert (model.n_rows_seen_, model.n_rows_kept_) == (6000, 100)
    assert any("100 of your rows" in note for note in model.summary().notes)


def test_a_saved_atom_of_a_column_that_does_not_exist_is_refused(rng):
    model = stream(tau=0.5).fit(*hill(rng, 40))
    unused = min(set(range(30)) - set(model.stream_.working_sets[0]))
    model.stream_.memory.atoms[unused, 0] += 5 << 16
    del vars(model.stream_.memory.dictionary)["terms"]  # as if just loaded
    with pytest.raises(InputError, match="inconsistent atoms"):
        model.stream_.memory.dictionary.verify()


def test_a_basis_of_ones_own_goes_on_after_loading(rng, tmp_path):
    class Steps(modelist.Basis):
        def evaluate(self, x, order):
            return 1.0 * (x > -1 + order / 4)

    X = rng.uniform(-1, 1, (120, 1))
    y = 1.0 * (X[:, 0] > 0.5)
    stream(basis=Steps(), ranges={0: (-1, 1)}).fit(X[:60], y[:60]).save(tmp_path / "model")
    model = modelist.load(tmp_path / "model", bases=[Steps()]).update(X[60:], y[60:])
    assert model.working_set_[0] == "Steps6(x0)"
    assert_allclose(model.predict(X), y, atol=1e-3)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X, y: (X.drop(columns="b"), y), "'b'"),
        (lambda X, y: (X.assign(a=np.r_[X["a"][1:], np.inf]), y), "'a' holds inf at row 39"),
        (lambda X, y: (X.assign(c="high"), y), "'c' held numbers"),
        (lambda X, y: (X, np.r_[y[1:], np.nan]), "missing"),
        (lambda X, y: (X, y[1:]), "39 values"),
        (lambda X, y: (X[:0], y[:0]), "0 rows"),
    ],
)
def test_a_bad_batch_is_refused_and_leaves_the_model_as_it_was(rng, tmp_path, spoil, message):
    X, y = plots(rng, 40)
    model = stream().fit(X, y)
    model.save(tmp_path / "before")
    with pytest.raises(InputError, match=message):
        model.update(*spoil(X.assign(soil="peat"), y))
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


def test_a_failure_in_a_later_batch_of_a_table_undoes_the_earlier_ones(rng):
    X, y = hill(rng, 60)
    model = stream(basis="polynomial", scale=False).fit(X, y)
    with pytest.raises(InputError, match="scale=True"):
        model.update(np.vstack([X[1:], [1e9]]), y)
    assert model.n_rows_seen_ == 60


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tau": 2.5}, "tau must be"),
        ({"tau": "best"}, "'auto' or a number"),
        ({"distance": "cosine"}, "'inner', 'norm', 'kernel'"),
        ({"sizes": 3}, "'small', 'medium', 'large'"),
        ({"term_size": 4}, "from 1 to 3"),
        ({"batch_size": 0}, "batch_size"),
        ({"ranges": {0: (1, 0)}}, r"\(low, high\)"),
        ({"ranges": {"z": (0, 1)}}, "'z'"),
        ({"dictionary": "listed", "max_order": 200}, "1,200 atoms"),
    ],
)
def test_a_bad_option_is_named(rng, options, message):
    with pytest.raises(InputError, match=message):
        stream(**options).fit(rng.random((20, 6)), rng.random(20))


def test_an_option_cannot_change_in_mid_stream(rng):
    model = stream().fit(*hill(rng, 20)).set_params(tau=1.0)
    with pytest.raises(InputError, match="'tau' has changed"):
        model.partial_fit(*hill(rng, 20))


def test_further_passes_over_a_small_table_of_scores_do_no_harm(rng):
    X = rng.uniform(-1, 1, (360, 4))
    y = np.round(3 + X[:, 0] + rng.normal(size=360)).clip(1, 5)
    model = stream().fit(X[:60], y[:60])
    for _ in range(3):
        model.update(X[:60], y[:60])
    assert np.sqrt(np.mean((model.predict(X[60:]) - y[60:]) ** 2)) < 1.05 * y.std()


def test_a_loaded_stream_answers_without_forming_its_list_again(rng, tmp_path, monkeypatch):
    X, y = plots(rng, 100)
    model = stream().fit(X, y)
    model.save(tmp_path / "model")
    monkeypatch.setattr(listing, "whole_list", None)
    monkeypatch.setattr(prior, "START_SCALES", 5 * prior.START_SCALES)
    loaded = modelist.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
