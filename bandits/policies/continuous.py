"""A model joined to a sampler."""

import numpy as np

from bandits.core import Array, Decision, Interval, Policy, Problem, Range
from bandits.errors import DivergenceError, InputError
from bandits.models.base import Feedback, Model, Sampler, require
from bandits.models.scales import Axis
from bandits.policies.schedule import Schedule


class IntervalAxis(Axis):
    """The first part to be built, so that a problem with arms is refused for that reason and no other."""

    def __init__(self, problem: Problem, frame: Range) -> None:
        if not isinstance(problem.actions, Interval):
            raise InputError("It needs an interval of actions, and this problem has arms. Try nn_discrete.")
        super().__init__(problem, frame)


class ContinuousPolicy(Policy):
    """Each decision is the last state of its own chain, clipped to the interval. Its density is not known."""

    saved = ("rng", "schedule")

    def __init__(
        self, problem: Problem, rng: np.random.Generator, axis: Axis, sampler: Sampler, model: Model, schedule: Schedule
    ) -> None:
        self.rng, self.axis, self.sampler, self.schedule = rng, axis, sampler, schedule
        self.model = require(model, self, "objective")
        self.model.objective(np.zeros((1, problem.n_features)))  # A model that cannot serve says so now.

    @property
    def warming_up(self) -> bool:
        return self.schedule.warming_up

    def act(self, contexts: Array) -> Decision:
        if self.schedule.warming_up:
            return self.schedule.warmup.act(contexts)
        positions = self.sampler.sample(self.model.objective(contexts), len(contexts), self.rng)
        if not np.isfinite(positions).all():
            raise DivergenceError
        return Decision(self.axis.actions(positions))

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        self.schedule.observe(Feedback(contexts, actions, rewards))

    def frozen_for(self) -> int:
        return self.schedule.next_refit - self.schedule.seen
