"""One emission of physical size."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.radiation.emitter import Emission, Emitter, towards

SHARING = (0.1, 0.5)  # range of the softer daughter's momentum fraction


def _check(name: str, size: float | Array) -> None:
    if not np.all(np.isfinite(size) & (np.asarray(size) >= 0)):
        raise IRCError(f"an emission's {name} must be finite and not negative, not {size}")


@dataclass(frozen=True)
class Soft(Emission):
    """One massless particle of ``pt`` GeV, anywhere in the jet's area."""

    pt: float | Array

    def __post_init__(self) -> None:
        _check("pt", self.pt)

    @property
    def name(self) -> str:
        """Such as ``soft 1 GeV``."""
        return f"soft {self.pt:.12g} GeV"

    def emit(self, emitter: Emitter) -> Jets:
        """The jets with that particle."""
        area, turn, donor = emitter.draw("soft 1", 3)
        return emitter.add(self.pt * np.ones_like(area), emitter.radius * np.sqrt(area) * towards(turn), donor)


@dataclass(frozen=True)
class Split(Emission):
    """A particle drawn by pT becomes ``x p`` and ``(1 - x) p``, ``angle`` apart about their pT-weighted centre."""

    angle: float | Array

    def __post_init__(self) -> None:
        _check("angle", self.angle)

    @property
    def name(self) -> str:
        """Such as ``collinear 0.05``."""
        return f"collinear {self.angle:.12g}"

    def emit(self, emitter: Emitter) -> Jets:
        """The jets with that particle split."""
        pick, share, turn, donor = emitter.draw("split hard", 4)
        x = SHARING[0] + share[0] * (SHARING[1] - SHARING[0])
        offset = np.array([-x, 1 - x]) * (self.angle * towards(turn))
        parent = np.repeat(emitter.hard_particle(pick), 2, axis=0)
        return emitter.divide(parent, np.array([1 - x, x]), offset, np.array([[True], [False]]), donor)


@dataclass(frozen=True)
class LundPoint(Emission):
    """One particle, uniform in the logarithms of its distance from the axis and of its pT fraction."""

    name = "one particle in the Lund plane"
    E_FOLDS = 4  # in distance, inwards from the radius

    def place(self, emitter: Emitter) -> tuple[Array, Array]:
        """Its distance from the axis, and its pT, from 1e-4 to 0.3 of the jet's."""
        u, v = emitter.draw("lund", 2)[:, 0]
        return emitter.radius * np.exp(-self.E_FOLDS * u), 0.3 * np.exp(-8 * v) * emitter.jets.scalar_pt

    def emit(self, emitter: Emitter) -> Jets:
        """The jets with that particle."""
        distance, pt = self.place(emitter)
        turn, donor = emitter.draw("placed", 2)
        return emitter.add(pt[None], distance * towards(turn), donor)
