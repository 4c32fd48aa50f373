"""The Markov chain's kernel: Metropolised Gibbs sweeps over the candidates, then joint moves."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import bare_kernel, leaf_kernel
from modelist.evidence.mixtures import LOG_INTEGRAL, interpolate
from modelist.evidence.scores import Evidence
from modelist.search.subsets.fitters.fits import Fits
from modelist.search.subsets.mcmc.tableau import (
    ALIASED_VARIANCE,
    HELD,
    LOG_DETERMINANT,
    RANK,
    ROUNDING,
    SIZE,
    Tableau,
    rebuild,
    sweep,
    trial_sweep,
)

THINNING = 4  # sweeps between recorded models
BATCH = 64  # sweeps whose inclusion statistics are summed together
MAX_ROUNDING = 1e5
# A chain that took every even flip would only ever alternate, so a few are declined.
MOST_ACCEPTANCE = 0.95
LOG_ALIASED = float(np.log(ALIASED_VARIANCE))


class Moves(NamedTuple):
    """The prior, the limits and the moves. Each pair of arrays lists runs, as `starts` does.

    Move m switches the candidates of its run. The first moves switch one candidate each, in order.
    """

    by_size: Floats
    log_odds: Floats
    dilution: float
    max_size: int
    max_rank: int
    crowded: int  # from this size on a cap may block a flip, so random swaps are tried too
    periods: Ints  # a candidate is tried once in so many sweeps
    relative_starts: Ints
    relatives: Ints  # a candidate's parents, which come before it, and children
    move_starts: Ints
    moved: Ints
    is_swap: Bools  # made only while exactly one of its two candidates is in


@leaf_kernel
def log_evidence(evidence: Evidence, asked: Bools, rank: int, unexplained: float) -> float:
    """A model's score, which is void unless its rank is prepared: the caller checks `asked`."""
    asked[rank] = True
    share = min(max(unexplained, evidence.floor), 1.0)
    score = float(evidence.by_rank[rank] - evidence.power * np.log(share + evidence.offset))
    if evidence.resolution:
        log_ratio = np.log(1 + evidence.n_rows * (1 - share) / share)
        score += interpolate(evidence.table, evidence.resolution, LOG_INTEGRAL, rank, log_ratio)
    return score


@leaf_kernel
def breaks_heredity(moves: Moves, members: Bools, candidate: int, present: bool) -> bool:
    """Whether the candidate would lack a parent if present, or leave a child if not."""
    broken = False
    for entry in range(moves.relative_starts[candidate], moves.relative_starts[candidate + 1]):
        relative = moves.relatives[entry]
        broken |= (relative < candidate) == present and members[relative] != present
    return broken


@bare_kernel
def try_move(
    state: Tableau,
    moves: Moves,
    evidence: Evidence,
    moved: Ints,
    uniform: float,
) -> float:
    """Switch any set of candidates by the Metropolis rule, and return the posterior odds of it."""
    members, starts, slots, counts = state.members, state.starts, state.slots, state.counts
    terms, target = state.terms, len(state.gram) - 1
    size, held, rank, log_odds = counts[SIZE], counts[HELD], counts[RANK], 0.0
    count = np.int64(0)  # a literal would have `trial_sweep` compiled twice
    for candidate in moved:
        step = -1 if members[candidate] else 1
        members[candidate] = step > 0
        size, log_odds = size + step, log_odds + step * moves.log_odds[candidate]
        held += step * (starts[candidate + 1] - starts[candidate])
        for term in range(starts[candidate], starts[candidate + 1]):
            if slots[term] >= 0:
                terms[count], count = term, count + 1
    valid, n_leaving, odds = size <= moves.max_size, count, 0.0
    for candidate in moved:
        valid = valid and not breaks_heredity(moves, members, candidate, members[candidate])
    if valid:
        # A term that was aliased may no longer be, once another leaves.
        everywhere = n_leaving > 0 and counts[HELD] > rank
        for place in range(len(members) if everywhere else len(moved)):
            candidate = place if everywhere else moved[place]
            for term in range(starts[candidate], starts[candidate + 1] * members[candidate]):
                if slots[term] < 0:
                    terms[count], count = term, count + 1
        n_swept, unexplained, change = trial_sweep(state, int(count))
        new_rank = rank + n_swept - 2 * n_leaving
        if new_rank <= moves.max_rank:
            more_aliased = held - new_rank - counts[HELD] + rank
            log_odds += moves.dilution * (change + more_aliased * LOG_ALIASED)
            log_odds += moves.by_size[size] - moves.by_size[counts[SIZE]]
            log_odds += log_evidence(evidence, state.asked, new_rank, unexplained)
            odds = np.exp(
                min(
                    log_odds - log_evidence(evidence, state.asked, rank, state.cross[target]), 700.0
                )
            )
        if uniform < MOST_ACCEPTANCE * min(odds, 1.0):
            for entry in range(n_swept):
                sweep(state, terms[entry])
            counts[SIZE], counts[HELD] = size, held
            state.totals[LOG_DETERMINANT] += change
            if state.totals[ROUNDING] > MAX_ROUNDING:
                rebuild(state)
            return odds
    for candidate in moved:
        members[candidate] = not members[candidate]
    return odds


