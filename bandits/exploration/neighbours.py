"""The kNN reliability."""

from typing import Any

import numpy as np

from bandits.core import Array, Count, NonNegative, Positive, Problem
from bandits.jit import helper, kernel
from bandits.models.base import Model, embedding_size

#: Points are stored in blocks of this many, feature by feature, so that distances to a whole block vectorise.
BLOCK = 256


@helper
def _block_distances(block: Array, query: Array, distances: Array) -> None:
    distances[:] = 0
    for feature in range(0, len(query), 4):
        q0, q1, q2, q3 = query[feature], query[feature + 1], query[feature + 2], query[feature + 3]
        for n in range(BLOCK):
            d0, d1 = block[feature, n] - q0, block[feature + 1, n] - q1
            d2, d3 = block[feature + 2, n] - q2, block[feature + 3, n] - q3
            distances[n] += d0 * d0 + d1 * d1 + d2 * d2 + d3 * d3


@kernel("f8[:,::1](f4[:,:,::1], i8[::1], i8, f4[:,::1], i8, i8, f8, f8)")
def _neighbour_shares(
    points: Array, arms: Array, seen: int, queries: Array, n_arms: int, k: int, epsilon: float, zeta: float
) -> Array:
    stored = min(seen, len(arms))
    k = min(k, stored)
    shares = np.full((len(queries), n_arms), 0.0 if k else 1 / n_arms)
    distances, query = np.empty(-(-stored // BLOCK) * BLOCK, np.float32), np.zeros(points.shape[1], np.float32)
    nearest, nearest_arms = np.empty(k), np.zeros(k, np.int64)
    for row in range(len(queries) if k else 0):
        for feature in range(queries.shape[1]):
            query[feature] = queries[row, feature]
        for block in range(len(distances) // BLOCK):
            _block_distances(points[block], query, distances[block * BLOCK : (block + 1) * BLOCK])
        nearest[:], worst, index = np.inf, np.inf, seen % len(arms)
        for _ in range(stored):  # Newest first, so that the newest of equal points are kept.
            index = (index or len(arms)) - 1
            if distances[index] < worst:
                place = k - 1
                while place > 0 and nearest[place - 1] > distances[index]:
                    nearest[place], nearest_arms[place] = nearest[place - 1], nearest_arms[place - 1]
                    place -= 1
                nearest[place], nearest_arms[place] = distances[index], arms[index]
                worst = nearest[k - 1]
        mean, total = nearest.mean(), 0.0
        for place in range(k):
            if not 0 <= nearest_arms[place] < n_arms:
                raise IndexError("an action is not one of the arms")
            similarity = epsilon / (max(nearest[place] / mean - zeta, 0.0) + epsilon) if mean > 0 else 1.0
            shares[row, nearest_arms[place]] += similarity
            total += similarity
        for arm in range(n_arms):
            shares[row, arm] /= total
    return shares


class NearestNeighbours:
    """Equation 7: each arm's similarity-weighted share of the k nearest among the last `memory` embeddings."""

    saved = ("points", "arms", "seen")

    def __init__(
        self, problem: Problem, model: Model, k: Count, memory: Count, epsilon: Positive, zeta: NonNegative
    ) -> None:
        self.model: Any = model
        self.settings = (problem.n_arms, k, epsilon, zeta)
        self.size = embedding_size(problem, model, self)
        self.points = np.zeros((-(-memory // BLOCK), -(-self.size // 4) * 4, BLOCK), np.float32)
        self.arms, self.seen = np.zeros(memory, np.int64), 0

    def shares(self, contexts: Array, means: Array) -> Array:
        queries = self.model.embed(contexts).astype(np.float32, copy=False)
        return _neighbour_shares(self.points, self.arms, self.seen, queries, *self.settings)

    def observe(self, contexts: Array, arms: Array) -> None:
        for point, arm in zip(self.model.embed(contexts), arms, strict=True):
            index = self.seen % len(self.arms)
            self.points[index // BLOCK, : self.size, index % BLOCK], self.arms[index] = point, arm
            self.seen += 1
