"""Put a diagnosis into the facts, tables and cautions that people read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from modelist.assess.errors import lp_error
from modelist.assess.outcomes import SCORE_LABELS, Classes
from modelist.assess.performance import Performance
from modelist.assess.verdict import short_number
from modelist.common.errors import quoted

if TYPE_CHECKING:
    from modelist.assess.diagnosis import Diagnosis

_SHOWN_COLUMNS = 10
_SHOWN_SIZES = 12
_SHOWN_CLASSES = 10
_FEW_ROWS = 30
_UNEVEN = 2.5
_STRONG_SILHOUETTE = 0.7  # Kaufman and Rousseeuw's "strong structure"; a plain line reaches 0.63
RULE_LABELS = {"pwm": "PWM", "bb": "median model"}
LOSSES, UNITS = "Error on unseen rows", "New and known units"
ALONG, CONFUSION = "Error along the leading columns", "Observed classes, by the class predicted"
PAPER, SELECTION = "The paper's diagnostics", "Where the predictions come from"
CLUSTERS = "Subpopulations"


def with_account(
    diagnosis: "Diagnosis", calibration_fault: str, powers: list[float]
) -> "Diagnosis":
    """The diagnosis with its display filled in."""
    tables = {
        UNITS: _units(diagnosis),
        LOSSES: _losses(diagnosis, powers),
        CONFUSION: _confusion(diagnosis),
        ALONG: _error_by_column(diagnosis),
        PAPER: _paper(diagnosis),
        SELECTION: _selection(diagnosis),
        CLUSTERS: _clusters(diagnosis),
    }
    facts = {
        "Verdict": diagnosis.verdict.label,
        "Rows predicted": len(diagnosis.rows),
        "Method": diagnosis.method,
        "Baseline": diagnosis.outcomes.baseline_name,
        **_headline_figures(diagnosis),
    }
    notes = [*_cautions(diagnosis, tables[ALONG]), *filter(None, [calibration_fault])]
    accuracy, *reasons = diagnosis.verdict.sentences
    return replace(
        diagnosis,
        headlines=list(filter(None, [accuracy, unit_meaning(diagnosis), *reasons])),
        facts=facts,
        tables={title: table for title, table in tables.items() if len(table)},
        notes=notes,
    )


def unit_meaning(diagnosis: "Diagnosis") -> str:
    """What a unit is, if nobody declared one."""
    if not diagnosis.shared_columns:
        return ""
    return (
        f"A unit is a set of rows with the same {quoted(diagnosis.shared_columns, 8)}, such as one "
        f"subject or batch; {len(np.unique(diagnosis.units)):,} were found."
    )


def _headline_figures(performance: Performance) -> dict[str, float]:
    figures = {performance.outcomes.skill_name: performance.skill.value}
    if not np.isnan(coverage := performance.coverage.value):
        figures[f"Coverage of {100 * performance.level:g}% intervals"] = coverage
    return figures


def _units(diagnosis: "Diagnosis") -> pd.DataFrame:
    new, known, measure = diagnosis.new_units, diagnosis.known_units, diagnosis.outcomes.measure
    if not (new and known):
        return pd.DataFrame()
    settings = {f"a new {diagnosis.unit}": new, f"a new row of a known {diagnosis.unit}": known}
    rows = [
        {
            "for": name,
            "rows": len(each.units),
            SCORE_LABELS[measure]: each.scores[measure].value,
            "baseline": each.baseline_scores[measure].value,
            **{label.lower(): round(value, 3) for label, value in _headline_figures(each).items()},
        }
        for name, each in settings.items()
    ]
    return pd.DataFrame(rows).set_index("for")


def _losses(diagnosis: "Diagnosis", powers: list[float]) -> pd.DataFrame:
    figures = {
        SCORE_LABELS[name]: (*score, *diagnosis.baseline_scores[name])
        for name, score in diagnosis.scores.items()
    }
    for p in powers if diagnosis.outcomes.continuous else ():
        ours, theirs = (
            lp_error(errors, p, diagnosis.units, diagnosis.outcomes.weights)
            for errors in (diagnosis.errors, diagnosis.baseline_errors)
        )
        figures[f"mean |error|^{p:g}".removesuffix("^1")] = (*ours, *theirs)
    table = _table(figures, "measure", ["model", "model SE", "baseline", "baseline SE"])
    return table.dropna(subset="model").dropna(axis=1, how="all")


def _confusion(diagnosis: "Diagnosis") -> pd.DataFrame:
    outcomes = diagnosis.outcomes
    if not isinstance(outcomes, Classes) or len(outcomes.labels) > _SHOWN_CLASSES:
        return pd.DataFrame()
    chosen = np.eye(len(outcomes.labels))[diagnosis.forecasts["predicted"].argmax(axis=1)]
    observed = pd.Index([str(label) for label in outcomes.labels], name="observed")
    counts = (outcomes.indicators.T @ chosen).astype(int)
    return pd.DataFrame(counts, observed, [f"predicted {label}" for label in observed])


def _error_by_column(diagnosis: "Diagnosis") -> pd.DataFrame:
    """The best and the worst part of each column that has two parts to compare."""
    if isinstance(diagnosis.outcomes, Classes):
        return pd.DataFrame()
    found = {}
    for name in diagnosis.effects.index[:_SHOWN_COLUMNS]:
        is_group = name == diagnosis.encoded.schema.random_effect
        if not is_group and len(parts := diagnosis.parts(name)) > 1:
            rmse, coverage = parts["rmse"], parts["coverage"].round(2)
            effect = round(diagnosis.effects[name], 3)
            found[name] = (effect, rmse.min(), rmse.max(), coverage.min(), coverage.max())
    labels = ["effect", "least RMSE", "greatest RMSE", "least coverage", "greatest coverage"]
    return _table(found, "column", labels)


def most_uneven(along: pd.DataFrame) -> str | None:
    """The column whose parts differ most in their RMSE, if by more than chance is likely to."""
    ratios = (along["greatest RMSE"] / along["least RMSE"]).replace(np.inf, np.nan).dropna()
    return str(ratios.idxmax()) if len(ratios) and ratios.max() > _UNEVEN else None


def _paper(diagnosis: "Diagnosis") -> pd.DataFrame:
    test = diagnosis.against_mean
    figures = {
        "state of the list": diagnosis.verdict.paper,
        "code length, bits a row": (
            f"{diagnosis.bits.value:.3g}, against {diagnosis.baseline_bits.value:.3g} for the "
            "baseline"
        ),
        "sign test": f"closer than the baseline in {test.wins:,} of {test.trials:,} rows",
        "P(usually closer)": f"{test.probability:.4f}",
    }
    return pd.Series(figures, name="finding").rename_axis("diagnostic").to_frame()


def _selection(diagnosis: "Diagnosis") -> pd.DataFrame:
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


def _clusters(diagnosis: "Diagnosis") -> pd.DataFrame:
    found = {
        criterion: (each.n_clusters, each.scores.get(each.n_clusters, np.nan), each.p_value)
        for criterion, each in diagnosis.clusterings.items()
    }
    table = _table(found, "criterion", ["clusters", "score", "Duda-Hart p"])
    return table.dropna(axis=1, how="all")


def _table(rows: Mapping[Any, tuple[float, ...]], index: str, columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index), columns)


def _cautions(diagnosis: "Diagnosis", along: pd.DataFrame) -> Iterator[str]:
    n_rows, n_units = len(diagnosis.rows), len(np.unique(diagnosis.units))
    if n_rows < _FEW_ROWS:
        yield f"Only {n_rows} rows were predicted, so every figure here is rough."
    elif diagnosis.unit and n_units < _FEW_ROWS:
        yield f"The figures for a new {diagnosis.unit} rest on only {n_units}, so they are rough."
    if diagnosis.exact or isinstance(diagnosis.outcomes, Classes):
        return
    level, coverage = diagnosis.level, diagnosis.coverage
    promised = diagnosis.average(diagnosis.forecasts["promised"]).value
    chance = np.fmax(coverage.se, np.sqrt(level * (1 - level) / n_rows))
    excess = max(level - coverage.value, coverage.value - promised)
    if excess > max(2.5 * chance, 0.03) and not diagnosis.miscoverage:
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


def _error_cautions(diagnosis: "Diagnosis", along: pd.DataFrame) -> Iterator[str]:
    losses = diagnosis.outcomes.weights * diagnosis.losses
    worst = int(losses.argmax())
    plain = diagnosis.outcomes.continuous  # a count's error grows with it by nature
    if len(losses) >= _FEW_ROWS and (share := losses[worst] / losses.sum()) > 0.4:
        yield (
            f"One row, number {diagnosis.rows.index[worst]:,} counting from 0, makes {share:.0%} "
            "of the error. Check it, and read the mean |error|, which it sways less."
        )
    elif plain and (name := most_uneven(along)) and not diagnosis.miscoverage:
        least, greatest = along["least RMSE"][name], along["greatest RMSE"][name]
        yield (
            f"The error is uneven: its RMSE is {short_number(least)} in one part of {name!r}, and "
            f"{short_number(greatest)} in another."
        )
    bias = diagnosis.average(diagnosis.errors)
    if abs(bias.value) > max(3 * bias.se, 0.3 * diagnosis.rmse.value):
        side = "low" if bias.value > 0 else "high"
        yield f"Predictions of the unseen rows ran {side}, by {abs(bias.value):.3g} on average."
