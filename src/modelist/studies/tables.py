"""Rows of the tables that the studies of the 2013 paper share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from modelist.assess.errors import lp_error
from modelist.assess.selection import histogram_verdict
from modelist.common.arrays import Floats, Ints
from modelist.studies.predictors import CHOOSERS
from modelist.studies.runner import Arrays

Row = dict[str, object]


def joined(results: Sequence[Arrays]) -> Arrays:
    """The results of several batches as one. Replicates run along the last axis."""
    return {name: np.concatenate([each[name] for each in results], axis=-1) for name in results[0]}


def error_rows(errors: Mapping[str, Floats], powers: Iterable[float]) -> Iterator[Row]:
    """Each rule's final predictive error, the mean of |error|^p, with its standard error."""
    for p in powers:
        for rule, values in errors.items():
            fpe, se = lp_error(values, p)
            yield {"rule": rule, "fpe": fpe, "se": se, "p": p}


def selection_rows(sizes: Ints, n_terms: int) -> Iterator[Row]:
    """How often each chooser used the model of each size, and what the histogram's shape says."""
    for rule, used in zip(CHOOSERS, sizes, strict=True):
        counts = np.bincount(used, minlength=n_terms + 1)[1:]
        shape = histogram_verdict(counts)
        for size, count in enumerate(counts, start=1):
            yield {"rule": rule, "size": size, "share": count / len(used), "shape": shape}
