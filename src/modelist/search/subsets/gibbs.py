"""The Markov chain's kernel: Metropolised Gibbs sweeps over the candidates, then joint moves."""

from typing import NamedTuple

import numpy as np

from modelist.common.arrays import Bools, Floats, Ints
from modelist.common.jit import bare_kernel, inline_kernel
from modelist.evidence.mixtures import LOG_INTEGRAL, interpolate
from modelist.evidence.scores import Evidence
from modelist.search.subsets.fits import Fits
from modelist.search.subsets.tableau import (
    ALIASED_VARIANCE,
    HELD,
    LOG_DETERMINANT,
    RANK,
    SIZE,
    WEAR,
    Tableau,
    rebuild,
    rehearse,
    sweep,
)

THINNING = 4  # sweeps between recorded models
BATCH = 64  # sweeps whose inclusion statistics are summed together
_MAX_WEAR = 1e5
# A chain that took every even flip would only ever alternate, so a few are declined.
_EAGERNESS = 0.95
_LOG_ALIASED = float(np.log(ALIASED_VARIANCE))


class Rules(NamedTuple):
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


@inline_kernel
def _log_evidence(evidence: Evidence, rank: int, unexplained: float) -> float:
    share = min(max(unexplained, evidence.floor), 1.0)
    score = float(evidence.by_rank[rank] - evidence.power * np.log(share + evidence.offset))
    if evidence.resolution:
        log_ratio = np.log(1 + evidence.n_rows * (1 - share) / share)
        score += interpolate(evidence.table, evidence.resolution, LOG_INTEGRAL, rank, log_ratio)
    return score


@bare_kernel
def _breaks_heredity(rules: Rules, members: Bools, candidate: int) -> bool:
    for entry in range(rules.relative_starts[candidate], rules.relative_starts[candidate + 1]):
        relative = rules.relatives[entry]
        if members[min(relative, candidate)] < members[max(relative, candidate)]:
            return True
    return False


