import json

import numpy as np
import pandas as pd
import pytest

from modelist import NestedRegressor
from modelist.fitted.summary import SHOWN_ROWS, Summary, format_value

NASTY = "<script>\x1b[2J\u202e\n$x$"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.True_, "yes"),
        (12345, "12,345"),
        (0.123456, "0.1235"),
        (-12345.6, "-12,346"),
        (2e12, "2e+12"),
        (np.nan, ""),
        (pd.NA, ""),
        ("\udc80", r"\udc80"),
        ([1, "a"], "1, a"),
    ],
)
def test_values_are_short(value, text):
    assert format_value(value) == text


def test_a_users_text_stays_text_wherever_it_stands():
    table = pd.DataFrame({NASTY: [NASTY]}, pd.Index([NASTY], name=f"{NASTY}."))
    summary = Summary(NASTY, [NASTY], {NASTY: NASTY}, {NASTY: table}, [NASTY])
    text, page = str(summary), summary._repr_html_()
    assert text.count(r"<script>\x1b[2J\u202e\n$x$") == 10
    assert page.count("&lt;script&gt;") == 10
    assert (text + page).replace("\n", "").isprintable()
    assert json.loads(json.dumps(summary.to_dict()))["facts"] == {NASTY: NASTY}


def test_a_long_table_is_cut_for_people_but_not_in_json():
    values = np.append(np.arange(SHOWN_ROWS + 3.0), [np.nan, np.inf])
    summary = Summary("Title", tables={"Long": pd.DataFrame({"v": values})})
    assert "and 5 more rows" in str(summary)
    assert "and 5 more rows" in summary._repr_html_()
    rows = json.loads(json.dumps(summary.to_dict(), allow_nan=False))["tables"]["Long"]
    assert [row["v"] for row in rows] == [*range(SHOWN_ROWS + 3), None, None]


def test_a_models_summary_names_its_columns_and_labels_its_weights():
    x = np.linspace(0, 1, 30)
    X = pd.DataFrame({"<b>": x, "same": 1})
    model = NestedRegressor(n_terms=3).fit(X, pd.Series(np.sin(3 * x), name="height"))
    summary = model.summary()
    assert (summary.facts["Target"], summary.facts["Rows"]) == ("height", 30)
    assert "Left out 'same', which is constant." in summary.notes
    top = summary.tables["Top models"]
    assert top["posterior probability"].iloc[0] == model.weights_.max().round(4)
    assert "stacking weight" in top
    assert "<b>" in top["terms"].iloc[0]
    assert "<b>" not in summary._repr_html_()
    assert model.inclusion_.to_dict() == {"<b>": pytest.approx(1), "same": 0}
