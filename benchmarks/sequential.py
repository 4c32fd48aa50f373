"""SequentialRegressor: against river, against fixed thresholds, and along a long stream."""

import copy
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.shapes import print_fit_times
from benchmarks.timing import cpu_seconds
from modelist import SequentialRegressor, load_concrete
from modelist.studies.sequential import CURVES

BATCH, WARM_ROWS, FOREST = 20, 100, "adaptive forest"
FIXED_TAUS = (1.0, 1.3, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0)
NOISE_SDS, STREAMS, REPEATS = (0.3, 0.05), 12, 5
FUNCTIONS = {
    **{name: (curve.mean, -curve.reach, curve.reach) for name, curve in CURVES.items()},
    "cubic": (lambda x: x - 2 * x**3, -1, 1),
    "Runge's": (lambda x: 2 / (1 + 25 * x**2), -1, 1),
    "log x": (np.log, 0.05, 3),
    "bump": (lambda x: 3 * np.exp(-8 * x**2), -2, 2),
    "chirp": (lambda x: np.sin(x**2), 0, 3.5),
    "step": (np.sign, -1, 2),
}


def friedman(n_rows):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 10))
    a, b, c, d, e = X.T[:5]
    mean = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return X, mean + rng.normal(size=n_rows)


def shuffled_concrete():
    X, y = load_concrete()
    X = X.sample(frac=1, random_state=0)
    return X.to_numpy(float), y[X.index].to_numpy()


def tables():
    return {"Concrete": shuffled_concrete(), "Friedman": friedman(2_000)}


class RiverBatches:
    """A river model that predicts a whole batch before it learns any of it."""

    def __init__(self, model):
        self.model = model

    def predict(self, X):
        return [self.model.predict_one(dict(enumerate(row))) or 0.0 for row in X.tolist()]

    def partial_fit(self, X, y):
        for row, target in zip(X.tolist(), y.tolist(), strict=True):
            self.model.learn_one(dict(enumerate(row)), target)


def river_models():
    from river import forest, linear_model, neighbors, preprocessing, tree

    scaler = preprocessing.StandardScaler
    return {
        "linear": scaler() | linear_model.LinearRegression(),
        "nearest neighbours": scaler() | neighbors.KNNRegressor(),
        "Hoeffding tree": scaler() | tree.HoeffdingTreeRegressor(),
        FOREST: scaler() | forest.ARFRegressor(seed=0),
    }


def streamed(model, X, y):
    """The RMSE after the first rows, and the rows predicted and learnt in a CPU second."""
    errors, start = [], time.process_time()
    for first in range(0, len(y), BATCH):
        rows = slice(first, first + BATCH)
        if first:
            errors.extend(model.predict(X[rows]) - y[rows])
        model.partial_fit(X[rows], y[rows])
    speed = len(y) / (time.process_time() - start)
    return np.sqrt(np.mean(np.square(errors[WARM_ROWS - BATCH :]))), speed


def against_river():
    if find_spec("river") is None:
        print("Skipped: the comparison with river needs the package river.")
        return
    for name, (X, y) in tables().items():
        runs = [  # in turns, so that a busy spell slows both sides
            (
                streamed(SequentialRegressor(random_state=0), X, y),
                streamed(RiverBatches(river_models()[FOREST]), X, y),
            )
            for _ in range(REPEATS)
        ]
        (rmse, speed), forest = np.max(runs, axis=0)
        print(f"{name}: RMSE {rmse:.3g}, {speed:,.0f} rows/s")
        for peer, model in river_models().items():
            their_rmse, their_speed = (
                forest if peer == FOREST else streamed(RiverBatches(model), X, y)
            )
            print(
                f"  {peer}: RMSE {their_rmse:.3g} (ours is {1 - rmse / their_rmse:.0%} lower), "
                f"{their_speed:,.0f} rows/s (ours is {speed / their_speed:.3g} times that)"
            )


def late_error(function, low, high, noise_sd, **options):
    """The mean squared error over rows 61 to 300, over that of the true function."""
    errors, noises = [], []
    for seed in range(STREAMS):
        rng = np.random.default_rng(seed)
        x, noise = rng.uniform(low, high, 300), noise_sd * rng.normal(size=300)
        model = SequentialRegressor(batch_size=BATCH, random_state=0, **options)
        errors.append(model.fit(x[:, None], function(x) + noise).history_["error"][3:].mean())
        noises.append(np.mean(noise[60:] ** 2))
    return np.mean(errors) / np.mean(noises)


