"""Gibbs sweeps over a pool of columns and a few values of tau.

G is the Gram matrix of the pool and then y, whitened by (I + tau XX')^-1. For the active columns A, let
M = G_AA + diag(1/s). The state keeps M^-1, the mean of b, and for every column its norm d and score t given A.
A column of width s then multiplies the likelihood by (1 + sd)^(-1/2) exp(v t^2 / (2 sigma^2)), where v = s / (1 + sd).
So judging a column takes constant time, and changing one is a rank-one update.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ashwood.api import Indices, Matrix, Vector
from ashwood_algorithms.compiled import compiled, inner_loop

DEPENDENT = 1e-11  # Of a column's norm. With less left, adding it would only amplify rounding errors.
MANY_ACTIVE = 40
MOST_TURNS = 3  # Of a block's effects, those that may move in one sweep.
# What is summed over the sweeps for each column: its chance of being active, and the moments of b + u then; and the
# same where it is idle beside a dense part.
ON, ON_FIRST, ON_SECOND, IDLE, IDLE_FIRST, IDLE_SECOND = range(6)


class Pool(NamedTuple):
    """The posterior that the sweeps sample. The first four have an entry for each value of tau."""

    grams: NDArray[np.float64]
    taus: Vector
    tau_terms: Vector  # What the ln posterior has of tau alone.
    widths: Matrix
    offsets: Vector  # Added to each column's ln prior odds.
    stiffness: Vector  # The part of the diagonal of the Gram matrices that does not hold for u.
    pairs: Indices  # Alike columns, two to a row, that may matter only together.
    count_prior: Vector  # ln P of one set of k active columns.
    width_counts: Vector
    dof: int
    sigma2: float  # 0 if it is unknown.


class State(NamedTuple):
    """The arrays that go by slot have `count` entries in use."""

    columns: Indices
    widths: Indices
    inverse: Matrix
    beta: Vector
    norms: Vector  # The last is the residual sum of squares.
    scores: Vector
    slots: Indices  # Of each column; -1 for an idle one.
    used: Vector  # How many have each width, with those that the prior imagines.
    lean: Vector  # The rest is scratch space.
    row: Vector
    chances: Vector
    own_norms: Vector
    own_scores: Vector
    holders: Indices


class Swept(NamedTuple):
    columns: Indices
    widths: Indices
    sums: Matrix
    means: Matrix  # For each tau, the sum of the means of b.
    tau_chances: Vector
    width_counts: Vector
    objective: float  # The mean negative ln posterior, less constants.
    taus: Indices  # One for each sweep, like the next two.
    sigma2: Vector
    counts: Indices
    drawn_columns: Indices  # The sweeps' active columns, end to end.
    drawn: Vector  # A draw of b for each of those.


@inner_loop
def _combine(gram: Matrix, state: State, count: int) -> None:
    """row = lean @ G_A, four rows at a time."""
    row, lean, columns = state.row, state.lean, state.columns
    for j in range(len(row)):
        row[j] = 0.0
    for a in range(0, count - 3, 4):
        g0, g1, g2, g3 = gram[columns[a]], gram[columns[a + 1]], gram[columns[a + 2]], gram[columns[a + 3]]
        w0, w1, w2, w3 = lean[a], lean[a + 1], lean[a + 2], lean[a + 3]
        for j in range(len(row)):
            row[j] += w0 * g0[j] + w1 * g1[j] + w2 * g2[j] + w3 * g3[j]
    for a in range(count - count % 4, count):
        g0, w0 = gram[columns[a]], lean[a]
        for j in range(len(row)):
            row[j] += w0 * g0[j]


@inner_loop
def _update(state: State, count: int, factor: float) -> None:
    """M^-1 gains `factor` times lean lean', where row = lean @ G_A."""
    row, lean, norms, scores = state.row, state.lean, state.norms, state.scores
    last = row[len(row) - 1]
    for j in range(len(row)):
        norms[j] -= factor * row[j] ** 2
        scores[j] -= factor * last * row[j]
    for a in range(count):
        own, weight = state.inverse[a], factor * lean[a]
        state.beta[a] += weight * last
        for b in range(count):
            own[b] += weight * lean[b]


