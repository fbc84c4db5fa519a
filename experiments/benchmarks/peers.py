"""Our linear policies against other libraries'."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import bandits
from bandits.api import config_of
from bandits.build import build_policy
from bandits.core import Streams
from bandits.simulate import simulate
from experiments.benchmarks.findings import SEED, Bench, Findings, Target, Timing
from experiments.benchmarks.timing import timed, whole_run
from experiments.peers import CONFIGS
from experiments.peers.linear import CobaLinUCB, ContextualBanditsLinUCB, MabWiserLinUCB
from experiments.peers.reglinrs import SklearnRegLinRS

ALPHA = 1.0
METHOD = f"""One loop drives every library on the same rows of Shuttle, ours through the public `act` and `update`.
The libraries take turns, and each keeps its best of three timings (of two, at every step). LinUCB has alpha {ALPHA:g},
ridge 1 and no intercept; its regret varies with how ties are broken. SquareCB has a linear model with an intercept and
gamma 10 sqrt(t): ours is fitted exactly, and Vowpal Wabbit's by its online gradient steps, from text examples. Our
whole RegLinRS run, the best of three, is set against the time that one run of a plain RegLinRS spends inside
scikit-learn. Both pull the arms in the same order at the start."""
Makers = dict[str, Callable[[], Any]]


def _race(env: Any, steps: int, block: int, repeats: int, makers: Makers) -> list[Timing]:
    contexts = env.reset(steps, Streams(SEED)("contexts"))
    payoffs, rows, timings = env.payoffs.astype(float), np.arange(block), []

    def play(policy: Any) -> float:
        earned = 0.0
        for start in range(0, steps, block):
            seen = contexts[start : start + block]
            actions = policy.act(seen).actions
            rewards = payoffs[start + rows, actions]
            policy.update(seen, actions, rewards)
            earned += sum(rewards.tolist())
        return payoffs.max(axis=1).sum() - earned

    for _ in range(repeats):
        timings += [Timing(name, *timed(partial(play, make()))) for name, make in makers.items()]
    return [min(each for each in timings if each.name == name) for name in makers]


def _neighbours(steps: int) -> list[Timing]:
    env: Any = bandits.make_env("artificial")
    config = config_of("policy", "reglinrs", {}, env.paper)
    opening = bandits.run(env, "reglinrs", steps=config["initial_pulls"] * env.problem.n_arms, seed=SEED)["action"]
    plain = SklearnRegLinRS(env.problem, config, opening.to_numpy())
    regret = simulate(env, plain, steps, Streams(SEED)).metrics["regret"]
    ours = whole_run(env, "reglinrs", steps, repeats=3)._replace(name="ours")
    return [ours, Timing("scikit-learn's brute-force neighbours", plain.search_seconds, regret)]


def measure(bench: Bench) -> Findings:
    env, steps = bandits.make_env("shuttle"), bench.size(10_000, 200)
    n_arms = env.problem.n_arms
    ours = partial(bandits.make_policy, features=env.problem.n_features, actions=n_arms, seed=SEED, binary_rewards=True)
    linucb = partial(ours, "linucb", alpha=ALPHA, intercept=False)
    others: Makers = {
        "MABWiser": partial(MabWiserLinUCB, n_arms, ALPHA, SEED),
        "contextualbandits": partial(ContextualBanditsLinUCB, n_arms, ALPHA, SEED, "sm"),
    }
    batched: Makers = {"ours": partial(linucb, refit_every=20), **others}
    batched["contextualbandits, Cholesky"] = partial(ContextualBanditsLinUCB, n_arms, ALPHA, SEED, "chol")
    stepwise: Makers = {"ours": linucb, **others, "coba": partial(CobaLinUCB, n_arms, ALPHA, SEED)}
    vowpal = partial(build_policy, config_of("policy", CONFIGS / "vw_squarecb.yaml", {}), env.problem, SEED)
    squarecb: Makers = {"ours": partial(ours, "squarecb", gamma_scale=10.0, gamma_exponent=0.5)}
    squarecb["Vowpal Wabbit"] = vowpal
    races = {
        ("LinUCB on shuttle, refit every 20 steps", 4): _race(env, steps, 20, 3, batched),
        ("LinUCB on shuttle, refit every step", 10): _race(env, steps, 1, 2, stepwise),
        ("SquareCB on shuttle", 2): _race(env, steps, 1, 2, squarecb),
        ("RegLinRS on artificial", 30): _neighbours(steps),
    }
    targets = [
        Target(work, mine, min(rest, key=lambda timing: timing.value), goal)
        for (work, goal), (mine, *rest) in races.items()
    ]
    rows = [(work, *timing) for (work, _), timings in races.items() for timing in timings]
    table = pd.DataFrame(rows, columns=["Work", "Library", "Seconds", "Regret"])
    return Findings(METHOD, targets, {f"Every library, {steps:,} steps": table})
