"""Fit the noise to held-out errors: its size, as a function of the rows, and its shape.

Error i is a two-piece Student-t with the squared scale s_i² + v_i, where v_i is the models' own
variance. log s is additive in smooth functions of the prediction and of the columns. These enter
one at a time, while their Bayes factor, from a score test, pays for the choice among them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from modelist.common.arrays import Floats
from modelist.data.columns import Factor
from modelist.data.table import Axis, Table
from modelist.families import DiscreteFamily
from modelist.fitted.mixture import log_student_density, skewed_cdf, skewed_moments
from modelist.fitted.noise import NoiseModel
from modelist.fitted.weights import normalise
from modelist.linalg.moments import correlations
from modelist.terms.atoms import Atom, Atoms, Shape, level_atom
from modelist.terms.products import ProductTerms

_WIDTH = 7  # the terms of one function: a line and six steps, or seven levels
_KNOT_SHARES = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
_PRIOR_SDS = np.array([[0.5] + [0.03] * 6, [0.5] + [0.25] * 6, [1.0] + [0.8] * 6])
_MOST_COLUMNS, _MOST_LEVELS, _MOST_FUNCTIONS = 40, 35, 5
_WORKING_DOF = 6.0
_DOFS, _SKEWS = np.array([2.5, 4, 7, 15, 60]), np.array([-0.85, -0.55, -0.25, 0, 0.25, 0.55, 0.85])
_USUAL_DOF, _SKEW_SD = 12.0, 0.15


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
                levels = np.argsort(-column.shares, kind="stable")[:_MOST_LEVELS]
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
        if functions:
            values[held] = Atoms.of(atom for atoms in functions for atom in atoms).evaluate(table)
        return cls(functions, values)


def _ramps(predictions: Floats, knots: Floats) -> Floats:
    """A line in the rank of the prediction, and a step between each two knots."""
    ranks = np.interp(predictions, knots, np.arange(_WIDTH))
    return np.vstack((ranks / 3 - 1, np.clip(ranks - np.arange(_WIDTH - 1)[:, None], 0, 1)))


class _LogScale:
    """A regression of log s on the chosen functions, by Fisher scoring under a fixed Student-t."""

    def __init__(self, errors: Errors, typical: float) -> None:
        self._errors, self._typical = errors, typical
        self.design, self.slopes = np.ones((1, len(errors.errors))), np.zeros(1)
        self._precisions = np.array([0.25])
        self._score()

    @property
    def logs(self) -> Floats:
        return self._typical + self.slopes @ self.design

    def _score(self) -> None:
        errors, variances, counts = self._errors
        for _ in range(4 if len(self.slopes) == 1 else 7):
            noise = np.exp(2 * self.logs)
            own, ratios = noise / (noise + variances), errors**2 / (noise + variances)
            self._scores = (
                counts * own * ((_WORKING_DOF + 1) * ratios / (_WORKING_DOF + ratios) - 1)
            )
            self._information = counts * own**2 * 2 * _WORKING_DOF / (_WORKING_DOF + 3)
            self._hessian = self.design * self._information @ self.design.T + np.diag(
                self._precisions
            )
            gradient = self.design @ self._scores - self._precisions * self.slopes
            step = np.linalg.solve(self._hessian, gradient)
            self.slopes = self.slopes + step / max(np.abs(step @ self.design).max() / 1.5, 1)

    def log_bayes_factors(self, values: Floats) -> Floats:
        """For adding each function under each prior, with shape (priors, functions)."""
        weighted = values * self._information
        cross = weighted @ self.design.T
        information = weighted @ values.mT - cross @ np.linalg.inv(self._hessian) @ cross.mT
        sds = 1 * _PRIOR_SDS[:, None, :, None]
        root = np.linalg.cholesky(information * sds * sds.mT + np.eye(_WIDTH))
        white = np.linalg.solve(root, (values @ self._scores)[..., None] * sds)[..., 0]
        return np.asarray((white**2 / 2 - np.log(root.diagonal(axis1=2, axis2=3))).sum(axis=2))

    def add(self, values: Floats, sds: Floats) -> None:
        self.design = np.vstack((self.design, values))
        self.slopes = np.append(self.slopes, np.zeros(_WIDTH))
        self._precisions = np.append(self._precisions, sds**-2.0)
        self._score()


def _shape(errors: Errors, noise: Floats) -> tuple[float, float, float, float]:
    """The posterior means of a factor on s, the degrees of freedom and the skew; the evidence."""
    dofs, skews = _DOFS[:, None, None], _SKEWS[:, None]
    means, factors = skewed_moments(dofs, skews)
    stride = -(-len(noise) // 1000)
    values, variances, counts, noise = (part[::stride] for part in (*errors, noise))
    counts, variances = counts * stride, variances / factors
    logs = np.log((_WORKING_DOF / (_WORKING_DOF - 2) / factors) ** 0.3)  # a start near the optimum
    for step in range(3):
        totals = np.exp(2 * logs) * noise + variances
        standard = values / np.sqrt(totals)
        t = standard + means
        sides = np.where(t < 0, 1 - skews, 1 + skews)
        if step < 2:
            own = counts * (1 - variances / totals)
            pulls = (dofs + 1) * t * standard / (dofs * sides**2 + t**2)
            score = (own * (pulls - 1)).sum(axis=2, keepdims=True)
            curvature = (own**2 / counts * (1.4 * np.abs(pulls) + 0.3)).sum(axis=2, keepdims=True)
            logs = logs + np.clip(score / (curvature + 0.5), -0.5, 0.5)
    likelihoods = (log_student_density(t / sides, dofs) - np.log(totals) / 2) @ counts
    prior = -(np.log(_DOFS[:, None] / _USUAL_DOF) ** 2) / 2 - 2 * np.log1p(
        (_SKEWS / _SKEW_SD) ** 2 / 3
    )
    posterior = normalise((likelihoods + prior).ravel()).reshape(likelihoods.shape)
    factor = np.exp(np.vdot(posterior, logs))
    dof, skew = 1 / (posterior.sum(axis=1) @ (1 / _DOFS)), posterior.sum(axis=0) @ _SKEWS
    return float(factor), float(dof), float(skew), float(np.vdot(posterior, likelihoods))


class NoiseFit(NamedTuple):
    model: NoiseModel
    scales: Floats  # at the errors' rows
    log_likelihood: float
    variances: Floats | float = 0.0  # the models' own

    def cdf(self, errors: Floats) -> Floats:
        """The distribution function of each row's error."""
        dof, skew = self.model.dof, self.model.skew or 0.0
        mean, factor = skewed_moments(dof, skew)
        return skewed_cdf(
            errors / np.sqrt(self.scales**2 + self.variances / factor) + mean, dof, skew
        )


