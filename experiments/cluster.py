"""Run a sweep on a Dask cluster whose workers have regretlab installed, and share no disk with this machine."""

import copy
import importlib
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, get_worker
from joblib import parallel_config

from bandits.errors import InputError
from bandits.files import write_atomically
from experiments import fingerprint
from experiments.plan import Run, Setup, code_roots, file_settings
from experiments.pools import Pool
from experiments.worker import Failed, Finished, attempt

CONNECT_SECONDS, WORKER_SECONDS = 10, 60
# Thread limits and torch's random state belong to the whole process, so a worker with threads takes turns.
_TURN = threading.Lock()


def _data_path(digest: str, original: Path) -> str:
    return f"data/{digest}/{original.name}"


class _Luggage(WorkerPlugin):
    """The user's own modules and data files. Every worker gets them once, also one that joins or restarts later."""

    def __init__(self, setups: Iterable[Setup]) -> None:
        sources: dict[str, Path] = {}
        paths: dict[str, Path] = {}
        for setup in setups:
            sources |= fingerprint.source_files(code_roots(setup.config))
            paths |= {_data_path(setup.data[key], path): path for key, path in file_settings(setup.config).items()}
        own = {name: path for name, path in sources.items() if not fingerprint.is_installed(name, path)}
        self.modules = list(own)
        self.code = f"code/{fingerprint.digest({name: fingerprint.file_digest(path) for name, path in own.items()})}"
        for name, path in own.items():
            inner = "/__init__.py" if path.name == "__init__.py" else ".py"
            paths[f"{self.code}/{name.replace('.', '/')}{inner}"] = path
        self.files = {name: path.read_bytes() for name, path in paths.items()}
        self.name = f"regretlab-{fingerprint.digest(sorted(paths))}"

    def setup(self, worker: Any) -> None:
        folder = Path(worker.local_directory)
        for name, content in self.files.items():
            write_atomically(folder / name, content)
        sys.path.insert(0, str(folder / self.code))
        # A worker outlives a sweep, and may hold an earlier version of these modules.
        packages = {name.partition(".")[0] for name in self.modules}
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
        importlib.invalidate_caches()
        fingerprint.forget_sources()


def _attempt_there(run: Run) -> Finished | Failed:
    config = copy.deepcopy(run.setup.config)
    for key, digest in run.setup.data.items():
        *outer, last = key.split(".")
        holder: Any = config
        for part in outer:
            holder = holder.get(part, {})
        if last in holder:
            holder[last] = str(Path(get_worker().local_directory) / _data_path(digest, Path(holder[last])))
    with _TURN:
        return attempt(run, config)


class _ClusterPool(Pool):
    death = KilledWorker

    def __init__(self, workers: int) -> None:
        # joblib would run a single job here, and not on the cluster.
        self.workers, self.task = max(workers, 2), _attempt_there


@contextmanager
def cluster_pool(scheduler: str, runs: list[Run]) -> Iterator[Pool]:
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach dask_scheduler={scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"dask_scheduler={scheduler} has had no workers for {WORKER_SECONDS} s.") from None
        luggage = _Luggage({run.setup for run in runs})
        client.register_plugin(luggage)
        with parallel_config(backend="dask"):
            yield _ClusterPool(sum(client.nthreads().values()))
        client.unregister_worker_plugin(luggage.name)
