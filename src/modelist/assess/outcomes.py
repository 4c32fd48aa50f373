"""How predictions are scored, and what they must beat: for numbers, for counts and for classes."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import kl_div

from modelist.assess.errors import Estimate, mean_estimate, square_root
from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.errors import InputError
from modelist.data.labels import label_position
from modelist.data.rows import Rows
from modelist.families import FAMILIES

SCORE_LABELS = {
    "rmse": "RMSE",
    "mae": "mean |error|",
    "deviance": "mean deviance",
    "log_loss": "log loss",
    "brier": "Brier score",
    "auc": "AUC",
    "accuracy": "accuracy",
}
RESOLUTION = 0.01
"""Numbers are coded to this share of their SD, so that code lengths do not depend on units."""
_LEAST_PROBABILITY = 1e-4  # so that one row of a class that a fold lacks has a finite loss


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Observed numbers, whose loss is the squared error and whose baseline is the mean."""

    y: Floats
    weights: Floats
    sizes: Floats
    """Each row's exposure or trials, or 1."""

    continuous: ClassVar[bool] = True
    measure: ClassVar[str] = "rmse"
    gain: ClassVar[str] = "explains {} of the variance of {}"
    skill_name: ClassVar[str] = "Variance explained"
    per_size: ClassVar[str] = "the mean"

    def take(self, rows: Ints | Bools) -> Self:
        return replace(self, y=self.y[rows], weights=self.weights[rows], sizes=self.sizes[rows])

    @property
    def baseline_name(self) -> str:
        return "the mean" if (self.sizes == 1).all() else self.per_size

    @property
    def target(self) -> Any:
        """What `fit` takes."""
        return self.y

    @property
    def rate(self) -> float:
        first = self.y[0] / self.sizes[0]  # measured from this, a constant is its own mean
        shares = self.weights * self.sizes
        return float(first + np.average(self.y / self.sizes - first, weights=shares))

    @property
    def sd(self) -> float:
        return float(np.sqrt(np.average((self.y - self.rate) ** 2, weights=self.weights)))

    @property
    def resolution(self) -> float:
        """The width that turns a density into a probability."""
        return RESOLUTION * self.sd

    def predictions_of(self, model: Any, X: Any, *rule: str) -> Floats:
        """One finite number for each row, whatever shape another library's regressor returns."""
        predictions = np.asarray(model.predict(X, *rule), dtype=float).reshape(-1)
        if not np.isfinite(predictions).all():
            raise InputError(f"{type(model).__name__} made a prediction that is not finite.")
        return predictions

    def baseline(self, learnt: Self) -> Floats:
        """The predictions of one who knows the `learnt` outcomes, and no column."""
        return learnt.rate * self.sizes

    def baseline_log_densities(self, learnt: Self) -> Floats:
        """Those of the Student-t prediction from a mean, an SD and a count."""
        count = float(learnt.weights.sum())
        dof = max(count - 1, 1)
        scale = max(learnt.sd * np.sqrt((count + 1) / dof), self.resolution) or 1.0
        return np.asarray(stats.t.logpdf(self.y, dof, learnt.rate, scale))

    def errors(self, predictions: Floats) -> Floats:
        return self.y - predictions

    def losses(self, predictions: Floats) -> Floats:
        return self.errors(predictions) ** 2

    def residuals(self, predictions: Floats) -> list[tuple[Floats, Floats]]:
        """Errors that should average zero everywhere, each with the predictions behind them."""
        return [(self.errors(predictions), predictions)]

    def scores(self, predictions: Floats, units: Ints | None) -> dict[str, Estimate]:
        """Every score that suits these outcomes, with `measure` first."""
        errors = self.errors(predictions)
        return {
            "rmse": square_root(mean_estimate(errors**2, units, self.weights)),
            "mae": mean_estimate(np.abs(errors), units, self.weights),
        }

    def baseline_scores(self, baseline: Floats, units: Ints | None) -> dict[str, Estimate]:
        """A baseline ranks no row above another, though its folds differ a little."""
        scores = self.scores(baseline, units)
        return scores | ({"auc": Estimate(0.5, 0.0)} if "auc" in scores else {})


class Counts(Outcomes):
    """Counts, whose loss is the Poisson deviance 2 (y log(y / μ) - y + μ)."""

    measure, skill_name, per_size = "deviance", "Deviance explained", "the average rate"
    gain = "explains {} of the deviance of {}"
    continuous, resolution = False, 1.0

    def _possible(self, predictions: Floats) -> Floats:
        """A model of plain numbers may predict a mean that no count could have."""
        least: Floats = 1e-3 * np.minimum(self.sizes * (self.rate or 1.0), 1.0)
        return np.maximum(predictions, least)

    def baseline_log_densities(self, learnt: Self) -> Floats:
        """Those of a negative binomial, with its dispersion by the method of moments."""
        means = learnt._possible(learnt.baseline(learnt))
        excess = learnt.weights @ ((learnt.y - means) ** 2 - means) / (learnt.weights @ means**2)
        theta = 1 / max(float(excess), 1e-8)
        chances = theta / (theta + self._possible(self.baseline(learnt)))
        return np.asarray(stats.nbinom.logpmf(self.y, theta, chances))

    def losses(self, predictions: Floats) -> Floats:
        return np.asarray(2 * kl_div(self.y, self._possible(predictions)))

    def residuals(self, predictions: Floats) -> list[tuple[Floats, Floats]]:
        return [(self.errors(predictions) / np.sqrt(self._possible(predictions)), predictions)]

    def scores(self, predictions: Floats, units: Ints | None) -> dict[str, Estimate]:
        deviance = mean_estimate(self.losses(predictions), units, self.weights)
        return {"deviance": deviance} | super().scores(predictions, units)


