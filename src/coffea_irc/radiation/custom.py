"""A user's function from jets to jets, as an emission."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets, delta_r
from coffea_irc.core.randomness import identities
from coffea_irc.radiation.emitter import Emission, Emitter


@dataclass(frozen=True)
class Custom(Emission):
    """The function gets ``jets * var * Momentum4D``, and must return the same jets in the same order.

    It may leave a jet with no particle. ``name_of`` gives a jet's name in messages.
    """

    label: str
    function: Callable[[ak.Array], Any]
    name_of: Callable[[Any], str] = "jet {}".format

    @property
    def name(self) -> str:
        """The user's."""
        return self.label

    def emit(self, emitter: Emitter) -> Jets:
        """What the function returns, checked, with all that belongs to the whole jets."""
        jets = emitter.jets
        try:
            sample = as_sample(self.function(jets.copy().to_awkward()))
        except Exception as error:
            failure = IRCError(f"the emission {self.label!r} failed: {type(error).__name__}: {error}")
        else:
            if not sample.nested and len(sample) == len(jets):
                return self._checked(jets, sample.jets, emitter.radius)
            failure = IRCError(
                f"the emission {self.label!r} got {len(jets)} jets and returned {len(sample)}"
                f"{', nested in events' * sample.nested}; it may change their particles, but must return each jet"
            )
        raise failure  # unchained, as a tagger's are

    def _checked(self, old: Jets, new: Jets, radius: float) -> Jets:
        filled = np.flatnonzero(new.counts > 0)
        other = np.zeros(len(old), bool)
        other[filled] = _are_others(old, new.take(filled), filled, radius)
        if other.any():
            raise IRCError(
                f"the emission {self.label!r} returned another jet in the place of {self.name_of(other.argmax())}; "
                "it must keep the jets' order and directions"
            )
        formulas = {name: formula for name, formula in old.formulas.items() if name in new.fields}
        return replace(old, offsets=new.offsets, p=new.p, fields=new.fields, formulas=formulas)


def _are_others(old: Jets, new: Jets, rows: Array, radius: float) -> Array:
    """Whether each new jet lies outside the old one of its row, or is the old one of another row."""
    reach = np.maximum.reduceat(np.hypot(*old.position), old.offsets[:-1])
    elsewhere = delta_r(new.total, old.total[:, rows]) > 1.01 * np.maximum(reach[rows], radius)
    were, are = identities(replace(old, inputs={})), identities(new)
    return elsewhere | ((are != were[rows]) & np.isin(are, were) & (new.counts > 2))
