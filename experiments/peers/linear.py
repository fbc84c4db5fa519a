"""LinUCB in three other libraries, with one ridge regression an arm and no intercept."""

import numpy as np
from coba.learners import LinUCBLearner
from contextualbandits.online import LinUCB
from mabwiser.mab import MAB, LearningPolicy

from bandits.core import Array, Decision, Policy


class MabWiserLinUCB(Policy):
    """It cannot predict before its first fit, when all arms would tie."""

    def __init__(self, n_arms: int, alpha: float, seed: int) -> None:
        self.bandit = MAB(list(range(n_arms)), LearningPolicy.LinUCB(alpha=alpha, l2_lambda=1.0), seed=seed)
        self.rng, self.fitted = np.random.default_rng(seed), False

    def act(self, contexts: Array) -> Decision:
        if not self.fitted:
            return Decision(self.rng.choice(self.bandit.arms, len(contexts)))
        return Decision(np.atleast_1d(self.bandit.predict(contexts)))

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        self.bandit.partial_fit(actions, rewards, contexts)
        self.fitted = True


class ContextualBanditsLinUCB(Policy):
    def __init__(self, n_arms: int, alpha: float, seed: int, method: str) -> None:
        rng = np.random.default_rng(seed)
        self.bandit = LinUCB(n_arms, alpha, fit_intercept=False, method=method, random_state=rng)

    def act(self, contexts: Array) -> Decision:
        return Decision(self.bandit.predict(contexts))

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        self.bandit.partial_fit(contexts, actions, rewards)


class CobaLinUCB(Policy):
    """One context at a time. Arms are one-hot, as in coba's own environments."""

    def __init__(self, n_arms: int, alpha: float, seed: int) -> None:
        self.learner = LinUCBLearner(alpha, ["ax"], seed)
        self.arms = list(map(tuple, np.eye(n_arms, dtype=int).tolist()))

    def act(self, contexts: Array) -> Decision:
        arm, self.probability = self.learner.predict(contexts[0].tolist(), self.arms)
        return Decision(np.array([arm.index(1)]))

    def update(self, contexts: Array, actions: Array, rewards: Array) -> None:
        self.learner.learn(contexts[0].tolist(), self.arms[actions[0]], float(rewards[0]), self.probability)
