from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import special, stats

from bandits import Arms, DivergenceError, InputError, Interval, Problem, make_policy, run
from bandits.core import Streams
from bandits.exploration.centroids import Centroids
from bandits.exploration.choice import pick, share_among_best, share_by_inverse_gap, softmax
from bandits.exploration.inverse_gap import SmoothInverseGap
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


def fitted_to_means(policy, **settings):
    """Four arms whose predictions at context 1 are 0.5, 0.25, 0.5 and 0, after four rewards."""
    agent = make_policy(policy, 1, 4, intercept=False, scale_rewards=False, **settings)
    agent.update(np.ones((4, 1)), [0, 1, 2, 3], [1, 0.5, 1, 0])
    return agent.policy.distribution(np.ones((1, 1)))[0]


def test_epsilon_greedy_by_hand():
    assert fitted_to_means("epsilon_greedy", epsilon=0.2) == pytest.approx([0.45, 0.05, 0.45, 0.05])


def test_squarecb_by_hand():
    # gamma = 12 * sqrt(4): 1 / (4 + 6) and 1 / (4 + 12), and the two best arms halve the rest.
    assert fitted_to_means("squarecb", gamma_scale=12.0) == pytest.approx([0.41875, 0.1, 0.41875, 0.0625])


def test_smooth_igw_has_its_density_and_an_atom_at_the_best_action():
    sampler = SmoothInverseGap(AXIS, SimpleNamespace(rows=4), gamma_scale=0.5, gamma_exponent=0.5, search_points=7)
    draws = sampler.sample(lambda a: (-((a - 2) ** 2), None), 20_000, RNG(0))
    # Away from the atom, the density is 1 / (6 (1 + (a - 2)^2)): a Cauchy's, cut to the interval.
    mass = np.arctan(4) + np.arctan(2)
    assert (draws != 2).mean() == pytest.approx(mass / 6, abs=0.01)
    assert stats.kstest(draws[draws != 2], lambda a: (np.arctan(a - 2) + np.arctan(2)) / mass).pvalue > 0.01
    assert run("circle_static", "smooth_igw", steps=120, train_steps=1)["probability"][100:].isna().all()


def test_ties_are_split_evenly():
    arms, probabilities = pick(share_among_best(np.tile([1.0, 0, 1, 1], (30_000, 1))), RNG(0))
    assert np.bincount(arms) / 30_000 == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.01)
    assert probabilities == pytest.approx(1 / 3)


@pytest.mark.parametrize("scores", [[np.nan, 1.0], [1.0, np.nan]])
def test_a_nan_score_is_never_played_around(scores):
    scores = np.array([scores])
    for shares in (share_among_best(scores), softmax(scores, 1.0), share_by_inverse_gap(scores, 1.0)):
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


def clustered(rng, rows, features):
    centres = rng.normal(size=(6, features)) * (rng.random((6, features)) < 0.3)
    return centres[rng.integers(6, size=rows)] + 1e-3 * rng.normal(size=(rows, features))


POINTS = {
    "round": lambda rng, *shape: rng.normal(size=shape),
    "clustered": clustered,
    "tied": lambda rng, *shape: rng.integers(2, size=shape) * (np.arange(shape[1]) < 3),
    "far from 0": lambda rng, *shape: 1e4 + rng.normal(size=shape),
    "of every size": lambda rng, *shape: clustered(rng, *shape) * 10 ** rng.uniform(-17, 18, (shape[0], 1)),
    "on a turning plane": lambda rng, rows, features: np.sin(
        rng.normal(size=(rows, 2)) @ rng.normal(size=(2, features)) / 3 + np.arange(rows)[:, None] / 500
    ),
}


@pytest.mark.parametrize("kind", POINTS)
@pytest.mark.parametrize(("features", "memory", "k"), [(1, 2_000, 1), (13, 700, 50), (140, 1_500, 7)])
def test_pruning_never_loses_a_neighbour(kind, features, memory, k):
    points = POINTS[kind](RNG(features), 2_400, features).astype(np.float32)
    knn = NearestNeighbours(Problem(features, Arms(2)), Raw(), k, memory, 1e-4, 0.008)
    for seen in range(60, len(points), 60):
        knn.observe(points[seen - 60 : seen], np.zeros(60, int))
        queries, newest_first = points[seen - 2 : seen + 6], np.arange(seen)[::-1][:memory]
        for query, slots, distances in zip(queries, *knn.index.nearest(seen, queries), strict=True):
            true = np.square(points[newest_first] - query, dtype=float).sum(axis=1)
            nearest = np.argsort(true, kind="stable")[:k]
            np.testing.assert_allclose(distances, true[nearest], rtol=1e-5, atol=1e-36)
            if kind == "tied":
                assert np.array_equal(slots, newest_first[nearest] % memory)


def test_knn_stores_a_late_reward_as_the_model_embeds_it_then():
    model = SimpleNamespace(embed=lambda contexts: contexts)
    knn, context = NearestNeighbours(Problem(1, Arms(2)), model, 1, 9, 0.1, 0.1), np.ones((1, 1))
    knn.observe(3 * context, np.array([0]))
    knn.shares(context, None)
    knn.observe(2 * context, np.array([0]))
    model.embed = lambda contexts: 7 * contexts
    knn.observe(context, np.array([0]))
    assert knn.index.points[:3, 0].tolist() == [3, 2, 7]


def test_a_knn_memory_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match=r"policy.memory=1000000000000 on 9 features needs about [\d,]+ GB"):
        make_policy("reglinrs", 9, 2, memory=10**12)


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
