"""The samples inside the package."""

from __future__ import annotations

import awkward as ak

from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import DATA
from coffea_irc.formats.reader import read

PARTONS, PARTICLES = DATA / "partons.parquet", DATA / "particles.parquet"


def example_jets(kind: str = "particles", max_jets: int | None = None) -> ak.Array:
    """A bundled table: ``"particles"`` (top and QCD jets, alternating), ``"top"``, ``"qcd"`` or ``"partons"``."""
    if kind in ("top", "qcd"):
        table = read(PARTICLES)
        return table[table.label == (kind == "top")][:max_jets]
    if kind not in ("particles", "partons"):
        raise IRCError(f"the bundled samples are 'particles', 'top', 'qcd' and 'partons', not {kind!r}")
    return read(PARTICLES if kind == "particles" else PARTONS, max_jets=max_jets)