def against_fixed_thresholds():
    cases = [(name, {}) for name in FUNCTIONS]
    cases += [("deep valley", {"basis": "fourier", "scale": False})]
    cases += [("nice hill", {"basis": "sine", "scale": False})]
    for (name, options), noise_sd in product(cases, NOISE_SDS):
        error = partial(late_error, *FUNCTIONS[name], noise_sd, **options)
        learnt, (best, tau) = error(), min((error(tau=tau), tau) for tau in FIXED_TAUS)
        print(
            f"{name}, {options.get('basis', 'auto')}, noise {noise_sd}: {learnt:.2f} times the "
            f"noise variance, {learnt / best:.3f} times the best fixed tau ({tau})"
        )
    for name, (X, y) in tables().items():
        errors = {
            tau: SequentialRegressor(tau=tau, batch_size=BATCH, random_state=0)
            .fit(X, y)
            .history_["error"][WARM_ROWS // BATCH :]
            .mean()
            for tau in ("auto", *FIXED_TAUS)
        }
        tau = min(FIXED_TAUS, key=errors.get)
        print(f"{name}: {errors['auto'] / errors[tau]:.3f} times the best fixed tau ({tau})")


def coverage():
    """How often a 90% interval holds a new row of Friedman's function."""
    X, y = friedman(STREAMS * 1_000 + 500)
    for n_rows in (30, 100, 1_000):
        held = []
        for rows in np.arange(500, len(y)).reshape(STREAMS, -1)[:, :n_rows]:
            model = SequentialRegressor(random_state=0).fit(X[rows], y[rows])
            lower, upper = model.predict_interval(X[:500]).T
            held.append((lower < y[:500]) & (y[:500] < upper))
        print(f"90% intervals after {n_rows:,} rows hold {np.mean(held):.1%}")


DRIFTS = {  # what is added to a plane and a wave at row t, and the first row that is scored
    "Steady": (lambda X, t: 0 * t, 100),
    "A step of 6 at row 400": (lambda X, t: 6 * (t >= 400), 600),
    "A step of 1 at row 400": (lambda X, t: 1 * (t >= 400), 600),
    "A slope turns at row 400": (lambda X, t: (6 - 12 * X[:, 0]) * (t >= 400), 600),
    "The level rises by 1 in 100 rows": (lambda X, t: t / 100, 300),
    "A slope swings slowly": (lambda X, t: 8 * np.sin(t / 300) * (X[:, 1] - 0.5), 300),
}


def under_drift():
    """With unit noise: the RMSE of each batch before it is learnt, and coverage at the end."""
    for (name, (drift, first)), half_life in product(DRIFTS.items(), ("auto", None, 50)):
        figures = []
        for seed in range(STREAMS):
            rng, t = np.random.default_rng(seed), np.minimum(np.arange(1_500), 1_000)
            X = rng.random((len(t), 4))
            y = 6 * X[:, 0] + 3 * np.sin(4 * X[:, 2]) + drift(X, t) + rng.normal(size=len(t))
            model = SequentialRegressor(half_life=half_life, batch_size=BATCH, random_state=0)
            errors = model.fit(X[:1_000], y[:1_000]).history_["error"][first // BATCH :]
            lower, upper = model.predict_interval(X[1_000:]).T
            figures.append((errors.mean(), np.mean((lower < y[1_000:]) & (y[1_000:] < upper))))
        square, held = np.mean(figures, axis=0)
        print(f"{name}, half_life={half_life}: RMSE {square**0.5:.3f}, coverage {held:.0%}")


def along_a_long_stream():
    X, y = friedman(41_000)
    model, seen = SequentialRegressor(batch_size=BATCH, random_state=0), 0
    for rows in (2_000, 20_000, 40_000):
        model.update(X[seen:rows], y[seen:rows])
        later, seen = slice(rows, rows + 50 * BATCH), rows
        seconds = cpu_seconds(lambda later=later: copy.copy(model).update(X[later], y[later]), 5)
        with tempfile.TemporaryDirectory() as folder:
            model.save(path := Path(folder, "stream.modelist"))
            size = path.stat().st_size
        print(f"After {rows:,} rows: {20 * seconds:.3g} ms an update, {size / 1e3:.0f} kB saved")


def run(shared: Path | None) -> None:
    against_river()
    along_a_long_stream()
    against_fixed_thresholds()
    under_drift()
    coverage()
    print_fit_times(SequentialRegressor(random_state=0))
