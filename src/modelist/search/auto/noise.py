"""Fit the noise to held-out errors: its size, as a function of the rows, and its shape.

Error i is a two-piece Student-t with the squared scale s_i² + v_i, where v_i is the models' own
variance. log s is additive in smooth functions of the prediction and of the columns. These enter
one at a time, while their Bayes factor, from a score test, pays for the choice among them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.columns import Factor
from modelist.data.table import Axis, Table
from modelist.fitted.mixture import log_student_density, skewed_cdf, skewed_moments
from modelist.fitted.noise import NoiseModel
from modelist.fitted.weights import normalise
from modelist.linalg.moments import correlations
from modelist.terms.atoms import Atom, Atoms, Shape, level_atom
from modelist.terms.products import ProductTerms

_WIDTH = 7  # the terms of one function: a line and six steps, or seven levels
_KNOT_SHARES = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
_PRIOR_SDS = np.array([[0.5] + [0.03] * 6, [0.5] + [0.25] * 6, [1.0] + [0.8] * 6])
_LOG_ODDS_OF_PREDICTION, _LOG_ODDS_OF_ANY_COLUMN = 1.5, -3.0
_MOST_COLUMNS, _MOST_LEVELS, _MOST_FUNCTIONS = 40, 35, 5
_MOST_EXPLAINED = 0.6  # of the typical squared error, by the models' variances
_WORKING_DOF = 6.0
_DOFS, _SKEWS = np.array([2.5, 4, 7, 15, 60]), np.array([-0.85, -0.55, -0.25, 0, 0.25, 0.55, 0.85])
_LOG_PRIOR_OF_SHAPES = -(np.log(_DOFS[:, None] / 12) ** 2) / 2 - 2 * np.log1p(15 * _SKEWS**2)
_SHAPE_ROWS = 1_000


class Errors(NamedTuple):
    """Held-out errors (observed less predicted), each of which stands for `counts` rows."""

    errors: Floats
    variances: Floats
    counts: Floats


@dataclass(frozen=True)
class Regressors:
    """The functions of the columns that the noise may follow: (functions, terms, rows)."""

    atoms: list[list[Atom]]
    values: Floats

    @classmethod
    def of(cls, table: Table, columns: list[int], sizes: Floats) -> "Regressors":
        """Of many columns, only those that most follow the `sizes` of the errors."""
        schema, functions = table.schema, []
        if len(columns) > _MOST_COLUMNS:
            found = correlations(table.coordinates(Axis.RANK)[columns], sizes, np.ones(len(sizes)))
            columns = [columns[k] for k in np.sort(np.argsort(-np.abs(found))[:_MOST_COLUMNS])]
        for place in columns:
            column = schema.columns[place]
            if isinstance(column, Factor):
                levels = column.commonest(_MOST_LEVELS)
                atoms = [level_atom(schema, place, level) for level in levels]
                functions += [atoms[k : k + _WIDTH] for k in range(0, len(atoms), _WIDTH)]
            else:
                knots = np.linspace(-0.75, 0.75, _WIDTH - 1)
                steps = [Atom(place, Shape.SOFT_STEP, Axis.RANK, knot, 0.08) for knot in knots]
                functions.append([Atom(place, Shape.LINEAR, Axis.RANK), *steps])
            if column.has_missing:
                functions.append([Atom(place, Shape.MISSING)])
        values = np.zeros((len(functions), _WIDTH, table.n_rows))
        held = np.arange(_WIDTH) < np.array([len(atoms) for atoms in functions])[:, None]
        values[held] = Atoms.of(atom for atoms in functions for atom in atoms).evaluate(table)
        return cls(functions, values)


class NoiseFit(NamedTuple):
    """A model of the noise, with its scale and the models' variance at each error's row."""

    model: NoiseModel
    scales: Floats
    variances: Floats
    log_likelihood: float = 0.0

    def cdf(self, errors: Floats) -> Floats:
        """The distribution function of each row's error."""
        dof, skew = self.model.dof, self.model.skew or 0.0
        mean, factor = skewed_moments(dof, skew)
        scales = np.sqrt(self.scales**2 + self.variances / factor)
        return skewed_cdf(errors / scales + mean, dof, skew)


