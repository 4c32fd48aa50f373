"""Point a chain at the likely columns of a wide table, which it would take long to come upon."""

import numpy as np

from modelist.common.arrays import Floats
from modelist.search.auto.problem import Problem
from modelist.search.auto.products.menu import Menu

WIDE = 25
"""A table with more features than this gets hints, and a longer warm-up."""
_STEPS, _ROWS = 10, 2_000


def likely_features(menu: Menu, problem: Problem, fold: int) -> Floats:
    """A Dirichlet weight for each feature that forward selection of lines and parabolas picks.

    It reads no row of the fold, and a chain drops the hints before it keeps a draw.
    """
    hints, rows = np.zeros(len(menu.curved)), problem.checked[problem.folds != fold]
    if len(hints) <= WIDE:
        return hints
    rows = rows[:: -(-len(rows) // _ROWS)]
    lines = menu.sources[np.ix_(menu.source_rows[menu.firsts[:, 0]], rows)]
    lines -= lines.mean(axis=1, keepdims=True)
    offered = np.concatenate((lines, lines**2 - (lines**2).mean(axis=1, keepdims=True)))
    residuals = problem.z[rows] - problem.z[rows].mean()
    for _ in range(min(_STEPS, len(rows) // 5)):
        lengths = np.sqrt(np.einsum("ij,ij->i", offered, offered) + 1e-6 * len(rows))
        best = np.abs(offered @ residuals / lengths).argmax()
        direction = offered[best] / lengths[best]
        offered -= np.outer(offered @ direction, direction)
        hints[best % len(hints)] = 4
    return hints
