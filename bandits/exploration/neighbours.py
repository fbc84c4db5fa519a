"""The kNN reliability."""

from typing import Any

import numpy as np

from bandits.core import Array, Count, NonNegative, Positive, Problem
from bandits.errors import InputError
from bandits.exploration.search import MAX_POINTS, Index, bytes_needed
from bandits.jit import kernel
from bandits.memory import require_memory
from bandits.models.base import Model, embedding_size

_SINGLE = np.dtype(np.float32)


@kernel("void(i8[:,::1], f4[:,::1], i8[::1], f8, f8, f8[:,::1])", brief=True)
def _vote(slots: Array, distances: Array, arms: Array, epsilon: float, zeta: float, shares: Array) -> None:
    n_arms = shares.shape[1]
    for row in range(len(slots)):
        mean = total = 0.0
        for distance in distances[row]:
            mean += distance
        mean /= slots.shape[1]
        for place, slot in enumerate(slots[row]):
            if not 0 <= arms[slot] < n_arms:
                raise IndexError("an action is not one of the arms")
            similarity = epsilon / (max(distances[row, place] / mean - zeta, 0.0) + epsilon) if mean > 0 else 1.0
            shares[row, arms[slot]] += similarity
            total += similarity
        for arm in range(n_arms):
            shares[row, arm] /= total


@kernel("void(f4[:,::1], i8[::1], i8, f4[:,::1], i8[::1])", brief=True)
def _record(points: Array, arms: Array, seen: int, new_points: Array, new_arms: Array) -> None:
    if len(new_points) != len(new_arms) or new_points.shape[1] != points.shape[1]:
        raise IndexError("the embeddings and actions do not fit together")
    for row, arm in enumerate(new_arms):
        slot = (seen + row) % len(arms)
        arms[slot] = arm
        for feature in range(new_points.shape[1]):
            points[slot, feature] = new_points[row, feature]


class NearestNeighbours:
    """Equation 7: each arm's similarity-weighted share of the k nearest among the last `memory` embeddings."""

    saved = ("index", "arms", "seen")

    def __init__(
        self, problem: Problem, model: Model, k: Count, memory: Count, epsilon: Positive, zeta: NonNegative
    ) -> None:
        self.model: Any = model
        self.n_arms, self.epsilon, self.zeta = problem.n_arms, epsilon, zeta
        size = embedding_size(problem, model, self)
        require_memory(bytes_needed(size, memory, k), f"policy.memory={memory} on {size} features")
        if memory > MAX_POINTS:
            raise InputError(f"policy.memory={memory} is above the limit of {MAX_POINTS:,}.")
        self.arms, self.seen = np.zeros(memory, np.int64), 0
        self.index = Index(size, memory, k)
        self.last_asked: tuple[bytes, Array] | None = None

    def _embed(self, contexts: Array) -> Array:
        return np.array(self.model.embed(contexts), _SINGLE, order="C")

    def shares(self, contexts: Array, means: Array) -> Array:
        if not self.seen:
            return np.full((len(contexts), self.n_arms), 1 / self.n_arms)
        queries = self._embed(contexts)
        self.last_asked = contexts.tobytes(), queries
        slots, distances = self.index.nearest(self.seen, queries)
        _vote(slots, distances, self.arms, self.epsilon, self.zeta, shares := np.zeros((len(slots), self.n_arms)))
        return shares

    def observe(self, contexts: Array, arms: Array) -> None:
        # The model only learns after this call, so until then the embeddings last asked for still hold.
        asked, self.last_asked = self.last_asked, None
        points = asked[1] if asked and asked[0] == contexts.tobytes() else self._embed(contexts)
        _record(self.index.points, self.arms, self.seen, points, arms)
        self.seen += len(arms)
