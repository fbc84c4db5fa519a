"""Forward pass, backward pass and Adam for a Linear/ReLU stack, in one compiled loop.

Parameters and gradients are flat float32 arrays. `layout` has a row (offset, inputs, padded width) for each hidden
layer, stored as an [inputs + 1, width] matrix whose last row is the bias. Its last row is (offset, heads, width) for
the output layer, stored as [heads, width] and then the heads' biases. Widths are padded with zeros to a multiple of
PAD. Rows pass through in tiles small enough for the processor's nearest cache.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import carray, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from bandits.core import Array
from bandits.jit import helper, kernel

PAD = 32
TILE = 48
STRIP = 32
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
BETA1, BETA2 = 0.9, 0.999
f4 = np.float32
NO_FLOOR = f4(-np.inf)
# Adam's moments would otherwise decay into denormal numbers, which are slow on many processors.
NEGLIGIBLE = f4(1e-30)


def _address(builder: Any, array: Any, row: Any, column: Any, kind: Any) -> Any:
    down, across = cgutils.unpack_tuple(builder, array.strides)
    offset = builder.add(builder.mul(row, down), builder.mul(column, across))
    raw = builder.gep(builder.bitcast(array.data, ir.IntType(8).as_pointer()), [offset])
    return builder.bitcast(raw, kind.as_pointer())


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def _multiply_add(builder: Any, total: Any, scalar: Any, vector: Any) -> Any:
    product = builder.fmul(_broadcast(builder, scalar, vector.type.count), vector, flags=["contract"])
    return builder.fadd(total, product, flags=["contract"])


def _block_product(height: int, lanes: int) -> Any:
    """out[i:, j:] = max(start + a @ b, floor) for one block of height x lanes, which stays in vector registers.

    At these sizes a BLAS call spends much of its time repacking matrices, and cannot fuse the bias or the ReLU.
    A `start` with a single row is broadcast.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        out, start, a, b = (context.make_array(signature.args[n])(context, builder, arguments[n]) for n in range(4))
        i, j, floor = arguments[4:]
        index, vector = i.type, ir.VectorType(ir.FloatType(), lanes)
        rows = [builder.add(i, index(n)) for n in range(height)]
        single = builder.icmp_signed("==", builder.extract_value(start.shape, 0), index(1))
        starts = [_address(builder, start, builder.select(single, index(0), row), j, vector) for row in rows]
        totals = [cgutils.alloca_once_value(builder, builder.load(each, align=4)) for each in starts]
        with cgutils.for_range(builder, builder.extract_value(a.shape, 1)) as loop:
            right = builder.load(_address(builder, b, loop.index, j, vector), align=4)
            for row, total in zip(rows, totals, strict=True):
                left = builder.load(_address(builder, a, row, loop.index, ir.FloatType()))
                builder.store(_multiply_add(builder, builder.load(total), left, right), total)
        for row, total in zip(rows, totals, strict=True):
            value, least = builder.load(total), _broadcast(builder, floor, lanes)
            value = builder.select(builder.fcmp_ordered("<", value, least), least, value)
            builder.store(value, _address(builder, out, row, j, vector), align=4)

    @intrinsic
    def block(typing: Any, out: Any, start: Any, a: Any, b: Any, i: Any, j: Any, floor: Any) -> Any:
        return types.void(out, start, a, b, types.intp, types.intp, types.float32), emit

    return block


_six_rows, _four_rows = _block_product(6, LANES), _block_product(4, LANES)
_three_rows, _two_rows, _one_row = _block_product(3, PAD), _block_product(2, PAD), _block_product(1, PAD)


class _Strip(types.Type):
    """STRIP neighbouring floats, held in vector registers."""


_strip, _STRIP_IR = _Strip("strip"), ir.VectorType(ir.FloatType(), STRIP)
register_model(_Strip)(lambda manager, kind: models.PrimitiveModel(manager, kind, _STRIP_IR))


