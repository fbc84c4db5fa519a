"""The contract that every policy keeps, as checks that users can run on their own."""

import random
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bandits.agent import Agent
from bandits.api import Named, config_of
from bandits.build import resolve, targets
from bandits.core import Arms, Array, Interval, Problem, Streams
from bandits.errors import InputError
from bandits.saving import load_policy
from bandits.simulate import checked_actions, decide
from bandits.state import Snapshot

PROBLEMS = {
    f"{space_name} with {'0/1' if binary else 'real'} rewards": Problem(3, space, binary)
    for space_name, space in (("arms", Arms(4)), ("an interval", Interval(10, 20)))
    for binary in (True, False)
}
Make = Callable[[], Agent]


class ContractError(AssertionError):
    """A policy breaks the contract."""


def _demand(kept: bool | np.bool_, rule: str) -> None:
    if not kept:
        raise ContractError(rule)


def _play(agent: Agent, steps: int, seed: int = 0) -> Array:
    """Plays in batches of several sizes, checking each decision. Returns the actions."""
    problem, policy, rng = agent.problem, agent.policy, Streams(seed)("contract")
    played: list[float] = []
    grid = problem.actions.grid
    while len(played) < steps:
        contexts = rng.normal(size=(rng.choice([1, 2, 7, 16]), problem.n_features))
        shares, given = policy.distribution(contexts), contexts.copy()
        actions, probabilities = decide(policy, given)
        actions = checked_actions(problem, actions, len(contexts)).astype(grid.dtype)
        if probabilities is not None:
            valid = np.shape(probabilities) == actions.shape and bool((probabilities > 0).all())
            _demand(valid and (grid.dtype == float or (probabilities <= 1).all()), "probabilities must be in (0, 1]")
        if shares is not None:
            valid = shares.shape == (len(contexts), len(grid)) and np.allclose(shares.sum(axis=1), 1)
            _demand(valid and (shares >= 0).all(), "each row of distribution() must be K probabilities that sum to 1")
            own = shares[np.arange(len(contexts)), problem.actions.nearest(actions)]
            agree = (own > 0).all() and (probabilities is None or np.allclose(own, probabilities))
            _demand(agree, "act() must agree with distribution()")
        rewards = contexts[:, 0] * np.sign(actions - grid.mean()) + rng.normal(size=len(contexts))
        rewards = (rewards > 0).astype(float) if problem.binary_rewards else rewards
        arguments = given, actions.copy(), rewards.copy()
        policy.update(*arguments)
        _demand(all(map(np.array_equal, arguments, (contexts, actions, rewards))), "it must not change its arguments")
        played += actions.tolist()
    return np.array(played)


def _global_state() -> str:
    _, words, *rest = np.random.get_state()  # noqa: NPY002
    return repr((random.getstate(), np.asarray(words).tobytes(), rest))


def _check(make: Make, steps: int, trusted: list[Any]) -> None:
    before, agent, twin = _global_state(), make(), make()
    actions = _play(agent, steps)
    _demand(_global_state() == before, "it must use the `rng` it is given, not global random state")
    _demand(
        np.array_equal(actions, _play(twin, steps)), "one seed must give the same actions: use the `rng` it is given"
    )

    contexts, state = (
        Streams(1)("contract").normal(size=(50, agent.problem.n_features)),
        Snapshot(agent.policy, random_state=False),
    )
    for each in (agent, twin):
        chosen = np.asarray(each.policy.act(contexts)[0], actions.dtype)
    _demand(Snapshot(agent.policy, random_state=False).same_as(state), "act() must change nothing but random state")

    if early := min(agent.policy.frozen_for() - 1, len(contexts)):
        twin.policy.update(contexts[:early], chosen[:early], np.arange(early) % 2.0)
        same = np.array_equal(agent.policy.act(contexts)[0], twin.policy.act(contexts)[0])
        _demand(same, "it must not change before frozen_for() rewards have come")

    with tempfile.TemporaryDirectory() as folder:
        twin.save(Path(folder) / "policy.npz")
        loaded = load_policy(Path(folder) / "policy.npz", trusted)
    same = np.array_equal(_play(twin, steps // 2, seed=2), _play(loaded, steps // 2, seed=2))
    _demand(same, "once saved and loaded, it must go on as the original does")


def check_policy(policy: Named, *, steps: int = 300, **settings: Any) -> list[str]:
    """Raise ContractError unless the policy keeps the contract. Returns the kinds of problem it was checked on.

    A policy may turn a kind of problem down, by raising InputError in its constructor.
    """
    config = config_of("policy", policy, settings)
    trusted = [*map(resolve, targets(config)), *filter(callable, config.values())]
    checked, refusal = [], None
    for name, problem in PROBLEMS.items():
        make = partial(Agent, config, problem, 0)
        try:
            make()
        except InputError as error:
            refusal = refusal or error
            continue
        try:
            _check(make, steps, trusted)
        except (ContractError, InputError) as error:
            raise ContractError(f"{config['name']} on {name}: {error}") from error
        checked.append(name)
    if refusal and not checked:
        raise refusal
    return checked
