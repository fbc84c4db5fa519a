"""How far a policy's action matches a logged one."""

import numpy as np

from bandits.core import Array, Interval


class ExactMatch:
    """For arms."""

    peak = 1.0

    def __init__(self, n_arms: int) -> None:
        self.arms = np.arange(n_arms)

    def density(self, actions: Array, logged: Array) -> Array:
        return (actions == logged).astype(float)

    def average(self, actions: Array, by_arm: Array) -> Array:
        """The value of each action [B, M], given a value for each arm [B, K]."""
        return np.take_along_axis(by_arm, actions.astype(int), axis=1)


class BoxKernel:
    """For an interval: an action is spread evenly over `bandwidth` to either side, as far as the interval goes."""

    def __init__(self, interval: Interval, bandwidth: float) -> None:
        self.interval, self.bandwidth = interval, bandwidth
        self.peak = 1 / min(bandwidth, interval.high - interval.low)
        self.edges = [interval.low, *(interval.grid[1:] + interval.grid[:-1]) / 2, interval.high]

    def _window(self, actions: Array) -> tuple[Array, Array]:
        low, high = self.interval.low, self.interval.high
        return np.maximum(actions - self.bandwidth, low), np.minimum(actions + self.bandwidth, high)

    def density(self, actions: Array, logged: Array) -> Array:
        start, end = self._window(actions)
        return ((logged >= start) & (logged <= end)) / (end - start)

    def average(self, actions: Array, by_arm: Array) -> Array:
        """Each grid point's value holds for the actions nearest to it."""
        start, end = self._window(actions)
        total = np.zeros(actions.shape)
        for point, values in enumerate(by_arm.T):
            overlap = np.minimum(end, self.edges[point + 1]) - np.maximum(start, self.edges[point])
            total += overlap.clip(0) * values[:, None]
        return total / (end - start)
