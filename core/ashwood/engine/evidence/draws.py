"""From a table of posterior draws to chains: the sign, weights, burn-in and blocks."""

from typing import NamedTuple

import numpy as np

from ashwood.api import ChainReading, Indices, InputError, Matrix, Table, Vector, listing
from ashwood.tables.names import column, row_numbers, select_columns
from ashwood.tables.values import numeric
from ashwood_algorithms.evidence.checks.chains import blocks_of, stacked, suggested_burn_in
from ashwood_algorithms.evidence.checks.mixing import Mixing, mixing
from ashwood_algorithms.regression.designs import Columns

FACTORS = {"lp": 1.0, "-lp": -1.0, "-2lp": -0.5, "2lp": 0.5}  # From what is stored to the log posterior.
MOST_EXPANDED_CELLS = 2**26
MOST_PARAMETERS = 500
LEAST_DRAWS = 50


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
        raise InputError(
            f"The weight {reading.weight} is negative or missing in {row_numbers(table.in_source(wrong))}."
        )
    if not (weights % 1).any() and weights.sum() * dimension <= MOST_EXPANDED_CELLS and not reading.nested:
        return np.repeat(np.arange(table.rows), weights.astype(np.int64)), None
    return np.flatnonzero(weights), weights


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
    burn_in = suggested_burn_in(log_posterior, starts, lengths) if burn_in is None else burn_in
    step = np.arange(len(rows)) - starts[chain] - np.ceil(burn_in * lengths).astype(np.int64)[chain]
    kept = step >= 0
    rows, chain, log_posterior = rows[kept], chain[kept], log_posterior[kept]
    chain = np.cumsum(np.r_[False, np.diff(chain) != 0])
    if len(rows) < LEAST_DRAWS or np.median(lengths) * (1 - burn_in) < 4:
        raise TooFewDrawsError(
            f"Only {len(rows):,} draws, in {len(lengths):,} chain(s), follow the burn-in. Run a longer chain."
        )
    indices = [table.positions[name] for name in names]
    stored_columns = Columns(table.blocks, table.places[0][indices], table.places[1][indices], np.arange(table.rows))
    values = np.ascontiguousarray(stored_columns.raw(np.arange(len(names)))).take(rows, axis=0)
    if len(wrong := np.unique(rows[~np.isfinite(log_posterior + values @ np.zeros(len(names)))])):
        where = row_numbers(table.in_source(wrong))
        raise InputError(f"The log posterior or a parameter is missing or infinite in {where}, after the burn-in.")

    weights = None if weights is None else weights[rows] / weights[rows].mean()
    varying = np.ptp(values[:: len(values) // 5000 + 1], axis=0) > 0
    mixed = mixing(stacked(values if varying.all() or not varying.any() else values[:, varying], chain))
    effective_size = len(rows) / mixed.time / (1 if weights is None else float(np.mean(weights**2)))
    block = blocks_of(chain, mixed.time)
    return Draws(names, values, log_posterior, weights, chain, block, burn_in, mixed, effective_size)
