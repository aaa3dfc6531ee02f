"""The emissions that are sent to the limit. Each is many at once, so that one evaluation looks in many places."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.radiation.emitter import Emission, Emitter, towards


@dataclass(frozen=True)
class Vanishing(Emission):
    """An emission made of parts, which disappears with its ``scale``.

    Attributes:
        only: For each jet, the one part to emit; by default, or for -1, all are.
    """

    parts: ClassVar[tuple[str, ...]]  # the kind of each

    scale: float
    only: Array | None = None

    def _emitted(self, part: Array) -> Array:
        """Whether the particles that belong to these parts are emitted in each jet."""
        return np.ones((len(part), 1), bool) if self.only is None else (part[:, None] == self.only) | (self.only < 0)

    @abstractmethod
    def places(self, emitter: Emitter) -> dict[str, Array]:
        """Where each part lies, as ``(parts, jets)``: ``distance`` from the axis, and the pT ``rank`` of its parent."""


AREA, AXIS, HARD, PAIR = "anywhere", "near the axis", "near a hard particle", "soft pair"


@dataclass(frozen=True)
class SoftCloud(Vanishing):
    """23 massless particles that share the fraction ``scale`` of the jet's scalar pT.

    The last six are three that have split: exactly, narrowly and widely.
    """

    parts = (AREA,) * 8 + (AXIS,) * 5 + (HARD,) * 4 + (PAIR,) * 3
    NEAR = np.array([0, 0, 1, 2])[:, None]  # ranks of the hard particles
    CLOSEST = 1e-4

    @property
    def name(self) -> str:
        """With the scale."""
        return f"soft particles at z = {self.scale:g}"

    def _offsets(self, emitter: Emitter) -> Array:
        """Each part's eta and phi from the axis."""
        jets, kind = emitter.jets, np.array(self.parts)
        u, turn = emitter.draw("cloud", 2, len(kind))
        distance = emitter.radius * np.sqrt(u)
        distance[kind == AXIS] = emitter.radius * self.CLOSEST ** u[kind == AXIS]
        distance[kind == HARD] = 0.1 * (10 * self.CLOSEST) ** u[kind == HARD]
        offset = distance * towards(turn)
        offset[:, kind == HARD] += np.array(jets.position)[
            :, jets.offsets[:-1] + np.minimum(self.NEAR, jets.counts - 1)
        ]
        return offset

    def places(self, emitter: Emitter) -> dict[str, Array]:
        """A particle's parent is the hard one that it was placed beside; the others have the rank 0."""
        rank = np.zeros((len(self.parts), len(emitter.jets)), np.int64)
        rank[np.array(self.parts) == HARD] = np.minimum(self.NEAR + 1, emitter.jets.counts)
        return {"distance": np.hypot(*self._offsets(emitter)), "rank": rank}

    def emit(self, emitter: Emitter) -> Jets:
        """The jets with those particles."""
        pairs = np.flatnonzero(np.array(self.parts) == PAIR)
        part = np.concatenate((np.arange(len(self.parts)), pairs))
        offset = self._offsets(emitter)[:, part]
        u, turn = emitter.draw("pairs", 2, len(pairs))
        opening = np.array([0 * u[0], 1e-3 * 1e-4 ** u[1], 0.1 * 1e-2 ** u[2]])
        offset[:, -len(pairs) :] += opening * towards(turn)
        # Unequal shares, or rounding would decide their order.
        share = 1 + emitter.draw("shares", 1, len(self.parts))[0][part]
        pt = self.scale * emitter.jets.scalar_pt * share / share.sum(axis=0)
        return emitter.add(pt * self._emitted(part), offset, emitter.draw("donors", 1, len(part))[0])


LEADING, OTHER, CASCADE = "leading particle", "other particle", "cascade"
NESTED = (PAIR, CASCADE)


@dataclass(frozen=True)
class Halving(Vanishing):
    """The four hardest particles and seven others, spread over the ranks, each become halves ``scale`` apart.

    The hardest is halved again and again, so that it can lose its lead. At a scale of 0, halves are parallel bit for
    bit, unlike other shares.
    """

    parts = (LEADING,) * 4 + (OTHER,) * 7 + (CASCADE,)
    PIECES = 1 / np.array([4, 4, 4, 8, 16, 16])[:, None]
    ADDED = len(parts) + len(PIECES) - 3  # particles, in a long jet

    @property
    def name(self) -> str:
        """With the scale."""
        return f"splittings at an angle of {self.scale:g}" if self.scale else "exact splittings"

    def _ranks(self, emitter: Emitter) -> Array:
        """Of the parents, from 0; -1 where a short jet has no further particle to split."""
        counts, leading, others = emitter.jets.counts, self.parts.count(LEADING), self.parts.count(OTHER)
        stratum = (np.arange(others)[:, None] + emitter.draw("parents", 1, others)[0]) / others
        spread = leading + (stratum * np.maximum(counts - leading, 0)).astype(np.int64)
        ranks = np.concatenate((np.arange(leading)[:, None] + 0 * counts, spread))
        return np.where((ranks < counts) & (np.diff(ranks, axis=0, prepend=-1) > 0), ranks, -1)

    def places(self, emitter: Emitter) -> dict[str, Array]:
        """Those of the parents."""
        ranks = self._ranks(emitter)
        ranks = np.concatenate((ranks, ranks[:1]))
        return {"distance": np.hypot(*emitter.jets.position)[emitter.jets.offsets[:-1] + ranks], "rank": ranks + 1}

    def emit(self, emitter: Emitter) -> Jets:
        """The jets with those particles split."""
        ranks = self._ranks(emitter)
        n = len(ranks)
        emitted = np.broadcast_to(self._emitted(np.arange(n + 1)), (n + 1, len(emitter.jets)))
        halved, cascade = emitted[:n] & (ranks >= 0), emitted[n]
        halved[0] &= ~cascade
        step = self.scale / 2 * towards(emitter.draw("turns", 1, n)[0])
        scatter = self.scale / 2 * towards(emitter.draw("cascade", 1, len(self.PIECES))[0])
        scatter -= (self.PIECES * scatter).sum(axis=1, keepdims=True)  # the pT-weighted centre stays put

        # Rows: every parent's first half, then its second, then the pieces of the hardest.
        share = np.concatenate((halved / 2, halved / 2, self.PIECES * cascade))
        parent = np.concatenate((ranks, ranks, np.zeros_like(ranks, shape=scatter.shape[1:]))).clip(0)
        row = np.arange(len(share))[:, None]
        return emitter.divide(
            emitter.jets.offsets[:-1] + parent,
            share,
            np.concatenate((-step, step, scatter), axis=1),
            (row < n) | (row == 2 * n),
            emitter.draw("heirs", 1, len(share))[0],
        )
