import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from threadpoolctl import threadpool_info, threadpool_limits

import bandits
from bandits import Interval, Problem
from bandits.adaptive import committee, recent, trees
from bandits.adaptive.optimism import WILSON, chance_bounds
from bandits.adaptive.points import COUNT, REWARD, merge_nearest
from bandits.adaptive.process import JITTER, Process
from bandits.adaptive.slide import SWERVES, Slide
from bandits.adaptive.stacking import Stacking

QUICK = settings(max_examples=15, deadline=None, derandomize=True)


def play(agent, contexts, pay):
    """Returns the actions. `pay` maps steps and actions to rewards."""
    actions = []
    while len(actions) < len(contexts):
        steps = np.arange(len(actions), min(len(actions) + agent.policy.frozen_for(), len(contexts)))
        chosen = agent.act(contexts[steps]).actions
        agent.update(contexts[steps], chosen, pay(steps, chosen))
        actions += chosen.tolist()
    return np.array(actions)


def filled_process(binary, rows=30):
    rng = np.random.default_rng(0)
    process = Process(Problem(2, Interval(0, 1), binary), 64, radius=True, forgets=True)
    process.prior.settings += rng.normal(0, 0.3, len(process.prior.settings))
    process.prior.settings[-6] = -2 * np.log(40)  # A length of time that 30 rows can feel.
    rewards = rng.integers(2, size=rows).astype(float) if binary else rng.normal(5, 2, rows)
    for part in np.split(np.arange(rows), 3):
        process.points.add(rng.normal(size=(10, 2)), rng.random(10), rewards[part], np.zeros(10), np.zeros(10))
    return process, rewards


def covariance(values, first, second):
    """The documented formula, written out."""
    gaps = (first[:, None] - second) * torch.exp(values[:-5] / 2)
    common, static = torch.sigmoid(values[-5:-3])
    time = 3**0.5 * gaps[..., -1].abs()
    contexts = common + (1 - common) * torch.exp(-gaps[..., :-2].square().sum(-1) / 2)
    steps = static + (1 - static) * (1 + time) * torch.exp(-time)
    return values[-3].exp() * torch.exp(-gaps[..., -2].square() / 2) * contexts * steps


def test_process_matches_the_textbook_posterior_and_autograd_of_the_evidence():
    process, rewards = filled_process(binary=False)
    values = torch.tensor(process.prior.settings, requires_grad=True)
    process.fit(learn_settings=True)
    places, targets = torch.tensor(process.points.places()), torch.tensor(stats.zscore(rewards))
    noisy = covariance(values, places, places) + (values[-2].exp() + JITTER) * torch.eye(30, dtype=torch.float64)
    torch.distributions.MultivariateNormal(values[-1].expand(30), noisy).log_prob(targets).backward()
    np.testing.assert_allclose(process.prior.pending, values.grad, rtol=1e-6, atol=1e-9)

    context = np.array([[0.3, -1.0]])
    query = torch.tensor(np.r_[process.points.standardised(context)[0], 0.4, 0.0][None])
    with torch.no_grad():
        cross = covariance(values, query, places)[0]
        mean = values[-1] + cross @ torch.linalg.solve(noisy, targets - values[-1])
        variance = values[-3].exp() - cross @ torch.linalg.solve(noisy, cross)
    np.testing.assert_allclose(np.ravel(process.marginals(context, np.array([[0.4]]))), [mean, variance], rtol=1e-8)


def test_refits_on_clicks_settle_where_the_variational_gradient_is_zero():
    process, rewards = filled_process(binary=True)
    for _ in range(60):
        process.fit(learn_settings=False)
    beliefs, doubts = process.points.sums[:, 5:7].T
    nodes, masses = special.roots_hermitenorm(40)
    chances = special.expit(beliefs[:, None] + np.sqrt(doubts)[:, None] * nodes) @ masses / masses.sum()
    np.testing.assert_allclose(process.posterior[1], rewards - chances, atol=0.015)


@QUICK
@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 30))
def test_merging_loses_no_reward_and_starts_with_the_closest_pair(seed, size, wanted):
    rng = np.random.default_rng(seed)
    places, sums = rng.normal(size=(size, 3)), np.column_stack([np.ones(size), rng.normal(size=size)])
    before, distances = sums.sum(axis=0), np.linalg.norm(places[:, None] - places, axis=2) + 99 * np.eye(size)
    remains = merge_nearest(sums, places, wanted)
    assert 1 <= size - remains.sum() <= wanted
    np.testing.assert_allclose(sums[remains][:, [COUNT, REWARD]].sum(axis=0), before)
    assert sorted(remains[list(np.unravel_index(distances.argmin(), distances.shape))]) == [False, True]


