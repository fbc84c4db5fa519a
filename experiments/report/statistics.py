"""Intervals over seeds, all at 95%. One seed gives NaN, which tables show as empty."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bandits.core import Array

RESAMPLES = 2_000


class Difference(NamedTuple):
    mean: float
    low: float
    high: float
    p: float
    seeds: int


def half_width(values: Array) -> Array:
    """Of Student's t interval for the mean along the first axis."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return stats.t.ppf(0.975, len(values) - 1) * values.std(axis=0, ddof=1) / np.sqrt(len(values))


def bootstrap_interval(values: Array) -> tuple[float, float]:
    """Hesterberg's expanded percentile interval: the plain one is too narrow for few seeds."""
    n = len(values)
    if n < 2:
        return np.nan, np.nan
    level = min(2 * stats.norm.cdf(np.sqrt(n / (n - 1)) * stats.t.ppf(0.975, n - 1)) - 1, 1 - 1e-9)
    result = stats.bootstrap(
        (values,), np.mean, n_resamples=RESAMPLES, batch=200, confidence_level=level, method="percentile", rng=0
    )
    return float(result.confidence_interval.low), float(result.confidence_interval.high)


def paired_difference(first: "pd.Series[float]", second: "pd.Series[float]") -> Difference:
    """first - second over the seeds that both have, with a paired t test."""
    differences = (first - second).dropna().to_numpy()
    n = len(differences)
    mean, half = float(differences.mean()) if n else np.nan, float(half_width(differences))
    if n < 2:
        p = np.nan
    elif half == 0:
        p = float(mean == 0)
    else:
        p = float(2 * stats.t.sf(abs(mean) / half * stats.t.ppf(0.975, n - 1), n - 1))
    return Difference(mean, mean - half, mean + half, p, n)


def corrected(p_values: list[float]) -> Array:
    """Benjamini and Yekutieli's correction, which allows for tests that share a baseline."""
    result = np.array(p_values, float)
    if (tested := ~np.isnan(result)).any():
        result[tested] = stats.false_discovery_control(result[tested], method="by")
    return result
