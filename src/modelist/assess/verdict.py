"""Judge a list in plain words: healthy, bailing out or bailing in, and what to try next."""

from dataclasses import dataclass

from modelist.assess.errors import Estimate
from modelist.assess.patterns import Pattern
from modelist.assess.selection import BAILING_IN, BAILING_OUT, HEALTHY, Ends
from modelist.common.errors import quoted

UNPREDICTABLE = "hardly predictable"
LEAST_SKILL = 0.05

_DEFAULT = "the default estimator, ModelListRegressor"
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
_IN = "The list is bailing in (running out of terms)"
_OUT = "The list is bailing out (giving up on the signal)"
_INTERIOR = "it picks models between its smallest and its largest"
_MORE_DATA = "More rows, less noise or other columns may be needed."


@dataclass(frozen=True)
class Signs:
    """What a verdict rests on."""

    method: str
    skill: Estimate
    ends: Ends
    long_list: bool
    pattern: Pattern | None
    median_share: float
    """The median error over that of the best constant, which wild rows cannot sway."""

    @property
    def beats_mean(self) -> bool:
        """Whether the gain over the mean is both worth having and above its standard error."""
        return self.skill.value >= LEAST_SKILL and not self.skill.se > self.skill.value

    @property
    def predictable(self) -> bool:
        return self.beats_mean or self.median_share < 0.5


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
    errors = f"RMSE {short_number(rmse)}, against {short_number(baseline_rmse)} for the mean"
    if signs.pattern:
        state, reason, advice = _with_pattern(signs, signs.pattern)
        reason += (
            f" Its errors follow a pattern along {quoted(signs.pattern.columns)}, worth about "
            f"{signs.pattern.share:.0%} of their variance."
        )
    else:
        state, reason, advice = _with_skill(signs) if signs.predictable else _without_skill(signs)
    return Verdict(
        state, signs.predictable, _accuracy(signs, target, errors), reason, advice.strip()
    )


def _accuracy(signs: Signs, target: str, errors: str) -> str:
    if signs.beats_mean:
        return (
            f"On rows that it had not seen, the model explains {percent(signs.skill.value)} of "
            f"the variance of {target!r} ({errors})."
        )
    margin = "does no better" if signs.skill.value <= 0.01 else "is not clearly better"
    opening = f"The model {margin} than the mean on rows that it had not seen ({errors})"
    if signs.predictable:
        return (
            f"{opening}, but a few large errors decide that: its median error is only "
            f"{signs.median_share:.0%} of the best constant's."
        )
    ending = "" if signs.pattern else f": {target!r} is hardly predictable with this list"
    return f"{opening}{ending}."


def _with_pattern(signs: Signs, pattern: Pattern) -> tuple[str, str, str]:
    """Signal is left over: the list either ran out of terms or gave up on it."""
    ends, skill = signs.ends, signs.skill.value
    richer, different = _RICHER[signs.method], _DIFFERENT[signs.method]
    if signs.method == "auto":  # its models have no order of size
        if signs.predictable:
            return BAILING_IN, f"{_IN}: it needs more detail than it has.", richer
        return BAILING_OUT, f"{_OUT}: it misses what signal there is.", richer
    if ends.upper > 0.5 and ends.upper >= ends.small:
        return BAILING_IN, f"{_IN}: {_picks(ends.upper, 'largest')}.", richer
    if ends.tiny > 0.5 and signs.method != "subsets":  # one column may be all that matters
        return BAILING_OUT, f"{_OUT}: {_picks(ends.tiny, 'smallest')}.", different
    if not signs.predictable or pattern.share * (1 - skill) > skill:
        reason = f"{_OUT}: it stops short, and misses more than it finds."
        return BAILING_OUT, reason, different
    if signs.method == "subsets":  # idle columns lengthen its list without making it richer
        return BAILING_IN, f"{_IN}: it has taken every term that helps.", richer
    return HEALTHY, f"The list is healthy, in that {_INTERIOR}, but it could do better.", different


def _without_skill(signs: Signs) -> tuple[str, str, str]:
    ends, advice = signs.ends, f"{_DIFFERENT[signs.method]} {_MORE_DATA}"
    if signs.method == "auto":  # it gives up by shrinking its terms, not by dropping them
        return BAILING_OUT, f"{_OUT}: it finds little that carries over.", advice
    if ends.small > 0.5:
        return BAILING_OUT, f"{_OUT}: {_picks(ends.small, 'smallest')}.", advice
    if ends.large > 0.5 and signs.long_list:
        reason = f"The list is bailing in: {_picks(ends.large, 'largest')}, to no gain."
        return BAILING_IN, reason, f"Try a shorter list. {_MORE_DATA}"
    return UNPREDICTABLE, "Little that the list finds in some rows holds in others.", advice


def _with_skill(signs: Signs) -> tuple[str, str, str]:
    """With no pattern left, a model at an end of its list can be simply right."""
    ends = signs.ends
    if signs.method == "auto":
        return HEALTHY, "The list is healthy: its errors show no pattern that it missed.", ""
    # Using every column is natural for subsets, but using every term of a long series is not.
    if ends.large > 0.5 and signs.long_list and signs.method != "subsets":
        reason = f"{_IN}: {_picks(ends.large, 'largest')}."
        return BAILING_IN, reason, _RICHER[signs.method]
    why = _INTERIOR
    if max(ends.tiny, ends.large) > 0.5:
        why = "a small model is enough" if ends.tiny > 0.5 else "its largest models are enough"
    return HEALTHY, f"The list is healthy: {why}, and its errors show no pattern.", ""


def _picks(share: float, end: str) -> str:
    return f"{share:.0%} of its predictions come from its {end} models"


def percent(share: float) -> str:
    """A share that is never rounded up to the whole."""
    return "over 99.9%" if share > 0.999 else f"{share:.1%}" if share > 0.99 else f"{share:.0%}"


def short_number(value: float) -> str:
    """A size to three significant digits."""
    return f"{value:,.0f}" if 1e2 <= value < 1e9 else f"{value:#.3g}"
