"""Policies and simulations by name, without Hydra."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bandits.agent import Agent
from bandits.build import TARGET, build_env
from bandits.catalog import paper_of, paper_settings, read_config
from bandits.core import Arms, Environment, Interval, Problem, Source, Streams
from bandits.errors import BinaryRewardsError, InputError
from bandits.simulate import play

if TYPE_CHECKING:
    import pandas as pd

#: A built-in name, a YAML file, or a class.
Named = str | Path | type


def config_of(group: str, named: Named, settings: Mapping[str, Any], paper: str = "none") -> dict[str, Any]:
    base = {TARGET: named, "name": named.__name__} if isinstance(named, type) else read_config(group, named)
    if group == "policy":
        base |= paper_settings(paper, str(base["name"]))
    return base | {key: _plain(value) for key, value in settings.items()}


def _plain(value: Any) -> Any:
    """Settings are checked as strictly as YAML's, which has no tuples or NumPy numbers."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, tuple) else value


def _whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)


def make_policy(
    policy: Named,
    features: int | Sequence[Any],
    actions: int | Iterable[Any] | Arms | Interval,
    *,
    seed: int = 0,
    binary_rewards: bool | None = None,
    **settings: Any,
) -> Agent:
    """`features` and `actions` are counts or names; `actions` may also be an `Interval`.

    Rewards may be any numbers, unless you set `binary_rewards` or the policy needs them to be 0 or 1.
    """
    columns = list(features) if isinstance(features, Iterable) else None
    n_features = _whole("features", features if columns is None else len(columns), 1)
    space = actions if isinstance(actions, Arms | Interval) else Arms(actions)
    config, seed = config_of("policy", policy, settings), _whole("seed", seed, 0)
    try:
        return Agent(config, Problem(n_features, space, bool(binary_rewards)), seed, columns)
    except BinaryRewardsError:
        if binary_rewards is not None:
            raise
        return Agent(config, Problem(n_features, space, True), seed, columns)


def make_env(env: Named, **settings: Any) -> Source:
    built = build_env(config_of("env", env, settings))
    built.paper = "none" if isinstance(env, type) else paper_of(env)
    return built


def run(
    env: Named | Source,
    policy: Named,
    *,
    steps: int | None = None,
    seed: int = 0,
    feedback_delay: int = 0,
    **settings: Any,
) -> "pd.DataFrame":
    """One run, the same as the command line's, as a row for each step. `attrs` holds its final figures.

    `settings` are the policy's. For an environment with settings of its own, pass `make_env(...)`.
    """
    import pandas as pd

    source = env if isinstance(env, Source) else make_env(env)
    steps = source.default_steps if steps is None else _whole("steps", steps, 1)
    seed, delay = _whole("seed", seed, 0), _whole("feedback_delay", feedback_delay, 0)
    agent = Agent(config_of("policy", policy, settings, source.paper), source.problem, seed)
    outcome = play(source, agent.policy, steps, Streams(seed), delay)
    replay = outcome.series.pop("replay_reward", None)
    frame = pd.DataFrame(outcome.series, copy=False).rename_axis("step")
    if isinstance(source, Environment):
        frame["cumulative_regret"] = frame["regret"].cumsum()
        for column in ("action", "best_action"):
            frame[column] = agent.named(outcome.series[column])
    frame.attrs = outcome.metrics | ({} if replay is None else {"replay_rewards": replay.tolist()})
    return frame
