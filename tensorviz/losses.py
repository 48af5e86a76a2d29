"""Losses: how far a model's value m is from an entry x. Subclass `Loss` to make your own."""

from collections.abc import Callable
from math import pi
from typing import ClassVar, NamedTuple

import numpy as np
import param

from tensorviz.errors import InputError, look_up

Array = np.ndarray
TINY = 1e-100


class Domain(NamedTuple):
    """The values that the data may hold."""

    text: str
    holds: Callable[[Array], Array]


REAL = Domain("real values", np.isfinite)
NONNEGATIVE = Domain("values of 0 or more", lambda x: x >= 0)
POSITIVE = Domain("values above 0", lambda x: x > 0)
COUNTS = Domain("counts (0, 1, 2 and so on)", lambda x: (x >= 0) & (x == np.floor(x)))
BINARY = Domain("only 0 and 1", lambda x: (x == 0) | (x == 1))


class Loss(param.Parameterized):
    """A loss needs `value` and `derivative`. The rest have defaults that suit m as the mean."""

    key: ClassVar[str] = "custom"
    formula: ClassVar[str] = ""
    measure: ClassVar[str] = "unexplained deviance"
    domain: Domain = REAL
    nonnegative: ClassVar[bool] = False
    """Whether the model must not be negative. All factors are then kept at 0 or above."""
    at_zero: ClassVar[int | None] = None
    """The power p if the loss at x = 0 is just mᵖ, which makes sparse data exact and fast."""

    def value(self, x: Array, m: Array) -> Array:
        raise NotImplementedError

    def derivative(self, x: Array, m: Array) -> Array:
        """With respect to m."""
        raise NotImplementedError

    def mean(self, m: Array) -> Array:
        """The expected entry under a model's value."""
        return m

    def link(self, mean: Array) -> Array:
        """The inverse of `mean`."""
        return mean

    def best(self, x: Array) -> Array:
        """The value of m with the least loss."""
        return np.maximum(self.link(x), TINY) if self.nonnegative else self.link(x)

    def adapted(self, sample: Array) -> "Loss":
        """This loss, with any option that was left to the data filled in."""
        return self

    @property
    def description(self) -> str:
        options = [
            f"{k} = {v:.4g}" for k, v in self.param.values().items() if isinstance(v, float | int)
        ]
        return f"{self.key} ({', '.join(options)})" if options else self.key


class Gaussian(Loss):
    """Squared error, for real values with even noise."""

    key, formula, measure, at_zero = "gaussian", "(x − m)²", "relative error", 2

    def value(self, x: Array, m: Array) -> Array:
        return (x - m) ** 2

    def derivative(self, x: Array, m: Array) -> Array:
        return 2 * (m - x)


class Poisson(Loss):
    """For counts whose rates add up."""

    key, formula, domain, nonnegative, at_zero = "poisson", "m − x log m", COUNTS, True, 1

    def value(self, x: Array, m: Array) -> Array:
        return m - x * np.log(m)

    def derivative(self, x: Array, m: Array) -> Array:
        return 1 - x / m


class PoissonLog(Loss):
    """For counts whose rates multiply. The model is the logarithm of the rate."""

    key, formula, domain = "poisson_log", "eᵐ − x m", COUNTS

    def value(self, x: Array, m: Array) -> Array:
        return np.exp(m) - x * m

    def derivative(self, x: Array, m: Array) -> Array:
        return np.exp(m) - x

    def mean(self, m: Array) -> Array:
        return np.exp(m)

    def link(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, TINY))


class BernoulliOdds(Loss):
    """For yes-or-no events. The model is the odds of a 1."""

    key, formula, domain, nonnegative = "bernoulli_odds", "log(m + 1) − x log m", BINARY, True

    def value(self, x: Array, m: Array) -> Array:
        return np.log(1 + m) - x * np.log(m)

    def derivative(self, x: Array, m: Array) -> Array:
        return 1 / (m + 1) - x / m

    def mean(self, m: Array) -> Array:
        return m / (1 + m)

    def link(self, mean: Array) -> Array:
        return mean / np.maximum(1 - mean, 1e-15)


class BernoulliLogit(Loss):
    """For yes-or-no events. The model is the logarithm of the odds."""

    key, formula, domain = "bernoulli_logit", "log(1 + eᵐ) − x m", BINARY

    def value(self, x: Array, m: Array) -> Array:
        return np.log(1 + np.exp(-np.abs(m))) + np.maximum(m, 0) - x * m

    def derivative(self, x: Array, m: Array) -> Array:
        return self.mean(m) - x

    def mean(self, m: Array) -> Array:
        return 1 / (1 + np.exp(np.minimum(-m, 80)))

    def link(self, mean: Array) -> Array:
        return np.log(np.maximum(mean, TINY) / np.maximum(1 - mean, TINY))


