"""Judge a list in plain words: healthy, bailing out or bailing in, and what to try next."""

from dataclasses import dataclass

from modelist.assess.errors import Estimate
from modelist.assess.patterns import Pattern
from modelist.assess.selection import BAILING_IN, BAILING_OUT, HEALTHY
from modelist.common.errors import quoted

UNPREDICTABLE = "hardly predictable"
LEAST_SKILL = 0.05

_DEFAULT = 'the default estimator (ModelListRegressor, or "--method auto")'
_RICHER = {
    "nested": f"Try a larger n_terms, another basis, or {_DEFAULT}.",
    "subsets": f"Offer curves and interactions as candidates, or try {_DEFAULT}.",
    "sequential": f"Try a larger max_atoms or tau, another basis, or {_DEFAULT}.",
    "auto": "Try a larger effort, or add a column that captures the pattern.",
}
_DIFFERENT = {
    "nested": f"Try another basis or {_DEFAULT}.",
    "subsets": _RICHER["subsets"],
    "sequential": f"Try a larger tau, another basis, or {_DEFAULT}.",
    "auto": "",
}
_MORE_DATA = "More rows, less noise or other columns may be needed."


@dataclass(frozen=True)
class Signs:
    """What a verdict rests on. `small` and `large` are the shares of PWM's picks at each end."""

    method: str
    skill: Estimate
    small: float
    large: float
    long_list: bool
    pattern: Pattern | None

    @property
    def predictable(self) -> bool:
        """Whether the gain over the mean is both worth having and above its standard error."""
        return self.skill.value >= LEAST_SKILL and not self.skill.se > self.skill.value


@dataclass(frozen=True)
class Verdict:
    """`state` is "healthy", "bailing out", "bailing in" or, if none fits, "hardly predictable"."""

    state: str
    predictable: bool
    accuracy: str
    reason: str
    advice: str

    @property
    def sentences(self) -> list[str]:
        return [sentence for sentence in (self.accuracy, self.reason, self.advice) if sentence]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


def judge(signs: Signs, target: str, rmse: float, baseline_rmse: float) -> Verdict:
    """Weigh the signs. The comparison with the mean always comes first."""
    errors = f"RMSE {_figure(rmse)}, against {_figure(baseline_rmse)} for the mean"
    if signs.predictable:
        accuracy = (
            f"On rows that it had not seen, the model explains {_percent(signs.skill.value)} of "
            f"the variance of {target!r} ({errors})."
        )
        state, reason, advice = _with_skill(signs)
    else:
        margin = "no better" if signs.skill.value <= 0.01 else "not clearly better"
        accuracy = (
            f"The model does {margin} than the mean on rows that it had not seen ({errors}): "
            f"{target!r} is hardly predictable with this list."
        )
        state, reason, advice = _without_skill(signs)
    return Verdict(state, signs.predictable, accuracy, reason + _left_over(signs), advice.strip())


def _without_skill(signs: Signs) -> tuple[str, str, str]:
    advice = f"{_DIFFERENT[signs.method]} {_MORE_DATA}"
    if signs.method == "auto":  # its models have no order of size: it gives up by shrinking them
        return BAILING_OUT, "The list is bailing out: it finds little that carries over.", advice
    if signs.small > 0.5:
        return BAILING_OUT, f"The list is bailing out: {_picks(signs.small, 'smallest')}.", advice
    if signs.large > 0.5:
        reason = f"The list is bailing in: {_picks(signs.large, 'largest')}, which fit the noise."
        return BAILING_IN, reason, f"Try a shorter list. {advice}"
    return UNPREDICTABLE, "What the list finds in some rows does not hold in others.", advice


def _with_skill(signs: Signs) -> tuple[str, str, str]:
    """An end of a list can be simply right, so it is an alarm only beside a second sign."""
    richer = _RICHER[signs.method]
    if signs.method == "auto":
        if signs.pattern:
            return BAILING_IN, "The list is bailing in: it needs more detail than it has.", richer
        return HEALTHY, "The list is healthy: no pattern shows in its errors.", ""
    # Using every column is natural for subsets, but using every term of a long series is not.
    exhausted = signs.long_list and signs.method != "subsets"
    if signs.large > 0.5 and (signs.pattern or exhausted):
        return BAILING_IN, f"The list is bailing in: {_picks(signs.large, 'largest')}.", richer
    if signs.small > 0.5 and signs.pattern:
        reason = f"The list is bailing out: {_picks(signs.small, 'smallest')}."
        return BAILING_OUT, reason, _DIFFERENT[signs.method]
    if max(signs.small, signs.large) > 0.5:
        enough = "a small model is enough" if signs.small > 0.5 else "its largest model is enough"
        return HEALTHY, f"The list is healthy: {enough}, and no pattern shows in its errors.", ""
    reason = "The list is healthy: it picks models between its smallest and its largest."
    return HEALTHY, reason, _DIFFERENT[signs.method] if signs.pattern else ""


def _picks(share: float, end: str) -> str:
    return f"{share:.0%} of its predictions come from its {end} models"


def _left_over(signs: Signs) -> str:
    if signs.pattern is None:
        return ""
    return (
        f" Its errors still follow a pattern along {quoted(signs.pattern.columns)}, worth about "
        f"{signs.pattern.share:.0%} of their variance."
    )


def _percent(share: float) -> str:
    return "over 99.9%" if share > 0.999 else f"{share:.1%}" if share > 0.99 else f"{share:.0%}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if 1e2 <= value < 1e9 else f"{value:.3g}"
