"""Read a user's file once in each process, however many seeds and policies use it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from bandits.errors import InputError

T = TypeVar("T")
KEPT = 2
_loaded: dict[str, Any] = {}


def load_once(load: Callable[..., T], path: str | Path, *options: Any) -> T:
    """load(path, *options), with the file's name on any error."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file at env.path={path}.")
    status = file.stat()
    key = repr((load, file.resolve(), status.st_mtime_ns, status.st_ctime_ns, status.st_size, options))
    if key not in _loaded:
        while len(_loaded) >= KEPT:
            del _loaded[next(iter(_loaded))]
        try:
            _loaded[key] = load(file, *options)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from error
    return _loaded[key]
