"""Columns that repeat others: search with one of them, then treat them all alike."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from modelist.common.arrays import Ints
from modelist.common.errors import quoted
from modelist.data.columns import Factor
from modelist.data.table import Axis, Table
from modelist.terms.products import ProductTerms

_DIGITS = 7
_UNEXPLAINED = 1e-12


def twin_columns(table: Table) -> dict[int, list[int]]:
    """Each distinct column, with all those that equal it up to their units, itself included."""
    groups: dict[object, list[int]] = {}
    for place, column in enumerate(table.schema.columns):
        values, kind = table.values[place], None
        if isinstance(column, Factor):
            kind = len(column.levels)
        else:
            values = np.round((values - column.low) / (column.high - column.low or 1), _DIGITS)
        groups.setdefault((kind, hash(values.tobytes())), []).append(place)
    return {group[0]: group for group in groups.values()}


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
    """The columns that a pivoted Cholesky factorisation of their correlations leaves over."""
    values = table.coordinates(Axis.RAW)[numbers]
    varies = np.ptp(values, axis=1) > 0
    values -= values.mean(axis=1, keepdims=True)  # in place, as the table may be large
    values /= np.where(varies, np.maximum(values.max(axis=1), -values.min(axis=1)), 1)[:, None]
    products = (values @ values.T)[np.ix_(varies, varies)]
    if len(products) < 2:
        return []
    lengths = np.sqrt(products.diagonal())
    _, pivots, rank, _ = dpstrf(products / np.outer(lengths, lengths), tol=_UNEXPLAINED)
    return sorted(np.compress(varies, numbers)[pivots[rank:] - 1].tolist())
