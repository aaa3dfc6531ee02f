"""Whether a score is a function of its jet at all, rather than of chance or of the other jets in the batch."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import Namer
from coffea_irc.core.randomness import mix
from coffea_irc.measure.probe.limits import LARGE
from coffea_irc.measure.probe.scorer import is_visible, version
from coffea_irc.radiation.emitter import Emitter
from coffea_irc.stats import repeats
from coffea_irc.taggers.base import Tagger

JETS = 12
PARTS = np.array([*range(JETS - 2), -1, -1])  # the last two get a whole cloud, and so are longer than the rest
RANDOM, BATCH = "random", "depends on its batch"
SAME = 3e-6  # a GPU may add float32 in another order each time


def complaint(emitter: Emitter, tagger: Tagger, name: Namer) -> str | None:
    """A dozen jets are scored together and in pairs. Batches round differently, so a difference must repeat."""
    rows = np.resize(np.argsort(emitter.keys)[:JETS], JETS)
    # Each gets an emission of its own, so that they differ, in length too, even if the block has a single jet.
    dozen = replace(emitter.take(rows), keys=mix(emitter.keys[rows] + np.arange(JETS, dtype=np.uint64)))

    def scored(copy: int, size: int) -> Array:
        jets = version(dozen, replace(LARGE, only=PARTS), copy)
        return np.concatenate([one_batch(jets, batch) for batch in np.arange(JETS).reshape(-1, size)])

    def one_batch(jets: Jets, batch: Array) -> Array:
        return tagger.score([jets.take(batch)], lambda jet: name(rows[batch[jet]]), [LARGE.name])[0]

    together = scored(0, JETS)
    change = scored(0, 2) - together
    stays = is_visible(change, together)
    if not stays.any():
        return None
    if (abs(scored(0, JETS) - together) > SAME * abs(together).max(axis=0)).any():
        return RANDOM
    needed, repeated = repeats.needed(), stays
    for copy in repeats.COPIES:
        if repeated.sum(axis=0).max() >= needed:
            repeated = repeated & repeats.agrees(change, scored(copy, 2) - scored(copy, JETS))
    leads = (repeats.lead(abs(c[s]), r[s]).steps for c, s, r in zip(change.T, stays.T, repeated.T, strict=True))
    return BATCH if max(leads) >= needed else None
