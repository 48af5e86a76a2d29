"""What a gradient method may ask of a problem."""

from abc import ABC, abstractmethod

import numpy as np

from tensorviz.tensors.kruskal import Factors


class Objective(ABC):
    """A smooth function of one flat vector, scaled so that its values are near 1."""

    lower: np.ndarray | None = None
    """A lower bound for each variable, if any has one."""
    batch = 100
    """A good size for a sample."""
    population = 0
    """The number of entries or points that carry the data."""

    @abstractmethod
    def evaluate(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """The exact value and gradient."""

    @abstractmethod
    def sampled_gradient(self, x: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
        """An unbiased estimate."""

    @abstractmethod
    def estimate(self, x: np.ndarray) -> float:
        """The value on a sample that is the same on every call."""

    @abstractmethod
    def model(self, x: np.ndarray) -> Factors: ...

    @abstractmethod
    def magnitudes(self, x: np.ndarray) -> np.ndarray:
        """The typical size of each variable."""

    def scales(self, x: np.ndarray) -> np.ndarray:
        """Units in which every variable has about the same curvature."""
        return np.ones_like(x)

    def error(self, value: float) -> float:
        """The measure that the monitor sees."""
        return value
