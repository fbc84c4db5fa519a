"""A log of past decisions, read from a user's file."""

from pathlib import Path
from typing import Annotated

import numpy as np
from annotated_types import Le

from bandits.core import MAX_ARMS, Arms, Array, Count, Fraction, Interval, Positive, Problem
from bandits.envs.table import listed
from bandits.errors import InputError
from bandits.models.base import Feedback
from bandits.offline.log import Log
from bandits.tables.cache import load_once
from bandits.tables.columns import FeatureChoice, arm_names, complete_numbers, contexts, require_all
from bandits.tables.reading import FileFormat, Name, Sheet, find_column, read_sheet

# Actions with fractions and more different values than this may be continuous.
MANY_VALUES = 100


def logged(
    path: str | Path,
    form: FileFormat,
    choice: FeatureChoice,
    action: Name,
    reward: Name,
    propensity: Name,
    train_fraction: Fraction,
    samples: Annotated[Count, Le(10_000)],
    replay: bool,
    continuous: bool | None = None,
    low: float | None = None,
    high: float | None = None,
    grid: int | list[float] = 10,
    bandwidth: Positive | None = None,
    ignore_case: bool | None = None,
) -> Log:
    if continuous is None and (low, high, bandwidth) != (None, None, None):
        continuous = True
    options = form, choice, [action, reward, propensity], continuous, (low, high, grid), ignore_case
    problem, history, propensities, description = load_once(_load, path, *options)
    log = Log(problem, history, propensities, train_fraction, samples, bandwidth, replay)
    log.description = description
    return log


def _looks_continuous(sheet: Sheet, column: int) -> bool:
    if (distinct := sheet.cells[column].nunique()) <= MANY_VALUES:
        return False
    first_rows = Sheet(sheet.cells[:1_000].dropna(subset=[column]), sheet.names, sheet.decimal)
    try:
        fractions = bool((complete_numbers(first_rows, column, "an action") % 1).any())
    except InputError:
        return False
    if fractions and distinct <= min(MAX_ARMS, len(sheet.cells) / 2):
        raise InputError(
            f"Its {distinct} different actions could be arms or points on an interval."
            " Set env.continuous=false if the propensities are probabilities, or true if they are densities."
        )
    return fractions


def _load(
    path: Path,
    form: FileFormat,
    choice: FeatureChoice,
    names: list[Name],
    continuous: bool | None,
    interval: tuple[float | None, float | None, int | list[float]],
    ignore_case: bool | None,
) -> tuple[Problem, Feedback, Array, str]:
    sheet = read_sheet(path, form, names[0], [*(choice.categorical or []), *([] if continuous else names[:1])])
    action, reward, propensity = reserved = [find_column(sheet.names, name) for name in names]
    if len(set(reserved)) < 3:
        raise InputError("env.action, env.reward and env.propensity must name three different columns.")
    rewards, propensities = (
        complete_numbers(sheet, reward, "a reward"),
        complete_numbers(sheet, propensity, "a propensity"),
    )
    require_all(sheet, propensity, propensities > 0, "a propensity must be above 0")
    space: Arms | Interval
    if continuous or (continuous is None and _looks_continuous(sheet, action)):
        actions, (low, high, grid) = complete_numbers(sheet, action, "an action"), interval
        space = Interval(actions.min() if low is None else low, actions.max() if high is None else high, grid)
        require_all(sheet, action, space.contains(actions), "an action must lie from env.low to env.high")
        kind = f"continuous actions from {space.low:g} to {space.high:g}"
    else:
        actions, space = arm_names(sheet, action, choice, ignore_case)
        require_all(sheet, action, actions >= 0, "every row needs an action")
        require_all(sheet, propensity, propensities <= 1, "an arm's propensity cannot be above 1")
        kind = listed(space)
    matrix, columns = contexts(sheet, choice, reserved)
    problem = Problem(matrix.shape[1], space, binary_rewards=bool(np.isin(rewards, (0, 1)).all()))
    return (
        problem,
        Feedback(matrix, actions, rewards),
        propensities,
        f"{path.name}: {len(matrix):,} rows; {columns}; {kind}",
    )
