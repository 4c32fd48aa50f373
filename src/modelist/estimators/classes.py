"""What every classifier does: one binomial list for two classes, else one for each class."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import ClassifierMixin

from modelist.common.arrays import Floats
from modelist.common.errors import InputError, quoted, require
from modelist.common.random import generator
from modelist.data.labels import label_position, read_classes
from modelist.data.rows import Rows, target_name
from modelist.data.table import Table
from modelist.estimators.base import ListEstimator
from modelist.fitted import overview, rules
from modelist.fitted.classes import (
    N_DRAWS,
    ClassPredictive,
    as_probabilities,
    class_draws,
    smoothed,
)
from modelist.fitted.model_list import FittedList
from modelist.fitted.predictive import Predictive, central_tails
from modelist.fitted.summary import Summary


class ListClassifier(ClassifierMixin, ListEstimator):  # type: ignore[misc]
    """With several classes, each list is of one against the rest, and their means are normalised.

    `_search` gets rows whose target is 1 for the class and 0 for the others.
    """

    lists_: tuple[FittedList, ...]
    labels_: tuple[Any, ...]
    _saved_attributes: ClassVar[tuple[str, ...]] = ("lists_", "labels_")
    _most_classes: ClassVar[int] = 100

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        codes, labels = read_classes(y)
        rows = self._read(X, pd.Series(codes, name=target_name(y)), sample_weight)
        present, codes = np.unique(rows.y, return_inverse=True)  # rows of weight 0 are gone
        classes = tuple(labels[int(code)] for code in present)
        what = f"The target {rows.target_name!r}"
        if len(classes) < 2:
            raise InputError(f"{what} has only one class, {quoted(classes)}; two are needed.")
        if len(classes) == len(codes) > 2 and rows.count < 2 * len(codes):
            raise InputError(f"{what} has a class for every row: it is an identifier, or a number.")
        if len(classes) > self._most_classes:
            binary = "Only binary classification is supported. " * (self._most_classes == 2)
            raise InputError(
                f"{binary}{what} has {len(classes):,} classes, but {type(self).__name__} takes "
                f"at most {self._most_classes}."
            )
        self.lists_, self.labels_ = self._search_classes(rows.with_target(codes * 1.0)), classes

    def _search_classes(self, rows: Rows) -> tuple[FittedList, ...]:
        """The lists, from rows whose target is the position of their class."""
        count = int(rows.y.max()) + 1
        wanted = range(count) if count > 2 else [1]
        return tuple(self._search(rows.with_target((rows.y == k) * 1.0)) for k in wanted)

    @property
    def fitted_list_(self) -> FittedList:  # type: ignore[override]
        """The list of the last class."""
        require(len(self.lists_) == len(self.labels_) - (len(self.labels_) == 2) > 0, "classes")
        require({fitted.family for fitted in self.lists_} == {"binomial"}, "classes")
        return self.lists_[-1]

    @property
    def classes_(self) -> np.ndarray:
        """The labels, in sorted order."""
        self._list  # noqa: B018  # refuse a model that is not fitted
        return np.asarray(pd.Series(self.labels_))

    @property
    def inclusion_(self) -> pd.Series:
        """The weight of the models that use each column, for the class where it is greatest."""
        return overview.inclusion_series(self._list, *self.lists_[:-1])

    def summary(self) -> Summary:
        """Describe the fit. Print it, show it in a notebook, or read its `tables`."""
        if len(self.classes_) == 2:
            return super().summary()
        lists = dict(zip(map(str, self.labels_), self.lists_, strict=True))
        return overview.summarise_classes(lists, type(self).__name__, self.rule)

    def predict(self, X: Any, rule: str | None = None) -> np.ndarray:
        """The most probable class of each row, by `predict_proba`."""
        probabilities = self.predict_proba(X, rule)
        return np.asarray(self.classes_[probabilities.argmax(axis=1)])

    def predict_proba(self, X: Any, rule: str | None = None) -> Floats:
        """The probability of each of `classes_`.

        Parameters
        ----------
        X : array or frame
        rule : str, optional
            How to combine the list's models. The default is the estimator's own `rule`.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
        """
        rule = self.rule if rule is None else rule
        return self._by_rows(lambda rows: self._probabilities(rows, rule), self._table(X))

    def predict_proba_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Central intervals for those probabilities.

        Parameters
        ----------
        X : array or frame
        level : float, default=0.9

        Returns
        -------
        ndarray of shape (n_rows, n_classes, 2)
        """
        tails, table = central_tails(level), self._table(X)
        if len(self.lists_) == 1:
            second = Predictive(self._list, table, "mean").ppf(tails[:, None]).T
            return np.stack((1 - second[:, ::-1], second), axis=1)
        draws, parts = class_draws(self.lists_, N_DRAWS, generator(0)), []
        for rows in self._list.chunks(table, N_DRAWS * len(self.lists_)):
            logits = [[each.quantile(q) for q in tails] for each in map(smoothed, draws(rows))]
            parts.append(expit(logits).transpose(2, 0, 1))
        return np.concatenate(parts)

    def _probabilities(self, table: Table, rule: str) -> Floats:
        # The median of an outcome is 0 or 1, so that rule takes the median of its probability.
        if rule == "l1_bma":
            rules.check_available(rule, self._list.unavailable)
            each = [Predictive(fitted, table, "mean").median() for fitted in self.lists_]
        else:
            each = [rules.predict(fitted, table, rule) for fitted in self.lists_]
        return as_probabilities(np.array(each)).T

    def _position(self, label: Any) -> int:
        self._list  # noqa: B018  # refuse a model that is not fitted
        return len(self.labels_) - 1 if label is None else label_position(self.labels_, label)

    def _list_of(self, label: Any) -> FittedList:
        position = self._position(label)
        if len(self.lists_) > 1:
            return self.lists_[position]
        return self._list if position else self._list.mirrored()

    def _mean(self, table: Table, label: Any = None) -> Floats:
        return self._probabilities(table, "bma")[:, self._position(label)]

    def _predictive(self, table: Table, kind: str, label: Any = None) -> Predictive:
        given = self._list_of(label), table, kind, lambda: self._mean(table, label)
        if kind == "observation":
            return ClassPredictive(*given, lambda rows: self._mean(rows, label)[None])
        if len(self.lists_) == 1:
            return Predictive(*given)
        return ClassPredictive(*given, self._functions(N_DRAWS, 0, label))

    def _functions(self, n: int, random_state: Any, label: Any = None) -> Callable[[Table], Floats]:
        position = self._position(label)
        draws = class_draws(self.lists_, n, generator(random_state))
        return lambda table: np.concatenate(
            [draws(rows)[position] for rows in self._list.chunks(table, n * len(self.labels_))], 1
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._most_classes > 2
        return tags