def _ramps(predictions: Floats, knots: Floats) -> Floats:
    """A line in the rank of the prediction, and a step between each two knots."""
    ranks = np.interp(predictions, knots, np.arange(_WIDTH))
    return np.vstack((ranks / 3 - 1, np.clip(ranks - np.arange(_WIDTH - 1)[:, None], 0, 1)))


class _LogScale:
    """A regression of log s on the chosen functions, by Fisher scoring under a fixed Student-t."""

    def __init__(self, errors: Errors, typical: float) -> None:
        self._errors, self._typical = errors, typical
        self._design, self._precisions = np.ones((1, len(errors.errors))), np.array([0.25])
        self.slopes: Floats = np.zeros(1)
        self._fit()

    @property
    def scales(self) -> Floats:
        return self._typical * np.exp(self.slopes @ self._design)

    def _fit(self) -> None:
        (errors, variances, counts), design, dof = self._errors, self._design, _WORKING_DOF
        for _ in range(4 if len(design) == 1 else 7):
            noise = self.scales**2
            totals = noise + variances * (dof - 2) / dof
            own, ratios = noise / totals, errors**2 / totals
            self._scores = counts * own * ((dof + 1) * ratios / (dof + ratios) - 1)
            self._information = counts * own**2 * 2 * dof / (dof + 3)
            self._hessian = design * self._information @ design.T + np.diag(self._precisions)
            gradient = design @ self._scores - self._precisions * self.slopes
            step = np.linalg.solve(self._hessian, gradient)
            self.slopes = self.slopes + step / max(np.abs(step @ design).max() / 1.5, 1)

    def log_bayes_factors(self, values: Floats) -> Floats:
        """For adding each function under each prior, with shape (priors, functions)."""
        weighted = values * self._information
        cross = weighted @ self._design.T
        information = weighted @ values.mT - cross @ np.linalg.inv(self._hessian) @ cross.mT
        sds = _PRIOR_SDS[:, None, :, None]
        root = np.linalg.cholesky(information * sds * sds.mT + np.eye(_WIDTH))
        white = np.linalg.solve(root, (values @ self._scores)[..., None] * sds)[..., 0]
        return np.asarray((white**2 / 2 - np.log(root.diagonal(axis1=2, axis2=3))).sum(axis=2))

    def select(self, values: Floats, log_odds: Floats) -> dict[int, Floats]:
        """Add functions while they are more probable than not. Return the slopes of each."""
        chosen: list[int] = []
        while len(chosen) < _MOST_FUNCTIONS:
            gains = self.log_bayes_factors(values) + log_odds
            gains[:, chosen] = 0
            prior, best = np.unravel_index(gains.argmax(), gains.shape)
            if gains[prior, best] <= 0:
                break
            chosen.append(int(best))
            self._design = np.vstack((self._design, values[best]))
            self._precisions = np.append(self._precisions, _PRIOR_SDS[prior] ** -2.0)
            self.slopes = np.append(self.slopes, np.zeros(_WIDTH))
            self._fit()
        return dict(zip(chosen, self.slopes[1:].reshape(-1, _WIDTH), strict=True))


