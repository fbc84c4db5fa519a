import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import special, stats

from bandits import Arms, DivergenceError, Interval, Problem, make_policy, run
from bandits.core import Streams
from bandits.exploration.centroids import Centroids
from bandits.exploration.choice import pick, share_among_best, softmax
from bandits.exploration.neighbours import NearestNeighbours
from bandits.exploration.samplers import HamiltonianMonteCarlo, Langevin
from bandits.exploration.satisficing import OutputSoftmax, TrialRatio
from bandits.models.scales import Axis

RNG = np.random.default_rng
AXIS = Axis(Problem(1, Interval(0, 6)), [0, 6])


class Raw:
    def embed(self, contexts):
        return contexts


def test_hmc_recovers_a_truncated_normal():
    sampler = HamiltonianMonteCarlo(AXIS, 0.5, step_size=0.7, leapfrog_steps=2, burn_in=100, start=4, bounds=[0.5, 5])
    draws = sampler.sample(lambda a: (-((a - 1) ** 2) / 2, 1 - a), 5_000, RNG(0))
    spread = np.sqrt(0.5)
    assert stats.kstest(draws, stats.truncnorm(-0.5 / spread, 4 / spread, 1, spread).cdf).pvalue > 0.01


def test_sgld_finds_a_minimum_with_the_spread_that_theory_gives():
    sampler = Langevin(AXIS, alpha=2, step_size=0.4, noise=0.05, sgld_steps=100)
    draws = sampler.sample(lambda a: (-((a - 2) ** 2) / 2, 2 - a), 20_000, RNG(0))
    assert draws.mean() == pytest.approx(2, abs=0.002)
    assert draws.std() == pytest.approx(0.8 * 0.05 / np.sqrt(1 - 0.8**2), rel=0.02)  # An AR(1) process.


@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=9), st.sampled_from([5e-324, 1e-300, 1e-12, 0.1, 1e6]))
def test_softmax_is_a_distribution_at_any_alpha(scores, alpha):
    shares = softmax(np.array([scores]), alpha)[0]
    assert shares.sum() == pytest.approx(1)
    assert shares[np.argmax(scores)] == shares.max()
    if alpha >= 0.1:
        assert shares == pytest.approx(special.softmax(np.array(scores) / alpha), abs=1e-7)


def test_alpha_anneals():
    agent = make_policy("nn_discrete", 1, 3, alpha=0.6, alpha_half_life=5, warmup_steps=10, train_steps=1)
    agent.update(np.zeros((10, 1)), [0, 1] * 5, [0, 1] * 5)
    means = agent.policy.schedule.model.mean(np.ones((1, 1)))
    assert agent.policy.distribution(np.ones((1, 1))) == pytest.approx(special.softmax(means / 0.2, axis=1))


def test_ties_are_split_evenly():
    arms, probabilities = pick(share_among_best(np.tile([1.0, 0, 1, 1], (30_000, 1))), RNG(0))
    assert np.bincount(arms) / 30_000 == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.01)
    assert probabilities == pytest.approx(1 / 3)


@pytest.mark.parametrize("scores", [[np.nan, 1.0], [1.0, np.nan]])
def test_a_nan_score_is_never_played_around(scores):
    for shares in (share_among_best(np.array([scores])), softmax(np.array([scores]), 1.0)):
        with pytest.raises(DivergenceError):
            pick(shares, RNG(0))


@pytest.mark.parametrize(("aspiration", "arm"), [(0.9, 1), (0.1, 0)])
def test_rs_explores_when_short_and_exploits_when_satisfied(aspiration, arm):
    agent = make_policy("rs", 1, 2, aspiration=aspiration, initial_pulls=0, scale_rewards=False)
    agent.update(np.zeros((4, 1)), [0, 0, 0, 1], [0.5, 0.5, 0.5, 0.3])
    # At 0.9: 3/4 * -0.4 < 1/4 * -0.6. At 0.1: 3/4 * 0.4 > 1/4 * 0.2.
    assert agent.act([0]).actions == [arm]


