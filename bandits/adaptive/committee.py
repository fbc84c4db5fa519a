"""`adaptive` on arms: a forest and ridge regressions, each weighted by how well it has lately predicted."""

import math

import numpy as np

from bandits.adaptive.forest import BARS, Forest
from bandits.adaptive.optimism import chance_bounds, reward_bounds, shares
from bandits.adaptive.recent import WINDOW, Recent
from bandits.adaptive.ridges import MEMBERS, WARY, Ridges
from bandits.adaptive.stacking import Stacking
from bandits.core import Array, Decision, Problem
from bandits.exploration.choice import pick
from bandits.models.base import Feedback, Model


class Committee(Model):
    """Rewards are held as differences from the first, unless they are 0 or 1, so that an offset costs no precision."""

    saved = ("binary", "rows", "ready", "rescale_at", "origin", "low", "high", "recent", "forest", "ridges", "stacking")

    def __init__(
        self, problem: Problem, rng: np.random.Generator, optimism: float, trees: int, without: str | None
    ) -> None:
        self.problem, self.optimism, self.binary = problem, optimism, problem.binary_rewards
        forgets = without != "forgetting"
        self.ready, self.rescale_at = False, 2
        self.origin, self.low, self.high = 0.0, 0.0, float(self.binary)
        self.recent = Recent(problem, radius=without != "radius", steps=forgets)
        self.forest, self.ridges = Forest(problem, rng, trees), Ridges(problem, 0.0)
        linear = [without != "ridges" and (forgets or discount == 1) for *_, discount in MEMBERS]
        self.stacking = Stacking([without != "forest"] * len(BARS) + linear, self.binary)

    def patience(self, seen: int) -> int:
        return 1

    @property
    def _span(self) -> float:
        return self.high - self.low or abs(self.origin) or 1.0

    @property
    def _noise(self) -> float:
        """What a nat of a cut's gain is worth."""
        return 1.0 if self.binary else self.stacking.error + (1e-6 * self._span) ** 2

    def _opinions(self, inputs: tuple[Array, Array], with_doubts: bool) -> Array:
        """Each member's means and doubts [2, members, B, K]."""
        opinions = np.zeros((2, len(BARS) + len(MEMBERS), len(inputs[0]), self.problem.n_arms))
        means, doubts = opinions[0], opinions[1]
        # An untried arm may well be the right answer to a yes or no. Other rewards have no such halfway point.
        self.forest.predict(inputs[0], self._noise, 0.5 if self.binary else self.low, means, doubts)
        self.ridges.predict(inputs[1], means[len(BARS) :], doubts[len(BARS) :] if with_doubts else None)
        return opinions

    def distribution(self, contexts: Array) -> Array:
        opinions = self._opinions(self.recent.inputs(contexts), with_doubts=True)
        neglected = self.forest.pulls < self.optimism * math.sqrt(self.recent.count)
        common = opinions[0], opinions[1], self.stacking.weights, self.optimism * math.log(self.rows), neglected
        if self.binary:
            return shares(chance_bounds(*common), self.rows)
        # No reward so far need be the highest there is. If all lie in a narrow band far from 0, there may be much more.
        from_zero = max(self.origin + self.low, -self.origin - self.high, 0.0)
        reach, rarity = min(self._span + 2 * from_zero, 10 * self._span), opinions[1, len(BARS) + WARY]
        return shares(reward_bounds(*common, rarity, self.stacking.error, reach, -self.origin), self.rows)

    def act(self, contexts: Array, rng: np.random.Generator) -> Decision:
        return Decision(*pick(self.distribution(contexts), rng))

    def learn(self, feedback: Feedback, refits: int) -> None:
        contexts, arms, rewards = feedback
        if not self.binary:
            self.origin = self.origin if self.rows else float(rewards[0])
            rewards = rewards - self.origin
            self.low, self.high = min(self.low, *rewards.tolist()), max(self.high, *rewards.tolist())
        while len(arms) > (room := self.rescale_at - self.recent.count):
            self._learn(contexts[:room], arms[:room], rewards[:room])
            contexts, arms, rewards = contexts[room:], arms[room:], rewards[room:]
        self._learn(contexts, arms, rewards)

    def _learn(self, contexts: Array, arms: Array, rewards: Array) -> None:
        inputs, surprise = self.recent.inputs(contexts), 0.0
        if self.ready:
            surprise = self.stacking.judge(self._opinions(inputs, with_doubts=False)[0], arms, rewards)
        new = self.recent.add(inputs[0], arms, rewards, self.rows)
        self.rows += len(arms)
        self.ridges.learn(inputs[1], arms, rewards)
        if new.stop == self.rescale_at:
            self._start_over()
        else:
            self.forest.learn(self.recent.history, new, self._span, self._noise, surprise)

    def _start_over(self) -> None:
        """Each time the rows double, the scales are refitted, and so is everything that rests on them.

        Once the window has been full, the scales stay, so that the ridges can keep all of history.
        """
        recent = self.recent
        if self.rows <= WINDOW:
            recent.rescale()
            contexts, arms, rewards = recent.last(recent.count)
            self.ridges = Ridges(self.problem, (self.low + self.high) / 2)
            self.ridges.learn(recent.inputs(contexts)[1], arms, rewards)
        if recent.count == WINDOW:
            recent.halve()
        self.forest.replant(recent.history, recent.count, self._span, self._noise)
        self.ready, self.rescale_at = True, 2 * recent.count
