import io
import re

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from modelist import (
    Basis,
    InputError,
    ModelListRegressor,
    NestedRegressor,
    SequentialRegressor,
    SubsetRegressor,
)

CODE, FORMULA = '__import__("os")', "=1+1"


def table(n=150):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.uniform(1e3, 1e3 + 4, n), CODE: rng.lognormal(size=n)})
    X[FORMULA] = rng.choice([FORMULA, CODE, "{0}\n'"], n)
    X["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=n), "D")
    X["yes"] = rng.random(n) < 0.5
    y = np.sin(2 * X.a) + np.log(X[CODE]) * (1 + (X[FORMULA] == CODE)) + X.yes
    return X, (y + X.when.dt.month / 6 + 0.1 * rng.normal(size=n)).rename(FORMULA + " ")


def by_python(model, X, **options):
    namespace = {}
    exec(model.equation("python", **options), namespace)
    return [namespace["predict"](row) for row in X.to_dict("records")]


def by_workbook(model, X):
    """Work the cells out as a spreadsheet would, given what the input cells lead to."""
    book = openpyxl.load_workbook(io.BytesIO(model.equation("excel")))
    cells = {"MIN": np.minimum, "MAX": np.maximum, "EXP": np.exp, "SIN": np.sin, "COS": np.cos}
    for label, cell in book["Working"].iter_rows():
        if listed := re.search(r"Levels!(\S+?),", cell.value):
            levels = [level.value for [level] in book["Levels"][listed[1]]]
            value = X[label.value].astype(str).str.replace("\n", r"\n").map(levels.index) + 1
        elif "Model!" in cell.value:
            value = X[label.value]
            value = (value - pd.Timestamp(0)).dt.days if value.dtype.kind == "M" else value
        else:
            value = eval(cell.value[1:].replace("^", "**").replace("=", "=="), cells)
        cells[cell.coordinate] = np.asarray(value, float)
    return cells[book["Model"]["B1"].value.removeprefix("=Working!")]


@pytest.mark.parametrize(
    "model",
    [
        SubsetRegressor(),
        SubsetRegressor(degree=3, interactions=[("a", CODE), (CODE, FORMULA)], rule="best"),
        NestedRegressor(),
        NestedRegressor(basis="fourier", rule="aicma"),
        NestedRegressor(basis="sine"),
        NestedRegressor(basis="legendre"),
        NestedRegressor(basis="chebyshev"),
        NestedRegressor(basis="polynomial"),
        SequentialRegressor(random_state=0),
    ],
    ids=repr,
)
def test_python_and_the_workbook_reproduce_predict(model):
    X, y = table()
    model.fit(X, y)
    assert_allclose(by_python(model, X), model.predict(X), rtol=0, atol=1e-9)
    assert_allclose(by_workbook(model, X), model.predict(X), rtol=0, atol=1e-9)


def test_terms_level_off_outside_the_data_as_the_models_do():
    x = np.linspace(0, 1, 60)
    model = NestedRegressor().fit(pd.DataFrame({"x": x}), np.sin(9 * x))
    far = pd.DataFrame({"x": [-30, -0.02, 1.001, 1.1, 7]})
    assert_allclose(by_python(model, far), model.predict(far), atol=1e-9)


@pytest.mark.parametrize("model", [SubsetRegressor(), NestedRegressor(), SequentialRegressor()])
def test_the_text_can_be_worked_out_as_it_stands(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"p": rng.uniform(100, 300, 80), "q": rng.lognormal(size=80)})
    model.fit(X, np.sin(X.p / 40) + np.log(X.q) + 0.05 * rng.normal(size=80))
    text = model.equation().replace("^", "**").replace("\nwhere\n", "")
    formulas = re.split(r"\n  (?! )", text.split("\n\n")[0])
    values = {"min": np.minimum, "max": np.maximum, "sin": np.sin, "cos": np.cos, **X}
    names = {}
    for formula in [*formulas[1:], formulas[0]]:
        name, right = formula.split(" = ")
        for label in sorted(names, key=len, reverse=True):
            right = right.replace(label, names[label])
        names[name] = f"v{len(names)}"
        values[names[name]] = eval(f"({right})", values)
    assert_allclose(values[names["y"]], model.predict(X), atol=1e-9)


def test_names_and_levels_stay_text_in_the_workbook(tmp_path):
    SubsetRegressor().fit(*table()).equation("excel", tmp_path / "model.xlsx")
    book = openpyxl.load_workbook(tmp_path / "model.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    hostile = [cell for cell in cells if re.search(r"1\+1|import", str(cell.value), re.I)]
    assert {cell.value for cell in hostile} >= {CODE, FORMULA}
    assert {cell.data_type for cell in hostile} == {"s"}


def test_the_function_refuses_what_it_cannot_answer():
    X, y = table()
    model = SubsetRegressor().fit(X, y)
    with pytest.raises(ValueError, match="must be one of"):
        by_python(model, X.assign(**{FORMULA: "new"}))
    with pytest.raises(ValueError, match="'a' must be a finite number"):
        by_python(model, X.assign(a=np.nan))


class Roots(Basis):
    def evaluate(self, x, order):
        return np.abs(x + 1) ** (order / 2)


@pytest.mark.parametrize(
    ("model", "style", "message"),
    [
        (ModelListRegressor(effort=0.1, n_jobs=1), "text", "no short equation.*SubsetRegressor"),
        (NestedRegressor(rule="pwm"), "text", "takes a median"),
        (NestedRegressor(basis=Roots()), "python", "'Roots' is your own code"),
        (NestedRegressor(), "latex", "'text', 'python', 'excel'"),
    ],
)
def test_a_model_without_an_equation_says_so(model, style, message):
    x = np.linspace(0, 1, 20)[:, None]
    with pytest.raises(InputError, match=message):
        model.fit(x, np.sin(5 * x[:, 0])).equation(style)