class Gamma(Loss):
    """For positive values whose noise is a fixed share of their size."""

    key, formula, domain, nonnegative = "gamma", "x/m + log m", POSITIVE, True

    def value(self, x: Array, m: Array) -> Array:
        return x / m + np.log(m)

    def derivative(self, x: Array, m: Array) -> Array:
        return (1 - x / m) / m


class Beta(Loss):
    """For positive signals whose noise grows with them."""

    key, formula, nonnegative = "beta", "mᵝ/β − x mᵝ⁻¹/(β − 1)", True

    beta = param.Number(
        0.5, bounds=(-2, 4), label="β", doc="2 is like squared error, 1 Poisson and 0 gamma."
    )

    @property
    def domain(self) -> Domain:  # type: ignore[override]
        return NONNEGATIVE if self.beta > 0 else POSITIVE

    def value(self, x: Array, m: Array) -> Array:
        if self.beta in (0, 1):
            return (Poisson if self.beta else Gamma).value(self, x, m)  # type: ignore[arg-type]
        return m**self.beta * (1 / self.beta - x / m * (1 / (self.beta - 1)))

    def derivative(self, x: Array, m: Array) -> Array:
        return m**self.beta / (m * m) * (m - x)


class Rayleigh(Loss):
    """For magnitudes, such as wind speeds or the modulus of a complex signal."""

    key, formula, domain, nonnegative = "rayleigh", "2 log m + (π/4)(x/m)²", POSITIVE, True

    def value(self, x: Array, m: Array) -> Array:
        return 2 * np.log(m) + pi / 4 * (x / m) ** 2

    def derivative(self, x: Array, m: Array) -> Array:
        return (2 - pi / 2 * (x / m) ** 2) / m

    def best(self, x: Array) -> Array:
        return x * pi**0.5 / 2


class NegativeBinomial(Loss):
    """For counts that vary more than Poisson counts do. The mean is k m."""

    key, formula = "negative_binomial", "(k + x) log(1 + m) − x log m"
    domain, nonnegative = COUNTS, True

    k = param.Number(
        2.0,
        bounds=(0, None),
        inclusive_bounds=(False, True),
        label="k",
        doc="The smaller it is, the more the counts vary.",
    )

    def value(self, x: Array, m: Array) -> Array:
        return (self.k + x) * np.log(1 + m) - x * np.log(m)

    def derivative(self, x: Array, m: Array) -> Array:
        return (self.k + x) / (1 + m) - x / m

    def mean(self, m: Array) -> Array:
        return self.k * m

    def link(self, mean: Array) -> Array:
        return mean / self.k


class Huber(Loss):
    """For real values with outliers."""

    key, formula = "huber", "(x − m)² within δ, linear beyond"

    delta = param.Number(
        None,
        bounds=(0, None),
        inclusive_bounds=(False, True),
        label="δ",
        doc="Larger residuals count linearly. Empty takes the data's median deviation.",
    )

    def value(self, x: Array, m: Array) -> Array:
        near = np.clip(residual := m - x, -self.delta, self.delta)
        return near * (2 * residual - near)

    def derivative(self, x: Array, m: Array) -> Array:
        return 2 * np.clip(m - x, -self.delta, self.delta)

    def adapted(self, sample: Array) -> Loss:
        deviations = np.abs(sample - np.median(sample))
        usual = float(np.median(deviations[deviations > 0])) if deviations.any() else 1.0
        return Huber(delta=self.delta or usual)


LOSSES: dict[str, type[Loss]] = {
    loss.key: loss
    for loss in (
        Gaussian,
        Poisson,
        PoissonLog,
        BernoulliOdds,
        BernoulliLogit,
        Beta,
        Gamma,
        Rayleigh,
        NegativeBinomial,
        Huber,
    )
}
SUITED = {BINARY: "bernoulli_odds", COUNTS: "poisson", NONNEGATIVE: "beta", REAL: "gaussian"}
"""The usual loss for data in each domain, the narrowest first."""


def as_loss(given: str | Loss | type[Loss]) -> Loss:
    loss: object = given() if isinstance(given, type) else given
    if not isinstance(loss, Loss):
        return look_up("loss", loss, LOSSES)()
    if Loss.value is type(loss).value or Loss.derivative is type(loss).derivative:
        raise InputError(
            f"{type(loss).__name__} needs the methods value(x, m) and derivative(x, m)."
        )
    return loss
