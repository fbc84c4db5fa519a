"""The only module that imports MLflow."""

import logging
import os
import re
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path
from typing import NoReturn
from urllib.parse import quote

from filelock import FileLock

from experiments.labels import Label, settings
from experiments.plan import safe_name
from experiments.store import Header

# MLflow reads these on import. The first two keep it off the network.
for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}.items():
    os.environ.setdefault(_name, _value)

from mlflow import MlflowClient  # noqa: E402
from mlflow.entities import Metric, Param, Run, ViewType  # noqa: E402

logging.getLogger("mlflow").setLevel(logging.ERROR)

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"
IS_REPORT = "tags.report = 'true'"
CURVE_NAMES = {"regret": "cumulative_regret", "replay_reward": "replay_mean_reward"}
# Another machine that writes to the same store may have a clock that is a little behind.
CLOCK_SLACK_MS = 2_000


def _now() -> int:
    return int(time.time() * 1000)


def _embedded_uri(folder: Path) -> str:
    return f"sqlite:///{(folder / DATABASE).as_posix().replace('%', '%25').replace('?', quote('?'))}"


def _lock(folder: Path) -> FileLock:
    return FileLock(folder / ".mlflow.lock", poll_interval=0.01)


def _follow_move(folder: Path) -> None:
    """MLflow keeps artifacts by absolute path, and has no call to change it once the folder has moved."""
    here = (folder / ARTIFACTS).as_uri() + "/"
    with closing(sqlite3.connect(folder / DATABASE)) as database, database:
        for (location,) in database.execute("SELECT artifact_location FROM experiments").fetchall():
            before, found, _ = (location or "").rpartition(f"/{ARTIFACTS}/")
            if found and (old := before + found) != here:
                for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                    database.execute(
                        f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                        f" WHERE substr({column}, 1, length(:old)) = :old",
                        {"new": here, "old": old},
                    )


def _open_embedded(folder: Path) -> MlflowClient:
    path = folder / DATABASE
    if not path.exists():
        # Built aside, because a database whose creation was cut short could never be opened.
        from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

        draft = folder / f".{DATABASE}.tmp"
        for leftover in folder.glob(f"{draft.name}*"):
            leftover.unlink()
        uri = _embedded_uri(folder).removesuffix(DATABASE) + draft.name
        SqlAlchemyStore(uri, (folder / ARTIFACTS).as_uri()).engine.dispose()
        draft.rename(path)
    _follow_move(folder)
    return MlflowClient(_embedded_uri(folder))


def serve(folder: Path, port: int) -> NoReturn:
    """Become the MLflow UI's process."""
    folder = folder.resolve()
    with _lock(folder):
        client = _open_embedded(folder)
    print("In a few seconds, open one of these. Ctrl-C stops the server.")
    # MLflow's front page leads to its views for language models, which list no runs.
    view = "?workflowType=machine_learning"
    for experiment in client.search_experiments(filter_string="name != 'Default'"):
        page = f"http://127.0.0.1:{port}/#/experiments/{experiment.experiment_id}/runs"
        print(f"  {experiment.name}: {page}{view}")
        for report in client.search_runs([experiment.experiment_id], IS_REPORT):
            print(f"    its report: {page}/{report.info.run_id}/artifacts{view}")
    sys.stdout.flush()
    os.chdir(folder)
    options = ["--backend-store-uri", _embedded_uri(folder), "--default-artifact-root", (folder / ARTIFACTS).as_uri()]
    options += ["--no-serve-artifacts", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]  # Or each request would scroll the links away.
    os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options])


class MlflowStore:
    """One experiment, in which each run is logged once. Hold `lock` and call `refresh` before logging."""

    def __init__(self, folder: Path, uri: str | None, experiment: str) -> None:
        self.folder, self.uri, self.experiment = folder.resolve(), uri, experiment
        self.lock = _lock(self.folder)
        self.experiment_id: str | None = None
        #: By setup and seed, the id of a run that was cut short, or None for one that is whole.
        self.known: dict[tuple[str, str], str | None] = {}
        self.searched_at: dict[str, int] = {}
        self.fresh: set[str] = set()

    def refresh(self) -> None:
        """Another sweep may have written since the lock was last held."""
        self.fresh.clear()
        if self.experiment_id is not None:
            return
        self.client = MlflowClient(self.uri) if self.uri else _open_embedded(self.folder)
        found = self.client.get_experiment_by_name(self.experiment)
        if found is None:
            artifacts = None if self.uri and self.uri.startswith(("http", "databricks")) else self._artifact_folder()
            tags = {"mlflow.experimentKind": "custom_model_development"}
            self.experiment_id = self.client.create_experiment(self.experiment, artifacts, tags)
        else:
            if found.lifecycle_stage == "deleted":  # It would block its name.
                self.client.restore_experiment(found.experiment_id)
            self.experiment_id = found.experiment_id

    def _artifact_folder(self) -> str:
        return (self.folder / ARTIFACTS / safe_name(self.experiment)).as_uri()

    def _search(self, condition: str) -> list[Run]:
        runs: list[Run] = []
        token = None
        while True:
            page = self.client.search_runs([str(self.experiment_id)], condition, ViewType.ACTIVE_ONLY, page_token=token)
            runs += page
            if not (token := page.token):
                return runs

    def _learn_what_exists(self, setup: str) -> None:
        since, self.searched_at[setup] = self.searched_at.get(setup, 0), _now() - CLOCK_SLACK_MS
        for run in self._search(f"tags.setup = '{setup}' and attributes.start_time >= {since}"):
            self.known[setup, run.data.tags["seed"]] = None if run.info.status == "FINISHED" else run.info.run_id
        self.fresh.add(setup)

    def log_run(self, header: Header, label: Label) -> bool:
        """Whether it had to be added."""
        setup, seed, config = header["setup"], str(header["seed"]), header["config"]
        if self.known.get((setup, seed), "") is not None and setup not in self.fresh:
            self._learn_what_exists(setup)
        run_id, started = self.known.get((setup, seed), ""), _now()
        if run_id is None:
            return False
        if not run_id:
            name = f"{label.env[:200]} / {label.policy[:200]} / seed {seed}"
            tags = {"setup": setup, "seed": seed, "file": header["file"]}
            run_id = self.client.create_run(str(self.experiment_id), started, tags, name).info.run_id
        values = {"env": config["env"]["name"], "policy": config["policy"]["name"], "seed": seed} | settings(header)
        parameters = [Param(re.sub(r"[^\w. -]", "_", key), str(value)[:6000]) for key, value in values.items()]
        stamp = int(header["finished"] * 1000)
        metrics = [Metric(k, v, stamp, 0) for k, v in header["metrics"].items() if isinstance(v, int | float)]
        if curve := header["curve"]:
            points = list(zip(curve["steps"], curve["values"], strict=True))[::-2]
            metrics += [Metric(CURVE_NAMES[curve["name"]], value, stamp, step) for step, value in points]
        self.client.log_batch(run_id, metrics, parameters)
        self.client.set_terminated(run_id, end_time=started + int(header["metrics"]["seconds"] * 1000))
        self.known[setup, seed] = None
        return True

    def log_report(self, report: Path) -> None:
        """The experiment's one run named `report` holds the latest."""
        earlier = self._search(IS_REPORT)
        run = (
            earlier[0]
            if earlier
            else self.client.create_run(str(self.experiment_id), None, {"report": "true"}, "report")
        )
        self.client.log_artifacts(run.info.run_id, str(report))
        self.client.set_terminated(run.info.run_id)
