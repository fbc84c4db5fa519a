"""What all models share."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from bandits.core import Array, Problem
from bandits.errors import InputError

#: Maps one position a chain [B] to a score to be sampled in proportion to exp(score / alpha), and its slope.
Objective = Callable[[Array], tuple[Array, Array]]


class Feedback(NamedTuple):
    contexts: Array
    actions: Array
    rewards: Array


class Model:
    """Predictions are in the units of `RewardScale`. Each rule asks for what it needs, out of

    mean(contexts) -> [B, K]         spread(contexts) -> [B, K]        draw(contexts, rng) -> [B, K]
    embed(contexts) -> [B, H]        objective(contexts) -> Objective
    """

    #: How many rewards it has learnt from.
    rows = 0
    #: False while there is nothing to act on, which prolongs the warm-up.
    ready = True

    def learn(self, feedback: Feedback, refits: int) -> None:
        """Take in new rows. `refits` is above 1 when rewards came in a batch that spans several refits."""
        raise NotImplementedError


class Sampler(Protocol):
    def sample(self, objective: Objective, chains: int, rng: np.random.Generator) -> Array: ...


def require(model: Model, user: object, *abilities: str) -> Any:
    """The model, refused unless it has what `user` needs."""
    for ability in abilities:
        if not hasattr(model, ability):
            raise InputError(f"{type(user).__name__} needs a model with `{ability}`; {type(model).__name__} has none.")
    return model


def embedding_size(problem: Problem, model: Model, user: object) -> int:
    return int(require(model, user, "embed").embed(np.zeros((1, problem.n_features))).shape[1])


class Rows:
    """An array that grows at a constant cost a row."""

    def __init__(self, shape: tuple[int, ...], dtype: type) -> None:
        self.buffer: Array = np.zeros((64, *shape), dtype)
        self.count = 0

    def extend(self, rows: Array) -> None:
        end = self.count + len(rows)
        if end > len(self.buffer):
            grown = np.zeros((2 * end, *self.buffer.shape[1:]), self.buffer.dtype)
            grown[: self.count] = self.values
            self.buffer = grown
        self.buffer[self.count : end] = rows
        self.count = end

    @property
    def values(self) -> Array:
        return self.buffer[: self.count]
