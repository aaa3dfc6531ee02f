"""Soft and collinear emissions put into any jets. A jet keeps its parent, direction and sharing at every scale."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_jets
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, eta_of, from_polar, offsets_of, pt_of
from coffea_irc.core.randomness import jet_keys, uniform

FIELD_POLICIES = ("sampled", "inherit", "neutral")
SHARING = (0.1, 0.5)  # range of the softer daughter's momentum fraction
LEADING = 8
NUDGE = 1e-6  # a few float32 steps
# What the neutral policy writes, other than zero: a photon that belongs to the hard vertex.
PHOTON = {"pdgId": 22, "PID": 22, "isPhoton": 1, "puppiWeight": 1, "puppiWeightNoLep": 1}


@dataclass(frozen=True)
class Emitter:
    """Makes radiated copies of non-empty ``jets``, from one random key per jet."""

    jets: Jets
    keys: Array
    radius: float = 1.0
    policy: str = "sampled"

    def __post_init__(self) -> None:
        if self.policy not in FIELD_POLICIES or not self.radius > 0:
            raise IRCError(
                f"fields must be one of {FIELD_POLICIES} and radius positive: {self.policy!r}, {self.radius}"
            )

    @cached_property
    def scalar_pt(self) -> Array:
        """The sum of each jet's particle pT, which momentum fractions refer to."""
        return self.jets.sum(self.jets.pt)

    def soft(self, z: Array | float, count: int = 1) -> Jets:
        """Add ``count`` massless particles, uniform over the jet's area, that share the pT fraction ``z``."""
        area, turn, donor = uniform(self.keys, f"soft {count}", 3 * count).reshape(3, count, -1)
        return self._add(z, self.radius * np.sqrt(area), turn, donor)

    def soft_at(self, z: Array | float, distance: Array) -> Jets:
        """Add one particle at a given distance from the jet axis."""
        turn, donor = uniform(self.keys, "placed", 2)[:, None]
        return self._add(z, distance[None], turn, donor)

    def _add(self, z: Array | float, distance: Array, turn: Array, donor: Array) -> Jets:
        axis = self.jets.total
        eta = eta_of(axis) + distance * np.cos(2 * np.pi * turn)
        phi = np.arctan2(axis[1], axis[0]) + distance * np.sin(2 * np.pi * turn)
        p = from_polar(z * self.scalar_pt / len(distance), eta, phi)
        return self.jets.edited(p.transpose(0, 2, 1), self._new_fields(self._any_particle(donor).T))

    def split(self, theta: Array | float, parents: str = "hard") -> Jets:
        """Split particles into daughters ``theta`` apart in (eta, phi).

        The daughters are ``x p`` and ``(1 - x) p``, turned so that their pT-weighted centre stays put. ``parents`` is
        ``"hard"`` (one, drawn by pT), ``"any"`` (one, drawn uniformly) or ``"leading"`` (each of the hardest few).
        """
        count = LEADING if parents == "leading" else 1
        pick, share, turn, donor = uniform(self.keys, f"split {parents}", 4 * count).reshape(4, count, -1)
        if parents == "leading":
            rank = np.arange(count)[:, None]
            parent = self.jets.offsets[:-1] + np.minimum(rank, self.jets.counts - 1)
            p = self.jets.p[:, parent] * (rank < self.jets.counts)  # a short jet's spare slots stay empty
        else:
            parent = self._by_pt(pick) if parents == "hard" else self._any_particle(pick)
            p = self.jets.p[:, parent]
        x = SHARING[0] + share * (SHARING[1] - SHARING[0])
        step = theta * np.array([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])
        daughters = np.concatenate([_moved((1 - x) * p, *(-x * step)), _moved(x * p, *((1 - x) * step))], axis=1)
        softer = self._new_fields(parent if self.policy == "inherit" else self._any_particle(donor))
        fields = {name: np.concatenate([values[parent], softer[name]]).T for name, values in self.jets.fields.items()}
        return self.jets.edited(daughters.transpose(0, 2, 1), fields, remove=parent)

    def nudged(self) -> Emitter:
        """The same emissions for jets moved by a hair: every rounding error is drawn anew, the physics is not."""
        eta, phi, scale = self.jets.spread(NUDGE * (1 + uniform(self.keys, "nudge", 3)))
        return replace(self, jets=replace(self.jets, p=_moved(self.jets.p, eta, phi) * (1 + scale)))

    def _any_particle(self, u: Array) -> Array:
        return self.jets.offsets[:-1] + (u * self.jets.counts).astype(np.int64)

    def _by_pt(self, u: Array) -> Array:
        # Integer shares make the running sum exact, and so independent of the other jets in the chunk.
        shares = np.ceil(self.jets.pt / self.jets.spread(self.scalar_pt) * 2**32).astype(np.int64)
        running = offsets_of(shares)
        start, stop = running[self.jets.offsets[:-1]], running[self.jets.offsets[1:]]
        return np.searchsorted(running, start + (u * (stop - start)).astype(np.int64), side="right") - 1

    def _new_fields(self, donor: Array) -> dict[str, Array]:
        if self.policy == "neutral":
            return {k: np.full(donor.shape, PHOTON.get(k, 0), v.dtype) for k, v in self.jets.fields.items()}
        return {name: values[donor] for name, values in self.jets.fields.items()}


def _moved(p: Array, d_eta: Array, d_phi: Array) -> Array:
    """``p`` shifted in eta and phi at fixed pT and mass; bit for bit the same when the shift is zero."""
    pz = p[2] * np.cosh(d_eta) + np.sqrt(pt_of(p) ** 2 + p[2] ** 2) * np.sinh(d_eta)
    cos, sin = np.cos(d_phi), np.sin(d_phi)
    energy = np.sqrt(np.maximum(p[3] ** 2 + (pz - p[2]) * (pz + p[2]), 0))
    return np.array([p[0] * cos - p[1] * sin, p[0] * sin + p[1] * cos, pz, energy])


def radiate(jets: Jets, seed: int, policy: str = "sampled") -> Jets:
    """Non-empty ``jets`` after a random mix of emissions of the size on which parton showers disagree."""
    for step in range(3):
        emitter = Emitter(jets, jet_keys(jets, 4 * seed + step), policy=policy)
        jets = emitter.split(0.03 * 5 ** uniform(emitter.keys, "angle")[0])  # 0.03 to 0.15
    emitter = Emitter(jets, jet_keys(jets, 4 * seed + 3), policy=policy)
    return emitter.soft(1e-3 * 10 ** uniform(emitter.keys, "fraction")[0])  # 0.1% to 1%


def augment(jets: Any, seed: int = 0, *, fields: str = "sampled") -> ak.Array:
    """A radiated copy of each jet, for training a tagger to ignore the difference.

    Three particles split at angles of 0.03 to 0.15, and one is added with 0.1% to 1% of the jet's pT.
    Pass the epoch as ``seed`` to draw afresh. Empty jets stay empty.
    """
    clean = as_jets(jets)
    filled = clean.counts > 0
    radiated = radiate(clean.take(np.flatnonzero(filled)), seed, fields)
    counts = clean.counts.copy()
    counts[filled] = radiated.counts
    return replace(radiated, offsets=offsets_of(counts)).to_awkward()
