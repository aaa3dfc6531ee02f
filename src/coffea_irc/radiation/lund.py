"""Each jet's whole Cambridge/Aachen tree, soft branches too, as splittings in the Lund plane (arXiv:1807.04758)."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numba
import numpy as np

from coffea_irc.core.jets import Array, Jets, offsets_of
from coffea_irc.core.particles import MAX_CONSTITUENTS

# Of each splitting. Its line is the branch that leads to it, back to where that was the softer one, or to the root.
COLUMNS = ("kt", "angle", "z", "pt", "mass", "softer_mass", "harder_mass", "line_kt", "line_angle")
KT, ANGLE, Z, PT, MASS, SOFTER_MASS, HARDER_MASS, LINE_KT, LINE_ANGLE = range(len(COLUMNS))
GONE = 1e30
POSITION = (1 << MAX_CONSTITUENTS.bit_length()) - 1


@dataclass(frozen=True, slots=True)
class Tree:
    """Jet ``i`` owns the rows ``offsets[i]:offsets[i + 1]`` of ``splittings``, whose ``COLUMNS`` are in GeV.

    The root comes last. Splittings on the jet's own line, the primary ones, have 0 as ``line_kt`` and ``line_angle``.
    ``parents`` has the row of the splitting that each one's branch came from, and -1 for a root.
    """

    offsets: Array
    splittings: Array
    parents: Array


def tree_of(jets: Jets) -> Tree:
    """Particles count as massless, since files differ in the masses that they assume."""
    offsets = offsets_of(np.maximum(jets.counts - 1, 0))
    splittings, parents = np.zeros((offsets[-1], len(COLUMNS))), np.full(offsets[-1], -1)
    _cluster(jets.offsets, np.ascontiguousarray(jets.p), jets.counts.max(initial=0), offsets, splittings, parents)
    return Tree(offsets, splittings, parents)


@numba.njit(cache=True)
def origins(kt: Array, parents: Array, least: float) -> Array:
    """For each splitting, the row of the nearest one at or above it with at least this kt; its own if there is none."""
    found = np.arange(len(kt))
    for i in range(len(kt) - 1, -1, -1):
        if kt[i] < least and parents[i] >= 0 and kt[found[parents[i]]] >= least:
            found[i] = found[parents[i]]
    return found


@numba.njit(cache=True, inline="always")
def _place(p: Array, i: int, cos: float, sin: float) -> tuple[float, float]:
    """Rapidity, and the azimuth from the direction (cos, sin), so that nothing wraps within a jet."""
    px, py, pz, energy = p[i, 0], p[i, 1], p[i, 2], p[i, 3]
    return 0.5 * math.log((energy + pz) / (energy - pz)), math.atan2(cos * py - sin * px, cos * px + sin * py)


@numba.njit(cache=True, inline="always")
def _mass(p: Array, i: int) -> float:
    return math.sqrt(max(p[i, 3] ** 2 - p[i, 0] ** 2 - p[i, 1] ** 2 - p[i, 2] ** 2, 0.0))


@numba.njit(cache=True)
def _least(bits: Array, n: int) -> int:
    """The position of the least of n floats that are not negative, given as integers, which sort alike.

    Their last bits make way for the position, since a plain minimum vectorises and an argmin does not.
    """
    least = np.iinfo(np.int64).max
    for i in range(n):
        least = min(least, bits[i] & ~POSITION | i)
    return least & POSITION


@numba.njit(cache=True, inline="always")
def _nearest(y: Array, phi: Array, n: int, i: int, scratch: Array, bits: Array) -> tuple[int, float]:
    own_y, own_phi = y[i], phi[i]
    for j in range(n):
        scratch[j] = (own_y - y[j]) ** 2 + (own_phi - phi[j]) ** 2
    scratch[i] = GONE
    best = _least(bits, n)
    return best, scratch[best]


@numba.njit(cache=True, error_model="numpy")
def _cluster(offsets: Array, momenta: Array, most: int, rows: Array, out: Array, parents: Array) -> None:
    """Each branch remembers its nearest neighbour, so a jet of n particles takes about n^2 steps."""
    p, y, phi, mass = np.empty((most, 4)), np.empty(most), np.empty(most), np.empty(most)
    near, distance, made_by = np.empty(most, np.int64), np.empty(most), np.empty(most, np.int64)
    children, scratch = np.empty((most, 2), np.int64), np.empty(most)
    distance_bits, scratch_bits = distance.view(np.int64), scratch.view(np.int64)
    for jet in range(len(offsets) - 1):
        start, n = offsets[jet], offsets[jet + 1] - offsets[jet]
        if n < 2:
            continue
        cos, sin = momenta[0, start], momenta[1, start]
        for i in range(n):
            for axis in range(3):
                p[i, axis] = momenta[axis, start + i]
            p[i, 3] = math.sqrt(p[i, 0] ** 2 + p[i, 1] ** 2 + p[i, 2] ** 2)
            y[i], phi[i] = _place(p, i, cos, sin)
            mass[i], made_by[i] = 0.0, -1
        for i in range(n):
            near[i], distance[i] = _nearest(y, phi, n, i, scratch, scratch_bits)
        own = out[rows[jet] : rows[jet + 1]]
        for step in range(len(own)):
            first = _least(distance_bits, n)
            a, b = min(first, near[first]), max(first, near[first])
            pt_a, pt_b = math.sqrt(p[a, 0] ** 2 + p[a, 1] ** 2), math.sqrt(p[b, 0] ** 2 + p[b, 1] ** 2)
            softer, harder = (a, b) if pt_a < pt_b else (b, a)
            own[step, ANGLE] = math.sqrt(distance[first])
            own[step, KT], own[step, Z] = min(pt_a, pt_b) * own[step, ANGLE], min(pt_a, pt_b) / (pt_a + pt_b)
            own[step, SOFTER_MASS], own[step, HARDER_MASS] = mass[softer], mass[harder]
            children[step, 0], children[step, 1] = made_by[softer], made_by[harder]
            for child in (made_by[softer], made_by[harder]):
                if child >= 0:
                    parents[rows[jet] + child] = rows[jet] + step

            # The sum takes the place of a, and the last branch that of b.
            n -= 1
            for axis in range(4):
                p[a, axis] += p[b, axis]
                p[b, axis] = p[n, axis]
            y[b], phi[b], mass[b], made_by[b] = y[n], phi[n], mass[n], made_by[n]
            near[b], distance[b] = near[n], distance[n]
            y[a], phi[a] = _place(p, a, cos, sin)
            mass[a], made_by[a] = _mass(p, a), step
            own[step, PT], own[step, MASS] = pt_a + pt_b, mass[a]
            # A branch that the sum has come nearer to need not be told: the sum's own entry has that pair.
            for i in range(n):
                if i == a or near[i] == a or near[i] == b:
                    near[i], distance[i] = _nearest(y, phi, n, i, scratch, scratch_bits)
                elif near[i] == n:
                    near[i] = b
        _pass_lines_down(own, children)


@numba.njit(cache=True)
def _pass_lines_down(own: Array, children: Array) -> None:
    for step in range(len(own) - 1, -1, -1):
        softer, harder = children[step, 0], children[step, 1]
        if softer >= 0:
            own[softer, LINE_KT], own[softer, LINE_ANGLE] = own[step, KT], own[step, ANGLE]
        if harder >= 0:
            own[harder, LINE_KT], own[harder, LINE_ANGLE] = own[step, LINE_KT], own[step, LINE_ANGLE]
