"""The distributions of model text. Every density is normalised.

A prior also has a free coordinate u, in which every real value is valid. Where a stable map exists, u is standard
normal under the prior: nothing can then spill over an edge, and hierarchical normals are non-centred.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ashwood.models.functions import Array, Backend, numpy_backend

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)
DISTRIBUTIONS: dict[str, type[Distribution]] = {}


def _standard_normal(z: Array) -> Array:
    return -0.5 * z * z - LOG_ROOT_2PI


def _whole(x: Array) -> Array:
    return (x >= 0) & (x % 1 == 0)


class Distribution:
    """A distribution whose arguments are arrays of one backend."""

    arguments: ClassVar[tuple[str, ...]]
    positive: ClassVar[tuple[str, ...]] = ()
    widths: ClassVar[dict[str, int]] = {}  # Widening by f multiplies each of these arguments by that power of f.
    rule: ClassVar[str] = ""  # What `allowed` asks for.
    values: ClassVar[str] = "any number"  # What `supports` asks for.
    discrete: ClassVar[bool] = False
    constrain: Callable[[Array], Array]

    def __init_subclass__(cls) -> None:
        if not cls.__name__.startswith("_"):
            DISTRIBUTIONS[cls.__name__] = cls

    def __init__(self, ops: Backend, *given: Array) -> None:
        self.xp, self.special, self.given = ops.xp, ops.special, given

    def allowed(self) -> Array:
        """Any condition on the arguments beyond being positive."""
        return True

    def valid(self) -> Array:
        valid = self.allowed()
        for name, value in zip(self.arguments, self.given, strict=True):
            valid = valid & (value > 0) if name in self.positive else valid
        return valid

    def supports(self, x: Array) -> Array:
        return True

    def log_density(self, x: Array) -> Array:
        raise NotImplementedError

    def free_log_density(self, u: Array) -> Array:
        return _standard_normal(u)

    def free_quantile(self, q: Array) -> Array:
        """With NumPy only."""
        return self.special.ndtri(q)

    def widened(self, factor: float) -> tuple[Array, ...]:
        return tuple(x * factor ** self.widths.get(name, 0) for name, x in zip(self.arguments, self.given, strict=True))

    def centre_and_spread(self) -> tuple[Array, Array]:
        """A typical value and error bar, for plots. With NumPy only."""
        low, middle, high = (self.constrain(self.free_quantile(np.array([[q]]))) for q in (0.16, 0.5, 0.84))
        return middle, (high - low) / 2

    def _exponential(self, u: Array) -> Array:
        """Maps a standard normal to a standard exponential; accurate far into both tails."""
        return -self.special.log_ndtr(-u)

    def _half_cauchy(self, u: Array) -> Array:
        return self.xp.sin(np.pi / 2 * self.special.ndtr(u)) / self.xp.sin(np.pi / 2 * self.special.ndtr(-u))


class _Positive(Distribution):
    values = "zero or more"

    def supports(self, x: Array) -> Array:
        return x >= 0


class _AboveZero(Distribution):
    values = "above zero"

    def supports(self, x: Array) -> Array:
        return x > 0


class Normal(Distribution):
    arguments, positive, widths = ("mean", "sd"), ("sd",), {"sd": 1}

    def log_density(self, x: Array) -> Array:
        mean, sd = self.given
        return _standard_normal((x - mean) * (1 / sd)) - self.xp.log(sd)

    def constrain(self, u: Array) -> Array:
        return self.given[0] + self.given[1] * u

    def centre_and_spread(self) -> tuple[Array, Array]:
        return self.given[0], self.given[1]


class Uniform(Distribution):
    arguments, rule, values = ("low", "high"), "low must be below high", "between low and high"

    def allowed(self) -> Array:
        return self.given[0] < self.given[1]

    def supports(self, x: Array) -> Array:
        return (x >= self.given[0]) & (x <= self.given[1])

    def log_density(self, x: Array) -> Array:
        return -self.xp.log(self.given[1] - self.given[0])

    def constrain(self, u: Array) -> Array:
        low, high = self.given
        return low + (high - low) * self.special.ndtr(u)

    def widened(self, factor: float) -> tuple[Array, ...]:
        """About the middle, but a range on one side of zero stays on that side."""
        (low, high), where = self.given, self.xp.where
        middle = where(low * high == 0, 0, (low + high) / 2)
        wider_low, wider_high = middle + (low - middle) * factor, middle + (high - middle) * factor
        return where((low >= 0) & (wider_low < 0), 0, wider_low), where((high <= 0) & (wider_high > 0), 0, wider_high)


class LogUniform(Uniform):
    positive = ("low", "high")

    def log_density(self, x: Array) -> Array:
        return -self.xp.log(x * self.xp.log(self.given[1] / self.given[0]))

    def constrain(self, u: Array) -> Array:
        low, high = self.given
        return low * self.xp.exp(self.xp.log(high / low) * self.special.ndtr(u))

    def widened(self, factor: float) -> tuple[Array, ...]:
        low, high = self.given
        stretch = (high / low) ** ((factor - 1) / 2)
        return low / stretch, high * stretch


class HalfNormal(_Positive):
    arguments, positive, widths = ("sd",), ("sd",), {"sd": 1}

    def log_density(self, x: Array) -> Array:
        return _standard_normal(x / self.given[0]) + self.xp.log(2 / self.given[0])

    def constrain(self, u: Array) -> Array:
        return self.given[0] * self._exponential(u)

    def free_log_density(self, u: Array) -> Array:
        w = self._exponential(u)
        return np.log(2) + _standard_normal(w) + _standard_normal(u) + w

    def free_quantile(self, q: Array) -> Array:
        return -self.special.ndtri_exp(-np.sqrt(2) * self.special.erfinv(q))


class LogNormal(_AboveZero):
    arguments, positive, widths = ("mu", "sd"), ("sd",), {"sd": 1}

    def log_density(self, x: Array) -> Array:
        mu, sd = self.given
        return _standard_normal((self.xp.log(x) - mu) / sd) - self.xp.log(sd) - self.xp.log(x)

    def constrain(self, u: Array) -> Array:
        return self.xp.exp(self.given[0] + self.given[1] * u)


class Gamma(_AboveZero):
    arguments, positive, widths = ("shape", "rate"), ("shape", "rate"), {"shape": -2, "rate": -2}

    def log_density(self, x: Array) -> Array:
        return self.free_log_density(self.xp.log(x * self.given[1])) - self.xp.log(x)

    def constrain(self, u: Array) -> Array:
        return self.xp.exp(u) / self.given[1]

    def free_log_density(self, u: Array) -> Array:
        return self.given[0] * u - self.xp.exp(u) - self.special.gammaln(self.given[0])

    def free_quantile(self, q: Array) -> Array:
        shape = self.given[0]
        near_zero = (np.log(q) + self.special.gammaln(shape + 1)) / shape  # Where the quantile itself would underflow.
        return np.where(near_zero < -30, near_zero, np.log(self.special.gammaincinv(shape, q)))


class InverseGamma(Gamma):
    arguments, positive, widths = ("shape", "scale"), ("shape", "scale"), {"shape": -2, "scale": -2}

    def log_density(self, x: Array) -> Array:
        return self.free_log_density(self.xp.log(self.given[1] / x)) - self.xp.log(x)

    def constrain(self, u: Array) -> Array:
        return self.given[1] * self.xp.exp(-u)

    def centre_and_spread(self) -> tuple[Array, Array]:
        centre, spread = super().centre_and_spread()
        return centre, -spread


class Exponential(_Positive):
    arguments, positive, widths = ("rate",), ("rate",), {"rate": -1}

    def log_density(self, x: Array) -> Array:
        return self.xp.log(self.given[0]) - self.given[0] * x

    def constrain(self, u: Array) -> Array:
        return self._exponential(u) / self.given[0]


class Beta(Distribution):
    arguments, positive, widths, values = ("a", "b"), ("a", "b"), {"a": -2, "b": -2}, "strictly between 0 and 1"

    def supports(self, x: Array) -> Array:
        return (x > 0) & (x < 1)

    def log_density(self, x: Array) -> Array:
        a, b = self.given
        return (a - 1) * self.xp.log(x) + (b - 1) * self.xp.log1p(-x) - self._log_normaliser()

    def _log_normaliser(self) -> Array:
        a, b = self.given
        return self.special.gammaln(a) + self.special.gammaln(b) - self.special.gammaln(a + b)

    def constrain(self, u: Array) -> Array:
        return self.special.expit(u)

    def free_log_density(self, u: Array) -> Array:
        a, b = self.given
        return -a * self.xp.logaddexp(0, -u) - b * self.xp.logaddexp(0, u) - self._log_normaliser()

    def free_quantile(self, q: Array) -> Array:
        a, b = self.given
        return np.log(self.special.betaincinv(a, b, q)) - np.log(self.special.betaincinv(b, a, 1 - q))


class Cauchy(Distribution):
    arguments, positive, widths = ("centre", "scale"), ("scale",), {"scale": 1}

    def log_density(self, x: Array) -> Array:
        centre, scale = self.given
        return -self.xp.log1p(((x - centre) / scale) ** 2) - self.xp.log(np.pi * scale)

    def constrain(self, u: Array) -> Array:
        half = self._half_cauchy(u)
        return self.given[0] + self.given[1] * (half - 1 / half) / 2


class HalfCauchy(_Positive):
    arguments, positive, widths = ("scale",), ("scale",), {"scale": 1}

    def log_density(self, x: Array) -> Array:
        return -self.xp.log1p((x / self.given[0]) ** 2) - self.xp.log(np.pi / 2 * self.given[0])

    def constrain(self, u: Array) -> Array:
        return self.given[0] * self._half_cauchy(u)


class _HeavyTailed(Distribution):
    """Has a centre and a scale as its last arguments, and sinh to draw in its tails."""

    widths: ClassVar[dict[str, int]] = {"scale": 1}

    def _standard(self, z: Array) -> Array:
        raise NotImplementedError

    def log_density(self, x: Array) -> Array:
        *_, centre, scale = self.given
        return self._standard((x - centre) / scale) - self.xp.log(scale)

    def constrain(self, u: Array) -> Array:
        return self.given[-2] + self.given[-1] * self.xp.sinh(u)

    def free_log_density(self, u: Array) -> Array:
        return self._standard(self.xp.sinh(u)) + self.xp.logaddexp(u, -u) - np.log(2)


class StudentT(_HeavyTailed):
    arguments, positive = ("df", "centre", "scale"), ("df", "scale")

    def _standard(self, z: Array) -> Array:
        df, gammaln = self.given[0], self.special.gammaln
        normaliser = gammaln((df + 1) / 2) - gammaln(df / 2) - 0.5 * self.xp.log(np.pi * df)
        return normaliser - (df + 1) / 2 * self.xp.log1p(z * z / df)

    def free_quantile(self, q: Array) -> Array:
        return np.arcsinh(self.special.stdtrit(self.given[0], q))


class Laplace(_HeavyTailed):
    arguments, positive = ("centre", "scale"), ("scale",)

    def _standard(self, z: Array) -> Array:
        return -self.xp.abs(z) - np.log(2)

    def free_quantile(self, q: Array) -> Array:
        return np.arcsinh(np.where(q < 0.5, np.log(2 * q), -np.log(2 - 2 * q)))


class TruncatedNormal(Distribution):
    arguments, positive, widths = ("mean", "sd", "low", "high"), ("sd",), {"sd": 1}
    rule, values = "low must be below high", "between low and high"

    def allowed(self) -> Array:
        return self.given[2] < self.given[3]

    def supports(self, x: Array) -> Array:
        return (x >= self.given[2]) & (x <= self.given[3])

    def _edges(self) -> list[Array | None]:
        """In sds from the mean; None for an open end."""
        mean, sd, *ends = self.given
        return [None if isinstance(end, np.ndarray) and np.isinf(end).all() else (end - mean) / sd for end in ends]

    def _log_mass(self) -> Array:
        low, high = self._edges()
        if low is None or high is None:
            return 0.0 if low is high else self.special.log_ndtr(high if low is None else -low)
        flip = low + high > 0  # The lower tail is the accurate one.
        upper, lower = (self.special.log_ndtr(self.xp.where(flip, -a, b)) for a, b in ((low, high), (high, low)))
        return upper + self.xp.log(-self.xp.expm1(lower - upper))

    def log_density(self, x: Array) -> Array:
        mean, sd = self.given[:2]
        return _standard_normal((x - mean) / sd) - self.xp.log(sd) - self._log_mass()

    def _standardised(self, u: Array) -> tuple[Array, Array]:
        """The value in sds from the mean, and the log of its derivative by u."""
        low, high = self._edges()
        if low is not None and high is not None:
            return low + (high - low) * self.special.ndtr(u), self.xp.log(high - low) + _standard_normal(u)
        if low is None and high is None:
            return u, 0.0
        w = self._exponential(u if high is None else -u)
        return low + w if high is None else high - w, _standard_normal(u) + w

    def constrain(self, u: Array) -> Array:
        return self.given[0] + self.given[1] * self._standardised(u)[0]

    def free_log_density(self, u: Array) -> Array:
        z, log_slope = self._standardised(u)
        return _standard_normal(z) + log_slope - self._log_mass()

    def free_quantile(self, q: Array) -> Array:
        from scipy import stats

        low, high = self._edges()
        z = stats.truncnorm.ppf(q, -np.inf if low is None else low, np.inf if high is None else high)
        if low is not None and high is not None:
            return self.special.ndtri((z - low) / (high - low))
        if low is None and high is None:
            return z
        return -self.special.ndtri_exp(low - z) if high is None else self.special.ndtri_exp(z - high)


class _Count(Distribution):
    values, discrete = "a whole number, zero or more", True

    def supports(self, x: Array) -> Array:
        return _whole(x)

    def _times_log(self, count: Array, value: Array) -> Array:
        """count log(value), where 0 log 0 is 0."""
        return count * self.xp.log(self.xp.where(count == 0, 1, value))


class Bernoulli(_Count):
    arguments, rule, values = ("p",), "p must lie between 0 and 1", "0 or 1"

    def allowed(self) -> Array:
        return (self.given[0] >= 0) & (self.given[0] <= 1)

    def supports(self, x: Array) -> Array:
        return (x == 0) | (x == 1)

    def log_density(self, x: Array) -> Array:
        return self.xp.log(self.xp.where(x == 1, self.given[0], 1 - self.given[0]))

    def centre_and_spread(self) -> tuple[Array, Array]:
        return self.given[0], np.sqrt(self.given[0] * (1 - self.given[0]))


class Binomial(_Count):
    arguments, rule, values = ("n", "p"), "n must be whole and p between 0 and 1", "a whole number from 0 to n"

    def allowed(self) -> Array:
        return _whole(self.given[0]) & (self.given[1] >= 0) & (self.given[1] <= 1)

    def supports(self, x: Array) -> Array:
        return _whole(x) & (x <= self.given[0])

    def log_density(self, x: Array) -> Array:
        (n, p), gammaln = self.given, self.special.gammaln
        ways = gammaln(n + 1) - gammaln(x + 1) - gammaln(n - x + 1)
        return ways + self._times_log(x, p) + self._times_log(n - x, 1 - p)

    def centre_and_spread(self) -> tuple[Array, Array]:
        n, p = self.given
        return n * p, np.sqrt(n * p * (1 - p))


class Poisson(_Count):
    arguments, rule = ("rate",), "rate must not be negative"

    def allowed(self) -> Array:
        return self.given[0] >= 0

    def log_density(self, x: Array) -> Array:
        return self._times_log(x, self.given[0]) - self.given[0] - self.special.gammaln(x + 1)

    def centre_and_spread(self) -> tuple[Array, Array]:
        return self.given[0], np.sqrt(self.given[0])


class NegativeBinomial(_Count):
    """The variance is mean + mean^2 / dispersion."""

    arguments, positive = ("mean", "dispersion"), ("mean", "dispersion")

    def log_density(self, x: Array) -> Array:
        (mean, size), gammaln = self.given, self.special.gammaln
        # Under a heavy-tailed prior the dispersion gets so large that the difference below is all rounding error.
        size = self.xp.minimum(size, 1e8)
        ways = gammaln(x + size) - gammaln(size) - gammaln(x + 1)
        return ways - size * self.xp.log1p(mean / size) + self._times_log(x, mean / (mean + size))

    def centre_and_spread(self) -> tuple[Array, Array]:
        mean, size = self.given
        return mean, np.sqrt(mean + mean**2 / size)


def with_numpy(name: str, *given: Array) -> Distribution:
    return DISTRIBUTIONS[name](numpy_backend(), *given)
