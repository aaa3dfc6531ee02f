"""Jet images, preprocessed as in Almeida et al., arXiv:1501.05968: centre, rotate, and only then pixelise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np

from coffea_irc.core.boundary import as_jets
from coffea_irc.core.features import energy_share
from coffea_irc.core.jets import Array, Jets, offsets_of, ranges
from coffea_irc.core.settings import PAPER_IMAGING, Imaging

# One parton lands exactly on a pixel corner, and two on an edge. Rounding must not pick the pixel.
ZERO = 1e-9


@dataclass(frozen=True, slots=True)
class Images:
    """The lit pixels of each image, in rising order of ``cell = pixels * row + column``."""

    offsets: Array
    cells: Array
    values: Array
    pixels: int

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def take(self, rows: Array) -> Images:
        """The images at the given row numbers."""
        counts = self.offsets[rows + 1] - self.offsets[rows]
        index = ranges(self.offsets[rows], counts)
        return Images(offsets_of(counts), self.cells[index], self.values[index], self.pixels)

    def dense(self, dtype: type = np.float32) -> Array:
        """``(images, pixels, pixels)``."""
        grid: Array = np.zeros((len(self), self.pixels**2), dtype)
        grid[np.repeat(np.arange(len(self)), np.diff(self.offsets)), self.cells] = self.values
        return grid.reshape(len(self), self.pixels, self.pixels)

    @staticmethod
    def join(parts: Sequence[Images]) -> Images:
        """Several batches as one."""
        return Images(
            offsets_of(np.concatenate([np.diff(part.offsets) for part in parts])),
            np.concatenate([part.cells for part in parts]),
            np.concatenate([part.values for part in parts]),
            parts[0].pixels,
        )


def jet_image(jets: Any, imaging: Imaging = PAPER_IMAGING) -> Array:
    """Each jet's energy fractions on a grid: NumPy ``(n_jets, 30, 30)``, indexed ``[eta', phi']``.

    Particles outside the grid are left out, and the image is not renormalised.
    """
    return render(as_jets(jets, columns=()), imaging).dense(np.float64)


def render(jets: Jets, imaging: Imaging) -> Images:
    """The sparse images of clean jets."""
    most = jets.offsets[-1] * (4 if imaging.bilinear else 1)
    offsets, cells, values = np.zeros(len(jets) + 1, np.int64), np.empty(most, np.int32), np.empty(most)
    grid, positions = np.zeros(imaging.pixels**2), grid_positions(jets, imaging)
    _deposit(jets.offsets, *positions, imaging.pixels, imaging.bilinear, grid, offsets, cells, values)
    cells, values = cells[: offsets[-1]], values[: offsets[-1]]
    return Images(offsets, cells, values, imaging.pixels)


def grid_positions(jets: Jets, imaging: Imaging) -> tuple[Array, Array, Array]:
    """Each particle's row and column, in pixels and not yet rounded down, and its energy fraction."""
    w = energy_share(jets)
    eta, phi = np.empty((2, len(w)))
    _orient(jets.offsets, *jets.position, w, float(imaging.softening), eta, phi)
    return eta / imaging.pitch + imaging.pixels / 2, phi / imaging.pitch + imaging.pixels / 2, w


@numba.njit(cache=True)
def _orient(offsets: Array, eta: Array, phi: Array, w: Array, softening: float, along: Array, across: Array) -> None:
    for jet in range(len(offsets) - 1):
        start, stop = offsets[jet], offsets[jet + 1]
        eta0 = phi0 = x = y = 0.0
        for i in range(start, stop):
            eta0 += w[i] * eta[i]
            phi0 += w[i] * phi[i]
        for i in range(start, stop):
            r = math.sqrt((eta[i] - eta0) ** 2 + (phi[i] - phi0) ** 2 + softening**2)
            if r >= ZERO:
                x += w[i] * (eta[i] - eta0) / r
                y += w[i] * (phi[i] - phi0) / r
        norm = math.sqrt(x * x + y * y)
        cos, sin = (x / norm, y / norm) if max(abs(x), abs(y)) >= ZERO else (1.0, 0.0)
        for i in range(start, stop):
            u = (eta[i] - eta0) * cos + (phi[i] - phi0) * sin
            v = (phi[i] - phi0) * cos - (eta[i] - eta0) * sin
            along[i] = u if abs(u) >= ZERO else 0.0
            across[i] = v if abs(v) >= ZERO else 0.0


@numba.njit(cache=True)
def _deposit(
    offsets: Array, rows: Array, columns: Array, w: Array, pixels: int, bilinear: bool,
    grid: Array, starts: Array, cells: Array, values: Array,
) -> None:  # fmt: skip
    """Fill ``starts``, ``cells`` and ``values``, by way of the empty ``grid``."""
    reach = 2 if bilinear else 1
    shift = 0.5 if bilinear else 0.0  # to measure from the centres of the cells
    n = 0
    for jet in range(len(offsets) - 1):
        for i in range(offsets[jet], offsets[jet + 1]):
            u, v = rows[i] - shift, columns[i] - shift
            for row in range(max(math.floor(u), 0), min(math.floor(u) + reach, pixels)):
                for column in range(max(math.floor(v), 0), min(math.floor(v) + reach, pixels)):
                    share = w[i] * (1 - abs(u - row)) * (1 - abs(v - column)) if bilinear else w[i]
                    cell = row * pixels + column
                    if share > 0 and grid[cell] == 0:
                        slot = n  # kept in order, so that equal images are equal lists
                        while slot > starts[jet] and cells[slot - 1] > cell:
                            cells[slot] = cells[slot - 1]
                            slot -= 1
                        cells[slot] = cell
                        n += 1
                    grid[cell] += share
        for k in range(starts[jet], n):
            values[k] = grid[cells[k]]
            grid[cells[k]] = 0
        starts[jet + 1] = n
