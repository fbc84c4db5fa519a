"""Short names that tell setups apart: each is named by what sets it off from its namesakes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from experiments.compose import flattened
from experiments.fingerprint import digest

Settings = dict[str, Any]


class Label(NamedTuple):
    #: Equal only for runs on the same problem, which are the only ones that can be compared.
    env: str
    policy: str


def settings(setup: Mapping[str, Any]) -> Settings:
    """The flat config, without the two names."""
    return {key: value for key, value in flattened(setup["config"]).items() if key not in ("env.name", "policy.name")}


def varying(group: list[Settings]) -> list[str]:
    """The keys whose values are not all the same."""
    keys = dict.fromkeys(key for each in group for key in each)
    return [key for key in keys if any(each.get(key) != group[0].get(key) for each in group)]


def labels(setups: Mapping[str, Mapping[str, Any]]) -> dict[str, Label]:
    """For each setup, given by its key as a mapping with `config`, `code`, `env_code` and `data`."""
    env_names = {key: setup["config"]["env"]["name"] for key, setup in setups.items()}
    traits = {key: _traits(setup) for key, setup in setups.items()}
    envs = _told_apart(env_names, env_names, {key: each[0] for key, each in traits.items()})
    names = {key: setup["config"]["policy"]["name"] for key, setup in setups.items()}
    families = {key: (envs[key], names[key]) for key in setups}
    policies = _told_apart(names, families, {key: each[1] for key, each in traits.items()})
    return {key: Label(envs[key], policies[key]) for key in setups}


@dataclass(frozen=True)
class _File:
    """Two files are the same if their contents are, whatever their names."""

    contents: str
    name: str = field(compare=False)

    def __str__(self) -> str:
        return f"{self.name}@{self.contents[:6]}"


def _traits(setup: Mapping[str, Any]) -> tuple[Settings, Settings]:
    """What defines the problem, and what defines the policy."""
    flat = settings(setup)
    for key, contents in setup["data"].items():
        flat[key] = _File(contents, Path(flat.get(key, key)).name)
    problem = {key: value for key, value in flat.items() if not key.startswith("policy.")}
    policy = {key: value for key, value in flat.items() if key.startswith("policy.")}
    return problem | {"code": setup["env_code"][:6]}, policy | {"code": digest(setup["code"])[:6]}


def _told_apart(names: dict[str, str], families: Mapping[str, Any], traits: dict[str, Settings]) -> dict[str, str]:
    members = defaultdict(list)
    for key, family in families.items():
        members[family].append(key)
    result = {}
    for keys in members.values():
        shown = varying([traits[key] for key in keys])
        for key in keys:
            parts = [f"{name.removeprefix('env.').removeprefix('policy.')}={traits[key].get(name)}" for name in shown]
            result[key] = " ".join([names[key], *parts])
    return result
