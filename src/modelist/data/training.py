"""Check what `fit` is given, and hold it in the form that every search starts from."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.data.columns import Number, check_magnitude
from modelist.data.frames import Frame, Labels, read_cells, unmasked
from modelist.data.replicates import find_replicates
from modelist.data.schema import Schema, learn_schema
from modelist.data.table import Table


@dataclass(frozen=True, eq=False)
class Training:
    """Rows, targets and positive weights. A weight is a count: 2 stands for the row twice."""

    table: Table
    y: Floats
    weights: Floats
    target_name: str = "y"

    @property
    def schema(self) -> Schema:
        return self.table.schema

    @cached_property
    def count(self) -> float:
        """The sample size: the sum of the weights."""
        return float(self.weights.sum())

    @cached_property
    def y_mean(self) -> float:
        # Measured from the first value, so that a constant target has itself as its mean.
        return float(self.y[0] + self.weights @ (self.y - self.y[0]) / self.count)

    @cached_property
    def y_sd(self) -> float:
        return float(np.sqrt(self.weights @ (self.y - self.y_mean) ** 2 / self.count))

    def take(self, rows: slice | Ints | Bools) -> "Training":
        """Some of the rows, under the same schema."""
        return Training(self.table.take(rows), self.y[rows], self.weights[rows], self.target_name)

    def canonical(self) -> "Training":
        """The distinct rows in order of their targets, with the weights of repeats added.

        A search that starts here cannot depend on the order of the rows, or tell a weight of 2
        from a repeat, and its folds never put one copy of a row on each side.
        """
        ordered = self.take(np.lexsort((self._fingerprints, self.y)))
        values, missing = ordered.table.values, ordered.table.missing
        same = (values[:, 1:] == values[:, :-1]) | (missing[:, 1:] & missing[:, :-1])
        repeats = same.all(axis=0) & (ordered.y[1:] == ordered.y[:-1])
        if not repeats.any():
            return ordered
        firsts = np.flatnonzero(np.concatenate(([True], ~repeats)))
        weights = np.add.reduceat(ordered.weights, firsts)
        return Training(ordered.table.take(firsts), ordered.y[firsts], weights, self.target_name)

    @cached_property
    def replicates(self) -> Ints | None:
        """A number for each row's setting of the columns, if the rows are replicates."""
        columns = zip(self.schema.columns, self.table.values, strict=True)
        numbers = (values for column, values in columns if isinstance(column, Number))
        return find_replicates(self._fingerprints, numbers)

    @cached_property
    def _fingerprints(self) -> Floats:
        """A number for each row that depends on neither units nor the order of named columns."""
        total = np.zeros(len(self.y))
        for column, values in zip(self.schema.columns, self.table.values, strict=True):
            if isinstance(column, Number):
                values = (values - column.low) / ((column.high - column.low) or 1.0)
            multiplier = 1 + zlib.crc32(column.name.encode(errors="replace")) / 2**32
            total += np.sin(1e3 * multiplier) * np.where(np.isnan(values), -np.pi, values)
        return total


def target_name(y: Any) -> str:
    """The name that a Series carries, or "y"."""
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def read_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Check `sample_weight`, which may be None, one number or one for each row."""
    if sample_weight is None:
        return np.ones(n_rows)
    try:
        weights = np.array(unmasked(sample_weight), dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"sample_weight must hold numbers ({str(error)[:200]}).") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not ((weights >= 0) & (weights <= 1e15)).all():
        raise InputError("sample_weight holds counts, which must be finite, from 0 to 1e15.")
    if not weights.any():
        raise InputError("Every sample_weight is zero, so there is no row to fit.")
    return weights


def read_target(y: Any, n_rows: int) -> Floats:
    """Check that the target is one finite number for each row."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    what = f"The target {target_name(y)!r}"
    if not isinstance(y, pd.Series):
        try:
            y = np.asarray(unmasked(y))
            y = y if y.ndim == 1 else column_or_1d(y, warn=True)
        except ValueError as error:
            raise InputError(f"{what} must be one value for each row: {error}") from None
    if isinstance(y.dtype, pd.CategoricalDtype):
        y = np.asarray(y)
    cells = read_cells(y, what)
    if isinstance(cells, Labels) or cells.kind == "date":
        raise InputError(f"{what} must hold numbers, not text or dates: modelist does regression.")
    if len(cells.values) != n_rows:
        raise InputError(f"{what} has {len(cells.values)} values, but X has {n_rows} rows.")
    missing = np.isnan(cells.values)
    if missing.any():
        raise InputError(
            f"{what} is missing (NaN) in {missing.sum()} of {n_rows} rows, first at row "
            f"{missing.argmax()} (counting from 0). Drop those rows."
        )
    check_magnitude(cells.values, what)
    return np.array(cells.values)


def read_training(X: Any, y: Any, sample_weight: Any = None, factors: object = None) -> Training:
    """Check the inputs, learn the schema and encode the rows. Rows of weight zero are dropped."""
    frame = Frame(X)
    targets = read_target(y, frame.n_rows)
    weights = read_weights(sample_weight, frame.n_rows)
    counted = weights > 0
    if counted.sum() == 1 and weights.sum() < 2:
        raise InputError("Only 1 sample was given; a fit needs at least 2 rows.")
    if weights.sum() < 2:
        raise InputError(
            f"sample_weight holds counts, and these add up to {weights.sum():.3g} rows. "
            "Scale them so that they add up to the size of the sample."
        )
    schema = learn_schema(frame, weights, factors)
    table = Table(schema, schema.encode(frame, warn=False))
    training = Training(table, targets, weights, target_name(y))
    return training if counted.all() else training.take(counted)
