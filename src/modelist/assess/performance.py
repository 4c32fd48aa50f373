"""What a fitted list did at each row that it had not seen, and the figures that follow."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from modelist.assess import errors
from modelist.assess.errors import Estimate
from modelist.assess.outcomes import Classes, Outcomes
from modelist.assess.refits import Refit
from modelist.assess.signs import SignTest, sign_test
from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.data.columns import UNSEEN, Factor
from modelist.data.schema import locate_column
from modelist.data.table import Table

Forecasts = dict[str, Floats]
"""Arrays by name, each with an entry for every row."""

FEWEST_IN_A_PART = 10
_FEWEST_UNITS = 3
_ESCAPE = 1e-3
_FALSE_ALARMS = 0.005  # for each of the two tests of coverage, over all the columns


def forecast(refit: Refit, level: float) -> Forecasts:
    """The predictions of a model and of the baseline, their log densities, and the intervals."""
    model, unseen = refit.model, refit.unseen
    predicted = unseen.predictions_of(model, refit.X)
    found = {
        "predicted": predicted,
        "baseline": unseen.baseline(refit.learnt),
        "baseline_log_density": unseen.baseline_log_densities(refit.learnt),
    }
    if isinstance(unseen, Classes):
        return found | {"log_density": -unseen.losses(predicted)}
    law, y = model.predict_distribution(refit.X), refit.at_the_mean_weight(predicted)
    lower, upper = law.interval(level)
    ends = [np.nextafter(lower, -np.inf), upper, np.nextafter(y, -np.inf), y]
    below_lower, to_upper, below_y, to_y = law.cdf(ends)
    # The randomised probability integral transform (Brockwell, 2007) is uniform even for counts.
    transform = np.random.default_rng(0).uniform(below_y, np.maximum(to_y, below_y))
    return found | {
        "lower": lower,
        "upper": upper,
        "held": errors.covered(y, lower, upper),
        "promised": np.maximum(to_upper - below_lower, level),  # whole numbers hold more
        "outlyingness": np.abs(2 * transform - 1),
        "log_density": law.logpdf(unseen.y),
    }


class Miscoverage(NamedTuple):
    """The least and greatest coverage among the parts of a column, or with no column, of all."""

    column: str | None
    least: float
    greatest: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Performance:
    """Figures on one set of predicted rows. Each `Estimate` has a `value` and its `se`."""

    target_name: str
    level: float
    outcomes: Outcomes
    forecasts: Forecasts
    encoded: Table
    """The columns of the rows."""
    numbers: Ints
    """The rows' places in the user's table."""
    units: Ints

    def take(self, rows: Bools) -> "Performance":
        return Performance(
            target_name=self.target_name,
            level=self.level,
            outcomes=self.outcomes.take(rows),
            forecasts={name: values[rows] for name, values in self.forecasts.items()},
            encoded=self.encoded.take(rows),
            numbers=self.numbers[rows],
            units=self.units[rows],
        )

    @cached_property
    def rows(self) -> pd.DataFrame:
        """Each row's target, prediction, interval or probabilities, and code lengths."""
        outcomes, predicted = self.outcomes, self.forecasts["predicted"]
        columns: dict[str, Any] = {"observed": outcomes.target}
        if isinstance(outcomes, Classes):
            columns["predicted"] = outcomes.named(predicted.argmax(axis=1))
            columns |= {f"p_{k}": p for k, p in zip(outcomes.labels, predicted.T, strict=True)}
        else:
            columns |= {name: self.forecasts[name] for name in ("predicted", "lower", "upper")}
            columns |= {"held": self.forecasts["held"] > 0, "baseline": self.forecasts["baseline"]}
        columns["bits"], columns["baseline_bits"] = self._code_lengths()
        return pd.DataFrame(columns, pd.Index(self.numbers, name="row"))

    def _code_lengths(self) -> Floats:
        """-log₂ of each target's probability (Clarke, Clarke and Yu, 2013, section 6).

        The model's code keeps a rare escape to the baseline's, so that any value can be coded.
        """
        plain, step = self.forecasts["baseline_log_density"], self.outcomes.resolution
        if not step:
            return np.zeros((2, len(plain)))
        ours = np.logaddexp(
            self.forecasts["log_density"] + np.log1p(-_ESCAPE), plain + np.log(_ESCAPE)
        )
        return np.asarray(np.maximum(-(np.array([ours, plain]) + np.log(step)) / np.log(2), 0))

    @property
    def errors(self) -> Floats:
        """Observed less predicted, for each of `rows`."""
        return self.outcomes.errors(self.forecasts["predicted"])

    @property
    def baseline_errors(self) -> Floats:
        return self.outcomes.errors(self.forecasts["baseline"])

    @cached_property
    def losses(self) -> Floats:
        """Each row's squared error, deviance or log loss."""
        return self.outcomes.losses(self.forecasts["predicted"])

    @cached_property
    def baseline_losses(self) -> Floats:
        return self.outcomes.losses(self.forecasts["baseline"])

    def average(self, values: Any) -> Estimate:
        return errors.mean_estimate(np.asarray(values, float), self.units, self.outcomes.weights)

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """The scores that suit the target, by name. The first is the one that `skill` is of."""
        return self.outcomes.scores(self.forecasts["predicted"], self.units)

    @cached_property
    def baseline_scores(self) -> dict[str, Estimate]:
        return self.outcomes.baseline_scores(self.forecasts["baseline"], self.units)

    @property
    def rmse(self) -> Estimate:
        return errors.square_root(self.average(self.errors**2))

    @property
    def baseline_rmse(self) -> Estimate:
        return errors.square_root(self.average(self.baseline_errors**2))

    @property
    def skill(self) -> Estimate:
        """The share of the baseline's loss that the model removes."""
        return errors.skill(self.losses, self.baseline_losses, self.units, self.outcomes.weights)

    @property
    def coverage(self) -> Estimate:
        """The share of targets inside their intervals; NaN for classes, which have none."""
        return self.average(self.forecasts.get("held", np.full(len(self.units), np.nan)))

    @property
    def bits(self) -> Estimate:
        return self.average(self.rows["bits"])

    @property
    def baseline_bits(self) -> Estimate:
        return self.average(self.rows["baseline_bits"])

    @property
    def against_mean(self) -> SignTest:
        return sign_test(self.losses, self.baseline_losses)

    @property
    def exact(self) -> bool:
        """Whether only rounding is left of the error."""
        return self.skill.value > 1 - 1e-8 or not self.errors.any()

    @property
    def n_parts(self) -> int:
        """The bins of a column in every table, plot and test, so that they all agree."""
        return int(np.clip(np.sqrt(len(self.units)) / 4, 3, 10))

    def error_along(self, column: str | int, bins: int = 10) -> pd.DataFrame:
        """The error's bias, size and variance, and the coverage, in bins or levels of a column."""
        place = locate_column(self.encoded.schema, column)
        described, values = self.encoded.schema.columns[place], self.encoded.values[place]
        if isinstance(described, Factor):
            values, bins = np.where(values == UNSEEN, np.nan, values), len(described.levels)
        others = {"coverage": self.forecasts["held"]} if "held" in self.forecasts else {}
        table = errors.error_along(values, self.errors, bins, None, self.outcomes.weights, **others)
        if isinstance(described, Factor):
            table["x"] = [described.levels[round(code)] for code in table["x"]]
        return table

    def parts(self, column: str | int) -> pd.DataFrame:
        """`error_along`, in the parts with rows enough to speak of; none if they leave out many."""
        table = self.error_along(column, self.n_parts)
        enough = table["rows"] >= FEWEST_IN_A_PART
        most = table["rows"][enough].sum() >= 0.9 * table["rows"].sum()
        return table[enough] if most else table.head(0)

    def reliability(self, label: Any = None) -> pd.DataFrame:
        """How often a class came true, in bins of its probability. All classes unless one is given.

        Of two classes it is the last. A row has `rows`, and the mean `predicted` and `observed`.
        """
        outcomes = self.outcomes
        if not isinstance(outcomes, Classes):
            raise InputError("A reliability curve is for a classifier.")
        chosen = list(outcomes.distinct) if label is None else [outcomes.position(label)]
        predicted = self.forecasts["predicted"][:, chosen].ravel()
        weights = np.repeat(outcomes.weights, len(chosen))
        # Most probabilities of several classes are near 0, and equal counts would show only those.
        index = errors.bin_numbers(predicted, self.n_parts + 1, (0, 1) if len(chosen) > 1 else None)
        table = {
            "rows": np.bincount(index),
            "predicted": errors.bin_means(index, predicted, weights),
            "observed": errors.bin_means(index, outcomes.indicators[:, chosen].ravel(), weights),
        }
        return pd.DataFrame(table)

    @property
    def overconfident(self) -> bool:
        """Whether a classifier's log loss is clearly above the entropy that it claimed."""
        if not isinstance(self.outcomes, Classes):
            return False
        excess = self.average(self.losses - stats.entropy(self.forecasts["predicted"], axis=1))
        return excess.value > max(3 * excess.se, 0.15 * self.average(self.losses).value)

    @cached_property
    def miscoverage(self) -> Miscoverage | None:
        """Where the intervals most clearly fail: along a column, or else on the whole."""
        if "held" not in self.forecasts or self.exact:
            return None
        cuts = list(self._cuts())
        along = [found for name, index in cuts if (found := self._fails(name, index, len(cuts)))]
        uneven = [each for each in along if each.greatest - each.least > 2 * self._tolerance]
        worst = max(uneven, key=lambda each: each.greatest - each.least, default=None)
        whole = self._fails(None, np.zeros(len(self.units), dtype=int), 1)
        if whole and worst and worst.greatest < self.level - self._tolerance:
            return whole
        return worst or whole or min(along, key=lambda each: each.least, default=None)

    @property
    def _tolerance(self) -> float:
        """A miss that matters: five points, for 90% intervals."""
        return float(np.sqrt(self.level * (1 - self.level)) / 6)

    def _cuts(self) -> Iterator[tuple[str, Ints]]:
        """Each row's part of each column, where missing cells are one part."""
        schema = self.encoded.schema
        for column, values in zip(schema.columns, self.encoded.values, strict=True):
            bins = len(column.levels) + 1 if isinstance(column, Factor) else self.n_parts
            yield column.name, errors.bin_numbers(values, bins)

    def _fails(self, column: str | None, index: Ints, n_columns: int) -> Miscoverage | None:
        """Test whether a part covers too little, and whether the parts differ.

        The first is a binomial test. The second is an analysis of variance of how far out in its
        distribution each target lies, which tells more than whether it passed one limit.
        """
        weights, outlying = self.outcomes.weights, self.forecasts["outlyingness"]
        held, promised, depth = (
            errors.bin_means(index, self.forecasts[name], weights)
            for name in ("held", "promised", "outlyingness")
        )
        sizes: Floats = np.bincount(index, weights) ** 2 / np.bincount(index, weights**2)
        unit_codes, n_units = pd.factorize(self.units)[0], len(np.unique(self.units))
        units_in = np.bincount(np.unique(index * n_units + unit_codes) // n_units)
        # One unit may well lie outside its intervals throughout, so a part needs several.
        enough = (np.bincount(index) >= FEWEST_IN_A_PART) & (units_in >= _FEWEST_UNITS)
        if not enough.any():
            return None
        within = outlying - depth[index]
        alone = errors.mean_estimate(within, None, weights).se or 1.0
        design_effect = (self.average(within).se / alone) ** 2 / (1 - len(held) / units_in.sum())
        sizes /= max(design_effect, 1)
        held, promised, depth, sizes = (each[enough] for each in (held, promised, depth, sizes))
        alarm = _FALSE_ALARMS / n_columns
        chances = stats.beta.sf(promised, sizes * held + 1, np.maximum(sizes * (1 - held), 1e-9))
        too_few = (chances < alarm / len(held)) & (held < self.level - self._tolerance)
        between = sizes @ (depth - np.average(depth, weights=sizes)) ** 2
        differ = min(np.ptp(held), np.ptp(held - promised)) > 2 * self._tolerance and (
            between > within.var() * stats.chi2.isf(alarm, len(held) - 1)
        )
        return Miscoverage(column, held.min(), held.max()) if too_few.any() or differ else None
