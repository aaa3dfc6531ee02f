"""A shift's numbers as arrays, from which its summary and its figures are made."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from coffea_irc.core.jets import Array


@dataclass(frozen=True, slots=True)
class Curves:
    """The numbers of one class of jets along one axis, or in the one bin of all its jets. Each is a value and an error.

    Attributes:
        bins: Each one's edges or category.
        efficiency: ``(2, working points, bins)``.
        shift: ``(2, variations, working points, bins)``, without the nominal one; and so are ``flips``,
            and ``reweighted`` for the efficiency under each of the other weights.
    """

    bins: list[Any]
    counts: Array
    efficiency: Array
    shift: Array
    flips: Array
    reweighted: Array


def measured(pair: Array) -> dict[str, float]:
    """A value and its error, as a summary has them."""
    value, error = pair.tolist()
    return {"value": value, "error": error}
