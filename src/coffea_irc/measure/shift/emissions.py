"""Scores before and after named emissions, ours or a user's."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import astuple
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.core.particles import Namer
from coffea_irc.measure.radiating import ANGLES, SOFT_PT
from coffea_irc.measure.shift.arguments import NOMINAL
from coffea_irc.radiation.custom import Custom
from coffea_irc.radiation.emitter import Emission, Emitter
from coffea_irc.radiation.single import Soft, Split
from coffea_irc.taggers.base import Tagger

Emissions = Mapping[str, Callable[..., Any]]
DEFAULT: Emissions = {emission.name: emission for emission in (*map(Soft, SOFT_PT), *map(Split, ANGLES))}


def named(given: Any) -> Emissions:
    """From a mapping, or from emissions that have names of their own."""
    if not isinstance(given, Mapping):
        listed = list(given) if isinstance(given, list | tuple) else [given]
        given = {getattr(x, "name", None) or getattr(x, "__name__", repr(x)): x for x in listed}
        if len(given) < len(listed):
            raise IRCError("two emissions have the same name; give them as {name: emission}")
    for name, emission in given.items():
        if not callable(emission) or isinstance(emission, type) or not isinstance(name, str) or name == NOMINAL:
            raise IRCError(
                f"emissions must map names other than {NOMINAL!r} to functions from jets to jets, such as "
                f"irc.Soft(pt=1.0), not {name!r} to {emission!r}"
            )
        if isinstance(emission, Soft | Split) and np.ndim(astuple(emission)[0]):
            raise IRCError(f"the emission {name!r} takes one number; for a size that varies by jet, write a function")
    return dict(given)


def users(emissions: Emissions) -> Emissions:
    """Those that are not ours."""
    return {name: emission for name, emission in emissions.items() if not isinstance(emission, Emission)}


def scored(emitter: Emitter, tagger: Tagger, emissions: Emissions, name: Namer) -> Array:
    """``(1 + emissions, jets, members)``, with NaN for a jet that an emission leaves without particles."""
    ours = {key: emission for key, emission in emissions.items() if isinstance(emission, Emission)}
    versions = (emitter.jets if emission is None else emission.emit(emitter) for emission in (None, *ours.values()))
    found = dict(zip((NOMINAL, *ours), tagger.score(versions, name, ["", *ours]), strict=True))
    for key, function in users(emissions).items():
        jets = Custom(key, function, name).emit(emitter)
        found[key], rows = np.full_like(found[NOMINAL], np.nan), np.flatnonzero(jets.counts > 0)
        if len(rows):
            found[key][rows] = tagger.score([jets.take(rows)], lambda jet, rows=rows: name(rows[jet]), [key])[0]  # type: ignore[misc]
    return np.array([found[key] for key in (NOMINAL, *emissions)])
