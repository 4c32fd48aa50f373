"""The estimators that the shared tests run over. A new estimator joins with one line in CASES."""

from dataclasses import dataclass, field

import modelist


@dataclass(frozen=True)
class Case:
    """An estimator, with any options that make it quick.

    `exact` is False for a search that is random or reads the rows in order, whose results keep
    their symmetries only approximately. `curves` is False for a list of straight lines.
    `size_option` names the option, if any, that limits the number of terms.
    """

    name: str
    options: dict = field(default_factory=dict)
    exact: bool = True
    curves: bool = True
    size_option: str | None = None

    def make(self, **options):
        return getattr(modelist, self.name)(**{"random_state": 0, **self.options, **options})

    def fit(self, X, y, sample_weight=None, **options):
        return self.make(**options).fit(X, y, sample_weight=sample_weight)

    @property
    def tolerance(self):
        """How far two fits that should agree may differ: an RMS, in SDs of the target."""
        return 1e-5 if self.exact else 0.2


CASES = [
    Case("ModelListRegressor", {"effort": 0.3, "n_jobs": 1}, exact=False),
    Case("NestedRegressor", size_option="n_terms"),
    Case("SubsetRegressor", curves=False),
    Case("SequentialRegressor", exact=False, size_option="max_order"),
]
