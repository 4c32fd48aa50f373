"""modelist summary"""

from modelist.cli.options import Json, Model
from modelist.cli.output import show
from modelist.cli.paths import check_outputs


def summary(model: Model, as_json: Json = False) -> None:
    """Print the summary of a saved model."""
    from modelist.estimators.loading import load

    check_outputs([], [model])
    show(load(model).summary(), as_json)
