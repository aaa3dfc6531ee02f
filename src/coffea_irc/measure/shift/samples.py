"""The summary's entries for the other samples of :func:`coffea_irc.compare`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from coffea_irc.measure.shift.curves import Curves, measured
from coffea_irc.stats import dependence

TOTAL = "total"  # of several samples' changes


def entries(
    curves: Mapping[str, Curves], samples: Sequence[str], points: Sequence[dict[str, Any]], by: str | None
) -> Iterator[dict[str, Any]]:
    """From each class's curves along the axis ``by``, in which the samples are the last of the weights."""
    pairs = {jets: (c.efficiency, c.reweighted[:, -len(samples) :]) for jets, c in curves.items()}
    wanted = {
        "efficiency": ("signal" if len(curves) > 1 else "all", 1),
        "mistag": ("background", 1),
        "rejection": ("background", -1),
    }
    changes = {
        key: dependence.relative_change(*pairs[jets], power) for key, (jets, power) in wanted.items() if jets in pairs
    }
    has_both = "signal" in pairs and "background" in pairs
    zeta = dependence.resilience(pairs["signal"], pairs["background"]) if has_both else None
    for (i, point), (j, edges), (k, name) in product(*map(enumerate, (points, curves["all"].bins, [*samples, TOTAL]))):
        entry = {"variation": name} | point | {"bin": {by: edges} if by else {}}
        entry |= {key: measured(change[:, k, i, j]) for key, change in changes.items()}
        if zeta is not None and name != TOTAL:
            entry["resilience"] = measured(zeta[:2, k, i, j]) | {"lower_limit": zeta[2, k, i, j]}
        yield entry
