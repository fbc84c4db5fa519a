"""Progress with an estimate of the time left: one line that updates on a terminal, a line now and then in a log."""

import sys
import time
from collections import Counter, defaultdict

from experiments.plan import Run

LOG_INTERVAL, TERMINAL_INTERVAL = 10.0, 0.2


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


class Progress:
    def __init__(self, runs: list[Run], quiet: bool) -> None:
        self.quiet = quiet
        self.total, self.done, self.failed = len(runs), 0, 0
        self.left = Counter(run.setup.key for run in runs)
        self.timed: Counter[str] = Counter()
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.started, self.shown = time.monotonic(), -float("inf")
        self.terminal = sys.stderr.isatty()

    def typical_seconds(self, setup: str, default: float) -> float:
        return self.seconds[setup] / self.timed[setup] if self.timed[setup] else default

    def time_left(self, elapsed: float) -> float:
        """Each setup's runs are expected to take what its finished ones took, at the pace kept so far."""
        worked = sum(self.seconds.values())
        usual = worked / max(self.timed.total(), 1)
        work = sum(count * self.typical_seconds(setup, usual) for setup, count in self.left.items())
        return elapsed * work / worked if worked else 0.0

    def advance(self, run: Run, seconds: float | None) -> None:
        """`seconds` is None for a run that failed."""
        self.done += 1
        self.left[run.setup.key] -= 1
        if seconds is None:
            self.failed += 1
        else:
            self.timed[run.setup.key] += 1
            self.seconds[run.setup.key] += seconds
        now, last = time.monotonic(), self.done == self.total
        if not self.quiet and (last or now - self.shown >= (TERMINAL_INTERVAL if self.terminal else LOG_INTERVAL)):
            self.shown, elapsed = now, now - self.started
            line = f"{self.done:,}/{self.total:,} runs" + (f", {self.failed:,} failed" if self.failed else "")
            line += f", {clock(elapsed)} elapsed" + ("" if last else f", about {clock(self.time_left(elapsed))} left")
            if self.terminal:
                print(f"\r\033[K{line}", end="\n" if last else "", file=sys.stderr, flush=True)
            else:
                say(line)
