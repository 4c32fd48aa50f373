import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist import load_concrete
from modelist.studies.protocol import PAPER_RULES, TableBatch, by_paper, second_order_terms


@pytest.mark.parametrize("basis", ["polynomial", "sine", "fourier"])
@pytest.mark.parametrize(("n_columns", "n_terms"), [(8, 44), (11, 77)])
def test_every_basis_has_the_papers_number_of_terms(basis, n_columns, n_terms):
    rng = np.random.default_rng(0)
    terms = second_order_terms(basis, rng.normal(size=(n_columns, 150)), rng.normal(size=150))
    assert terms.shape == (n_terms, 150)


def test_fourier_products_are_chosen_on_the_first_hundred_rows_alone():
    X = np.random.default_rng(0).normal(size=(8, 400))
    early, late = np.sin(X[2] * X[5]), np.sin(X[0] * X[1])
    y = np.where(np.arange(400) < 100, early, 100 * late)
    assert_allclose(second_order_terms("fourier", X, y)[32], early)


def test_on_concrete_the_average_is_nowhere_near_predicting_zero():
    X, y = (part.to_numpy(float) for part in load_concrete())
    errors = by_paper(TableBatch(X.T, y, "polynomial", 1.0, 310, 0, 0, 30))["errors"]
    fpe = dict(zip(PAPER_RULES, abs(errors).mean(axis=1), strict=True))
    assert fpe["bma"] < fpe["mean_of_y"] < fpe["zero"]
    assert fpe["mid"] == pytest.approx(fpe["zero"], rel=0.01)