class Successes(Counts):
    """Successes in trials. The binomial deviance is that of the successes plus the failures'."""

    per_size = "the average share"

    def _possible(self, predictions: Floats) -> Floats:
        shares = np.clip(predictions / self.sizes, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        return shares * self.sizes

    def baseline_log_densities(self, learnt: Self) -> Floats:
        chances = self._possible(self.baseline(learnt)) / self.sizes
        return np.asarray(stats.binom.logpmf(self.y, self.sizes, chances))

    def losses(self, predictions: Floats) -> Floats:
        failures = kl_div(self.sizes - self.y, self.sizes - self._possible(predictions))
        return np.asarray(super().losses(predictions) + 2 * failures)


@dataclass(frozen=True, eq=False)
class Classes(Outcomes):
    """Positions among `labels`, whose loss is -log p. Predictions have a column for each class."""

    labels: tuple[Any, ...] = ()

    measure, skill_name, baseline_name = "log_loss", "Uncertainty removed", "the class shares"
    gain = "removes {} of the uncertainty about {}"
    continuous, resolution = False, 1.0

    @property
    def target(self) -> Any:
        return self.named(self.y.astype(int))

    def named(self, codes: Ints) -> Any:
        return np.asarray(pd.Index(self.labels, tupleize_cols=False))[codes]

    def position(self, label: Any) -> int:
        return label_position(self.labels, label)

    @property
    def indicators(self) -> Floats:
        return np.asarray(self.y[:, None] == np.arange(len(self.labels)), dtype=float)

    @property
    def distinct(self) -> range:
        """The classes that each tell something. Of two, the first only mirrors the last."""
        return range(len(self.labels) == 2, len(self.labels))

    def predictions_of(self, model: Any, X: Any, *rule: str) -> Floats:
        found = model.predict_proba(X, *rule)
        probabilities = np.zeros((len(found), len(self.labels)))
        probabilities[:, [self.position(label) for label in model.classes_]] = found
        return probabilities

    def baseline(self, learnt: Self) -> Floats:
        shares = np.average(learnt.indicators, axis=0, weights=learnt.weights)
        return np.tile(shares, (len(self.y), 1))

    def baseline_log_densities(self, learnt: Self) -> Floats:
        return -self.losses(self.baseline(learnt))

    def errors(self, predictions: Floats) -> Floats:
        """Of two classes, that of the last one's probability; else the probability misplaced."""
        if len(self.labels) == 2:
            return self.y - predictions[:, 1]
        return np.asarray(1 - (self.indicators * predictions).sum(axis=1))

    def losses(self, predictions: Floats) -> Floats:
        given = (self.indicators * predictions).sum(axis=1)
        return np.asarray(-np.log(np.maximum(given, _LEAST_PROBABILITY)))

    def residuals(self, predictions: Floats) -> list[tuple[Floats, Floats]]:
        errors = self.indicators - predictions
        return [(errors[:, k], predictions[:, k]) for k in self.distinct]

    def scores(self, predictions: Floats, units: Ints | None) -> dict[str, Estimate]:
        """The Brier score and AUC are those of scikit-learn, with each class against the rest."""
        truth = self.indicators > 0
        mixed = [k for k in self.distinct if 0 < truth[:, k].sum() < len(truth)]
        areas = [_auc_terms(truth[:, k], predictions[:, k], self.weights) for k in mixed]
        terms = {
            "log_loss": self.losses(predictions),
            "brier": ((truth - predictions)[:, self.distinct] ** 2).sum(axis=1),
            "auc": np.mean(areas, axis=0) if areas else np.full(len(truth), np.nan),
            "accuracy": (predictions.argmax(axis=1) == self.y).astype(float),
        }
        return {name: mean_estimate(each, units, self.weights) for name, each in terms.items()}


def _auc_terms(positive: Bools, scores: Floats, weights: Floats) -> Floats:
    """Terms whose mean is the AUC, and whose scatter gives its SE (DeLong and others, 1988)."""
    ranks = np.unique(scores, return_inverse=True)[1]

    def share_below(side: Bools) -> Floats:
        mass = np.bincount(ranks, weights * side)
        return np.asarray(((mass.cumsum() - mass / 2) / mass.sum())[ranks])

    placements = np.where(positive, share_below(~positive), 1 - share_below(positive))
    area, share = np.average(placements, weights=weights), np.average(positive, weights=weights)
    return np.asarray(area + (placements - area) / np.where(positive, share, 1 - share))


def outcomes_of(rows: Rows, family: str, labels: tuple[Any, ...] = ()) -> Outcomes:
    """The targets of some rows, as a family or a classifier's `labels` would have them scored."""
    sizes = rows.table.sizes
    if labels:
        return Classes(rows.y, rows.weights, sizes, labels)
    if not FAMILIES[family].discrete:
        return Outcomes(rows.y, rows.weights, sizes)
    FAMILIES[family].check(rows.y, rows.table.n_trials, f"The target {rows.target_name!r}")
    return (Successes if FAMILIES[family].size == "trials" else Counts)(rows.y, rows.weights, sizes)
