"""`compare`: the estimators, or any others, beside the mean and a linear model."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from modelist.assess import baselines
from modelist.assess.comparison import MEAN, Comparison, Contest
from modelist.assess.outcomes import Classes, Counts, Outcomes, Successes
from modelist.assess.refits import Testbed, schema_for, weight_keyword, without_group
from modelist.common.errors import InputError, check_choice, check_level, quoted
from modelist.data.frames import Labels, read_cells
from modelist.data.rows import target_column, target_name
from modelist.data.schema import ROLES, Schema
from modelist.estimators.methods import CLASSES, FAMILY_CHOICES, METHODS, build
from modelist.families import FAMILIES
from modelist.fitted.rules import RULES

_LINEAR = {
    Outcomes: ("ridge", baselines.RidgeBaseline),
    Counts: ("poisson", baselines.PoissonBaseline),
    Successes: ("logistic", baselines.BinomialBaseline),
    Classes: ("logistic", baselines.LogisticBaseline),
}
# MID is near zero by construction, and the search for median stacking would slow every fit.
_USUAL_RULES = [rule for rule in RULES if rule not in ("mid", "median_stacking")]


def compare(
    X: Any,
    y: Any,
    estimators: Any = None,
    *,
    sample_weight: Any = None,
    weighting: str = "relative",
    family: str | None = None,
    exposure: str | int | None = None,
    trials: str | int | None = None,
    random_effect: str | int | None = None,
    rules: Iterable[str] | None = None,
    folds: int | None = None,
    groups: Any = None,
    time: Any = None,
    level: float = 0.9,
    factors: Any = None,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> Comparison:
    """Cross-validate estimators on the same folds, beside the mean and a linear model.

    Parameters
    ----------
    X, y, sample_weight : the table, its target and its weights, as for `fit`
    estimators : list, or dict by name, optional
        Any scikit-learn regressors or classifiers, or "auto", "nested", "subsets" and
        "sequential" for ours. Unless given, all of those that suit the target.
    weighting, exposure, trials, random_effect, factors : optional
        As in the estimators. They apply to those given as words, and to the baselines.
    family : str, optional
        A regressor's family, or "classes". It sets the scores too. Unless it is given it is that
        of the estimators; and a target of text, of truth values or of 0 and 1 is of classes,
        if the estimators can take those.
    rules : list of str, optional
        The rules to try beside each estimator's own. All but "mid" and "median_stacking" unless
        given.
    folds : int, optional
        The number of folds: 5 unless given, or up to 20 rows, one for each row.
    groups : array with a value for each row, optional
        Rows of one group stay in one fold, so the figures are for new groups. Unless it is given,
        the same holds of the random effect, and of rows that share several continuous values.
    time : array of numbers or dates, or True if the rows are in order, optional
        Each fold is predicted from earlier rows only.
    level : float
        The level of the intervals whose coverage is measured.
    random_state : int
        The seed of the folds, and of the estimators given as words.
    n_jobs : int, optional
        The number of folds fitted at once.

    Returns
    -------
    Comparison
        Print it, or read its `table`, `winner` and `lead_is_real`.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 50)
    >>> compare(x[:, None], x**2, ["nested"]).winner
    'nested'
    """
    check_level(level)
    wanted = _USUAL_RULES if rules is None else [rules] if isinstance(rules, str) else rules
    checked = [check_choice("rules", rule, RULES) for rule in wanted]
    named = _named(list(METHODS) if estimators is None else estimators)
    given = zip(ROLES, (exposure, trials, random_effect), strict=True)
    roles = {role: _option(role, value, named) for role, value in given}
    family = _family(_option("family", family, named), roles, y, named, estimators is None)
    schema = schema_for(X, sample_weight, factors, roles)
    scored_as, labels = _scored_as(family, schema), () if family == CLASSES else None
    bed = Testbed.of(X, y, sample_weight, schema, weighting, scored_as, labels)
    plan = bed.usable(bed.splitter(folds, groups, time, random_state).split())
    contest = Contest(bed, plan, level, checked, n_jobs)
    name, linear = _LINEAR[type(bed.outcomes)]
    named[f"{name} (baseline)" if name in named else name] = linear(factors, roles)
    options = {"weighting": weighting, "factors": factors, "random_state": random_state, **roles}
    entries, notes = {}, []
    for name, entry in named.items():
        try:
            model, table = entry, bed.X
            if isinstance(entry, str):
                model = build(entry, family, options | ({} if n_jobs is None else {"n_jobs": 1}))
                table = table if hasattr(model, "random_effect") else without_group(table, schema)
            entries[name] = contest.enter(name, model, table)
        except InputError as error:
            if estimators is not None or not isinstance(entry, str):
                raise
            notes.append(f"{name!r} is left out: {error}")
        if sample_weight is not None and not isinstance(entry, str) and not weight_keyword(entry):
            notes.append(f"{name!r} takes no weights, so only its scores are weighted.")
    if unusable := schema.left_out.keys() - {schema.exposure, schema.trials}:
        listed = quoted(sorted(unusable))
        notes.append(f"modelist's estimators could not use {listed}: `summary` says why.")
    return contest.result(entries, notes)


def _implied_family(family: str | None, roles: Mapping[str, Any], y: Any, classify: bool) -> str:
    """The family that was asked for, or "classes" if the target implies that, or "auto".

    Truth values, and 0 and 1, are classes only if the estimators can `classify`.
    """
    family = check_choice("family", family or "auto", FAMILY_CHOICES)
    if family != "auto" or any(roles[role] is not None for role in ("exposure", "trials")):
        return family
    cells = read_cells(target_column(y), f"The target {target_name(y)!r}")
    if isinstance(cells, Labels) or (classify and set(np.unique(cells.values)) == {0, 1}):
        return CLASSES
    return family


def _family(
    family: str | None, roles: dict[str, Any], y: Any, named: dict[str, Any], optional: bool
) -> str:
    models = [entry for entry in named.values() if not isinstance(entry, str)]
    if len(kinds := {is_classifier(model) for model in models}) > 1:
        raise InputError("estimators mixes classifiers with regressors; give one kind.")
    if kinds == {True}:
        return CLASSES
    words = [entry for entry in named.values() if isinstance(entry, str)]
    classify = optional or (not models and all(METHODS[word][1] for word in words))
    if (family := _implied_family(family, roles, y, classify)) == CLASSES and models:
        raise InputError("The target is of classes, so estimators must hold classifiers.")
    return family


def _scored_as(family: str, schema: Schema) -> str:
    """Where each estimator chooses its own family, the columns' roles choose the scores."""
    if family in FAMILIES:
        return family
    return "binomial" if schema.trials else "poisson" if schema.exposure else "gaussian"


