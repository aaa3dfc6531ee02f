"""Weights that stand for more or less final-state radiation, from each jet's own Lund tree.

A small network describes each splitting by a few numbers. Their sums over the jet tell what kind of jet it is, and so
what each of them is worth. The logarithm of a weight is then a sum over the splittings. ``reproduce/shower_fit.py``
fits the model.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numba
import numpy as np
from scipy.special import exprel

from coffea_irc.core.files import DATA
from coffea_irc.core.jets import GLUONS, Array, Jets, pt_of
from coffea_irc.core.provenance import digest_of
from coffea_irc.core.simd import add_scaled, load, maximum, store
from coffea_irc.radiation import lund

NAMES = ("fsr_down", "fsr_up")
COLUMNS = ("pdgId",)  # of the particles, where they have it
PT, RADIUS = (200.0, 2000.0), (0.4, 1.0)  # as fitted
ROUNDING = 1e-5  # of a float32 jet at the edge of that range
PARTONS = (1, 2, 3, 4, 5, 6, *GLUONS)
LIMIT = 3.0  # on the logarithm of a weight, for jets unlike any in the fit
BLOCK = 100
LANES = 32  # each layer's width is a multiple of this
HADRONIC = 1.0  # GeV; below this kt a splitting is mostly the hadrons of the emission above it, and is drawn there
ANGLE_EDGES, KT_EDGES = np.linspace(0, 5.25, 8), np.linspace(-1, 6, 8)  # of ln(1 / angle) and ln(kt / GeV)
# Added to each column of the tree before its logarithm is taken, so that nothing hangs on the softest scales.
FLOORS = np.array([0.02, 0.002, 1e-4, 0, 0.1, 0.1, 0.1, 0.02, 0.002])
MODEL, ACCURACY = DATA / "showers.npz", DATA / "showers.json"


def range_in_words() -> str:
    """For messages."""
    return f"a pT of {PT[0]:,g} to {PT[1]:,g} GeV and a radius of {RADIUS[0]} to {RADIUS[1]}"


def described() -> dict[str, Any]:
    """What a result records of the model."""
    return {"model": digest_of(MODEL.read_bytes())[:12], "accuracy": json.loads(ACCURACY.read_bytes())}


def is_covered(jets: Jets, radius: float | None) -> Array:
    """Whether each jet is of the kind that was fitted. The radius is no input of the model, so it may be unknown."""
    radius = radius or jets.traits.get("radius", RADIUS[1])
    pt = pt_of(jets.total)
    covered = (pt >= PT[0] * (1 - ROUNDING)) & (pt <= PT[1] * (1 + ROUNDING)) & (RADIUS[0] <= radius <= RADIUS[1])
    if "pdgId" in jets.fields:
        covered &= jets.sum(jets.pt * np.isin(abs(jets.fields["pdgId"]), PARTONS)) < jets.scalar_pt / 2
    return covered


def inputs_of(jets: Jets, tree: lund.Tree) -> Array:
    """One row for each splitting."""
    found = np.empty((len(tree.splittings), len(FLOORS) + 2), np.float32)
    found[:, :-2] = np.log((tree.splittings + FLOORS).astype(np.float32))
    found[:, -2] = tree.splittings[:, lund.LINE_KT] == 0
    found[:, -1] = np.repeat(np.log(pt_of(jets.total)), np.diff(tree.offsets))
    return found


@dataclass(frozen=True, slots=True)
class Estimate:
    """For some jets.

    Attributes:
        weights: ``(2, jets)``, in the order of ``NAMES``.
        parts: ``(jets, angle, kt)``, which add up to the weight ``fsr_up`` less 1; if they were asked for.
    """

    weights: Array
    parts: Array


def estimate(jets: Jets, rows: Array, *, with_parts: bool = False) -> Estimate:
    """For the jets in these rows, which must be covered, and at least one."""
    bare = Jets(jets.offsets, jets.p)
    found = [_of_block(bare.take(rows[i : i + BLOCK]), with_parts) for i in range(0, len(rows), BLOCK)]
    weights, parts = zip(*found, strict=True)
    return Estimate(np.concatenate(weights, axis=1), np.concatenate(parts))


def _of_block(jets: Jets, with_parts: bool) -> tuple[Array, Array]:
    model, tree = _model(), lund.tree_of(jets)

    def layer(name: str, x: Array, floor: float = 0.0) -> Array:
        return _dense(x, model[f"{name}.weight"], model[f"{name}.bias"], floor)

    described = layer("second", layer("first", inputs_of(jets, tree)))
    sums = _sums(described, tree.offsets)
    kind = layer("kind", np.hstack((np.log1p(sums), sums)))
    worth = layer("worth", kind, -np.inf).reshape(len(jets), len(NAMES), -1)
    free = (worth * sums[:, None]).sum(axis=2, dtype=np.float64).T
    logs = free.clip(-LIMIT, LIMIT)
    if not with_parts:
        return np.exp(logs), np.zeros(0)
    # exp(s) - 1 = s exprel(s), which shares the weight out as its logarithm is.
    scale = exprel(logs[1]) * LIMIT / np.maximum(abs(free[1]), LIMIT)
    owner = np.repeat(np.arange(len(jets)), np.diff(tree.offsets))
    terms = np.einsum("ij,ij->i", described, worth[owner, 1]) * scale[owner]
    places = tree.splittings[lund.origins(tree.splittings[:, lund.KT], tree.parents, HADRONIC)]
    with np.errstate(divide="ignore"):  # two particles may be exactly collinear
        angle = np.digitize(-np.log(places[:, lund.ANGLE]), ANGLE_EDGES[1:-1])
        kt = np.digitize(np.log(places[:, lund.KT]), KT_EDGES[1:-1])
    shape = len(jets), len(ANGLE_EDGES) - 1, len(KT_EDGES) - 1
    parts = np.bincount(np.ravel_multi_index((owner, angle, kt), shape), terms, np.prod(shape))
    return np.exp(logs), parts.reshape(shape)


@cache
def _model() -> Mapping[str, Array]:
    with np.load(MODEL, allow_pickle=False) as file:
        return {name: np.ascontiguousarray(array, np.float32) for name, array in file.items()}


@numba.njit(cache=True)
def _dense(x: Array, weight: Array, bias: Array, floor: float) -> Array:
    """Row by row, where BLAS would round a row according to its place in the block."""
    out = np.empty((len(x), len(bias)), np.float32)
    floors = load(np.full(LANES, floor, np.float32), 0, LANES)
    for i in range(len(x)):
        for k in range(0, len(bias), LANES):
            total = load(bias, k, LANES)
            for j in range(x.shape[1]):
                total = add_scaled(total, x[i, j], load(weight, j * len(bias) + k, LANES))
            store(out, i * len(bias) + k, maximum(floors, total))
    return out


@numba.njit(cache=True)
def _sums(rows: Array, offsets: Array) -> Array:
    out = np.zeros((len(offsets) - 1, rows.shape[1]), np.float32)
    for jet in range(len(out)):
        for i in range(offsets[jet], offsets[jet + 1]):
            for k in range(rows.shape[1]):
                out[jet, k] += rows[i, k]
    return out
