"""From users' records of particles to clean jets: no None, no padding, float64, ordered by pT."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import awkward as ak
import numpy as np
import vector

from coffea_irc.core import vertices
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import COMPONENTS, TRAITS, Array, Jets, offsets_of, pt_of

MAX_CONSTITUENTS = 10_000
UNITS = {"MeV": 1e-3, "GeV": 1.0, "TeV": 1e3}
PLAUSIBLE_PT = (1.5, 14_000.0)  # of a jet in GeV: above a sum of fractions, and below the LHC's energy

# The names that the vector library knows, in order of preference.
TRANSVERSE = (("px", "py"), ("pt", "phi"), ("rho", "phi"), ("x", "y"))
LONGITUDINAL = ("pz", "eta", "z")
ENERGY, MASS = ("E", "e", "energy", "t"), ("mass", "m", "M", "tau")
TEMPORAL = (*ENERGY[:3], *MASS, "t")
# A stored copy of any of these would shadow the vector's own and go stale after an emission.
COORDINATES = {*LONGITUDINAL, *TEMPORAL, "p", "et", "mt", "theta", "rapidity"}.union(*TRANSVERSE)
STORED = "stored_"  # goes before such a name where the field holds something else

Namer = Callable[[Any], str]  # a jet's position to its name in messages


def column_of(values: ak.Array, missing: float) -> Array:
    """Flat values as NumPy, with ``missing`` in place of None."""
    if values.layout.is_option:
        values = ak.fill_none(values, missing)
    return np.asarray(ak.to_numpy(values))


def lengths(lists: ak.Array) -> Array:
    """The length of each list; 0 for None."""
    return column_of(ak.num(lists, axis=1), 0).astype(np.int64)


def check_size(counts: Array, name: Namer) -> None:
    """Refuse a list of particles that is too long, before any work is spent on it."""
    if counts.max(initial=0) > MAX_CONSTITUENTS:
        raise IRCError(
            f"{name(counts.argmax())} has {counts.max()} particles, above the limit of {MAX_CONSTITUENTS}; is it a jet?"
        )


def clean(array: ak.Array, wanted: Collection[str] | None, name: Namer, *, keep_zeros: bool = False) -> Jets:
    """The jets of ``jets * var * particle``, with the ``wanted`` fields or, for None, all."""
    counts = lengths(array) if len(array) else np.zeros(0, np.int64)
    if not array.fields and not counts.any():
        return Jets(offsets_of(counts), np.zeros((4, 0)))
    check_size(counts, name)
    particles = ak.flatten(array, axis=1)
    owner = np.repeat(np.arange(len(counts)), counts)
    p, real, used = _momenta(particles)

    finite = np.isfinite(p.sum(axis=0))
    bad = real & ~(finite & (p[3] > 0))
    if bad.any():
        cause = "no positive energy and pT" if finite[bad.argmax()] else "a NaN or infinite momentum"
        raise IRCError(f"{name(owner[bad.argmax()])} has a particle with {cause}; correct it or leave the jet out")
    real |= keep_zeros

    offsets = offsets_of(np.bincount(owner[real], minlength=len(counts)))
    fields, of_jets = {}, None
    for key in particles.fields:
        if key not in used and (wanted is None or key in wanted):
            values = particles[key]
            if key == vertices.FIELD and vertices.holds(values):
                of_jets = vertices.of_jets(values[real], offsets)
            elif values.ndim == 1 and not values.fields and (column := column_of(values, 0)).dtype.kind in "biuf":
                if key not in COORDINATES:
                    fields[key] = column[real]
                elif not _is_coordinate(key, column[real], p[:, real]):
                    fields[STORED + key] = column[real]
    traits = {key: value for key in TRAITS if (value := particles.layout.purelist_parameter(key)) is not None}
    return Jets(offsets, np.compress(real, p, axis=1), fields, traits=traits, vertices=of_jets).sorted()


def gev_per(unit: str) -> float:
    """The factor that takes momenta from ``unit`` to GeV."""
    if unit not in UNITS:
        raise IRCError(f"unit must be one of {list(UNITS)}, not {unit!r}")
    return UNITS[unit]


def check_unit(jets: Jets, name: Namer) -> None:
    """Refuse momenta that cannot be in GeV, unless the user has said what they are in."""
    if "unit" in jets.traits or not len(jets.pt):
        return
    advice = "say what they are in with unit= of irc.read or irc.from_padded (--unit)"
    pt, scalar_pt = pt_of(jets.total), jets.sum(jets.pt)
    if pt.max() > PLAUSIBLE_PT[1]:
        raise IRCError(f"{name(pt.argmax())} has a pT of {pt.max():.0f}, as if the momenta were in MeV; {advice}")
    if scalar_pt.max() < PLAUSIBLE_PT[0] and jets.counts.max() > 2:
        raise IRCError(
            f"no jet has a pT above {scalar_pt.max():.3g}, as if the momenta were fractions of the jet's or in TeV; "
            f"multiply fractions by the jet's pT in GeV, or {advice}"
        )


def _momenta(particles: ak.Array) -> tuple[Array, Array, set[str | None]]:
    """Cartesian momenta, which of them are particles rather than None or padding, and the fields that gave them."""
    have = set(particles.fields)
    plane = next((pair for pair in TRANSVERSE if have.issuperset(pair)), None)
    along, fourth = (next((key for key in keys if key in have), None) for keys in (LONGITUDINAL, TEMPORAL))
    if plane is None or along is None:
        raise IRCError(
            f"particles need the fields (px, py, pz, E) or (pt, eta, phi, mass), but have {sorted(have)}; "
            "irc.from_padded turns plain arrays into jets"
        )
    a, b, c = (column_of(particles[key], np.nan).astype(np.float64, copy=False) for key in (*plane, along))
    d = column_of(particles[fourth], np.nan).astype(np.float64, copy=False) if fourth else np.zeros_like(a)
    with np.errstate(over="ignore", invalid="ignore"):  # the caller reports what is not finite
        pt, px, py = (a, a * np.cos(b), a * np.sin(b)) if plane[1] == "phi" else (np.sqrt(a**2 + b**2), a, b)
        pz = pt * np.sinh(c) if along == "eta" else c
        # The sign of a stored mass is rounding noise; a negative pT is an error, like a negative energy.
        energy = np.where(pt < 0, -1, d if fourth in ENERGY else np.sqrt(pt**2 + pz**2 + d**2))
        padding = (pt == 0) & ((along == "eta") | np.isfinite(c + d))
        if fourth == "t" and (energy**2 < 0.5 * (pt**2 + pz**2))[~padding].any():
            raise IRCError("t stands for the energy, but is far below the momentum; give the particles a mass or an E")
    real = ~(padding | ak.to_numpy(ak.is_none(particles[plane[0]])))
    return np.array([px, py, pz, energy]), real, {*plane, along, fourth}


def _is_coordinate(name: str, stored: Array, p: Array) -> bool:
    """Whether a field with a coordinate's name holds that coordinate, in most of the first particles."""
    stored, p = stored[:1000], p[:, :1000]
    with np.errstate(all="ignore"):
        own = getattr(vector.array(dict(zip(COMPONENTS, p, strict=True))), name)
    miss = abs((stored - own + np.pi) % (2 * np.pi) - np.pi if name == "phi" else stored - own)
    scale = 1 + abs(own) if name in ("eta", "phi", "theta", "rapidity") else p[3]
    return not len(stored) or bool(np.mean(miss > 2e-3 * scale) < 0.2)
