"""Prediction from small tables when no model is known to be true."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from modelist.assess.clustering import cluster as cluster
    from modelist.assess.refits import predictive_error as predictive_error
    from modelist.assess.signs import sign_test as sign_test
    from modelist.common.errors import InputError as InputError
    from modelist.common.errors import ModelistWarning as ModelistWarning
    from modelist.data.datasets import load_concrete as load_concrete
    from modelist.estimators.comparing import compare as compare
    from modelist.estimators.default import ModelListClassifier as ModelListClassifier
    from modelist.estimators.default import ModelListRegressor as ModelListRegressor
    from modelist.estimators.loading import load as load
    from modelist.estimators.nested import NestedRegressor as NestedRegressor
    from modelist.estimators.sequential import SequentialRegressor as SequentialRegressor
    from modelist.estimators.subsets import SubsetClassifier as SubsetClassifier
    from modelist.estimators.subsets import SubsetRegressor as SubsetRegressor
    from modelist.evidence.priors import Bernoulli as Bernoulli
    from modelist.evidence.priors import BetaBinomial as BetaBinomial
    from modelist.evidence.priors import Dilution as Dilution
    from modelist.evidence.priors import Tessellation as Tessellation
    from modelist.questions.contrasts import contrast as contrast
    from modelist.questions.contrasts import effects as effects
    from modelist.questions.optimum import optimize as optimize
    from modelist.questions.sensitivity import sensitivity as sensitivity
    from modelist.questions.suggestions import suggest as suggest
    from modelist.reading import read_table as read_table
    from modelist.report import plots as plots
    from modelist.report.page import write_report as write_report
    from modelist.terms.bases import Basis as Basis

__version__ = "0.3.0"

# Names load on first use, so that `modelist --help` does not wait for scikit-learn and Numba.
_HOMES = {
    "Basis": "terms.bases",
    "Bernoulli": "evidence.priors",
    "BetaBinomial": "evidence.priors",
    "Dilution": "evidence.priors",
    "InputError": "common.errors",
    "ModelistWarning": "common.errors",
    "ModelListClassifier": "estimators.default",
    "ModelListRegressor": "estimators.default",
    "NestedRegressor": "estimators.nested",
    "SequentialRegressor": "estimators.sequential",
    "SubsetClassifier": "estimators.subsets",
    "SubsetRegressor": "estimators.subsets",
    "Tessellation": "evidence.priors",
    "cluster": "assess.clustering",
    "compare": "estimators.comparing",
    "contrast": "questions.contrasts",
    "effects": "questions.contrasts",
    "load": "estimators.loading",
    "load_concrete": "data.datasets",
    "optimize": "questions.optimum",
    "plots": "report",
    "predictive_error": "assess.refits",
    "read_table": "reading",
    "sensitivity": "questions.sensitivity",
    "sign_test": "assess.signs",
    "suggest": "questions.suggestions",
    "write_report": "report.page",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'modelist' has no attribute {name!r}")
    return getattr(import_module(f"modelist.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
