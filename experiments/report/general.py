"""The report on any sweep."""

import base64
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd

from experiments.report import figures
from experiments.report.leaderboard import METHOD, leaderboard, readable
from experiments.report.results import Group, Results
from experiments.report.summary import log_estimates, log_notes
from experiments.report.tables import write_csv, write_table

LOG_METHOD = (
    "IPS, SNIPS and DR (doubly robust) estimate each policy's mean reward on the log's held-out rows, with 95%"
    " intervals. Probabilities are exact, or sampled where the policy has no closed form for them."
)
FIGURES = {
    "regret_curves": "Regret curves (mean and 95% band)",
    "regret_against_settings": "Regret against swept settings (mean and 95% interval)",
    "time_against_regret": "Time against regret (mean and 95% interval)",
    "replay_curves": "Learning curves by replay (mean and 95% band)",
}
TABLES = ("leaderboard", "log_estimates", "arms")


def write_report(results: Results, folder: Path) -> Path:
    """Returns the page."""
    folder.mkdir(exist_ok=True)
    for name in (*FIGURES, *TABLES):  # One that no longer applies must not linger from an earlier report.
        for suffix in ("png", "pdf", "md", "csv", "tex"):
            (folder / f"{name}.{suffix}").unlink(missing_ok=True)
    write_csv(results.table(), folder / "runs.csv")
    simulated = {env: groups for env, groups in results.by_env.items() if not groups[0].logged}
    logged = {env: groups for env, groups in results.by_env.items() if groups[0].logged}
    tables = _regret_part(results, simulated, folder) + _log_part(logged, folder) + _arm_part(results, folder)
    notes = results.notes + log_notes(results)
    if len(results.by_env) > figures.MAX_PANELS:
        notes.append(f"The figures show the first {figures.MAX_PANELS} environments. The tables have them all.")
    template = jinja2.Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True)
    images = {title: folder / f"{name}.png" for name, title in FIGURES.items()}
    page = template.render(
        overview=f"Runs: {len(results.headers):,}. Environments: {len(results.by_env):,}.",
        notes=notes,
        tables=tables,
        methods=[METHOD] * bool(simulated) + [LOG_METHOD] * bool(logged),
        figures=[(title, base64.b64encode(p.read_bytes()).decode()) for title, p in images.items() if p.exists()],
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
    return folder / "index.html"


def _per_env(table: pd.DataFrame, title: str = "") -> list[tuple[str, pd.DataFrame]]:
    return [
        (f"{title}{env}", rows.drop(columns="Environment")) for env, rows in table.groupby("Environment", sort=False)
    ]


def _regret_part(results: Results, envs: dict[str, list[Group]], folder: Path) -> list[tuple[str, pd.DataFrame]]:
    if not envs:
        return []
    board = pd.concat(map(leaderboard, envs.values()), ignore_index=True)
    write_table(folder / "leaderboard", shown := readable(board), board)
    figures.curves(envs, folder / "regret_curves", "Step", "Cumulative regret")
    figures.time_against_regret(envs, folder / "time_against_regret")
    if swept := figures.swept_lines(results):
        figures.regret_against_settings(swept, folder / "regret_against_settings")
    return _per_env(shown)


def _log_part(envs: dict[str, list[Group]], folder: Path) -> list[tuple[str, pd.DataFrame]]:
    if not envs:
        return []
    table = pd.DataFrame(
        {"Environment": env, "Policy": group.label.policy, "Seeds": len(group.headers)} | log_estimates(group)
        for env, groups in envs.items()
        for group in groups
    )
    write_table(folder / "log_estimates", table)
    if replayed := {env: groups for env, groups in envs.items() if any(group.curves()[0].size for group in groups)}:
        figures.curves(replayed, folder / "replay_curves", "Rows accepted", "Mean reward so far")
    return _per_env(table)


def _arm_part(results: Results, folder: Path) -> list[tuple[str, pd.DataFrame]]:
    """For a table, how the best policy did on each arm, under the name that the arm has in the file."""
    rows = []
    for env, (best, *_) in results.by_env.items():
        if best.logged or not best.headers[0]["arms"] or not best.headers[0]["data"]:
            continue
        arms = best.headers[0]["arms"]
        counts = np.zeros((3, len(arms)))
        for header in best.headers:
            right, played = (results.store.series(header["file"], name) for name in ("best_action", "action"))
            counts += [np.bincount(each, minlength=len(arms)) for each in (right, played, right[right == played])]
        for arm, means in zip(arms, counts.T / len(best.headers), strict=True):
            cells = {name: f"{mean:,.1f}" for name, mean in zip(("Best", "Played", "Both"), means, strict=True)}
            rows.append({"Arm": arm, "Environment": env, "Policy": best.label.policy} | cells)
    if not rows:
        return []
    write_table(folder / "arms", table := pd.DataFrame(rows))
    return _per_env(table, "Steps at which each arm was best, and was played: ")