def _option(name: str, value: Any, named: dict[str, Any]) -> Any:
    """An option as given, or else as the first of our estimators that sets it has it."""
    own = (getattr(entry, name, None) for entry in named.values() if hasattr(entry, "_list_for"))
    return next((each for each in (value, *own) if each not in (None, "auto")), None)


def _named(estimators: Any) -> dict[str, Any]:
    named: dict[str, Any] = {}
    if isinstance(estimators, Mapping):
        named = {str(name): entry for name, entry in estimators.items()}
    else:
        for entry in estimators if isinstance(estimators, list | tuple) else [estimators]:
            name = entry if isinstance(entry, str) else type(entry).__name__
            named[f"{name} #{len(named) + 1}" if name in named else name] = entry
    if MEAN in named:
        raise InputError(f"The name {MEAN!r} is kept for the baseline; choose another.")
    for entry in named.values():
        if isinstance(entry, str):
            check_choice("estimators", entry, METHODS)
        elif isinstance(entry, type) or not hasattr(entry, "fit") or not hasattr(entry, "predict"):
            raise InputError(
                f"estimators must hold regressors or classifiers, such as Ridge(); got {entry!r}."
            )
        elif is_classifier(entry) and not hasattr(entry, "predict_proba"):
            raise InputError(f"{type(entry).__name__} has no predict_proba, so it has no score.")
    return named
