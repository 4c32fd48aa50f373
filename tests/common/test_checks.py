import math
from typing import Any

import numpy as np
import pytest

from modelist import InputError
from modelist.common.annotations import conforms
from modelist.common.arrays import Bools, Floats, Ints, row_chunks
from modelist.common.errors import check_choice, check_count, check_number, quoted


@pytest.mark.parametrize("value", [True, "1", None, math.nan, math.inf, -1, 11, 10**400, [1], 1j])
def test_bad_numbers_and_counts_are_refused_by_name(value):
    for check in (check_number, check_count):
        with pytest.raises(InputError, match=r"^size must be .* from 0 to 10"):
            check("size", value, 0, 10)


def test_numpy_scalars_serve_but_a_count_must_be_whole():
    assert type(check_number("x", np.float32(2))) is float
    assert type(check_count("n", np.int8(2))) is int
    with pytest.raises(InputError):
        check_count("n", 2.0)


def test_a_misspelt_choice_lists_the_valid_ones():
    with pytest.raises(InputError, match="'bma', 'pwm'; got 'BMA'"):
        check_choice("rule", "BMA", ("bma", "pwm"))


def test_a_message_stays_short_and_free_of_control_characters():
    text = quoted(["\x1b[2J", "x" * 10_000, *range(1_000)])
    assert "\x1b" not in text
    assert len(text) < 250
    assert text.endswith("and 990 more")


@pytest.mark.parametrize(("n_rows", "width"), [(1, 0), (1_000, 10**9), (70_000, 50)])
def test_chunks_cover_each_row_once(n_rows, width):
    rows = np.arange(n_rows)
    assert np.array_equal(np.concatenate([rows[cut] for cut in row_chunks(n_rows, width)]), rows)


@pytest.mark.parametrize(
    ("hint", "good", "bad"),
    [
        (int, [0, 2**62], [-1, 2**63, 1.0, True, "1"]),
        (float, [-0.5, 3], [math.nan, math.inf, 10**400, True, None]),
        (bool, [True, 0], [2, "yes", None]),
        (str | None, ["a", None], [1, ["a"]]),
        (Floats, [np.ones((2, 2))], [np.ones(2, int), np.array([np.inf]), [1.0]]),
        (Ints | Bools, [np.ones(2, int), np.ones(2, bool)], [np.ones(2)]),
        (tuple[int, str], [(1, "a")], [(1,), ("a", 1), [1, "a"], (1, "a", 2)]),
        (tuple[str, ...], [(), ("a", "b")], [("a", 1), "ab"]),
        (list[int], [[], [1]], [(1,), [None]]),
        (dict[str, Any], [{}, {"a": [1]}], [{1: 1}, []]),
        (dict[str, float], [{"a": 1.0}], [{"a": "b"}]),
    ],
)
def test_values_are_held_to_their_annotations(hint, good, bad):
    assert all(conforms(value, hint) for value in good)
    assert not any(conforms(value, hint) for value in bad)