def fit_scale(
    errors: Errors,
    predictions: Floats | None,
    regressors: Regressors | None = None,
    own_noise: float = np.inf,
) -> NoiseFit:
    """The size of symmetric noise. `own_noise` is its variance by the models' own account."""
    sizes = np.abs(errors.errors)
    typical = float(np.quantile(sizes, 0.68) + 1e-3 * sizes.std() + 1e-7)
    # The models' variances may be too large, so they must leave some of the error as noise.
    most = max(_MOST_EXPLAINED * typical**2, typical**2 - own_noise)
    variances = errors.variances * min(1, most / float(np.median(errors.variances) + 1e-30))
    given = np.zeros(len(sizes)) if predictions is None else predictions
    knots = np.quantile(given, _KNOT_SHARES) + 1e-9 * np.arange(_WIDTH)
    values, functions = _ramps(given, knots)[None], []
    if regressors is not None:
        values, functions = np.concatenate((values, regressors.values)), regressors.atoms
    log_odds = np.full(len(values), _LOG_ODDS_OF_ANY_COLUMN - np.log(len(values)))
    log_odds[0] = -np.inf if predictions is None else _LOG_ODDS_OF_PREDICTION
    regression = _LogScale(errors._replace(variances=variances), typical)
    slopes = regression.select(values, log_odds)
    profile = regression.slopes[0] + slopes.pop(0, np.zeros(_WIDTH)) @ _ramps(knots, knots)
    grid = np.interp(np.arange(4 * _WIDTH - 3) / 4, np.arange(_WIDTH), knots)
    model = NoiseModel(
        predictions=grid,
        scales=typical * np.exp(np.interp(grid, knots, profile)),
        terms=ProductTerms.of([atom] for k in slopes for atom in functions[k - 1]),
        slopes=np.concatenate([[], *(own[: len(functions[k - 1])] for k, own in slopes.items())]),
        dof=_WORKING_DOF,
        skew=0.0,
    )
    return NoiseFit(model, regression.scales, variances)


def with_shape(found: NoiseFit, errors: Errors) -> NoiseFit:
    """The posterior means, over a grid, of the degrees of freedom, the skew and a factor on s."""
    dofs, skews, stride = (
        _DOFS[:, None, None],
        _SKEWS[:, None],
        -(-len(found.scales) // _SHAPE_ROWS),
    )
    means, factors = skewed_moments(dofs, skews)
    values, counts = errors.errors[::stride], errors.counts[::stride] * stride
    noise, variances = found.scales[::stride] ** 2, found.variances[::stride] / factors
    logs = 0.3 * np.log(_WORKING_DOF / (_WORKING_DOF - 2) / factors)  # a start near the optimum
    for newton_steps_left in (2, 1, 0):
        totals = np.exp(2 * logs) * noise + variances
        standard = values / np.sqrt(totals)
        t = standard + means
        sides = np.where(t < 0, 1 - skews, 1 + skews)
        if newton_steps_left:
            own, pulls = (
                1 - variances / totals,
                (dofs + 1) * t * standard / (dofs * sides**2 + t**2),
            )
            curvature = own**2 * (1.4 * np.abs(pulls) + 0.3) @ counts + 0.5
            logs = logs + np.clip(own * (pulls - 1) @ counts / curvature, -0.5, 0.5)[..., None]
    likelihoods = (log_student_density(t / sides, dofs) - np.log(totals) / 2) @ counts
    posterior = normalise((likelihoods + _LOG_PRIOR_OF_SHAPES).ravel()).reshape(likelihoods.shape)
    factor, model = np.exp(np.vdot(posterior, logs)), found.model
    # The scale is itself an estimate, from the degrees of freedom that the models leave.
    left = errors.counts @ (1 / (1 + found.variances / found.scales**2)) - len(model.slopes) / 3 - 1
    dof = 1 / (posterior.sum(axis=1) @ (1 / _DOFS) + 1 / max(float(left), 2))
    skew = float(posterior.sum(axis=0) @ _SKEWS)
    least = min(2.1 + 3 * abs(skew), 3)  # under 3, a skewed t's mean is only approximate
    model = replace(model, scales=factor * model.scales, dof=max(float(dof), least), skew=skew)
    evidence = float(np.vdot(posterior, likelihoods))
    return NoiseFit(model, factor * found.scales, found.variances, evidence)
