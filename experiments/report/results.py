"""A set of finished runs, grouped so that only like is pooled with like."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bandits.core import Array
from bandits.errors import InputError
from experiments.fingerprint import digest
from experiments.labels import Label, labels, settings
from experiments.store import DamagedFileError, Header, Store

FIRST_COLUMNS = ["env", "policy", "seed", "steps", "regret", "stochastic_regret", "seconds"]


@dataclass
class Group:
    """One setup's runs, in the order of their seeds."""

    label: Label
    headers: list[Header]

    @property
    def config(self) -> dict[str, Any]:
        return self.headers[0]["config"]

    @property
    def policy(self) -> str:
        return self.config["policy"]["name"]

    @property
    def logged(self) -> bool:
        """A log gives estimates of reward, and no regret."""
        return "regret" not in self.headers[0]["metrics"]

    def metric(self, name: str) -> "pd.Series[float]":
        """Indexed by seed, so that a difference of two is paired."""
        return pd.Series({header["seed"]: header["metrics"].get(name) for header in self.headers}, dtype=float)

    def curves(self) -> tuple[Array, Array]:
        """Steps [P], and each run's values [runs, P]. Replays differ in length, and are cut to the shortest."""
        curves = [header["curve"] for header in self.headers if header["curve"]]
        if not curves:
            return np.empty(0), np.empty((0, 0))
        steps = np.array(min((curve["steps"] for curve in curves), key=max))
        return steps, np.array([np.interp(steps, curve["steps"], curve["values"]) for curve in curves])


def _missing(store: Store, headers: list[Header]) -> set[str]:
    """Planned files that are absent, unless the same run has been made since with mended code or data."""
    present, configs = {header["file"] for header in headers}, {header["setup"]: header["config"] for header in headers}
    digests = {setup: digest(config) for setup, config in configs.items()}
    by_age = sorted(headers, key=lambda header: header["finished"])
    latest = {(digests[header["setup"]], f"seed{header['seed']}"): header["finished"] for header in by_age}
    return {
        file
        for sweep in store.sweeps()
        for file, config in sweep.files.items()
        if file not in present and latest.get((config, file.rpartition("/")[2].partition("-")[0]), 0) < sweep.started
    }


def ranked(groups: list[Group]) -> list[Group]:
    """Best first. Seeds differ in difficulty, so a group that lacks some is judged on those that it has."""
    costs = [-group.metric("dr") if group.logged else group.metric("regret") for group in groups]
    fullest = min(costs, key=lambda cost: (-len(cost), cost.mean()))
    gaps = [np.nan_to_num((cost - fullest).mean(), nan=cost.mean() - fullest.mean()) for cost in costs]
    return [groups[index] for index in np.argsort(gaps, kind="stable")]


class Results:
    def __init__(self, store: Store, headers: list[Header], notes: list[str] | None = None) -> None:
        self.store, self.headers = store, headers
        by_setup = defaultdict(list)
        for header in headers:
            by_setup[header["setup"]].append(header)
        self.labels = labels({key: runs[0] for key, runs in by_setup.items()})
        self.groups = [
            Group(self.labels[key], sorted(runs, key=lambda header: header["seed"])) for key, runs in by_setup.items()
        ]
        self.notes = (notes or []) + self._code_notes()

    @classmethod
    def read(cls, store: Store) -> "Results":
        """Every run in a folder, with notes on those that are damaged or missing."""
        headers, damaged = [], []
        for file in store.files():
            try:
                headers.append(store.header(file))
            except DamagedFileError:
                damaged.append(file)
        if not headers:
            raise InputError(f"All run files in {store.folder} are damaged. Running their sweep again replaces them.")
        missing = sorted(_missing(store, headers) - set(damaged))
        notes = [
            f"{len(files):,} {what}: {', '.join(files[:5])}{', ...' if len(files) > 5 else ''}"
            for files, what in ((damaged, "run files are damaged, and left out"), (missing, "planned runs are missing"))
            if files
        ]
        return cls(store, headers, notes)

    def _code_notes(self) -> list[str]:
        versions = defaultdict(set)
        for group in self.groups:
            for module, version in group.headers[0]["code"].items():
                versions[module].add(version)
        changed = [module for module, digests in versions.items() if len(digests) > 1]
        note = f"These runs come from different code, and are not pooled: {', '.join(changed)} changed."
        return [note] if changed else []

    @cached_property
    def by_env(self) -> dict[str, list[Group]]:
        """The groups that can be compared, best first."""
        result = defaultdict(list)
        for group in self.groups:
            result[group.label.env].append(group)
        return {env: ranked(groups) for env, groups in result.items()}

    def varying_settings(self) -> list[str]:
        """Those that take two values among the runs that have them."""
        values = defaultdict(set)
        for group in self.groups:
            for key, value in settings(group.headers[0]).items():
                values[key].add(repr(value))
        return [key for key, seen in values.items() if len(seen) > 1 and key != "steps" and "_target_" not in key]

    def table(self) -> pd.DataFrame:
        """A row for each run."""
        shown, rows = self.varying_settings(), []
        for group in self.groups:
            flat = settings(group.headers[0])
            common = {"env": group.config["env"]["name"], "policy": group.policy, "steps": flat["steps"]}
            varied = {key: str(flat[key]) if isinstance(flat[key], list) else flat[key] for key in shown if key in flat}
            place = {"env_label": group.label.env, "policy_label": group.label.policy}
            for header in group.headers:
                rows.append(
                    common | {"seed": header["seed"]} | header["metrics"] | varied | place | {"file": header["file"]}
                )
        table = pd.DataFrame(rows)
        last = [*shown, "env_label", "policy_label", "file"]
        return table.reindex(columns=[*FIRST_COLUMNS, *(c for c in table if c not in (*FIRST_COLUMNS, *last)), *last])
