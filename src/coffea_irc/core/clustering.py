"""What we ask of FastJet: anti-kT jets, exclusive kT subjets and N-subjettiness."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, offsets_of, pt_of
from coffea_irc.core.particles import clean, column_of, lengths
from coffea_irc.core.quiet import silenced
from coffea_irc.core.settings import DEFAULT_RADIUS

BLOCK = 1000  # FastJet keeps every jet's whole clustering history
NO_BEAM = 100.0  # a radius so large that no particle is ever clustered with the beam
INVISIBLE = (12, 14, 16, 1000022, 1000039)  # neutrinos, the lightest neutralino and the gravitino


def _sequence(jets: Jets, algorithm: str, radius: float = NO_BEAM) -> Any:
    import fastjet

    # In float32 data E can fall below p, where FastJet's rapidity is meaningless.
    p = np.vstack([jets.p[:3], np.maximum(jets.p[3], np.linalg.norm(jets.p[:3], axis=0))])
    with silenced(1):  # the banner; the docs give FastJet its credit
        definition = fastjet.JetDefinition(getattr(fastjet, algorithm), radius)
        return fastjet.ClusterSequence(Jets(jets.offsets, p).to_awkward(), definition)


def cluster(particles: Any, radius: float = DEFAULT_RADIUS, *, min_pt: float = 20.0, first_event: int = 0) -> ak.Array:
    """Anti-kT jets by falling pT: ``events * var jets * var Momentum4D``, with the particles' other fields.

    Args:
        particles: ``events * var`` final-state particles, in GeV. Those whose ``pdgId`` is a neutrino's are left out.
        radius: The jets then carry it with them.
        min_pt: Of a jet, in GeV.
        first_event: The number of the first, for messages.
    """
    array = ak.Array(particles)
    if array.ndim != 2 or not (0 < radius < np.inf and 0 <= min_pt < np.inf):
        raise IRCError("cluster takes a list of particles for each event, a positive radius and no negative min_pt")
    if "status" in array.fields and ak.any(array["status"] != 1):
        raise IRCError(
            "some particles have a status other than 1; pass the final ones, particles[particles.status == 1]"
        )
    if "pdgId" in array.fields:
        visible = ~np.isin(abs(column_of(ak.flatten(array["pdgId"]), 0)), INVISIBLE)
        array = ak.unflatten(ak.flatten(array), lengths(array))[ak.unflatten(visible, lengths(array))]
    events = clean(array, None, lambda event: f"event {first_event + event}")
    filled = np.flatnonzero(events.counts > 0)
    found = [
        _sequence(block, "antikt_algorithm", radius).constituent_index(min_pt=min_pt)
        for block in events.take(filled).blocks(BLOCK)
    ]
    members = ak.concatenate(found) if found else ak.Array([[[0]]])[:0]
    event, sizes = np.repeat(filled, lengths(members)), lengths(ak.flatten(members))
    index = column_of(ak.flatten(members, axis=None), 0) + np.repeat(events.offsets[event], sizes)
    fields = {name: values[index] for name, values in events.fields.items()}
    jets = Jets(offsets_of(sizes), events.p[:, index], fields, traits={**events.traits, "radius": float(radius)})
    jets = jets.take(np.lexsort((-pt_of(jets.total), event))).sorted()
    return ak.unflatten(jets.to_awkward(), np.bincount(event, minlength=len(events)))


def exclusive_subjets(jets: Jets, count: int) -> Jets:
    """Each jet, which must have at least ``count`` particles, as that many kT subjets."""
    if not len(jets):
        return Jets(jets.offsets, jets.p)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "dcut and exclusive jets")  # meant for other algorithms than kT
        subjets = [_sequence(block, "kt_algorithm").exclusive_jets(n_jets=count) for block in jets.blocks(BLOCK)]
    return replace(clean(ak.concatenate(subjets), (), str), inputs=jets.inputs, traits=jets.traits)


def next_to_merge(subjets: Jets, count: int) -> tuple[Array, Array]:
    """Particle indices of the softer and the harder member of the pair with the smallest kT distance."""
    px, py, pz, energy = subjets.p.reshape(4, -1, count)
    rapidity, phi = np.arctanh(pz / energy), np.arctan2(py, px)
    harder, softer = np.triu_indices(count, 1)
    turn = (phi[:, harder] - phi[:, softer] + np.pi) % (2 * np.pi) - np.pi
    best = np.argmin(np.hypot(px, py)[:, softer] * np.hypot(rapidity[:, harder] - rapidity[:, softer], turn), axis=1)
    return subjets.offsets[:-1] + softer[best], subjets.offsets[:-1] + harder[best]


def tau32(jets: Jets, beta: float = 1.0, axes: str = "OnePass_KT_Axes") -> Array:
    """tau3 / tau2 (Thaler and Van Tilburg, arXiv:1011.2268). Up to three particles give 0, as tau3 does."""
    sequences = (_sequence(block, "cambridge_algorithm") for block in jets.blocks(BLOCK))
    tau2, tau3 = np.concatenate(
        [s.njettiness("UnnormalizedMeasure", axes, [2, 3], beta).to_numpy() for s in sequences]
    ).T
    return np.divide(tau3, tau2, out=np.zeros(len(jets)), where=tau2 > 0)
