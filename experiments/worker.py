"""Compute one run. Nothing here writes to disk, so a worker may be on another machine."""

import functools
import os
import platform
import signal
import sys
import threading
import time
import traceback
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from bandits.build import build_env, build_policy
from bandits.core import Arms, Array, Streams
from bandits.errors import InputError
from bandits.simulate import play
from experiments.fingerprint import source_digests
from experiments.plan import Run, code_roots, data_digests
from experiments.store import Header, pack

CURVE_POINTS = 100


class Finished(NamedTuple):
    file: str
    header: Header
    content: bytes


class Failed(NamedTuple):
    file: str
    reason: str
    traceback: str


def follow_parent(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def attempt(run: Run, local_config: dict[str, Any] | None = None) -> Finished | Failed:
    """`local_config` is the run's config with this machine's paths, where they differ."""
    try:
        return _compute(run, local_config or run.setup.config)
    except (Exception, SystemExit) as error:
        return Failed(run.file, f"{type(error).__name__}: {error}", traceback.format_exc())


def _compute(run: Run, config: dict[str, Any]) -> Finished:
    setup = run.setup
    env = build_env(config["env"])
    policy = build_policy(config["policy"], env.problem, run.seed)
    if source_digests(code_roots(config)) != setup.code or data_digests(config, env) != setup.data:
        raise InputError("this worker's source or data is not what the sweep was planned with")
    with _thread_pools(len(sys.modules)).limit(limits=1):
        started, cpu_started = time.perf_counter(), time.thread_time()
        outcome = play(env, policy, config["steps"], Streams(run.seed), config["feedback_delay"])
        seconds = {"seconds": time.perf_counter() - started, "cpu_seconds": time.thread_time() - cpu_started}
    header = {
        "setup": setup.key,
        "seed": run.seed,
        "config": setup.config,
        "code": setup.code,
        "env_code": setup.env_code,
        "data": setup.data,
        "arms": [str(name) for name in env.problem.actions.values] if isinstance(env.problem.actions, Arms) else None,
        "metrics": outcome.metrics | seconds,
        "curve": _curve(outcome.series),
        "versions": _versions(),
        "finished": time.time(),
    }
    return Finished(run.file, header, pack(header, outcome.series))


def _curve(series: dict[str, Array]) -> dict[str, Any] | None:
    """Cumulative regret or, for a log's replay, the mean reward so far: enough for a report to skip the arrays."""
    name = "regret" if "regret" in series else "replay_reward"
    if not len(values := series.get(name, ())):
        return None
    steps = np.unique(np.linspace(0, len(values), CURVE_POINTS + 1)[1:].round().clip(1).astype(int))
    totals = np.cumsum(values)[steps - 1]
    return {"name": name, "steps": steps.tolist(), "values": (totals if name == "regret" else totals / steps).tolist()}


@functools.cache
def _thread_pools(modules_loaded: int) -> ThreadpoolController:
    """Finding the pools takes milliseconds, so it is done again only after an import, which may bring another."""
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(1)
    return ThreadpoolController()


@functools.cache
def _versions() -> dict[str, str]:
    packages = ("regretlab", "numpy", "scipy", "numba", "torch")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}
