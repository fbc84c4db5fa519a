"""Digests of what decides a result: settings, data files and source code."""

import ast
import functools
import hashlib
import json
import sys
from collections.abc import Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def files_in(path: Path) -> dict[str, Path]:
    """A file, or those in a folder, by their paths from the folder above."""
    inside = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    return {each.relative_to(path.parent).as_posix(): each for each in inside}


def file_digest(path: Path) -> str:
    if path.is_dir():
        return digest({name.partition("/")[2]: file_digest(each) for name, each in files_in(path).items()})
    status = path.stat()
    return _file_digest(path.resolve(), status.st_mtime_ns, status.st_ctime_ns, status.st_size)


@functools.cache
def _file_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@functools.cache
def source_digests(targets: tuple[str, ...]) -> dict[str, str]:
    """For each module of `source_files`. It is read once a process, as the modules themselves are."""
    return {module: file_digest(path) for module, path in source_files(targets).items()}


def source_files(targets: tuple[str, ...]) -> dict[str, Path]:
    """The modules that hold the targets and all that they import, short of other people's installed libraries."""
    waiting = [target.replace(":", ".") for target in targets]
    packages = {name.partition(".")[0] for name in waiting} - {"torch"}
    found: dict[str, Path] = {}
    while waiting:
        name = waiting.pop()
        module, path = _locate(name)
        if path is None or module in found:
            continue
        if name.partition(".")[0] in packages or not is_installed(module, path):
            found[module] = path
            waiting += _imports(module, path)
    return dict(sorted(found.items()))


def is_installed(module: str, path: Path) -> bool:
    """False for a user's own file."""
    return module.partition(".")[0] == "bandits" or bool({"site-packages", "dist-packages"} & set(path.parts))


def forget_sources() -> None:
    for cached in (source_digests, _locate, _imports):
        cached.cache_clear()


@functools.cache
def _locate(name: str) -> tuple[str, Path | None]:
    """The innermost module in a dotted name, found without importing anything."""
    first, *rest = name.split(".")
    spec = None if first in sys.stdlib_module_names or first == "__main__" else find_spec(first)
    for part in rest:
        inner = spec and PathFinder.find_spec(f"{spec.name}.{part}", list(spec.submodule_search_locations or []))
        if not inner:
            break
        spec = inner
    return (spec.name, Path(spec.origin)) if spec and spec.origin and spec.origin.endswith(".py") else (name, None)


@functools.cache
def _imports(module: str, path: Path) -> list[str]:
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]

    def named(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)

    return [name for node in ast.walk(ast.parse(path.read_bytes())) for name in named(node)]
