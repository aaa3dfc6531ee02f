"""What every emission needs: a jet's random numbers, and the means to add a particle to it or to split one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core import derived
from coffea_irc.core.boundary import as_sample
from coffea_irc.core.derived import is_weight
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, eta_of, from_polar, moved, offsets_of
from coffea_irc.core.randomness import jet_keys, mix, uniform
from coffea_irc.core.settings import DEFAULT_RADIUS, check_radius

POLICIES = ("sampled", "inherit", "neutral")
# What the neutral policy writes, other than zero. The last two are PFNano's for a candidate without a track.
PHOTON = {"pdgId": 22, "PID": 22, "isPhoton": 1, "pvAssocQuality": 7, "lostInnerHits": -1}
NUDGE_PT, NUDGE_ANGLE = 0.01, 1e-4  # more than a step of bfloat16; less than the spacing of a jet's core


def check_settings(radius: float | None, policy: str) -> None:
    """Those of an emitter, as users give them."""
    if policy not in POLICIES:
        raise IRCError(f"fields must be one of {POLICIES}, not {policy!r}")
    check_radius(radius)


class Emission(ABC):
    """A change to jets. Its random numbers come from the emitter, so a jet keeps them at every scale."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What results and messages call it."""

    @abstractmethod
    def emit(self, emitter: Emitter) -> Jets:
        """The emitter's jets after the emission."""

    def __call__(
        self,
        jets: Any,
        seed: int = 0,
        *,
        radius: float | None = None,
        fields: str = "sampled",
        intrinsic: Collection[str] = (),
    ) -> ak.Array:
        """The jets after the emission, nested as they were. The options are those of :class:`Probe`."""
        sample = as_sample(jets)
        radius = sample.jets.traits.get("radius", DEFAULT_RADIUS) if radius is None else radius
        after = changed(
            sample.jets, lambda jets: self.emit(Emitter(jets, jet_keys(jets, seed), radius, fields)), intrinsic
        )
        return sample.like_input(after.to_awkward())


def changed(jets: Jets, change: Callable[[Jets], Jets], intrinsic: Collection[str]) -> Jets:
    """Change those that are not empty. A field that follows from the momenta is recomputed, or else left out."""
    filled = jets.counts > 0
    known, stale = derived.recognise(jets if filled.all() else jets.take(np.flatnonzero(filled)), intrinsic)
    return derived.refreshed(change(derived.without(known, stale))).spaced(filled)


@dataclass(frozen=True)
class Emitter:
    """Non-empty ``jets`` with one random key each. Arrays of several particles per jet are ``(particles, jets)``.

    Attributes:
        radius: Of the area in which soft particles fall.
        policy: What new particles get as charge, PID and other fields; see :class:`coffea_irc.Probe`.
    """

    jets: Jets
    keys: Array
    radius: float = DEFAULT_RADIUS
    policy: str = "sampled"

    def __post_init__(self) -> None:
        check_settings(self.radius, self.policy)

    def take(self, rows: Array) -> Emitter:
        """For the jets at the given positions."""
        return replace(self, jets=self.jets.take(rows), keys=self.keys[rows])

    def draw(self, purpose: str, kinds: int, count: int = 1) -> Array:
        """``(kinds, count, jets)`` uniform numbers."""
        return uniform(self.keys, purpose, kinds * count).reshape(kinds, count, -1)

    def nudged(self, copy: int) -> Emitter:
        """With each particle rescaled and moved a little, which draws every rounding error anew.

        The particles keep their places in the list, so an emission picks the same parents as before.
        """
        jets = self.jets
        rank = np.arange(len(jets.pt)) - jets.spread(jets.offsets[:-1])
        scale, eta, phi = 2 * uniform(mix(jets.spread(self.keys) + rank.astype(np.uint64)), f"nudge {copy}", 3) - 1
        p = moved(jets.p, NUDGE_ANGLE * eta, NUDGE_ANGLE * phi) * (1 + NUDGE_PT * scale)
        return replace(self, jets=replace(jets, p=p))

    def any_particle(self, u: Array) -> Array:
        """Particle indices, drawn uniformly."""
        return self.jets.offsets[:-1] + (u * self.jets.counts).astype(np.int64)

    def hard_particle(self, u: Array) -> Array:
        """Particle indices, drawn by pT."""
        jets = self.jets
        # Integer shares make the running sum exact, and so independent of the other jets in the chunk.
        running = offsets_of(np.ceil(jets.pt / jets.spread(jets.scalar_pt) * 2**32).astype(np.int64))
        start, stop = running[jets.offsets[:-1]], running[jets.offsets[1:]]
        return np.searchsorted(running, start + (u * (stop - start)).astype(np.int64), side="right") - 1

    def add(self, pt: Array, offset: Array, donor: Array) -> Jets:
        """Add massless particles at ``offset``, which is (eta, phi) from the axis. A pT of 0 adds nothing."""
        axis = self.jets.total
        p = from_polar(pt, eta_of(axis) + offset[0], np.arctan2(axis[1], axis[0]) + offset[1])
        fields = self._new_fields(self.any_particle(donor))
        fields |= {name: np.ones_like(values) for name, values in fields.items() if is_weight(name)}
        return self.jets.edited(p.transpose(0, 2, 1), {name: values.T for name, values in fields.items()})

    def divide(self, parent: Array, share: Array, offset: Array, heir: Array, donor: Array) -> Jets:
        """Replace parents by daughters, each a ``share`` of its ``parent`` moved by ``offset``; 0 is no daughter.

        A daughter that is the ``heir`` keeps its parent's fields.
        """
        p = moved(share * self.jets.p[:, parent], *offset)
        new = self._new_fields(self.any_particle(donor))
        fields = {
            name: np.where(heir | is_weight(name) | (self.policy == "inherit"), values[parent], new[name]).T
            for name, values in self.jets.fields.items()
        }
        return self.jets.edited(p.transpose(0, 2, 1), fields, remove=parent[share > 0])

    def _new_fields(self, donor: Array) -> dict[str, Array]:
        if self.policy == "neutral":
            return {k: np.full(donor.shape, PHOTON.get(k, 0)).astype(v.dtype) for k, v in self.jets.fields.items()}
        return {name: values[donor] for name, values in self.jets.fields.items()}


def towards(turn: Array) -> Array:
    """Unit steps in (eta, phi), for fractions of a full turn."""
    return np.array([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])
