"""What `summary` says of a blend of lists."""

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.common.errors import quoted
from modelist.fitted.model_list import Findings, FittedList
from modelist.fitted.overview import TOP_MODELS, WEIGHT_LABELS
from modelist.search.aliases import aliasing_notes, twin_columns
from modelist.search.auto.blend import Blend
from modelist.search.auto.problem import N_FOLDS

_AGREEMENT = 0.25  # the chains' share of the error, in SDs, that adds 3% to it
_CLEAR_SKEW, _CLEAR_RATIO = 0.2, 1.5


def _rmse(blend: Blend, errors: Floats, new_unit: bool = False) -> Floats:
    """In the target's own units, from errors of shape (..., cases)."""
    problem = blend.problem
    errors = problem.target.scale * errors
    weights = problem.rows.weights[problem.cases] * (problem.new_unit == new_unit)
    if problem.family == "lognormal":  # of the means, which are the medians times Duan's factor
        ratios = np.exp(errors.clip(-20, 20))
        smearing = np.average(ratios, axis=-1, weights=weights, keepdims=True)
        errors = np.exp(problem.rows.y)[problem.cases] * (1 - smearing / ratios)
    return np.asarray(np.sqrt(errors**2 @ weights / weights.sum()))


def _lists_table(blend: Blend) -> pd.DataFrame:
    table = {
        "weight": blend.shares.round(3),
        WEIGHT_LABELS["stacking"]: blend.stacking.round(3),
        "held-out RMSE": _rmse(blend, blend.errors),
        "models": [member.n_models for member in blend.members],
    }
    order = np.argsort(-blend.shares, kind="stable")
    names = pd.Index([blend.members[k].name for k in order], name="list")
    return pd.DataFrame({name: np.asarray(cells)[order] for name, cells in table.items()}, names)


def _noise_facts(fitted: FittedList) -> dict[str, object]:
    if (noise := fitted.noise) is None or fitted.likelihood.discrete:
        return {}
    follows = [fitted.schema.names[column] for column in dict.fromkeys(noise.terms.atoms.columns)]
    follows += ["the prediction"] * bool(noise.scales.max() > _CLEAR_RATIO * noise.scales.min())
    facts: dict[str, object] = {"Noise follows": follows or "no column"}
    if abs(skew := noise.skew or 0) > _CLEAR_SKEW:
        facts["Noise is skewed"] = "upward" if skew > 0 else "downward"
    return facts


def describe(blend: Blend, fitted: FittedList, chosen: bool) -> Findings:
    """The lists and their weights, the noise, the units, and whether the chains agree."""
    problem, errors, schema = blend.problem, blend.residuals, fitted.schema
    facts: dict[str, object] = {
        "Family": fitted.family,
        "Held-out RMSE": float(_rmse(blend, errors)),
    }
    notes = []
    if chosen and fitted.family != "gaussian" and not (schema.trials or schema.exposure):
        notes.append(
            f"The family {fitted.family!r} was chosen, as it predicted held-out rows best."
        )
    if problem.units:
        word = "unit" if schema.group is None else "group"
        facts[f"Held-out RMSE, new {word}"] = float(_rmse(blend, errors, new_unit=True))
        facts[f"{word.capitalize()}s"] = problem.units.size
        if schema.group is None:
            shared = quoted(schema.names[column] for column in blend.observed.shared_columns)
            notes.append(
                f"Rows that share their values of {shared} form a unit, with an effect of its own. "
                "A row of a new unit gets a wider interval."
            )
    facts |= _noise_facts(fitted)
    if share := blend.shares[0]:
        wobble = (
            share**2 * blend.lists.between_chains / N_FOLDS / problem.mean_square(blend.predictions)
        )
        facts["Monte Carlo error"] = float(_rmse(blend, errors) * np.sqrt(wobble))
        facts["Chains agree"] = agree = bool(wobble <= _AGREEMENT**2)
        if not agree:
            notes.append("The chains disagree enough to add to the error: try a larger effort.")
    if n_capped := int((problem.rows.y != blend.observed.y).sum()):
        facts["Outliers capped"] = n_capped
        notes.append(
            "Wild values of the target were pulled in toward a resistant fit, which improved "
            "held-out predictions. The held-out RMSE and the intervals still count them in full."
        )
    notes += aliasing_notes(problem.checked_table, twin_columns(problem.checked_table))
    return Findings(facts, {"Lists": _lists_table(blend), TOP_MODELS: pd.DataFrame()}, notes)