def fit_noise(
    errors: Errors,
    predictions: Floats | None,
    regressors: Regressors | None = None,
    shaped: bool = True,
    least: float = np.inf,
) -> NoiseFit:
    """Without `shaped`, the noise is symmetric, with a fixed weight of tails."""
    typical = float(
        np.log(np.quantile(np.abs(errors.errors), 0.68) + 1e-3 * errors.errors.std() + 1e-7)
    )
    # The models' variances may be too large, so they must leave some error, or `least`, as noise.
    most = max(0.6 * np.exp(2 * typical), np.exp(2 * typical) - least) / (
        np.median(errors.variances) + 1e-30
    )
    errors = errors._replace(variances=errors.variances * min(1, most))
    given = np.zeros(len(errors.errors)) if predictions is None else predictions
    knots = np.quantile(given, _KNOT_SHARES) + 1e-9 * np.arange(_WIDTH)
    values = _ramps(given, knots)[None] * (predictions is not None)
    if regressors is not None:
        values = np.concatenate((values, regressors.values))
    costs = np.where(np.arange(len(values)), np.log(len(values)) + 3, -1.5)
    scale, chosen = _LogScale(errors._replace(variances=errors.variances * 0.7), typical), []
    while len(chosen) < _MOST_FUNCTIONS:
        gains = scale.log_bayes_factors(values) - costs
        gains[:, chosen] = 0
        prior, best = np.unravel_index(gains.argmax(), gains.shape)
        if gains[prior, best] <= 0:
            break
        chosen.append(int(best))
        scale.add(values[best], 1 * _PRIOR_SDS[prior])
    scales, dof, skew, log_likelihood = np.exp(scale.logs), _WORKING_DOF, 0.0, 0.0
    factor = 1.0
    if shaped:
        factor, dof, skew, log_likelihood = _shape(errors, scales**2)
        # The scale is itself an estimate, from the degrees of freedom that the models leave.
        left = errors.counts @ (1 / (1 + errors.variances / scales**2)) - 2 * len(chosen)
        dof = 1 / (1 / dof + 1 / max(left, 2))
    slopes = dict(zip(chosen, scale.slopes[1:].reshape(-1, _WIDTH), strict=True))
    profile = slopes.pop(0, np.zeros(_WIDTH)) @ _ramps(knots, knots) + typical + scale.slopes[0]
    atoms = (
        []
        if regressors is None
        else [
            (a, s)
            for k, own in slopes.items()
            for a, s in zip(regressors.atoms[k - 1], own, strict=False)
        ]
    )
    grid = np.interp(np.arange(4 * _WIDTH - 3) / 4, np.arange(_WIDTH), knots)
    model = NoiseModel(
        predictions=grid,
        scales=factor * np.exp(np.interp(grid, knots, profile)),
        terms=ProductTerms.of([atom] for atom, _ in atoms),
        slopes=np.array([slope for _, slope in atoms]),
        dof=round(max(dof, 2.1), 2),
        skew=round(skew, 2),
    )
    return NoiseFit(model, factor * scales, log_likelihood, errors.variances)


