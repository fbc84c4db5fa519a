"""A policy's state as JSON and arrays, and back into a freshly built policy. No class is ever loaded from it.

An object's state is the attributes that its class lists in `saved` or, without that list, all of them.
"""

import random
import sys
from collections import defaultdict, deque
from typing import Any

import numpy as np

from bandits.core import Arms, Array, Interval, Problem, Streams
from bandits.errors import InputError
from bandits.models.base import Rows

_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "deque": deque}
_REBUILT = (Problem, Streams, Arms, Interval, type)


def _is_torch(value: Any, *kinds: str) -> bool:
    if not (torch := sys.modules.get("torch")):
        return False
    classes = {"tensor": torch.Tensor, "module": torch.nn.Module, "optimizer": torch.optim.Optimizer}
    return isinstance(value, tuple(classes[kind] for kind in kinds))


class Snapshot:
    """`tree` is made of plain values and [kind, content, ...] lists, and refers to `arrays` by position."""

    def __init__(self, value: Any, random_state: bool = True) -> None:
        self.arrays: list[Array] = []
        self._random_state = random_state
        # Holding on to each value keeps its id from being reused.
        self._seen: dict[int, tuple[Any, int]] = {}
        self.tree = self._walk(value)

    def same_as(self, other: "Snapshot") -> bool:
        return repr(self.tree) == repr(other.tree) and all(
            a.tobytes() == b.tobytes() for a, b in zip(self.arrays, other.arrays, strict=True)
        )

    def _keep(self, array: Array) -> int:
        if array.dtype.hasobject:
            raise InputError("An array of Python objects cannot be saved.")
        if id(array) not in self._seen:
            self._seen[id(array)] = array, len(self.arrays)
            self.arrays.append(array.copy())
        return self._seen[id(array)][1]

    def _walk(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return ["array" if isinstance(value, np.ndarray) else "scalar", self._keep(np.asarray(value))]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.random.Generator):
            return ["generator", value.bit_generator.state if self._random_state else None]
        if isinstance(value, random.Random):
            return ["random", self._walk(value.getstate()) if self._random_state else None]
        if isinstance(value, Rows):
            return ["rows", self._keep(value.values)]
        # A container's class is noted only so that saving can tell whether it comes back as the same one.
        if isinstance(value, dict):
            return ["dict", [[self._walk(key), self._walk(each)] for key, each in value.items()], type(value).__name__]
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                members: Any = sorted(value, key=repr) if isinstance(value, set) else value
                return [name, list(map(self._walk, members)), getattr(value, "maxlen", None), type(value).__name__]
        if _is_torch(value, "tensor"):
            return ["tensor", self._keep(value.detach().numpy())]
        if _is_torch(value, "module", "optimizer"):
            return ["torch", self._walk(dict(value.state_dict()))]
        if id(value) in self._seen or isinstance(value, _REBUILT) or hasattr(value, "__name__"):
            return ["skipped", None]
        # A class with its own way to be pickled holds state that no attribute shows.
        if not hasattr(value, "__dict__") or any("__reduce__" in vars(base) for base in type(value).__mro__[:-1]):
            raise InputError(f"A {type(value).__name__} cannot be saved.")
        self._seen[id(value)] = value, -1
        return ["object", {name: self._walk(getattr(value, name)) for name in getattr(value, "saved", vars(value))}]


class Restorer:
    """Fills values in place where it can, since others may hold them too."""

    def __init__(self, arrays: list[Array]) -> None:
        self.arrays = arrays
        self._placed: dict[int, Array] = {}
        self._filled: dict[int, Any] = {}

    def restore(self, current: Any, tree: Any, strict: bool = False) -> Any:
        """The value to put in the place of `current`. Under `strict`, an array keeps its shape: kernels rely on it."""
        kind, content, *details = tree if isinstance(tree, list) else ("plain", tree)
        if strict and isinstance(current, np.ndarray) != (kind == "array"):
            raise ValueError("an array is out of place")
        match kind:
            case "plain":
                return content
            case "scalar":
                return self.arrays[content][()]
            case "array":
                return self._array(current, content, strict)
            case "dict":
                return self._dict(current, content)
            case "tensor" if not _is_torch(current, "tensor"):
                return sys.modules["torch"].tensor(self.arrays[content])
            case "tensor":
                current.data = sys.modules["torch"].tensor(self.arrays[content])
            case "generator":
                current.bit_generator.state = content
            case "random":
                current.setstate(self.restore(None, content))
            case "rows":
                current.count = 0
                current.extend(self.arrays[content])
            case "torch":
                current.load_state_dict(self.restore(None, content))
            case "object":
                self._object(current, content)
            case "skipped":
                pass
            case _:
                before = list(current) if isinstance(current, list | tuple | deque) else []
                values = [self.restore(before[n] if n < len(before) else None, each) for n, each in enumerate(content)]
                return deque(values, details[0]) if kind == "deque" else _COLLECTIONS[kind](values)
        return current

    def _claim(self, current: Any) -> bool:
        """A constructor may put one value in many places, as [zeros] * K does. Only the first may be filled."""
        free = id(current) not in self._filled
        self._filled[id(current)] = current
        return free

    def _array(self, current: Any, index: int, strict: bool) -> Array:
        array = self.arrays[index]
        fits = isinstance(current, np.ndarray) and (current.shape, current.dtype) == (array.shape, array.dtype)
        if strict and not fits:
            raise ValueError("an array does not fit")
        if strict or index not in self._placed:
            in_place = fits and current.flags.writeable and self._claim(current)
            if in_place:
                current[...] = array
            self._placed[index] = current if in_place else array.copy()
        return self._placed[index]

    def _dict(self, current: Any, content: list[Any]) -> dict[Any, Any]:
        result = current if isinstance(current, dict) and self._claim(current) else {}
        items = {}
        for key_tree, tree in content:
            key = self.restore(None, key_tree)
            items[key] = self.restore(result[key] if isinstance(result, defaultdict) else result.get(key), tree)
        result.clear()
        result.update(items)
        return result

    def _object(self, current: Any, content: dict[str, Any]) -> None:
        if current is None:
            raise ValueError("it holds an object that its constructor does not create")
        ours = type(current).__module__.startswith("bandits.")
        for name in getattr(current, "saved", content):
            if name.startswith("__"):
                raise ValueError(f"it sets {name}")
            vars(current)[name] = self.restore(getattr(current, name, None), content[name], ours)
