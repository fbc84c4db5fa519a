"""That the benchmark compares like with like, and judges rightly. No test here depends on a time."""

import numpy as np
import pandas as pd
import pytest
import torch

from bandits import InputError
from bandits.api import config_of
from experiments import commands
from experiments.benchmarks import SECTIONS, training
from experiments.benchmarks.findings import Target, Timing
from experiments.benchmarks.pages import _readable, _row


def test_a_miss_is_marked_as_a_miss():
    ours, theirs = Timing("ours", 2.0), Timing("theirs", 6.0)
    targets = [Target("", ours, theirs, *goal) for goal in ((3,), (3.1,), (0.34, True), (0.33, True))]
    shown = _readable(pd.DataFrame(_row("", target) for target in targets))
    assert shown["Verdict"].tolist() == ["met", "MISSED", "met", "MISSED"]
    assert shown["Ratio"].tolist()[1:3] == ["3.00× as fast", "0.333× as much"]


def test_stock_pytorch_fits_as_well_as_ours():
    history = training._History("shuttle", "uniform", 200)
    config = config_of("policy", "neural_rs_xe", {"train_steps": 150}, history.paper)
    target = training._step("", history, config, lambda: [torch.arange(200)] * 150, 1)
    assert target.ours.quality == pytest.approx(target.baseline.quality, rel=0.25)
    assert target.ours.quality < np.abs(history.rewards - history.rewards.mean()).mean() / 2


def test_sections_run_alone_and_share_a_page(tmp_path):
    pytest.importorskip("mabwiser")
    for sections in (["peers"], ["adaptive", "training", "widths", "policies", "scaling"]):
        commands.bench(sections, tmp_path, quick=True)
    folder = tmp_path / "quick/benchmarks"
    page = (folder / "README.md").read_text()
    assert page.count("| met |") + page.count("| MISSED |") == 14
    assert [name for name in SECTIONS if f"({name}.md)" in page] == list(SECTIONS)[:6]
    assert "kernel" in (folder / "peers.md").read_text()
    for section in ("policies-a_step*.csv", "policies-one_decision*.csv", "scaling-seconds*.csv"):
        (table,) = map(pd.read_csv, folder.glob(section))
        assert table["Policy"].str.startswith("adaptive").sum() == 2  # On arms, and on an interval.
    races = pd.read_csv(folder / "peers-targets.csv").drop(index=2)  # The two SquareCBs fit their models differently.
    assert races["our_quality"].to_numpy() == pytest.approx(races["their_quality"], rel=0.2)
    assert races.loc[3, "our_quality"] == pytest.approx(races.loc[3, "their_quality"])  # RegLinRS has no ties.
    with pytest.raises(InputError, match="Did you mean 'peers'"):
        commands.bench(["peer"], tmp_path, quick=True)