@bare_kernel
def _random_swap(members: Bools, size: int, uniform: float, pair: Ints) -> float:
    """Choose a free candidate that is in and one that is out; return a fresh uniform number."""
    n_out = len(members) - 1 - size
    choice = int(uniform * size * n_out)
    leaving, entering = choice // n_out, choice % n_out
    for candidate in range(1, len(members)):
        if members[candidate]:
            pair[0], leaving = candidate if leaving == 0 else pair[0], leaving - 1
        else:
            pair[1], entering = candidate if entering == 0 else pair[1], entering - 1
    return uniform * size * n_out - choice


@bare_kernel
def joint_moves(
    state: Tableau, moves: Moves, evidence: Evidence, uniforms: Floats, with_lineages: bool
) -> None:
    """The listed moves of several candidates, then random swaps with the uniforms left over."""
    members, n_moves, n_free = state.members, len(moves.is_swap), len(state.members) - 1
    for move in range(n_free, n_moves):
        moved = moves.moved[moves.move_starts[move] : moves.move_starts[move + 1]]
        if members[moved[0]] != members[moved[1]] if moves.is_swap[move] else with_lineages:
            try_move(state, moves, evidence, moved, uniforms[move])
    if moves.crowded <= state.counts[SIZE] < n_free:
        for move in range(n_moves, len(uniforms)):
            uniform = _random_swap(members, state.counts[SIZE], uniforms[move], state.pair)
            try_move(state, moves, evidence, state.pair, uniform)


@bare_kernel
def _record(state: Tableau, centres: Floats, draw: int, members: Bools, fits: Fits) -> None:
    rank, target = state.counts[RANK], len(centres)
    for candidate in range(len(state.members)):
        members[draw, candidate] = state.members[candidate]
    fits.ranks[draw], fits.unexplained[draw] = rank, state.cross[target]
    n_aliased = state.counts[HELD] - rank
    fits.log_determinants[draw] = state.totals[LOG_DETERMINANT] + n_aliased * LOG_ALIASED
    offset, leverage = 0.0, 0.0
    for i in range(rank):
        term = state.swept[i]
        fits.slopes[draw, term] = state.cross[term]
        fits.leverages[draw, term] = -state.diagonal[term]
        offset += centres[term] * state.cross[term]
        for j in range(rank):
            leverage -= centres[term] * state.rows[i, state.swept[j]] * centres[state.swept[j]]
    fits.slopes[draw, target], fits.leverages[draw, target] = offset, leverage


@bare_kernel
def run_sweeps(
    state: Tableau,
    moves: Moves,
    evidence: Evidence,
    centres: Floats,
    uniforms: Floats,
    sums: Floats,
    drawn: Bools,
    fits: Fits,
) -> None:
    """Make a sweep for each row of `uniforms`.

    For each batch and candidate, `sums` gets the probability that it is in, given the others, and
    whether it was in.
    """
    members, starts, counts, totals = state.members, state.starts, state.counts, state.totals
    diagonal, cross, by_size = state.diagonal, state.cross, moves.by_size
    target, n_free = len(centres), len(members) - 1
    rebuild(state)
    for turn in range(len(uniforms)):
        current = log_evidence(evidence, state.asked, counts[RANK], cross[target])
        for candidate in range(1, n_free + 1):
            term = starts[candidate]
            was_in = members[candidate]
            uniform = uniforms[turn, candidate - 1]
            step, pivot = -1 if was_in else 1, diagonal[term]
            rank, size = counts[RANK] + step, counts[SIZE] + step
            simple = starts[candidate + 1] == term + 1 and (
                counts[HELD] == counts[RANK] if was_in else pivot > ALIASED_VARIANCE
            )
            if breaks_heredity(moves, members, candidate, not was_in) or (
                not simple and turn % moves.periods[candidate]
            ):
                odds = 0.0
            elif not simple:
                moved = moves.moved[candidate - 1 : candidate]
                odds = try_move(state, moves, evidence, moved, uniform)
                current = log_evidence(evidence, state.asked, counts[RANK], cross[target])
            elif size > moves.max_size or rank > moves.max_rank:
                odds = 0.0
            else:  # the usual move, at a fraction of the cost of the general one
                proposed = log_evidence(
                    evidence, state.asked, rank, cross[target] - cross[term] ** 2 / pivot
                )
                change = np.log(abs(pivot)) if moves.dilution else 0.0
                log_odds = step * moves.log_odds[candidate] + by_size[size] - by_size[size - step]
                odds = np.exp(min(log_odds + moves.dilution * change + proposed - current, 700.0))
                if uniform < MOST_ACCEPTANCE * min(odds, 1.0):
                    sweep(state, term)
                    members[candidate], current = not was_in, proposed
                    counts[SIZE], counts[HELD] = size, counts[HELD] + step
                    totals[LOG_DETERMINANT] += change
                    if totals[ROUNDING] > MAX_ROUNDING:
                        rebuild(state)
                        current = log_evidence(evidence, state.asked, counts[RANK], cross[target])
            sums[0, turn // BATCH, candidate] += (1.0 if was_in else odds) / (1 + odds)
            sums[1, turn // BATCH, candidate] += was_in

        joint_moves(state, moves, evidence, uniforms[turn], turn % THINNING == 0)
        if turn % THINNING == 0:
            _record(state, centres, turn // THINNING, drawn, fits)
