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


def jet_keys(jets: Jets, seed: int, steps: int = 128) -> Array:
    """One uint64 per non-empty jet.

    It hashes quantities rounded to one part in ``steps``, so the same jet stored in float32 or as (pT, eta, phi, m)
    keeps its key.
    """
    scalar_pt = jets.scalar_pt
    hardest, softest = jets.pt[jets.offsets[:-1]], jets.pt[jets.offsets[1:] - 1]
    traits = [jets.counts, *np.log([scalar_pt, hardest, softest]), *(jets.total[:3] / scalar_pt)]
    keys = np.full(len(jets), seed % 2**64, np.uint64)
    for trait in traits:
        # The odd shift keeps round numbers away from the steps.
        keys = mix(keys) ^ np.floor(trait * steps + 0.318).astype(np.int64).view(np.uint64)
    return mix(keys)


def identities(jets: Jets) -> Array:
    """Keys fine enough to tell non-empty jets apart, by which one that is there twice is found."""
    keys = jet_keys(jets, 0, 1 << 16)
    for values in jets.inputs.values():
        if values.ndim == 1 and not values.fields and not values.layout.is_option:
            column = values.to_numpy()
            if column.dtype.kind in "biuf":
                keys = mix(keys ^ column.astype(np.float64).view(np.uint64))
    return keys


def uniform(keys: Array, purpose: str, count: int = 1) -> Array:
    """``(count, len(keys))`` numbers in (0, 1), independent for each ``purpose``."""
    stream = mix(keys ^ np.uint64(zlib.crc32(purpose.encode())))
    bits = mix(stream + GOLDEN * np.arange(count, dtype=np.uint64)[:, None])
    return ((bits >> np.uint64(12)) + 0.5) / 2.0**52
