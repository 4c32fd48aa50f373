from itertools import combinations, product

import numpy as np
import pandas as pd

from modelist.data.rows import read_rows
from modelist.search.nested.pool import ByDegree, distinct_orders
from modelist.search.nested.screening import leading_columns


def test_products_are_those_that_brute_force_lists():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {name: rng.integers(0, k, 80) for name, k in zip("abcde", (2, 3, 9, 3, 2), strict=True)}
    )
    table = read_rows(X, rng.normal(size=80), factors=["b", "e"]).table
    words = ByDegree(table.schema, distinct_orders(table, range(5)))
    for degree in range(2, 8):
        expected = {
            frozenset(term)
            for count in (2, 3)
            for columns in combinations(range(5), count)
            for orders in product(range(1, degree), repeat=count)
            if sum(orders) == degree
            if all(k <= len(words.atoms[c]) for c, k in zip(columns, orders, strict=True))
            for term in product(
                *(words.atoms[c][k - 1] for c, k in zip(columns, orders, strict=True))
            )
        }
        found = [*words.products(degree, False), *words.products(degree, True)]
        assert len(found) == len(expected)
        assert set(map(frozenset, found)) == expected


def test_trends_curves_levels_and_interactions_lead():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 30))
    X[:, 4], X[:40, 0] = rng.integers(0, 4, 800), np.nan
    y = np.nan_to_num(X[:, 0]) + np.cos(2 * X[:, 1]) + 2 * X[:, 2] * X[:, 3] + 2 * (X[:, 4] == 1)
    assert leading_columns(read_rows(X, y, factors=[4]), list(range(30))) == [0, 1, 2, 3, 4]


def test_chance_seldom_makes_a_leader_even_with_wild_targets():
    rng = np.random.default_rng(0)
    tables = (read_rows(rng.normal(size=(80, 15)), rng.standard_cauchy(80)) for _ in range(60))
    assert sum(bool(leading_columns(table, list(range(15)))) for table in tables) <= 6
