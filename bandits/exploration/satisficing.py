"""Risk-sensitive satisficing (Ito et al.), and the simplest reliabilities: how much each arm has been tried."""

from typing import Protocol

import numpy as np

from bandits.core import Array, Problem
from bandits.exploration.choice import share_among_best, softmax
from bandits.exploration.rules import Rule
from bandits.models.base import Feedback, Model, require
from bandits.models.scales import RewardScale


class Reliability(Protocol):
    def shares(self, contexts: Array, means: Array) -> Array:
        """[B, K], each row summing to 1."""

    def observe(self, contexts: Array, arms: Array) -> None: ...


class Satisficing(Rule):
    """Equations 4, 5 and 8: play the arm with the highest reliability * (mean - aspiration)."""

    saved = ("reliability",)

    learns = True

    def __init__(
        self, problem: Problem, model: Model, scale: RewardScale, reliability: Reliability, aspiration: float
    ) -> None:
        self.problem, self.model, self.scale = problem, require(model, self, "mean"), scale
        self.reliability, self.aspiration = reliability, aspiration

    def probabilities(self, contexts: Array) -> Array:
        means = self.model.mean(contexts)
        return share_among_best(self.reliability.shares(contexts, means) * (means - self.scale.apply(self.aspiration)))

    def observe(self, feedback: Feedback) -> None:
        self.reliability.observe(feedback.contexts, self.problem.actions.nearest(feedback.actions))


class TrialRatio:
    """An arm's share of all pulls."""

    saved = ("pulls", "total")

    def __init__(self, problem: Problem) -> None:
        self.pulls, self.total = np.zeros(problem.n_arms), 0

    def shares(self, contexts: Array, means: Array) -> Array:
        return self.pulls[None] / self.total if self.total else np.full(means.shape, 1 / len(self.pulls))

    def observe(self, contexts: Array, arms: Array) -> None:
        self.pulls += np.bincount(arms, minlength=len(self.pulls))
        self.total += len(arms)


class OutputSoftmax:
    """XE, read as the softmax of the predicted rewards."""

    saved = ()

    def shares(self, contexts: Array, means: Array) -> Array:
        return softmax(means, 1.0)

    def observe(self, contexts: Array, arms: Array) -> None:
        pass
