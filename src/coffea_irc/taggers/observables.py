"""Built-in observables: the paper's comparisons, and those of known IRC behaviour that calibrate the verdict."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np

from coffea_irc.core.clustering import tau32
from coffea_irc.core.features import fractions
from coffea_irc.core.imaging import render
from coffea_irc.core.jets import Array, Jets, mass_of
from coffea_irc.core.provenance import digest_of
from coffea_irc.core.randomness import uniform
from coffea_irc.core.settings import PAPER_IMAGING, Range
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.template import overlap


def mass(jets: Jets) -> Array:
    """Safe."""
    return mass_of(jets.total)


def girth(jets: Jets) -> Array:
    """The pT-weighted mean distance from the axis. Safe."""
    return jets.sum(fractions(jets) * np.hypot(*jets.position))


def e2(jets: Jets, beta: float) -> Array:
    """The sum over pairs of z_i z_j R_ij^beta (Larkoski, Salam and Thaler, arXiv:1305.0007). Safe."""
    return _pairs(jets.offsets, fractions(jets), *jets.position, beta)[0]


def max_distance(jets: Jets) -> Array:
    """The largest distance between two particles. Soft unsafe."""
    return _pairs(jets.offsets, fractions(jets), *jets.position, 2.0)[1]


def sum_z2(jets: Jets) -> Array:
    """The sum of squared pT fractions. Collinear unsafe."""
    return jets.sum(fractions(jets) ** 2)


def leading_fraction(jets: Jets) -> Array:
    """The hardest particle's pT fraction. Collinear unsafe."""
    return fractions(jets)[jets.offsets[:-1]]


def multiplicity(jets: Jets) -> Array:
    """Unsafe in both limits."""
    return jets.counts.astype(np.float64)


def pixels(jets: Jets) -> Array:
    """One neuron with fixed random weights on the paper's image. Safe almost everywhere."""
    images = render(jets, PAPER_IMAGING)
    terms = uniform(np.arange(images.pixels**2, dtype=np.uint64), "pixels")[0][images.cells] * images.values
    return np.tanh(np.bincount(np.repeat(np.arange(len(jets)), np.diff(images.offsets)), terms, len(jets)))


@numba.njit(cache=True)
def _pairs(offsets: Array, z: Array, eta: Array, phi: Array, beta: float) -> Array:
    """Per jet: the energy correlator, and the largest distance."""
    out = np.zeros((2, len(offsets) - 1))
    for jet in range(len(offsets) - 1):
        total = largest = 0.0
        for i in range(offsets[jet], offsets[jet + 1]):
            for j in range(offsets[jet], i):
                turn = abs(phi[i] - phi[j])
                squared = (eta[i] - eta[j]) ** 2 + min(turn, 2 * math.pi - turn) ** 2
                largest = max(largest, squared)
                # pow is several times slower than the special cases
                total += (
                    z[i] * z[j] * (squared if beta == 2 else math.sqrt(squared) if beta == 1 else squared ** (beta / 2))
                )
        out[0, jet], out[1, jet] = total, math.sqrt(largest)
    return out


UNIT = (0.0, 1.0)
OBSERVABLES: dict[str, tuple[Callable[[Jets], Array], Range]] = {
    "tau32": (tau32, UNIT),
    "template": (overlap, UNIT),
    "mass": (mass, (0.0, 500.0)),
    "girth": (girth, UNIT),
    "e2": (partial(e2, beta=1.0), UNIT),
    "pixels": (pixels, UNIT),
    "sum-z2": (sum_z2, UNIT),
    "leading-fraction": (leading_fraction, UNIT),
    "max-distance": (max_distance, (0.0, 2.5)),
    "multiplicity": (multiplicity, (0.0, 300.0)),
}


class Observable(Tagger):
    """A function of clean jets."""

    def __init__(self, name: str, function: Callable[[Jets], Array], score_range: Range = UNIT) -> None:
        self.name, self.function, self.score_range = name, function, score_range
        self.digest = digest_of("observable", name)
        self.signal_is_low = name == "tau32"

    def _score(self, versions: Iterator[Jets]) -> Array:
        return np.array([self.function(jets) for jets in versions])[..., None]

    @staticmethod
    def named(name: str) -> Observable | None:
        """The built-in of this name; ``e2(0.5)`` or ``e2-0.5`` sets the angular exponent."""
        name = name.replace("_", "-")
        if match := re.fullmatch(r"e2[-(](\d*\.?\d+)\)?", name):
            return Observable(f"e2({float(match[1]):g})", partial(e2, beta=float(match[1])))
        return Observable(name, *OBSERVABLES[name]) if name in OBSERVABLES else None
