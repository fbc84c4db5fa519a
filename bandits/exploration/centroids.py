"""The k-means reliability."""

from typing import Any

import numpy as np

from bandits.core import Array, Count, Factor, Positive, Problem, Streams
from bandits.exploration.choice import softmax
from bandits.jit import kernel
from bandits.models.base import Model, embedding_size


@kernel("f8[:,:,::1](f8[:,:,::1], f8[:,::1], f8)")
def _closeness(centroids: Array, points: Array, epsilon: float) -> Array:
    """Equations 11 and 12, [B, K, M]."""
    result = np.empty((len(points), centroids.shape[0], centroids.shape[1]))
    for row, arm, m in np.ndindex(result.shape):
        total = 0.0
        for feature in range(points.shape[1]):
            total += (points[row, feature] - centroids[arm, m, feature]) ** 2
        result[row, arm, m] = 1 / (np.sqrt(total) + epsilon)
    return result


class Centroids:
    """Equations 11 to 15. Each arm has `centroids` of them, by default twice the number of arms."""

    saved = ("centres", "weights", "pulls")

    def __init__(
        self,
        problem: Problem,
        streams: Streams,
        model: Model,
        decay: Factor,
        epsilon: Positive,
        centroids: Count | None = None,
    ) -> None:
        self.model: Any = model
        self.decay, self.epsilon = decay, epsilon
        shape = problem.n_arms, centroids or 2 * problem.n_arms
        self.centres = streams("centroids").standard_normal((*shape, embedding_size(problem, model, self)))
        self.weights, self.pulls = np.zeros(shape), np.zeros(problem.n_arms)

    def shares(self, contexts: Array, means: Array) -> Array:
        closeness = _closeness(self.centres, self.model.embed(contexts).astype(float), self.epsilon)
        return softmax(self.pulls / self.centres.shape[1] * closeness.sum(axis=2), 1.0)

    def observe(self, contexts: Array, arms: Array) -> None:
        for point, arm in zip(self.model.embed(contexts).astype(float), arms, strict=True):
            self.weights *= self.decay
            self.pulls *= self.decay
            pull = _closeness(self.centres[arm : arm + 1], point[None], self.epsilon)[0, 0]
            self.weights[arm] += pull
            self.centres[arm] += (pull / self.weights[arm])[:, None] * (point - self.centres[arm])
            self.pulls[arm] += 1
