"""From a table of posterior draws to chains: the sign, weights, burn-in and blocks."""

from typing import NamedTuple

import numpy as np

from ashwood.api import ChainReading, Indices, InputError, Matrix, Table, Vector, listing
from ashwood.engine.columns import numeric
from ashwood.records.names import column, row_numbers, select_columns
from ashwood_algorithms.evidence.mixing import Mixing, mixing
from ashwood_algorithms.regression.designs import Columns

FACTORS = {"lp": 1.0, "-lp": -1.0, "-2lp": -0.5, "2lp": 0.5}  # From what is stored to the log posterior.
MOST_EXPANDED_CELLS = 2**26
MOST_PARAMETERS = 500
LEAST_DRAWS = 50
BLOCKS, TIMES_IN_A_BLOCK = 40, 5


class Draws(NamedTuple):
    """After burn-in, chain by chain."""

    names: tuple[str, ...]
    values: Matrix
    log_posterior: Vector
    weights: Vector | None
    chain: Indices
    block: Indices
    burn_in: float
    mixing: Mixing
    effective_size: float


class TooFewDrawsError(InputError):
    pass


def _weighted_rows(table: Table, reading: ChainReading, dimension: int) -> tuple[Indices, Vector | None]:
    """Whole-number weights are repeat counts, and repeating the rows honours them exactly."""
    if not reading.weight:
        return np.arange(table.rows), None
    weights = numeric(table, column(table, reading.weight), "weight column")
    if len(wrong := np.flatnonzero(~(weights >= 0))):
        raise InputError(f"The weight {reading.weight} is negative or missing in {row_numbers(wrong)}.")
    if not (weights % 1).any() and weights.sum() * dimension <= MOST_EXPANDED_CELLS and not reading.nested:
        return np.repeat(np.arange(table.rows), weights.astype(np.int64)), None
    return np.flatnonzero(weights), weights


def _suggested_burn_in(log_posterior: Vector, starts: Indices, lengths: Indices) -> float:
    """Three times the share that most chains take to first reach their later level, from either side."""
    shares = []
    for start, length in zip(starts[:256], lengths, strict=False):
        own = np.nan_to_num(log_posterior[start : start + length], nan=-1e300, neginf=-1e300)
        above = own >= np.median(own[length // 2 :])
        first_defined = length - int(np.argmin(np.r_[own[::-1] > -1e300, False]))
        shares.append((np.argmax(above != above[0]) / length, first_defined / length))
    crossing, undefined = np.array(shares).T
    return float(min(np.ceil(100 * max(3 * np.quantile(crossing, 0.9), undefined.max())) / 100, 0.5))


def stacked(values: Matrix, chain: Indices) -> Matrix:
    """Steps x chains x parameters. Long chains are cut into pieces as long as the shortest."""
    lengths = np.bincount(chain)
    steps, ends = max(int(lengths.min()), int(np.median(lengths)) // 4), np.cumsum(lengths)
    if (lengths == steps).all():
        return values.reshape(len(lengths), steps, -1).swapaxes(0, 1)
    lasts = [end - steps * piece for end, length in zip(ends, lengths, strict=True) for piece in range(length // steps)]
    return values[np.add.outer(np.arange(-steps, 0), lasts)]


def read_draws(table: Table, reading: ChainReading) -> Draws:
    if not reading.log_posterior:
        raise InputError(
            "Say which column holds the log posterior (--log-posterior NAME). The columns are "
            f"{listing(table.names, 12)}."
        )
    names = select_columns(table, reading.parameters)
    if not 0 < len(names) <= MOST_PARAMETERS:
        raise InputError(f"The chain has {len(names):,} parameter columns; it needs from 1 to {MOST_PARAMETERS}.")
    for name in set(names) & {*table.faults, *table.levels}:
        numeric(table, name, "parameter")
    stored_name = column(table, reading.log_posterior)
    # Before the burn-in is cut, a walker outside the prior may hold -inf.
    stored = numeric(table, stored_name, "log posterior") if stored_name in table.levels else table.numbers(stored_name)
    rows, weights = _weighted_rows(table, reading, len(names))
    chain = np.zeros(len(rows), np.int64)
    if reading.nested:
        rows = np.random.default_rng(0).permutation(rows)
    elif reading.chain:
        labels = table.numbers(column(table, reading.chain))[rows]
        order = np.argsort(labels, kind="stable")
        rows, chain = rows[order], np.cumsum(np.r_[False, np.diff(np.nan_to_num(labels[order], nan=1e300)) != 0])
    if len(rows) < LEAST_DRAWS:
        raise TooFewDrawsError(f"With only {len(rows)} draws, no evidence can be estimated. Thousands are needed.")

    lengths = np.bincount(chain)
    starts, log_posterior = np.cumsum(lengths) - lengths, FACTORS[reading.stored_as] * stored[rows]
    burn_in = 0.0 if reading.nested else reading.burn_in
    burn_in = _suggested_burn_in(log_posterior, starts, lengths) if burn_in is None else burn_in
    step = np.arange(len(rows)) - starts[chain] - np.ceil(burn_in * lengths).astype(np.int64)[chain]
    kept = step >= 0
    rows, chain, log_posterior, step = rows[kept], chain[kept], log_posterior[kept], step[kept]
    chain = np.cumsum(np.r_[False, np.diff(chain) != 0])
    if len(rows) < LEAST_DRAWS or np.median(lengths) * (1 - burn_in) < 4:
        raise TooFewDrawsError(
            f"Only {len(rows):,} draws, in {len(lengths):,} chain(s), follow the burn-in. Run a longer chain."
        )
    indices = [table.positions[name] for name in names]
    stored_columns = Columns(table.blocks, table.places[0][indices], table.places[1][indices], np.arange(table.rows))
    values = np.ascontiguousarray(stored_columns.raw(np.arange(len(names)))).take(rows, axis=0)
    if len(wrong := np.unique(rows[~np.isfinite(log_posterior + values @ np.zeros(len(names)))])):
        raise InputError(
            f"The log posterior or a parameter is missing or infinite in {row_numbers(wrong)}, after the burn-in."
        )

    weights = None if weights is None else weights[rows] / weights[rows].mean()
    varying = np.ptp(values[:: len(values) // 5000 + 1], axis=0) > 0
    mixed = mixing(stacked(values if varying.all() or not varying.any() else values[:, varying], chain))
    effective_size = len(rows) / mixed.time / (1 if weights is None else float(np.mean(weights**2)))
    lengths = np.bincount(chain)
    size = max(len(rows) / BLOCKS, min(TIMES_IN_A_BLOCK * mixed.time, len(rows) / 8))
    pieces = np.maximum(np.round(lengths / size), 1).astype(np.int64)
    block = (np.cumsum(pieces) - pieces)[chain] + step * pieces[chain] // lengths[chain]
    return Draws(names, values, log_posterior, weights, chain, block, burn_in, mixed, effective_size)
