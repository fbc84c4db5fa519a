"""Contextual bandits: environments, policies, and the loop between them. Start with `make_policy` or `run`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bandits.core import Arms, Decision, Environment, Interval, Policy, Problem
from bandits.errors import BinaryRewardsError, DivergenceError, InputError

if TYPE_CHECKING:
    from bandits.api import make_env, make_policy, run
    from bandits.contract import check_policy
    from bandits.saving import load_policy

__all__ = [
    "Arms",
    "BinaryRewardsError",
    "Decision",
    "DivergenceError",
    "Environment",
    "InputError",
    "Interval",
    "Policy",
    "Problem",
    "check_policy",
    "load_policy",
    "make_env",
    "make_policy",
    "run",
]
_HOMES = {"make_env": "api", "make_policy": "api", "run": "api", "check_policy": "contract", "load_policy": "saving"}


def __getattr__(name: str) -> Any:
    """These load Numba, which a mistyped command should not have to wait for."""
    if name not in _HOMES:
        raise AttributeError(f"module 'bandits' has no attribute {name!r}")
    return getattr(import_module(f"bandits.{_HOMES[name]}"), name)