@inner_loop
def _regress(gram: Matrix, widths: Vector, state: State, count: int, column: int) -> None:
    """lean = -M^-1 G_Aj. Among nearly collinear columns a stored inverse is not exact enough, so it is refined."""
    lean, left, columns, inflation = state.lean, state.row, state.columns, 0.0
    for a in range(count):
        lean[a], left[a] = 0.0, gram[column, columns[a]]
        inflation = max(inflation, state.inverse[a, a] * gram[columns[a], columns[a]])
    for refinement in range(1 if inflation < 1e3 else 2 if inflation < 1e7 else 3):
        for a in range(count if refinement else 0):
            left[a] = gram[column, columns[a]] + lean[a] / widths[state.widths[a]]
            for b in range(count):
                left[a] += gram[columns[a], columns[b]] * lean[b]
        for a in range(count):
            own, overlap = state.inverse[a], left[a]
            for b in range(count):
                lean[b] -= overlap * own[b]


@inner_loop
def _add(gram: Matrix, widths: Vector, state: State, count: int, column: int, width: int) -> None:
    _regress(gram, widths, state, count, column)
    for a in range(count + 1):
        state.inverse[count, a] = state.inverse[a, count] = 0.0
    state.columns[count], state.widths[count], state.slots[column] = column, width, count
    state.lean[count], state.beta[count] = 1.0, 0.0
    state.used[width] += 1
    _combine(gram, state, count + 1)
    _update(state, count + 1, 1 / (max(state.row[column], 0.0) + 1 / widths[width]))


@inner_loop
def _tighten(gram: Matrix, state: State, count: int, slot: int, factor: float) -> None:
    """M^-1 loses `factor` times the outer product of its column `slot`, as when that prior's precision grows."""
    for a in range(count):
        state.lean[a] = state.inverse[slot, a]
    _combine(gram, state, count)
    _update(state, count, -factor)


@inner_loop
def _drop(gram: Matrix, state: State, count: int, slot: int) -> None:
    """The last active column takes the slot."""
    inverse, last, column = state.inverse, count - 1, state.columns[slot]
    _tighten(gram, state, count, slot, 1 / inverse[slot, slot])
    for a in range(count):
        inverse[slot, a] = inverse[last, a]
    for a in range(count):
        inverse[a, slot] = inverse[a, last]
    state.used[state.widths[slot]] -= 1
    state.columns[slot], state.widths[slot], state.beta[slot] = (
        state.columns[last],
        state.widths[last],
        state.beta[last],
    )
    state.slots[state.columns[slot]] = slot
    state.slots[column] = -1


@inner_loop
def _rebuild(gram: Matrix, widths: Vector, state: State, count: int) -> None:
    for j in range(len(gram)):
        state.norms[j], state.scores[j] = gram[j, j], gram[len(gram) - 1, j]
    for slot in range(count):
        state.used[state.widths[slot]] -= 1
        _add(gram, widths, state, slot, state.columns[slot], state.widths[slot])


@inner_loop
def _pick(log_weights: Vector, size: int, uniform: float) -> int:
    """Draws an index. The first `size` entries become its probabilities."""
    peak, total, chosen = -np.inf, 0.0, 0
    for i in range(size):
        peak = max(peak, log_weights[i])
    for i in range(size):
        log_weights[i] = np.exp(log_weights[i] - peak) if log_weights[i] > peak - 30 else 0.0
        total += log_weights[i]
    for i in range(size):
        log_weights[i] /= total
        if uniform >= 0 and log_weights[i] > 0:
            chosen = i
        uniform -= log_weights[i]
    return chosen


@inner_loop
def _shuffle(values: Indices, size: int, rng: np.random.Generator) -> None:
    for i in range(1, size):
        other = int(rng.random() * (i + 1))
        values[i], values[other] = values[other], values[i]


@inner_loop
def _cut_blocks(gram: Matrix, norms: Vector, members: Indices, starts: Indices, rng: np.random.Generator) -> int:
    """Sorts the columns into blocks of alike ones, differently each time. Returns how many there are."""
    size, least = len(members), (0.35 + 0.45 * rng.random()) ** 2
    _shuffle(members, size, rng)
    for j in range(size):
        norms[j] = gram[j, j]
    placed = count = 0
    while placed < size:
        own, limit, placed = gram[members[placed]], least * norms[members[placed]], placed + 1
        alike = 0
        for j in range(size):
            alike += own[j] ** 2 > limit * norms[j]
        for i in range(placed, size if alike > 1 else 0):
            j = members[i]
            if own[j] ** 2 > limit * norms[j]:
                members[i], members[placed], placed = members[placed], j, placed + 1
        count += 1
        starts[count] = placed
    return count


