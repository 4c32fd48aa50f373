import numpy as np
import pytest

from modelist.search.blend.outliers import keep_company


@pytest.mark.parametrize(
    ("rows", "expected"),
    [(slice(100, 120), True), (slice(100, 105), False), (slice(0, 300, 10), False)],
    ids=["a long run", "a short run", "scattered"],
)
def test_wild_rows_keep_company_only_in_long_runs(rng, rows, expected):
    signs = np.zeros(300)
    signs[rows] = 1
    assert keep_company(np.vstack((rng.uniform(size=(5, 300)), np.arange(300))), signs) is expected


def test_ties_in_a_column_do_not_make_company(rng):
    signs = np.repeat([-1.0, 0.0, 1.0], [15, 270, 15])  # as rows in order of their targets are
    assert not keep_company(rng.integers(2, size=(3, 300)).astype(float), signs)
