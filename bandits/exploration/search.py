"""Exact nearest neighbours, without measuring the distance to most points.

Each point is also kept as its norm and its direction, in coordinates along the points' principal axes. The few axes
along which a query is large give a lower bound on its distance to every point. Only points whose bound is low enough
are then measured, in their own features. The axes decide how long a search takes, and never what it finds.
"""

import numpy as np

from bandits.core import Array
from bandits.jit import helper, kernel

MAX_AXES = 128
#: Slots and ages are 32-bit numbers.
MAX_POINTS = 2**30
# The axes are fitted to at most this many points, and this many of their features.
_SAMPLE = 1_024
# An axis is worth reading if it holds this share of the query's squared length.
_WORTH = 0.002
# Axes are read this many at a time, and bounds are screened in groups of this many.
_PASS, _GROUP = 4, 8
# Keys are padded to a multiple of this many, so that ranking them has no remainder to loop over.
_RANKED, _NO_KEY = 16, 2**63 - 1
# Bounds give way by this share for each feature, which is more than float32 can err by.
_SLACK = 1e-6
# Outside these norms, squares may underflow or overflow in float32.
_SMALLEST, _LARGEST = 1e-15, 1e18
# A direction's coordinates are whole numbers out of this, since reading them is most of a search.
_UNIT = 32_000
_WHOLE = _UNIT**2 / 2**16
_ZERO = np.float32(0)


