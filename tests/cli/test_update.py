import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from modelist import SequentialRegressor, load


@pytest.fixture
def batches(cli, trial):
    trial["rain"] = np.where(trial.index < 20, np.nan, trial.index % 7)
    parts = [trial[:20], trial[20:40], trial[40:]]
    for number, part in enumerate(parts):
        part.to_csv(f"{number}.csv", index=False)
    cli("fit 0.csv --target yield --factor plot --method sequential --out m")
    return parts


def test_updates_equal_an_unbroken_stream(cli, trial, batches):
    cli("update m 1.csv")
    later = batches[2].rename(columns=str.upper).assign(unused="1,234").iloc[:, ::-1]
    assert "holds 60 of your rows" in cli("update m -", stdin=later.to_csv(sep=";")).err
    stream = SequentialRegressor(random_state=0)
    for part in batches:
        stream.update(part.drop(columns="yield"), part["yield"])
    np.testing.assert_allclose(load("m").predict(trial), stream.predict(trial))


def test_a_factor_with_one_level_so_far_stays_a_factor(cli):
    cli("fit - --target y --factor plot --method sequential --out m", stdin="plot,y\n01,2\n")
    cli("update m -", stdin="plot,y\n" + "1,2\n02,5\n" * 5)
    assert load("m").fitted_list_.schema.columns[0].levels == ("01", "02")


def test_a_bad_batch_leaves_the_model_as_it_was(cli, batches):
    before = Path("m").read_bytes()
    content = batches[1].drop(columns="yield").to_csv()
    assert "no column 'yield'" in cli("update m -", stdin=content, code=2).err
    assert Path("m").read_bytes() == before


@pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full")
@pytest.mark.parametrize(("stream", "code", "rows"), [("stdout", 2, 20), ("stderr", 0, 40)])
def test_with_a_full_disk_only_success_means_saved(stream, code, rows, cli, batches, monkeypatch):
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, stream, full)
        cli("update m 1.csv", code=code)
    assert load("m").n_rows_seen_ == rows


def test_only_a_stream_can_be_updated(cli, saved):
    assert "--method sequential" in cli("update trial.modelist trial.csv", code=2).err


def test_an_update_waits_for_another_and_loses_no_batch(batches):
    command = [sys.executable, "-m", "modelist", "update", "m", "2.csv"]
    with FileLock(".m.lock"):
        stream = load("m")
        other = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert b"Waiting" in other.stderr.readline()
        stream.update(batches[1].drop(columns="yield"), batches[1]["yield"]).save("m")
    said = other.stderr.read()
    assert (other.wait(), load("m").n_rows_seen_) == (0, 60), said


def test_an_update_takes_weights_and_tells_of_a_jump(cli, rng):
    rows = pd.DataFrame({"x": rng.random(200), "w": rng.uniform(50, 200, 200)})
    rows["y"] = rows["x"] + 3 * (rows.index >= 150) + 0.2 * rng.normal(size=200)
    early, late = (part.to_csv(index=False) for part in (rows[:100], rows[100:]))
    cli("fit - --target y --weights w --method sequential --out m", stdin=early)
    assert "pass --weights" in cli("update m -", stdin=late, code=2).err
    assert "jumped after row 150" in cli("update m - --weights w", stdin=late).err
    assert load("m").fitted_list_.count == pytest.approx(rows.w.sum() ** 2 / (rows.w**2).sum())
