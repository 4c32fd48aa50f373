"""The Markov chain's kernel: Metropolised Gibbs sweeps over the candidates, then joint moves."""

import numpy as np

from modelist.common.arrays import Bools, Floats
from modelist.common.jit import bare_kernel
from modelist.evidence.scores import Evidence
from modelist.search.subsets.fits import Fits
from modelist.search.subsets.moves import (
    EAGERNESS,
    LOG_ALIASED,
    MAX_WEAR,
    Rules,
    breaks_heredity,
    joint_moves,
    log_evidence,
    try_move,
)
from modelist.search.subsets.tableau import (
    ALIASED_VARIANCE,
    HELD,
    LOG_DETERMINANT,
    RANK,
    SIZE,
    WEAR,
    Tableau,
    rebuild,
    sweep,
)

THINNING = 4  # sweeps between recorded models
BATCH = 64  # sweeps whose inclusion statistics are summed together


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
    rules: Rules,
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
    diagonal, cross, by_size = state.diagonal, state.cross, rules.by_size
    target, n_free = len(centres), len(members) - 1
    rebuild(state)
    for turn in range(len(uniforms)):
        current = log_evidence(evidence, state.asked, counts[RANK], cross[target])
        for candidate in range(1, n_free + 1):
            term, was_in, uniform = (
                starts[candidate],
                members[candidate],
                uniforms[turn, candidate - 1],
            )
            step, pivot = -1 if was_in else 1, diagonal[term]
            rank, size = counts[RANK] + step, counts[SIZE] + step
            simple = starts[candidate + 1] == term + 1 and (
                counts[HELD] == counts[RANK] if was_in else pivot > ALIASED_VARIANCE
            )
            if breaks_heredity(rules, members, candidate, not was_in) or (
                not simple and turn % rules.periods[candidate]
            ):
                odds = 0.0
            elif not simple:
                moved = rules.moved[candidate - 1 : candidate]
                odds = try_move(state, rules, evidence, moved, uniform)
                current = log_evidence(evidence, state.asked, counts[RANK], cross[target])
            elif size > rules.max_size or rank > rules.max_rank:
                odds = 0.0
            else:  # the usual move, at a fraction of the cost of the general one
                proposed = log_evidence(
                    evidence, state.asked, rank, cross[target] - cross[term] ** 2 / pivot
                )
                change = np.log(abs(pivot)) if rules.dilution else 0.0
                log_odds = step * rules.log_odds[candidate] + by_size[size] - by_size[size - step]
                odds = np.exp(min(log_odds + rules.dilution * change + proposed - current, 700.0))
                if uniform < EAGERNESS * min(odds, 1.0):
                    sweep(state, term)
                    members[candidate], current = not was_in, proposed
                    counts[SIZE], counts[HELD] = size, counts[HELD] + step
                    totals[LOG_DETERMINANT] += change
                    if totals[WEAR] > MAX_WEAR:
                        rebuild(state)
                        current = log_evidence(evidence, state.asked, counts[RANK], cross[target])
            sums[0, turn // BATCH, candidate] += (1.0 if was_in else odds) / (1 + odds)
            sums[1, turn // BATCH, candidate] += was_in

        joint_moves(state, rules, evidence, uniforms[turn], turn % THINNING == 0)
        if turn % THINNING == 0:
            _record(state, centres, turn // THINNING, drawn, fits)
