"""Statlog (Shuttle), shipped with the package. Its credit is in data/README.md."""

import functools
from pathlib import Path

import numpy as np

from bandits.core import Arms, Array
from bandits.envs.payoffs import RowEnvironment
from bandits.envs.scaling import Scaling, scaled

PATH = Path(__file__).parent / "data" / "shuttle.csv.gz"


@functools.cache
def _load(scaling: Scaling) -> tuple[Array, Array, Arms]:
    table = np.loadtxt(PATH, delimiter=",", skiprows=1, dtype=int)
    classes, answers = np.unique(table[:, -1], return_inverse=True)
    return scaled(table[:, :-1].astype(float), scaling), answers, Arms(classes)


class Shuttle(RowEnvironment):
    data_files = (PATH,)

    def __init__(self, scaling: Scaling = "standard") -> None:
        super().__init__(*_load(scaling))
