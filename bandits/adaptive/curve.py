"""`adaptive` on an interval: a Gaussian process, the slide of its curve, and a watch for sudden breaks."""

import numpy as np
from threadpoolctl import ThreadpoolController

from bandits.adaptive.peaks import choose
from bandits.adaptive.process import Process
from bandits.adaptive.slide import Slide
from bandits.core import Array, Decision, Interval, Problem
from bandits.models.base import Feedback, Model

#: The nats by which knowing nothing must predict better than the model, for the past to be dropped. A false alarm
#: then comes about once in exp(BREAK) steps.
BREAK = 15.0
#: In rewards: when the settings start to be learnt, when they are then learnt at every second refit only, and when
#: the curve is known well enough to tell that it has moved.
FIRST_LESSON, SETTLED, FIRST_WATCH = 16, 1_000, 100
#: A flatter curve is not thought to slide any faster than one of this length.
LONGEST_SLIDING = 0.2
# NumPy and SciPy each have a BLAS. Called in turn on small matrices, their threads only get in each other's way.
_on_one_thread = ThreadpoolController().select(user_api="blas").wrap(limits=1)


class Curve(Model):
    """Positions run from 0 to 1 across the interval. The process sees them with the slide taken off."""

    saved = ("rows", "ready", "refits", "process", "slide", "alarm", "calm_until")

    def __init__(
        self, problem: Problem, interval: Interval, optimism: float, points: int | None, without: str | None
    ) -> None:
        self.interval, self.optimism, self.without = interval, optimism, without
        capacity = points or 72 + 16 * min(problem.n_features, 10)
        self.process = Process(problem, capacity, radius=without != "radius", forgets=without != "forgetting")
        self.slide, self.ready, self.refits = Slide(), False, 0
        self.alarm, self.calm_until = 0.0, 0

    def patience(self, seen: int) -> int:
        """How many rewards a refit waits for. Early ones teach the most."""
        return min(2 + seen // 40, 20)

    @_on_one_thread
    def learn(self, feedback: Feedback, refits: int) -> None:
        contexts, actions, rewards = feedback
        process, positions = self.process, (actions - self.interval.low) / (self.interval.high - self.interval.low)
        # Each row is placed by the slide as it was before its own reward, which would otherwise sharpen the curve.
        aligned = positions - self.slide.offset
        beliefs = np.zeros((2, len(rewards)))
        if self.ready:
            beliefs = np.array(process.marginals(contexts, aligned[:, None]))[:, :, 0]
        if self.rows >= FIRST_WATCH and self.without != "forgetting":
            if self.without != "slide":
                self._follow_slide(contexts, positions, rewards)
            if self.without != "breaks":
                self._watch_for_break(rewards, *beliefs)
        process.points.add(contexts, aligned, rewards, *beliefs)
        self.rows += len(rewards)
        self.refits += 1
        due = self.rows >= FIRST_LESSON and (self.rows < SETTLED or self.refits % 2 == 0)
        process.fit(learn_settings=due and self.without != "learning")
        self.ready = True

    def _follow_slide(self, contexts: Array, positions: Array, rewards: Array) -> None:
        def log_likelihood(offsets: Array) -> Array:
            beliefs = self.process.marginals(contexts, positions[:, None] - offsets)
            return self.process.log_likelihoods(rewards[:, None], *beliefs).sum(axis=0)

        self.slide.observe(log_likelihood)
        self.slide.advance(len(rewards), min(1 / self.process.prior.scales[-2], LONGEST_SLIDING))

    def _watch_for_break(self, rewards: Array, means: Array, doubts: Array) -> None:
        """Page's cumulative sum of the evidence for the prior against the posterior."""
        prior, score = self.process.prior, self.process.log_likelihoods
        evidence = score(rewards, np.array(prior.mean), np.array(prior.variance)) - score(rewards, means, doubts)
        for step, nats in enumerate(evidence.tolist(), self.rows + 1):
            self.alarm = max(self.alarm + nats, 0.0)
            self.calm_until = self.calm_until if self.alarm else step
        if self.alarm > BREAK:
            self.process.forget_before(self.calm_until)
            self.slide.restart()
            self.alarm, self.calm_until = 0.0, self.rows + len(rewards)

    @_on_one_thread
    def act(self, contexts: Array, rng: np.random.Generator) -> Decision:
        """While the curve slides, actions step to either side by as much as the slide is in doubt."""
        positions, sides = choose(self.process, contexts, self.slide.offset, self.optimism, rng)
        low, high = self.interval.low, self.interval.high
        return Decision((low + (high - low) * (positions + sides * self.optimism * self.slide.spread)).clip(low, high))

    def distribution(self, contexts: Array) -> None:
        return None
