import numpy as np
import pytest

from modelist.search.aliases import dependent, first_copies


@pytest.mark.parametrize("rank", [None, 3])
def test_every_member_of_a_dependency_is_flagged(rank):
    a, b, c = np.random.default_rng(0).normal(size=(3, 30))
    vectors = np.array([a, c, 1e6 * b, a - 2 * b])
    assert dependent(vectors @ vectors.T, rank).tolist() == [True, False, True, True]
    assert not dependent(vectors[:3] @ vectors[:3].T, rank).any()


def test_copies_are_equal_but_for_rounding():
    a, b = np.array([0.0, 0.3, np.nan]), np.array([0.0, 0.31, np.nan])
    assert first_copies([a, b, a - 1e-13, b]).tolist() == [0, 1, 0, 1]
