"""Run several chains until the Monte Carlo error of every inclusion probability is small."""

from dataclasses import replace
from functools import partial
from math import ceil

import numpy as np
from scipy.special import logsumexp

from modelist.common.arrays import Bools, Floats
from modelist.common.progress import progress
from modelist.common.threads import map_threads
from modelist.search.subsets.mcmc.chains import SubsetChain, TableauChain, build_moves
from modelist.search.subsets.mcmc.refitting import RefittingChain
from modelist.search.subsets.mcmc.sweeps import BATCH
from modelist.search.subsets.mcmc.tableau import padded
from modelist.search.subsets.problem import SubsetProblem
from modelist.search.subsets.settings import SubsetSettings
from modelist.search.subsets.tally import Posterior, head_count, merge

RESOLVED = 1e-12  # the least ρ that the tableau can tell from zero
_MAX_SECONDS = 20.0  # by formula
_MAX_UPDATES = 2**29  # sweeps times candidates, which bounds the memory
_ROUND_SECONDS = 0.25  # a chain's work between chances to interrupt
_SEGMENTS = 16  # of each chain, whose means give the error
_BATCHES_A_CONTROL = 6


def sample_models(
    problem: SubsetProblem, n_kept: int, settings: SubsetSettings, rng: np.random.Generator
) -> Posterior:
    """Estimate the posterior. The run ends at `mc_error`, at `max_sweeps`, or at a set budget."""
    moves, seeds = build_moves(problem), rng.integers(2**63, size=settings.n_chains)
    generators = map(np.random.default_rng, seeds)
    chains: list[SubsetChain]
    if problem.fitter.is_plain:
        evidence = problem.evidence._replace(floor=max(problem.evidence.floor, RESOLVED))
        gram, problem = padded(problem.gram), replace(problem, evidence=evidence)
        chains = [TableauChain(problem, moves, own, gram) for own in generators]
    else:  # they take turns, and so can share what each has scored
        scored: dict[int, float] = {}
        chains = [RefittingChain(problem, moves, own, scored) for own in generators]
        settings = replace(settings, n_jobs=1)
    inclusion, errors, n_sweeps = _run(problem, chains, settings)
    tally = merge([tally for chain in chains for tally in chain.tallies])
    members, log_probabilities, shares, n_seen = _choose_models(problem, chains, n_kept)
    return Posterior(tally, members, log_probabilities, shares, n_seen, inclusion, errors, n_sweeps)


def _run(
    problem: SubsetProblem, chains: list[SubsetChain], settings: SubsetSettings
) -> tuple[Floats, Floats, int]:
    """Run the chains in rounds, each time as far as the error so far says will be needed."""
    done, goal, step, shown = 0, chains[0].least_sweeps // len(chains), BATCH, 0.0
    with progress("Sampling models", 1.0) as advance:
        while True:
            map_threads(partial(SubsetChain.run, n_sweeps=step), chains, settings.n_jobs)
            done += step
            cost = max(chain.sweep_seconds for chain in chains)
            most = (settings.max_sweeps or _budget(problem, chains, cost, done)) // len(chains)
            if done >= min(goal, most):
                inclusion, errors = estimate_inclusion(chains)
                excess = errors.max() / settings.mc_error
                if excess <= 1 or done >= most:
                    return inclusion, errors, done * len(chains)
                goal = int(done * np.clip(excess**2, 1.15, 4.0))
            end = min(goal, most)
            step = BATCH * ceil(min(end - done, _ROUND_SECONDS / cost) / BATCH)
            advance(max(done / end - shown, 0.0))
            shown = max(shown, done / end)


def _budget(problem: SubsetProblem, chains: list[SubsetChain], cost: float, done: int) -> int:
    """The sweeps, over all chains, at which a run stops unless the user has set a limit."""
    left = _MAX_SECONDS - sum(chain.seconds for chain in chains)
    return min(int(len(chains) * done + left / cost), _MAX_UPDATES // problem.n_candidates)


def estimate_inclusion(chains: list[SubsetChain]) -> tuple[Floats, Floats]:
    """Rao-Blackwellised inclusion probabilities, and their standard errors.

    Whether a candidate is in, less its conditional probability, has mean zero. The batches are
    regressed on these control variates (Dellaportas and Kontoyiannis, 2012), which removes much
    of the slow drift of a chain. The error comes from long stretches of each chain, so chains
    that disagree keep it large.
    """
    conditional, present = np.concatenate([part for c in chains for part in c.batches], axis=1)
    controls = present - conditional
    means = conditional.mean(axis=0)
    variances = means * (1 - means)
    chosen = np.argsort(-variances, kind="stable")[: min(len(controls) // _BATCHES_A_CONTROL, 100)]
    controls = controls[:, chosen[variances[chosen] > 0.01]]
    centred = controls - controls.mean(axis=0)
    slopes = np.linalg.lstsq(centred.T @ centred, centred.T @ conditional, rcond=1e-10)[0]
    adjusted = conditional - controls @ slopes
    n_segments = min(_SEGMENTS * len(chains), len(adjusted))
    segments = np.array([part.mean(axis=0) for part in np.array_split(adjusted, n_segments)])
    # Fitted slopes make the residuals look smaller than they are, and add an error of their own.
    inflation = len(adjusted) / (len(adjusted) - controls.shape[1])
    errors = segments.std(axis=0, ddof=1) / np.sqrt(n_segments) * inflation
    inclusion = adjusted.mean(axis=0).clip(0, 1)
    inclusion[0] = 1.0
    return inclusion, errors


def _choose_models(
    problem: SubsetProblem, chains: list[SubsetChain], n_kept: int
) -> tuple[Bools, Floats, Floats, int]:
    """The best models drawn, and evenly spaced draws that stand for the others."""
    draws = np.concatenate([part for chain in chains for part in chain.draws])
    scores = np.concatenate([part for chain in chains for part in chain.scores])
    keys = draws.view(f"S{draws.shape[1]}").ravel()
    _, firsts, models = np.unique(keys, return_index=True, return_inverse=True)
    scores = scores[firsts]
    order = np.argsort(-scores, kind="stable")
    n_head = len(order) if len(order) <= n_kept else head_count(n_kept)
    others = models[~np.isin(models, order[:n_head])]
    picks = np.linspace(0, len(others) - 1, min(n_kept - n_head, len(others))).astype(int)
    shares = np.bincount(others[picks], minlength=len(order)) / max(len(picks), 1)
    kept = order[(np.arange(len(order)) < n_head) | (shares[order] > 0)]
    members = np.unpackbits(draws[firsts[kept]], axis=1, count=problem.n_candidates).astype(bool)
    return members, scores[kept] - _log_total(scores, models), shares[kept], len(order)


def _log_total(scores: Floats, models: np.ndarray) -> float:
    """Estimate the log of the total weight of all models (George and McCulloch, 1997).

    The models that one half of the draws found have a known weight, and the other half shows how
    often the chain visits them. One set of draws for both would overstate every probability.
    """
    halves = np.array_split(models, 2)
    found = [np.bincount(half, minlength=len(scores)) > 0 for half in halves]
    visits = sum(seen[half].mean() for seen, half in zip(found, halves[::-1], strict=True))
    weight = logsumexp(np.concatenate([scores[seen] for seen in found]))
    return float(max(weight - np.log(max(visits, 1 / len(models))), logsumexp(scores)))
