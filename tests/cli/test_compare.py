import json

import pytest

import modelist

COMPARE = "compare trial.csv --target yield --factor plot --method subsets --rule best --json"


@pytest.mark.parametrize(
    ("options", "dropped", "folds"),
    [
        ("--folds 3 --seed 2", [], {"folds": 3, "random_state": 2}),
        ("--group Region", ["region"], {"groups": "region"}),
        ("--time day", [], {"time": "day"}),
        ("--time dose --drop dose", ["dose"], {"time": "dose"}),
        ("--in-order", [], {"time": True}),
    ],
)
def test_the_command_compares_as_the_library_would(options, dropped, folds, cli, trial):
    trial.loc[3, "yield"] = None
    trial.to_csv("trial.csv", index=False)
    trial = trial.dropna()
    folds = {name: trial[by] if isinstance(by, str) else by for name, by in folds.items()}
    X = trial.drop(columns=["yield", *dropped])
    expected = modelist.compare(X, trial["yield"], ["subsets"], rules=["best"], **folds)
    assert json.loads(cli(f"{COMPARE} {options}").out)["headlines"] == expected.headlines


def test_one_kind_of_folds(cli, trial):
    assert "only one" in cli(f"{COMPARE} --group plot --time day", code=2).err
    assert "numbers or dates" in cli(f"{COMPARE} --time region", code=2).err


def test_the_demo(cli, monkeypatch):
    X, y = modelist.load_concrete()
    monkeypatch.setattr(modelist, "load_concrete", lambda: (X[::10], y[::10]))  # to be quick
    result = json.loads(cli("demo --json").out)
    figures = {row["estimator"]: row for row in result["tables"]["Estimators, best first"]}
    assert figures["auto"]["RMSE"] < 0.6 * figures["mean"]["RMSE"]
    assert f"{figures['auto']['RMSE']:.2f} MPa" in result["headlines"][0]
    assert len(result["tables"]["RMSE by rule"]) == 11
    assert any("Yeh" in note for note in result["notes"])
