"""One ridge regression for each arm.

Each keeps the Cholesky factor R of its precision matrix (R'R = ridge I + X'X). Updating R costs as little as updating
an inverse, and cannot lose positive definiteness to rounding.
"""

import numpy as np

from bandits.core import Array, Positive, Problem
from bandits.jit import helper, kernel
from bandits.models.base import Feedback, Model
from bandits.models.scales import RewardScale


@helper
def _load(vector: Array, context: Array) -> None:
    """A context, then a 1 if there is room for an intercept."""
    vector[-1] = 1.0
    for i in range(len(context)):
        vector[i] = context[i]


@helper
def _whiten(factor: Array, vector: Array) -> None:
    """Solve R' z = vector in place."""
    size = np.uint64(len(vector))
    for i in range(size):
        value = vector[i] = vector[i] / factor[i, i]
        for j in range(np.uint64(i + 1), size):
            vector[j] -= value * factor[i, j]


@kernel("void(f8[:,:,::1], f8[:,:,::1], f8[:,::1], f8[:,::1], i8[::1], f8[::1], f8, f8, b1)")
def _learn(
    factors: Array,
    sums: Array,
    weights: Array,
    contexts: Array,
    arms: Array,
    rewards: Array,
    low: float,
    span: float,
    rescaled: bool,
) -> None:
    if contexts.shape[1] > weights.shape[1] or not len(contexts) == len(arms) == len(rewards):
        raise IndexError("the contexts, actions and rewards do not fit together")
    size = np.uint64(weights.shape[1])
    x = np.empty(weights.shape[1])
    stale = np.full(len(weights), rescaled)
    for row, arm in enumerate(arms):
        if not 0 <= arm < len(weights):
            raise IndexError("an action is not one of the arms")
        stale[arm] = True
        _load(x, contexts[row])
        for i in range(size):
            sums[arm, 0, i] += rewards[row] * x[i]
            sums[arm, 1, i] += x[i]
        for i in range(size):  # A Givens rotation folds each entry of x into R.
            length = np.sqrt(factors[arm, i, i] ** 2 + x[i] ** 2)
            cos, sin = factors[arm, i, i] / length, x[i] / length
            for j in range(np.uint64(i), size):
                above = factors[arm, i, j]
                factors[arm, i, j] = cos * above + sin * x[j]
                x[j] = cos * x[j] - sin * above
    for arm in range(len(weights)):
        if stale[arm]:
            for i in range(size):
                x[i] = (sums[arm, 0, i] - low * sums[arm, 1, i]) / span
            _whiten(factors[arm], x)
            for i in range(len(x) - 1, -1, -1):
                rest = 0.0
                for j in range(np.uint64(i + 1), size):
                    rest += factors[arm, i, j] * weights[arm, j]
                weights[arm, i] = (x[i] - rest) / factors[arm, i, i]


@kernel("f8[:,::1](f8[:,::1], f8[:,::1])")
def _mean(weights: Array, contexts: Array) -> Array:
    result = np.empty((len(contexts), len(weights)))
    x = np.empty(weights.shape[1])
    for row in range(len(contexts)):
        _load(x, contexts[row])
        for arm in range(len(weights)):
            total = 0.0
            for i in range(len(x)):
                total += weights[arm, i] * x[i]
            result[row, arm] = total
    return result


@kernel("f8[:,::1](f8[:,:,::1], f8[:,::1])")
def _spread(factors: Array, contexts: Array) -> Array:
    result = np.empty((len(contexts), len(factors)))
    x = np.empty(factors.shape[1])
    for arm in range(len(factors)):
        for row in range(len(contexts)):
            _load(x, contexts[row])
            _whiten(factors[arm], x)
            total = 0.0
            for value in x:
                total += value * value
            result[row, arm] = np.sqrt(total)
    return result


class Ridge(Model):
    """`v` scales the spread of a Thompson draw."""

    saved: tuple[str, ...] = ("rows", "scale", "factors", "sums", "weights")

    def __init__(
        self, problem: Problem, scale: RewardScale, ridge: Positive, intercept: bool, v: Positive = 1.0
    ) -> None:
        self.problem, self.scale, self.v = problem, scale, v
        size = problem.n_features + intercept
        self.factors = np.tile(np.sqrt(ridge) * np.eye(size), (problem.n_arms, 1, 1))
        # X'r and X'1. From the two, the fit follows exactly for any scale of the rewards.
        self.sums = np.zeros((problem.n_arms, 2, size))
        self.weights = np.zeros((problem.n_arms, size))

    def learn(self, feedback: Feedback, refits: int) -> None:
        contexts, actions, rewards = feedback
        arms, scale = self.problem.actions.nearest(actions), self.scale
        rescaled = scale.observe(rewards)
        _learn(self.factors, self.sums, self.weights, contexts, arms, rewards, scale.low, scale.span, rescaled)
        self.rows += len(arms)

    def mean(self, contexts: Array) -> Array:
        return _mean(self.weights, contexts)

    def spread(self, contexts: Array) -> Array:
        """sqrt(x' (R'R)^-1 x)."""
        return _spread(self.factors, contexts)

    def draw(self, contexts: Array, rng: np.random.Generator) -> Array:
        """Equal in distribution to drawing new weights for each context, at less cost."""
        spread = self.spread(contexts)
        return self.mean(contexts) + self.v * spread * rng.standard_normal(spread.shape)

    def embed(self, contexts: Array) -> Array:
        return contexts


class NormalInverseGamma(Ridge):
    """Also learns each arm's noise variance, from an InverseGamma(prior_shape, prior_rate) prior."""

    saved = ("rows", "scale", "factors", "sums", "weights", "moments", "shape", "rate")

    def __init__(
        self,
        problem: Problem,
        scale: RewardScale,
        ridge: Positive,
        intercept: bool,
        prior_shape: Positive,
        prior_rate: Positive,
    ) -> None:
        super().__init__(problem, scale, ridge, intercept)
        self.prior_shape, self.prior_rate = prior_shape, prior_rate
        self.moments = np.zeros((3, problem.n_arms))
        self.shape, self.rate = np.full(problem.n_arms, float(prior_shape)), np.full(problem.n_arms, float(prior_rate))

    def learn(self, feedback: Feedback, refits: int) -> None:
        super().learn(feedback, refits)
        arms = self.problem.actions.nearest(feedback.actions)
        for power, moment in enumerate(self.moments):
            moment += np.bincount(arms, feedback.rewards**power, len(moment))
        (pulls, total, squares), low, span = self.moments, self.scale.low, self.scale.span
        explained = np.einsum("ki,ki->k", self.weights, self.sums[:, 0] - low * self.sums[:, 1]) / span
        residual = (squares - 2 * low * total + low**2 * pulls) / span**2 - explained
        self.shape = self.prior_shape + pulls / 2
        self.rate = self.prior_rate + np.maximum(residual, 0) / 2

    def draw(self, contexts: Array, rng: np.random.Generator) -> Array:
        """A variance and then weights, drawn in one go: their prediction follows Student's t."""
        spread = self.spread(contexts) * np.sqrt(self.rate / self.shape)
        return self.mean(contexts) + spread * rng.standard_t(2 * self.shape, spread.shape)
