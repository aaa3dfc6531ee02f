"""Making sure that no input of a tagger goes stale when its jet emits."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from coffea_irc.core import derived
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Jets
from coffea_irc.core.particles import lengths
from coffea_irc.core.sample import Sample
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.identity import agree

TRIED = 16  # jets on which a tagger shows whether it reads a field
MANY_PARTICLES = 10  # no list of vertices or subjets has by chance the length of jets that are this long


def ready_to_emit(sample: Sample, tagger: Tagger, intrinsic: Collection[str]) -> Sample:
    """The jets with formulas for the fields that follow from the momenta, and without those that have none."""
    _refuse_particles_as_inputs(sample.jets)
    jets, stale = derived.recognise(sample.jets, {*intrinsic, *tagger.intrinsic})
    if stale:
        few = jets.take(np.arange(min(len(jets), TRIED)))
        if _reads(tagger, few, stale, sample):
            names = [name for name in stale if _reads(tagger, few, [name], sample)] or stale
            raise IRCError(
                f"the tagger {tagger.name!r} reads the field {', '.join(names)}, which follows from the momenta by a "
                "formula that is not known, and would go stale after an emission. Compute it in the tagger; or, if it "
                f"belongs to the particle as its charge does, pass intrinsic={names} (--intrinsic)"
            )
    return replace(sample, jets=derived.without(jets, stale))


def _reads(tagger: Tagger, jets: Jets, names: list[str], sample: Sample) -> bool:
    scores, again = tagger.score([jets, jets], sample.name)
    with suppress(IRCError):
        lacking = tagger.score([derived.without(jets, names)])[0]
        return not agree(scores, lacking) and agree(scores, again)  # a random tagger is found out later
    return True


def _refuse_particles_as_inputs(jets: Jets) -> None:
    long = jets.counts >= MANY_PARTICLES
    if len(set(jets.counts[long])) < 2:
        return
    for name, values in jets.inputs.items():
        if values.ndim > 1 and np.mean(lengths(values)[long] == jets.counts[long]) > 0.9:
            raise IRCError(
                f"the input {name!r} has a value for each particle, and no emission would reach it; "
                "make it a field of the particles, with ak.with_field"
            )
