import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from modelist.studies import nested, real, simulation

ONE_CELL = "study nested --function log --basis fourier"


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def test_the_default_writes_only_the_papers_21_cells(cli):
    shown = cli("study nested --replicates 4").out
    table = pd.read_csv("study/fpe.csv")
    assert names("study") == {"fpe.csv"}
    assert list(table) == ["function", "basis", "rule", "fpe", "se"]
    assert len(table) == 21 * 6
    assert shown.count("fourier") == 7  # every cell is shown, with the rules across
    assert f"{table.fpe.iloc[-1]:.4g}" in shown.splitlines()[-3]


def test_options_add_rules_settings_and_figures(cli):
    options = "--n 30 --a 3 --p 2 --rule all --bags 2 --default-estimator --figures --json"
    printed = json.loads(cli(f"{ONE_CELL} --replicates 2 {options}").out)
    table = pd.read_csv("study/fpe.csv")
    assert {"mid", "median_stacking", "bagged_pwm", "default"} < set(table.rule)
    assert [row["fpe"] for row in printed["tables"]["fpe"]] == pytest.approx(table.fpe, rel=1e-5)
    assert {"curves.png", "selection_n30_a3_noise1.png", "sign_tests.csv"} < names("study")


def test_a_stopped_command_resumes_with_the_same_result(cli, monkeypatch):
    cli(f"{ONE_CELL} --replicates 1200 --out whole")
    done = []

    def stopping_once(batch):
        done.append(batch.index)
        if done == [0, 1]:
            raise KeyboardInterrupt
        return simulation.simulate(batch)

    monkeypatch.setattr(nested, "simulate", stopping_once)
    cli(f"{ONE_CELL} --replicates 1200", code=130)
    assert names("study") == {".checkpoints"}
    cli(f"{ONE_CELL} --replicates 1200")
    assert done == [0, 1, 1, 2]
    assert names("study") == {"fpe.csv"}
    assert Path("study/fpe.csv").read_text() == Path("whole/fpe.csv").read_text()


@pytest.fixture
def fires(cli):
    """A table in the form of the UCI file, whose area depends on the temperature alone."""
    rng = np.random.default_rng(0)
    numbers = ["X", "Y", "FFMC", "DMC", "DC", "ISI", "temp", "RH", "wind", "rain"]
    table = pd.DataFrame(rng.uniform(0, 2, (517, 10)).round(2), columns=numbers)
    table["month"], table["day"] = rng.choice(["mar", "aug"], 517), rng.choice(["mon", "sun"], 517)
    table["area"] = np.expm1(2 * table["temp"] + rng.uniform(0, 0.1, 517))
    table.to_csv("forestfires.csv", index=False)
    return table


def test_fires_sets_the_papers_protocol_beside_the_defaults(cli, fires, monkeypatch):
    study = real._study
    monkeypatch.setattr(  # only the first n of each basis
        real, "_study", lambda *given: study(*given[:4], given[4][::3], *given[5:])
    )
    cli("study fires forestfires.csv --replicates 3")
    errors = pd.read_csv("study/fires.csv").query("p == 1").set_index(["basis", "rule"]).fpe
    assert max(errors["polynomial", "bma"], errors["auto", "bma"], errors["auto", "default"]) < 0.1
    shares = pd.read_csv("study/fires_selection.csv").groupby(["basis", "rule"]).share.sum()
    assert shares.to_numpy() == pytest.approx(np.ones(8), abs=1e-4)
    assert {"fires_selection.png", "fires_clusters.png", "fires_clusters.csv"} < names("study")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fires", "archive.ics.uci.edu"),
        ("fires absent.csv", "does not exist"),
        ("fires short.csv", "not the 517 complete fires"),
        ("fires narrow.csv", "lacks the column 'wind'"),
        ("nested --function dopler", "'doppler'"),
        ("nested --replicates 1", "replicates"),
        ("nested --jobs 0", "jobs"),
        ("concrete --out short.csv", "must be a folder"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(cli, fires, line, message):
    fires.head(100).to_csv("short.csv", index=False)
    fires.drop(columns="wind").to_csv("narrow.csv", index=False)
    assert message in cli(f"study {line}", code=2).err
    assert not Path("study").exists()