@intrinsic
def _read(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(matrix)(context, builder, arguments[0])
        return builder.load(_address(builder, array, arguments[1], arguments[2], _STRIP_IR), align=4)

    return _strip(matrix, types.intp, types.intp), emit


@intrinsic
def _write(typing: Any, matrix: Any, row: Any, column: Any, strip: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(matrix)(context, builder, arguments[0])
        builder.store(arguments[3], _address(builder, array, arguments[1], arguments[2], _STRIP_IR), align=4)

    return types.void(matrix, types.intp, types.intp, _strip), emit


@intrinsic
def _plus(typing: Any, total: Any, scalar: Any, strip: Any) -> Any:
    """total + scalar * strip."""
    return _strip(_strip, types.float32, _strip), lambda _, builder, __, arguments: _multiply_add(builder, *arguments)


@intrinsic
def _pointer(typing: Any, flat: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.gep(context.make_array(flat)(context, builder, arguments[0]).data, [arguments[1]])

    return types.CPointer(flat.dtype)(flat, types.intp), emit


@helper
def _matrix(flat: Array, offset: int, rows: int, columns: int) -> Array:
    """A view that costs far less than a slice and a reshape."""
    return carray(_pointer(flat, offset), (rows, columns))


@helper
def _multiply(out: Array, start: Array, a: Array, b: Array, floor: float) -> None:
    height, width = out.shape
    whole = height - height % 6
    for j in range(0, width, LANES):
        for i in range(0, whole, 6):
            _six_rows(out, start, a, b, i, j, floor)
    if height - whole >= 4:
        for j in range(0, width, LANES):
            _four_rows(out, start, a, b, whole, j, floor)
        whole += 4
    for j in range(0, width, PAD):
        if height - whole == 3:
            _three_rows(out, start, a, b, whole, j, floor)
        elif height - whole == 2:
            _two_rows(out, start, a, b, whole, j, floor)
        elif height - whole == 1:
            _one_row(out, start, a, b, whole, j, floor)


@helper
def _dot(a: Array, i: int, b: Array, k: int) -> np.float32:
    total = f4(0)
    for j in range(a.shape[1]):
        total += a[i, j] * b[k, j]
    return total


@helper
def _slot(work: Array, layout: Array, slot: int, rows: int) -> Array:
    """The part of `work` that holds a layer's values: slot 0 for the inputs, n for hidden layer n."""
    offset, width = 0, -(-layout[0, 1] // PAD) * PAD
    for layer in range(slot):
        offset, width = offset + TILE * width, layout[layer, 2]
    return _matrix(work, offset, rows, width)


@helper
def _forward(parameters: Array, layout: Array, values: Array, rows: int) -> Array:
    """From the inputs in slot 0 to the last hidden layer."""
    for layer in range(len(layout) - 1):
        offset, inputs, width = layout[layer, 0], layout[layer, 1], layout[layer, 2]
        below, above = _slot(values, layout, layer, rows), _slot(values, layout, layer + 1, rows)
        bias = _matrix(parameters, offset + inputs * width, 1, width)
        _multiply(above, bias, below[:, :inputs], _matrix(parameters, offset, inputs, width), f4(0))
    return _slot(values, layout, len(layout) - 1, rows)


@helper
def _heads(flat: Array, layout: Array) -> tuple[Array, Array]:
    offset, heads, width = layout[-1, 0], layout[-1, 1], layout[-1, 2]
    return _matrix(flat, offset, heads, width), _matrix(flat, offset + heads * width, 1, heads)


@helper
def _backward(
    parameters: Array, gradient: Array, layout: Array, work: Array, heads: Array, errors: Array, rows: int, biases: bool
) -> None:
    """Add the gradient of sum(errors * outputs) to `gradient`. Each row has one head, so the others cost nothing."""
    values, deltas, depth = work[0], work[1], len(layout) - 1
    hidden, delta = _slot(values, layout, depth, rows), _slot(deltas, layout, depth, rows)
    weights, _ = _heads(parameters, layout)
    weight_gradient, bias_gradient = _heads(gradient, layout)
    for row in range(rows):
        head, error = heads[row], errors[row]
        bias_gradient[0, head] += error if biases else f4(0)
        for j in range(hidden.shape[1]):
            value, passed = hidden[row, j], error * weights[head, j]
            weight_gradient[head, j] += error * value
            delta[row, j] = passed if value > 0 else f4(0)
    for layer in range(depth - 1, -1, -1):
        offset, inputs, width = layout[layer, 0], layout[layer, 1], layout[layer, 2]
        below, delta = _slot(values, layout, layer, rows), _slot(deltas, layout, layer + 1, rows)
        total = _matrix(gradient, offset, inputs, width)
        _multiply(total, total, below[:, :inputs].T, delta, NO_FLOOR)
        if biases:
            total = _matrix(gradient, offset + inputs * width, 1, width)
            _multiply(total, total, _matrix(work[2], 0, 1, rows), delta, NO_FLOOR)
        if layer > 0:
            weights, delta_below = _matrix(parameters, offset, inputs, width), _slot(deltas, layout, layer, rows)
            for k in range(inputs):
                for row in range(rows):
                    delta_below[row, k] = _dot(delta, row, weights, k) if below[row, k] > 0 else f4(0)


@helper
def _backward_by_subsets(
    parameters: Array, gradient: Array, layout: Array, work: Array, head: int, errors: Array, rows: int, biases: bool
) -> None:
    """`_backward` for one hidden layer and rows that share a head, in about half the time.

    A unit's weight gradient is then its output weight times the sum of error * input over the rows where it is
    active. Four rows have just 16 such sums, so they are tabulated once and each unit looks its own up (the method of
    the Four Russians). The result gathers, transposed, in work[4].
    """
    n_inputs, width, groups = layout[0, 1], layout[0, 2], (rows + 3) // 4
    inputs, hidden = _slot(work[0], layout, 0, TILE), _slot(work[0], layout, 1, TILE)
    weights, _ = _heads(parameters, layout)
    weight_gradient, head_bias_gradient = _heads(gradient, layout)
    bias_gradient = _matrix(gradient, n_inputs * width, 1, width)
    transposed = _matrix(work[4], 0, width, inputs.shape[1])
    subsets = _matrix(work[1].view(np.int32), 0, TILE // 4, width)
    sums = _matrix(work[5], 0, 4 * TILE, STRIP)
    errors[rows:] = 0
    keep = f4(biases)
    for group in range(groups):
        row = 4 * group
        e0, e1, e2, e3 = errors[row], errors[row + 1], errors[row + 2], errors[row + 3]
        head_bias_gradient[0, head] += keep * (e0 + e1 + e2 + e3)
        for j in range(width):
            h0, h1, h2, h3 = hidden[row, j], hidden[row + 1, j], hidden[row + 2, j], hidden[row + 3, j]
            on0, on1, on2, on3 = f4(h0 > 0), f4(h1 > 0), f4(h2 > 0), f4(h3 > 0)
            subsets[group, j] = np.int32(on0 + f4(2) * on1 + f4(4) * on2 + f4(8) * on3 + f4(16 * group))
            weight_gradient[head, j] += e0 * h0 + e1 * h1 + e2 * h2 + e3 * h3
            bias_gradient[0, j] += keep * weights[head, j] * (e0 * on0 + e1 * on1 + e2 * on2 + e3 * on3)
    for column in range(0, n_inputs, STRIP):
        for group in range(groups):
            empty = 16 * group  # The empty subset's sum is never written, and stays 0.
            for member in range(4):
                error, strip = errors[4 * group + member], _read(inputs, 4 * group + member, column)
                for subset in range(empty, empty + (1 << member)):
                    _write(sums, subset + (1 << member), 0, _plus(_read(sums, subset, 0), error, strip))
        for j in range(0, width, 2):  # Two units at a time hide the latency of their additions.
            first = second = _read(sums, 0, 0)
            for group in range(groups):
                first = _plus(first, f4(1), _read(sums, subsets[group, j], 0))
                second = _plus(second, f4(1), _read(sums, subsets[group, j + 1], 0))
            _write(transposed, j, column, _plus(_read(transposed, j, column), weights[head, j], first))
            _write(transposed, j + 1, column, _plus(_read(transposed, j + 1, column), weights[head, j + 1], second))


@helper
def _collect_transposed(gradient: Array, layout: Array, work: Array) -> None:
    n_inputs, width = layout[0, 1], layout[0, 2]
    total = _matrix(gradient, 0, n_inputs, width)
    transposed = _matrix(work[4], 0, width, _slot(work[0], layout, 0, 1).shape[1])
    for j in range(width):
        for k in range(n_inputs):
            total[k, j], transposed[j, k] = transposed[j, k], f4(0)


@helper
def _distinct_rows(batch: Array, heads: Array, repeats: Array, ends: Array, distinct: Array) -> int:
    """Sort a batch's rows by head into `distinct`, once each. `ends` gets the position after each head's last row."""
    ends[:] = 0
    for source in batch:
        if not 0 <= heads[source] < len(ends) - 1:
            raise IndexError("an action is not one of the arms")
        ends[heads[source] + 1] += repeats[source] == 0
        repeats[source] += 1
    for head in range(1, len(ends)):
        ends[head] += ends[head - 1]
    for source in batch:
        if repeats[source] > 0:  # Its sign marks a row as placed.
            distinct[ends[heads[source]]] = source
            ends[heads[source]] += 1
            repeats[source] = -repeats[source]
    return ends[-1]


@helper
def _load(values: Array, layout: Array, inputs: Array, chosen: Array, first: int, rows: int) -> None:
    tile = _slot(values, layout, 0, rows)
    for row in range(rows):
        source = chosen[first + row]
        for j in range(inputs.shape[1]):
            tile[row, j] = inputs[source, j]


@helper
def _link(total: float, logistic: bool) -> float:
    return f4(1) / (f4(1) + np.exp(-total)) if logistic else total


@kernel("b1(f4[:,::1], i8, f8, f8)")
def adam_step(state: Array, step: int, lr: float, epsilon: float) -> bool:
    """`state` stacks parameters, gradient and both moments. Clears the gradient, and says whether all is finite."""
    correction = np.sqrt(1 - BETA2 ** float(step))
    rate, floor = f4(lr * correction / (1 - BETA1 ** float(step))), f4(epsilon * correction)
    parameters, gradient, first, second = state[0], state[1], state[2], state[3]
    poison = f4(0)
    for i in range(len(parameters)):
        g = gradient[i]
        m = f4(BETA1) * first[i] + f4(1 - BETA1) * g
        v = f4(BETA2) * second[i] + f4(1 - BETA2) * g * g
        first[i] = f4(0) if abs(m) < NEGLIGIBLE else m
        second[i] = f4(0) if v < NEGLIGIBLE else v
        value = parameters[i] - rate * m / (np.sqrt(v) + floor)
        parameters[i], gradient[i] = value, f4(0)
        poison += abs(value) + v
    return np.isfinite(poison)


@kernel(
    "i8(f4[:,::1], i8[:,::1], f4[:,::1], f4, b1, b1, f4[:,::1], i8[::1], f4[::1], i8[::1], i8, i4[::1], i8, f8, f8)"
)
def train(
    state: Array,
    layout: Array,
    work: Array,
    gain: float,
    logistic: bool,
    biases: bool,
    inputs: Array,
    heads: Array,
    targets: Array,
    order: Array,
    batch_size: int,
    repeats: Array,
    step: int,
    lr: float,
    epsilon: float,
) -> int:
    """One Adam step for each batch of the rows in `order`. Returns the new step count, or -1 on divergence.

    A row drawn twice in a batch is computed once and counted twice; `repeats` is zeroed room for those counts.
    """
    if not 0 <= order.min() <= order.max() < min(len(inputs), len(heads), len(targets)):
        raise IndexError("a batch names a row that is not in the history")
    parameters, gradient, values = state[0], state[1], work[0]
    weights, bias = _heads(parameters, layout)
    distinct, ends = np.empty(min(batch_size, len(order)), np.int64), np.empty(len(weights) + 1, np.int64)
    tile_heads, errors = np.empty(TILE, np.int64), np.empty(TILE, f4)
    for begin in range(0, len(order), batch_size):
        batch = order[begin : begin + batch_size]
        count = _distinct_rows(batch, heads, repeats, ends, distinct)
        by_subsets = len(layout) == 2 and layout[0, 1] >= STRIP and count >= 16 * len(weights)
        first = 0
        while first < count:
            rows = min(TILE, (ends[heads[distinct[first]]] if by_subsets else count) - first)
            _load(values, layout, inputs, distinct, first, rows)
            hidden = _forward(parameters, layout, values, rows)
            for row in range(rows):
                source = distinct[first + row]
                head = tile_heads[row] = heads[source]
                output = _link(gain * (_dot(hidden, row, weights, head) + bias[0, head]), logistic)
                # Cross-entropy after a sigmoid and half the squared error have this same derivative.
                errors[row] = (output - targets[source]) * gain * f4(-repeats[source]) / f4(len(batch))
                repeats[source] = 0
            if by_subsets:
                _backward_by_subsets(parameters, gradient, layout, work, tile_heads[0], errors, rows, biases)
            else:
                _backward(parameters, gradient, layout, work, tile_heads, errors, rows, biases)
            first += rows
        if by_subsets:
            _collect_transposed(gradient, layout, work)
        step += 1
        if not adam_step(state, step, lr, epsilon):
            return -1
    return step


@kernel("b1(f4[::1], i8[:,::1], f4[:,::1], f4, b1, f4[:,::1], f8[:,::1], f4[:,::1], f8[::1])")
def predict(
    parameters: Array,
    layout: Array,
    work: Array,
    gain: float,
    logistic: bool,
    inputs: Array,
    outputs: Array,
    embeddings: Array,
    slopes: Array,
) -> bool:
    """Fill `outputs`, and whichever of `embeddings` and `slopes` is not empty. Says whether all outputs are finite.

    A slope is the first output's derivative by the last input, carried forward beside the values.
    """
    weights, bias = _heads(parameters, layout)
    chosen, finite = np.arange(len(inputs)), True
    for first in range(0, len(inputs), TILE):
        rows = min(TILE, len(inputs) - first)
        _load(work[0], layout, inputs, chosen, first, rows)
        hidden = _forward(parameters, layout, work[0], rows)
        for row in range(rows):
            for head in range(len(weights)):
                total = gain * (_dot(hidden, row, weights, head) + bias[0, head])
                finite &= np.isfinite(total)
                outputs[first + row, head] = _link(total, logistic)
            for j in range(embeddings.shape[1]):
                embeddings[first + row, j] = hidden[row, j]
        if len(slopes):
            tangent = _slot(work[1], layout, 0, rows)
            tangent[:] = 0
            tangent[:, layout[0, 1] - 1] = 1
            for layer in range(len(layout) - 1):
                below, tangent = tangent[:, : layout[layer, 1]], _slot(work[1], layout, layer + 1, rows)
                matrix = _matrix(parameters, layout[layer, 0], layout[layer, 1], layout[layer, 2])
                _multiply(tangent, _matrix(work[3], 0, 1, layout[layer, 2]), below, matrix, NO_FLOOR)
                active = _slot(work[0], layout, layer + 1, rows)
                for row in range(rows):
                    for j in range(tangent.shape[1]):
                        tangent[row, j] *= f4(active[row, j] > 0)
            for row in range(rows):
                output = outputs[first + row, 0]
                slopes[first + row] = gain * _dot(tangent, row, weights, 0) * (output * (1 - output) if logistic else 1)
    return finite


@kernel("void(f4[::1], i8[:,::1], f4[:,::1], f4, b1, f4[:,::1], i8[::1], f4[:,::1])")
def gradients(
    parameters: Array, layout: Array, work: Array, gain: float, biases: bool, inputs: Array, heads: Array, result: Array
) -> None:
    """For one row of inputs, add to result[n] the gradient of output heads[n], taken before any sigmoid."""
    _load(work[0], layout, inputs, np.zeros(1, np.int64), 0, 1)
    _forward(parameters, layout, work[0], 1)
    errors = np.full(1, gain, f4)
    for n in range(len(heads)):
        if not 0 <= heads[n] < layout[-1, 1]:
            raise IndexError("an action is not one of the arms")
        _backward(parameters, result[n], layout, work, heads[n:], errors, 1, biases)