@bare_kernel
def _try_move(
    state: Tableau,
    rules: Rules,
    evidence: Evidence,
    moved: Ints,
    uniform: float,
) -> float:
    """Switch any set of candidates by the Metropolis rule, and return the posterior odds of it."""
    members, starts, slots, counts = state.members, state.starts, state.slots, state.counts
    terms, target = state.terms, len(state.gram) - 1
    size, held, rank, log_odds, count = counts[SIZE], counts[HELD], counts[RANK], 0.0, 0
    for candidate in moved:
        step = -1 if members[candidate] else 1
        members[candidate] = step > 0
        size, log_odds = size + step, log_odds + step * rules.log_odds[candidate]
        held += step * (starts[candidate + 1] - starts[candidate])
        for term in range(starts[candidate], starts[candidate + 1]):
            if slots[term] >= 0:
                terms[count], count = term, count + 1
    valid, n_leaving, odds = size <= rules.max_size, count, 0.0
    for candidate in moved:
        valid = valid and not _breaks_heredity(rules, members, candidate)
    if valid:
        # A term that was aliased may no longer be, once another leaves.
        everywhere = n_leaving > 0 and counts[HELD] > rank
        for place in range(len(members) if everywhere else len(moved)):
            candidate = place if everywhere else moved[place]
            for term in range(starts[candidate], starts[candidate + 1] * members[candidate]):
                if slots[term] < 0:
                    terms[count], count = term, count + 1
        n_swept, unexplained, change = rehearse(state, count)
        new_rank = rank + n_swept - 2 * n_leaving
        if new_rank <= rules.max_rank:
            more_aliased = held - new_rank - counts[HELD] + rank
            log_odds += rules.dilution * (change + more_aliased * _LOG_ALIASED)
            log_odds += rules.by_size[size] - rules.by_size[counts[SIZE]]
            log_odds += _log_evidence(evidence, new_rank, unexplained)
            odds = np.exp(min(log_odds - _log_evidence(evidence, rank, state.cross[target]), 700.0))
        if uniform < _EAGERNESS * min(odds, 1.0):
            for entry in range(n_swept):
                sweep(state, terms[entry])
            counts[SIZE], counts[HELD] = size, held
            state.totals[LOG_DETERMINANT] += change
            if state.totals[WEAR] > _MAX_WEAR:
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
def _record(state: Tableau, centres: Floats, draw: int, members: Bools, fits: Fits) -> None:
    rank, target = state.counts[RANK], len(centres)
    for candidate in range(len(state.members)):
        members[draw, candidate] = state.members[candidate]
    fits.ranks[draw], fits.unexplained[draw] = rank, state.cross[target]
    n_aliased = state.counts[HELD] - rank
    fits.log_determinants[draw] = state.totals[LOG_DETERMINANT] + n_aliased * _LOG_ALIASED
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
    rules: Rules,
    evidence: Evidence,
    centres: Floats,
    uniforms: Floats,
    sums: Floats,
    drawn: Bools,
    fits: Fits,
) -> None:
    """Make a sweep for each row of `uniforms`: the moves, then with what is left random swaps.

    For each batch and candidate, `sums` gets the probability that it is in, given the others, and
    whether it was in.
    """
    members, starts, counts, totals = state.members, state.starts, state.counts, state.totals
    diagonal, cross, by_size, n_moves = (
        state.diagonal,
        state.cross,
        rules.by_size,
        len(rules.is_swap),
    )
    target, n_free, pair = len(centres), len(members) - 1, state.pair
    rebuild(state)
    for turn in range(len(uniforms)):
        current = _log_evidence(evidence, counts[RANK], cross[target])
        for candidate in range(1, n_free + 1):
            term, was_in, uniform = (
                starts[candidate],
                members[candidate],
                uniforms[turn, candidate - 1],
            )
            step, pivot = -1 if was_in else 1, diagonal[term]
            rank, size = counts[RANK] + step, counts[SIZE] + step
            simple = (
                starts[candidate + 1] == term + 1
                and rules.relative_starts[candidate] == rules.relative_starts[candidate + 1]
                and (counts[HELD] == counts[RANK] if was_in else pivot > ALIASED_VARIANCE)
            )
            if not simple and turn % rules.periods[candidate]:
                odds = 0.0
            elif not simple:
                moved = rules.moved[candidate - 1 : candidate]
                odds = _try_move(state, rules, evidence, moved, uniform)
                current = _log_evidence(evidence, counts[RANK], cross[target])
            elif size > rules.max_size or rank > rules.max_rank:
                odds = 0.0
            else:  # the usual move, at a fraction of the cost of the general one
                proposed = _log_evidence(evidence, rank, cross[target] - cross[term] ** 2 / pivot)
                change = np.log(abs(pivot)) if rules.dilution else 0.0
                log_odds = step * rules.log_odds[candidate] + by_size[size] - by_size[size - step]
                odds = np.exp(min(log_odds + rules.dilution * change + proposed - current, 700.0))
                if uniform < _EAGERNESS * min(odds, 1.0):
                    sweep(state, term)
                    members[candidate], current = not was_in, proposed
                    counts[SIZE], counts[HELD] = size, counts[HELD] + step
                    totals[LOG_DETERMINANT] += change
                    if totals[WEAR] > _MAX_WEAR:
                        rebuild(state)
                        current = _log_evidence(evidence, counts[RANK], cross[target])
            sums[0, turn // BATCH, candidate] += (1.0 if was_in else odds) / (1 + odds)
            sums[1, turn // BATCH, candidate] += was_in

        for move in range(n_free, n_moves):
            first, stop = rules.move_starts[move], rules.move_starts[move + 1]
            if (
                not rules.is_swap[move]
                or members[rules.moved[first]] != members[rules.moved[first + 1]]
            ):
                moved = rules.moved[first:stop]
                _try_move(state, rules, evidence, moved, uniforms[turn, move])
        for move in range(
            n_moves, uniforms.shape[1] if rules.crowded <= counts[SIZE] < n_free else 0
        ):
            uniform = _random_swap(members, counts[SIZE], uniforms[turn, move], pair)
            _try_move(state, rules, evidence, pair, uniform)
        if turn % THINNING == 0:
            _record(state, centres, turn // THINNING, drawn, fits)
