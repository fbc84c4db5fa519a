"""An environment of your own: set a price for each customer, and earn it if they buy."""

import numpy as np
from scipy.special import expit, lambertw

from bandits import Environment, Interval, Problem
from bandits.core import Array, Positive


class Pricing(Environment):
    """A customer buys with probability sigmoid((worth - price) / softness). Worth depends on their three features."""

    def __init__(self, low: Positive = 50, high: Positive = 200, softness: Positive = 12) -> None:
        self.problem = Problem(n_features=3, actions=Interval(low, high))
        self.low, self.high, self.softness = low, high, softness

    def reset(self, steps: int, rng: np.random.Generator) -> Array:
        contexts = rng.normal(size=(steps, 3))
        self.worth = 135 + contexts @ [25.0, -12.0, 0.0]
        return contexts

    def chance(self, steps: slice, prices: Array) -> Array:
        return expit((self.worth[steps] - prices) / self.softness)

    def expected(self, steps: slice, actions: Array) -> Array:
        return actions * self.chance(steps, actions)

    def pay(self, steps: slice, actions: Array, luck: Array) -> Array:
        return actions * (luck < self.chance(steps, actions))

    def best_actions(self) -> Array:
        # Where the revenue's derivative is 0.
        best = self.softness * (1 + lambertw(np.exp(self.worth / self.softness - 1)).real)
        return best.clip(self.low, self.high)
