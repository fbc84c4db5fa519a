"""What `regretlab paper` costs beyond its simulations, on all cores."""

import time
from pathlib import Path

import pandas as pd
from joblib import cpu_count

from bandits.errors import InputError
from experiments.benchmarks.findings import Bench, Findings, Target, Timing
from experiments.benchmarks.timing import REGRETLAB, launch
from experiments.compose import quoted
from experiments.store import Store

SEEDS = 2


def _twice(name: str, folder: Path, *arguments: str) -> Findings:
    command = *REGRETLAB, "paper", *arguments, f"results_dir={quoted(folder.resolve())}"
    started, first = time.time(), launch(*command, cwd=Path.cwd())
    store = Store(folder / "quick" if "--quick" in arguments else folder)
    fresh = [store.header(file) for file in store.files() if (store.folder / file).stat().st_mtime >= started]
    if not fresh:
        raise InputError(f"{folder} has all the papers' runs already, so there is nothing to time. Use another folder.")
    simulated = sum(header["metrics"]["cpu_seconds"] for header in fresh) / cpu_count()
    ours, again = Timing("ours", first.seconds), Timing("ours", launch(*command, cwd=Path.cwd()).seconds)
    memory = Timing("ours", first.worker_memory or first.memory)
    targets = [
        Target(name, ours, Timing(f"its simulations / {cpu_count()} workers", simulated), 1.15, at_most=True),
        Target(f"{name}, with nothing left to run", again, ours._replace(name="the first time"), 0.02, at_most=True),
        Target(f"{name}, a worker's peak memory", memory, Timing("1 GB", 1e3), 1, True, "MB"),
    ]
    method = f"`{' '.join(['regretlab paper', *arguments])}`, twice, by the clock, with tracking and the report."
    method += f" The first call computed {len(fresh):,} runs. Its simulations are counted in processor time."
    return Findings(method, targets)


def measure(bench: Bench) -> Findings:
    """The first paper is left out: at few seeds some of its cells would miss, and be rerun at many."""
    arguments = "--only", "satisficing", f"seeds.count={SEEDS}", *bench.size((), ("--quick",))
    findings = _twice(f"The second paper at {SEEDS} seeds", bench.scratch, *arguments)
    method = (
        f"{findings.method} At this size the fixed costs of starting and drawing stand out. The targets are for the"
        " full size, which `regretlab bench paper_full` measures."
    )
    rows = [(each.work, each.unit, each.ours.value, *each.baseline[:2], each.ratio) for each in findings.targets]
    table = pd.DataFrame(rows, columns=["Work", "Unit", "Ours", "Baseline", "Its value", "Ratio"])
    return Findings(method, tables={"Fixed costs": table})


def measure_in_full(bench: Bench) -> Findings:
    """In the real results folder, so that it also does the work of `make paper-tables`."""
    return _twice("make paper-tables", bench.results_dir, *bench.size((), ("--quick",)))
