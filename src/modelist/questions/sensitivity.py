"""How much of the variation in a model's prediction is due to each column."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from modelist.common.arrays import Floats
from modelist.common.errors import check_level
from modelist.common.threads import serial_blas
from modelist.fitted.importance import Sobol, suspects
from modelist.questions.values import Bound, read_bounds

_EVALUATIONS, _DRAWS = 2**15, 200


def sensitivity(
    model: Any, X: Any = None, bounds: Any = None, *, level: float = 0.95, label: Any = None
) -> pd.DataFrame:
    """Sobol's first-order and total indices of the prediction, with intervals.

    Each column varies apart from the others. Where real columns are correlated, the indices say
    what moving one alone does to the model, which includes combinations that the data lack; they
    do not say how much a column tells of the target that the others do not.

    Parameters
    ----------
    model : fitted estimator
    X : array or frame, optional
        Each column varies as it does here. By default it varies as it did at the fit.
    bounds : dict, optional
        Columns that vary evenly over `(low, high)`, or over a list of levels, instead.
    level : float
        The probability that an interval holds, over the posterior of the regression function.
    label : optional
        For a classifier, the class whose probability is meant; the last unless given.

    Returns
    -------
    DataFrame
        By column, `first_order` is the share of the variance that it causes alone, and `total`
        adds its interactions. Each has a `_lower` and an `_upper` limit.

    References
    ----------
    Saltelli and others (2010), Computer Physics Communications 181, 259-270.

    Examples
    --------
    >>> from modelist import SubsetRegressor, load_concrete
    >>> sensitivity(SubsetRegressor().fit(*load_concrete()))["total"].idxmax()
    'cement'
    """
    schema, tail = model._schema, (1 - check_level(level)) / 2
    given = read_bounds(schema, bounds)
    if X is not None:
        for place, cells in enumerate(model._table(X).values):
            if place not in given and len(known := np.sort(cells[~np.isnan(cells)])):
                given[place] = Bound(known[0], known[-1], known)

    def at(uniforms: Floats) -> Floats:
        values: Floats = schema.copula.at(uniforms)
        for place, bound in given.items():
            values[place] = bound.at(uniforms[place])
        return values

    mean = partial(model._mean, label=label)
    with serial_blas():
        columns = suspects(schema, at, mean)
        n_rows = int(np.clip(_EVALUATIONS // (len(columns) + 3), 512, 4096))
        estimates = Sobol(schema, at, n_rows).indices(mean, columns)
        # The draws get fewer rows. The mean shares their luck, so its error there is taken off.
        rough = Sobol(schema, at, n_rows // 4)
        draws = rough.indices(model._functions(_DRAWS, 0, label), columns)
        draws += (estimates - rough.indices(mean, columns))[:, None]
    lower, upper = np.quantile(draws, [tail, 1 - tail], axis=1)
    found = np.array([estimates, np.minimum(lower, estimates), np.maximum(upper, estimates)])
    first_order, total = found.clip(0, 1).transpose(1, 0, 2)
    names = [kind + end for kind in ("first_order", "total") for end in ("", "_lower", "_upper")]
    frame = pd.DataFrame(np.r_[np.minimum(first_order, total), total].T, columns, names)
    frame = frame.reindex(range(len(schema.columns)), fill_value=0.0)
    return frame.set_axis(pd.Index(schema.names, name="column"))
