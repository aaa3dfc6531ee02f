"""From the weights, quantities and thresholds that users give to named columns, one value for each jet or event."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import BY, CUT, WEIGHT

NOMINAL = "nominal"
PER_JET = "per jet"
FEW = 32  # no more working points than this are taken from an array


def weight_columns(weights: Any) -> tuple[Any, dict[str, Any]]:
    """The nominal weights, and the others as a sample's extras."""
    if hasattr(weights, "variations"):  # coffea's Weights
        weights = {NOMINAL: weights.weight()} | {name: weights.weight(name) for name in sorted(weights.variations)}
    if hasattr(weights, "columns") and hasattr(weights, "index"):  # a DataFrame
        weights = dict(weights)
    if not isinstance(weights, Mapping):
        return weights, {}
    if NOMINAL not in weights:
        raise IRCError(f"weights must have the key {NOMINAL!r}, to compare the others with; they have {list(weights)}")
    if missing := [name for name, values in weights.items() if values is None and name != NOMINAL]:
        raise IRCError(f"the weights {missing[0]!r} are None; give them or leave them out")
    return weights[NOMINAL], {f"{WEIGHT}{name}": values for name, values in weights.items() if name != NOMINAL}


def by_columns(by: Any) -> dict[str, Any]:
    """As a sample's extras."""
    if by is not None and (not isinstance(by, Mapping) or any(values is None for values in by.values())):
        raise IRCError('by must map names to values for each jet or event, as in {"pt": events.FatJet.pt}')
    return {f"{BY}{name}": values for name, values in (by or {}).items()}


def threshold_columns(given: Any, rows: int | None) -> tuple[dict[str, float | None] | None, dict[str, Any]]:
    """Each working point's threshold by name, with None for those that have one for each jet; and those as extras."""
    if given is None:
        return None, {}
    if isinstance(given, np.ndarray | list | tuple) and all(isinstance(x, Real) for x in given[: FEW + 1]):
        is_array = isinstance(given, np.ndarray)
        if len(given) == rows and (len(given) <= FEW) == is_array:
            raise IRCError(
                f"working_points has {rows} numbers, for as many jets or events; write {{'name': values}} for one "
                "threshold each, or a dict of numbers for several working points"
            )
        given = given if is_array and len(given) > FEW else list(given)
    if not isinstance(given, Mapping):
        listed = list(given) if isinstance(given, list | tuple | range | set) else [given]
        arrays = [f"{PER_JET} {i + 1}" if len(listed) > 1 else PER_JET for i in range(len(listed))]
        given = {repr(float(x)) if isinstance(x, Real) else name: x for name, x in zip(arrays, listed, strict=True)}
    points = {str(name): float(x) if isinstance(x, Real) else None for name, x in given.items()}
    return points, {f"{CUT}{name}": x for name, x in given.items() if not isinstance(x, Real) and x is not None}
