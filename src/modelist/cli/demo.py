"""modelist demo"""

from dataclasses import replace

import modelist
from modelist.cli.options import Jobs, Json, Seed
from modelist.cli.output import show, tell

_METHODS = ["auto", "nested"]


def demo(as_json: Json = False, seed: Seed = 0, jobs: Jobs = -1) -> None:
    """Predict the strength of concrete, and show how well."""
    from modelist.cli.compiling import announcing_compilation
    from modelist.data.datasets import CONCRETE_CREDIT
    from modelist.fitted.rules import RULES

    X, y = modelist.load_concrete()
    tell("Fitting two methods to five folds of the Concrete data.")
    with announcing_compilation():
        comparison = modelist.compare(X, y, _METHODS, rules=RULES, random_state=seed, n_jobs=jobs)
    own = comparison.table.query("estimator == 'auto' and rule == 'bma'").iloc[0]
    answer = (
        f"From seven ingredients and the age, the default method, 'auto', predicts the strength of "
        f"mixes that it has not seen with an RMSE of {own.rmse:.2f} MPa. Its 90% intervals hold "
        f"{own.coverage:.0%} of the true strengths."
    )
    notes = [
        "'nested' is the predictor of Clarke, Clarke and Yu (2013). Their rules 'mean', 'fpwm' "
        "and 'mid' ignore or misuse the weights, and are here for contrast.",
        f"Data: {CONCRETE_CREDIT}.",
        "Now try a table of your own: modelist fit DATA --target COL --report report.html",
    ]
    title = f"The compressive strength of {len(X):,} concrete mixes"
    headlines, notes = [answer, *comparison.headlines], [*comparison.notes, *notes]
    show(replace(comparison, title=title, headlines=headlines, notes=notes), as_json)