@inner_loop
def _offer(
    pool: Pool,
    level: int,
    state: State,
    count: int,
    members: Indices,
    starts: Indices,
    sigma2: float,
    sums: Matrix,
    rng: np.random.Generator,
) -> int:
    """Offer each block one effect or none. If it holds several, offer some of them to all its idle columns.

    Every column's chance is added to `sums`, which is far steadier than counting what was drawn.
    """
    gram, widths, tau, prior = pool.grams[level], pool.widths[level], pool.taus[level], pool.count_prior
    chances, norms, scores, holders, used = state.chances, state.own_norms, state.own_scores, state.holders, state.used
    most, imagined = len(prior) - 1, 0.0
    for weight in pool.width_counts:
        imagined += weight
    for block in range(len(starts) - 1):
        held = 0
        for i in range(starts[block], starts[block + 1]):
            if state.slots[members[i]] >= 0:
                holders[held], held = i, held + 1
        _shuffle(holders, held, rng)
        for turn in range(max(held, 1)):
            old, slot, precision, width = -1, 0, 0.0, 0
            if held:
                old, slot = members[holders[turn]], state.slots[members[holders[turn]]]
                precision, width = 1 / state.inverse[slot, slot], state.widths[slot]
            else:  # The width that an effect here would have.
                left = rng.random() * (count + imagined) - used[0]
                while left > 0 and width < len(used) - 1:
                    width += 1
                    left -= used[width]
            first, length = starts[block], starts[block + 1] - starts[block]
            if turn >= MOST_TURNS:  # This one stays, and is only counted.
                first, length = holders[turn], 1
            s, others = widths[width], count - (held > 0)
            peak = none = -np.inf if held > 1 else prior[others] - prior[min(others + 1, most)]
            for i in range(length):
                j, lean = members[first + i], 0.0
                for a in range(count if held else 0):
                    lean += state.inverse[slot, a] * gram[j, state.columns[a]]
                norms[i] = max(state.norms[j] + lean * lean * precision, 0.0)
                scores[i] = state.scores[j] + (lean * state.beta[slot] * precision if held else 0.0)
                chances[i] = -np.inf
                if j == old or (state.slots[j] < 0 and others < most and s * (DEPENDENT * gram[j, j] - norms[i]) < 1):
                    chances[i] = pool.offsets[j] + scores[i] ** 2 * s / (2 * sigma2 * (1 + s * norms[i]))
                peak = max(peak, chances[i])
            total = np.exp(none - peak) if none < peak else 1.0
            for i in range(length):
                chances[i] = np.exp(chances[i] - peak) / np.sqrt(1 + s * norms[i]) if chances[i] > peak - 40 else 0.0
                total += chances[i]
            chosen, left, share = -1, rng.random() * total, 1 / total
            for i in range(length):
                j, chance = members[first + i], chances[i] * share
                spread = (tau + s + tau * s * pool.stiffness[j]) / (1 + s * norms[i])
                variance = sigma2 * max(1 - tau * (norms[i] - pool.stiffness[j]), 0.0)
                sums[j, ON] += chance
                sums[j, ON_FIRST] += chance * spread * scores[i]
                sums[j, ON_SECOND] += chance * spread * (spread * scores[i] ** 2 + variance)
                if 0 <= left < chances[i]:
                    chosen = i
                left -= chances[i]
            new = members[first + chosen] if chosen >= 0 else -1
            if new == old or (new < 0 and held > 1):
                continue
            if old >= 0:
                _drop(gram, state, count, slot)
                count -= 1
            if new >= 0:
                _add(gram, widths, state, count, members[first + chosen], width)
                count += 1
    return count


@inner_loop
def _offer_pairs(pool: Pool, level: int, state: State, count: int, sigma2: float, rng: np.random.Generator) -> int:
    """Each pair that is idle, or active at one width, is drawn afresh among those states."""
    gram, widths, chances, used = pool.grams[level], pool.widths[level], state.chances, state.used
    for pair in range(len(pool.pairs)):
        i, j = pool.pairs[pair, 0], pool.pairs[pair, 1]
        one, other = state.slots[i], state.slots[j]
        if min(one, other) >= 0 and state.widths[one] == state.widths[other]:
            _drop(gram, state, count, max(one, other))
            _drop(gram, state, count - 1, min(one, other))
            count -= 2
        elif max(one, other) >= 0 or count + 2 >= len(pool.count_prior):
            continue
        _regress(gram, widths, state, count, i)
        overlap, t_i, t_j, all_used = gram[i, j], state.scores[i], state.scores[j], 0.0
        for a in range(count):
            overlap += state.lean[a] * gram[j, state.columns[a]]
        for weight in used:
            all_used += weight
        chances[len(used)] = pool.count_prior[count] - pool.count_prior[count + 2] - pool.offsets[i] - pool.offsets[j]
        for width in range(len(used)):
            d_i, d_j = max(state.norms[i], 0.0) + 1 / widths[width], max(state.norms[j], 0.0) + 1 / widths[width]
            volume = d_i * d_j - overlap**2
            chances[width] = -np.inf
            if volume > DEPENDENT * gram[i, i] * gram[j, j]:
                explained = (d_j * t_i**2 - 2 * overlap * t_i * t_j + d_i * t_j**2) / volume
                share = used[width] * (used[width] + 1) / (all_used * (all_used + 1))
                chances[width] = np.log(share / (widths[width] * np.sqrt(volume))) + explained / (2 * sigma2)
        new = _pick(chances, len(used) + 1, rng.random())
        if new < len(used):
            _add(gram, widths, state, count, i, new)
            _add(gram, widths, state, count + 1, j, new)
            count += 2
    return count


