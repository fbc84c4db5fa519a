"""Ways to put a table of contexts on one scale."""

from typing import Literal

import numpy as np

from bandits.core import Array

Scaling = Literal["standard", "unit_norm", "none"]


def scaled(contexts: Array, scaling: Scaling) -> Array:
    """`standard`: each column to mean 0 and deviation 1. `unit_norm`: each row to length 1."""
    if scaling == "none":
        return contexts
    if scaling == "standard":
        result = contexts - contexts.mean(axis=0)
        # A constant column's mean can be off by rounding, and that error must not be blown up to 1.
        result[:, contexts.min(axis=0) == contexts.max(axis=0)] = 0
        size = np.sqrt(np.einsum("ij,ij->j", result, result) / len(result))
    else:
        result = contexts.copy()
        size = np.sqrt(np.einsum("ij,ij->i", result, result))[:, None]
    result /= np.where(size > 0, size, 1)
    return result
