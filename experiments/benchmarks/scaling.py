"""How a run's time grows with its steps."""

from itertools import pairwise

import pandas as pd

import bandits
from bandits.catalog import read_config
from experiments.benchmarks.findings import Bench, Findings, Target, Timing
from experiments.benchmarks.timing import capped, whole_run
from experiments.leaderboard.entrants import REFERENCE, built_in

INTERVAL, ARMS = "circle_static", "artificial"
LIMITS = {"batch_size": 32, "train_steps": 1, "burn_in": 5, "sgld_steps": 5, "min_restarts": 1, "max_restarts": 1}
# With fewer epochs alone, `ebm` would go on refitting on all history for hundreds of refits, and not for a few.
LIMITS |= {"epochs": 1, "lr_decay_every": 1}
#: These also run a million steps.
LONGEST = REFERENCE, "uniform", "linucb", "reglinrs", "nn_discrete", "nn_hmc", "ebm"
#: A run shorter than this many seconds is timed three times.
BRIEF = 0.5
#: A policy whose 10,000 steps take longer than this goes no further, unless it is the default policy.
PATIENCE = 1.5
METHOD = f"""Seconds for one `bandits.run`, with each policy's own defaults, which do not refit on all history.
`{REFERENCE}` has one model for an interval and another for arms, so it runs on both. The others' training and sampling
are capped ({", ".join(f"{key} {value}" for key, value in LIMITS.items())}), which saves time and lets a cost that grows
stand out. Growth is the largest ratio of a time to the one before, from 10,000 steps up. A run under {BRIEF} s
keeps the best of three timings. For their cost, runs of a million steps are limited to {", ".join(LONGEST)}.
A policy that takes over {PATIENCE} s for 10,000 steps is not run further, `{REFERENCE}`
excepted, so its growth is empty and counts towards no target. Nothing is extrapolated."""


def _seconds(name: str, env_name: str, lengths: list[int]) -> dict[int, float]:
    env, settings = bandits.make_env(env_name), capped(read_config("policy", name), **LIMITS)
    env.paper, seconds = "none", dict[int, float]()
    for steps in lengths if name in LONGEST else lengths[:-1]:
        if name == REFERENCE or seconds.get(lengths[1], 0) <= PATIENCE:
            seconds[steps] = whole_run(env, name, steps, **settings).value
            if seconds[steps] < BRIEF:
                seconds[steps] = min(seconds[steps], whole_run(env, name, steps, repeats=2, **settings).value)
    return seconds


def _worst(targets: list[Target]) -> Target:
    return max(targets, key=lambda each: each.ratio)


def measure(bench: Bench) -> Findings:
    lengths = bench.size([1_000, 10_000, 100_000, 1_000_000], [3, 30, 300, 3_000])
    others = bench.size([name for name in built_in() if name != REFERENCE], ["linucb", "neural_rs"])
    rows, own, rest = [], list[Target](), list[Target]()
    for name, env in [(REFERENCE, ARMS), *((name, INTERVAL) for name in (REFERENCE, *others))]:
        seconds = _seconds(name, env, lengths)
        growths = [
            Target(
                f"{name} on {env}, {more:,} steps",
                Timing("ours", seconds[more]),
                Timing(f"{fewer:,} steps", seconds[fewer]),
                12,
                at_most=True,
            )
            for fewer, more in pairwise(list(seconds)[1:])
        ]
        row: dict[str, object] = {"Policy": name, "Environment": env}
        rows.append(row | {f"{steps:,} steps": seconds.get(steps, float("nan")) for steps in lengths})
        if growths:
            (own if name == REFERENCE else rest).append(worst := _worst(growths))
            rows[-1]["Growth"] = worst.ratio
    scopes = {f"the worse of {REFERENCE}'s two": own, f"the worst of {len(rest)} other policies of {len(others)}": rest}
    worsts = {scope: _worst(targets) for scope, targets in scopes.items()}
    targets = [each._replace(work=f"Ten times the steps, {scope} ({each.work})") for scope, each in worsts.items()]
    return Findings(METHOD, targets, {"Seconds a run": pd.DataFrame(rows)})
