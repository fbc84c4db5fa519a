"""Scales that let one set of defaults serve contexts, actions and rewards in any unit."""

from typing import Any

import numpy as np

from bandits.core import Array, Interval, Problem, Range, ordered
from bandits.errors import InputError


class RewardScale:
    """Maps the lowest and highest rewards so far to 0 and 1, so that settings hold whatever the rewards' unit."""

    saved = ("seen", "low", "span")

    def __init__(self, problem: Problem, scale_rewards: bool = True) -> None:
        self.fixed = problem.binary_rewards or not scale_rewards
        self.seen = [np.inf, -np.inf]
        self.low, self.span = 0.0, 1.0

    def observe(self, rewards: Array) -> bool:
        """Whether these rewards changed the scale."""
        if self.fixed:
            return False
        values = rewards.tolist()
        seen = [min(self.seen[0], *values), max(self.seen[1], *values)]
        if seen == self.seen:
            return False
        self.seen = seen
        self.low, self.span = seen[0], (seen[1] - seen[0]) or 1.0
        return True

    def apply(self, rewards: Any) -> Any:
        return (rewards - self.low) / self.span


class Axis:
    """Maps the interval of actions onto `frame`, so that settings hold whatever the actions' unit."""

    def __init__(self, problem: Problem, frame: Range) -> None:
        self.low, self.high = ordered("policy.frame", frame)
        actions = problem.actions
        self.ends = (actions.low, actions.high) if isinstance(actions, Interval) else (self.low, self.high)
        self.stretch = (self.ends[1] - self.ends[0]) / (self.high - self.low)

    def positions(self, actions: Array) -> Array:
        return self.low + (actions - self.ends[0]) / self.stretch

    def actions(self, positions: Array) -> Array:
        return (self.ends[0] + (positions - self.low) * self.stretch).clip(*self.ends)

    def part(self, name: str, ends: list[float] | None) -> tuple[float, float]:
        """A range of positions that a setting names; by default the whole frame."""
        low, high = ordered(f"policy.{name}", ends or (self.low, self.high))
        if low < self.low or high > self.high:
            raise InputError(f"policy.{name}={ends} must lie within policy.frame=[{self.low}, {self.high}].")
        return low, high


class ContextScale:
    """Standardises a network's inputs by the contexts so far. It is refitted each time their number doubles."""

    saved = ("centre", "size", "fitted_on")

    # Keeps a value unlike any before it from swamping the network.
    LIMIT = 10.0

    def __init__(self, n_features: int, standardize: bool) -> None:
        self.active = standardize
        self.centre, self.size = np.zeros(n_features), np.ones(n_features)
        self.fitted_on = 0

    def observe(self, all_contexts: Array) -> bool:
        """Whether the scale changed."""
        if not self.active or len(all_contexts) < 2 * self.fitted_on:
            return False
        self.centre = all_contexts.mean(axis=0)
        self.size = np.where(np.ptp(all_contexts, axis=0) > 0, all_contexts.std(axis=0), 1.0)
        self.fitted_on = len(all_contexts)
        return True

    def apply(self, contexts: Array) -> Array:
        if self.active:
            contexts = ((contexts - self.centre) / self.size).clip(-self.LIMIT, self.LIMIT)
        return contexts.astype(np.float32, order="C")
