"""Run the benchmark's sections, and write each one's page as it ends."""

import pkgutil
import tempfile
import time
from pathlib import Path

from bandits.errors import unknown
from experiments import RunsFailedError, require_extra
from experiments.benchmarks import ONLY_IF_NAMED, SECTIONS
from experiments.benchmarks.findings import Bench
from experiments.progress import clock, say
from experiments.study import QUICK_NOTICE


def run_benchmarks(sections: list[str], results_dir: Path, quick: bool) -> None:
    for name in set(sections) - set(SECTIONS):
        raise unknown("section", name, SECTIONS)
    require_extra("The benchmark", "bench", "coba", "contextualbandits", "mabwiser", "sklearn", "vowpalwabbit")
    import scipy.linalg  # noqa: F401 (it has a BLAS of its own, which can only be limited once it is loaded)
    import torch
    from threadpoolctl import threadpool_info, threadpool_limits

    from experiments.benchmarks.pages import write_overview, write_section

    torch.set_num_threads(1)
    folder, notice = results_dir / ("quick" if quick else "") / "benchmarks", QUICK_NOTICE if quick else ""
    titles = {name: title for name, (_, title) in SECTIONS.items()}
    for name in sections or [name for name in SECTIONS if name != ONLY_IF_NAMED]:
        say(f"{titles[name]}...")
        started, measure = time.monotonic(), pkgutil.resolve_name(f"experiments.benchmarks.{SECTIONS[name][0]}")
        with threadpool_limits(1), tempfile.TemporaryDirectory() as scratch:
            findings = measure(Bench(quick, results_dir, Path(scratch)))
            for pool in threadpool_info():
                if pool["num_threads"] > 1:
                    raise RunsFailedError(f"The section {name} is void: {pool['filepath']} had more than one thread.")
        write_section(folder, name, titles[name], findings, notice)
        targets = write_overview(folder, titles, notice)
        say(f"  took {clock(time.monotonic() - started)}")
    print(f"\n{targets.to_string(index=False) if len(targets) else ''}\n\nReport: {folder.resolve() / 'README.md'}")
