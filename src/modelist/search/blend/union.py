"""Join the candidate lists into one fitted list."""

from dataclasses import dataclass, replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.data.rows import Rows
from modelist.fitted.group import ModelGroup
from modelist.fitted.guard import Guard
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.fitted.noise import NoiseModel
from modelist.fitted.weights import median_stacking_weights
from modelist.search.blend.calibration import fit_noise
from modelist.search.blend.shares import capped_gram, error_gram, posterior_shares, stacking_shares
from modelist.search.blend.trust import handicaps, prior_weights
from modelist.search.candidates import Candidate, Problem

_UNEQUAL = (
    "its models come from lists of different kinds, and only their weights make them comparable."
)
UNAVAILABLE = {
    "aicma": "posterior draws and radial models have no count of parameters for AIC to charge.",
    "bb": "its models share almost no terms, so the median model would be empty.",
    "best": "the list is a blend of posterior draws, none of which is meant to predict alone.",
    "mean": _UNEQUAL,
    "fpwm": _UNEQUAL,
    "mid": _UNEQUAL,
}


@dataclass(frozen=True)
class Blend:
    """The lists, their shares under the two rules, and `gram`, which gives any blend's error."""

    problem: Problem
    candidates: list[Candidate]
    gram: Floats
    shares: Floats
    stacking: Floats

    @classmethod
    def of(cls, problem: Problem, candidates: list[Candidate]) -> "Blend":
        errors = np.array([c.held_out for c in candidates]) - problem.z[problem.checked]
        optimism = np.array([c.optimism for c in candidates])
        gram = error_gram(errors, problem.shares, optimism)
        charges = optimism + gram.diagonal() * handicaps(problem, candidates)
        steady = capped_gram(errors, problem.shares, charges)
        shares = posterior_shares(steady, errors.shape[1], prior_weights(problem, candidates))
        kept, stacking = shares > 0, np.zeros(len(shares))
        stacking[kept] = stacking_shares(gram[np.ix_(kept, kept)])
        return cls(problem, candidates, gram, shares, stacking)

    @property
    def error(self) -> float:
        """The estimated mean squared error, as a share of the target's variance."""
        return float(self.shares @ self.gram @ self.shares)

    def errors(self, y: Floats) -> Floats:
        """Held-out errors, in SDs, with the size to expect on new rows.

        They are of the targets as observed, since new ones will not be capped or averaged.
        """
        problem, predictions = self.problem, self.shares @ [c.held_out for c in self.candidates]
        honest = np.sqrt(self.error / (problem.mean_square(predictions) + 1e-14))
        capping = problem.target.forward(y[problem.checked]) - problem.z[problem.checked]
        return np.asarray(honest * (problem.z[problem.checked] - predictions) + capping)


def _noise(blend: Blend, y: Floats) -> tuple[NoiseModel, float]:
    problem, shares, target = blend.problem, blend.shares, blend.problem.target
    each = np.array([candidate.held_out for candidate in blend.candidates])
    predictions = shares @ each
    variances = shares @ ([c.variances for c in blend.candidates] + (each - predictions) ** 2)
    counts = problem.shares * min(len(predictions), problem.training.count)
    profile, dof = fit_noise(predictions, blend.errors(y), variances, counts)
    return replace(
        profile,
        predictions=target.inverse(profile.predictions),
        scales=target.scale * profile.scales,
    ), dof


def as_list(
    training: Rows,
    groups: list[ModelGroup],
    weights: dict[str, Floats],
    count: float,
    observed: Floats,
) -> FittedList:
    """A fitted list of the default search, with no column included yet.

    Its intervals are free to reach the targets as `observed`, before any were capped or averaged.
    """
    guard = Guard.of(training).with_ends(training)
    return FittedList(
        method="auto",
        schema=training.schema,
        target_name=training.target_name,
        count=count,
        groups=tuple(groups),
        weights=weights,
        inclusion=np.zeros(len(training.schema.columns)),
        median_model=None,
        guard=replace(guard, range=max(guard.range, float(np.ptp(observed)))),
        unavailable=UNAVAILABLE,
    )


def unite(blend: Blend, y: Floats, count: float, rule: str) -> FittedList:
    """The lists that got a share, under one model of the noise."""
    problem, kept = blend.problem, np.flatnonzero(blend.shares)
    members = [blend.candidates[k] for k in kept]
    shares = {POSTERIOR: blend.shares[kept], "stacking": blend.stacking[kept]}
    if rule == "median_stacking":
        errors = np.array([member.held_out - problem.z[problem.checked] for member in members])
        shares[rule] = median_stacking_weights(errors.T, problem.shares)
    weights = {
        name: np.concatenate([share * m.weights for share, m in zip(blended, members, strict=True)])
        for name, blended in shares.items()
    }
    profile, dof = _noise(blend, y)
    groups = [replace(g, dof=np.full(len(g), dof)) for member in members for g in member.groups]
    return replace(as_list(problem.training, groups, weights, count, y), noise=profile)
