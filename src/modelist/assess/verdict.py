"""Judge a model in plain words, say what to try next, and name the state as the paper does."""

from collections.abc import Collection
from dataclasses import dataclass

from modelist.assess.errors import median_share
from modelist.assess.outcomes import SCORE_LABELS
from modelist.assess.patterns import Pattern
from modelist.assess.performance import Performance
from modelist.assess.selection import BAILING_IN, BAILING_OUT, HEALTHY, Picks
from modelist.common.errors import quoted

UNPREDICTABLE, MISCALIBRATED = "hardly predictable", "miscalibrated"
LEAST_SKILL = 0.05
_LONG_LIST = 8
_LABELS = {
    HEALTHY: "healthy",
    BAILING_IN: "misses some detail",
    BAILING_OUT: "misses most of the signal",
    UNPREDICTABLE: "hardly predictable",
    MISCALIBRATED: "misjudges its uncertainty",
}
_PAPER_TERMS = {
    HEALTHY: HEALTHY,
    BAILING_IN: "bailing in (running out of terms)",
    BAILING_OUT: "bailing out (giving up on the signal)",
}
# Advice names only the options that the estimator has.
_LONGER = {"n_terms": "a larger n_terms", "max_atoms": "a larger max_atoms"}
_OTHER_TERMS = {
    "interactions": "curves and products as candidates (degree, interactions)",
    "tau": "a larger tau or another basis",
    "n_terms": "another basis",
    "effort": "a larger effort, or a column that captures what is missed",
}
_MORE_DATA = "More rows, less noise or other columns may be needed."


@dataclass(frozen=True)
class Verdict:
    """A judgement of a model.

    `state` is "healthy", "miscalibrated", "bailing out", "bailing in" or "hardly predictable".
    `label` says that plainly, and `paper` explains it in the paper's terms.
    """

    state: str
    label: str
    predictable: bool
    accuracy: str
    reason: str
    advice: str
    paper: str

    @property
    def sentences(self) -> list[str]:
        return [sentence for sentence in (self.accuracy, self.reason, self.advice) if sentence]

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


