"""ATLAS's top tagging open data: one jet per row, its constituents zero-padded in ``fjet_clus_*``, in MeV."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import awkward as ak

from coffea_irc.core.errors import IRCError
from coffea_irc.core.particles import PLAUSIBLE_PT
from coffea_irc.core.sample import Sample
from coffea_irc.formats.request import Request

RADIUS = 1.0
PARTICLES = "fjet_clus_"
MOMENTA = ("pt", "eta", "phi", "E")
WEIGHTS = ("training_weights", "weights")  # in order of preference


def rows(store: Any) -> int | None:
    """Jets in the file, if it has this layout."""
    return len(store[PARTICLES + "pt"]) if all(PARTICLES + name in store for name in MOMENTA) else None


def sample(store: Any, request: Request, rows: slice) -> Sample:
    """The jets of the given rows."""

    def read(name: str) -> Any:
        values = store[name][rows]
        return values.astype(values.dtype.newbyteorder("="), copy=False)

    fields = [key.removeprefix(PARTICLES) for key in store if key.startswith(PARTICLES)]
    padded = {f: read(PARTICLES + f) for f in fields if f in MOMENTA or request.columns is None or f in request.columns}
    filled = padded["pt"] != 0
    particles = ak.zip({name: values[filled] for name, values in padded.items()}, parameters={"radius": RADIUS})
    if not request.unit and 0 < padded["pt"].sum(axis=1).max(initial=0) < PLAUSIBLE_PT[1]:
        raise IRCError("ATLAS stores MeV, but these momenta are small enough for GeV; say which with unit= (--unit)")
    return replace(request, unit=request.unit or "MeV").sample(
        ak.unflatten(particles, filled.sum(axis=1)),
        rows.start,
        {name: partial(read, name) for name in store if not name.startswith(PARTICLES)},
        "fjet",
        weights=next((read(name) for name in WEIGHTS if name in store), None),
        labels=read("labels") if "labels" in store else None,
    )
