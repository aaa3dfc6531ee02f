"""The secondary vertices that PFNano stores for each jet, as CMS's taggers get them."""

from __future__ import annotations

import awkward as ak
import numpy as np

from coffea_irc.core import vertices
from coffea_irc.core.jets import Array, eta_of, offsets_of, pt_of, ranges
from coffea_irc.core.particles import lengths
from coffea_irc.formats.branches import Branches, flat

AS_STORED = ("pt", "mass", "ntracks", "normchi2", "dxy", "dxysig", "d3d", "d3dsig")
OF_LINK = ("jetIdx", "phirel", "deltaR", "ptrel", "enration", *AS_STORED)
OF_EVENT = ("pt", "mass", "eta")
CLIPPED = 0.5  # the link's deltaR is the distance less this, and at most 0


def tables(collection: str) -> dict[str, list[str]]:
    """The fields that are needed of the link table, and of the event's own."""
    return {f"{collection}SVs": list(OF_LINK), "SV": list(OF_EVENT)}


def are_stored(branches: Branches, collection: str) -> bool:
    """Whether the file has vertices for these jets."""
    return all(f"{name}_{field}" in branches for name, fields in tables(collection).items() for field in fields)


def of_jets(
    link: dict[str, ak.Array], event_table: dict[str, ak.Array], n_stored: Array, stored: Array, totals: Array
) -> ak.Array:
    """Each jet's vertices, by falling dxy significance.

    Args:
        n_stored: How many jets each event had when it was stored.
        stored: Which of all those each jet is, or -1.
        totals: The jets' momenta.
    """
    event = np.repeat(np.arange(len(n_stored)), lengths(link["jetIdx"]))
    slot = flat(link["jetIdx"]).astype(np.int64)
    place = np.full(n_stored.sum() + 1, -1)
    place[stored[stored >= 0]] = np.flatnonzero(stored >= 0)
    jet = place[np.where((slot >= 0) & (slot < n_stored[event]), offsets_of(n_stored)[event] + slot, -1)]
    order = np.lexsort((-flat(link["dxysig"]), jet))
    order = order[jet[order] >= 0]
    sv = {name: flat(column)[order].astype(np.float64) for name, column in link.items()}
    event, jet = event[order], jet[order]
    axis = totals[:, jet]
    sv["phi"] = np.arctan2(axis[1], axis[0]) + sv["phirel"]
    listed = _listed_eta(sv, event, event_table)
    sv["eta"] = np.where(np.isnan(listed), _inferred_eta(sv, axis), listed)
    return vertices.packed(sv, offsets_of(np.bincount(jet, minlength=len(stored))))


def _listed_eta(sv: dict[str, Array], event: Array, table: dict[str, ak.Array]) -> Array:
    """From the event's own table, where it has the vertex. The link's index into it can be wrong, so values decide."""
    counts = lengths(table["pt"])
    vertex, row = np.repeat(np.arange(len(event)), counts[event]), ranges(offsets_of(counts)[event], counts[event])
    same = np.logical_and(*(np.isclose(flat(table[name])[row], sv[name][vertex], rtol=2e-3) for name in ("pt", "mass")))
    eta = np.full(len(event), np.nan)
    eta[vertex[same]] = flat(table["eta"])[row[same]]
    return eta


def _inferred_eta(sv: dict[str, Array], axis: Array) -> Array:
    """The link has no eta. Its distance from the jet leaves two, and its share of the jet's energy picks one."""
    with np.errstate(invalid="ignore", divide="ignore"):
        energy_per_pt = sv["enration"] / sv["ptrel"] * axis[3] / pt_of(axis)
        size = np.arccosh(np.sqrt(np.maximum(energy_per_pt**2 - (sv["mass"] / sv["pt"]) ** 2, 1)))
    apart = np.sqrt(np.maximum((sv["deltaR"] + CLIPPED) ** 2 - sv["phirel"] ** 2, 0))
    sides = eta_of(axis) + np.array([apart, -apart])
    nearer = np.take_along_axis(sides, abs(abs(sides) - size).argmin(axis=0)[None], axis=0)[0]
    return np.where(sv["deltaR"] < 0, nearer, np.copysign(size, nearer))
