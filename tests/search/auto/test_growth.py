"""The rule that spends the effort, on lists whose errors are set by hand."""

import numpy as np
import pytest

from modelist.data.rows import read_rows
from modelist.search.auto.growth import Growing, Step, grown
from modelist.search.auto.members import Member
from modelist.search.auto.problem import Problem


def sizes_fitted(*kinds, n_rows=2000, doubt=0.5, cost=0.01, effort=1.0):
    """Each kind gives the SDs of its own error, size by size, beyond noise of SD 1.

    Returns how many sizes of each were fitted, and the names of the members that were kept.
    """
    rng, fitted = np.random.default_rng(0), [0] * len(kinds)
    rows = read_rows(rng.normal(size=(n_rows, 1)), rng.normal(size=n_rows))
    problem = Problem.of(rows, effort, abs, rng)
    noise, settled, *own = rng.normal(size=(len(kinds) + 2, n_rows))

    def member(errors, name):
        return Member(problem.z + noise + errors, np.full(n_rows, doubt**2), name, 1, None)

    def steps(kind):
        for size, sd in enumerate(kinds[kind]):

            def fit(sd=sd):
                fitted[kind] += 1
                return None if sd is None else member(sd * own[kind], sd)

            yield Step(cost * 2**size, 0.5, fit)

    growing = [Growing(steps(kind)) for kind in range(len(kinds))]
    members = grown(problem, [member(settled, "settled")], growing)
    return fitted, [each.name for each in members[1:]]


def test_a_list_grows_until_its_error_rises_and_keeps_its_best_size():
    assert sizes_fitted([2, 1, 0.5, 0.7, 0.1]) == ([4], [0.5])


def test_a_list_stops_when_its_error_levels_off():
    assert sizes_fitted([1, 0.5, 0.499, 0.1]) == ([3], [0.499])


def test_a_list_that_is_far_behind_stops_although_it_improves():
    assert sizes_fitted([40, 30, 20], [0.9, 0.6, 0.3])[0] == [2, 3]


def test_a_list_may_give_up():
    assert sizes_fitted([None, 0.1]) == ([1], [])


@pytest.mark.parametrize("table", [{"n_rows": 40}, {"doubt": 0.05}], ids=["small", "noisy"])
def test_a_small_or_noisy_table_tries_nothing(table):
    assert sizes_fitted([0.5, 0.1], **table) == ([0], [])


def test_effort_buys_further_sizes():
    falling = 2 * 0.7 ** np.arange(8)
    counts = [sizes_fitted(falling, cost=0.05, effort=each)[0][0] for each in (0.01, 1, 30)]
    assert 0 == counts[0] < counts[1] < counts[2]
