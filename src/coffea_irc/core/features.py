"""Inputs that follow from the momenta, as JetClass and CMS define them. A jet is the sum of its particles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from coffea_irc.core.jets import Array, Jets, eta_of, pt_of


def _outward_eta(jets: Jets) -> Array:
    return jets.position[0] * jets.spread(np.where(jets.total[2] >= 0, 1, -1))


def _pt_share(jets: Jets) -> Array:
    return jets.pt / jets.spread(pt_of(jets.total))


def _energy_share(jets: Jets) -> Array:
    return jets.p[3] / jets.spread(jets.total[3])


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
    ("ptrel",): _pt_share,
    ("erel",): _energy_share,
    ("logptrel", "ptrel_log"): lambda jets: np.log(_pt_share(jets)),
    ("logerel", "erel_log"): lambda jets: np.log(_energy_share(jets)),
    ("deta", "etarel"): _outward_eta,
    ("dphi", "phirel"): lambda jets: jets.position[1],
    ("deltaR",): lambda jets: np.hypot(*jets.position),
}
KINEMATIC = {name: function for names, function in _DEFINITIONS.items() for name in names}
# CMS's networks take these from before the PUPPI weights.
BEFORE_PUPPI = {"pt_log_nopuppi": "pt_log", "e_log_nopuppi": "e_log"}


def kinematic(jets: Jets, name: str) -> Array:
    """The feature of this name, without its ``part_`` or ``pfcand_``."""
    if name in BEFORE_PUPPI:
        return KINEMATIC[BEFORE_PUPPI[name]](jets) - np.log(jets.fields["puppiWeight"].astype(np.float64))
    return KINEMATIC[name](jets)


def refreshed(jets: Jets) -> Jets:
    """A copy, safe to hand out, with stored kinematic fields recomputed: stale ones would hide an emission."""
    fields = {name: KINEMATIC[name](jets) if name in KINEMATIC else values for name, values in jets.fields.items()}
    return replace(jets, p=jets.p.copy(), fields={name: values.copy() for name, values in fields.items()})
