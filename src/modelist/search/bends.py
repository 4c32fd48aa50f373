"""Fit on a bent scale of the target, such as its logarithm, and come back to its mean."""

from dataclasses import replace

import numpy as np

from modelist.common.arrays import Floats
from modelist.fitted.target import TargetScale
from modelist.search.candidates import Problem


def bent_scale(problem: Problem, strength: float) -> TargetScale:
    """The scale of `Problem.z` that a warp of its range stands for."""
    growth = np.expm1(strength) / np.ptp(problem.z)
    bend = float(growth / (1 - growth * problem.z.min()))
    return TargetScale(bend=bend if abs(strength) > 1e-3 else 0.0)


def smeared(scale: TargetScale, errors: Floats, shares: Floats) -> TargetScale:
    """The scale with Duan's smearing estimate, from held-out errors on it."""
    if not scale.bend:
        return scale
    growths = np.exp(np.clip(scale.bend * errors, -3, 3))
    return replace(scale, smear=float(np.log(np.average(growths, weights=shares)) / scale.bend))


def in_user_units(problem: Problem, scale: TargetScale) -> TargetScale:
    """A scale of `Problem.z`, as one of the target itself."""
    return replace(scale, centre=problem.target.centre, scale=problem.target.scale)
