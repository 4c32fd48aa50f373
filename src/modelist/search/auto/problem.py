"""What the default search gives each kind of list."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.data.columns import UNSEEN
from modelist.data.rows import Rows
from modelist.data.table import Table
from modelist.data.units import deal_folds
from modelist.families import FAMILIES, DiscreteFamily
from modelist.fitted.guard import PREDICTION_RANGES, Guard
from modelist.fitted.target import TargetScale

RunAll = Callable[[list[Callable[[], Any]]], list[Any]]

N_FOLDS = 8
_CHECKED = 3_000  # rows, at an effort of up to 1
MAX_ETA = 12.0  # from the overall rate, on the scale of a log or a logit


def snap(values: Floats, bits: int = 14) -> Floats:
    """Round scaled values to a grid.

    A change of units moves their last digits, and a random search would turn that into a
    different result. On the grid the two are the same numbers.
    """
    snapped: Floats = np.round(values * 2.0**bits) / 2.0**bits
    return snapped


class Units(NamedTuple):
    """Each row's unit, and the fold that holds that unit out."""

    codes: Ints
    folds: Ints
    ratio: float = 1.0  # the variance of a unit's effect over that of the noise

    @property
    def size(self) -> int:
        return int(self.codes.max()) + 1


@dataclass(frozen=True, eq=False)
class Problem:
    """The regression z = f(x) + unit's effect + noise, in which row i has the weight `weights[i]`.

    For a continuous family z is the standardised target, after any logarithm. For a discrete one
    it is the working response at `eta`, and the noise has variance 1.

    Lists are judged on *cases*: each `checked` row, predicted without that row and, if there are
    units, once more without its whole unit.
    """

    rows: Rows
    family: str
    checked: Ints
    folds: Ints  # of the checked rows
    units: Units | None
    effort: float
    advance: Callable[[float], None]  # report progress, in chains; it raises if the fit is stopped
    precisions: Floats  # of the rows' noise, relative to each other
    case_variances: Floats  # of a good prediction's error
    dispersion: float = 0.0  # the `noise` of a discrete family
    eta: Floats | None = None  # a first fit to z at every row

    @classmethod
    def of(
        cls,
        rows: Rows,
        effort: float,
        advance: Callable[[float], None],
        rng: np.random.Generator,
    ) -> "Problem":
        """A Gaussian problem. The rows are in order of their targets, so folds are stratified."""
        checked = np.sort(rng.permutation(len(rows.y))[: round(_CHECKED * max(effort, 1))])
        folds, units = deal_folds(checked, N_FOLDS, rng), None
        if rows.shared_columns and rows.units is not None:
            units = Units(rows.units, deal_folds(rows.units, N_FOLDS, rng))
            # A unit's rows take turns in the folds that keep the unit.
            order = np.argsort(units.codes[checked], kind="stable")
            folds = (units.folds[checked] + 1 + order.argsort() % (N_FOLDS - 1)) % N_FOLDS
        evenly = np.ones(len(rows.y)), np.ones(len(checked) * (2 if units else 1))
        return cls(rows, "gaussian", checked, folds, units, effort, advance, *evenly)

    def with_target(self, y: Floats) -> "Problem":
        return replace(self, rows=self.rows.with_target(y))

    def with_precisions(self, precisions: Floats) -> "Problem":
        """They are scaled to average 1."""
        scaled = precisions * (self.rows.count / (self.rows.weights @ precisions))
        return replace(self, precisions=np.exp(snap(np.log(scaled), 8)))

    @cached_property
    def counts(self) -> DiscreteFamily | None:
        """The family, if it is discrete."""
        family = FAMILIES[self.family]
        return family if isinstance(family, DiscreteFamily) else None

    @cached_property
    def checked_table(self) -> Table:
        table = self.rows.table
        return table if len(self.checked) == table.n_rows else table.take(self.checked)

    @cached_property
    def new_group_table(self) -> Table:
        """The checked rows, as they would be in a new group."""
        table, group = self.checked_table, self.rows.schema.group
        if group is None:
            return table
        return replace(
            table,
            values=np.where(np.arange(len(table.values))[:, None] == group, UNSEEN, table.values),
        )

    @cached_property
    def column_order(self) -> list[int]:
        """The columns by name, so that their order in a frame cannot change the result."""
        names = self.rows.schema.names
        return sorted(range(len(names)), key=names.__getitem__)

    @cached_property
    def has_few_values(self) -> bool:
        """Whether the target is so discrete that it has no scale to bend, and no outliers."""
        counts = np.unique(self.rows.y, return_counts=True)[1]
        return bool(self.counts) or len(counts) <= 4 or bool(counts.max() > 0.4 * counts.sum())

    @cached_property
    def target(self) -> TargetScale:
        """From z to η."""
        rows = self.rows
        if not self.counts:
            return TargetScale(rows.y_mean, rows.y_sd)
        sizes = rows.weights * rows.table.sizes
        most = sizes.sum() - 0.5 if self.family == "binomial" else np.inf
        total = min(max(rows.weights @ rows.y, 0.5), most)  # a rate of 0 or 1 has no finite η
        return TargetScale(float(self.counts.link(total / sizes.sum())))

    @cached_property
    def eta_scale(self) -> float:
        """About the SD of a discrete family's η."""
        return 1.0 if self.eta is None else float(self.eta.std() + 0.3)

    @cached_property
    def origins(self) -> Floats:
        """What each row of a discrete family adds to z to make the η that has its offset."""
        return np.full(len(self.rows.y), self.target.centre + self.rows.table.offset)

    def working(self, eta: Floats | None) -> tuple[Floats, Floats]:
        """z and the weights; for a discrete family, those of Fisher scoring at z = `eta`."""
        rows, weights = self.rows, self.rows.weights * self.precisions
        if not self.counts:
            return self.target.forward(rows.y), weights
        if eta is None:  # halfway from the overall rate to each row's own
            start = (self.counts.inverse_link(self.origins) + rows.y / self.trials) / 2
            eta = self.counts.link(start) - self.origins
        z, information = self.scoring(eta, slice(None))
        return z, weights * information

    def scoring(self, eta: Floats, rows: Ints | slice) -> tuple[Floats, Floats]:
        """A discrete family's z and information at some rows, where z is fitted as `eta`."""
        assert self.counts
        y, origins, trials = self.rows.y[rows], self.origins[rows], self.trials[rows]
        z, information = self.counts.working(y, eta + origins, self.dispersion, trials)
        return z - origins, information

    @cached_property
    def trials(self) -> Floats:
        return np.broadcast_to(self.rows.table.n_trials, self.rows.y.shape)

    @cached_property
    def ends(self) -> tuple[float, float]:
        """The least and greatest z, where targets pile up there; else infinite."""
        guard = Guard.of(self.rows).with_ends(self.rows, keeps_sign=False)
        return (
            -np.inf if guard.floor is None else float(self.z.min()),
            np.inf if guard.ceiling is None else float(self.z.max()),
        )

    def with_folds(self, count: int) -> "Problem":
        """The problem with its folds merged. A row's still differs from that of its unit."""
        if not self.units:
            return replace(self, folds=self.folds % count)
        of_units = self.units.folds[self.checked]
        turns = (self.folds - of_units - 1) % N_FOLDS % (count - 1)
        units = self.units._replace(folds=self.units.folds % count)
        return replace(self, folds=(of_units + 1 + turns) % count, units=units)

    def left_out(self, fold: int) -> Bools:
        """The rows that a fold holds out, alone or with their unit."""
        out = np.zeros(len(self.rows.y), dtype=bool)
        out[self.checked] = self.folds == fold
        if self.units:
            out |= self.units.folds == fold
        return out & ~out.all()  # in a tiny table

    @cached_property
    def case_folds(self) -> Ints:
        return np.append(self.folds, self.units.folds[self.checked]) if self.units else self.folds

    @cached_property
    def z(self) -> Floats:
        """On the grid."""
        return snap(self.working(self.eta)[0], bits=18)

    @cached_property
    def weights(self) -> Floats:
        return self.working(self.eta)[1]

    @cached_property
    def cases(self) -> Ints:
        """The row of each case."""
        return np.tile(self.checked, 2 if self.units else 1)

    @cached_property
    def new_unit(self) -> Bools:
        """Which cases are predicted without their unit."""
        return np.arange(len(self.cases)) >= len(self.checked)

    @property
    def new_unit_variances(self) -> Floats | float:
        """What an unknown effect adds at each case, over the noise's variance."""
        return self.new_unit * self.units.ratio if self.units else 0.0

    @cached_property
    def case_trials(self) -> Floats:
        return self.trials[self.cases]

    @cached_property
    def observed(self) -> Floats:
        """What each case should predict: z, or the count."""
        return (self.rows.y if self.counts else self.z)[self.cases]

    @cached_property
    def case_weights(self) -> Floats:
        weights = self.rows.weights[self.cases]
        return np.asarray(weights / weights.sum() / self.case_variances)

    @cached_property
    def peak(self) -> float:
        """The greatest η to predict. On a log scale, a modest error of η is a wild one of y.

        It is a little above the largest target, and less so for counts, whose noise put it there.
        """
        rows = self.rows
        if self.family in ("gaussian", "binomial"):
            return np.inf
        logs = np.log(1.2 * rows.y + 1) - rows.table.offset if self.counts else rows.y + np.log(2)
        return float(logs.max())

    def predictions(self, z: Floats, variances: Floats | float = 0.0) -> Floats:
        """The mean of `observed` at normal values of z, within the bounds of the fitted list."""
        highest = (self.peak - self.target.centre) / self.target.scale
        reach = MAX_ETA if self.counts else PREDICTION_RANGES * float(np.ptp(self.z))
        z = z.clip(-reach, min(reach, highest))
        if not self.counts:
            return z.clip(*self.ends)
        eta = z + self.origins[self.cases]
        return self.case_trials * self.counts.mean(eta, variances)

    def z_of(self, predictions: Floats) -> Floats:
        """The inverse of `predictions`."""
        if not self.counts:
            return predictions
        z = self.counts.link(predictions / self.case_trials) - self.origins[self.cases]
        return z.clip(-MAX_ETA, MAX_ETA)

    def eta_of(self, predictions: Floats) -> Floats:
        """A discrete family's η at each case, with its offset."""
        return self.z_of(predictions) + self.origins[self.cases]

    def doubts(self, predictions: Floats, variances: Floats) -> Floats:
        """Variances of z at the cases, as those of `predictions`."""
        return (self.predictions(self.z_of(predictions) + np.sqrt(variances)) - predictions) ** 2

    def mean_square(self, held_out: Floats) -> float:
        """The weighted mean squared error of predictions of the cases."""
        return float(self.case_weights @ (held_out - self.observed) ** 2) + 1e-14
