"""Counts and linear models against closed forms and values worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandits import make_policy

RNG = np.random.default_rng


def model_of(agent):
    return agent.policy.schedule.model


@given(st.integers(1, 12), st.integers(1, 80), st.booleans(), st.floats(0.01, 10))
def test_ridge_matches_the_normal_equations(features, rows, intercept, ridge):
    rng = RNG(rows)
    x, arms, rewards = rng.normal(size=(rows, features)), rng.integers(3, size=rows), 500 + 40 * rng.random(rows)
    agent = make_policy("linucb", features, 3, intercept=intercept, ridge=ridge)
    for part in np.array_split(np.arange(rows), 4):
        agent.update(x[part], arms[part], rewards[part])
    design = np.column_stack([x, np.ones(rows)]) if intercept else x
    targets = (rewards - rewards.min()) / (np.ptp(rewards) or 1)
    for arm in range(3):
        own = design[arms == arm]
        inverse = np.linalg.inv(ridge * np.eye(design.shape[1]) + own.T @ own)
        mean = design @ inverse @ own.T @ targets[arms == arm]
        np.testing.assert_allclose(model_of(agent).mean(x)[:, arm], mean, atol=1e-8)
        np.testing.assert_allclose(model_of(agent).spread(x)[:, arm] ** 2, np.diag(design @ inverse @ design.T))


def test_normal_inverse_gamma_by_hand():
    settings = {"ridge": 0.25, "prior_shape": 6, "prior_rate": 6, "intercept": False, "scale_rewards": False}
    agent = make_policy("lints_nig", 1, 2, **settings)
    agent.update([[1], [2]], [0, 0], [1, 3])
    # Precision 0.25 + 5 = 5.25, mean 7 / 5.25 = 4/3, shape 6 + 1, rate 6 + (10 - 28/3) / 2 = 19/3.
    model = model_of(agent)
    assert model.weights[:, 0] == pytest.approx([4 / 3, 0])
    assert model.shape == pytest.approx([7, 6])
    assert model.rate == pytest.approx([19 / 3, 6])
    draws = model.draw(np.ones((200_000, 1)), RNG(0))
    assert draws.mean(axis=0) == pytest.approx([4 / 3, 0], abs=0.02)
    assert draws.var(axis=0) == pytest.approx([19 / 3 / 6 / 5.25, 6 / 5 / 0.25], rel=0.02)


def test_linear_thompson_draws_have_the_posterior_spread():
    agent = make_policy("lints", 1, 2, v=2.0, intercept=False, binary_rewards=True)
    agent.update([[1], [1], [1]], [0, 0, 0], [1, 1, 0])
    draws = model_of(agent).draw(np.ones((100_000, 1)), RNG(0))
    assert draws.mean(axis=0) == pytest.approx([0.5, 0], abs=0.02)
    assert draws.std(axis=0) == pytest.approx([1, 2], rel=0.02)


def test_ucb1_by_hand():
    agent, context = make_policy("ucb1", 1, 3, binary_rewards=True), np.zeros((1, 1))
    agent.update(np.zeros((4, 1)), [0, 0, 0, 1], [1, 1, 0, 0])
    assert model_of(agent).mean(context)[0] == pytest.approx([3 / 5, 1 / 3, 1 / 2])
    bonuses = [np.sqrt(2 * np.log(10) / 5), np.sqrt(2 * np.log(10) / 3), np.inf]
    assert model_of(agent).spread(context)[0] == pytest.approx(bonuses)
    assert agent.act(context).actions == [2]


def test_beta_thompson_plays_an_arm_as_often_as_it_may_be_best():
    agent = make_policy("ts", 1, 2)
    agent.update([0], 0, 1)
    decision = agent.act(np.zeros((40_000, 1)))
    assert (decision.actions == 0).mean() == pytest.approx(2 / 3, abs=0.01)  # P(Beta(2, 1) > U(0, 1))
    assert decision.probabilities is None
