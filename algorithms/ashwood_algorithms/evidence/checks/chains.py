"""Draws as chains: their burn-in, their blocks, and parts of them."""

import numpy as np

from ashwood.api import Chain, Indices, Matrix, Model, Vector

BLOCKS, TIMES_IN_A_BLOCK = 40, 5


def suggested_burn_in(log_posterior: Vector, starts: Indices, lengths: Indices) -> float:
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
    """Steps x chains x parameters. Long chains are cut into parts as long as the shortest."""
    lengths = np.bincount(chain)
    steps, ends = max(int(lengths.min()), int(np.median(lengths)) // 4), np.cumsum(lengths)
    if (lengths == steps).all():
        return values.reshape(len(lengths), steps, -1).swapaxes(0, 1)
    lasts = [end - steps * part for end, length in zip(ends, lengths, strict=True) for part in range(length // steps)]
    return values[np.add.outer(np.arange(-steps, 0), lasts)]


def blocks_of(chain: Indices, time: float) -> Indices:
    """Cuts chains into nearly independent blocks. `time` is their autocorrelation time."""
    lengths = np.bincount(chain)
    step = np.arange(len(chain)) - (np.cumsum(lengths) - lengths)[chain]
    size = max(len(chain) / BLOCKS, min(TIMES_IN_A_BLOCK * time, len(chain) / 8))
    counts = np.maximum(np.round(lengths / size), 1).astype(np.int64)
    blocks: Indices = (np.cumsum(counts) - counts)[chain] + step * counts[chain] // lengths[chain]
    return blocks


def rows_of(chain: Chain, rows: slice | Indices) -> Chain:
    weights = None if chain.weights is None else chain.weights[rows]
    return Chain(chain.points[rows], chain.log_density[rows], chain.chain[rows], weights)


def budget(model: Model, count: int, effort: int = 1) -> int:
    """Fewer evaluations, down to an eighth, for a model with many rows. Its posterior is usually the more Gaussian."""
    return count * effort >> int(np.clip(np.log2(model.cost / 1000) / 2, 0, 3))
