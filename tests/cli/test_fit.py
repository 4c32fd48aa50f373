import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import modelist

FIT = "fit trial.csv --target yield"
QUICK = f"{FIT} --method subsets"


@pytest.mark.parametrize(
    ("method", "estimator"),
    [
        ("", "ModelListRegressor"),
        ("--method nested", "NestedRegressor"),
        ("--method subsets", "SubsetRegressor"),
        ("--method sequential", "SequentialRegressor"),
    ],
)
def test_the_command_fits_what_the_library_would(method, estimator, cli, trial):
    fitted = cli(f"{FIT} --factor plot --out m {method}")
    X = trial.drop(columns="yield")
    expected = getattr(modelist, estimator)(random_state=0).fit(X, trial["yield"]).predict(X)
    np.testing.assert_allclose(cli("predict m trial.csv").frame["prediction"], expected, atol=1e-9)
    assert fitted.out.startswith(estimator)
    assert cli("summary m").out == fitted.out
    assert ("holds 60 of your rows" in fitted.err) == ("sequential" in method)


def test_it_says_how_it_read_the_table(cli, trial):
    trial.loc[:2, "yield"] = np.nan
    Path("trial.csv").write_text("Spring trial\n" + trial.to_csv(sep=";", decimal=","))
    fitted = cli("fit trial.csv --method subsets --drop PLOT --json --target", " Yield")
    for part in ["60 rows", "semicolon", "line 2", "column 1", "Dates: 'day'", "Dropped 3 rows"]:
        assert part in fitted.err
    facts = json.loads(fitted.out)["facts"]
    assert (facts["Rows"], facts["Target"], facts["Columns used"]) == (57, "yield", "3 of 3")


def test_every_format_gives_the_same_fit(cli, trial):
    trial.to_excel("trial.xlsx", startrow=2, startcol=1, sheet_name="Plots")
    trial.to_parquet("trial.parquet")
    options = "--target yield --method subsets --factor plot --json"
    clean = cli(f"fit trial.csv {options}").out
    assert cli(f"fit trial.xlsx --sheet plots {options}").out == clean
    assert cli(f"fit trial.parquet {options}").out == clean
    assert cli(f"fit - {options}", stdin=trial.to_csv(sep="\t")).out == clean


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "nested --basis sine --n-terms 5 --noise-sd 2",
            {"basis": "sine", "n_terms": 5, "noise_sd": 2},
        ),
        ("nested --rule pwm --seed 3 --prior-exponent -3", {"rule": "pwm", "random_state": 3}),
        ("subsets --evidence g --g 9 --max-size 2", {"evidence": "g", "g": 9, "max_size": 2}),
        (
            "subsets --always dose --together plot,day",
            {"always": ["dose"], "groups": [["plot", "day"]]},
        ),
        ("subsets --interaction dose:region", {"interactions": [["dose", "region"]]}),
        ("subsets --interaction all --degree 2", {"interactions": "all", "degree": 2}),
        ("subsets --prior-inclusion 0.2", {"model_prior": modelist.Bernoulli(0.2)}),
        ("sequential --tau 1.5 --sample-size 50 --batch-size 30", {"tau": 1.5, "sample_size": 50}),
        ("auto --effort 0.5", {"effort": 0.5}),
    ],
)
def test_settings_reach_the_estimator(options, expected, cli, trial):
    cli(f"{FIT} --out m --method {options}")
    parameters = modelist.load("m").get_params()
    assert {name: repr(parameters[name]).removesuffix(".0") for name in expected} == {
        name: repr(value) for name, value in expected.items()
    }


def test_a_diagnosis_can_follow_groups(cli, trial):
    shown = cli(f"{FIT} --method nested --group plot").out
    assert "3 of 3" in shown
    assert "whole groups" in shown


def test_a_report_and_a_diagnosis(cli, trial):
    result = json.loads(cli(f"{QUICK} --report report.html --json").out)
    assert result["diagnosis"]["headlines"]
    assert "trial.csv" in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit absent.csv --target y", "'absent.csv': no such file"),
        ("fit trial.csv --target yeild", "Did you mean 'yield'?"),
        ("fit trial.csv --target day", "no numbers at all"),
        (f"{FIT} --drop yield", "--drop"),
        (f"{FIT} --drop dose --drop plot --drop region --drop day", "no column to predict"),
        (f"{FIT} --method nest", "'nested'"),
        (f"{QUICK} --rule median", "'pwm'"),
        (f"{QUICK} --tau 1", "--tau does not apply"),
        (f"{QUICK} --prior-inclusion 0.2 --model-prior uniform", "leave out --model-prior"),
        (f"{QUICK} --seed -1", "-1"),
        (f"{QUICK} --report absent/r.html", "folder does not exist"),
        (f"{QUICK} --report .", "name of a file"),
        (f"{QUICK} --report m", "two outputs"),
        (f"{QUICK} --report ./trial.csv", "is an input"),
    ],
)
def test_bad_input_gets_one_message_and_no_file(line, message, cli, trial):
    failed = cli(f"{line} --out m", code=2)
    assert (failed.out, failed.err.count("\n")) == ("", 1)
    assert message in failed.err
    assert os.listdir() == ["trial.csv"]


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_the_input_is_safe_under_another_name(link, cli, trial):
    link("trial.csv", "other")
    assert "is an input" in cli(f"{QUICK} --out other", code=2).err
    assert len(pd.read_csv("trial.csv")) == 60


def test_names_stay_text_in_the_terminal(cli, trial):
    names = {"dose": "[red]x", "plot": "\x1b[2Jclear", "region": "$a_b$"}
    trial.rename(columns=names).to_csv("trial.csv", index=False)
    fitted = cli(QUICK)
    for shown in (fitted.out, fitted.err):
        assert "[red]x" in shown
        assert "$a_b$" in shown
        assert "\x1b" not in shown


def test_a_model_does_not_replace_another_table(cli, trial):
    trial.to_csv("keep.csv")
    assert "name of a table" in cli("fit trial.csv --target y --out keep.csv", code=2).err
    assert len(pd.read_csv("keep.csv")) == len(trial)
