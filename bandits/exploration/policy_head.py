"""A reliability that predicts the arm played."""

import numpy as np

from bandits.core import Array, Count, Positive, Problem, Streams
from bandits.errors import DivergenceError, InputError
from bandits.exploration.choice import softmax
from bandits.models.base import Model, Rows, embedding_size
from bandits.models.fused_kernels import adam_step
from bandits.models.network import RewardNetwork, random_batches


class PolicyHead:
    """XE, read as a softmax layer on the hidden activations, trained by cross-entropy to predict the arm played.

    It takes one Adam step a step, on a batch drawn as the network's is. Its loss does not reach the hidden layers.
    """

    saved = ("rng", "state", "steps", "contexts", "arms")

    def __init__(self, problem: Problem, streams: Streams, model: Model, lr: Positive, batch_size: Count) -> None:
        if not isinstance(model, RewardNetwork):
            raise InputError("PolicyHead needs a reward network.")
        self.model, self.lr, self.batch_size, self.rng = model, lr, batch_size, streams("policy head")
        self.shape = problem.n_arms, embedding_size(problem, model, self) + 1
        self.state, self.steps = np.zeros((4, self.shape[0] * self.shape[1]), np.float32), 0
        self.contexts, self.arms = Rows((problem.n_features,), np.float32), Rows((), int)

    def _predict(self, hidden: Array) -> Array:
        weights = self.state[0].reshape(self.shape)
        return softmax((hidden @ weights[:, :-1].T + weights[:, -1]).astype(float), 1.0)

    def shares(self, contexts: Array, means: Array) -> Array:
        return self._predict(self.model.embed(contexts))

    def observe(self, contexts: Array, arms: Array) -> None:
        self.contexts.extend(contexts)
        self.arms.extend(arms)
        count, gradient = self.arms.count, self.state[1].reshape(self.shape)
        for _ in arms:
            rows = random_batches(count, self.batch_size, 1, self.rng)
            hidden = self.model.embed(self.contexts.values[rows])
            errors = self._predict(hidden).astype(np.float32)
            errors[np.arange(len(rows)), self.arms.values[rows]] -= 1
            gradient[:, :-1], gradient[:, -1] = errors.T @ hidden / len(rows), errors.mean(axis=0)
            self.steps += 1
            if not adam_step(self.state, self.steps, self.lr, 1e-8):
                raise DivergenceError
