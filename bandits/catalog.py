"""Named policies and environments, read from the same YAML files that the command line uses."""

import re
from pathlib import Path
from typing import Any

import yaml

from bandits.errors import InputError, unknown

_PACKAGE = Path(__file__).parent
#: Inside the package once it is installed, and beside it in a checkout.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
_PAPER = "override /paper@_global_.paper"


class _Loader(yaml.CSafeLoader):
    """Reads 1e-3 as a number, as Hydra does."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+0123456789."))


def names(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def _path(group: str, name: str | Path) -> Path:
    if Path(name).suffix == ".yaml":
        return Path(name)
    if name not in names(group):
        raise unknown(group, name, names(group))
    return CONF / group / f"{name}.yaml"


def read_config(group: str, name: str | Path) -> dict[str, Any]:
    """The settings of a built-in name, or of a YAML file."""
    path = _path(group, name)
    return {"name": path.stem} | {key: value for key, value in _read(path, CONF / group).items() if key != _PAPER}


def paper_of(env: str | Path) -> str:
    """The paper that an environment's defaults list selects."""
    return _read(_path("env", env), CONF / "env").get(_PAPER, "none")


def paper_settings(paper: str, policy: str) -> dict[str, Any]:
    """What a paper sets differently from a policy's defaults."""
    if paper not in names("paper"):
        raise unknown("paper", paper, names("paper"))
    path = CONF / "tuned" / paper / f"{policy}.yaml"
    return _read(path, path.parent) if path.exists() else {}


def _read(path: Path, built_in: Path) -> dict[str, Any]:
    try:
        own = yaml.load(path.read_bytes(), _Loader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    merged: dict[str, Any] = {}
    for parent in own.pop("defaults", []):
        if isinstance(parent, dict):
            merged |= {key: value for key, value in parent.items() if key == _PAPER}
        elif parent != "_self_":
            folder = CONF if parent.startswith("/") else path.parent
            relative = f"{parent.lstrip('/')}.yaml"
            merged |= _read((folder if (folder / relative).exists() else built_in) / relative, built_in)
    return merged | own
