"""Run a sweep on a Dask cluster whose workers have regretlab installed, and share no disk with this machine."""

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


class _Luggage(WorkerPlugin):
    """The user's own modules and data files. Every worker gets them once, also one that joins or restarts later."""

    def __init__(self, setups: Iterable[Setup]) -> None:
        sources: dict[str, Path] = {}
        paths: dict[str, Path] = {}
        for setup in setups:
            sources |= fingerprint.source_files(code_roots(setup.config))
            for key, path in file_settings(setup.config).items():
                paths |= {f"data/{setup.data[key]}/{name}": each for name, each in fingerprint.files_in(path).items()}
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
    folder = Path(get_worker().local_directory) / "data"

    def relocated(value: Any, key: str) -> Any:
        if isinstance(value, dict):
            return {name: relocated(each, f"{key}.{name}".lstrip(".")) for name, each in value.items()}
        if isinstance(value, list):
            return [relocated(each, f"{key}.{index}") for index, each in enumerate(value)]
        return str(folder / run.setup.data[key] / Path(value).name) if key in run.setup.data else value

    with _TURN:
        return attempt(run, relocated(run.setup.config, ""))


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
