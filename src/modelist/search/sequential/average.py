"""The model list that one working set gives, and its Bayesian model average."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.fitted.weights import normalise
from modelist.search.sequential.formation import form_models, form_terms
from modelist.search.sequential.moments import Moments
from modelist.search.sequential.settings import Settings
from modelist.search.sequential.shrinkage import learn_precisions
from modelist.search.sequential.subsets import solve_subsets

_ALIASED = 1e-8  # judged on the terms' 0-1 loadings, where a pivot is either zero or large


@dataclass(frozen=True, eq=False)
class Average:
    """Model k has the terms `members[k]`, padded with -1, and the coefficients `solutions[k]`."""

    atoms: Ints  # the working set, as positions in the dictionary
    usefulness: Floats  # by atom
    atom_precision: Floats  # of the atoms' coefficients, after the data
    loadings: Floats  # terms x atoms
    precision: Floats  # of the terms' coefficients
    members: Ints
    solutions: Floats
    residuals: Floats  # each model's penalised residual sum of squares
    posterior: Floats

    @property
    def held(self) -> Bools:
        return self.members >= 0

    @property
    def ranks(self) -> Ints:
        return np.asarray(self.held.sum(axis=1))

    @cached_property
    def coefficients(self) -> Floats:
        """The average model's coefficient on each atom of the working set."""
        shares = (self.posterior[:, None] * self.solutions).ravel()
        by_term = np.bincount(self.members.ravel() + 1, shares, len(self.loadings) + 1)[1:]
        return np.asarray(by_term @ self.loadings)

    def over(self, n_atoms: int) -> Floats:
        """The same coefficients, over the whole dictionary."""
        coefficients = np.zeros(n_atoms)
        coefficients[self.atoms] = self.coefficients
        return coefficients


def form_average(
    atoms: Ints,
    moments: Moments,
    plausibility: Floats,
    settings: Settings,
    rng: np.random.Generator,
) -> Average:
    """Form terms from a working set and models from the terms, and weigh each by its evidence.

    The prior lies on the atoms and is restricted to each model's span. So the evidence depends
    on the span alone: a sum that the model's other terms already give counts for nothing.
    """
    own = moments.take(atoms)
    precisions, usefulness = learn_precisions(own, plausibility[atoms], settings.shrinkage)
    loadings = form_terms(len(atoms), settings.term_size, settings.term_share, rng)
    if settings.sizes == "nested":
        loadings = loadings[np.argsort(-(loadings @ usefulness), kind="stable")]
    members = form_models(
        len(loadings), settings.sizes, settings.model_share, settings.max_models, rng
    )
    prior = (loadings * precisions) @ loadings.T
    atom_precision = own.scatter[:-1, :-1] + np.diag(precisions)
    precision = loadings @ atom_precision @ loadings.T
    cross = loadings @ own.scatter[-1, :-1]
    most = min(len(atoms), members.shape[1])
    if settings.term_size > 1:
        members = solve_subsets(loadings @ loadings.T, cross, members, most, _ALIASED)[0]
    members, solutions, explained, log_det = solve_subsets(precision, cross, members, most, 0.0)
    prior_log_det = solve_subsets(prior, cross, members, most, 0.0)[3]
    residuals = own.left_after(explained)
    posterior = normalise((prior_log_det - log_det - own.dof * np.log(residuals)) / 2)
    return Average(
        atoms,
        usefulness,
        atom_precision,
        loadings,
        precision,
        members,
        solutions,
        residuals,
        posterior,
    )
