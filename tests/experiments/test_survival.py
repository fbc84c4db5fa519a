"""Real processes, real signals."""

import os
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from support import COMMAND, ROOT, command, contents, free_port, sweep, wait_until, write_plugin

from bandits import InputError
from experiments.pools import _stops_put_off
from experiments.store import FORMAT_VERSION, Store, pack

SWEEP = "policy=mine", "steps=20", "seeds.count=16", "n_jobs=2", "tracking.enabled=false"


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    write_plugin(folder, pause=0.005)
    assert command(*SWEEP, "n_jobs=1", cwd=folder).returncode == 0
    assert len(contents(folder / "results")) == 16
    return contents(folder / "results")


@contextmanager
def started(*arguments, cwd):
    process = subprocess.Popen(arguments, cwd=cwd, text=True, stderr=subprocess.PIPE, start_new_session=True)
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def under_way(folder, process):
    """Its descendants, once it has stored a run."""
    wait_until(lambda: Store(folder / "results").files() or process.poll() is not None)
    return psutil.Process(process.pid).children(recursive=True)


def workers(process):
    return [each for each in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(each.cmdline())]


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_a_stopped_sweep_leaves_no_worker_and_resumes(tmp_path, uninterrupted, number):
    write_plugin(tmp_path, pause=0.005)
    with started(*COMMAND, *SWEEP, cwd=tmp_path) as process:
        children = under_way(tmp_path, process)
        (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # Ctrl-C reaches the whole group.
        errors = process.communicate(timeout=60)[1]
    wait_until(lambda: all(map(gone, children)), 20)
    if number != signal.SIGKILL:
        assert process.returncode == 128 + number
        assert "Traceback" not in errors
        assert "Warning" not in errors
    left = 16 - len(contents(tmp_path / "results"))
    assert f"Computing {left} of 16" in command(*SWEEP, cwd=tmp_path).stderr
    assert contents(tmp_path / "results") == uninterrupted


def test_ctrl_c_while_workers_start_prints_no_traceback(tmp_path):
    write_plugin(tmp_path, pause=0.05)
    with started(*COMMAND, *SWEEP, "tracking.enabled=true", cwd=tmp_path) as process:
        wait_until(lambda: len(workers(process)) == 2)
        children = workers(process)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    wait_until(lambda: all(map(gone, children)), 20)


def test_a_stop_waits_until_workers_have_started():
    events = []
    before = signal.signal(signal.SIGTERM, lambda *_: events.append("stopped"))
    with _stops_put_off():
        signal.raise_signal(signal.SIGTERM)
        events.append("started")
    signal.signal(signal.SIGTERM, before)
    assert events == ["started", "stopped"]


def test_a_killed_worker_costs_nothing(tmp_path, uninterrupted):
    write_plugin(tmp_path, pause=0.005)
    with started(*COMMAND, *SWEEP, cwd=tmp_path) as process:
        under_way(tmp_path, process)
        workers(process)[0].kill()
        assert process.wait(120) == 0
    assert contents(tmp_path / "results") == uninterrupted


def test_failures_are_listed_and_stop_no_other_run(tmp_path):
    write_plugin(tmp_path)
    result = command(*SWEEP, "policy.raise_on=3", "policy.crash_on=9", cwd=tmp_path)
    assert result.returncode == 1
    assert "linear_static/mine, seed 3: RuntimeError: unlucky seed" in result.stderr
    assert "linear_static/mine, seed 9: its worker died" in result.stderr
    assert len(contents(tmp_path / "results")) == 14
    assert 'mine.py", line' in next(tmp_path.glob("results/failures/*seed3-*")).read_text()


def test_the_one_run_left_cannot_take_the_command_down(tmp_path):
    write_plugin(tmp_path)
    for seeds, status in ((1, 0), (2, 1)):
        assert command(*SWEEP, f"seeds.count={seeds}", "policy.crash_on=1", cwd=tmp_path).returncode == status


def test_ctrl_c_inside_a_finaliser_is_not_lost(tmp_path):
    write_plugin(tmp_path, pause=0.05)
    with (tmp_path / "mine.py").open("a") as source:
        source.write("    def __del__(self):\n        os.kill(os.getpid(), 2)\n        time.sleep(1)\n")
    result = command(*SWEEP, cwd=tmp_path)
    assert result.returncode == 130
    assert "Traceback" not in result.stderr


def test_a_diverged_run_fails_by_name_and_leaves_no_result(tmp_path):
    execution = sweep(tmp_path, "env=shuttle", "policy=neural_rs", "policy.lr=0.001,1e37", "steps=90")
    assert len(contents(tmp_path)) == 1
    with pytest.raises(Exception, match=r"shuttle/neural_rs lr=1e\+37, seed 0: DivergenceError"):
        execution.raise_failures()


def test_a_disk_that_fills_leaves_no_partial_file(tmp_path, uninterrupted, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a .pyc file that the limit had cut short.
    write_plugin(tmp_path, pause=0.005)
    full = command(*SWEEP, cwd=tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1_400, 1_400)))
    assert full.returncode == 1
    assert "Computing 16" in full.stderr
    assert "the same command does the rest" in full.stderr
    assert "Traceback" not in full.stderr
    assert not [path for path in tmp_path.glob("results/runs/**/*") if path.is_file()]
    assert command(*SWEEP, cwd=tmp_path).returncode == 0
    assert contents(tmp_path / "results") == uninterrupted


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:-900] + b"\0" * 9 + b[-891:]])
def test_a_damaged_file_is_named_and_recomputed(tmp_path, capsys, damage):
    file = sweep(tmp_path, "steps=900", "seeds.count=2").runs[0].file
    before = contents(tmp_path)
    (tmp_path / file).write_bytes(damage((tmp_path / file).read_bytes()))
    sweep(tmp_path, "steps=900", "seeds.count=2")
    assert f"{file} is damaged, and will be computed again.\nComputing 1 of 2" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_a_file_from_a_newer_version_is_left_alone(tmp_path):
    (header,) = sweep(tmp_path, "steps=5").finished
    (tmp_path / header["file"]).write_bytes(pack(header | {"format_version": FORMAT_VERSION + 1}, {}))
    with pytest.raises(InputError, match="newer regretlab"):
        sweep(tmp_path, "steps=5")


