"""What `summary` says of any fitted list."""

import numpy as np
import pandas as pd

from modelist.data.schema import ROLES
from modelist.fitted.importance import importance, inclusion_of
from modelist.fitted.model_list import FittedList
from modelist.fitted.summary import Summary

INCLUSION = "Columns"
INTERACTIONS = "Interactions"
TOP_MODELS = "Top models"
_SHOWN_MODELS = 5
WEIGHT_LABELS = {
    "posterior": "posterior probability",
    "aic": "AIC weight",
    "stacking": "stacking weight",
    "median_stacking": "median stacking weight",
}


def inclusion_series(fitted: FittedList) -> pd.Series:
    """The weight of the models that use each of the user's columns; 0 for one left out."""
    used = pd.Series(inclusion_of(fitted).clip(0, 1), index=fitted.schema.names, name="inclusion")
    return used.reindex(pd.Index(fitted.schema.input_names, name="column"), fill_value=0.0)


def effect_series(fitted: FittedList) -> pd.Series:
    """The share of the target's variance that goes with each column in use."""
    index = pd.Index(fitted.schema.names, name="column")
    return pd.Series(importance(fitted).effects, index, name="effect")


def _importance_tables(fitted: FittedList) -> dict[str, pd.DataFrame]:
    names, pairs = fitted.schema.names, importance(fitted).pairs
    columns = pd.concat([inclusion_series(fitted)[names], effect_series(fitted)], axis=1)
    columns = columns.sort_values(["effect", "inclusion"], ascending=False, kind="stable")
    index = pd.Index([f"{names[j]} × {names[k]}" for j, k in pairs], name="columns")
    return {
        INCLUSION: columns.round({"inclusion": 4, "effect": 3}),
        INTERACTIONS: pd.DataFrame({"effect": np.round([*pairs.values()], 3)}, index),
    }


def top_models(fitted: FittedList, count: int = _SHOWN_MODELS) -> pd.DataFrame:
    """The models of greatest posterior weight, with every kind of weight labelled."""
    models = np.argsort(-fitted.posterior, kind="stable")[:count]
    table = {
        "size": fitted.sizes[models],
        **{WEIGHT_LABELS.get(name, name): w[models].round(4) for name, w in fitted.weights.items()},
        "terms": [fitted.describe(model) for model in models],
    }
    return pd.DataFrame(table, index=pd.Index(models, name="model"))


def summarise(fitted: FittedList, title: str, rule: str) -> Summary:
    """The list's size, columns and top models, with the search's findings.

    A search replaces a standard table by giving its own under the same title, or hides it by
    giving an empty one.
    """
    schema, findings = fitted.schema, fitted.findings
    roles = {role: getattr(schema, role) for role in ROLES}
    sizes = (schema.exposure, schema.trials)
    left_out = {name: why for name, why in schema.left_out.items() if name not in sizes}
    facts = {
        "Target": fitted.target_name,
        **({} if fitted.family == "gaussian" else {"Family": fitted.family}),
        **{role.replace("_", " ").capitalize(): name for role, name in roles.items() if name},
        "Rows": round(fitted.count) if float(fitted.count).is_integer() else fitted.count,
        "Columns used": f"{len(schema.columns)} of {len(schema.input_names)}",
        "Models": len(fitted),
        "Rule": rule,
        **findings.facts,
    }
    tables = _importance_tables(fitted) if schema.columns else {}
    tables[TOP_MODELS] = top_models(fitted)
    tables = {name: table for name, table in (tables | findings.tables).items() if len(table)}
    notes = [f"Left out {name!r}, which is {why}." for name, why in left_out.items()]
    notes += findings.notes
    if schema.columns and INCLUSION not in findings.tables:
        notes.append(
            "A column's effect is the share of the target's variance that goes with moving it "
            "alone, interactions included. A pair's is what it adds to the sum of its two columns."
        )
    if any("stacking weight" in table.columns for table in tables.values()):
        notes.append(
            "Stacking weights give the best blend on held-out rows; they are not probabilities."
        )
    return Summary(title, facts=facts, tables=tables, notes=notes)
