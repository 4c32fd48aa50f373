"""The default estimators on real tables of classes, counts and groups, against the best peer."""

import json
import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.accuracy import cross_validate
from benchmarks.default import bart_seconds, indicators
from benchmarks.timing import cpu_seconds, report
from modelist import ModelListClassifier, ModelListRegressor

OPTIONS = {"random_state": 0, "n_jobs": 1}


def classes(suite, entry):
    X, y = suite["load_classes"](entry)
    found, seen = [], []
    for train, test in suite["splits"](len(y)):
        model = ModelListClassifier(**OPTIONS).fit(X.iloc[train], y[train])
        found.append(np.zeros((len(test), y.max() + 1)))
        found[-1][:, model.classes_] = model.predict_proba(X.iloc[test])
        seen.append(y[test])
    return suite["class_scores"](np.concatenate(found), np.concatenate(seen))


def counts(suite, entry):
    X, y = suite["load"](entry)
    X, rows = X.assign(exposure=suite["exposure"](entry)), []
    for train, test in suite["splits"](len(y)):
        model = ModelListRegressor(family="negative_binomial", exposure="exposure", **OPTIONS)
        law = model.fit(X.iloc[train], y[train]).predict_distribution(X.iloc[test])
        rows.append(np.column_stack((y[test], law.mean(), -law.logpmf(y[test]))))
    seen, means, losses = np.concatenate(rows).T
    return {"root_deviance": suite["root_deviance"](means, seen), "log_loss": losses.mean()}


def groups(suite, entry, task):
    (X, y), group = suite["load"](entry), suite["groups"](entry)
    splits = suite["splits"](len(y)) if task == "new_rows" else suite["group_splits"](group)
    found = cross_validate(X.assign(declared=group), y, splits, random_effect="declared")
    return {"rmse": found["rmse"], "interval_score90": found["interval_score"]}, found["coverage"]


def print_ratios(title, scores, peers):
    table = pd.DataFrame(scores).T
    ratios = table / peers.groupby("dataset")[list(table)].min()
    print(f"{title}, over the best peer on each table:\n{ratios.round(3).to_string()}")
    print(ratios.agg([gmean, "max"]).round(3).to_string())


def classifier_speed(suite, entries):
    """On the first split of each table. dbarts takes each of several classes against the rest."""
    from catboost import CatBoostClassifier

    times = []
    for entry in entries:
        X, y = suite["load_classes"](entry)
        (train, test), numbers = suite["splits"](len(y))[0], indicators(X)
        model, start = ModelListClassifier(**OPTIONS), time.process_time()
        boosting = CatBoostClassifier(thread_count=1, verbose=False, allow_writing_files=False)
        boosting.fit(numbers[train], y[train]).predict_proba(numbers[test])
        catboost = time.process_time() - start
        table = pd.DataFrame(np.c_[numbers, y == y.max()][np.r_[train, test]])
        bart = bart_seconds(table, len(train), repeats=1) * (1 if y.max() == 1 else y.max() + 1)

        def fit(model=model, X=X, y=y, train=train, test=test):
            model.fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])

        times.append([cpu_seconds(fit, 1, warm_up=False), catboost, bart])
    ours, *theirs = gmean(times)
    for seconds, peer in zip(theirs, ("CatBoost", "dbarts"), strict=True):
        report("Fit and predict classes, geometric mean", ours, seconds, peer)


def run(shared: Path | None) -> None:
    if shared is None:
        print("Skipped: needs --shared, a folder with accuracy/classes.json and the like.")
        return
    folder = shared / "accuracy"
    suite, names = runpy.run_path(str(folder / "suite.py")), ("classes", "counts", "groups")
    entries = {name: json.loads((folder / f"{name}.json").read_text()) for name in names}
    peers = {name: pd.read_csv(folder / f"{name}_peers.csv") for name in names}
    for name, score in (("classes", classes), ("counts", counts)):
        print_ratios(name, {e["name"]: score(suite, e) for e in entries[name]}, peers[name])
    for task, theirs in peers["groups"].groupby("task"):
        found = {entry["name"]: groups(suite, entry, task) for entry in entries["groups"]}
        print_ratios(task, {name: scores for name, (scores, _) in found.items()}, theirs)
        print(f"Least coverage on a table: {min(covered for _, covered in found.values()):.1%}")
    classifier_speed(suite, entries["classes"])
