"""What a model makes of each column."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from modelist.common.arrays import Floats
from modelist.common.errors import InputError
from modelist.common.random import some_rows
from modelist.data.columns import Column, Factor
from modelist.data.rows import read_target
from modelist.data.schema import locate_column
from modelist.fitted.summary import format_value
from modelist.questions.profiles import Profile, grid_of, is_discrete
from modelist.report import style
from modelist.report.style import MAIN, MUTED, SECOND

_FEW_LEVELS = 12  # more are easier to read in the order of their effects than in their own
_COLOURS = (MAIN, SECOND, "#1b9e77", "#9e3d8f", "#4d4d4d", "#56b4e9")


def effect(
    model: Any,
    column: str | int,
    X: Any = None,
    y: Any = None,
    *,
    by: str | int | None = None,
    at: Any = None,
    level: float = 0.9,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction along one column, averaged over the rows of X, with a band for that average.

    Parameters
    ----------
    model : fitted estimator
    column : str or int
    X : array or frame, optional
        Without it the other numbers are at their medians, and the average is over the levels.
    y : array, optional
        Adds points: the curve plus each row's error.
    by : str or int, optional
        A second column. Each of its levels, or three of its values, gets a curve.
    at : dict, optional
        Values at which to hold some columns.
    level : float
        The probability that the band holds.
    label : optional
        A classifier's class. Of several, the first six get a curve each unless it or `by` is given.
    ax : Axes, optional
    """
    profile = Profile(model, X, at, label)
    place, second = _places(profile, column, by)
    described = profile.schema.columns[place]
    grid, ax = grid_of(described, 48), style.tidy(ax, described.name, _measure(profile))
    if is_discrete(described) and len(grid) > _FEW_LEVELS:
        grid = grid[np.argsort(profile.means({place: grid}, 32), kind="stable")]
    strata: dict[str | None, float] = {None: 0.0} if second is None else _strata(profile, second)
    values, nearest, errors = _errors(profile, y, place, second, np.array([*strata.values()]))
    add = np.add if model._list.family == "gaussian" else np.multiply
    labels = [label] * len(strata)
    if second is None and label is None and len(getattr(model, "classes_", ())) > 2:
        labels = list(model.labels_[: len(_COLOURS)])
        # A legend hides a name that starts with _, and two names may be cut alike.
        strata = {f" {style.plain(each, 16)}" + " " * k: 0.0 for k, each in enumerate(labels)}
        ax.set_ylabel("probability")
    for k, (name, stratum) in enumerate(strata.items()):
        profile.label = labels[k]
        settings = {place: grid} | ({} if second is None else {second: 0 * grid + stratum})
        # Each class's curve needs the lists of all the classes, so those take fewer rows.
        means, colour = profile.means(settings, 64 if len(set(labels)) > 1 else 256), _COLOURS[k]
        lower, upper = profile.band(settings, means, level)
        own, faint = nearest == k, MUTED if second is None else colour
        if is_discrete(described):
            x = np.arange(len(grid)) + 0.6 * ((k + 0.5) / len(strata) - 0.5)
            own &= np.isin(values, grid)
            spots = pd.Index(grid).get_indexer(pd.Index(values[own]))
            jitter = np.random.default_rng(0).uniform(-0.2, 0.2, len(spots)) / len(strata)
            style.dots(ax, x[spots] + jitter, add(means[spots], errors[own]), faint)
            ax.vlines(x, lower, upper, color=colour, lw=2.5)
            ax.plot(x, means, "o", color=colour, mec="white", ms=7, label=name)
        else:
            x, heights = style.along(ax, described, grid), np.interp(values[own], grid, means)
            style.dots(
                ax, style.along(ax, described, values[own]), add(heights, errors[own]), faint
            )
            ax.fill_between(x, lower, upper, color=colour, alpha=0.22, lw=0)
            ax.plot(x, means, color=colour, lw=2, label=name)
    if is_discrete(described):
        style.name_levels(ax, [_spelt(described, code) for code in grid])
    if isinstance(described, Factor) and len(grid) < len(described.levels):
        shown = f"{len(grid)} of {len(described.levels):,} levels"
        ax.set_xlabel(f"{style.plain(described.name, 24)} ({shown})")
    if model._list.family == "lognormal" and ax.get_xscale() == "log":
        style.logarithmic(ax, "y")  # so that a power law is a line
    if None not in strata:
        style.legend(ax)
    return ax


