"""Every policy through the library: a decision's latency, an update's cost, and saving and loading."""

import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bandits
from bandits.agent import Agent
from bandits.catalog import read_config
from experiments.benchmarks.findings import SEED, Bench, Findings
from experiments.benchmarks.timing import best_of, capped
from experiments.leaderboard.entrants import REFERENCE, built_in

#: Features and arms. Latency, saving and loading are given for the first.
SIZES = (20, 10), (2, 2), (10, 200), (100, 50), (1_000, 2), (1_000, 200)
INTERVAL = bandits.Interval(0, 1)
HISTORY, MOST_STEPS, SECONDS = 300, 1_000, 0.15
METHOD = f"""Each policy has its own defaults, but for a warm-up cut short and one restart of `ebm`. It first learns
from {HISTORY} random rows, so a network's batch has not reached 1,024. It then acts on one context and learns from one
reward at a time, for {MOST_STEPS:,} steps or about {SECONDS} s, in whole refit intervals. Times are by the clock. A
policy that needs an interval of actions gets one in place of the arms, and `{REFERENCE}` is timed on both. Its models
are still small at this length: [long runs](scaling.md) have its cost later on. The 99th percentile of fewer than 100
decisions is close to their maximum."""


def _prepared(
    name: str, features: int, arms: int | bandits.Interval, rng: np.random.Generator, limits: dict[str, int]
) -> Agent:
    settings: dict[str, Any] = capped(read_config("policy", name), **limits) | {"binary_rewards": True}
    try:
        agent = bandits.make_policy(name, features, arms, **settings)
    except bandits.InputError:
        agent = bandits.make_policy(name, features, INTERVAL, **settings)
    actions = rng.choice(agent.problem.actions.grid, HISTORY)
    agent.update(rng.normal(size=(HISTORY, features)), actions, rng.integers(2, size=HISTORY))
    return agent


def _step_times(agent: Agent, rng: np.random.Generator, seconds: float) -> tuple[list[float], list[float]]:
    """The microseconds of each decision and of each update. Slow decisions stop early, and their last is replayed."""
    acts, updates, started = list[float](), list[float](), time.perf_counter()
    for step, context in enumerate(rng.normal(size=(MOST_STEPS, agent.problem.n_features))):
        reward, before = float(rng.integers(2)), time.perf_counter()
        late = step >= 10 and before - started > seconds
        if late and step % (agent.config.get("refit_every") or 1) == 0:
            break
        if not late:
            actions = agent.act(context).actions
            acts.append(1e6 * (time.perf_counter() - before))
        before = time.perf_counter()
        agent.update(context, actions, reward)
        updates.append(1e6 * (time.perf_counter() - before))
    return acts, updates


def _saving(agent: Agent, path: Path) -> dict[str, float]:
    return {
        "Save, ms": 1e3 * best_of(2, lambda: agent.save(path))[0],
        "Load, ms": 1e3 * best_of(2, lambda: bandits.load_policy(path))[0],
        "File, kB": path.stat().st_size / 1e3,
    }


def measure(bench: Bench) -> Findings:
    limits = {"warmup_steps": HISTORY, "initial_pulls": 0, "min_restarts": 1, "max_restarts": 1}
    limits |= bench.size({}, {"epochs": 1, "train_steps": 1, "sgld_steps": 2})
    details, grid = [], []
    for name, on_interval in sorted([(REFERENCE, True), *((name, False) for name in built_in())]):
        label = name + ", on an interval" * on_interval
        row: dict[str, Any] = {"Policy": label}
        for features, arms in bench.size(SIZES, SIZES[:1]):
            rng = np.random.default_rng(SEED)
            agent = _prepared(name, features, INTERVAL if on_interval else arms, rng, limits)
            acts, updates = _step_times(agent, rng, bench.size(SECONDS, 0))
            row[f"{features:,} features, {arms} arms"] = np.mean(acts) + np.mean(updates)
            if (features, arms) == SIZES[0]:
                cells = {"Policy": label, "Decisions": len(acts), "Median, µs": np.median(acts)}
                cells |= {"99th percentile, µs": np.percentile(acts, 99), "Mean update, µs": np.mean(updates)}
                details.append(cells | _saving(agent, bench.scratch / "policy.npz"))
        grid.append(row)
    tables = {f"One decision, at {SIZES[0][0]} features and {SIZES[0][1]} arms": details, "A step, in µs": grid}
    return Findings(METHOD, [], {title: pd.DataFrame(rows) for title, rows in tables.items()})
