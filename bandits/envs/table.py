"""A user's table as a bandit: each row is a context, and each label or reward column an arm."""

from pathlib import Path

import numpy as np

from bandits.core import Arms, Array
from bandits.envs.payoffs import RowEnvironment
from bandits.errors import InputError
from bandits.tables.cache import load_once
from bandits.tables.columns import FeatureChoice, arm_names, complete_numbers, contexts
from bandits.tables.reading import FileFormat, Name, find_column, read_sheet


class Table(RowEnvironment):
    """With `label`, the row's own label pays 1 and the others 0. With `rewards`, each of those columns is an arm."""

    def __init__(
        self,
        path: str | Path,
        form: FileFormat,
        choice: FeatureChoice,
        label: Name | bool | None = None,
        rewards: list[Name] | None = None,
        ignore_case: bool | None = None,
        shuffle: bool = True,
    ) -> None:
        if (label is None) == (not rewards):
            raise InputError("Set either env.label=COLUMN or env.rewards=[COLUMN,COLUMN,...].")
        matrix, answers, arms, self.description = load_once(_load, path, form, choice, label, rewards, ignore_case)
        super().__init__(matrix, answers, arms, shuffle)


def _load(
    path: Path,
    form: FileFormat,
    choice: FeatureChoice,
    label: Name,
    rewards: list[Name] | None,
    ignore_case: bool | None,
) -> tuple[Array, Array, Arms, str]:
    names = rewards or [label]
    sheet = read_sheet(path, form, names[0], [*(choice.categorical or []), *([] if rewards else names)])
    reserved, skipped = [find_column(sheet.names, name) for name in names], ""
    if rewards:
        arms = Arms([sheet.names[column] for column in reserved])
        answers = np.column_stack([complete_numbers(sheet, column, "a reward") for column in reserved])
    else:
        answers, arms = arm_names(sheet, reserved[0], choice, ignore_case)
        if (unlabelled := answers < 0).any():
            skipped = f" (and {unlabelled.sum():,} skipped for having no label)"
            sheet.cells, answers = sheet.cells[~unlabelled], answers[~unlabelled]
    matrix, columns = contexts(sheet, choice, reserved)
    return matrix, answers, arms, f"{path.name}: {len(matrix):,} rows{skipped}; {columns}; {listed(arms)}"


def listed(arms: Arms) -> str:
    shown = ", ".join(str(name)[:30] for name in arms.values[:6])
    return f"{len(arms.values)} arms ({shown}{', ...' if len(arms.values) > 6 else ''})"