def test_each_slide_filter_is_a_kalman_filter_when_the_evidence_is_normal():
    slide = Slide()
    slide.advance(20, 1.0)
    before, seen, noise = slide.covariances[-1].copy(), 0.02, 0.05**2
    slide.observe(lambda offsets: -((offsets - seen) ** 2) / noise / 2)
    gain = before[0] / (before[0, 0] + noise)
    assert before[0, 0] == pytest.approx(SWERVES[-1] * 20**3 / 3)
    np.testing.assert_allclose(slide.means[-1], gain * seen, rtol=0.01)
    np.testing.assert_allclose(slide.covariances[-1], before - np.outer(gain, before[0]), rtol=0.02)


def test_stacking_finds_the_blend_that_least_squares_does():
    rng = np.random.default_rng(0)
    means, stacking = rng.normal(size=(3, 3000, 1)), Stacking([True] * 3, binary=False)
    rewards = means[:, :, 0].T @ [0.7, 0.3, 0.0] + rng.normal(0, 0.5, 3000)
    stacking.judge(means, np.zeros(3000, int), rewards)
    np.testing.assert_allclose(stacking.weights, optimize.nnls(means[:, -1000:, 0].T, rewards[-1000:])[0], atol=0.05)


def test_the_bold_bound_is_wilsons():
    bound = chance_bounds(
        np.full((1, 1, 1), 0.3), np.full((1, 1, 1), 0.1), np.ones(1), 1.959964**2 / WILSON[1], np.zeros(1, bool)
    )
    assert bound[1, 0, 0] == pytest.approx(stats.binomtest(3, 10).proportion_ci(method="wilson").high)


@QUICK
@given(st.integers(0, 10**6), st.booleans())
def test_every_node_holds_the_totals_and_gain_of_the_rows_that_reach_it(seed, binary):
    rng = np.random.default_rng(seed)
    agent = bandits.make_policy("adaptive", 2, 3, seed=seed, binary_rewards=binary, trees=2)
    contexts = rng.normal(size=(100, 2)).round(1)
    agent.update(contexts, rng.integers(3, size=100), (rng.random(100) < 0.4) * (1 if binary else rng.random(100)))
    forest, (features, arms, rewards) = agent.policy.model.forest, agent.policy.model.recent.history

    def fit(rows):
        groups = [rewards[rows][arms[rows] == arm] for arm in set(arms[rows])]
        return sum(stats.bernoulli.logpmf(g, g.mean()).sum() if binary else -len(g) * g.var() / 2 for g in groups)

    waiting = [(0, np.arange(100))]
    for node, rows in waiting:
        totals = [np.bincount(arms[rows], weights, 3) for weights in (None, rewards[rows])]
        np.testing.assert_allclose(forest.totals[0, node], totals, atol=1e-9)
        if child := forest.links[0, node, trees.CHILD]:
            above = features[forest.links[0, node, trees.FEATURE], rows] > forest.splits[0, node, trees.CUT]
            waiting += [(child, rows[~above]), (child + 1, rows[above])]
            if node == 0:
                gain = fit(rows[above]) + fit(rows[~above]) - fit(rows)
                assert forest.splits[0, 0, trees.GAIN] == pytest.approx(gain)
    assert len(waiting) > 1


@pytest.mark.parametrize(
    ("env", "most"),
    [("shuttle", 50), ("artificial", 60), ("artificial_one_hot", 100), ("circle_static", 130), ("linear_dynamic", 350)],
)
def test_it_learns_in_fewer_mistakes_than_the_first_papers_warm_up_alone(env, most):
    assert bandits.run(env, "adaptive", steps=2_000, seed=500).attrs["regret"] < most


