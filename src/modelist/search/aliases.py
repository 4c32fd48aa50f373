"""Columns that repeat others: search with one of them, then treat them all alike."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import solve_triangular
from scipy.linalg.lapack import dpstrf

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import quoted
from modelist.data.columns import Factor
from modelist.data.table import Axis, Table
from modelist.terms.products import ProductTerms

_DIGITS = 7
_UNEXPLAINED, _LEAST_PART = 1e-12, 1e-8  # shares of a sum of squares


def first_copies(vectors: Iterable[Floats]) -> Ints:
    """For each vector, the place of the first that equals it. Their entries should be near 1."""
    firsts: dict[int, int] = {}
    keys = (hash((np.round(vector, _DIGITS) + 0.0).tobytes()) for vector in vectors)
    return np.array([firsts.setdefault(key, place) for place, key in enumerate(keys)], np.int64)


def dependent(gram: Floats, rank: int | None = None) -> Bools:
    """Flag each vector that is a linear combination of the others, from their inner products.

    A pivoted Cholesky factorisation finds a basis, of size `rank` if that is known. The vectors
    that it leaves over are flagged, and so are those that it takes to make them.
    """
    lengths = np.sqrt(np.where(gram.diagonal() > 0, gram.diagonal(), 1.0))
    tolerance = _UNEXPLAINED if rank is None else 0.0
    factor, pivots, found, _ = dpstrf(gram / np.outer(lengths, lengths), tol=tolerance)
    rank = found if rank is None else min(rank, found)
    flags = np.ones(len(gram), dtype=bool)
    if rank:
        recipes = solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
        flags[pivots[:rank] - 1] = (recipes**2).sum(axis=1) > _LEAST_PART
    return flags


def twin_columns(table: Table) -> dict[int, list[int]]:
    """Each distinct column, with all those that equal it up to their units, itself included."""
    comparable = (
        np.append(values, len(column.levels))
        if isinstance(column, Factor)
        else (values - column.low) / (column.high - column.low or 1)
        for column, values in zip(table.schema.columns, table.values, strict=True)
    )
    groups: dict[int, list[int]] = {}
    for place, first in enumerate(first_copies(comparable).tolist()):
        groups.setdefault(first, []).append(place)
    return groups


def with_twins(terms: ProductTerms, twins: dict[int, list[int]]) -> tuple[ProductTerms, Ints]:
    """Follow each term with its copies in the twin columns, and say whose copy each term is."""
    atoms = terms.atoms
    if all(len(twins[column]) == 1 for column in atoms.columns.tolist()):
        return terms, np.arange(len(terms))
    copies, sources = [], []
    for term, members in enumerate(np.split(terms.members, terms.starts[1:-1])):
        groups = [twins[column] for column in atoms.columns[members].tolist()]
        for turn in range(max(map(len, groups))):
            sources.append(term)
            columns = [group[turn % len(group)] for group in groups]
            copies.append(
                [atoms.atom(k)._replace(column=c) for k, c in zip(members, columns, strict=True)]
            )
    return ProductTerms.of(copies, atoms.bases), np.array(sources)


def aliasing_notes(table: Table, twins: dict[int, list[int]]) -> list[str]:
    """Name the twins, and the numbers that are linear combinations of others."""
    names, columns = table.schema.names, table.schema.columns
    notes = [
        f"Columns {quoted(names[column] for column in group)} are aliased: they are copies of "
        "each other, and share their coefficients."
        for group in twins.values()
        if len(group) > 1
    ]
    numbers = [column for column in twins if not isinstance(columns[column], Factor)]
    if 1 < len(numbers) < table.n_rows - 1 and (aliased := _combinations(table, numbers)):
        listed = quoted(names[column] for column in aliased)
        notes.append(f"Aliased, as linear combinations of other columns: {listed}.")
    return notes


def _combinations(table: Table, numbers: list[int]) -> list[int]:
    """The columns that are linear combinations of the others and a constant."""
    values = table.coordinates(Axis.RAW)[numbers]
    varies = np.ptp(values, axis=1) > 0
    values -= values.mean(axis=1, keepdims=True)  # in place, as the table may be large
    values /= np.where(varies, np.maximum(values.max(axis=1), -values.min(axis=1)), 1)[:, None]
    flags = dependent(values @ values.T) & varies
    return [column for column, flag in zip(numbers, flags, strict=True) if flag]
