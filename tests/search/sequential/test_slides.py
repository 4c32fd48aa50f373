"""The stream, which keeps only sums, against the slides' loop, which keeps every row."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist import SequentialRegressor
from modelist.terms.bases import BASES
from tests.search.sequential import slides

BATCH = 20


@pytest.mark.parametrize("noise", [0.3, 0.02])  # little noise calls for a bold prior
@pytest.mark.parametrize(
    ("basis", "tau", "distance", "admit", "term_size", "sizes", "shrinkage", "n_atoms"),
    [
        ("legendre", 1.7, "inner", "all", 1, "nested", "auto", 30),
        ("chebyshev", 1.25, "norm", "all", 1, "nested", "auto", 12),
        ("fourier", 1.6, "inner", "all", 1, "small", 0.01, 8),
        ("fourier", 1.3, "norm", "best", 1, "large", "auto", 16),
        ("sine", 1.5, "inner", "best", 1, "medium", 0.01, 8),
        ("legendre", 1.1, "kernel", "all", 1, "large", 0.5, 8),
        ("legendre", 1.6, "inner", "best", 2, "large", 0.01, 5),
        ("chebyshev", 1.6, "inner", "best", 3, "small", "auto", 5),
        ("chebyshev", 1.7, "inner", "all", 2, "nested", 0.01, 7),
    ],
)
def test_working_sets_and_predictions_equal_the_transcription(
    basis, tau, distance, admit, term_size, sizes, shrinkage, n_atoms, noise
):
    rng = np.random.default_rng(1)
    x, grid = rng.uniform(-1, 1, 140), np.linspace(-0.9, 0.9, 21)
    y = 2 + 2 * np.sin(x) + 1.25 * np.sin(2 * x) + np.sin(7 * x) + noise * rng.normal(size=140)
    scheme = {"term_size": term_size, "sizes": sizes, "shrinkage": shrinkage}
    model = SequentialRegressor(
        basis,
        tau,
        distance=distance,
        admit=admit,
        max_order=n_atoms,
        ranges={0: (-1, 1)},
        scale=basis in ("legendre", "chebyshev"),
        sample_size=50,  # so that most rows are gone by the end
        **scheme,
    )
    atoms = slides.dictionary(basis, x, n_atoms)
    steps = list(slides.select(atoms, y, BATCH, tau, distance, admit, **scheme))
    for step, (working, average) in enumerate(steps):
        rows = slice(step * BATCH, (step + 1) * BATCH)
        model.partial_fit(x[rows, None], y[rows])
        assert set(model.working_set_) == {BASES[basis].label("x0", j + 1) for j in working}
        expected = average(slides.dictionary(basis, grid, n_atoms))
        assert_allclose(model.predict(grid[:, None]), expected, atol=1e-4)
    assert len(working) > 1
