"""Off-policy estimates of a policy's mean reward, from one importance weight a row."""

from typing import Any

import numpy as np

from bandits.core import Array

Z_95 = 1.959964
#: Under any of these, the normal intervals cannot be trusted.
MIN_EFFECTIVE_ROWS, MIN_EFFECTIVE_REWARDS, MEAN_WEIGHT_MARGIN = 100, 5, 0.2


def _effective_size(weights: Array) -> float:
    return float(weights.sum() ** 2 / (weights @ weights)) if weights.any() else 0.0


def _with_interval(name: str, value: float, influence: Array) -> dict[str, float]:
    half = Z_95 * influence.std(ddof=1) / np.sqrt(len(influence))
    return {name: float(value), f"{name}_low": float(value - half), f"{name}_high": float(value + half)}


def estimates(weights: Array, rewards: Array, predicted_logged: Array, predicted_policy: Array) -> dict[str, Any]:
    """A weight is the policy's probability of the logged action over the logger's.

    The predictions are a reward model's, for the logged action and averaged over the policy's actions.
    """
    weighted, doubly_robust = weights * rewards, predicted_policy + weights * (rewards - predicted_logged)
    result: dict[str, Any] = _with_interval("ips", weighted.mean(), weighted)
    if weights.any():
        snips = weighted.sum() / weights.sum()
        result |= _with_interval("snips", snips, weights * (rewards - snips) / weights.mean())  # The delta method.
    else:
        result |= dict.fromkeys(("snips", "snips_low", "snips_high"))
    result |= _with_interval("dr", doubly_robust.mean(), doubly_robust)
    size, mean = _effective_size(weights), _with_interval("w", weights.mean(), weights)
    low_overlap = (
        size < MIN_EFFECTIVE_ROWS
        or _effective_size(abs(weighted)) < MIN_EFFECTIVE_REWARDS
        # Weights average 1, unless the policy plays what the logger never does, or the propensities are wrong.
        or mean["w_high"] < 1 - MEAN_WEIGHT_MARGIN
        or mean["w_low"] > 1 + MEAN_WEIGHT_MARGIN
    )
    return result | {
        "effective_sample_size": size,
        "log_mean_reward": float(rewards.mean()),
        "low_overlap": low_overlap,
    }