def test_forgetting_follows_labels_that_change():
    contexts = np.random.default_rng(0).normal(size=(2_000, 3))
    right = ((contexts[:, 0] > 0) + np.arange(2_000) // 1_000) % 3
    mistakes = []
    for without in (None, "forgetting"):
        agent = bandits.make_policy("adaptive", 3, 3, binary_rewards=True, without=without)
        mistakes.append((play(agent, contexts, lambda steps, arms: arms == right[steps]) != right)[1_000:].sum())
    assert mistakes[0] < min(150, mistakes[1] / 2)


def test_it_finds_a_peak_again_after_a_jump():
    contexts = np.random.default_rng(0).normal(size=(1_200, 1))
    best = np.where(np.arange(1_200) < 800, 20.0, 70.0)
    agent = bandits.make_policy("adaptive", 1, Interval(0, 100), points=48)
    actions = play(agent, contexts, lambda steps, chosen: np.exp(-(((chosen - best[steps]) / 15) ** 2)))
    assert np.abs(actions - best)[-150:].mean() < 3


@pytest.mark.parametrize("actions", [3, Interval(0, 2)])
@pytest.mark.parametrize(("stretch", "offset"), [(1e-9, 0.0), (1e9, 0.0), (1.0, 1e9), (1.0, -1e9)])
def test_units_do_not_matter(actions, stretch, offset):
    contexts = np.random.default_rng(0).normal(size=(600, 2))
    best = 2.0 * (contexts[:, 0] > 0)
    agent = bandits.make_policy("adaptive", 2, actions, points=64)
    played = play(agent, contexts * stretch + offset, lambda t, a: offset - stretch * (a - best[t]) ** 2)
    assert (np.abs(played - best)[-200:] < 0.5).mean() > 0.8


@pytest.mark.parametrize("actions", [3, Interval(0, 2)])
@pytest.mark.parametrize(("reward", "binary"), [(0.0, True), (1.0, True), (0.0, False), (7.0, False)])
def test_contexts_and_rewards_that_never_vary_are_no_trouble(actions, reward, binary):
    agent = bandits.make_policy("adaptive", 2, actions, binary_rewards=binary, points=32)
    played = play(agent, np.ones((300, 2)), lambda steps, _: np.full(len(steps), reward))
    assert ((played >= 0) & (played <= 2)).all()
    if not reward:
        assert np.ptp(played[-150:]) > 1  # With nothing found, it goes on looking.


def test_history_is_bounded(monkeypatch):
    for module in (committee, recent):
        monkeypatch.setattr(module, "WINDOW", 256)
    contexts = np.random.default_rng(0).normal(size=(1_000, 2))
    right, agent = 1 * (contexts[:, 1] > 0.5), bandits.make_policy("adaptive", 2, 2, binary_rewards=True)
    played, model = play(agent, contexts, lambda steps, arms: arms == right[steps]), agent.policy.model
    assert (played == right)[-300:].mean() > 0.97
    np.testing.assert_array_equal(model.recent.last(model.recent.count).contexts, contexts[-232:])
    assert model.ridges.models[0].rows == 1_000

    agent = bandits.make_policy("adaptive", 2, Interval(0, 1), points=20)
    play(agent, contexts, lambda steps, actions: actions * contexts[steps, 0])
    assert len(agent.policy.model.process.points.sums) <= 20


@pytest.mark.parametrize("actions", [3, Interval(0, 2)])
def test_one_large_batch_teaches_what_its_rows_would_in_turn(actions):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(150, 2)), rng.integers(3, size=150), rng.normal(size=150)
    at_once, in_turn = (bandits.make_policy("adaptive", 2, actions) for _ in range(2))
    at_once.update(*rows)
    for row in zip(*rows, strict=True):
        in_turn.update(*row)
    np.testing.assert_array_equal(at_once.act(rows[0]).actions, in_turn.act(rows[0]).actions)


@pytest.mark.parametrize("actions", [3, Interval(0, 2)])
def test_undeclared_clicks_are_noticed_and_so_is_a_later_reward_of_another_kind(actions, tmp_path):
    rng = np.random.default_rng(0)
    contexts, played, rewards = rng.normal(size=(260, 2)), rng.integers(3, size=260), rng.integers(2, size=260) * 1.0
    rewards[220] = 2.5
    declared, agent = (bandits.make_policy("adaptive", 2, actions, binary_rewards=each) for each in (True, None))
    for each in (declared, agent):
        each.update(contexts[:200], played[:200], rewards[:200])
    agent.save(tmp_path / "clicks.npz")
    loaded, expected = bandits.load_policy(tmp_path / "clicks.npz"), declared.act(contexts).actions
    for each in (agent, loaded):
        np.testing.assert_array_equal(each.act(contexts).actions, expected)
        each.update(contexts[200:], played[200:], rewards[200:])
    assert not agent.policy.binary
    assert agent.policy.schedule.seen == 260
    np.testing.assert_array_equal(agent.act(contexts).actions, loaded.act(contexts).actions)


@pytest.mark.parametrize(("binary", "means"), [(False, (1, 0, 2)), (True, (0.5, 0.05, 0.95))])
def test_an_arm_that_was_far_behind_is_not_given_up(binary, means):
    steady, before, after = means
    luck, agent = np.random.default_rng(0).random(3_000), bandits.make_policy("adaptive", 1, 2, binary_rewards=binary)

    def pay(steps, arms):
        mean = np.where(arms, np.where(steps < 1_000, before, after), steady)
        return luck[steps] < mean if binary else mean + luck[steps] / 50

    assert play(agent, np.zeros((3_000, 1)), pay)[-300:].mean() > 0.9


def test_it_searches_all_of_an_interval_while_it_sees_only_noise():
    rng, agent = np.random.default_rng(0), bandits.make_policy("adaptive", 1, Interval(0, 1), points=48)
    played = play(agent, np.zeros((1_500, 1)), lambda steps, _: rng.normal(size=len(steps)))
    assert np.histogram(played[-700:], 10, (0, 1))[0].min() > 2


def test_on_an_interval_it_borrows_one_blas_thread_and_gives_the_rest_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen, fit = [], Process.fit
    monkeypatch.setattr(Process, "fit", lambda *given, **named: seen.append(threads()) or fit(*given, **named))
    with threadpool_limits(2):
        bandits.run("circle_static", "adaptive", steps=4)
        assert (seen, threads()) == ([{1}, {1}], {2})