@helper
def _dot(a: Array, b: Array) -> np.float32:
    total = _ZERO
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@helper
def _distance(a: Array, b: Array) -> np.float32:
    total = _ZERO
    for i in range(len(a)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


@helper
def _project(axes: Array, point: Array, direction: Array) -> np.float32:
    """Fill in a point's direction, and return its norm. A norm too large is given as NaN, which rules nothing out."""
    norm = np.sqrt(_dot(point, point))
    stretch = _UNIT / norm if _SMALLEST < norm < _LARGEST else 0.0
    for axis in range(len(axes)):
        direction[axis] = np.rint(stretch * _dot(axes[axis], point)) if stretch else 0.0
    return np.float32(norm if norm < _LARGEST else np.nan)


@helper
def _choose_axes(direction: Array, chosen: Array) -> int:
    """List in `chosen` the axes worth reading, then leading ones to fill the last pass. Returns how many."""
    count = 0
    for axis in range(len(direction)):
        chosen[count] = axis
        count += direction[axis] ** 2 >= _WORTH * _UNIT**2
    for axis in range(len(direction)):
        if count % _PASS and direction[axis] ** 2 < _WORTH * _UNIT**2:
            chosen[count] = axis
            count += 1
    return count


@helper
def _times(a: np.int16, b: np.int16) -> np.int16:
    """The product of two coordinates, rounded down, out of _WHOLE. Processors do this many at a time."""
    return np.int16(np.int32(np.int32(a) * np.int32(b)) >> 16)


@helper
def _overlaps(directions: Array, query: Array, axes: Array, dots: Array, covered: Array) -> None:
    """Along `axes`, fill in each direction's product with the query's, and with itself."""
    for n in range(len(dots)):
        dots[n] = covered[n] = 0
    for at in range(0, len(axes), _PASS):
        a, b, c, d = axes[at], axes[at + 1], axes[at + 2], axes[at + 3]
        qa, qb, qc, qd = query[a], query[b], query[c], query[d]
        for n in range(len(dots)):
            pa, pb, pc, pd = directions[a, n], directions[b, n], directions[c, n], directions[d, n]
            dots[n] += _times(qa, pa) + _times(qb, pb) + _times(qc, pc) + _times(qd, pd)
            covered[n] += _times(pa, pa) + _times(pb, pb) + _times(pc, pc) + _times(pd, pd)


@helper
def _lower_bounds(
    dots: Array, covered: Array, norms: Array, query: Array, norm: float, axes: Array, slack: float, bounds: Array
) -> None:
    """Of the squared distances, as bits. Off `axes`, a point and the query are at best parallel."""
    slack += 1.1 * np.sqrt(len(axes)) / _UNIT  # For the coordinates' rounding.
    rest = 1 + slack
    for axis in axes:
        rest -= (query[axis] / _UNIT) ** 2
    # In units of _WHOLE, with one spare for each product that was rounded down.
    reach, spare = np.float32(np.sqrt(rest * _WHOLE)), np.float32(len(axes) + slack * _WHOLE)
    whole, twice = np.float32((1 + slack) * _WHOLE), np.float32(2 * norm / _WHOLE)
    own, less = np.float32(norm * norm * (1 - slack) - _SMALLEST**2 / slack), np.float32(1 - slack)
    for n in range(len(bounds)):
        cosine = np.float32(dots[n]) + spare + reach * np.sqrt(whole - np.float32(covered[n]))
        bound = own + norms[n] * (less * norms[n] - twice * cosine)
        bounds[n] = np.float32(bound if bound > 0 else _ZERO).view(np.int32)


@helper
def _threshold(bounds: Array, minima: Array, k: int) -> np.int32:
    """Fill in each group's least bound, and return about the kth lowest of those. Floats are given as their bits."""
    groups = np.uint64(len(minima))
    for group in range(groups):
        least = bounds[group]
        for member in range(1, _GROUP):
            least = min(least, bounds[group + np.uint64(member) * groups])
        minima[group] = least
    threshold = np.int32(2**31 - 1)
    for bit in range(30, 15, -1):
        lower, count = np.int32(threshold - (1 << bit)), np.int32(0)
        for group in range(groups):
            count = np.int32(count + (minima[group] <= lower))
        threshold = lower if count >= k else threshold
    return threshold


@helper
def _between(bounds: Array, minima: Array, low: int, high: int, open_groups: Array, found: Array) -> int:
    """List in `found` the slots whose bound is above `low` and at most `high`. Returns how many."""
    groups = count = 0
    for group in range(len(minima) - 1, -1, -1):
        open_groups[np.uint64(groups)] = group
        groups += minima[np.uint64(group)] <= high
    for group in open_groups[:groups]:
        for member in range(_GROUP):
            slot = np.uint64(group + member * len(minima))
            found[np.uint64(count)] = slot
            count += (bounds[slot] > low) & (bounds[slot] <= high)
    return count


@helper
def _keep_least(keys: Array, count: int, best: Array) -> int:
    """Leave the least of `count` distinct keys, in order, in `best` and at the start of `keys`. Returns how many.

    The last place in `best` takes those that drop out, and `keys` has room for padding.
    Ranking by counting has no branches to mispredict, which for so few keys makes it faster than sorting.
    """
    whole, last = -(-count // _RANKED) * _RANKED, len(best) - 1
    for at in range(count, whole):
        keys[at] = _NO_KEY
    for at in range(0, count, 4):
        a, b, c, d = keys[at], keys[at + 1], keys[at + 2], keys[at + 3]
        ra = rb = rc = rd = 0
        for other in range(np.uint64(whole)):
            key = keys[other]
            ra, rb, rc, rd = ra + (key < a), rb + (key < b), rc + (key < c), rd + (key < d)
        best[min(rd, last)], best[min(rc, last)], best[min(rb, last)], best[min(ra, last)] = d, c, b, a
    kept = min(count, last)
    for place in range(kept):
        keys[place] = best[place]
    return kept


@kernel(
    "void(f4[:,::1], f4[:,::1], i2[:,::1], f4[::1], i2[:,::1], i4[:,::1], i8[:,::1],"
    " i8, i8, f4[:,::1], i8[:,::1], f4[:,::1])",
    brief=True,
)
def _search(
    points: Array,
    axes: Array,
    directions: Array,
    norms: Array,
    shorts: Array,
    ints: Array,
    longs: Array,
    indexed: int,
    seen: int,
    queries: Array,
    slots: Array,
    distances: Array,
) -> None:
    """`shorts`, `ints` and `longs` are room to work in."""
    memory, size = points.shape
    if queries.shape[1] != size:
        raise IndexError("the embeddings have changed in size")
    for new in range(max(indexed, seen - memory), seen):
        norms[new % memory] = _project(axes, points[new % memory], directions[:, new % memory])
    stored, newest, k = min(seen, memory), (seen - 1) % memory, slots.shape[1]
    groups = -(-stored // _GROUP)
    span = groups * _GROUP
    dots, covered, direction = shorts[0, :span], shorts[1, :span], shorts[2, : len(axes)]
    # Floats from 0 up are in the order of their bits. A key is a distance's bits and then the point's age.
    bounds, found, minima, open_groups = ints[0, :span], ints[1, :span], ints[2, :groups], ints[3, :groups]
    keys, best, chosen = longs[0], longs[1, : k + 1], longs[2]
    for row in range(len(queries)):
        query = queries[row]  # Iterating over the rows would hide that each is contiguous.
        norm = _project(axes, query, direction)
        read = chosen[: _choose_axes(direction, chosen)]
        _overlaps(directions, direction, read, dots, covered)
        _lower_bounds(dots, covered, norms, direction, norm, read, _SLACK * (size + 16), bounds)
        # The likeliest points go first. The kth distance among them then rules out most others.
        low, high, worst, count = -1, int(_threshold(bounds, minima, k + k // 3)), _NO_KEY, 0
        while low < high:
            listed = _between(bounds, minima, low, high, open_groups, found)
            for at in range(listed):
                slot = np.uint32(found[at])
                if slot < stored and bounds[slot] <= worst >> 32:
                    bits = np.float32(_distance(points[slot], query)).view(np.int32) & (2**31 - 1)
                    keys[count] = bits << 32 | (newest - slot + (memory if slot > newest else 0))
                    count += keys[count] < worst
                if count == 2 * k or at == listed - 1:
                    count = _keep_least(keys, count, best)
                    worst = best[k - 1] if count == k else worst
            low, high = high, worst >> 32
        for place in range(k):
            age = best[place] & (2**32 - 1)
            slots[row, place] = newest - age + (memory if age > newest else 0)
            distances[row, place] = np.int32(best[place] >> 32).view(np.float32)


def bytes_needed(size: int, memory: int, k: int) -> int:
    """For an index, at the peak of a fit."""
    return memory * (4 * size + 6 * min(size + _PASS, MAX_AXES) + 50) + 48 * min(k, memory)


class Index:
    """Of the last `memory` points. Its user writes point n to points[n % memory]; all else follows from those."""

    saved = ("points",)

    def __init__(self, size: int, memory: int, k: int) -> None:
        self.points = np.zeros((memory, size), np.float32)
        self.axes = np.eye(min(-(-size // _PASS) * _PASS, MAX_AXES), size, dtype=np.float32)
        # The spare slots fill the last group.
        self.directions = np.zeros((len(self.axes), memory + _GROUP), np.int16)
        self.norms = np.zeros(memory + _GROUP, np.float32)
        self.k = min(k, memory)
        self.shorts = np.zeros((3, max(memory + _GROUP, MAX_AXES)), np.int16)
        self.ints = np.zeros((4, memory + _GROUP), np.int32)
        self.longs = np.zeros((3, max(2 * self.k + _RANKED, MAX_AXES)), np.int64)
        self.found: tuple[Array, Array] = np.empty(0), np.empty(0)
        self.least_wait = max(256, 4 * min(size, _SAMPLE))
        self.indexed, self.next_fit = 0, self.least_wait

    def nearest(self, seen: int, queries: Array) -> tuple[Array, Array]:
        """The slots and squared distances [B, k] of each query's nearest points, the newest among equals.

        `seen` must be at least 1. While fewer than k points are held, all of them are given.
        The next search may overwrite both arrays.
        """
        if self.indexed >= self.next_fit:
            self._fit_axes()
        shape = len(queries), self.k if seen > self.k else seen
        if shape != self.found[0].shape:
            self.found = np.empty(shape, np.int64), np.empty(shape, np.float32)
        slots, distances = self.found
        _search(
            self.points, self.axes, self.directions, self.norms, self.shorts, self.ints, self.longs,
            self.indexed, seen, queries, slots, distances,
        )  # fmt: skip
        self.indexed = seen
        return self.found

    def _fit_axes(self) -> None:
        held = self.points[: self.indexed]
        self.next_fit = self.indexed + max(2 * len(held), self.least_wait)
        sample = np.nan_to_num(held[:: -(-len(held) // _SAMPLE), :_SAMPLE]).astype(float)
        directions = sample / np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), _SMALLEST)
        fitted = np.linalg.eigh(directions.T @ directions)[1].T[::-1][: len(self.axes)]
        self.axes[: len(fitted), : fitted.shape[1]] = fitted
        norms = self.norms[: len(held)]
        with np.errstate(all="ignore"):  # The direction of a point that overflows is never used.
            coordinates = self.axes @ held.T
            coordinates *= np.where(norms > _SMALLEST, _UNIT / norms, 0)
            self.directions[:, : len(held)] = np.rint(coordinates, out=coordinates)
