"""Sums by arm in which each new reward multiplies the weight of all earlier ones by `discount`."""

from bandits.core import Array
from bandits.jit import helper, kernel

#: A sum that has faded below this is dropped, since subnormal numbers are slow and never decay to 0.
FADED = 1e-200


@helper
def fade(sums: Array, kept: float) -> None:
    for i in range(len(sums)):
        sums[i] = 0.0 if abs(sums[i]) < FADED else kept * sums[i]


@helper
def _prepare(sums: Array, arms: Array, discount: float) -> None:
    for arm in arms:
        if not 0 <= arm < len(sums):
            raise IndexError("an action is not one of the arms")
    if discount < 1:
        fade(sums, discount ** len(arms))


@kernel("void(f8[::1], i8[::1], f8)", brief=True)
def count(pulls: Array, arms: Array, discount: float) -> None:
    _prepare(pulls, arms, discount)
    for row, arm in enumerate(arms):
        pulls[arm] += discount ** (len(arms) - 1 - row) if discount < 1 else 1.0


@kernel("void(f8[::1], i8[::1], f8[::1], f8)", brief=True)
def tally(totals: Array, arms: Array, values: Array, discount: float) -> None:
    if len(values) != len(arms):
        raise IndexError("the actions and rewards do not fit together")
    _prepare(totals, arms, discount)
    for row, arm in enumerate(arms):
        totals[arm] += values[row] * (discount ** (len(arms) - 1 - row) if discount < 1 else 1.0)