def contour(
    model: Any,
    first: str | int,
    second: str | int,
    X: Any = None,
    *,
    at: Any = None,
    label: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The prediction over two numbers, averaged as in `effect`. The points are X's rows.

    Parameters
    ----------
    model, X, at, label, ax
        As in `effect`.
    first, second : str or int
        The columns along the bottom and up the side.
    """
    profile = Profile(model, X, at, label)
    places = [place for place in _places(profile, first, second) if place is not None]
    across, up = columns = [profile.schema.columns[place] for place in places]
    for column in columns:
        if isinstance(column, Factor) or column.low == column.high:
            raise InputError(f"A contour needs numbers that vary; for {column.name!r}, use `by`.")
    x, y = np.meshgrid(*(np.interp(np.linspace(-1, 1, 24), c.rank_axis, c.knots) for c in columns))
    heights = profile.means({places[0]: x.ravel(), places[1]: y.ravel()}, 32).reshape(x.shape)
    ax = style.tidy(ax, across.name, up.name)
    filled = ax.contourf(style.along(ax, across, x), y, heights, 10, cmap="cividis")
    ax.contour(filled, colors="white", linewidths=0.4)
    ax.figure.colorbar(filled, ax=ax, label=style.plain(_measure(profile), 34))
    if profile.given is not None:
        rows = profile.given.take(some_rows(profile.given.n_rows, style.MOST_POINTS))
        x, y = rows.values[places][:, ~rows.missing[places].any(axis=0)]
        marks: dict[str, Any] = {"color": "black", "mec": "white", "mew": 0.3, "alpha": 0.6}
        ax.plot(style.along(ax, across, x), y, "o", ms=2.5 if len(y) > 100 else 5, **marks)
    if up.kind == "date":
        ax.yaxis.set_major_formatter(lambda day, _: _spelt(up, day))
    return ax


def _places(profile: Profile, first: object, second: object) -> tuple[int, int | None]:
    place = locate_column(profile.schema, first)
    other = None if second is None else locate_column(profile.schema, second)
    if place == other or {place, other} & profile.held.keys():
        raise InputError("A column that the plot runs along cannot be named a second time.")
    return place, other


def _measure(profile: Profile) -> str:
    model, name = profile.model, str(profile.model._list.target_name)
    if hasattr(model, "classes_"):
        return f"P({name} = {model.classes_[-1] if profile.label is None else profile.label})"
    size = profile.schema.exposure or profile.schema.trials
    return f"{name} for one {size}" if size and profile.given is None and not profile.size else name


def _spelt(column: Column, value: float) -> str:
    if isinstance(column, Factor):
        return column.levels[int(value)]
    if column.kind == "date":
        return str(np.datetime64(round(value), "D"))
    return format_value(bool(value) if column.kind == "boolean" else value)


def _strata(profile: Profile, place: int) -> dict[str | None, float]:
    """The commonest levels of a column, or its tenth, fiftieth and ninetieth percentiles."""
    column = profile.schema.columns[place]
    if isinstance(column, Factor):
        values = np.sort(column.commonest(len(_COLOURS)))
    elif is_discrete(column):
        values = column.knots
    else:
        shares = np.tile([0.1, 0.5, 0.9], (len(profile.schema.columns), 1))
        gaps = np.abs(profile.schema.copula.at(shares)[place] - column.knots[:, None])
        values = np.unique(column.knots[gaps.argmin(axis=0)])  # which are values of real rows
    name = style.plain(column.name, 14).lstrip("_")  # a legend hides a label that starts with _
    return {f"{name} = {style.plain(_spelt(column, v), 12)}": float(v) for v in values}


def _errors(
    profile: Profile, y: Any, place: int, second: int | None, strata: Floats
) -> tuple[Floats, Floats, Floats]:
    """Some rows' values, nearest strata and errors, which on a log scale are ratios.

    A class or a count, moved to the curve, would be a value that cannot occur, so it has none.
    """
    fitted = profile.model._list
    if profile.given is None or y is None or fitted.likelihood.discrete:
        return np.empty(0), np.empty(0), np.empty(0)
    rows = some_rows(profile.given.n_rows, style.MOST_POINTS)
    rows = rows[~profile.given.missing[place, rows]]
    table, nearest = profile.given.take(rows), np.zeros(len(rows))
    if second is not None:
        distances = np.abs(table.values[second] - strata[:, None])
        reach = 0.5 if is_discrete(profile.schema.columns[second]) else np.inf
        nearest = np.where(distances.min(axis=0) < reach, distances.argmin(axis=0), -1)
    remove = np.subtract if fitted.family == "gaussian" else np.divide
    errors = remove(read_target(y, profile.given.n_rows)[rows], profile.predict(table))
    return table.values[place], nearest, errors


def inclusion(model: Any, *, ax: Axes | None = None) -> Axes:
    """The inclusion probability of each column, or of the 20 greatest. The line marks a half."""
    used = model.inclusion_[model.fitted_list_.schema.names]
    ax = style.bars(used.round(9), "inclusion probability", ax)
    ax.axvline(0.5, color=MUTED, lw=1, ls="--")
    ax.set_xlim(0, 1)
    return ax
