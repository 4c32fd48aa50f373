"""Open a saved model."""

from collections.abc import Iterable
from importlib import import_module

from modelist.common.annotations import annotations_of, conforms
from modelist.common.errors import InputError, require
from modelist.common.files import PathLike
from modelist.estimators.base import ListEstimator
from modelist.saving.archive import open_archive
from modelist.terms.bases import resolve_basis

# The name in a file, then the public class. Importing the class registers its plain parts.
ESTIMATORS = {
    "auto": "ModelListRegressor",
    "auto_classes": "ModelListClassifier",
    "nested": "NestedRegressor",
    "sequential": "SequentialRegressor",
    "subset_classifier": "SubsetClassifier",
    "subsets": "SubsetRegressor",
}


def load(path: PathLike, bases: Iterable[object] = ()) -> ListEstimator:
    """Read a model that `save` wrote. No code in the file is run.

    A model that uses a basis of your own needs it again, in `bases`. A file that is damaged, too
    large or of a newer format raises `InputError`.
    """
    if isinstance(bases, str) or not isinstance(bases, Iterable):
        raise InputError(f"bases must be a list, such as [basis]; got {bases!r}.")
    with open_archive(path, [resolve_basis(basis) for basis in bases]) as (name, read_state):
        estimator = getattr(import_module("modelist"), ESTIMATORS[name])
        state = read_state()
        model: ListEstimator = estimator(**state["options"])
        require(isinstance(model.rule, str), "rule")
        for attribute in model._saved_attributes:
            value = state["fitted"][attribute]
            require(conforms(value, annotations_of(estimator)[attribute]), attribute)
            setattr(model, attribute, value)
        model.fitted_list_  # noqa: B018  # a stream forms its list here, which tests its state
        return model
