"""Sequential model list selection, for streams and for tables."""

from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from modelist.common.errors import InputError, check_count, quoted, warn
from modelist.common.files import PathLike
from modelist.common.progress import progress
from modelist.common.threads import serial_blas
from modelist.data.frames import Frame
from modelist.data.rows import Rows, target_name
from modelist.data.table import Table
from modelist.estimators.base import ListRegressor
from modelist.fitted import overview, rules
from modelist.fitted.model_list import POSTERIOR, FittedList
from modelist.fitted.predictive import Predictive
from modelist.fitted.summary import Summary
from modelist.search.sequential import listing
from modelist.search.sequential.batch import declare_inputs, read_batch
from modelist.search.sequential.drift import error_jump
from modelist.search.sequential.findings import change_note, findings, threshold_table
from modelist.search.sequential.settings import StreamSettings
from modelist.search.sequential.step import advance
from modelist.search.sequential.stream import CHANGES, HISTORY, Stream
from modelist.search.wild import wild_note
from modelist.terms.bases import resolve_basis

_FEW_ROWS = 500


class SequentialRegressor(ListRegressor):
    """Grow a model list batch by batch, by searching a dictionary against the residual.

    At each batch, atom e joins the working set if d(e, r) <= τ, where r is the residual of the
    list's model average over all rows so far (Fokoué and Clarke). Choose it when rows keep
    arriving: the cost of a batch and the size of the model do not grow with the stream.

    The model keeps a sample of its rows, and so does a file that it is saved to.

    Parameters
    ----------
    basis : "auto", "legendre", "chebyshev", "fourier", "sine", "polynomial" or a `Basis`
        The family of the atoms of a numeric column. "auto" is Legendre.
    tau : "auto" or float in [0, 2]
        The threshold τ. "auto" follows four, and blends them by their errors on unseen batches.
    distance : "inner", "norm" or "kernel"
        d: 2 (1 - |cos|), √(2 - 2 cos), or 2 (1 - exp(|cos| - 1)).
    admit : "all", "best" or "stochastic"
        Which of the atoms within τ join: all, the nearest, or each by chance.
    term_size : 1, 2 or 3
        A term is one atom, or a sum of two or three.
    term_share : float in [0, 1]
        ν, the share of those terms that is drawn.
    sizes : "nested", "small", "medium" or "large"
        The models over p terms: the first k in order of usefulness, for each k; any 1, 2 or 3;
        any p/2; or any p, p - 1 or p - 2.
    model_share : float in [0, 1]
        μ, the share of those models that is drawn.
    max_models : int
        The most models drawn for one threshold.
    dictionary : "auto", "listed" or "grown"
        List every atom of each column, or grow atoms and their products from the working set.
        "auto" lists them only for a single numeric column.
    max_order : int
        The number of basis functions of each column.
    max_product : 1, 2 or 3
        The most columns in one atom of a grown dictionary.
    max_atoms : int
        The most atoms in a working set. Past that, new atoms replace the least useful. A
        factor's levels do not count once they have proved useful, up to 500 atoms in all.
    shrinkage : "auto" or float
        The noise variance over the prior variance of a coefficient. "auto" learns it by atom.
    ranges : dict of column to (low, high), optional
        Ranges known in advance. A value outside one still widens it.
    scale : bool
        Whether to map each column's range onto the basis's domain, rather than use it as it is.
    half_life : "auto", float or None
        The number of later rows that halve a row's weight; None never forgets. "auto" watches
        for changes, and learns at each how much of the past to keep.
    sample_size : int
        The most rows that are kept, to start new atoms from and to find stacking weights.
    batch_size : "auto" or int
        The rows in each batch of `fit` and `update`. "auto" is 20, within 10 to 250 batches.
    rule : str
        How `predict` combines the list.
    weighting : {"relative", "precision", "counts"}
        What `sample_weight` means: relative importance, inverse variances, or repeats of a row.
    factors : list of names or positions, optional
        Numeric columns to treat as factors.
    random_state : int, Generator or None
        The seed for the sample, for growing the dictionary, and for drawing terms and models.

    Attributes
    ----------
    history_ : DataFrame
        The last 1,000 steps, with each batch's mean squared error before it was learnt.
    changes_ : DataFrame
        The changes that `half_life="auto"` has found.
    tau_, working_set_ : float, list of str
        The threshold of greatest weight, and its atoms, the most useful first.
    thresholds_ : DataFrame
        Each threshold's value, recent error, weight and working set size.
    n_rows_seen_, n_rows_kept_ : int
        The rows learnt, and those still held.
    weights_, inclusion_ : ndarray, Series
        Each model's weight, and the weight of the models that use each column.

    References
    ----------
    Fokoué, E. and Clarke, B. Optimal model list selection for prediction. Slides.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> model = SequentialRegressor(random_state=0)
    >>> for level in [0] * 10 + [5] * 5:
    ...     X = rng.random((20, 1))
    ...     model = model.partial_fit(X, level + X[:, 0] + 0.1 * rng.normal(size=20))
    >>> model.predict([[0.5]]).round(1).tolist(), model.changes_["row"].tolist()
    ([5.5], [200])
    """

    stream_: Stream
    formed_: dict[str, FittedList]  # the lists, each formed when it is first needed
    _saved_as = "sequential"
    _saved_attributes = ("stream_", "formed_")

    def __init__(
        self,
        basis: Any = "auto",
        tau: float | str = "auto",
        *,
        distance: str = "inner",
        admit: str = "all",
        term_size: int = 1,
        term_share: float = 1.0,
        sizes: str = "nested",
        model_share: float = 1.0,
        max_models: int = 5_000,
        dictionary: str = "auto",
        max_order: int = 30,
        max_product: int = 3,
        max_atoms: int = 80,
        shrinkage: float | str = "auto",
        ranges: Any = None,
        scale: bool = True,
        half_life: float | str | None = "auto",
        sample_size: int = 1_000,
        batch_size: int | str = "auto",
        rule: str = "bma",
        weighting: str = "relative",
        factors: Any = None,
        random_state: Any = None,
    ) -> None:
        self.basis = basis
        self.tau = tau
        self.distance = distance
        self.admit = admit
        self.term_size = term_size
        self.term_share = term_share
        self.sizes = sizes
        self.model_share = model_share
        self.max_models = max_models
        self.dictionary = dictionary
        self.max_order = max_order
        self.max_product = max_product
        self.max_atoms = max_atoms
        self.shrinkage = shrinkage
        self.ranges = ranges
        self.scale = scale
        self.half_life = half_life
        self.sample_size = sample_size
        self.batch_size = batch_size
        self.rule = rule
        self.weighting = weighting
        self.factors = factors
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Start a new stream, and pass it the table in batches, in the order of its rows.

        Parameters
        ----------
        X : array, or pandas or polars frame, of shape (n_rows, n_columns)
            Text and categorical columns are factors. Cells may be missing.
        y : array of shape (n_rows,)
        sample_weight : array of shape (n_rows,), optional
            What a weight means is set by `weighting`. A row of weight 0 is absent.

        Returns
        -------
        self
        """
        return self._feed(None, X, y, sample_weight, self.batch_size)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take one batch: predict it, record the error, learn it, and re-form the list.

        The batch may be one row, and may bring new ranges and levels. If it is refused, the
        model stays as it was. The arguments are those of `fit`.
        """
        return self._feed(getattr(self, "stream_", None), X, y, sample_weight, None)

    def update(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Go on with a table, in batches as `fit` cuts them. All of it is learnt, or none.

        It warns if the error jumps, and says what the stream did about it. The arguments are those
        of `fit`.
        """
        before = getattr(self, "stream_", None)
        stream = self._feed(before, X, y, sample_weight, self.batch_size).stream_
        if jump := error_jump(stream.history, stream.steps - (before.steps if before else 0)):
            row, usual, raised = jump
            message = f"The error jumped after row {row:,}: RMSE {raised:.3g}, from {usual:.3g}."
            followed = len(stream.changes) and stream.changes[-1, 0] >= row - stream.history[-1, 2]
            warn(f"{message} {change_note(stream.changes[-1])}" if followed else message, 2)
        return self

    def _feed(self, stream: Stream | None, X: Any, y: Any, weights: Any, size: object) -> Self:
        rules.check_available(self.rule, self._unavailable_rules)
        frame, settings = Frame(X), self._settings()
        if stream is None:
            inputs = declare_inputs(frame, self.factors, self.ranges, settings)
            seed = int(self._generator().integers(2**53))
            stream = Stream.empty(inputs, seed, target_name(y))
        elif changed := settings.differences(stream.settings):
            raise InputError(
                f"The option {quoted(changed)} has changed since the stream began. Set it back, "
                "or start again with `fit`."
            )
        rows = read_batch(frame, y, weights, stream.memory.inputs)
        step, wild = _batch_rows(size, len(rows)), stream.wild
        with serial_blas(), progress("Learning", len(rows)) as done:
            for start in range(0, len(rows), step):
                stream = advance(stream, rows.take(slice(start, start + step)))
                done(step)
        if stream.wild is not None and stream.wild != wild:
            warn(wild_note(stream.target_name, stream.wild), stacklevel=3)
        self.stream_, self.formed_ = stream, {}
        return self

    def _search(self, rows: Rows) -> FittedList:
        raise NotImplementedError("A stream learns its own schema, so `fit` does not come here.")

    def _settings(self) -> StreamSettings:
        options = {field.name: getattr(self, field.name) for field in fields(StreamSettings)}
        automatic = isinstance(self.basis, str) and self.basis == "auto"
        options["basis"] = resolve_basis("legendre" if automatic else self.basis)
        return StreamSettings(**options)

    def _predictive(self, table: Table, kind: str, label: Any = None) -> Predictive:
        if max(self._stream.n_rows, self._list.count) < 2:
            raise InputError("An interval needs at least 2 rows; the stream has seen fewer.")
        return super()._predictive(table, kind, label)

    def predict(self, X: Any, rule: str | None = None, return_std: bool = False) -> Any:
        if (self.rule if rule is None else rule) != "bma" or return_std:
            return super().predict(X, rule, return_std)
        stream, blended = self._stream, self._stream.blended
        table = self._table(X, schema=stream.memory.inputs.schema)
        if blended is None or (table.schema.joint is None and table.missing.any()):
            fitted = self._list  # which has learnt how the columns vary together
            table = Table(fitted.schema, table.values)
        elif stream.twinned or table.n_rows > _FEW_ROWS or table.missing.any():
            fitted = listing.average_list(stream, blended)
        else:  # even a list of one model would add a tenth to the time of a batch
            values = stream.memory.dictionary.terms.evaluate(table)
            return stream.bounded(blended[0] + np.einsum("i,ij->j", blended[1:], values), table)
        with serial_blas():
            return rules.predict(fitted, table, "bma")

    predict.__doc__ = ListRegressor.predict.__doc__

    def save(self, path: PathLike) -> None:
        """Write the stream and its present list atomically. The file holds some of your rows."""
        self.formed_ = {POSTERIOR: self._list}
        super().save(path)

    def summary(self) -> Summary:
        """Describe the stream so far. Print it, show it in a notebook, or read its `tables`."""
        described = replace(self._list, findings=findings(self._stream))
        return overview.summarise(described, type(self).__name__, self.rule)

    @property
    def fitted_list_(self) -> FittedList:  # type: ignore[override]
        """The present list of models, which is formed when it is first asked for."""
        return self._list_for(POSTERIOR)

    @property
    def tau_(self) -> float:
        """The present threshold: of those followed, the one of greatest weight."""
        return float(self._stream.taus[self._stream.leader])

    @property
    def working_set_(self) -> list[str]:
        """The names of that threshold's atoms, the most useful first."""
        stream, memory = self._stream, self._stream.memory
        order = np.argsort(-stream.averages[stream.leader].usefulness, kind="stable")
        atoms = stream.working_sets[stream.leader][order]
        return [memory.dictionary.terms.name(atom, memory.inputs.schema) for atom in atoms]

    @property
    def thresholds_(self) -> pd.DataFrame:
        """Each threshold's `tau`, recent mean squared `error`, `weight` and `working_set` size."""
        return threshold_table(self._stream)

    @property
    def history_(self) -> pd.DataFrame:
        """The last 1,000 steps. `error` is a batch's mean squared error before it was learnt."""
        history = pd.DataFrame(self._stream.history, columns=list(HISTORY), copy=True)
        return history.astype({name: int for name in HISTORY if name not in ("error", "tau")})

    @property
    def changes_(self) -> pd.DataFrame:
        """The `row` of each change, the `step` in the level, and the share of the past `kept`."""
        changes = pd.DataFrame(self._stream.changes, columns=list(CHANGES), copy=True)
        return changes.astype({"row": int})

    @property
    def n_rows_seen_(self) -> int:
        """How many rows the model has learnt."""
        return self._stream.n_rows

    @property
    def n_rows_kept_(self) -> int:
        """How many of the rows the model holds."""
        return len(self._stream.memory.sample)

    @property
    def _stream(self) -> Stream:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This SequentialRegressor is not fitted yet; call `fit` first.")
        return self.stream_

    def _list_for(self, rule: str) -> FittedList:
        stream, key = self._stream, rule if rule in ("stacking", "median_stacking") else POSTERIOR
        if key not in self.formed_:
            with serial_blas():
                self.formed_[key] = (
                    listing.whole_list(stream)
                    if key == POSTERIOR
                    else listing.with_stacking(self._list, stream.memory, rule)
                )
        return self.formed_[key]


def _batch_rows(size: object, n_rows: int) -> int:
    if size is None:
        return n_rows
    if isinstance(size, str) and size == "auto":
        return max(min(20, n_rows // 10), -(-n_rows // 250), 4)
    return check_count("batch_size, unless 'auto',", size)