_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(7)


def fit_dispersion(
    family: DiscreteFamily, counts: Errors, eta: Floats, trials: Floats, varies: bool = True
) -> NoiseFit:
    """The family's `noise`, log-linear in η, by the likelihood of held-out counts.

    Here `counts.errors` are the counts themselves. With no gain over no noise, there is none.
    """
    y, sds, standard = (
        counts.errors,
        np.sqrt(counts.variances),
        (eta - eta.mean()) / (eta.std() + 0.1),
    )
    nodes = _NODES[:, None] if family.name == "binomial" or sds.any() else np.zeros((1, 1))
    node_weights = _NODE_WEIGHTS if len(nodes) > 1 else np.ones(1)

    def log_likelihood(noise: Floats) -> float:
        centre, sd = family.latent(eta, sds, noise)
        each = np.exp(family.log_likelihood(y, centre + sd * nodes, noise, trials))
        return float(np.log(node_weights @ each / node_weights.sum() + 1e-12) @ counts.counts)

    def noise_at(line: Floats, places: Floats) -> Floats:
        return np.exp(np.clip(line[0] + line[1] * places * varies, -5, 2))

    def loss(line: Floats) -> float:
        return (line[1] / 0.3) ** 2 / 2 - log_likelihood(noise_at(line, standard))

    found = minimize(
        loss,
        [-0.7, 0],
        method="Nelder-Mead",
        options={
            "xatol": 0.03,
            "fatol": 0.05,
            "initial_simplex": [[-0.7, 0], [-0.2, 0], [-0.7, -0.2]],
        },
    )
    plain = log_likelihood(np.zeros(1))
    used = float(-found.fun > plain + 1)
    places = np.linspace(standard.min(), standard.max() + 1e-9, 9)
    grid = eta.mean() + places * (eta.std() + 0.1)
    model = NoiseModel(
        grid, used * noise_at(found.x, places), ProductTerms.of([]), np.zeros(0), 100.0, 0.0
    )
    return NoiseFit(model, used * noise_at(found.x, standard), max(-found.fun, plain))
