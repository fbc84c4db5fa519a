"""The results folder. One file a run is the source of truth; docs/results.md gives the format."""

import io
import json
import time
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bandits.core import Array
from bandits.errors import InputError
from bandits.files import write_atomically
from experiments.fingerprint import digest

FORMAT_VERSION = 1
Header = dict[str, Any]


class DamagedFileError(Exception):
    pass


class SweepRecord(NamedTuple):
    experiment: str
    #: For each file, the digest of its config alone, without code or data.
    files: dict[str, str]
    started: float


def pack(header: Header, series: dict[str, Array]) -> bytes:
    """An .npz archive. NumPy's own writer cannot be told to compress lightly, and would outlast a short run."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("header.json", json.dumps({"format_version": FORMAT_VERSION} | header))
        for name, values in series.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)
    return buffer.getvalue()


class Store:
    """Files are named by their path within the folder, so that it can be moved."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()

    def files(self) -> list[str]:
        return sorted(path.relative_to(self.folder).as_posix() for path in self.folder.glob("runs/*/*/*.npz"))

    def header(self, file: str) -> Header:
        """Checks the whole file against its checksums. Raises FileNotFoundError or DamagedFileError."""
        try:
            with zipfile.ZipFile(io.BytesIO((self.folder / file).read_bytes())) as archive:
                header: Header = json.loads(archive.read("header.json"))
                if header["format_version"] > FORMAT_VERSION:
                    raise InputError(f"{self.folder / file} was written by a newer regretlab. Upgrade to read it.")
                if archive.testzip() or not file.endswith(f"seed{header['seed']}-{header['setup']}.npz"):
                    raise DamagedFileError(file)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, EOFError, RuntimeError) as error:
            raise DamagedFileError(file) from error
        return header | {"file": file}

    def series(self, file: str, name: str) -> Array:
        with np.load(self.folder / file, allow_pickle=False) as archive:
            return archive[name]

    def write(self, file: str, content: bytes) -> None:
        write_atomically(self.folder / file, content)
        self.failure_path(file).unlink(missing_ok=True)

    def failure_path(self, file: str) -> Path:
        return self.folder / "failures" / Path(file.removeprefix("runs/").replace("/", "-")).with_suffix(".txt")

    def write_failure(self, file: str, text: str) -> None:
        write_atomically(self.failure_path(file), text.encode())

    def record_sweep(self, experiment: str, files: dict[str, str]) -> None:
        """What was asked for, so that a report can tell what is missing."""
        record = {"format_version": FORMAT_VERSION, "experiment": experiment, "files": files}
        content = json.dumps(record | {"started": time.time()}).encode()
        write_atomically(self.folder / "sweeps" / f"{digest(record)}.json", content)

    def sweeps(self) -> Iterator[SweepRecord]:
        for path in sorted(self.folder.glob("sweeps/*.json")):
            try:
                record = json.loads(path.read_bytes())
            except ValueError:
                raise InputError(f"{path} is damaged. Delete it: it only lists what a sweep asked for.") from None
            yield SweepRecord(record["experiment"], record["files"], record["started"])
