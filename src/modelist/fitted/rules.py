"""The eleven ways to turn a list into a prediction (Clarke, Clarke and Yu, 2013)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from modelist.common.arrays import Floats, Ints
from modelist.common.errors import InputError, check_choice
from modelist.data.table import Table
from modelist.fitted.gaps import over_gaps
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.fitted.predictive import Predictive
from modelist.fitted.weights import weighted_median_index

Rule = Callable[[FittedList, Table], Floats]
_ROUNDING = 1e-14  # models with less weight than this between them cannot move a median


def fixed_weights(fitted: FittedList, rule: str) -> tuple[str, Floats]:
    """The weights of a rule that averages the models alike at every row, and a name for them."""
    check_available(rule, fitted.unavailable)
    if rule == "mean":
        return "equal", np.full(len(fitted), 1 / len(fitted))
    if rule in ("bb", "best"):
        return rule, (np.arange(len(fitted)) == _single_model(rule, fitted)) * 1.0
    if (name := POSTERIOR if rule == "bma" else _WEIGHTS_OF.get(rule)) is None:
        raise InputError(
            f"The rule {rule!r} takes a median at each row, so it has no one equation. "
            "Ask for that of a rule such as 'bma' or 'best'."
        )
    if name not in fitted.weights:
        raise InputError(
            f"This list has no {name} weights. They need the training rows, and are found only "
            f"when they are the estimator's own rule: fit again with rule={name!r}."
        )
    return name, fitted.weights[name]


def _average(rule: str, fitted: FittedList, table: Table) -> Floats:
    return fitted.predict_average(table, *fixed_weights(fitted, rule))


def _single_model(rule: str, fitted: FittedList) -> int:
    model = fitted.best_model if rule == "best" else fitted.median_model
    if model is None:
        raise InputError("This list has no median model.")
    return model


def _weighted_median(fitted: FittedList, table: Table) -> tuple[Floats, Ints]:
    """PWM's prediction at each row, and the model that gave it."""
    models = np.flatnonzero(fitted.posterior > _ROUNDING / len(fitted))
    predictions, chosen = [], []
    for chunk in fitted.chunks(table):
        each = np.ascontiguousarray(fitted.predict_each(chunk, models).T)
        middle = weighted_median_index(each, fitted.posterior[models])
        predictions.append(each[np.arange(chunk.n_rows), middle])
        chosen.append(models[middle])
    return np.concatenate(predictions), np.concatenate(chosen)


def _plain_median(fitted: FittedList, table: Table, weighted: bool) -> Floats:
    factors = fitted.posterior[:, None] if weighted else 1.0
    chunks = fitted.chunks(table)
    return np.concatenate([np.median(factors * fitted.predict_each(c), axis=0) for c in chunks])


RULES: dict[str, Rule] = {
    "pwm": lambda fitted, table: _weighted_median(fitted, table)[0],
    "bb": partial(_average, "bb"),
    "bma": partial(_average, "bma"),
    "aicma": partial(_average, "aicma"),
    "stacking": partial(_average, "stacking"),
    "best": partial(_average, "best"),
    "l1_bma": lambda fitted, table: Predictive(fitted, table).median(),
    "mean": partial(_average, "mean"),
    "fpwm": partial(_plain_median, weighted=False),
    "median_stacking": partial(_average, "median_stacking"),
    "mid": partial(_plain_median, weighted=True),
}
CHOOSING_RULES = ("pwm", "bb", "best")
UNWEIGHTED_RULES = ("mean", "fpwm", "mid")  # they ignore or misuse the weights
_WEIGHTS_OF = {"aicma": "aic", "stacking": "stacking", "median_stacking": "median_stacking"}


def check_available(rule: str, unavailable: dict[str, str]) -> None:
    """Raise, with the reason, if a rule is misspelt or has no meaning for a list."""
    if check_choice("rule", rule, RULES) in unavailable:
        raise InputError(f"The rule {rule!r} is not available: {unavailable[rule]}")


def available_rules(fitted: FittedList) -> list[str]:
    """The rules that this list can apply as it stands."""
    lacking = {rule for rule, name in _WEIGHTS_OF.items() if name not in fitted.weights}
    lacking |= {"bb"} if fitted.median_model is None else set()
    return [rule for rule in RULES if rule not in fitted.unavailable and rule not in lacking]


def predict(fitted: FittedList, table: Table, rule: str) -> Floats:
    """One prediction for each row."""
    check_available(rule, fitted.unavailable)
    if rule == "l1_bma":  # the distribution has the gaps in it already
        return RULES[rule](fitted, table)
    return over_gaps(partial(RULES[rule], fitted), fitted, table)


def chosen_models(fitted: FittedList, table: Table, rule: str) -> Ints:
    """For a rule that predicts each row by one model, that model's position in the list."""
    check_available(check_choice("rule", rule, CHOOSING_RULES), fitted.unavailable)
    if rule == "pwm":
        return _weighted_median(fitted, table)[1]
    return np.full(table.n_rows, _single_model(rule, fitted))
