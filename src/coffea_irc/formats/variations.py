"""What a file says of its jets beside their particles: their own kinematics, and parton-shower weights."""

from __future__ import annotations

import re
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.particles import lengths
from coffea_irc.core.sample import OWN, WEIGHT
from coffea_irc.formats.branches import Branches
from coffea_irc.formats.partons import PARTONS

# As NanoAOD and JetClass, Delphes, and ATLAS spell them.
KINEMATICS = {"pt": ("pt", "PT"), "eta": ("eta", "Eta"), "mass": ("mass", "Mass", "m")}
CMS, ATLAS = "PSWeight", "EventInfo_mcEventWeights"
ATLAS_COLUMNS = {4: "ISR", 9: "ISR", 6: "FSR", 7: "FSR"}  # over column 0


def own_kinematics(branches: Branches, collection: str, gev_per_unit: float) -> dict[str, Any]:
    """The collection's calibrated pT, eta and mass, as extras, where it has them."""
    found = {}
    for name, spellings in KINEMATICS.items() if collection != PARTONS else ():
        if key := next(filter(branches.__contains__, (f"{collection}_{x}" for x in spellings)), None):
            found[OWN + name] = (
                branches[key]() if name == "eta" or gev_per_unit == 1 else branches[key]() * gev_per_unit
            )
    return found


def shower_weights(branches: Branches, nominal: Any, title: str = "") -> dict[str, Any]:
    """The file's parton-shower variations as whole weights, and as extras. ``title`` is that of the branch."""
    factors: dict[str, Any] = {}
    if CMS in branches:
        factors = _of_cms(branches[CMS](), title)
    elif (
        ATLAS in branches and (table := np.asarray(branches[ATLAS]())).ndim == 2 and table.shape[1] > max(ATLAS_COLUMNS)
    ):
        with np.errstate(divide="ignore", invalid="ignore"):  # the measurement names a jet whose weight is not finite
            factors = {
                f"{kind} [{i}]": table[:, i].astype(np.float64) / table[:, 0] for i, kind in ATLAS_COLUMNS.items()
            }
    return {WEIGHT + name: factor * (1 if nominal is None else nominal) for name, factor in factors.items()}


def _of_cms(lists: ak.Array, title: str) -> dict[str, Any]:
    """Their order differs among productions, so they are named by their index, and by what the branch's title says."""
    longest = int(lengths(lists).max(initial=0))
    if longest < 2:  # a dummy
        return {}
    told = dict(re.findall(r"\[(\d+)\] is (ISR=[\d.]+ FSR=[\d.]+)", title))
    factors = ak.to_numpy(ak.fill_none(ak.pad_none(lists, longest, clip=True), np.nan)).astype(np.float64)
    factors[lengths(lists) < longest] = np.nan  # the measurement names such a jet
    return {f"{CMS}[{i}] {told.get(str(i), '')}".strip(): factor for i, factor in enumerate(factors.T)}
