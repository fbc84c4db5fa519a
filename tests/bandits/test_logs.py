import runpy

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from bandits import InputError, Interval, make_env, run
from bandits.offline.estimators import estimates
from bandits.offline.matching import BoxKernel

COVERAGE = runpy.run_path(str(ROOT / "scripts/log_coverage.py"))
LOG = "x,item,click,p\n1,a,1,0.25\n5,b,0,0.5\n2,b,1,0.5\n7,a,0,1\n"


def read(tmp_path, content=LOG, **settings):
    (tmp_path / "log.csv").write_text(content if isinstance(content, str) else content.to_csv(index=False))
    return make_env("logged", path=tmp_path / "log.csv", action="item", reward="click", propensity="p", **settings)


def test_estimates_by_hand(tmp_path):
    metrics = run(read(tmp_path, train_fraction=0), "uniform").attrs  # The weights are 2, 1, 1 and 0.5.
    assert metrics["ips"] == pytest.approx(3 / 4)
    assert metrics["ips_high"] == pytest.approx(3 / 4 + 1.96 * np.sqrt(2.75 / 3) / 2, abs=1e-4)
    assert metrics["snips"] == pytest.approx(3 / 4.5)
    assert metrics["effective_sample_size"] == pytest.approx(4.5**2 / 6.25)
    assert (metrics["log_mean_reward"], metrics["low_overlap"], metrics["probabilities"]) == (0.5, True, "exact")
    assert "regret" not in metrics
    doubly = estimates(np.array([2.0, 0]), np.array([1.0, 0]), np.array([0.75, 0.5]), np.array([0.5, 0.25]))["dr"]
    assert doubly == pytest.approx((0.5 + 2 * 0.25 + 0.25) / 2)


@pytest.mark.parametrize("case", COVERAGE["CASES"], ids=lambda case: case[0])
def test_intervals_cover_the_truth_about_95_percent_of_the_time(case):
    rates = np.mean([COVERAGE["covered"](*case, seed, rows=2_000) for seed in range(150)], axis=0)
    assert ((rates >= 0.89) & (rates < 1)).all(), rates


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("5,b,0,", "nothing in row 2 .* propensity"),
        ("5,b,0,0", "row 2 .* above 0"),
        ("5,b,0,-0.5", "row 2 .* above 0"),
        ("5,b,0,1.5", "row 2 .* above 1"),
        ("5,b,,0.5", "row 2 .* reward"),
        ("5,,0,0.5", "row 2 .* action"),
    ],
)
def test_bad_rows_are_named(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, LOG.replace("5,b,0,0.5", row))


def test_more_samples_than_could_fit_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"env\.samples.* 10000"):
        read(tmp_path, samples=10**9)


def test_the_kernel_keeps_its_mass_at_the_edge():
    kernel = BoxKernel(Interval(0, 4, grid=2), bandwidth=1)
    assert kernel.density(np.array([0.25, 0.25, 2]), np.array([1, 1.5, 1.5])) == pytest.approx([0.8, 0, 0.5])
    assert kernel.average(np.array([[0.25, 1.5]]), np.array([[10, 20]]))[0] == pytest.approx([10, 12.5])


def test_prices_are_continuous_and_their_densities_may_pass_1(tmp_path):
    rng = np.random.default_rng(0)
    prices = rng.uniform(1, 1.5, 3_000)
    env = read(tmp_path, pd.DataFrame({"x": rng.random(3_000), "item": prices, "click": 2 * prices, "p": 2.0}))
    metrics = run(env, "uniform").attrs
    assert metrics["snips"] == pytest.approx(2.5, abs=0.03)
    assert metrics["probabilities"] == "sampled"


def test_replay_undoes_the_loggers_bias_and_shows_learning(tmp_path):
    rng = np.random.default_rng(0)
    good = rng.random(8_000) < 0.2
    log = pd.DataFrame({"x": rng.random(8_000), "item": good * 1, "click": good * 1, "p": np.where(good, 0.2, 0.8)})
    env = read(tmp_path, log, train_fraction=0, replay=True)
    uniform = run(env, "uniform").attrs
    assert uniform["replay_mean_reward"] == pytest.approx(0.5, abs=0.04)
    assert uniform["replay_rows"] == pytest.approx(1_600, rel=0.1)
    assert not uniform["low_overlap"]
    assert np.mean(run(env, "ts").attrs["replay_rewards"][-500:]) > 0.98


def test_the_policy_never_learns_from_the_rows_it_is_scored_on(tmp_path):
    arms = np.arange(400) % 2
    log = pd.DataFrame({"x": 1.0, "item": arms, "click": np.where(np.arange(400) < 100, arms, 1 - arms), "p": 0.5})
    assert run(read(tmp_path, log, train_fraction=0.25), "lingreedy").attrs["ips"] == 0


def test_a_ladder_of_prices_is_not_guessed_to_be_continuous(tmp_path):
    log = pd.DataFrame(
        {"x": 1, "item": 5 + np.arange(3_000) % 150 / 10, "click": np.arange(3_000) % 7 == 0, "p": 1 / 150}
    )
    with pytest.raises(InputError, match=r"env\.continuous"):
        read(tmp_path, log)
    assert run(read(tmp_path, log, continuous=False), "uniform").attrs["ips"] == pytest.approx(1 / 7, abs=0.001)
    assert run(read(tmp_path, log, continuous=True), "uniform").attrs["low_overlap"]


def test_an_unfinished_warm_up_is_flagged(tmp_path):
    flags = [run(read(tmp_path), policy).attrs["warming_up"] for policy in ("nn_discrete", "neural_rs", "linucb")]
    assert flags == [True, True, False]
