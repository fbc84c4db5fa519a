"""A plain RegLinRS, on scikit-learn's brute-force neighbours."""

import time
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

from bandits.core import Array, Decision, Policy, Problem


class SklearnRegLinRS(Policy):
    """One context at a time, for up to `memory` steps, starting with the arms in `opening`.

    `search_seconds` is the time spent in scikit-learn.
    """

    def __init__(self, problem: Problem, config: dict[str, Any], opening: Array) -> None:
        self.opening = opening
        self.config, self.n_arms, self.seen, self.search_seconds = config, problem.n_arms, 0, 0.0
        self.contexts = np.zeros((config["memory"], problem.n_features), np.float32)
        self.arms = np.zeros(config["memory"], int)
        self.precisions = np.tile(config["ridge"] * np.eye(problem.n_features), (self.n_arms, 1, 1))
        self.sums, self.weights = np.zeros((2, self.n_arms, problem.n_features))

    def act(self, contexts: Array) -> Decision:
        config = self.config
        if self.seen < len(self.opening):
            return Decision(self.opening[[self.seen]])
        started = time.process_time()
        search = NearestNeighbors(n_neighbors=min(config["k"], self.seen), algorithm="brute")
        (distances,), (nearest,) = search.fit(self.contexts[: self.seen]).kneighbors(contexts.astype(np.float32))
        self.search_seconds += time.process_time() - started
        excess = np.maximum(distances**2 / np.mean(distances**2) - config["zeta"], 0)
        shares = np.bincount(self.arms[nearest], 1 / (excess + config["epsilon"]), self.n_arms)
        return Decision(np.argmax(shares * (self.weights @ contexts[0] - config["aspiration"]), keepdims=True))

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        self.contexts[self.seen], self.arms[self.seen] = contexts[0], actions[0]
        self.precisions[actions[0]] += contexts.T @ contexts
        self.sums[actions[0]] += rewards @ contexts
        self.seen += 1
        if self.seen % self.config["refit_every"] == 0:
            self.weights = np.linalg.solve(self.precisions, self.sums[..., None])[..., 0]
