"""Draw the README's picture: python docs/images/concrete.py"""

from pathlib import Path

from matplotlib.figure import Figure

from modelist import ModelListRegressor, load_concrete, plots

X, y = load_concrete()
model = ModelListRegressor(random_state=0).fit(X, y)
diagnosis = model.diagnose(X, y)

figure = Figure(figsize=(11, 3.4), layout="constrained")
left, middle, right = figure.subplots(1, 3)
plots.predictions(diagnosis, ax=left).set(xlabel="observed strength, MPa")
plots.influence(diagnosis, ax=middle).set(xlabel="share of the variance of strength")
plots.effect(model, "cement", X, y, ax=right).set(xlabel="cement, kg/m³", ylabel="strength, MPa")
titles = ("How well it predicts new rows", "Which columns matter", "What a column does")
for ax, title in zip((left, middle, right), titles, strict=True):
    ax.set_title(title, loc="left", fontweight="bold", fontsize=11, pad=20)

figure.savefig(Path(__file__).with_suffix(".png"), dpi=140)