@dataclass(frozen=True)
class Symptoms:
    """What a verdict rests on. `known` is for new rows of known units, if `unit` names any."""

    unseen: Performance
    known: Performance | None
    unit: str | None
    picks: Picks
    pattern: Pattern | None
    options: Collection[str]
    """The estimator's parameters."""

    def verdict(self) -> Verdict:
        predictable = beats_baseline(self.unseen) or self._median_share < 0.5
        state, why = self._state(predictable)
        reason, advice = self._explain(state, predictable)
        if state == HEALTHY and (fault := self.calibration_fault()):
            reason = f"{reason} {fault}" if self.pattern else fault
            state, advice = MISCALIBRATED, self._calibration_advice()
        paper = f"The list is {_PAPER_TERMS.get(state, 'neither bailing out nor in')}: {why}."
        label = _LABELS[state if predictable or self.pattern else UNPREDICTABLE]
        if state == HEALTHY and self.pattern:  # the list has room, but not the right terms
            label = _LABELS[BAILING_IN]
        accuracy = self._accuracy(predictable)
        return Verdict(state, label, predictable, accuracy, reason, advice, paper)

    @property
    def _median_share(self) -> float:
        """The median error over that of the best constant, which wild numbers cannot sway."""
        outcomes = self.unseen.outcomes
        return median_share(self.unseen.errors, outcomes.y) if outcomes.continuous else 1.0

    def _state(self, predictable: bool) -> tuple[str, str]:
        """Section 4.2 of Clarke, Clarke and Yu (2013), with the picks read beside the errors.

        With no pattern left, a model at an end of its list can be simply right.
        """
        ends, pattern, skill = self.picks.ends, self.pattern, self.unseen.skill.value
        if ends is None:
            if not predictable:  # a blend gives up by shrinking its terms, not by dropping them
                return BAILING_OUT, "it finds little that carries over"
            if pattern:
                return BAILING_IN, "it needs more detail than it has"
            return HEALTHY, "it beats the baseline, and leaves no pattern"
        # A series has a length that can run out. To use every one of some candidates is natural.
        series = any(option in self.options for option in _LONGER)
        smallest, largest = self.picks.size_range
        if pattern:
            if ends.upper > 0.5 and ends.upper >= ends.small:
                return BAILING_IN, _picks(ends.upper, "largest")
            if ends.tiny > 0.5 and series:
                return BAILING_OUT, _picks(ends.tiny, "smallest")
            if not predictable or pattern.share * (1 - skill) > skill:
                return BAILING_OUT, "it stops short, and misses more than it finds"
            if not series:
                return BAILING_IN, "it has taken every term that helps"
        elif not predictable and ends.small > 0.5:
            return BAILING_OUT, _picks(ends.small, "smallest")
        elif series and ends.large > 0.5 and largest - smallest >= _LONG_LIST:
            return BAILING_IN, _picks(ends.large, "largest")
        elif not predictable:
            return UNPREDICTABLE, "it gains little on the baseline"
        elif max(ends.tiny, ends.large) > 0.5:
            end = "smallest" if ends.tiny > 0.5 else "largest"
            return HEALTHY, f"its {end} models are enough"
        return HEALTHY, "it picks models between its smallest and its largest"

    def _explain(self, state: str, predictable: bool) -> tuple[str, str]:
        """The reason in plain words, and the advice."""
        remedies = [_OTHER_TERMS[option] for option in _OTHER_TERMS if option in self.options][:1]
        if state == BAILING_IN:
            remedies = [_LONGER[option] for option in _LONGER if option in self.options] + remedies
        advice = f"Try {', or '.join([*remedies, *self._default])}."
        if self.pattern:
            missed = "much of the signal" if state == BAILING_OUT else "some detail"
            reason = (
                f"The model misses {missed}: its errors still follow a pattern along "
                f"{quoted(self.pattern.columns)}, worth about {self.pattern.share:.0%} of their "
                "variance."
            )
            return reason, advice
        if not predictable:
            rows = f"one {self.unit} holds in another" if self.unit else "some rows holds in others"
            more = _MORE_DATA.replace("rows", "groups") if self.unit else _MORE_DATA
            others = f" Or try {self._default[0]}." if self._default else ""
            return f"Little that the model finds in {rows}.", more + others
        if state == BAILING_IN:
            return "The model uses nearly all the terms that it may, so more might help.", advice
        return "The model looks healthy: its errors show no pattern that it missed.", ""

    @property
    def _default(self) -> list[str]:
        return [] if "effort" in self.options else ["the default method"]

    def calibration_fault(self) -> str:
        """A sentence on intervals or probabilities that clearly fail, or none."""
        for where, performance in self._settings():
            intervals = f"{100 * performance.level:g}% intervals"
            if performance.overconfident:
                return f"The probabilities are too near to 0 and 1 for {where}."
            if (found := performance.miscoverage) and found.column is None:
                return (
                    f"The {intervals} are too narrow for {where}: they held {found.least:.0%} of "
                    "the targets."
                )
            if found:
                return (
                    f"The {intervals} are not right everywhere: for {where}, they held "
                    f"{found.least:.0%} of the targets in one part of {found.column!r}, and "
                    f"{found.greatest:.0%} in another."
                )
        return ""

    def _calibration_advice(self) -> str:
        if (
            self.unit
            and "random_effect" in self.options
            and self.unseen.encoded.schema.group is None
        ):
            return "If a column names the groups, give it as random_effect (--group)."
        if self._default:
            return "Try the default method, which learns how the noise varies."
        return "Allow for that, or add a column that explains the scatter."

    def _settings(self) -> list[tuple[str, Performance]]:
        new = f"a new {self.unit}" if self.unit else "rows that it had not seen"
        known = [(f"a new row of a known {self.unit}", self.known)] if self.known else []
        return [(new, self.unseen), *known]

    def _accuracy(self, predictable: bool) -> str:
        """The comparison with the baseline, which always comes first."""
        (where, unseen), *others = self._settings()
        opening = "For" if self.unit else "On"
        sentence = f"{opening} {where}, the model {self._gain(unseen)}"
        if predictable and not beats_baseline(unseen):
            sentence += (
                ", but a few large errors decide that: its median error is only "
                f"{self._median_share:.0%} of the best constant's"
            )
        elif not (predictable or self.pattern or self.unit):
            sentence += f": {unseen.target_name!r} is hardly predictable with this model"
        return " ".join([f"{sentence}.", *(f"For {w}, it {self._gain(p)}." for w, p in others)])

    def _gain(self, performance: Performance) -> str:
        outcomes, skill = performance.outcomes, performance.skill.value
        ours, theirs = (
            short_number(scores[outcomes.measure].value)
            for scores in (performance.scores, performance.baseline_scores)
        )
        figures = f"{SCORE_LABELS[outcomes.measure]} {ours}, against {theirs}"
        if not beats_baseline(performance):
            margin = "does no better" if skill <= 0.01 else "is not clearly better"
            margin = "does worse" if skill < -max(2 * performance.skill.se, LEAST_SKILL) else margin
            return f"{margin} than {outcomes.baseline_name} ({figures})"
        share = outcomes.gain.format(percent(skill), repr(performance.target_name))
        return f"{share} ({figures} for {outcomes.baseline_name})"


def beats_baseline(performance: Performance) -> bool:
    """Whether the gain is both worth having and above its standard error."""
    skill = performance.skill
    return skill.value >= LEAST_SKILL and not skill.se > skill.value


def _picks(share: float, end: str) -> str:
    return f"{share:.0%} of its predictions come from its {end} models"


def percent(share: float) -> str:
    """A share that is never rounded up to the whole."""
    return "over 99.9%" if share > 0.999 else f"{share:.1%}" if share > 0.99 else f"{share:.0%}"


def short_number(value: float) -> str:
    """A size to three significant digits."""
    return f"{value:,.0f}" if 1e2 <= value < 1e9 else f"{value:#.3g}"