@inner_loop
def _redraw_widths(
    gram: Matrix, widths: Vector, state: State, count: int, sigma2: float, rng: np.random.Generator
) -> None:
    used, chances = state.used, state.chances
    for _ in range(count):
        slot = int(rng.random() * count)
        old, variance = state.widths[slot], state.inverse[slot, slot]
        norm, score = max(1 / variance - 1 / widths[old], 0.0), state.beta[slot] / variance
        least = DEPENDENT * gram[state.columns[slot], state.columns[slot]]
        used[old] -= 1
        for width in range(len(used)):
            s = widths[width]
            chances[width] = np.log(used[width] / np.sqrt(1 + s * norm)) + score**2 * s / (2 * sigma2 * (1 + s * norm))
            if width != old and norm + 1 / s < least:
                chances[width] = -np.inf
        new = state.widths[slot] = _pick(chances, len(used), rng.random())
        used[new] += 1
        if new != old:
            change = 1 / widths[new] - 1 / widths[old]
            _tighten(gram, state, count, slot, change / (variance * (norm + 1 / widths[new])))


@inner_loop
def _cholesky(matrix: Matrix, size: int) -> None:
    """In place, in the lower triangle. A pivot that is lost in rounding counts as nearly zero."""
    for a in range(size):
        own = matrix[a]
        for b in range(a + 1):
            other, value = matrix[b], own[b]
            for c in range(b):
                value -= own[c] * other[c]
            own[b] = value / other[b] if b < a else np.sqrt(max(value, 1e-15 * abs(own[a])))


@inner_loop
def _log_posterior(pool: Pool, level: int, state: State, count: int, factor: Matrix) -> float:
    """Of the active columns at one value of tau."""
    gram, widths, total = pool.grams[level], pool.widths[level], pool.tau_terms[level] + pool.count_prior[count]
    state.columns[count] = len(gram) - 1
    for a in range(count + 1):
        for b in range(a + 1):
            factor[a, b] = gram[state.columns[a], state.columns[b]]
        factor[a, a] += 1 / widths[state.widths[a]] if a < count else 0.0
    _cholesky(factor, count + 1)
    for a in range(count):
        total -= np.log(factor[a, a] ** 2 * widths[state.widths[a]]) / 2
    root = factor[count, count]
    return float(total - (root**2 / (2 * pool.sigma2) if pool.sigma2 else pool.dof * np.log(root)))


@inner_loop
def _draw_effects(
    state: State, count: int, sigma2: float, factor: Matrix, drawn: Vector, rng: np.random.Generator
) -> None:
    for a in range(count):
        for b in range(a + 1):
            factor[a, b] = state.inverse[a, b]
    _cholesky(factor, count)
    for a in range(count):
        # The noise follows the effect's sign, so a column that is turned over only has its draws turned over.
        state.lean[a] = np.sqrt(sigma2) * rng.standard_normal() * (1.0 if state.beta[a] > 0 else -1.0)
        drawn[a] = state.beta[a]
        for b in range(a + 1):
            drawn[a] += factor[a, b] * state.lean[b]


@inner_loop
def _add_idle(state: State, stiffness: Vector, tau: float, sigma2: float, sums: Matrix) -> None:
    for j in range(len(sums)):
        if state.slots[j] < 0:
            sums[j, IDLE] += 1
            sums[j, IDLE_FIRST] += tau * state.scores[j]
            sums[j, IDLE_SECOND] += (tau * state.scores[j]) ** 2 + sigma2 * tau * max(
                1 - tau * (state.norms[j] - stiffness[j]), 0.0
            )


