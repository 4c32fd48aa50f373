"""The estimators by the words that `compare` and the command line know them by."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from sklearn.base import is_classifier

from modelist.common.errors import InputError, check_choice
from modelist.families import FAMILIES, implied_family

CLASSES = "classes"
FAMILY_CHOICES = ("auto", *FAMILIES, CLASSES)
# By method, the public class for numbers and counts, and that for classes.
METHODS = {
    "auto": ("ModelListRegressor", "ModelListClassifier"),
    "nested": ("NestedRegressor", None),
    "subsets": ("SubsetRegressor", "SubsetClassifier"),
    "sequential": ("SequentialRegressor", None),
}


def build(method: str, family: str, options: Mapping[str, Any]) -> Any:
    """A method's estimator for a family, "auto" or "classes", with those options that it has."""
    name = METHODS[check_choice("method", method, METHODS)][family == CLASSES]
    model = getattr(import_module("modelist"), name or METHODS[method][0])()
    known, what = model.get_params(), "classes" if family == CLASSES else f"the family {family!r}"
    if family == "auto" and known.get("family") == "gaussian":  # it cannot choose, but a role does
        family = implied_family(options.get("exposure"), options.get("trials")) or family
    if "family" in known and family != "auto":
        options = {**options, "family": family}
    elif family not in ("auto", "gaussian") and not is_classifier(model):
        raise InputError(f"The {method} method fits Gaussian numbers only, not {what}.")
    for role in ("exposure", "trials"):
        if options.get(role) is not None and role not in known:
            raise InputError(f"A {type(model).__name__} takes no {role}.")
    return model.set_params(**{key: value for key, value in options.items() if key in known})