def test_trial_ratio_and_xe_by_hand():
    ratio = TrialRatio(Problem(1, Arms(3)))
    ratio.observe(None, np.array([0, 0, 0, 2]))
    assert ratio.shares(None, np.zeros((1, 3)))[0] == pytest.approx([0.75, 0, 0.25])
    assert OutputSoftmax().shares(None, np.log([[1.0, 3.0]]))[0] == pytest.approx([0.25, 0.75])


def test_the_xe_head_learns_how_often_each_arm_is_played():
    head = make_policy("neural_rs_xe_head", 1, 2, lr=0.02, hidden=[8]).policy.rule.reliability
    contexts, arms = np.tile([[-2.0]] * 4 + [[2.0]] * 4, (100, 1)), np.tile([0, 0, 0, 1, 0, 1, 0, 1], 100)
    head.observe(contexts, arms)
    assert head.shares(contexts[3:5], None) == pytest.approx(np.array([[0.75, 0.25], [0.5, 0.5]]), abs=0.01)


def test_knn_by_hand():
    knn = NearestNeighbours(Problem(1, Arms(3)), Raw(), k=2, memory=9, epsilon=0.1, zeta=0.1)
    knn.observe(np.array([[1.0], [3.0], [9.0]]), np.array([0, 1, 2]))
    # d^2 = 1 and 9, their mean 5: similarities 0.1 / (0.1 + 0.1) and 0.1 / (1.7 + 0.1), as 9 to 1.
    assert knn.shares(np.zeros((1, 1)), None)[0] == pytest.approx([0.9, 0.1, 0])


@given(st.integers(0, 700), st.integers(1, 600), st.integers(1, 60), st.integers(1, 9), st.sampled_from([1, 3, 1000]))
@example(3, 100, 50, 2, 1000)  # Fewer than k points.
@example(90, 100, 50, 2, 1)  # All points equal.
@example(700, 300, 50, 5, 1000)  # A memory that has wrapped round.
def test_knn_matches_brute_force(rows, memory, k, features, levels):
    rng = RNG(rows)
    points, arms = rng.integers(levels, size=(rows + 1, features)).astype(float), rng.integers(4, size=rows)
    knn = NearestNeighbours(Problem(features, Arms(4)), Raw(), k, memory, 1e-4, 0.008)
    knn.observe(points[:-1], arms)
    expected = np.full(4, 0.25)
    if rows:
        distances = ((points[:-1] - points[-1]) ** 2).sum(axis=1)[::-1][:memory]
        nearest = np.argsort(distances, kind="stable")[:k]
        relative = distances[nearest] / (distances[nearest].mean() or 1)
        similarity = 1e-4 / (np.maximum(relative - 0.008, 0) + 1e-4)
        expected = np.bincount(arms[::-1][nearest], similarity, 4) / similarity.sum()
    assert knn.shares(points[-1:], None)[0] == pytest.approx(expected)


def test_kmeans_by_hand():
    kmeans = Centroids(Problem(1, Arms(2)), Streams(0), Raw(), decay=0.5, epsilon=1.0, centroids=2)
    kmeans.centres[0, :, 0] = [1, 5]
    kmeans.observe(np.array([[2.0]]), np.array([0]))
    assert kmeans.centres[0, :, 0] == pytest.approx([2, 2])  # With weights 1/2 and 1/4.
    kmeans.observe(np.array([[5.0]]), np.array([0]))
    assert kmeans.centres[0, :, 0] == pytest.approx([3.5, 4])  # Those decay to 1/4 and 1/8; each gains 1/4.
    count = 1.5 / 2 * (1 / 1.5 + 1)
    assert kmeans.shares(np.array([[4.0]]), None)[0] == pytest.approx(special.softmax([count, 0]))


@pytest.mark.parametrize("aspiration", [-5.0, 5.0])
@pytest.mark.parametrize("policy", ["rs", "reglinrs", "neural_rs", "neural_rs_kmeans", "neural_rs_xe"])
def test_an_aspiration_level_beyond_every_arm_runs(policy, aspiration):
    frame = run("artificial", policy, steps=100, aspiration=aspiration)
    assert frame.attrs["subjective_regret"] == pytest.approx((aspiration - frame["reward"]).sum())
