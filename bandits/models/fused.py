"""A Linear/ReLU network on the fused kernels."""

from itertools import pairwise
from typing import Literal

import numpy as np

from bandits.core import Array
from bandits.errors import DivergenceError
from bandits.models import fused_kernels as kernels

Init = Literal["glorot", "torch"]
_NO_EMBEDDINGS, _NO_SLOPES = np.empty((0, 0), np.float32), np.empty(0)


def _padded(width: int) -> int:
    return -(-width // kernels.PAD) * kernels.PAD


def aligned_zeros(rows: int, columns: int) -> Array:
    """Rows that start on cache lines, so that no vector load straddles two."""
    size = rows * _padded(columns)
    spare = np.zeros(size + 16, np.float32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(rows, -1)


class FusedNetwork:
    """`sizes` runs from the inputs to the outputs, which are multiplied by `gain`."""

    saved = ("state", "steps")

    def __init__(
        self,
        sizes: list[int],
        init: Init,
        biases: bool,
        gain: float,
        logistic: bool,
        lr: float,
        epsilon: float,
        rng: np.random.Generator,
    ) -> None:
        self.sizes, self.biases, self.gain, self.logistic = sizes, biases, gain, logistic
        self.lr, self.epsilon, self.steps = lr, epsilon, 0
        layout, offset = [], 0
        for inputs, width in pairwise(sizes[:-1]):
            layout.append((offset, inputs, _padded(width)))
            offset += (inputs + 1) * _padded(width)
        self.layout = np.array([*layout, (offset, sizes[-1], _padded(sizes[-2]))])
        self.state = aligned_zeros(4, offset + sizes[-1] * (_padded(sizes[-2]) + 1))
        self.n_parameters = self.state.shape[1]
        # Its rows: values, their derivatives, ones, zeros, a transposed gradient, and sums of subsets.
        widths = [_padded(size) for size in sizes[:-1]]
        room = max(kernels.TILE * sum(widths), widths[0] * widths[1], 4 * kernels.TILE * kernels.STRIP)
        self.work = aligned_zeros(6, room)
        self.work[2] = 1
        self.repeats = np.zeros(0, np.int32)
        for weight, bias in self.layers(self.state[0]):
            outputs, inputs = weight.shape
            limit = np.sqrt(6 / (inputs + outputs) if init == "glorot" else 1 / inputs)
            weight[:] = rng.uniform(-limit, limit, weight.shape)
            if biases and init == "torch":
                bias[:] = rng.uniform(-limit, limit, outputs)

    def layers(self, flat: Array) -> list[tuple[Array, Array]]:
        """Views of each layer's weight [outputs, inputs] and bias in a flat array of parameters or gradients."""
        views = []
        for (offset, inputs, padded), width in zip(self.layout[:-1], self.sizes[1:], strict=False):
            block = flat[offset : offset + (inputs + 1) * padded].reshape(-1, padded)[:, :width]
            views.append((block[:-1].T, block[-1]))
        offset, heads, padded = self.layout[-1]
        end = offset + heads * padded
        return [*views, (flat[offset:end].reshape(heads, padded)[:, : self.sizes[-2]], flat[end : end + heads])]

    def _run(self, inputs: Array, embeddings: Array = _NO_EMBEDDINGS, slopes: Array = _NO_SLOPES) -> Array:
        outputs = np.empty((len(inputs), self.sizes[-1]))
        network = self.state[0], self.layout, self.work, self.gain, self.logistic
        if not kernels.predict(*network, inputs, outputs, embeddings, slopes):
            raise DivergenceError
        return outputs

    def predict(self, inputs: Array) -> Array:
        return self._run(inputs)

    def embed(self, inputs: Array) -> Array:
        embeddings = np.empty((len(inputs), self.sizes[-2]), np.float32)
        self._run(inputs, embeddings)
        return embeddings

    def slope(self, inputs: Array) -> tuple[Array, Array]:
        slopes = np.empty(len(inputs))
        return self._run(inputs, slopes=slopes)[:, 0], slopes

    def gradients(self, inputs: Array, heads: Array) -> Array:
        result = np.zeros((len(heads), self.n_parameters), np.float32)
        kernels.gradients(self.state[0], self.layout, self.work, self.gain, self.biases, inputs, heads, result)
        return result

    def train(self, inputs: Array, heads: Array, targets: Array, order: Array, batch_size: int) -> None:
        if len(self.repeats) < len(inputs):
            self.repeats = np.zeros(2 * len(inputs), np.int32)
        network = self.state, self.layout, self.work, self.gain, self.logistic, self.biases
        self.steps = kernels.train(
            *network, inputs, heads, targets, order, batch_size, self.repeats, self.steps, self.lr, self.epsilon
        )
        if self.steps < 0:
            raise DivergenceError
