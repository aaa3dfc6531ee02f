"""Random numbers that depend on the seed and the jet's content alone, so that chunking cannot change them."""

from __future__ import annotations

import zlib

import numpy as np

from coffea_irc.core.jets import Array, Jets

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def mix(x: Array) -> Array:
    """The SplitMix64 scrambler (Steele, Lea and Flood, 2014), on uint64."""
    x = x + GOLDEN
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def jet_keys(jets: Jets, seed: int) -> Array:
    """One uint64 per non-empty jet.

    It hashes coarsely rounded quantities, so the same jet stored in float32 or as (pT, eta, phi, m) keeps its key.
    """
    scalar_pt = jets.sum(jets.pt)
    hardest, softest = jets.pt[jets.offsets[:-1]], jets.pt[jets.offsets[1:] - 1]
    traits = [jets.counts, *np.log([scalar_pt, hardest, softest]), *(jets.total[:3] / scalar_pt)]
    keys = np.full(len(jets), seed % 2**64, np.uint64)
    for trait in traits:
        # The odd shift keeps round numbers away from the steps.
        keys = mix(keys) ^ np.floor(trait * 128 + 0.318).astype(np.int64).view(np.uint64)
    return mix(keys)


def uniform(keys: Array, purpose: str, count: int = 1) -> Array:
    """``(count, len(keys))`` numbers in (0, 1), independent for each ``purpose``."""
    stream = mix(keys ^ np.uint64(zlib.crc32(purpose.encode())))
    bits = mix(stream + GOLDEN * np.arange(count, dtype=np.uint64)[:, None])
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52
