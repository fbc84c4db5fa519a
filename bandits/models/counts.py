"""Models that ignore contexts."""

import numpy as np

from bandits.core import Array, Factor, NonNegative, Positive, Problem
from bandits.errors import BinaryRewardsError
from bandits.jit import kernel
from bandits.models.base import Feedback, Model
from bandits.models.scales import RewardScale
from bandits.models.tallies import FADED, count, tally

# Without a prior, the mean of an arm with fewer trials than this goes to 0, well before its sums are dropped.
FEWEST_TRIALS = FADED**0.5


@kernel("void(f8[::1], f8[::1], f8, f8, f8, f8[:,::1])", brief=True)
def _means(pulls: Array, totals: Array, low: float, span: float, prior: float, means: Array) -> None:
    for row, arm in np.ndindex(means.shape):
        means[row, arm] = ((totals[arm] - low * pulls[arm]) / span + prior) / max(pulls[arm] + 2 * prior, FEWEST_TRIALS)


@kernel("void(f8[::1], f8, f8[:,::1])", brief=True)
def _bonuses(pulls: Array, prior: float, bonuses: Array) -> None:
    total = 0.0
    for own in pulls:
        total += max(own + 2 * prior, 1.0)
    reach = 2 * np.log(total)
    for row, arm in np.ndindex(bonuses.shape):
        bonuses[row, arm] = np.sqrt(reach / max(pulls[arm] + 2 * prior, 1.0)) if pulls[arm] > 0 else np.inf


class Counts(Model):
    """Each arm's mean reward, after `prior` imagined pulls at reward 1 and as many at 0.

    Each reward multiplies the weight of all earlier ones by `discount`. The prior keeps its weight.
    """

    saved: tuple[str, ...] = ("rows", "scale", "pulls", "totals")

    def __init__(self, problem: Problem, scale: RewardScale, prior: NonNegative, discount: Factor = 1.0) -> None:
        self.problem, self.scale, self.prior, self.discount = problem, scale, prior, discount
        self.pulls, self.totals = np.zeros(problem.n_arms), np.zeros(problem.n_arms)

    def learn(self, feedback: Feedback, refits: int) -> None:
        arms = self.problem.actions.nearest(feedback.actions)
        self.scale.observe(feedback.rewards)
        count(self.pulls, arms, self.discount)
        tally(self.totals, arms, feedback.rewards, self.discount)
        self.rows += len(arms)

    def mean(self, contexts: Array) -> Array:
        means = np.empty((len(contexts), len(self.pulls)))
        _means(self.pulls, self.totals, self.scale.low, self.scale.span, self.prior, means)
        return means

    def spread(self, contexts: Array) -> Array:
        """UCB1's bonus, sqrt(2 ln N / n). It is infinite for an arm not yet played."""
        _bonuses(self.pulls, self.prior, bonuses := np.empty((len(contexts), len(self.pulls))))
        return bonuses


class BetaCounts(Counts):
    """A Beta posterior for each arm."""

    def __init__(self, problem: Problem, scale: RewardScale, prior: Positive, discount: Factor = 1.0) -> None:
        if not problem.binary_rewards:
            raise BinaryRewardsError(
                "Its Beta posterior needs rewards of 0 or 1. For other rewards, try lints or ucb1."
            )
        super().__init__(problem, scale, prior, discount)

    def draw(self, contexts: Array, rng: np.random.Generator) -> Array:
        shape = len(contexts), len(self.pulls)
        return rng.beta(self.prior + self.totals, self.prior + np.maximum(self.pulls - self.totals, 0), shape)