@compiled
def _run(
    pool: Pool, state: State, count: int, level: int, out: Swept, spare: Swept, factor: Matrix, rng: np.random.Generator
) -> tuple[int, float]:
    """`spare` lends its arrays: `columns` and `widths` for the blocks, and the others for their single members."""
    members, starts, in_company, singly = spare.columns, spare.widths, spare.taus, spare.counts
    blocks = company = filled = 0
    sweeps, levels, objective, latest = len(out.counts), len(pool.taus), 0.0, 0.0
    for done in range(sweeps):
        before = level
        if done % (2 if count < MANY_ACTIVE else 8) == 0:  # Its cost grows as the cube of the count.
            for other in range(levels):
                state.chances[other] = _log_posterior(pool, other, state, count, factor)
            latest = state.chances[level]
            level = _pick(state.chances, levels, rng.random())
            for other in range(levels):
                out.tau_chances[other] += state.chances[other] * 2 / sweeps
        elif done % 2 == 0:
            out.tau_chances[level] += 2 / sweeps
        objective -= latest / sweeps
        gram, widths = pool.grams[level], pool.widths[level]
        if level != before or done % 16 == 0:  # Now and then, so that rounding errors do not pile up.
            _rebuild(gram, widths, state, count)
        if done % 8 == 0:
            blocks, company = _cut_blocks(pool.grams[0], state.own_norms, members, starts, rng), 0
            for block in range(blocks):
                for i in range(starts[block], starts[block + 1] if starts[block + 1] > starts[block] + 1 else 0):
                    in_company[company], company = members[i], company + 1
        rss = max(state.norms[len(gram) - 1], 1e-14 * gram[len(gram) - 1, len(gram) - 1])
        sigma2 = pool.sigma2 or rss / (2 * rng.standard_gamma(pool.dof / 2))
        # Within a block, only single columns can change the number of effects from one to more.
        if done % 2 == 0:
            count = _offer(pool, level, state, count, in_company, singly[: company + 1], sigma2, spare.sums, rng)
        elif done % 4 == 1:
            _redraw_widths(gram, widths, state, count, sigma2, rng)
        else:
            count = _offer_pairs(pool, level, state, count, sigma2, rng)
        count = _offer(pool, level, state, count, members, starts[: blocks + 1], sigma2, out.sums, rng)

        out.taus[done], out.sigma2[done], out.counts[done] = level, sigma2, count
        _draw_effects(state, count, sigma2, factor, out.drawn[filled:], rng)
        for slot in range(count):
            out.drawn_columns[filled + slot] = state.columns[slot]
            out.means[level, state.columns[slot]] += state.beta[slot]
            out.width_counts[state.widths[slot]] += 1
        filled += count
        if pool.taus[level]:
            _add_idle(state, pool.stiffness, pool.taus[level], sigma2, out.sums)
    return count, objective


def sweep(pool: Pool, columns: Indices, widths: Indices, level: int, sweeps: int, rng: np.random.Generator) -> Swept:
    """From the active `columns` and a `level` among the values of tau. `sweeps` is even."""
    levels, size, count = len(pool.taus), len(pool.offsets), len(columns)
    room, longest = min(len(pool.count_prior), size + 1), max(size + 1, levels, len(pool.width_counts) + 1)
    by_slot, slots = np.zeros((2, room), np.int64), np.full(size, -1)
    by_slot[:, :count] = columns, widths
    used = pool.width_counts + np.bincount(widths, minlength=len(pool.width_counts))
    beta, lean = np.empty((2, room))
    norms, scores, row = np.empty((3, size + 1))
    scratch = np.empty((3, longest))
    state = State(
        by_slot[0],
        by_slot[1],
        np.empty((room, room)),
        beta,
        norms,
        scores,
        slots,
        used,
        lean,
        row,
        scratch[0],
        scratch[1],
        scratch[2],
        np.empty(size, np.int64),
    )
    out = Swept(
        columns,
        widths,
        np.zeros((size, IDLE_SECOND + 1)),
        np.zeros((levels, size)),
        np.zeros(levels),
        np.zeros(len(used)),
        0.0,
        np.empty(sweeps, np.int64),
        np.empty(sweeps),
        np.empty(sweeps, np.int64),
        np.empty(sweeps * room, np.int64),
        np.empty(sweeps * room),
    )
    spare = out._replace(
        columns=np.arange(size),
        widths=np.zeros(size + 1, np.int64),
        sums=out.sums.copy(),
        taus=np.arange(size),
        counts=np.arange(size + 1),
    )
    count, objective = _run(pool, state, count, level, out, spare, np.empty((room, room)), rng)
    filled = out.counts.sum()
    return out._replace(
        columns=by_slot[0, :count],
        widths=by_slot[1, :count],
        objective=objective,
        drawn_columns=out.drawn_columns[:filled].copy(),
        drawn=out.drawn[:filled].copy(),
    )
