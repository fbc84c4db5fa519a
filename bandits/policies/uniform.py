"""The baseline that every policy should beat."""

import numpy as np

from bandits.core import Array, Decision, Interval, Policy, Problem


class Uniform(Policy):
    """Plays at random and learns nothing. On an interval it plays all of it, or the part `ends`."""

    saved = ("rng",)

    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self.problem, self.rng = problem, rng
        actions = problem.actions
        self.ends = (actions.low, actions.high) if isinstance(actions, Interval) else None

    def act(self, contexts: Array) -> Decision:
        numbers = self.rng.random(len(contexts))
        low, high = self.ends or (0, self.problem.n_arms)
        actions = low + (high - low) * numbers
        return Decision(actions if self.ends else actions.astype(int), np.full(len(contexts), 1 / (high - low)))

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        pass

    def frozen_for(self) -> int:
        return np.iinfo(np.int32).max

    def distribution(self, contexts: Array) -> Array | None:
        return None if self.ends else np.full((len(contexts), self.problem.n_arms), 1 / self.problem.n_arms)
