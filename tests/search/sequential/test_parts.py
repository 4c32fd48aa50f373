"""The parts of the sequential search, each against an obvious version of itself."""

import math
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose

from modelist.linalg.cholesky import solve_subsets
from modelist.search.sequential.formation import draw_subsets, form_models, form_terms
from modelist.search.sequential.sample import Sample
from modelist.search.sequential.selection import admitted
from modelist.search.sequential.settings import DISTANCES
from modelist.search.sequential.sums import Sums, extended


def test_pooled_moments_are_those_of_all_the_weighted_rows(rng):
    values, weights = rng.normal(size=(4, 30)) + 1e6, rng.uniform(0.5, 2, 30)
    early, late = (Sums.of(values[:, r], weights[r]) for r in np.s_[:10, 10:])
    pooled = early.followed_by(late, decay=0.5)
    weights[:10] *= 0.5
    assert_allclose(pooled.mean, np.average(values, axis=1, weights=weights))
    assert_allclose(pooled.scatter / pooled.weight, np.cov(values, aweights=weights, ddof=0), 1e-7)


def test_lifting_the_earlier_targets_gives_the_sums_of_the_lifted_rows(rng):
    values, weights = rng.normal(size=(4, 30)), rng.uniform(0.5, 2, 30)
    lifted = Sums.of(values, weights).lifted(3.0, Sums.of(values[:, 22:], weights[22:]))
    values[-1, :22] += 3
    assert_allclose(lifted.mean, Sums.of(values, weights).mean)
    assert_allclose(lifted.scatter, Sums.of(values, weights).scatter)


def carried(atoms, y, n_old, kept):
    """The moments with the last atoms started from the first rows, and the true moments."""
    ones, cutoff = np.ones(len(y)), len(y) / kept if kept < len(y) else 0.0
    sample = Sample(
        np.zeros((0, kept)), y[:kept], ones[:kept], ones[:kept], ones[:kept], cutoff=cutoff
    )
    known, new = np.split(atoms[:, :kept], [n_old])
    ours = extended(Sums.of(np.vstack((atoms[:n_old], y)), ones), sample, known, new)
    return ours, Sums.of(np.vstack((atoms, y)), ones)


def test_any_atom_is_added_exactly_while_the_sample_holds_every_row(rng):
    ours, truth = carried(rng.normal(size=(6, 40)) + 100, rng.normal(size=40), 4, 40)
    assert_allclose(ours.scatter, truth.scatter)
    assert_allclose(ours.mean, truth.mean)


def test_an_atom_in_the_span_of_the_old_ones_is_carried_exactly(rng):
    old = rng.normal(size=(3, 1000))
    atoms = np.vstack([old, 5 + old[0] - 2 * old[2]])
    ours, truth = carried(atoms, old[0] + rng.normal(size=1000), 3, 50)
    assert_allclose(ours.scatter, truth.scatter, atol=1e-4)
    assert_allclose(ours.mean, truth.mean, atol=1e-7)


def test_carrying_keeps_a_real_link_to_the_target_and_shrinks_a_chance_one(rng):
    atoms = rng.normal(size=(42, 20_000))
    y = atoms[0] + atoms[1] + rng.normal(size=20_000)
    ours, _ = carried(atoms, y, 1, 500)
    slopes = np.linalg.solve(ours.scatter[:-1, :-1], ours.scatter[-1, :-1])
    assert_allclose(slopes[:2], 1, atol=0.15)
    assert np.sqrt(np.mean(slopes[2:] ** 2)) < 1 / np.sqrt(500)
    assert np.linalg.eigvalsh(ours.scatter).min() > 0


def test_the_sample_is_bounded_and_its_weighted_sums_are_unbiased(rng):
    y, totals = np.arange(200.0), []
    counts = np.where(y % 10, 1.0, 30.0)
    for _ in range(200):
        sample = Sample.empty(1)
        for rows in np.split(np.arange(200), 4):
            later = Sample.of(y[None, rows], y[rows], counts[rows], rng)
            sample = sample.followed_by(later, decay=0.5).thinned(40, n_latest=8)
        totals.append(sample.weights @ sample.y)
    assert len(sample) == 40
    assert sample.y[-8:].tolist() == y[-8:].tolist()
    assert np.mean(totals) == pytest.approx(counts * 0.5 ** (3 - y // 50) @ y, rel=0.01)


def test_each_model_is_its_own_least_squares_fit_and_dependent_sums_add_no_rank(rng):
    terms = form_terms(4, 2, 1.0, rng) @ rng.normal(size=(4, 30))
    y, members = rng.normal(size=30), form_models(6, "large", 1.0, 100, rng)
    kept, solutions, explained, _ = solve_subsets(terms @ terms.T, terms @ y, members, 6, 1e-10)
    assert len(members) == 1 + 6 + 15
    for model, own, solution, gain in zip(members, kept, solutions, explained, strict=True):
        design = terms[model[model >= 0]].T
        fit = design @ np.linalg.lstsq(design, y)[0]
        assert (own >= 0).sum() == np.linalg.matrix_rank(design)
        assert_allclose(solution @ terms[own], fit, atol=1e-9)
        assert gain == pytest.approx(fit @ fit)


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_share_of_subsets_is_drawn_evenly_without_repeats(rng, share):
    total, seen = 6 + 15 + 20, Counter()
    for _ in range(600):
        drawn = set(map(tuple, draw_subsets(6, (1, 2, 3), share, 1000, rng)))
        assert len(drawn) == math.ceil(share * total)
        seen.update(drawn)
    expected = 600 * len(drawn) / total
    assert len(seen) == total
    assert np.abs(np.array(list(seen.values())) - expected).max() < 4 * np.sqrt(expected)


def test_an_astronomical_list_is_drawn_up_to_its_cap(rng):
    members = form_models(256, "medium", 0.5, 300, rng)
    assert members.shape == (300, 128)
    assert (np.diff(members) > 0).all()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("inner", [0, 2, 0]), ("norm", [2, 2**0.5, 0]), ("kernel", [0, 2 - 2 / np.e, 0])],
)
def test_distances_of_opposite_orthogonal_and_equal_vectors(name, expected):
    assert_allclose(DISTANCES[name](np.array([-1.0, 0.0, 1.0])), expected)


def test_a_stochastic_choice_admits_an_atom_in_proportion_to_its_margin(rng):
    distances = np.array([1.0, 0.5, 1.9, np.inf, 1.25])
    assert admitted(distances, 1.5, "all", rng).tolist() == [1, 0, 4]
    assert admitted(distances, 1.5, "best", rng).tolist() == [1]
    joined = np.concatenate([admitted(distances, 1.5, "stochastic", rng) for _ in range(2000)])
    assert_allclose(np.bincount(joined) / 2000, [0.5, 1, 0, 0, 0.25], atol=0.04)
