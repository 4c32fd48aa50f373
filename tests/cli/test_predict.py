import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from modelist import SubsetRegressor, read_table
from modelist.cli import predictions
from modelist.reading.formats import splitting

PREDICT = "predict trial.modelist -"
RESULTS = ["prediction", "lower", "upper", "extrapolated"]
ROW = pd.DataFrame({"dose": [1.5], "plot": "02", "region": "NA", "day": pd.Timestamp("2025-01-20")})


def test_rule_level_and_kind(cli, trial, saved):
    cli("predict trial.modelist trial.csv --rule best --level 0.5 --kind mean --out p.csv")
    result = pd.read_csv("p.csv")
    assert list(result) == [*trial, *RESULTS]
    np.testing.assert_allclose(result["prediction"], saved.predict(trial, "best"))
    np.testing.assert_allclose(
        result[["lower", "upper"]], saved.predict_interval(trial, 0.5, "mean")
    )


@pytest.mark.parametrize(
    "content",
    [
        "dose,plot,region,day\n1.5,02,NA,2025-01-20\n",
        "DAY ;Region;Plot; dose\n20.01.2025; na ;2;1,5\n",
        "dose,plot,region,day\n1.5,2.0,NA,20250120\n",
        'dose,plot,region,day,yield,n,n,seen\n1.5,02,NA,20 Jan 2025,lost,"1,234",inf,13/13/13\n',
    ],
)
def test_one_row_is_read_as_the_model_knows_its_columns(content, cli, saved):
    predicted = cli(PREDICT, stdin=content)
    assert float(predicted.rows[1][-4]) == pytest.approx(saved.predict(ROW)[0])
    assert (predicted.rows[1][-1], predicted.err) == ("false", "")
    assert saved.predict(read_table(io.StringIO(content), model=saved)) == saved.predict(ROW)


def test_results_never_share_a_name_with_a_column(cli, trial, saved):
    predicted = cli(PREDICT, stdin=trial.assign(Lower=1, upper_2=2).to_csv(index=False))
    assert predicted.rows[0] == [*trial, "Lower", "upper_2", *(f"{name}_3" for name in RESULTS)]
    assert "prediction_3" in predicted.err


def test_cells_are_echoed_as_written_but_never_as_formulas(cli, saved):
    kept = ["007", " 1.50 ", "-4.5", "-1,5", "+3", "-1e-5", "-", "NA", 'a "b", c', "x\ny", "", "é"]
    kept += ["<script>alert(1)</script>", "[red]x", "$a_b$"]
    guarded = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t1+1", "-inf"]
    table = ROW.merge(pd.DataFrame({"=note": kept + guarded}), how="cross")
    echoed = [row[4] for row in cli(PREDICT, stdin=table.to_csv(index=False)).rows]
    assert echoed == ["'=note", *kept, *(f"'{cell}" for cell in guarded)]


def test_chunks_keep_the_order_and_warn_once(cli, trial, saved, monkeypatch):
    trial.loc[[5, 55], "region"] = "Asia"
    trial.loc[7, "dose"] = np.nan
    whole = cli(PREDICT, stdin=trial.to_csv())
    monkeypatch.setattr(splitting, "BLOCK_CHARACTERS", 800)
    monkeypatch.setattr(predictions, "SLICE_ROWS", 7)
    chunked = cli(f"{PREDICT} --jobs 2", stdin=trial.to_csv())
    pd.testing.assert_frame_equal(chunked.frame, whole.frame)
    assert list(chunked.frame.iloc[:, 0]) == list(range(60))
    assert list(np.flatnonzero(chunked.frame["extrapolated"])) == [5, 55]
    assert np.isfinite(chunked.frame["prediction"]).all()
    assert chunked.err.count("Warning: Column 'region' has a level not seen at fit: 'Asia'") == 1


def test_workbooks_and_parquet(cli, trial, saved):
    trial.to_excel("trial.xlsx", index=False)
    trial.to_parquet("trial.parquet")
    clean = cli("predict trial.modelist trial.csv").frame
    for name in ("trial.xlsx", "trial.parquet"):
        pd.testing.assert_frame_equal(cli(f"predict trial.modelist {name}").frame, clean)


def test_a_model_of_an_array_takes_columns_in_order(cli):
    X = np.random.default_rng(0).normal(size=(30, 2))
    model = SubsetRegressor().fit(X, X @ [1, 3])
    model.save("m")
    for content in ("a,b\n1,2\n", "x1,note,x0\n2,n,1\n"):
        assert cli("predict m -", stdin=content).frame["prediction"][0] == pytest.approx(7)
    assert "fitted on 2" in cli("predict m -", stdin="a,b,c\n1,2,3\n", code=2).err


@pytest.mark.parametrize(
    ("line", "content", "message"),
    [
        (PREDICT, "dose,region,day\n1,NA,2025-01-01\n", "no column 'plot'"),
        (PREDICT, "dose;plot;region;day\n1,234;02;NA;2025-01-01\n", "--decimal"),
        (PREDICT, "dose,plot,region,day\n1,02,NA,03/04/2025\n", "--dates"),
        (PREDICT, "dose,plot,region,day\nhigh,02,NA,2025-01-01\n", "'high' on line 2"),
        (PREDICT, "dose,plot,region,day\n1,02,NA,45677\n", "not a date"),
        (f"{PREDICT} --level 90", ROW.to_csv(), "level"),
        (f"{PREDICT} --rule top --out p.csv", ROW.to_csv(), "'bma'"),
        (f"{PREDICT} --out p.xlsx", ROW.to_csv(), "the result is CSV"),
        (f"{PREDICT} --out trial.modelist", ROW.to_csv(), "is an input"),
        ("predict trial.modelist trial.csv --out trial.csv", None, "is an input"),
        ("predict trial.csv trial.modelist", None, "not a saved modelist model"),
        ("predict absent trial.csv", None, "'absent': no such file"),
    ],
)
def test_bad_input_gets_one_message_and_no_output(line, content, message, cli, saved):
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    failed = cli(line, stdin=content, code=2)
    assert (failed.out, failed.err.count("\n")) == ("", 1)
    assert message in failed.err
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_a_case_called_mean_is_predicted(cli):
    Path("line.csv").write_text("a,y\n" + "".join(f"{k},{2 * k + k % 2}\n" for k in range(12)))
    Path("cases.csv").write_text("case,a\nlow,1\nhigh,5\nmean,3\n")
    cli("fit line.csv --target y --method subsets --out line.modelist")
    cli("predict line.modelist cases.csv --out p.csv")
    assert pd.read_csv("p.csv")["case"].tolist() == ["low", "high", "mean"]


def test_the_chance_of_passing_a_limit(cli, trial, saved):
    lower, upper = saved.predict_interval(ROW)[0]
    result = cli(f"{PREDICT} --above {upper} --below {lower}", stdin=ROW.to_csv()).frame
    assert list(result)[-3:] == ["p_above", "p_below", "extrapolated"]
    np.testing.assert_allclose(result[["p_above", "p_below"]], 0.05, atol=1e-4)
    assert "--above" in cli(f"{PREDICT} --above nan", stdin=ROW.to_csv(), code=2).err
