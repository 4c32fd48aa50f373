"""The default estimator on 24 real tables, against the best peer on each."""

import json
import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from modelist import ModelListRegressor

LEVEL = 0.9


def interval_scores(limits, seen):
    """Whether each interval holds its value, and its width plus the charge for a miss."""
    lower, upper = limits.T
    outside = np.maximum(lower - seen, 0) + np.maximum(seen - upper, 0)
    return outside == 0, upper - lower + 2 / (1 - LEVEL) * outside


def cross_validate(X, y, splits, **options):
    """RMSE, coverage and interval score pooled over the splits, and CPU seconds for one."""
    rows, start = [], time.process_time()
    for train, test in splits:
        model = ModelListRegressor(random_state=0, n_jobs=1, **options).fit(X.iloc[train], y[train])
        interval = model.predict_interval(X.iloc[test], LEVEL)
        rows.append(np.column_stack((y[test], model.predict(X.iloc[test]), interval)))
    found = np.concatenate(rows)
    covered, scores = interval_scores(found[:, 2:], found[:, 0])
    return {
        "rmse": np.sqrt(np.mean((found[:, 0] - found[:, 1]) ** 2)),
        "coverage": covered.mean(),
        "interval_score": scores.mean(),
        "seconds": (time.process_time() - start) / len(splits),
    }


def run(shared: Path | None) -> None:
    if shared is None:
        print("Skipped: needs --shared, a folder with accuracy/open.json, suite.py and peers.csv.")
        return
    folder = shared / "accuracy"
    suite, peers = runpy.run_path(str(folder / "suite.py")), pd.read_csv(folder / "peers.csv")
    scores = {}
    for entry in json.loads((folder / "open.json").read_text()):
        X, y = suite["load"](entry)
        scores[entry["name"]] = cross_validate(X, y, suite["splits"](len(y)))
    table = pd.DataFrame(scores).T
    best = peers.loc[peers.groupby("dataset").rmse.idxmin()].set_index("dataset")
    table["best peer"], table["ratio"] = best.peer, table.rmse / best.rmse
    bart = peers[peers.peer == "bart"].set_index("dataset")
    table["score / BART"] = table.pop("interval_score") / bart.interval_score90
    print(table.sort_values("ratio").to_string(float_format="{:.3f}".format))
    ratios = peers.rmse / peers.dataset.map(best.rmse)
    print(ratios.groupby(peers.peer).agg([gmean, "max"]).round(2).to_string())
    print(f"RMSE over the best peer's: {gmean(table.ratio):.3f}, worst {table.ratio.max():.3f}")
    print(f"Coverage of 90% intervals: {table.coverage.mean():.1%}")
    print(f"Interval score over BART's: {gmean(table['score / BART']):.3f}")
