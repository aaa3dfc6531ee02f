"""Jet constituents of Delphes trees."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import COORDINATES
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, from_polar, offsets_of
from coffea_irc.formats.branches import Branches, compute, fields_of, flat, lengths

RECONSTRUCTED = ("ParticleFlowCandidate", "EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron", "Tower", "Track", "Muon")
GENERATED = ("Particle",)
# Kinematics, which would go stale after an emission; bookkeeping; and lists within a candidate.
NOT_KEPT = {"PT", "ET", "Eta", "Phi", "Mass", "P", "Px", "Py", "Pz", "Rapidity", "CtgTheta"} | COORDINATES
NOT_KEPT |= {"fUniqueID", "fBits", "size", "offsets", "Particle", "Particles"}


def constituents(branches: Branches, collection: str, fields: Collection[str] | None) -> Any:
    """Resolve each jet's references among the candidates that the file stores."""
    kinds = GENERATED if collection.startswith("Gen") else RECONSTRUCTED
    sources = [name for name in kinds if f"{name}_fUniqueID" in branches] or [kinds[0]]
    wanted = {}
    for name in sources:
        have = fields_of(branches, name)
        extra = [f for f in have if f not in NOT_KEPT and not f.startswith("Edges") and (fields is None or f in fields)]
        wanted[name] = ["fUniqueID", "ET" if "ET" in have else "PT", "Eta", "Phi", *({"Mass"} & set(have)), *extra]
    keys = [f"{collection}_Constituents", *(f"{name}_{f}" for name in sources for f in wanted[name])]

    def join(columns: dict[str, ak.Array]) -> ak.Array:
        refs = columns[keys[0]]["refs"]
        n_jets, counts = lengths(refs), lengths(ak.flatten(refs, axis=1))
        event = np.repeat(np.repeat(np.arange(len(n_jets)), n_jets), counts)
        wished = _key(event, flat(refs))
        sizes = {name: lengths(columns[f"{name}_fUniqueID"]) for name in sources}

        def pooled(*aliases: str) -> Array:
            """One field of all the sources; zero where a source lacks it."""
            found = {name: next((f for f in aliases if f in wanted[name]), None) for name in sources}
            parts = [flat(columns[f"{n}_{f}"]) if f else np.zeros(sizes[n].sum(), np.int8) for n, f in found.items()]
            return np.concatenate(parts)

        stored = _key(np.concatenate([np.repeat(np.arange(len(n)), n) for n in sizes.values()]), pooled("fUniqueID"))
        for bad in np.flatnonzero(~np.isin(wished, stored))[:1]:
            raise IRCError(
                f"{collection} has dangling references, first in event {event[bad]} of this chunk: its constituents "
                f"are not among the stored {', '.join(sources)}; choose another jet collection"
            )
        order = np.argsort(stored, kind="stable")
        rows = order[np.searchsorted(stored, wished, sorter=order)]
        p = from_polar(*(pooled(*f)[rows].astype(np.float64) for f in (("PT", "ET"), ("Eta",), ("Phi",), ("Mass",))))
        p[3, pooled("PT", "ET")[rows] == 0] = 0  # PUPPI has removed these, but left their mass
        extra = {f: pooled(f)[rows] for name in sources for f in wanted[name] if f not in NOT_KEPT}
        return ak.unflatten(Jets(offsets_of(counts), p, extra).to_awkward(), n_jets)

    return compute(join, branches, keys, "check the collection's name, and that the Delphes card stores the candidates")


def _key(event: Array, identifier: Array) -> Array:
    # Identifiers restart in every event, and ROOT keeps a process number in their top byte.
    return event << 24 | identifier.astype(np.int64) & 0xFFFFFF
