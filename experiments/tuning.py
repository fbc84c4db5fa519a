"""Search a policy's settings with Optuna on tuning seeds, then score the winner on other seeds."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from bandits.errors import InputError, unknown
from bandits.files import write_atomically
from experiments import RunsFailedError
from experiments.compose import Job, Seeds, Sweep
from experiments.execute import execute
from experiments.plan import checked_setup, safe_name
from experiments.progress import say
from experiments.report.results import Results
from experiments.report.statistics import paired_difference
from experiments.report.summary import summary
from experiments.report.tables import number, span

#: Tuning seeds begin this far after the last seed that is scored.
SEED_GAP = 1_000_000
SCORING_SEEDS = 20


class Dimension:
    """One searched setting: LOW:HIGH, LOW:HIGH:log or A,B,C. Whole ends give whole values, if the setting's are."""

    def __init__(self, text: str, policy: dict[str, Any]) -> None:
        key, _, values = text.partition("=")
        self.name = key.removeprefix("policy.")
        known = [name for name, value in policy.items() if not isinstance(value, dict)]
        if self.name not in known:
            raise unknown("policy setting", self.name, sorted(set(known) - {"name", "_target_"}))
        self.is_range = ":" in values
        self.log = values.endswith(":log")
        try:
            (parsed,) = OverridesParser.create().parse_overrides([f"x={values.removesuffix(':log').replace(':', ',')}"])
            self.values: list[Any] = list(parsed.sweep_iterator()) if parsed.is_choice_sweep() else []
        except HydraException:
            self.values = []
        numbers = len(self.values) == 2 and all(type(value) in (int, float) for value in self.values)
        if not self.values or (self.is_range and not (numbers and self.values[0] < self.values[1])):
            raise InputError(f"--search {text}: expected LOW:HIGH, LOW:HIGH:log or A,B,C.")
        if self.log and self.values[0] <= 0:
            raise InputError(f"--search {text}: a log scale must start above 0.")
        self.whole = all(type(value) is int for value in self.values) and type(policy[self.name]) is not float

    def suggest(self, trial: Any) -> Any:
        if not self.is_range:
            return self.values[trial.suggest_categorical(self.name, range(len(self.values)))]
        if self.whole:
            return trial.suggest_int(self.name, *self.values, log=self.log)
        return trial.suggest_float(self.name, *self.values, log=self.log)


def _with(job: Job, policy: dict[str, Any]) -> Job:
    return job.model_copy(update={"policy": job.policy | policy})


def search(job: Job, dimensions: list[Dimension], trials: int) -> dict[str, Any]:
    """The best settings on the job's seeds. The sampler is seeded, so a rerun retraces its path from stored runs."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=job.seed % 2**32))
    best, lowest = None, float("inf")
    for count in range(1, trials + 1):
        trial = study.ask()
        settings = {dimension.name: dimension.suggest(trial) for dimension in dimensions}
        execution = execute([_with(job, settings)], quiet=True)
        # Settings that diverge are bad settings, and the search goes on.
        regret = float("inf") if execution.failures else fmean(h["metrics"]["regret"] for h in execution.finished)
        study.tell(trial, regret)
        shown = " ".join(f"{key}={number(value) if type(value) is float else value}" for key, value in settings.items())
        say(f"Trial {count}/{trials}: {shown}: {'failed' if execution.failures else f'regret {number(regret)}'}")
        if regret < lowest:
            best, lowest = settings, regret
    if best is None:
        raise RunsFailedError(f"Every trial failed. Tracebacks: {Path(job.results_dir) / 'failures'}")
    return best


def tune_and_score(sweep: Sweep, searches: list[str], trials: int, tuning_seeds: int) -> None:
    if not find_spec("optuna"):
        raise InputError("Tuning needs Optuna: install regretlab with its [tune] extra.")
    if len(sweep.jobs) > 1 or trials < 1 or tuning_seeds < 1:
        raise InputError("Tuning takes one env and one policy, at least one trial and at least one tuning seed.")
    job = sweep.jobs[0]
    if not any(re.match(r"seeds[.=]", override) for override in sweep.overrides):
        job.seeds.count = SCORING_SEEDS
    dimensions = [Dimension(text, job.policy) for text in searches]
    if not checked_setup(job).has_regret:
        raise InputError("Tuning needs regret, which a log does not give.")
    for dimension in dimensions:
        for value in dimension.values:
            checked_setup(_with(job, {dimension.name: value}))

    # Trials have a folder of their own, so that no report mixes the seeds that chose with the seeds that judge.
    folder, first = Path(job.results_dir).expanduser(), job.seed + job.seeds.count + SEED_GAP
    tuning = job.model_copy(deep=True, update={"seed": first, "seeds": Seeds(count=tuning_seeds)})
    tuning.results_dir, tuning.tracking.enabled = str(folder / "tuning"), False
    best = search(tuning, dimensions, trials)

    name = _free_name(folder / "tuned" / "policy", safe_name(f"{job.policy['name']}_tuned"), job.policy | best)
    path = folder / "tuned" / "policy" / f"{name}.yaml"
    comment = (
        f"# Tuned on {safe_name(job.env['name'])}: {trials} trials, seeds {first} to {first + tuning_seeds - 1}.\n"
    )
    write_atomically(path, (comment + yaml.safe_dump(_nameless(job.policy | best), sort_keys=False)).encode())

    execution = execute([job, _with(job, best | {"name": name})])
    execution.raise_failures()
    results = Results(execution.store, execution.finished)
    gain = paired_difference(*(group.metric("regret") for group in results.groups))
    print(f"\nScored on seeds {job.seed} to {job.seed + job.seeds.count - 1}, which the search never saw:")
    print(f"{summary(results)}\n\nBest settings: {best}")
    print(f"Regret saved: {number(gain.mean)} (95% interval: {span(gain.low, gain.high) or 'none for one seed'})")
    folders = [path.parents[1], *(each for each in sweep.config_dirs if each != Path.cwd())]
    problem = [each for each in sweep.overrides if re.match(r"[+~]*(env\b|steps=|feedback_delay=)", each)]
    use = ["regretlab", "run", *(f"--config-dir={each}" for each in folders), *problem, f"policy={name}"]
    print(f"Written to {path}\nUse it: {shlex.join(use)}")


def _nameless(policy: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in policy.items() if key != "name"}


def _free_name(folder: Path, stem: str, policy: dict[str, Any]) -> str:
    """An earlier search's winner is never overwritten."""
    name, count = stem, 1
    while (path := folder / f"{name}.yaml").exists() and yaml.safe_load(path.read_bytes()) != _nameless(policy):
        count += 1
        name = f"{stem}_{count}"
    return name
