"""The arithmetic of ridge regression. Each arm has an upper triangular factor R, with R'R = ridge I + X'X."""

import numpy as np

from bandits.core import Array
from bandits.jit import helper, kernel
from bandits.models.tallies import fade

# Raising X'X's diagonal by this share outweighs its rounding errors, so it factors even if features are collinear.
_JITTER = 1e-11


@helper
def _load(vector: Array, context: Array) -> None:
    """A context, then a 1 if there is room for an intercept."""
    vector[-1] = 1.0
    for i in range(len(context)):
        vector[i] = context[i]


@helper
def _rotate_in(factor: Array, x: Array) -> None:
    """Add xx' to R'R by Givens rotations, which cannot lose positive definiteness to rounding."""
    size = np.uint64(len(x))
    for i in range(size):
        length = np.sqrt(factor[i, i] ** 2 + x[i] ** 2)
        cos, sin, factor[i, i] = factor[i, i] / length, x[i] / length, length
        for j in range(np.uint64(i + 1), size):
            above = factor[i, j]
            factor[i, j] = cos * above + sin * x[j]
            x[j] = cos * x[j] - sin * above


@helper
def _eliminate(factor: Array, vector: Array, i: int) -> float:
    """Step i of solving R'z = vector in place. Returns z[i]."""
    value: float = vector[i] / factor[i, i]
    vector[i] = value
    for j in range(np.uint64(i + 1), np.uint64(len(vector))):
        vector[j] -= value * factor[i, j]
    return value


@helper
def _solve(factor: Array, vector: Array, weights: Array) -> None:
    """Solve R'R weights = vector."""
    for i in range(len(vector)):
        _eliminate(factor, vector, i)
    for i in range(len(vector) - 1, -1, -1):
        rest = 0.0
        for j in range(np.uint64(i + 1), np.uint64(len(vector))):
            rest += factor[i, j] * weights[j]
        weights[i] = (vector[i] - rest) / factor[i, i]


@kernel(
    "void(f8[:,:,::1], f8[:,:,::1], f8[:,::1], f8[:,::1], i8[::1], f8[::1], f8, f8, f8, b1, b1, f8[::1], b1[::1])",
    brief=True,
)
def learn(
    factors: Array,
    sums: Array,
    weights: Array,
    contexts: Array,
    arms: Array,
    rewards: Array,
    discount: float,
    low: float,
    span: float,
    rescaled: bool,
    factored: bool,
    x: Array,
    stale: Array,
) -> None:
    """Add the rows to `sums`, and to `factors` unless they are `factored` already. Then bring `weights` up to date.

    `x` and `stale` are room to work in.
    """
    if contexts.shape[1] > weights.shape[1] or not len(contexts) == len(arms) == len(rewards):
        raise IndexError("the contexts, actions and rewards do not fit together")
    for arm in range(len(weights)):
        stale[arm] = rescaled or discount < 1
        if discount < 1:
            fade(sums[arm, 0], discount ** len(arms))
            fade(sums[arm, 1], discount ** len(arms))
    for row, arm in enumerate(arms):
        if not 0 <= arm < len(weights):
            raise IndexError("an action is not one of the arms")
        stale[arm] = True
        _load(x, contexts[row])
        weight = discount ** (len(arms) - 1 - row) if discount < 1 else 1.0
        for i in range(len(x)):
            sums[arm, 0, i] += weight * rewards[row] * x[i]
            sums[arm, 1, i] += weight * x[i]
        if not factored:
            _rotate_in(factors[arm], x)
    for arm in range(len(weights)):
        if stale[arm]:
            for i in range(len(x)):
                x[i] = (sums[arm, 0, i] - low * sums[arm, 1, i]) / span
            _solve(factors[arm], x, weights[arm])


@kernel("void(f8[:,:,::1], f8[:,:,::1], f8[:,::1], i8[::1], f8, f8)")
def factor_discounted(
    factors: Array, grams: Array, contexts: Array, arms: Array, discount: float, ridge: float
) -> None:
    """Fade each arm's X'X, add the rows, and factor it afresh with the whole prior, which must not fade."""
    size = grams.shape[1]
    if contexts.shape[1] > size or len(contexts) != len(arms):
        raise IndexError("the contexts and actions do not fit together")
    own = np.empty((len(arms), size))
    for arm in range(len(grams)):
        fade(grams[arm].reshape(-1), discount ** len(arms))
        found = 0
        for row in range(len(arms)):
            if arms[row] == arm:
                _load(own[found], contexts[row])
                fade(own[found], np.sqrt(discount ** (len(arms) - 1 - row)))
                found += 1
        if found:
            np.dot(own[:found].T, own[:found], factors[arm])
        for i in range(size):
            for j in range(size):
                grams[arm, i, j] += factors[arm, i, j] if found else 0.0
                factors[arm, i, j] = grams[arm, i, j]
            factors[arm, i, i] += ridge + _JITTER * grams[arm, i, i]
        lower = np.linalg.cholesky(factors[arm])
        for i in range(size):
            for j in range(size):
                factors[arm, i, j] = lower[j, i]


@kernel("void(f8[:,::1], f8[:,:,::1], f8[:,::1], f8, f8, f8, f8, f8[::1], f8[::1])", brief=True)
def noise_posterior(
    moments: Array,
    sums: Array,
    weights: Array,
    low: float,
    span: float,
    prior_shape: float,
    prior_rate: float,
    shape: Array,
    rate: Array,
) -> None:
    """Fill `shape` and `rate` with each arm's inverse gamma posterior."""
    for arm in range(len(weights)):
        pulls, total, squares, explained = moments[0, arm], moments[1, arm], moments[2, arm], 0.0
        for i in range(weights.shape[1]):
            explained += weights[arm, i] * (sums[arm, 0, i] - low * sums[arm, 1, i]) / span
        residual = (squares - 2 * low * total + low**2 * pulls) / span**2 - explained
        shape[arm], rate[arm] = prior_shape + pulls / 2, prior_rate + max(residual, 0.0) / 2


@kernel("void(f8[:,::1], f8[:,::1], f8[:,::1])", brief=True)
def mean(weights: Array, contexts: Array, result: Array) -> None:
    features = contexts.shape[1]
    if features > weights.shape[1]:
        raise IndexError("the contexts have too many features")
    for row in range(len(contexts)):
        for arm in range(len(weights)):
            total = weights[arm, -1] if weights.shape[1] > features else 0.0
            for i in range(features):
                total += weights[arm, i] * contexts[row, i]
            result[row, arm] = total


@kernel("void(f8[:,:,::1], f8[:,::1], f8[:,::1], f8[:,::1])", brief=True)
def spread(factors: Array, contexts: Array, x: Array, result: Array) -> None:
    n_arms, size = factors.shape[:2]
    if contexts.shape[1] > size:
        raise IndexError("the contexts have too many features")
    for row in range(len(contexts)):
        for arm in range(n_arms):
            _load(x[arm], contexts[row])
            result[row, arm] = 0.0
        for i in range(size):  # The arms take turns, so that one's division need not hold up the next.
            for arm in range(n_arms):
                result[row, arm] += _eliminate(factors[arm], x[arm], i) ** 2
        for arm in range(n_arms):
            result[row, arm] = np.sqrt(result[row, arm])
