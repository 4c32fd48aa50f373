"""What `summary` says of a blend of lists."""

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.fitted.model_list import Findings
from modelist.fitted.overview import TOP_MODELS, WEIGHT_LABELS
from modelist.search.aliases import aliasing_notes, twin_columns
from modelist.search.blend.union import Blend
from modelist.search.candidates import N_FOLDS

_AGREEMENT = 0.25  # the chains' share of the error, in SDs, that adds 3% to it


def _lists_table(blend: Blend) -> pd.DataFrame:
    table = {
        "weight": blend.shares.round(3),
        WEIGHT_LABELS["stacking"]: blend.stacking.round(3),
        "held-out RMSE": blend.problem.training.y_sd * np.sqrt(blend.gram.diagonal()),
        "models": [len(candidate.weights) for candidate in blend.candidates],
    }
    names = pd.Index([candidate.name for candidate in blend.candidates], name="list")
    return pd.DataFrame(table, names).sort_values("weight", ascending=False, kind="stable")


def describe(blend: Blend, y: Floats, n_capped: int) -> Findings:
    """The lists and their weights, what matters, and whether the chains agree."""
    problem, sd = blend.problem, blend.problem.training.y_sd
    rmse = sd * float(np.sqrt(problem.shares @ blend.errors(y) ** 2))
    facts: dict[str, object] = {"Held-out RMSE": rmse}
    notes = []
    for candidate, share in zip(blend.candidates, blend.shares, strict=True):
        if share and candidate.chain_spread is not None:
            wobble = float(share * candidate.chain_spread / np.sqrt(N_FOLDS))
            facts["Monte Carlo error"] = sd * wobble
            facts["Chains agree"] = agree = wobble**2 <= _AGREEMENT**2 * blend.error
            if not agree:
                notes.append("The chains disagree enough to add to the error: try a larger effort.")
    if n_capped:
        facts["Outliers capped"] = n_capped
        notes.append(
            "Wild values of the target were pulled in toward a resistant fit, which improved "
            "held-out predictions. The held-out RMSE and the intervals still count them in full."
        )
    notes += aliasing_notes(problem.checked_table, twin_columns(problem.checked_table))
    tables = {"Lists": _lists_table(blend)}
    return Findings(facts, tables | {TOP_MODELS: pd.DataFrame()}, notes)
