"""modelist demo"""

from dataclasses import replace

import modelist
from modelist.cli.options import Jobs, Json, Seed
from modelist.cli.output import show, tell

_METHODS = ["auto", "nested"]
_RULES = {
    "bma": "Bayesian model average",
    "pwm": "posterior weighted median",
    "l1_bma": "median of the predictive mixture",
    "stacking": "best blend on held-out rows",
    "median_stacking": "the same, by median error",
    "bb": "Barbieri and Berger's median model",
    "aicma": "average by AIC",
    "best": "best single model",
    "mean": "plain mean, without weights",
    "fpwm": "plain median, without weights",
    "mid": "median of weight × prediction: near 0 by design",
}


def demo(as_json: Json = False, seed: Seed = 0, jobs: Jobs = -1) -> None:
    """Predict the strength of concrete, and show how well."""
    tell("Cross-validating two methods on the Concrete data.")  # before the wait for the imports

    from modelist.assess.comparison import MEAN, rule_table
    from modelist.cli.compiling import announcing_compilation
    from modelist.data.datasets import CONCRETE_CREDIT

    X, y = modelist.load_concrete()
    with announcing_compilation():
        result = modelist.compare(X, y, _METHODS, rules=_RULES, random_state=seed, n_jobs=jobs)
    own = result.table[result.table["own_rule"]].set_index("estimator")
    answer = (
        "From seven ingredients and the age, the default method ('auto') predicts mixes that it "
        f"has not seen with an RMSE of {own.rmse['auto']:.2f} MPa, where guessing the mean errs by "
        f"{own.rmse[MEAN]:.1f}. Its 90% intervals hold {own.coverage['auto']:.0%} of the strengths."
    )
    title = rule_table(result.measure)
    rules = result.tables[title].reindex(list(_RULES)).assign(meaning=list(_RULES.values()))
    notes = [
        "Each method finds a list of models, and a rule combines them. 'nested' is the list of "
        "Clarke, Clarke and Yu (2013). A blank is a rule that has no meaning for 'auto'.",
        f"Data: {CONCRETE_CREDIT}, in {result.facts['Method']}.",
        "Now try a table of your own: modelist fit DATA --target COL --report report.html",
    ]
    shown = replace(
        result,
        title=f"The compressive strength of {len(X):,} concrete samples",
        headlines=[answer],
        facts={},
        tables=result.tables | {title: rules},
        notes=[result.sentence, *result.notes, *notes],
    )
    show(shown, as_json)
