"""The sites hold only near the pilot's fit, and the sampler must also judge models that lie far from it.

Three cases among six carriers have a score of 6.8 sds, and a likelihood that is worth 3.6. So each column that matters
is followed along the true likelihood. It gets an extra precision that puts its effect at the true mode, and an offset
to its prior odds that gives it the true Bayes factor.

Where the outcomes are nearly separated, the sites say little of the scale of the whole fit, and hardly tell it from no
fit at all. So the rows are stretched along the fit until they do, and the doubt in the scale is put back afterwards.
"""

from typing import NamedTuple

import numpy as np

from ashwood.api import Design, Indices, Matrix, Vector
from ashwood_algorithms.regression.families.rows import Rows, climb, fall

NOTABLE = 4.0  # A squared score.
MOST_CELLS, FEWEST = 2e7, 100
NEGLIGIBLE = 0.1
WIDTH = 40.0  # Of a usual effect, in sampling variances.
MOST_STRETCH = 10.0
SEPARATED = 2.0  # Times what the sites say the fit is worth.
CHANCE_EXCESS = 1.2
CERTAIN = 9.0  # In ln posterior odds.


class Corrections(NamedTuple):
    precisions: Vector
    offsets: Vector


class Stretch(NamedTuple):
    direction: Vector  # A unit vector among the prepared rows, or zero.
    factor: float = 1.0
    shift: float = 0.0  # Of the response along it.
    doubt: float = 0.0  # The relative variance of the scale that this hides.

    def undone(self, values: Vector) -> Vector:
        return values + (1 / self.factor - 1) * (self.direction @ values) * self.direction

    def plain_residual(self, y: Vector, residual: Vector) -> Vector:
        """From the stretched response and residual."""
        return y - self.shift * self.direction - self.undone(y - residual)


class Around(NamedTuple):
    """The true likelihood, about the pilot's fit."""

    rows: Rows
    etas: Vector
    roots: Vector  # Of the rows' weights.
    weakening: float

    def fall(self, change: Vector) -> float:
        """For a change in the prepared fit."""
        return fall(self.rows, self.etas, change / self.roots) / self.weakening


def extra_weight(around: Around, fitted: Vector, columns: int) -> float:
    """For every row. Where fewer rows count than there are columns, some chance columns fit those few as well as the
    pilot's do, and only the rows that are safely on their side can tell against them.
    """
    weights, seen = around.roots**2, float(fitted @ fitted)
    share = 1 - weights.sum() ** 2 / (weights @ weights) / columns
    unseen = 2 * around.fall(-fitted) - SEPARATED * seen
    return float(share * unseen / np.square(fitted / around.roots).sum()) if share > 0 and unseen > 1 else 0.0


def stretch_for(around: Around, y: Vector, fitted: Vector, basis: Matrix, known: float) -> Stretch:
    """It keeps clear of the covariates' `basis`, and leaves the slope at the pilot's fit as it is.

    `known` is the precision of the fit's scale, without any extra weight.
    """
    direction = fitted - basis @ np.linalg.lstsq(basis, fitted)[0]
    seen, true, size = float(fitted @ fitted), 2 * around.fall(-fitted), float(np.linalg.norm(direction))
    if not (true > seen and size > 1e-3):
        return Stretch(np.zeros(len(y)), doubt=max(1 / max(known, 4) - 1 / max(seen, 4), 0))
    direction, factor = direction / size, min(float(np.sqrt(1 + (true - seen) / size**2)), MOST_STRETCH)
    shift = (factor - 1) * size + (1 / factor - 1) * float(direction @ (y - fitted))
    return Stretch(direction, factor, shift, 1 / max(known, 4) - 1 / max(seen + (factor**2 - 1) * size**2, 4))


def _of_others(X: Design, around: Around, scores: Vector, variance: float) -> Corrections:
    (n, p), strengths = X.shape, scores**2 / X.squared_norms
    found = Corrections(np.zeros(p), np.zeros(p))
    notable = np.argsort(-strengths)[
        : min(np.count_nonzero(strengths > max(NOTABLE, 2 * np.log(p) - 11)), max(int(MOST_CELLS / n), FEWEST))
    ]
    for part in np.array_split(notable, len(notable) * n // 2**18 + 1):
        # The cubic and quartic terms of the likelihood show where it can differ from the sites.
        columns = X.columns(part).T
        steps = columns * (scores[part] / X.squared_norms[part])[:, None] / around.roots
        cubes = columns * columns * steps
        departures = (np.abs(cubes.sum(axis=1)) + np.vecdot(cubes, steps)) / X.squared_norms[part]
        some = part[departures * strengths[part] > NEGLIGIBLE]
        t, norms = scores[some], X.squared_norms[some]
        b, gains, precisions = climb(
            around.rows, around.etas, np.ascontiguousarray(X.columns(some).T / around.roots), t, norms, variance
        )
        stiffened = np.maximum(t / b, norms + 1 / variance)
        found.precisions[some] = stiffened - (norms + 1 / variance)
        found.offsets[some] = gains - (t**2 / stiffened + np.log(precisions / stiffened)) / 2
    return found


def _excess(columns: Matrix, residuals: Matrix) -> Vector:
    """For each row of both: how many times larger the variance of the score seems, beyond what chance would give."""
    return np.asarray(np.maximum(np.vecdot(columns**2, residuals**2) / np.vecdot(columns, columns) / CHANCE_EXCESS, 1))


def corrections(
    X: Design, y: Vector, fitted: Vector, around: Around, stretch: Stretch, chosen: Indices, is_uneven: bool
) -> Corrections:
    """X and y are stretched. `fitted` is the pilot's, which has the `chosen` columns, and is not.

    If the noise `is_uneven`, it may be larger in the rows that a column rests on.
    """
    fitted = fitted + (stretch.factor - 1) * (stretch.direction @ fitted) * stretch.direction
    scores = X.transposed_times(y - fitted)
    scores[chosen] = 0
    found = _of_others(X, around, scores, WIDTH / float(X.squared_norms.mean()))
    notable = np.flatnonzero((scores**2 > 9 * X.squared_norms) & is_uneven)
    for part in np.array_split(notable, len(notable) // 64 + 1):
        own, effects = X.columns(part).T, scores[part] / X.squared_norms[part]
        found.offsets[part] -= effects * scores[part] / 2 * (1 - 1 / _excess(own, y - fitted - own * effects[:, None]))
    # A chosen column is worth what the fit loses without it. Once it is certain either way, it is left alone, since
    # the columns that could take its place get no offset.
    columns = X.columns(chosen)
    inverse = np.linalg.pinv(columns.T @ columns, 1e-10, hermitian=True)
    b, needed = inverse @ (y @ columns), np.log(X.shape[1]) + CERTAIN
    for place, credited in enumerate(b**2 / np.diag(inverse) / 2):
        alone = columns @ inverse[place] / inverse[place, place]
        true = around.fall(stretch.undone(alone * -float(inverse[place] @ (fitted @ columns))))
        true /= _excess(alone[None], (y - fitted)[None])[0] if is_uneven else 1
        found.offsets[chosen[place]] = min(true, needed) - credited if min(true, credited) < needed else 0
    return found
