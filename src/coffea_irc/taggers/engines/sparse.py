"""An exact CPU engine for convolution-pool-convolution-pool networks that skips the zeros of the image.

Each layer works on the difference from its response to an empty image. That difference is zero wherever no lit pixel
reaches, and in every channel that the ReLU silences, so only the rest is passed on. docs/sparse.md explains it.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_features

from coffea_irc.core import machine
from coffea_irc.core.errors import IRCError
from coffea_irc.core.imaging import Images
from coffea_irc.core.jets import Array
from coffea_irc.core.simd import add_scaled, load, lowest_bit, maximum, nonzero, store, zeros

LANES = 32  # channels of a convolution are padded to this
TILE = LANES * (9 if get_host_cpu_features().get("avx512f") else 3)  # as many sums as the registers hold
UNITS = 64  # the first dense layer is padded to a multiple of this


def _padded(array: Array, *multiples: int) -> Array:
    """``array`` with its last axes filled with zeros up to the given multiples, starting on a cache line."""
    lead = array.ndim - len(multiples)
    shape = (*array.shape[:lead], *(-(-n // m) * m for n, m in zip(array.shape[lead:], multiples, strict=True)))
    size = int(np.prod(shape))
    buffer = np.zeros(size + 16, np.float32)
    padded = buffer[-buffer.ctypes.data % 64 // 4 :][:size].reshape(shape)
    padded[tuple(map(slice, array.shape))] = array
    return padded


class SparseEngine:
    """Maps images to every member's output before the sigmoid."""

    def __init__(self, layers: list[dict[str, Any]], weights: list[Array], pixels: int) -> None:
        w1, b1, w2, b2, w3, b3, *rest = weights
        members, self.k1, self.k2 = len(w1), w1.shape[1], w2.shape[1]
        side = ((pixels - self.k1 + 1) // 2 - self.k2 + 1) // 2
        # The kernel checks no bounds, so the file's shapes must be right.
        found = (w1.shape[2:], w2.shape[2:4], w3.shape[1], {len(array) for array in weights})
        expected = ((self.k1, 1, b1.shape[1]), (self.k2, b1.shape[1]), side**2 * w2.shape[-1], {members})
        if found != expected or side < 1 or max(b1.shape[1], w2.shape[-1]) > LANES:
            raise IRCError("has weights that do not fit its layers and image size; train or copy it again")
        empty1 = np.maximum(b1, 0)
        base2 = b2 + np.einsum("mc,mabcf->mf", empty1, w2, dtype=np.float64)
        w3 = w3.reshape(members, -1, w2.shape[-1], w3.shape[-1])  # cell, channel, unit
        self.base3 = (b3 + np.einsum("mc,mpcu->mu", np.maximum(base2, 0), w3, dtype=np.float64)).astype(np.float32)
        w2 = _padded(w2, LANES, LANES).transpose(0, 3, 1, 2, 4).reshape(members, LANES, -1)  # channel, (tap, filter)
        first = layers[0].get("scale", 1) * w1
        arrays = (
            _padded(first, LANES),
            _padded(b1, LANES),
            _padded(w2, TILE),
            _padded(base2, LANES),
            _padded(w3, LANES, UNITS),
        )
        self.units = arrays[-1].shape[-1]
        self.weights = tuple(array.reshape(members, -1) for array in arrays)
        self.batch = max(4096 // members, 256)
        self.head = list(zip(rest[::2], rest[1::2], strict=True))
        self.relu = [layer["activation"] == "relu" for layer in layers if layer["kind"] == "Dense"]

    def __call__(self, images: Images) -> Array:
        """``(images, members)``, for at least one image."""
        starts, outputs = range(0, len(images), self.batch), np.empty((len(images), len(self.base3)))
        threads = min(machine.threads() or machine.cores(), len(starts))
        run = partial(self._run, replace(images, values=images.values.astype(np.float32)), outputs)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(run, (starts[first::threads] for first in range(threads))))
        return outputs

    def _run(self, images: Images, outputs: Array, starts: range) -> None:
        """One thread's batches. They share their buffers, since a Dask worker pays for every fresh page of memory."""
        members, sizes = len(self.base3), (images.pixels, self.k1, self.k2)
        scratch = _padded(np.zeros((4, images.pixels**2 * LANES + TILE), np.float32), LANES)
        reached = np.zeros((2, images.pixels // 2, images.pixels // 2), bool)
        pooled = np.zeros((images.pixels**2, 2), np.int64)  # each one's place and live channels
        work = scratch, reached, pooled, np.zeros(TILE // LANES, np.int64)
        buffer = np.empty(members * self.batch * self.units, np.float32)
        for start in starts:
            offsets = images.offsets[start : start + self.batch + 1]
            hidden = buffer[: members * (len(offsets) - 1) * self.units].reshape(members, -1, self.units)
            hidden[...] = 0
            _first_dense(offsets, images.cells, images.values, *sizes, *self.weights, *work, hidden)
            outputs[start : start + self.batch] = self._head(hidden)

    def _head(self, hidden: Array) -> Array:
        x = hidden[..., : self.base3.shape[1]]
        x += self.base3[:, None]
        for relu, (kernel, bias) in zip(self.relu, self.head, strict=False):
            # Not BLAS: its rounding depends on the batch, and its threads fight the other workers.
            x = np.einsum("mni,mio->mno", np.maximum(x, 0, out=x) if relu else x, kernel) + bias[:, None]
        return (np.maximum(x, 0) if self.relu[-1] else x)[..., 0].T


@numba.njit(cache=True, inline="always")
def _pool(sums: Array, corner: int, side: int, bias: Array, change: Array, at: int) -> int:
    """Pool and clear a 2 x 2 block. ``change`` gets its difference from the empty response, in the lanes returned."""
    nothing = zeros(LANES)
    best = load(sums, corner * LANES, LANES)
    for cell in (corner, corner + 1, corner + side, corner + side + 1):
        best = maximum(best, load(sums, cell * LANES, LANES))
        store(sums, cell * LANES, nothing)
    base = load(bias, 0, LANES)
    difference = add_scaled(maximum(add_scaled(base, 1, best), nothing), -1, maximum(base, nothing))
    store(change, at, difference)
    return nonzero(difference)


@numba.njit(cache=True, inline="always")
def _mark(reached: Array, y: int, x: int, kernel: int, side: int) -> None:
    """The pooled cells of a convolution that this cell of its input reaches."""
    for i in range(max(y - kernel + 1, 0) // 2, (min(y + 1, side) + 1) // 2):
        for j in range(max(x - kernel + 1, 0) // 2, (min(x + 1, side) + 1) // 2):
            reached[np.uint64(i), np.uint64(j)] = True


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _first_dense(
    offsets: Array, cells: Array, values: Array, pixels: int, k1: int, k2: int,
    w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, scratch: Array, reached: Array, pooled: Array,
    back: Array, hidden: Array,
) -> None:  # fmt: skip
    """Add to ``hidden`` how far each image moves the first dense layer's sums from the empty image's."""
    side1 = (pixels - k1 + 1) // 2 * 2  # an odd last row is never pooled
    side2 = (side1 // 2 - k2 + 1) // 2 * 2
    half1, half2 = side1 // 2, side2 // 2
    wide = half1 + k2 - 1  # of the second sums, whose margin takes the taps that miss, and is never read
    margin = (k2 - 1) * (wide + 1)
    columns2, units = w2.shape[1] // LANES, hidden.shape[2]
    # Made by the caller, since every kind of allocation in here takes numba a part of a second to compile.
    sums1, sums2, taps, change = scratch[0], scratch[1], scratch[2], scratch[3]
    reached1, reached2 = reached[0], reached[1]

    for member in range(len(w1)):  # outermost, so that one member's weights stay in the cache
        first, bias1, second, bias2, dense = w1[member], b1[member], w2[member], b2[member], w3[member]
        out = hidden[member].reshape(-1)
        for image in range(len(offsets) - 1):
            for lit in range(offsets[image], offsets[image + 1]):
                y, x = divmod(cells[lit], pixels)
                top, bottom, left, right = max(y - k1 + 1, 0), min(y + 1, side1), max(x - k1 + 1, 0), min(x + 1, side1)
                value = values[lit]
                for i in range(top, bottom):
                    for j in range(left, right):
                        at, tap = (i * side1 + j) * LANES, ((y - i) * k1 + x - j) * LANES
                        store(sums1, at, add_scaled(load(sums1, at, LANES), value, load(first, tap, LANES)))
                _mark(reached1, y, x, k1, side1)

            count = 0
            for y in range(half1):
                for x in range(half1):
                    if not reached1[y, x]:
                        continue
                    reached1[y, x] = False
                    live = _pool(sums1, 2 * (y * side1 + x), side1, bias1, change, count * LANES)
                    if live:
                        pooled[count, 0], pooled[count, 1] = margin + y * wide + x, live
                        count += 1
                        _mark(reached2, y, x, k2, side2)

            for column in range(0, columns2, TILE):  # outside the cells, so that its weights stay in the nearest cache
                for tap in range(TILE // LANES):  # how far back from a cell's own place each tap lands
                    down, across = divmod(min(column // LANES + tap, k2 * k2 - 1), k2)  # further ones are zero
                    back[tap] = down * wide + across
                for n in range(count):
                    tile, todo = zeros(TILE), pooled[n, 1]
                    while todo:
                        lane = lowest_bit(todo)
                        todo &= todo - 1
                        weight = load(second, np.int64(lane) * columns2 + column, TILE)
                        tile = add_scaled(tile, change[np.uint64(n * LANES) + lane], weight)
                    store(taps, 0, tile)
                    for tap in range(TILE // LANES):
                        at = (pooled[n, 0] - back[tap]) * LANES
                        store(sums2, at, add_scaled(load(sums2, at, LANES), 1, load(taps, tap * LANES, LANES)))

            for y in range(half2):
                for x in range(half2):
                    if not reached2[y, x]:
                        continue
                    reached2[y, x] = False
                    live = _pool(sums2, margin + 2 * (y * wide + x), wide, bias2, change, 0)
                    for unit in range(0, units, UNITS):
                        total, todo = load(out, image * units + unit, UNITS), live
                        while todo:
                            lane = lowest_bit(todo)
                            todo &= todo - 1
                            row = (y * half2 + x) * LANES + np.int64(lane)
                            total = add_scaled(total, change[lane], load(dense, row * units + unit, UNITS))
                        store(out, image * units + unit, total)
