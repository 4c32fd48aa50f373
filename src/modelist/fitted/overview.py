"""What `summary` says of any fitted list."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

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


def inclusion_series(*lists: FittedList) -> pd.Series:
    """The weight of the models that use each of the user's columns; 0 for one left out.

    Of the lists of several classes, it is the greatest.
    """
    schema, weights = lists[0].schema, np.max([inclusion_of(each) for each in lists], axis=0)
    used = pd.Series(weights.clip(0, 1), index=schema.names, name="inclusion")
    return used.reindex(pd.Index(schema.input_names, name="column"), fill_value=0.0)


def effect_series(*lists: FittedList) -> pd.Series:
    """The share of the target's variance that goes with each column. Classes count equally."""
    shares = np.mean([importance(each).effects for each in lists], axis=0)
    return pd.Series(shares, pd.Index(lists[0].schema.names, name="column"), name="effect")


def leading_pairs(*lists: FittedList) -> dict[tuple[int, int], float]:
    """The same for the pairs that interact, the greatest first."""
    shares: dict[tuple[int, int], float] = defaultdict(float)
    for each in lists:
        for (j, k), share in importance(each).pairs.items():
            shares[min(j, k), max(j, k)] += share / len(lists)
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _importance_tables(*lists: FittedList) -> dict[str, pd.DataFrame]:
    names, pairs = lists[0].schema.names, leading_pairs(*lists)
    columns = pd.concat([inclusion_series(*lists)[names], effect_series(*lists)], axis=1)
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


def summarise_classes(lists: Mapping[str, FittedList], title: str, rule: str) -> Summary:
    """One summary of the lists of several classes, each of which is against the rest."""
    each = {label: summarise(fitted, title, rule) for label, fitted in lists.items()}
    *others, last = each.values()
    facts = {k: v for k, v in last.facts.items() if all(o.facts.get(k) == v for o in others)}
    facts |= {"Models": sum(map(len, lists.values())), "Classes": list(lists)}
    tables = _importance_tables(*lists.values())
    by_class = {label: effect_series(fitted).round(3) for label, fitted in lists.items()}
    tables["Effects by class"] = pd.DataFrame(by_class).loc[tables[INCLUSION].index]
    for label, summary in each.items():
        own = summary.tables.keys() - {INCLUSION, INTERACTIONS}
        tables |= {f"{name}, for {label}": summary.tables[name] for name in sorted(own)}
    notes = [*dict.fromkeys(note for summary in each.values() for note in summary.notes)]
    notes.append("Each class is fitted against the rest. Effects are averaged over the classes.")
    return replace(
        last, facts=facts, tables={k: t for k, t in tables.items() if len(t)}, notes=notes
    )
