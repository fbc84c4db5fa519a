"""A policy's state as JSON and arrays, and back into a freshly built policy. No object is ever created from it.

An object's state is the attributes that its class lists in `saved` or, without that list, all of them.
"""

import sys
from collections import deque
from typing import Any

import numpy as np

from bandits.core import Arms, Array, Interval, Problem, Streams
from bandits.errors import InputError
from bandits.models.base import Rows

_COLLECTIONS: dict[str, type] = {"list": list, "tuple": tuple, "set": set, "deque": deque}
_REBUILT = (Problem, Streams, Arms, Interval)


def _is_torch(value: Any, *names: str) -> bool:
    torch = sys.modules.get("torch")
    kinds = torch and {"tensor": torch.Tensor, "module": torch.nn.Module, "optimizer": torch.optim.Optimizer}
    return bool(kinds) and isinstance(value, tuple(kinds[name] for name in names))  # type: ignore[index]


def capture(value: Any, arrays: list[Array], random_state: bool = True) -> Any:
    """A tree of [kind, content] pairs and plain values. Arrays are copied to the end of `arrays`."""
    seen: set[int] = set()

    def kept(array: Array) -> int:
        if array.dtype.hasobject:
            raise InputError("An array of Python objects cannot be saved.")
        arrays.append(array.copy())
        return len(arrays) - 1

    def walk(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            return ["array" if isinstance(value, np.ndarray) else "scalar", kept(np.asarray(value))]
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, np.random.Generator):
            return ["generator", value.bit_generator.state if random_state else None]
        if isinstance(value, Rows):
            return ["rows", kept(value.values)]
        if isinstance(value, dict):
            return ["dict", [[walk(key), walk(each)] for key, each in value.items()]]
        for name, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                return [name, [walk(each) for each in value]]  # type: ignore[attr-defined]
        if _is_torch(value, "tensor"):
            return ["tensor", kept(value.detach().numpy())]
        if _is_torch(value, "module", "optimizer"):
            return ["torch", walk(value.state_dict())]
        if id(value) in seen or isinstance(value, (*_REBUILT, type)) or hasattr(value, "__name__"):
            return ["skipped", None]
        if not hasattr(value, "__dict__") or (not hasattr(value, "saved") and not vars(value) and _is_opaque(value)):
            raise InputError(f"A {type(value).__name__} cannot be saved.")
        seen.add(id(value))
        return ["object", {name: walk(getattr(value, name)) for name in getattr(value, "saved", vars(value))}]

    return walk(value)


def _is_opaque(value: Any) -> bool:
    """Whether a compiled base class may hold state that no attribute shows."""
    return any("__reduce__" in vars(base) for base in type(value).__mro__[:-1])


def restore(current: Any, tree: Any, arrays: list[Array], strict: bool = False) -> Any:
    """The value to put in the place of `current`, which is filled in place where others may hold it too.

    Under `strict`, which holds for attributes listed in `saved`, an array must keep its shape: kernels rely on that.
    """
    if not isinstance(tree, list):
        if strict and not isinstance(current, bool | int | float | str | None):
            raise ValueError(f"a {type(current).__name__} is missing")
        return tree
    kind, content = tree
    if kind == "array":
        array = arrays[content]
        if isinstance(current, np.ndarray) and (current.shape, current.dtype) == (array.shape, array.dtype):
            current[...] = array
            return current
        if strict:
            raise ValueError("an array does not fit")
        return array
    if kind == "generator":
        current.bit_generator.state = content
    elif kind == "rows":
        current.count = 0
        current.extend(arrays[content])
    elif kind == "torch":
        current.load_state_dict(restore(None, content, arrays))
    elif kind == "object":
        _restore_object(current, content, arrays)
    elif kind != "skipped":
        if strict and isinstance(current, np.ndarray):
            raise ValueError("an array is missing")
        return _restore_value(current, kind, content, arrays)
    return current


def _restore_object(current: Any, content: dict[str, Any], arrays: list[Array]) -> None:
    if current is None:
        raise ValueError("it holds an object that its constructor does not create")
    listed = getattr(current, "saved", None)
    for name in content if listed is None else listed:
        if name.startswith("__"):
            raise ValueError(f"it sets {name}")
        ours = type(current).__module__.startswith("bandits.")
        vars(current)[name] = restore(getattr(current, name, None), content[name], arrays, ours)


def _restore_value(current: Any, kind: str, content: Any, arrays: list[Array]) -> Any:
    if kind == "scalar":
        return arrays[content][()]
    if kind == "tensor":
        tensor = sys.modules["torch"].from_numpy(arrays[content])
        if not _is_torch(current, "tensor"):
            return tensor
        current.data = tensor
        return current
    if kind == "dict":
        # Filled in place, so that a defaultdict keeps its default.
        result = current if isinstance(current, dict) else {}
        keys = [restore(None, key, arrays) for key, _ in content]
        items = {key: restore(result.get(key), each, arrays) for key, (_, each) in zip(keys, content, strict=True)}
        result.clear()
        result.update(items)
        return result
    before = list(current) if isinstance(current, list | tuple | deque) else []
    values = [restore(before[n] if n < len(before) else None, each, arrays) for n, each in enumerate(content)]
    return deque(values, getattr(current, "maxlen", None)) if kind == "deque" else _COLLECTIONS[kind](values)
