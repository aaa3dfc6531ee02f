"""Where a feature's values come from: our definitions, the particles' fields, or a user's function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.features import NAMED
from coffea_irc.core.jets import Array, Jets, eta_of
from coffea_irc.core.particles import STORED, column_of, lengths
from coffea_irc.taggers.inputs.tables import Feature, Lists, Source


@dataclass(frozen=True, slots=True)
class Named:
    """One of our definitions or, failing that, a field."""

    name: str

    def __call__(self, jets: Jets) -> Lists:
        """One value for each particle."""
        if self.name in NAMED:
            return Lists(NAMED[self.name](jets), jets.counts)
        for field in (self.name, STORED + self.name):
            if field in jets.fields or not len(jets):
                return Lists(jets.fields.get(field, jets.pt), jets.counts)
        raise IRCError(
            f"needs {self.name!r}, which is neither a field of the particles nor one of our names:  {', '.join(NAMED)}"
        )


@dataclass(frozen=True, eq=False)
class Computed:
    """A user's function; with ``any_length``, its lists need not be those of the particles."""

    name: str
    function: Callable[..., Any]
    any_length: bool = False

    def __call__(self, jets: Jets) -> Lists:
        """What it returns, checked."""
        returned = self.function(jets.copy().to_awkward(), **jets.inputs)
        found = lists_of(returned) if isinstance(returned, ak.Array | np.ndarray | list) else None
        if found is None or len(returned) != len(jets):
            raise IRCError(f"has a function for {self.name} that does not return one value for each particle or jet")
        if not (found.counts is None or self.any_length or np.array_equal(found.counts, jets.counts)):
            raise IRCError(f"has a function for {self.name} that does not return one value for each particle")
        return found


def lists_of(given: Any) -> Lists | None:
    """Numbers, or lists of them, with NaN for a missing one; None for anything else."""
    array = ak.Array(given)
    if array.fields or array.ndim > 2:
        return None
    if array.ndim == 1:
        return Lists(column_of(array, np.nan).astype(np.float64), None)
    return Lists(column_of(ak.flatten(array), np.nan).astype(np.float64), lengths(array))


def feature(given: Any) -> Feature:
    """From a name or a function."""
    if isinstance(given, str):
        return Feature(given, Named(given))
    if not callable(given):
        raise IRCError(f"a feature is a name or a function, not {given!r}")
    name = getattr(given, "__name__", type(given).__name__)
    return Feature(name, Computed(name, given))


def by_falling(source: Source, jets: Jets) -> Lists:
    """The indices of all particles, by the falling value of a feature."""
    values, counts = source(jets)
    if counts is None:
        raise IRCError("has an order that does not give one value for each particle")
    return ordered(jets, values, np.ones(len(values), bool))


def ordered(jets: Jets, key: Array, wanted: Array) -> Lists:
    """The indices of the wanted particles, jet by jet, by falling ``key``."""
    index = np.lexsort((-key.astype(np.float64), jets.spread(np.arange(len(jets)))))
    return Lists(index[wanted[index]], jets.sum(wanted).astype(np.int64))


def refuse_namesake(name: str, jets: Jets) -> None:
    """A field with one of our names must hold our quantity, up to where its file puts the jet's axis."""
    field = next((field for field in (name, STORED + name) if field in jets.fields), None)
    if field is None or name not in NAMED:
        return
    telling = jets.spread(abs(eta_of(jets.total)) > 0.05)  # nearer to 0, the sign of the jet's eta is in doubt
    stored, ours = jets.fields[field][telling], NAMED[name](jets)[telling]
    if not np.sum((stored - ours) ** 2) <= np.sum(0.1 * ours**2 + 0.02**2):
        raise IRCError(
            f"has the feature {name!r}, and the particles have a field of that name that holds something else than our "
            f"definition; for the field pass lambda jets: jets.{field}, and for ours remove or rename the field"
        )
