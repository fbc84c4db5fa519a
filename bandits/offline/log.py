"""Train a policy on the start of a log, and score it on the rest."""

import numpy as np

from bandits.core import Array, Interval, Outcome, Policy, Problem, Source, Streams
from bandits.errors import InputError
from bandits.models.base import Feedback
from bandits.models.ridge import Ridge
from bandits.models.scales import RewardScale
from bandits.offline.estimators import estimates
from bandits.offline.matching import BoxKernel, ExactMatch
from bandits.simulate import MAX_BLOCK, checked_actions, decide

REWARD_MODEL_RIDGE = 10.0
# The default bandwidth is this share of the interval times rows^(-1/3). That is narrower than would minimise the error,
# which keeps the smoothing's bias small beside the interval's width.
BANDWIDTH_FACTOR = 0.4


class Log(Source):
    """`history` is in the order it happened. Propensities are probabilities for arms, and densities on an interval."""

    def __init__(
        self,
        problem: Problem,
        history: Feedback,
        propensities: Array,
        train_fraction: float = 0.5,
        samples: int = 32,
        bandwidth: float | None = None,
        replay: bool = False,
    ) -> None:
        self.problem, self.history, self.propensities = problem, history, propensities
        self.train_fraction, self.samples, self.bandwidth, self.replay = train_fraction, samples, bandwidth, replay
        self.max_steps = len(propensities)
        self._split(self.max_steps)

    @property
    def default_steps(self) -> int:
        return len(self.propensities)

    def _split(self, steps: int) -> int:
        first = int(steps * self.train_fraction)
        if steps - first < 2:
            raise InputError(f"env.train_fraction={self.train_fraction} leaves fewer than 2 of {steps} rows to score.")
        return first

    def _rows(self, rows: slice | Array) -> Feedback:
        return Feedback(*(np.ascontiguousarray(each[rows]) for each in self.history))

    def evaluate(self, policy: Policy, steps: int, streams: Streams) -> Outcome:
        """Uses the first `steps` rows."""
        first, learnt = self._split(steps), 0
        while learnt < first:
            block = slice(learnt, min(learnt + max(policy.frozen_for(), 1), first))
            policy.update(*self._rows(block))
            learnt = block.stop

        actions = self.problem.actions
        match: BoxKernel | ExactMatch = ExactMatch(self.problem.n_arms)
        if isinstance(actions, Interval):
            usual = BANDWIDTH_FACTOR * (actions.high - actions.low) * (steps - first) ** (-1 / 3)
            match = BoxKernel(actions, self.bandwidth or usual)
        baseline, models = self._reward_models(steps)
        parts, exact = [], True
        for start in range(first, steps, MAX_BLOCK):
            rows = np.arange(start, min(start + MAX_BLOCK, steps))
            contexts, logged, rewards = self._rows(rows)
            choices, shares, known = self._choices(policy, contexts)
            exact &= known
            weights = (shares * match.density(choices, logged[:, None])).sum(axis=1) / self.propensities[rows]
            by_arm = baseline + np.where(rows[:, None] % 2, models[0].mean(contexts), models[1].mean(contexts))
            at_logged = by_arm[np.arange(len(rows)), actions.nearest(logged)]
            parts.append((weights, rewards, at_logged, (shares * match.average(choices, by_arm)).sum(axis=1)))
        weights, rewards, *predictions = map(np.concatenate, zip(*parts, strict=True))
        metrics = estimates(weights, rewards, *predictions) | {"probabilities": "exact" if exact else "sampled"}
        metrics["warming_up"] = policy.warming_up
        series = {"weight": weights, "reward": rewards}
        if self.replay:
            series["replay_reward"] = earned = self._replay(policy, np.arange(first, steps), match, streams("replay"))
            metrics |= {"replay_rows": len(earned), "replay_mean_reward": float(earned.mean()) if len(earned) else None}
        return Outcome(series, metrics)

    def _reward_models(self, steps: int) -> tuple[float, list[Ridge]]:
        """Ridges on the even rows and on the odd ones, so that no row is predicted by a model that saw it."""
        baseline, models = float(self.history.rewards[:steps].mean()), []
        for parity in (0, 1):
            contexts, actions, rewards = self._rows(slice(parity, steps, 2))
            models.append(Ridge(self.problem, RewardScale(self.problem, False), REWARD_MODEL_RIDGE, intercept=True))
            models[-1].learn(Feedback(contexts, actions, rewards - baseline), 1)
        return baseline, models

    def _act(self, policy: Policy, contexts: Array) -> Array:
        return checked_actions(self.problem, decide(policy, contexts).actions, len(contexts))

    def _choices(self, policy: Policy, contexts: Array) -> tuple[Array, Array, bool]:
        """Actions [B, M], the probability of each [B, M], and whether those are exact."""
        if (shares := policy.distribution(contexts)) is not None:
            return np.broadcast_to(self.problem.actions.grid, shares.shape), shares, True
        choices = np.column_stack([self._act(policy, contexts) for _ in range(self.samples)])
        return choices, np.full(choices.shape, 1 / self.samples), False

    def _replay(self, policy: Policy, rows: Array, match: BoxKernel | ExactMatch, rng: np.random.Generator) -> Array:
        """The policy goes on learning from the rows that rejection sampling accepts. Returns their rewards."""
        propensities = self.propensities[rows]
        bars = rng.random(len(rows)) * match.peak * propensities / propensities.min()
        rows, bars = rows[bars < match.peak], bars[bars < match.peak]
        earned, start = [np.empty(0)], 0
        while start < len(rows):
            frozen = min(max(policy.frozen_for(), 1), MAX_BLOCK)
            block = slice(start, start + min(frozen * self.problem.n_arms, MAX_BLOCK))
            contexts, logged, _ = self._rows(rows[block])
            hits = np.flatnonzero(bars[block] < match.density(self._act(policy, contexts), logged))[:frozen]
            if len(hits):
                accepted = self._rows(rows[block][hits])
                policy.update(*accepted)
                earned.append(accepted.rewards)
            # Once the policy has changed, what it said about the rest of the block no longer holds.
            start = start + hits[-1] + 1 if len(hits) == frozen else block.stop
        return np.concatenate(earned)
