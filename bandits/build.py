"""Build an environment or a policy from plain settings.

A config is flat. `_target_` names a class, a value that has its own `_target_` is a part, and every other setting
goes to each constructor that has a parameter of that name, after a check against the parameter's annotation.
"""

import collections.abc
import functools
import inspect
import pkgutil
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from bandits.core import Policy, Problem, Source, Streams
from bandits.errors import InputError, unknown

Config = Mapping[str, Any]
TARGET = "_target_"
_STRICT = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)


def build_env(config: Config) -> Source:
    env = _Builder("env", config, {}).build()
    if not isinstance(env, Source) or not isinstance(getattr(env, "problem", None), Problem):
        raise InputError("An environment must subclass bandits.Environment and set its `problem`.")
    return env


def build_policy(config: Config, problem: Problem, seed: int) -> Policy:
    """Constructors may also ask for `problem`, `streams` and `rng`."""
    streams = Streams(seed)
    given = {"problem": problem, "streams": streams, "rng": streams("exploration")}
    policy = _Builder("policy", config, given).build()
    if not isinstance(policy, Policy):
        raise InputError("A policy must subclass bandits.Policy.")
    return policy


def targets(config: Config) -> list[Any]:
    """Every `_target_` in a config, at any depth."""
    found = [config[TARGET]] if TARGET in config else []
    return found + [target for value in config.values() if isinstance(value, Mapping) for target in targets(value)]


def resolve(target: Any) -> Any:
    if callable(target):
        return target
    try:
        return pkgutil.resolve_name(str(target))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot load _target_ {target!r}: {error}") from error


@functools.cache
def _parameters(factory: Callable[..., Any]) -> dict[str, tuple[inspect.Parameter, Any]]:
    """A constructor that takes **kwargs also has the parameters of its base class."""
    found: dict[str, tuple[inspect.Parameter, Any]] = {}
    for owner in factory.__mro__[:-1] if isinstance(factory, type) else [factory]:
        try:
            hints = get_type_hints(owner.__init__ if isinstance(owner, type) else owner, include_extras=True)  # type: ignore[misc]
        except NameError:  # Annotations imported for type checkers alone cannot be enforced.
            hints = {}
        parameters = inspect.signature(owner).parameters
        found |= {name: (each, hints.get(name, Any)) for name, each in parameters.items() if name not in found}
        if not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
            break
    return found


def _as_annotated(value: Any, hint: Any) -> Any:
    """A config has lists where a constructor may want a tuple or an array."""
    options = get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)
    kinds = {get_origin(each) or each for each in options}
    if isinstance(value, list) and list not in kinds:
        return tuple(value) if tuple in kinds else np.array(value) if np.ndarray in kinds else value
    return value


@functools.cache
def _validator(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(tuple[hint], config=_STRICT)


def _wants_factory(hint: Any) -> bool:
    return any(get_origin(each) is collections.abc.Callable for each in (hint, *get_args(hint)))


class _Builder:
    def __init__(self, group: str, config: Config, given: dict[str, Any]) -> None:
        self.group, self.config, self.parts = group, config, given
        self.accepted = {TARGET, "name"}

    def build(self) -> Any:
        if TARGET not in self.config:
            raise InputError(f"The {self.group} config needs a _target_: the class to build, such as my_file.MyClass.")
        built = self._construct({TARGET: self.config[TARGET]})
        for key in self.config.keys() - self.accepted:
            raise unknown(f"{self.group} setting", key, sorted(self.accepted - {TARGET, "name", *self.parts}))
        return built

    def _construct(self, part: Config) -> Any:
        factory = resolve(part[TARGET])
        if inspect.isabstract(factory):
            raise InputError(f"{factory.__name__} must define {' and '.join(sorted(factory.__abstractmethods__))}.")
        parameters = _parameters(factory)
        for key in part.keys() - {TARGET, *parameters}:
            raise unknown(f"setting of {factory.__name__}", key, parameters)
        settings = {**self.config, **part}
        arguments = {}
        for name, (parameter, hint) in parameters.items():
            if parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
                continue
            self.accepted.add(name)
            if name in self.parts:
                arguments[name] = self.parts[name]
            elif name in settings:
                arguments[name] = self._argument(name, settings[name], hint)
            elif parameter.default is parameter.empty:
                raise InputError(f"{self.group}.{name} must be set.")
        return factory(**arguments)

    def _argument(self, name: str, value: Any, hint: Any) -> Any:
        if isinstance(value, Mapping) and TARGET in value:
            if _wants_factory(hint):
                return functools.partial(resolve(value[TARGET]), **{k: v for k, v in value.items() if k != TARGET})
            # Kept by name, so that a rule and its policy hold the same model.
            self.parts[name] = self._construct(value)
            return self.parts[name]
        try:
            return _validator(hint).validate_python((_as_annotated(value, hint),))[0]
        except ValidationError as error:
            reason = " or ".join(dict.fromkeys(each["msg"].removeprefix("Input ") for each in error.errors()))
            if value is None:
                raise InputError(f"{self.group}.{name} must be set.") from None
            raise InputError(f"{self.group}.{name}={value!r} is not allowed: {reason}.") from None
