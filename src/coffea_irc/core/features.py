"""Quantities that follow from the momenta, as JetClass and CMS define them. A jet is the sum of its particles."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from coffea_irc.core.jets import Array, Jets, eta_of, mass_of, pt_of


def outward_eta(jets: Jets) -> Array:
    """The distance in eta from the axis, positive away from eta = 0."""
    return jets.position[0] * jets.spread(np.where(jets.total[2] >= 0, 1, -1))


def pt_share(jets: Jets) -> Array:
    """Each particle's pT over the jet's."""
    return jets.pt / jets.spread(pt_of(jets.total))


def fractions(jets: Jets) -> Array:
    """Each particle's pT over the scalar sum, so that they add up to 1."""
    return jets.pt / jets.spread(jets.scalar_pt)


def energy_share(jets: Jets) -> Array:
    """Each particle's energy over the jet's."""
    return jets.p[3] / jets.spread(jets.total[3])


def rapidity_of(p: Array) -> Array:
    """Where rounding has left E below p, the particle is massless."""
    return np.arcsinh(p[2] / np.hypot(pt_of(p), mass_of(p)))


_DEFINITIONS: dict[tuple[str, ...], Callable[[Jets], Array]] = {
    ("mask",): lambda jets: np.ones(len(jets.pt)),
    ("px",): lambda jets: jets.p[0],
    ("py",): lambda jets: jets.p[1],
    ("pz",): lambda jets: jets.p[2],
    ("energy", "e"): lambda jets: jets.p[3],
    ("pt",): lambda jets: jets.pt,
    ("eta",): lambda jets: eta_of(jets.p),
    ("abseta",): lambda jets: abs(eta_of(jets.p)),
    ("phi",): lambda jets: np.arctan2(jets.p[1], jets.p[0]),
    ("pt_log", "logpt"): lambda jets: np.log(jets.pt),
    ("e_log", "loge"): lambda jets: np.log(jets.p[3]),
    ("ptrel",): pt_share,
    ("erel",): energy_share,
    ("logptrel", "ptrel_log"): lambda jets: np.log(pt_share(jets)),
    ("logerel", "erel_log"): lambda jets: np.log(energy_share(jets)),
    ("deta", "etarel"): outward_eta,
    ("dphi", "phirel"): lambda jets: jets.position[1],
    ("deltaR",): lambda jets: np.hypot(*jets.position),
}
KINEMATIC = {name: function for names, function in _DEFINITIONS.items() for name in names}
# What users may name in a cloud. A model file could mean anything by the further ones.
NAMED = KINEMATIC | {
    "E": KINEMATIC["energy"],
    "mass": lambda jets: mass_of(jets.p),
    "rapidity": lambda jets: rapidity_of(jets.p),
    "z": fractions,
    "logz": lambda jets: np.log(fractions(jets)),
    "delta_eta": lambda jets: jets.position[0],
    "delta_y": lambda jets: rapidity_of(jets.p) - jets.spread(rapidity_of(jets.total)),
    "delta_phi": KINEMATIC["dphi"],
}
