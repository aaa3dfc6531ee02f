"""What we ask of FastJet: exclusive kT subjets and N-subjettiness."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import clean
from coffea_irc.core.quiet import silenced

BLOCK = 1000  # FastJet keeps every jet's whole clustering history
NO_BEAM = 100.0  # a radius so large that no particle is ever clustered with the beam


def _sequence(jets: Jets, algorithm: str) -> Any:
    import fastjet

    # In float32 data E can fall below p, where FastJet's rapidity is meaningless.
    p = np.vstack([jets.p[:3], np.maximum(jets.p[3], np.linalg.norm(jets.p[:3], axis=0))])
    with silenced(1):  # the banner; the docs give FastJet its credit
        definition = fastjet.JetDefinition(getattr(fastjet, algorithm), NO_BEAM)
        return fastjet.ClusterSequence(Jets(jets.offsets, p).to_awkward(), definition)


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
