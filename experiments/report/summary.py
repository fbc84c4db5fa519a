"""The short table that ends a command."""

import pandas as pd

from experiments.report.results import Group, Results
from experiments.report.tables import number, plus_minus, span

MAX_ROWS = 60


def log_estimates(group: Group) -> dict[str, str]:
    """Means over seeds. An interval reflects the log's own noise, which more seeds do not reduce."""
    mean = {name: group.metric(name).mean() for name in group.headers[0]["metrics"] if name != "probabilities"}
    cells = {
        name.upper(): f"{number(mean[name])} ({span(mean[f'{name}_low'], mean[f'{name}_high']) or 'no interval'})"
        for name in ("ips", "snips", "dr")
    }
    return cells | {
        "log's mean": number(mean["log_mean_reward"]),
        "effective rows": number(mean["effective_sample_size"]),
        "probabilities": group.headers[0]["metrics"]["probabilities"],
    }


def log_notes(results: Results) -> list[str]:
    warnings = {
        "low_overlap": "the log has too little overlap with this policy to tell it from others, or its propensities"
        " are wrong. Do not rely on these estimates or their intervals.",
        "warming_up": "it was still warming up, so what is scored is random play. Give it more rows to learn from.",
    }
    return [
        f"{group.label.policy} on {group.label.env}: {warning}"
        for group in results.groups
        for metric, warning in warnings.items()
        if group.logged and group.metric(metric).max() > 0
    ]


def summary(results: Results) -> str:
    regrets, estimates = [], []
    for group in (group for groups in results.by_env.values() for group in groups):
        row = {"env": group.label.env, "policy": group.label.policy, "seeds": str(len(group.headers))}
        if group.logged:
            estimates.append(row | log_estimates(group))
        else:
            regret = group.metric("regret")
            row["regret ± sd" if len(results.headers) > len(results.groups) else "regret"] = plus_minus(
                regret.mean(), regret.std()
            )
            regrets.append(row | {"seconds a run": number(group.metric("seconds").mean(), 2)})
    parts = [
        pd.DataFrame(rows[:MAX_ROWS]).to_string(index=False)
        + (f"\n... and {len(rows) - MAX_ROWS:,} more rows" if len(rows) > MAX_ROWS else "")
        for rows in (regrets, estimates)
        if rows
    ]
    return "\n\n".join(parts + results.notes + log_notes(results)[:MAX_ROWS])
