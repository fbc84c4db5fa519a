"""Models that ignore contexts."""

import numpy as np

from bandits.core import Array, NonNegative, Positive, Problem
from bandits.errors import BinaryRewardsError
from bandits.models.base import Feedback, Model
from bandits.models.scales import RewardScale


class Counts(Model):
    """Each arm's mean reward, after `prior` imagined pulls at reward 1 and as many at 0."""

    saved: tuple[str, ...] = ("rows", "scale", "pulls", "totals")

    def __init__(self, problem: Problem, scale: RewardScale, prior: NonNegative) -> None:
        self.problem, self.scale, self.prior = problem, scale, prior
        self.pulls, self.totals = np.zeros(problem.n_arms), np.zeros(problem.n_arms)

    def learn(self, feedback: Feedback, refits: int) -> None:
        arms = self.problem.actions.nearest(feedback.actions)
        self.scale.observe(feedback.rewards)
        self.pulls += np.bincount(arms, minlength=len(self.pulls))
        self.totals += np.bincount(arms, feedback.rewards, len(self.pulls))
        self.rows += len(arms)

    def mean(self, contexts: Array) -> Array:
        successes = (self.totals - self.scale.low * self.pulls) / self.scale.span + self.prior
        trials = self.pulls + 2 * self.prior
        return (successes / np.where(trials > 0, trials, 1))[None].repeat(len(contexts), axis=0)

    def spread(self, contexts: Array) -> Array:
        """UCB1's bonus, sqrt(2 ln N / n). It is infinite for an arm not yet played."""
        trials = np.maximum(self.pulls + 2 * self.prior, 1)
        bonus = np.where(self.pulls > 0, np.sqrt(2 * np.log(trials.sum()) / trials), np.inf)
        return bonus[None].repeat(len(contexts), axis=0)


class BetaCounts(Counts):
    """A Beta posterior for each arm."""

    def __init__(self, problem: Problem, scale: RewardScale, prior: Positive) -> None:
        if not problem.binary_rewards:
            raise BinaryRewardsError(
                "Its Beta posterior needs rewards of 0 or 1. For other rewards, try lints or ucb1."
            )
        super().__init__(problem, scale, prior)

    def draw(self, contexts: Array, rng: np.random.Generator) -> Array:
        shape = len(contexts), len(self.pulls)
        return rng.beta(self.prior + self.totals, self.prior + self.pulls - self.totals, shape)
