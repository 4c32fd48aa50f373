import csv
import io
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from modelist.cli import run
from modelist.cli.compiling import NOTICE


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.reader(io.StringIO(self.out)))

    @property
    def frame(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command in this process, in an empty folder, and check its exit code."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more, code=0, stdin=None):
        if stdin is not None:
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as ended:
            run([*line.split(), *more])
        out, err = capsys.readouterr()
        outcome = Outcome(ended.value.code, out, err.replace(f"{NOTICE}\n", ""))
        assert outcome.code == code, outcome.err
        return outcome

    return command


@pytest.fixture
def trial(cli):
    """A small table, saved as trial.csv."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "dose": rng.uniform(0, 4, 60).round(2),
            "plot": rng.choice(["01", "02", "10"], 60),
            "region": rng.choice(["NA", "EU"], 60),
            "day": pd.date_range("2025-01-01", periods=60),
        }
    )
    effects = 2 * frame["dose"] + 3 * (frame["plot"] == "02") - 4 * (frame["region"] == "NA")
    frame["yield"] = (effects + rng.normal(0, 0.3, 60)).round(2)
    frame.to_csv("trial.csv", index=False)
    return frame


@pytest.fixture
def saved(cli, trial):
    """The trial's model, saved as trial.modelist."""
    from modelist import load

    cli("fit trial.csv --target yield --factor plot --method subsets --out trial.modelist")
    return load("trial.modelist")
