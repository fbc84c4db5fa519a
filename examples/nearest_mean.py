"""A policy of your own: epsilon-greedy, which judges each arm by its rewards in the most similar contexts."""

import numpy as np

from bandits import Decision, Policy, Problem
from bandits.core import Array, Count, Factor


class NearestMean(Policy):
    # `problem` and `rng` are handed in. The rest comes from policy/nearest_mean.yaml, checked against the annotations.
    def __init__(self, problem: Problem, rng: np.random.Generator, epsilon: Factor = 0.05, k: Count = 10) -> None:
        self.actions, self.rng, self.epsilon, self.k = problem.actions, rng, epsilon, k
        self.memory = [np.empty((0, problem.n_features + 1)) for _ in range(problem.n_arms)]

    def value(self, rows: Array, context: Array) -> float:
        if len(rows) < self.k:
            return np.inf
        distances = ((rows[:, :-1] - context) ** 2).sum(axis=1)
        return rows[distances.argpartition(self.k - 1)[: self.k], -1].mean()

    def act(self, contexts: Array) -> Decision:
        best = np.array([np.argmax([self.value(rows, context) for rows in self.memory]) for context in contexts])
        explore = self.rng.random(len(best)) < self.epsilon
        arms = np.where(explore, self.rng.integers(len(self.memory), size=len(best)), best)
        probabilities = self.epsilon / len(self.memory) + (1 - self.epsilon) * (arms == best)
        return Decision(self.actions.grid[arms], probabilities)  # `grid` serves for arms and intervals alike.

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        for context, arm, reward in zip(contexts, self.actions.nearest(actions), rewards, strict=True):
            self.memory[arm] = np.vstack([self.memory[arm][-499:], [*context, reward]])
