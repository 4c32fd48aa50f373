"""Open a saved model."""

from collections.abc import Iterable
from importlib import import_module

from modelist.common.errors import require
from modelist.common.files import PathLike
from modelist.estimators.base import ListRegressor
from modelist.fitted.archive import open_archive
from modelist.fitted.model_list import FittedList

# The name in a file, then the public class. Importing the class registers its plain parts.
ESTIMATORS = {
    "auto": "ModelListRegressor",
    "nested": "NestedRegressor",
    "sequential": "SequentialRegressor",
    "subsets": "SubsetRegressor",
}


def load(path: PathLike, bases: Iterable[object] = ()) -> ListRegressor:
    """Read a model that `save` wrote. No code in the file is run.

    A model that uses a basis of your own needs it again, in `bases`.
    """
    with open_archive(path, bases) as (name, read_state):
        estimator = getattr(import_module("modelist"), ESTIMATORS[name])
        state = read_state()
        model: ListRegressor = estimator(**state["options"])
        for attribute in model._saved_attributes:
            setattr(model, attribute, state["fitted"][attribute])
        require(isinstance(model.fitted_list_, FittedList), "model")
        return model
