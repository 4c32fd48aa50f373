"""How a stream has done, on batches that it predicted before it learnt them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from modelist.report import style
from modelist.report.plots.lists import offered
from modelist.report.style import MAIN, MUTED, SECOND


def error_by_tau(model: Any, *, ax: Axes | None = None) -> Axes:
    """The recent error under each threshold that the stream follows, with the leader marked."""
    followed = offered(model, "thresholds_", "SequentialRegressor").sort_values("tau")
    ax = style.tidy(ax, "threshold τ", "recent RMSE")
    rmse, leader = np.sqrt(followed["error"].to_numpy()), followed["weight"].argmax()
    ax.plot(followed["tau"], rmse, "o-", color=MAIN, ms=5)
    ax.plot(model.tau_, rmse[leader], "o", color=SECOND, ms=10, label="greatest weight")
    ax.locator_params(axis="x", nbins=5)
    style.legend(ax)
    return ax


def error_over_time(model: Any, *, ax: Axes | None = None) -> Axes:
    """The error on each of the last 1,000 batches, and its running average."""
    history = offered(model, "history_", "SequentialRegressor").dropna(subset="error")
    ax = style.tidy(ax, "rows seen", "RMSE of the next batch")
    window = max(len(history) // 10, 3)
    running = history["error"].rolling(window, min_periods=1, center=True).mean()
    style.dots(ax, history["rows"], np.sqrt(history["error"].to_numpy()), MUTED, "one batch")
    ax.plot(history["rows"], np.sqrt(running), color=MAIN, lw=2, label=f"average of {window}")
    ax.set_ylim(bottom=0)
    ax.locator_params(axis="x", nbins=5)
    style.legend(ax)
    return ax
