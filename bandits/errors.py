"""The ways in which the library refuses to go on."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A setting, file or argument is wrong. The message alone is enough to mend it."""


class BinaryRewardsError(InputError):
    """For a policy's constructor to raise if it needs rewards of 0 or 1, and the problem has others."""

    def __init__(self, message: str = "It needs rewards of 0 or 1.") -> None:
        super().__init__(message)


class DivergenceError(ArithmeticError):
    """A model's numbers are no longer finite, so its run has no result."""

    def __init__(self, message: str = "the model diverged to NaN or infinity; try a lower policy.lr") -> None:
        super().__init__(message)


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    choices = {str(choice).lower(): str(choice) for choice in known}
    nearest = get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean {choices[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(list(choices.values())[:30]) + (", ..." if len(choices) > 30 else "")
    return InputError(f"Unknown {kind} {name!r}.{hint}\nKnown: {listed or 'none'}")
