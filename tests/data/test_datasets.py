import pytest

from modelist import load_concrete


def test_concrete_is_the_published_table():
    X, y = load_concrete()
    assert X.shape == (1030, 8)
    assert list(X.iloc[0]) == [540, 0, 0, 162, 2.5, 1040, 676, 28]
    assert y.name == "compressive_strength"
    assert (y.mean(), y.std()) == pytest.approx((35.818, 16.706), abs=1e-3)
