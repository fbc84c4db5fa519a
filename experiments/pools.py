"""Run tasks through joblib, and carry on when a worker dies."""

import os
import signal
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from multiprocessing import resource_tracker

from joblib import Parallel, delayed
from joblib.externals.loky.backend import resource_tracker as loky_tracker
from joblib.externals.loky.process_executor import TerminatedWorkerError

from experiments.plan import Run
from experiments.worker import Failed, Finished, attempt, follow_parent

Results = Generator[Finished | Failed, None, None]


class Pool:
    #: What joblib raises when a worker dies.
    death: type[Exception]
    task: Callable[[Run], Finished | Failed]
    workers: int

    def start(self, runs: Iterable[Run]) -> Results:
        return Parallel(self.workers, batch_size=1, return_as="generator_unordered")(map(delayed(self.task), runs))

    def results(self, runs: Iterator[Run]) -> Results:
        """One result for each run, as they finish. `runs` is read lazily, just ahead of the workers."""
        in_flight: dict[str, Run] = {}

        def noted() -> Iterator[Run]:
            for run in runs:
                in_flight[run.file] = run
                yield run

        while True:
            try:
                with warnings.catch_warnings(), closing(self.start(noted())) as results:
                    warnings.filterwarnings("ignore", module="joblib")  # It warns of tasks cancelled by Ctrl-C.
                    for result in results:
                        del in_flight[result.file]
                        yield result
                return
            except self.death:
                # Any of the runs under way may be the cause, so each gets a second chance alone.
                while in_flight:
                    yield self._alone(in_flight.popitem()[1])

    def _alone(self, run: Run) -> Finished | Failed:
        try:
            (result,) = self.start([run])
        except self.death as error:
            return Failed(run.file, "its worker died twice: it crashed, or ran out of memory", str(error))
        return result


class LocalPool(Pool):
    """With one worker, runs take place in this process."""

    death = TerminatedWorkerError

    def __init__(self, workers: int) -> None:
        self.workers, self.task = workers, attempt

    def start(self, runs: Iterable[Run]) -> Results:
        if self.workers == 1:
            return (attempt(run) for run in runs)
        options = {"initializer": follow_parent, "initargs": (os.getpid(),)}
        parallel = Parallel(self.workers, batch_size=1, return_as="generator_unordered", max_nbytes=None, **options)
        with _children_deaf_to_ctrl_c():
            return parallel(map(delayed(attempt), runs))


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """Workers inherit the blocked signal, and so print no traceback if it comes while they are still importing."""
    resource_tracker.ensure_running()  # Starting either tracker unblocks it.
    loky_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