def test_one_seed_gives_one_result_at_any_n_jobs(tmp_path):
    settings = "policy.warmup_steps=60", "policy.epochs=2"
    for n_jobs in (1, 2):
        arguments = "policy=nn_hmc,nn_discrete,ebm", "steps=170", f"n_jobs={n_jobs}", f"results_dir={n_jobs}"
        assert command(*arguments, "-m", *settings, "tracking.enabled=false", cwd=tmp_path).returncode == 0
    assert len(contents(tmp_path / "1")) == 3
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


def test_a_blas_that_a_later_run_loads_has_one_thread_too(tmp_path):
    write_plugin(tmp_path)
    with (tmp_path / "mine.py").open("a") as source:
        source.write("        assert {pool['num_threads'] for pool in threadpool_info()} == {1}\n")
        source.write("import scipy.linalg\nfrom threadpoolctl import threadpool_info\n")
    script = """
import sys
from experiments.compose import Sweep
from experiments.plan import plan
from experiments.worker import attempt
for policy in ("uniform", "mine"):
    print("scipy.linalg" in sys.modules)
    print(type(attempt(plan(Sweep([f"policy={policy}", "steps=2"]).jobs)[0][0])).__name__)
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert printed.split() == ["False", "Finished"] * 2


def test_submitit_runs_the_work_inside_its_jobs(tmp_path, uninterrupted):
    write_plugin(tmp_path, pause=0.005)
    result = command(
        "-m", *SWEEP, "seed=0,8", "seeds.count=8", "n_jobs=1", "hydra/launcher=submitit_local", cwd=tmp_path
    )
    assert result.returncode == 0, result.stderr
    assert contents(tmp_path / "results") == uninterrupted
    assert sum("Computing 8 of 8" in log.read_text() for log in tmp_path.glob("results/launches/**/*.err")) == 2


def test_dask_survives_losing_a_worker_and_needs_no_shared_disk(tmp_path):
    from distributed import Client

    home, port = tmp_path / "home", free_port()
    write_plugin(home, pause=0.005)
    (home / "my.csv").write_text("x,y\n" + "".join(f"{n % 7},{n % 3}\n" for n in range(40)))
    arguments = *SWEEP, "env=table", "env.path=my.csv", "env.label=y"  # The workers cannot resolve this path.
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(started(*dask, "scheduler", "--port", str(port), *quiet, cwd=tmp_path))
        options = [address, "--no-nanny", "--nthreads", "1", *quiet, "--local-directory"]
        crew = [stack.enter_context(started(*dask, "worker", *options, name, cwd=tmp_path)) for name in "ab"]
        with Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        with started(*COMMAND, *arguments, f"dask_scheduler={address}", cwd=home) as process:
            under_way(home, process)
            crew[0].kill()
            errors = process.communicate(timeout=120)[1]
            assert process.returncode == 0, errors
        assert list(tmp_path.glob("b/**/my.csv"))
    assert command(*arguments, "results_dir=local", cwd=home).returncode == 0
    assert len(contents(home / "results")) == 16
    assert contents(home / "results") == contents(home / "local")


def test_run_files_of_format_1_still_report(tmp_path):
    from experiments.report.general import write_report
    from experiments.report.results import Results

    results = Results.read(Store(ROOT / "tests/data/results_v1"))
    assert results.table()["regret"].dropna().tolist() == [
        results.store.series(results.store.files()[-1], "regret").sum()
    ]
    assert "SNIPS" in write_report(results, tmp_path).read_text()
