"""Put a diagnosis into the facts, tables and cautions that people read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from modelist.assess.errors import lp_error, mean_estimate
from modelist.assess.result import Diagnosis
from modelist.assess.trials import Trials

_SHOWN_COLUMNS = 10
_SHOWN_SIZES = 12
_FEW_ROWS = 30
_BIN_ROWS = 30
_UNEVEN = 2.5
_STRONG_SILHOUETTE = 0.7  # Kaufman and Rousseeuw's "strong structure"; a plain line reaches 0.63
RULE_LABELS = {"pwm": "PWM", "bb": "median model"}
LOSSES, ALONG = "Error on unseen rows", "Error along the leading columns"
CLUSTERS, CLUSTERED = "Subpopulations", "Subpopulations sought in"


def with_account(diagnosis: Diagnosis, trials: Trials, powers: list[float]) -> Diagnosis:
    """The diagnosis with its display filled in."""
    along = _error_by_column(diagnosis)
    tables = {
        LOSSES: _losses(diagnosis, trials, powers),
        "Where the predictions come from": _selection(diagnosis),
        ALONG: along,
        CLUSTERS: _clusters(diagnosis),
    }
    test = diagnosis.against_mean
    facts = {
        "Verdict": diagnosis.verdict.state,
        "Rows predicted": len(diagnosis.rows),
        "Method": trials.description,
        "Baseline": "the mean",
        "Variance explained": diagnosis.skill.value,
        f"Coverage of {100 * diagnosis.level:g}% intervals": diagnosis.coverage.value,
        "Rows closer than the mean": f"{test.wins:,} of {test.trials:,}",
        "P(usually closer than the mean)": round(test.probability, 4),
        CLUSTERED: [diagnosis.target_name, *diagnosis.clustered],
    }
    return replace(
        diagnosis,
        headlines=diagnosis.verdict.sentences,
        facts=facts,
        tables={title: table for title, table in tables.items() if len(table)},
        notes=list(_cautions(diagnosis, along)),
    )


def _losses(diagnosis: Diagnosis, trials: Trials, powers: list[float]) -> pd.DataFrame:
    plain = (diagnosis.rows["observed"] - diagnosis.rows["baseline"]).to_numpy()
    figures = {"RMSE": (*diagnosis.rmse, *diagnosis.baseline_rmse)}
    for p in powers:
        ours, theirs = (lp_error(each, p, trials.groups) for each in (diagnosis.errors, plain))
        figures[f"mean |error|^{p:g}".removesuffix("^1")] = (*ours, *theirs)
    figures["code length, bits a row"] = (*diagnosis.bits, *diagnosis.baseline_bits)
    return _table(figures, "measure", ["model", "model SE", "baseline", "baseline SE"])


def _selection(diagnosis: Diagnosis) -> pd.DataFrame:
    """The histogram, with sizes pooled into a dozen ranges if there are more."""
    shares = diagnosis.selection.rename(columns=RULE_LABELS)
    if shares.index.name == "size" and len(shares) > _SHOWN_SIZES:
        sizes = shares.index.to_numpy()
        width = int(np.ptp(sizes)) // _SHOWN_SIZES + 1
        shares = shares.groupby(sizes - (sizes - sizes[0]) % width).sum()
        shares.index = pd.Index(
            [f"{low} to {low + width - 1}" for low in shares.index], name="size"
        )
    return shares.round(3)


def _error_by_column(diagnosis: Diagnosis) -> pd.DataFrame:
    """The RMSE in the best and the worst part of each column, among parts with enough rows."""
    bins = int(np.clip(len(diagnosis.rows) // _BIN_ROWS, 2, 5))
    found = {}
    for name, size in diagnosis.influence.head(_SHOWN_COLUMNS).items():
        parts = diagnosis.error_along(str(name), bins)
        rmse = parts["rmse"][parts["rows"] >= 2 / 3 * _BIN_ROWS]
        found[name] = (size, rmse.min(), rmse.max())
    return _table(found, "column", ["influence", "least RMSE", "greatest RMSE"])


def unevenness(along: pd.DataFrame) -> pd.Series:
    """The greatest RMSE over the least, for each column that has both."""
    return (along["greatest RMSE"] / along["least RMSE"]).replace(np.inf, np.nan).dropna()


def _clusters(diagnosis: Diagnosis) -> pd.DataFrame:
    found = {
        criterion: (each.n_clusters, each.scores.get(each.n_clusters, np.nan), each.p_value)
        for criterion, each in diagnosis.clusterings.items()
    }
    return _table(found, "criterion", ["clusters", "score", "Duda-Hart p"])


def _table(rows: Mapping[Any, tuple[float, ...]], index: str, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index), columns)


def _cautions(diagnosis: Diagnosis, along: pd.DataFrame) -> Iterator[str]:
    n_rows, level, coverage = len(diagnosis.rows), diagnosis.level, diagnosis.coverage
    if n_rows < _FEW_ROWS:
        yield f"Only {n_rows} rows were predicted, so every figure here is rough."
    if diagnosis.skill.value > 1 - 1e-8 or not diagnosis.errors.any():  # the fit is exact
        return
    chance = np.fmax(coverage.se, np.sqrt(level * (1 - level) / n_rows))
    if abs(coverage.value - level) > max(2.5 * chance, 0.03):
        fault = "narrow" if coverage.value < level else "wide"
        yield (
            f"The {100 * level:g}% intervals are too {fault}: "
            f"they held {coverage.value:.0%} of the unseen targets."
        )
    yield from _error_cautions(diagnosis, along)
    groups = diagnosis.clusterings["silhouette"]
    strong = groups.scores.get(groups.n_clusters, 0) > _STRONG_SILHOUETTE
    if strong and diagnosis.verdict.state != "healthy":
        yield (
            f"The rows fall into {groups.n_clusters} distinct clusters, the smallest with "
            f"{np.bincount(groups.labels).min():,} of them. If those are different populations, "
            "add a column that tells them apart, or fit each by itself."
        )


def _error_cautions(diagnosis: Diagnosis, along: pd.DataFrame) -> Iterator[str]:
    errors = diagnosis.errors
    worst = int(np.abs(errors).argmax())
    share = errors[worst] ** 2 / (errors @ errors)
    ratios = unevenness(along)
    if len(errors) >= _FEW_ROWS and share > 0.4:
        yield (
            f"One row, number {diagnosis.rows.index[worst]:,} counting from 0, makes {share:.0%} "
            "of the squared error. Check it, and read the mean |error| rather than the RMSE."
        )
    elif len(ratios) and ratios.max() > _UNEVEN:
        yield (
            f"The error is uneven: its RMSE is {ratios.max():.1f} times as large in one part of "
            f"{ratios.idxmax()!r} as in another."
        )
    bias = mean_estimate(errors)
    if abs(bias.value) > max(3 * bias.se, 0.3 * diagnosis.rmse.value):
        side = "low" if bias.value > 0 else "high"
        yield f"Predictions of the unseen rows ran {side}, by {abs(bias.value):.3g} on average."
