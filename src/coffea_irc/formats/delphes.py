"""Jet constituents of Delphes trees."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, from_polar, offsets_of
from coffea_irc.core.particles import COORDINATES, lengths
from coffea_irc.formats.branches import Branches, compute, fields_of, flat, traits_of

# Where one candidate is stored twice, the first of these has it; a card may choose any other name too.
PREFERRED = ("ParticleFlowCandidate", "EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron", "Tower", "Track", "Muon")
GENERATED = "Particle"
# Kinematics, which would go stale after an emission; bookkeeping; and lists within a candidate.
NOT_KEPT = {"PT", "ET", "Eta", "Phi", "Mass", "P", "Px", "Py", "Pz", "Rapidity", "CtgTheta"} | COORDINATES
NOT_KEPT |= {"fUniqueID", "fBits", "size", "offsets", "Particle", "Particles"}


def constituents(branches: Branches, collection: str, columns: Collection[str] | None) -> Any:
    """Resolve each jet's references among the candidates that the file stores."""
    sources = [GENERATED] if collection.startswith("Gen") else _candidates(branches)
    wanted = {}
    for name in sources:
        have = fields_of(branches, name)
        extra = [f for f in have if f not in NOT_KEPT and not f.startswith("Edges")]
        extra = [f for f in extra if columns is None or f in columns]
        wanted[name] = ["fUniqueID", "ET" if "ET" in have else "PT", "Eta", "Phi", *({"Mass"} & set(have)), *extra]
    keys = [f"{collection}_Constituents", *(f"{name}_{f}" for name in sources for f in wanted[name])]

    def join(read: dict[str, ak.Array]) -> ak.Array:
        refs = read[keys[0]]["refs"]
        n_jets, counts = lengths(refs), lengths(ak.flatten(refs, axis=1))
        event = np.repeat(np.repeat(np.arange(len(n_jets)), n_jets), counts)
        wished = _key(event, flat(refs))
        sizes = {name: lengths(read[f"{name}_fUniqueID"]) for name in sources}

        def pooled(*aliases: str) -> Array:
            """One field of all the sources; zero where a source lacks it."""
            found = {name: next((f for f in aliases if f in wanted[name]), None) for name in sources}
            parts = [flat(read[f"{n}_{f}"]) if f else np.zeros(sizes[n].sum(), np.int8) for n, f in found.items()]
            return np.concatenate(parts)

        stored = _key(np.concatenate([np.repeat(np.arange(len(n)), n) for n in sizes.values()]), pooled("fUniqueID"))
        dangling = ~np.isin(wished, stored)
        if dangling.any():
            raise IRCError(
                f"{collection} has dangling references, first in event {event[dangling.argmax()]} of this chunk: its "
                f"constituents are not among the stored {', '.join(sources)}; choose another jet collection"
            )
        order = np.argsort(stored, kind="stable")
        rows = order[np.searchsorted(stored, wished, sorter=order)]
        p = from_polar(*(pooled(*f)[rows].astype(np.float64) for f in (("PT", "ET"), ("Eta",), ("Phi",), ("Mass",))))
        p[3, pooled("PT", "ET")[rows] == 0] = 0  # PUPPI has removed these, but left their mass
        extra = {f: pooled(f)[rows] for name in sources for f in wanted[name] if f not in NOT_KEPT}
        return ak.unflatten(Jets(offsets_of(counts), p, extra, traits=traits_of(collection)).to_awkward(), n_jets)

    return compute(join, branches, keys, "check the collection's name, and that the Delphes card stores the candidates")


def _candidates(branches: Branches) -> list[str]:
    """The branches that hold reconstructed particles: those with a direction, other than jets and missing momentum."""
    stored = [key.removesuffix("_fUniqueID") for key in branches if key.endswith("_fUniqueID")]
    found = [name for name in PREFERRED if name in stored]
    for name in stored:
        have = set(fields_of(branches, name))
        is_particle = {"Eta", "Phi"} <= have and have & {"PT", "ET"} and not have & {"Constituents", "Status"}
        # Isolated electrons and photons are copies of candidates, with other fields.
        if is_particle and name not in found and "IsolationVar" not in have:
            found.append(name)
    return found or [PREFERRED[0]]


def _key(event: Array, identifier: Array) -> Array:
    # Identifiers restart in every event, and ROOT keeps a process number in their top byte.
    return event << 24 | identifier.astype(np.int64) & 0xFFFFFF
