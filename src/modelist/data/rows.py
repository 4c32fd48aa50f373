"""Check what `fit` is given, and hold it in the form that every search starts from."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.data.columns import MAX_MAGNITUDE, Number, check_magnitude
from modelist.data.copula import Copula
from modelist.data.ellipsoid import Ellipsoid
from modelist.data.frames import Frame, Labels, read_cells, unmasked
from modelist.data.schema import Schema, learn_schema
from modelist.data.table import Axis, Table
from modelist.data.units import codes_of, copies, shared_columns
from modelist.data.weights import as_counts

_JOINT_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows, targets and positive weights. A search takes the weights as counts of rows."""

    table: Table
    y: Floats
    weights: Floats
    target_name: str = "y"
    weighting: str = "relative"  # what the user's weights meant, before `as_counts` scaled them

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

    def take(self, rows: slice | Ints | Bools) -> "Rows":
        """Some of the rows, under the same schema."""
        return replace(
            self, table=self.table.take(rows), y=self.y[rows], weights=self.weights[rows]
        )

    def with_target(self, y: Floats) -> "Rows":
        return replace(self, y=y)

    @cached_property
    def shared_columns(self) -> list[int]:
        """The columns whose values mark the units: the declared group, or any that rows share."""
        group = self.schema.group
        return shared_columns(self.table) if group is None else [group]

    @cached_property
    def units(self) -> Ints | None:
        """A number from 0 for each row's unit, or None if the rows are independent."""
        if not self.shared_columns:
            return copies(self.table, self.y)
        values = self.table.values[self.shared_columns]
        if self.schema.group is not None:  # a row with no group is a unit of its own
            values = np.where(values < 0, -1.0 - np.arange(len(self.y)), values)
        return codes_of(values)

    def canonical(self) -> "Rows":
        """The distinct rows in order of their targets, with the weights of repeats added.

        A search that starts here cannot depend on the order of the rows, or tell a weight of 2
        from a repeat, and its folds never put one copy of a row on each side.
        """
        ordered = self.take(np.lexsort((self._sizes, self._fingerprints, self.y)))
        values, missing = ordered.table.values, ordered.table.missing
        same = (values[:, 1:] == values[:, :-1]) | (missing[:, 1:] & missing[:, :-1])
        repeats = same.all(axis=0) & (ordered.y[1:] == ordered.y[:-1])
        repeats &= ordered._sizes[1:] == ordered._sizes[:-1]
        if not repeats.any():
            return ordered
        firsts = np.flatnonzero(np.concatenate(([True], ~repeats)))
        weights = np.add.reduceat(ordered.weights, firsts)
        return replace(ordered.take(firsts), weights=weights)

    @property
    def _sizes(self) -> Floats:
        return np.broadcast_to(self.table.offset + self.table.n_trials, self.y.shape)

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
        raise InputError("sample_weight must be finite, from 0 to 1e15.")
    if not weights.any():
        raise InputError("Every sample_weight is zero, so there is no row to fit.")
    return weights


def target_column(y: Any) -> Any:
    """The target as a Series or an array of one dimension, with a category's own values."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    column = y
    if not isinstance(y, pd.Series):
        try:
            column = np.asarray(unmasked(y))
            column = column if column.ndim == 1 else column_or_1d(column, warn=True)
        except ValueError as error:
            what = f"The target {target_name(y)!r}"
            raise InputError(f"{what} must be one value for each row: {error}") from None
    return np.asarray(column) if isinstance(column.dtype, pd.CategoricalDtype) else column


def refuse_missing(missing: Bools, what: str) -> None:
    if missing.any():
        raise InputError(
            f"{what} is missing (NaN) in {missing.sum()} of {len(missing)} rows, first at row "
            f"{missing.argmax()} (counting from 0). Drop those rows."
        )


def read_target(y: Any, n_rows: int) -> Floats:
    """Check that the target is one finite number for each row."""
    what = f"The target {target_name(y)!r}"
    cells = read_cells(target_column(y), what)
    if isinstance(cells, Labels) or cells.kind == "date":
        raise InputError(f"{what} must hold numbers, not text or dates. Classes need a classifier.")
    if len(cells.values) != n_rows:
        raise InputError(f"{what} has {len(cells.values)} values, but X has {n_rows} rows.")
    refuse_missing(np.isnan(cells.values), what)
    check_magnitude(cells.values, what)
    if n_rows > 1 and 0 < np.abs(cells.values).max() < 1 / MAX_MAGNITUDE:
        raise InputError(f"{what} has no value above {1 / MAX_MAGNITUDE:g} in size; rescale it.")
    return np.array(cells.values)


def read_rows(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    factors: object = None,
    weighting: str = "relative",
    roles: Mapping[str, object] | None = None,
) -> Rows:
    """Check the inputs, learn the schema and encode the rows. Rows of weight zero are dropped."""
    frame = Frame(X)
    targets = read_target(y, frame.n_rows)
    weights = as_counts(read_weights(sample_weight, frame.n_rows), weighting)
    counted = weights > 0
    if counted.sum() == 1 and weights.sum() < 2:
        raise InputError("Only 1 sample was given; a fit needs at least 2 rows.")
    if weighting == "counts" and weights.sum() < 2:
        raise InputError(
            f"sample_weight holds counts, and these add up to {weights.sum():.3g} rows. "
            "Scale them to the size of the sample, or use weighting='relative'."
        )
    table = Table.of(learn_schema(frame, weights, factors, roles), frame, warn=False)
    rows = Rows(table, targets, weights, target_name(y), weighting)
    return with_joint(rows if counted.all() else rows.take(counted))


def with_joint(rows: Rows) -> Rows:
    """The rows under a schema that knows how their columns vary together."""
    table, schema = rows.table, rows.schema
    numbers = np.flatnonzero(~schema.scales.is_factor[:, 0])
    complete = ~table.missing[numbers].any(axis=0)
    coordinates = table.coordinates(Axis.RANGE)[:, complete]
    sizes = table.trials if table.offsets is None else np.exp(table.offsets)
    some = rows
    if len(rows.y) > _JOINT_ROWS:  # which fix the quantiles and correlations well enough
        some = rows.take(np.random.default_rng(0).choice(len(rows.y), _JOINT_ROWS, replace=False))
    schema = replace(
        schema,
        joint=Copula.learn(schema.columns, some.table.values, some.weights),
        usual_size=None if sizes is None else float(np.average(sizes, weights=rows.weights)),
        ellipsoid=Ellipsoid.around(coordinates, numbers, rows.weights[complete]),
    )
    return replace(rows, table=replace(table, schema=schema))
