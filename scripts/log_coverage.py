"""How often do the 95% intervals hold the true value, on logs simulated from our environments?

python scripts/log_coverage.py [LOGS]
"""

import sys
from typing import Any

import numpy as np

import bandits
from bandits.core import Streams
from bandits.models.base import Feedback
from bandits.offline.log import Log

ESTIMATORS = "ips", "snips", "dr"
#: Arms with exact probabilities, arms with sampled ones, and continuous actions.
CASES: list[tuple[str, str, dict[str, Any]]] = [
    ("artificial", "linucb", {"rewards": "bernoulli"}),
    ("shuttle", "lints", {}),
    ("linear_static", "linucb", {}),
]


def covered(env_name: str, policy_name: str, settings: dict[str, Any], seed: int, rows: int = 4_000) -> list[bool]:
    """The logger is uneven, and ignores contexts. The truth is the trained policy's mean reward on the scored rows."""
    env: Any = bandits.make_env(env_name, **settings)
    rng, space = Streams(seed)("log"), env.problem.actions
    contexts = env.reset(rows, rng)
    if isinstance(space, bandits.Arms):
        shares = np.linspace(1, 3, len(space.grid)) / (2 * len(space.grid))
        actions = rng.choice(space.grid, rows, p=shares)
        propensities = shares[actions]
    else:
        place = np.sqrt(0.25 + 2 * rng.random(rows)) - 0.5  # Its density rises from 0.5 to 1.5.
        actions, propensities = space.low + (space.high - space.low) * place, (0.5 + place) / (space.high - space.low)
    history = Feedback(contexts, actions, env.pay(slice(0, rows), actions, rng.random(rows)))
    policy = bandits.make_policy(policy_name, env.problem.n_features, space, seed=seed, binary_rewards=True).policy
    metrics = Log(env.problem, history, propensities, samples=8).evaluate(policy, rows, Streams(seed)).metrics
    scored = slice(rows // 2, rows)
    truth = np.mean([env.expected(scored, policy.act(contexts[scored]).actions) for _ in range(4)])
    return [metrics[f"{name}_low"] <= truth <= metrics[f"{name}_high"] for name in ESTIMATORS]


if __name__ == "__main__":
    logs = int(sys.argv[1]) if sys.argv[1:] else 500
    for case in CASES:
        rates = np.mean([covered(*case, seed) for seed in range(logs)], axis=0)
        print(*case[:2], *(f"{name} {rate:.1%}" for name, rate in zip(ESTIMATORS, rates, strict=True)))
