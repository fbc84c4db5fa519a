"""The figures of any sweep."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from experiments.labels import settings
from experiments.report import style
from experiments.report.results import Group, Results
from experiments.report.statistics import half_width

MAX_PANELS, MAX_LINES = 24, 12
PANEL = (5.6, 3.0)


def _variants(groups: list[Group]) -> list[int]:
    return style.variants((group.policy, f"{group.label.policy} {group.label.env}") for group in groups)


def draw_curves(axes: Axes, groups: list[Group], names: dict[str, str] | None = None) -> None:
    """Each group's mean curve with its 95% band. `names` maps policies to what the legend calls them."""
    for group, variant in zip(groups, _variants(groups), strict=True):
        steps, values = group.curves()
        if len(steps):
            mean, half, colour = values.mean(axis=0), half_width(values), style.colour(group.policy)
            # The leading space keeps Matplotlib from hiding a label that starts with an underscore.
            label = names[group.policy] if names else f" {style.wrapped(group.label.policy, 28)}"
            axes.plot(steps, mean, color=colour, linestyle=style.DASHES[variant], label=label)
            axes.fill_between(steps, mean - half, mean + half, color=colour, alpha=0.18, linewidth=0)
    axes.margins(x=0)
    for axis in (axes.xaxis, axes.yaxis):
        style.plain_ticks(axis)


def _title(env: str, groups: list[Group]) -> str:
    return style.wrapped(env) + (f"\n(the best {MAX_LINES} of {len(groups):,})" if len(groups) > MAX_LINES else "")


def curves(envs: dict[str, list[Group]], path: Path, xlabel: str, ylabel: str) -> None:
    with style.figure(path, min(len(envs), MAX_PANELS), size=PANEL) as panels:
        for axes, (env, groups) in zip(panels, envs.items(), strict=False):
            draw_curves(axes, groups[:MAX_LINES])
            axes.set(title=_title(env, groups), xlabel=xlabel, ylabel=ylabel)
            if not groups[0].logged:
                axes.set_ylim(bottom=0)
            style.legend(axes)


def time_against_regret(envs: dict[str, list[Group]], path: Path) -> None:
    with style.figure(path, min(len(envs), MAX_PANELS), size=PANEL) as panels:
        for axes, (env, groups) in zip(panels, envs.items(), strict=False):
            shown = groups[:MAX_LINES]
            seconds = [group.metric("seconds").mean() for group in shown]
            for group, x, variant in zip(shown, seconds, _variants(shown), strict=True):
                regret, label = group.metric("regret").to_numpy(), f" {style.wrapped(group.label.policy, 28)}"
                look = {"color": style.colour(group.policy), "marker": style.MARKERS[variant], "linestyle": "none"}
                axes.errorbar(x, regret.mean(), half_width(regret), label=label, **look)  # type: ignore[arg-type]
            style.log_scale(axes, "x", min(seconds) / 2, max(seconds) * 2)
            axes.set(title=_title(env, groups), xlabel="Seconds a run", ylabel="Final regret")
            axes.set_xlim(min(seconds) / 2, max(seconds) * 2)
            axes.set_ylim(bottom=0)
            style.plain_ticks(axes.yaxis)
            style.legend(axes)


def swept_lines(results: Results) -> dict[tuple[str, str], list[list[Group]]]:
    """By environment and setting, the runs that differ in that setting alone."""
    lines = defaultdict(list)
    keys = [*results.varying_settings(), "steps"]
    for group in results.groups:
        flat, env = settings(group.headers[0]), group.config["env"]["name"]
        for key in keys if not group.logged else ():
            if key in flat:
                data = {name: digest for name, digest in group.headers[0]["data"].items() if name != key}
                rest = repr([group.policy, sorted((flat | {key: None}).items()), group.headers[0]["code"], data])
                lines[env, key, rest].append(group)
    panels = defaultdict(list)
    for (env, key, _), groups in lines.items():
        if len(groups) > 1:
            panels[env, key].append(groups)
    return dict(panels)


def _line_label(group: Group, key: str, value: object) -> str:
    """The group's label, without its environment's name and the setting on the axis."""
    env_settings = group.label.env.removeprefix(group.config["env"]["name"])
    return f" {group.label.policy}{env_settings}".replace(f" {key.split('.', 1)[-1]}={value}", "")


def regret_against_settings(swept: dict[tuple[str, str], list[list[Group]]], path: Path) -> None:
    with style.figure(path, min(len(swept), MAX_PANELS), size=PANEL) as panels:
        for axes, ((env, key), lines) in zip(panels, swept.items(), strict=False):
            lines = lines[:MAX_LINES]
            values = [[settings(group.headers[0])[key] for group in line] for line in lines]
            flat = [value for line in values for value in line]
            numeric = all(type(value) in (int, float) for value in flat)
            for line, own, variant in zip(lines, values, _variants([line[0] for line in lines]), strict=True):
                xs = np.array(own if numeric else [style.wrapped(str(value), 16) for value in own])
                order = xs.argsort()
                regrets = [line[index].metric("regret").to_numpy() for index in order]
                axes.errorbar(
                    xs[order],
                    [regret.mean() for regret in regrets],
                    [half_width(regret) for regret in regrets],
                    color=style.colour(line[0].policy),
                    marker=style.MARKERS[variant],
                    linestyle=style.DASHES[variant] if numeric else "none",
                    label=style.wrapped(_line_label(line[0], key, own[0]), 28),
                )
            if numeric and min(flat) > 0 and max(flat) >= 20 * min(flat):
                style.log_scale(axes, "x", min(flat), max(flat))
            axes.set(title=style.wrapped(env), xlabel=key, ylabel="Final regret")
            axes.set_ylim(bottom=0)
            style.plain_ticks(axes.yaxis)
            style.legend(axes)
