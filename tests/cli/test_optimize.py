import openpyxl
import pytest

from modelist import optimize


def test_optimize_gives_what_the_library_does(cli, trial, saved):
    line = "optimize trial.modelist trial.csv --goal max --fix region=NA --bounds dose=1:3"
    row = dict(
        zip(*cli(line, "--bounds", "plot=01,10", "--fix", "day=2025-02-01").rows, strict=True)
    )
    fixed = {"region": "NA", "day": "2025-02-01"}
    expected = optimize(saved, trial, "max", {"dose": (1, 3), "plot": ["01", "10"]}, fixed)
    assert [row[name] for name in ("dose", "region", "day")] == ["3", "NA", "2025-02-01"]
    assert row["plot"] == expected["plot"].item()
    assert float(row["upper"]) == pytest.approx(expected["upper"].item())


def test_the_least_dose_that_passes_a_limit(cli, saved):
    line = "optimize trial.modelist trial.csv --goal min --cost dose --above 6 --whole dose"
    assert cli(line, "--constraint", "dose <= 3.5").frame["dose"].item() == 2


def test_suggest_writes_runs_that_predict_can_read(cli, saved):
    cli("suggest trial.modelist trial.csv --goal 5 --n 3 --out next.csv")
    frame = cli("predict trial.modelist next.csv").frame
    assert len(frame.drop_duplicates()) == 3
    assert list(frame["prediction"]) == pytest.approx(list(frame["prediction_2"]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--goal most", "'min', 'max' or a number"),
        ("--goal max --fix dos=1", "none of the columns 'dose'"),
        ("--goal max --fix dose=1 --fix dose=2", "twice"),
        ("--goal max --bounds dose=3:1", "(low, high)"),
        ("--goal max --constraint dose>9", "No settings meet"),
        ("--goal max --out trial.csv", "is an input"),
    ],
)
def test_bad_questions_get_one_message(cli, saved, options, message):
    assert message in cli(f"optimize trial.modelist trial.csv {options}", code=2).err


def test_export(cli, saved):
    assert cli("export trial.modelist").out == saved.equation()
    assert cli("export trial.modelist --style python").out == saved.equation("python")
    cli("export trial.modelist --style excel --out trial.xlsx")
    assert openpyxl.load_workbook("trial.xlsx")["Model"]["A1"].value == "yield"
    assert "--out NAME.xlsx" in cli("export trial.modelist --style excel", code=2).err
    assert "name of a table" in cli("export trial.modelist --out trial.csv", code=2).err
