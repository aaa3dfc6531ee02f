"""Template overlap Ov3 (Almeida et al., arXiv:1006.2035; Backovic and Juknevich, arXiv:1212.2978).

A template is three massless partons from a top of the jet's pT, two of them from a W. The score is the best match,
max exp(-sum_a (pT_a - pT within the cone around a)^2 / 2 sigma_a^2). Cone sums are read from a fine grid.
"""

from __future__ import annotations

import math
from functools import lru_cache

import numba
import numpy as np
import vector

from coffea_irc.core.jets import COMPONENTS, Array, Jets, pt_of

TOP_MASS, W_MASS = 173.0, 80.4
CONE = 0.08
RESOLUTION = 1 / 3  # sigma_a / pT_a; it rescales the exponent, and so leaves the ROC curve alone
MIN_PT = 10.0
RADIUS = 1.0
STEPS = (12, 48, 8, 16)  # in cos(theta) and phi of the b in the top's frame, and of a quark in the W's
CELL = 0.02
SIDE = round(2 * RADIUS / CELL) + 1
PT_STEP = 1.04  # jets within this ratio share their templates' angles


def _boosted(p: Array, parent: Array) -> Array:
    """``p``, given in the rest frame of ``parent``, in the frame in which ``parent`` is given."""
    one, other = (vector.array(dict(zip(COMPONENTS, np.broadcast_to(x, p.shape), strict=True))) for x in (p, parent))
    boosted = one.boost_p4(other)
    return np.array([boosted.px, boosted.py, boosted.pz, boosted.E])


@lru_cache(maxsize=128)
def _templates(step: int, cone: float) -> tuple[Array, Array, Array]:
    """Grid cell, pT fraction and 1 / 2 sigma^2 of each template's partons, the hardest first."""
    grid = np.meshgrid(*((np.arange(n) + 0.5) / n for n in STEPS), indexing="ij")
    u, v, s, t = (axis.ravel() for axis in grid)

    def light(energy: float, cos: Array, turn: Array) -> Array:
        sin = np.sqrt(1 - cos**2)
        return energy * np.array(
            [cos, sin * np.cos(2 * np.pi * turn), sin * np.sin(2 * np.pi * turn), np.ones_like(cos)]
        )

    b = light((TOP_MASS**2 - W_MASS**2) / (2 * TOP_MASS), 2 * u - 1, v)
    w = np.array([0, 0, 0, TOP_MASS])[:, None] - b
    quark = _boosted(light(W_MASS / 2, s, t), w)  # half the sphere: the two quarks are alike
    top = np.array([PT_STEP**step, 0, 0, math.hypot(PT_STEP**step, TOP_MASS)])[:, None]
    p = np.stack([_boosted(parton, top) for parton in (b, quark, w - quark)], axis=-1)
    p = np.take_along_axis(p, np.argsort(-pt_of(p))[None], axis=-1)
    pt, eta, phi = pt_of(p), np.arcsinh(p[2] / pt_of(p)), np.arctan2(p[1], p[0])
    apart = np.hypot(eta - np.roll(eta, 1, axis=1), phi - np.roll(phi, 1, axis=1))
    good = ((pt > MIN_PT) & (np.hypot(eta, phi) < RADIUS) & (apart > 2 * cone)).all(axis=1)
    cells = np.rint((eta + RADIUS) / CELL) * SIDE + np.rint((phi + RADIUS) / CELL)
    share = pt[good] / top[0, 0]
    return cells[good].astype(np.uint32), share.astype(np.float32), (0.5 / (RESOLUTION * share) ** 2).astype(np.float32)


def overlap(jets: Jets, cone: float = CONE) -> Array:
    """Ov3 of each jet; 0 where no template fits inside the jet."""
    pt = np.maximum(pt_of(jets.total), 1.0)
    steps = np.rint(np.log(pt) / math.log(PT_STEP)).astype(np.int64)
    share = jets.pt / jets.spread(pt)
    scores = np.zeros(len(jets))
    for step in np.unique(steps):
        rows = np.flatnonzero(steps == step)
        scores[rows] = _best(rows, jets.offsets, share, *jets.position, cone, *_templates(int(step), cone))
    return scores


@numba.njit(cache=True)
def _best(
    rows: Array,
    offsets: Array,
    share: Array,
    eta: Array,
    phi: Array,
    cone: float,
    cells: Array,
    wanted: Array,
    weight: Array,
) -> Array:
    scores = np.empty(len(rows))
    reach = cone / CELL
    for k, jet in enumerate(rows):
        inside = np.zeros(SIDE * SIDE)
        for i in range(offsets[jet], offsets[jet + 1]):
            y, x = (eta[i] + RADIUS) / CELL, (phi[i] + RADIUS) / CELL
            for row in range(max(math.ceil(y - reach), 0), min(math.floor(y + reach) + 1, SIDE)):
                for column in range(max(math.ceil(x - reach), 0), min(math.floor(x + reach) + 1, SIDE)):
                    if (row - y) ** 2 + (column - x) ** 2 < reach**2:
                        inside[row * SIDE + column] += share[i]
        best = np.inf
        for n in range(len(cells)):
            misfit = 0.0
            for a in range(3):
                misfit += weight[n, a] * (inside[cells[n, a]] - wanted[n, a]) ** 2
            best = min(best, misfit)
        scores[k] = math.exp(-best)
    return scores
