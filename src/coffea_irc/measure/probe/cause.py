"""What an unsafe verdict comes from: where the fault shows, and what that pattern usually means."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.measure.probe.descent import Outcome
from coffea_irc.measure.probe.example import ENOUGH
from coffea_irc.measure.probe.verdict import Evidence
from coffea_irc.radiation import vanishing

ADDED = vanishing.Halving.ADDED
CLEAN_JETS = 10  # on the other side of a multiplicity, for it to count as a boundary
FAINT = 1e-3  # of the change under a large emission
WORST = "In the worst jet,"  # the parts are tried on that one alone
EMISSIONS = {
    vanishing.AREA: "one soft particle",
    vanishing.AXIS: "one soft particle",
    vanishing.HARD: "one soft particle beside a hard one",
    vanishing.PAIR: "a soft particle that has itself split",
    vanishing.LEADING: "one splitting",
    vanishing.OTHER: "one splitting",
    vanishing.CASCADE: "a splitting whose daughters split again",
}


def describe(limit: str, evidence: Evidence, record: dict[str, Any]) -> dict[str, Any]:
    """From all jets' outcomes, and from the parts of the emission tried on the counter-example."""
    parts = {name: np.array(column) for name, column in record["parts"].items()}
    size = abs(parts["change"])
    # Nested parts are several particles, and would outshine the plain ones; unless those are only rounding.
    plain = size[~np.isin(parts["kind"], vanishing.NESTED)].max()
    parts["shows"] = size > ENOUGH * max(plain, 0.1 * size.max())
    best, faulty = record["part"], evidence.faulty()
    meaning = (_soft if limit == "soft" else _collinear)(evidence, record, parts)
    if not evidence.depth[faulty].any() and np.count_nonzero(evidence.depth) >= CLEAN_JETS:
        further = "a cut-off or an underflow hides the particle" if limit == "soft" else "the daughters count as one"
        meaning += f" The change is level at {record['scale']:g}, and goes only where {further}, far below any physics."
    if record["change"] < FAINT * evidence.large.mean():
        meaning += " It is also faint, as that of fixed-point arithmetic which always rounds down would be."
    several = "several soft particles together" if limit == "soft" else "several splittings together"
    return {
        "emission": several if best is None else EMISSIONS[parts["kind"][best]],
        "distance": None if best is None else parts["distance"][best],
        "parent_rank": None if best is None else parts["rank"][best] or None,
        "multiplicity": [evidence.particles[faulty].min(), evidence.particles[faulty].max()],
        "meaning": meaning,
        "example": {
            key: record[key] for key in ("file", "row", "jet_in_row", "particles", "member", "scale", "before", "after")
        },
    }


def _soft(evidence: Evidence, record: dict[str, Any], parts: dict[str, Any]) -> str:
    kind, shows, distance = parts["kind"], parts["shows"], parts["distance"]
    longest = evidence.particles[evidence.faulty()].max()
    if _is_boundary(evidence, evidence.particles <= longest):
        return (
            f"Only jets of up to {longest} particles show it. That usually means an input cut at about {longest + 1} "
            "particles, in which every particle counts, however soft."
        )
    if not shows.any():
        return f"{WORST} no single particle shows much of it. That usually means a threshold or a step in a count."
    if set(kind[shows]) == {vanishing.PAIR}:
        return f"{WORST} a soft pair shows it most. That usually means a count of close pairs, or nearest neighbours."
    if distance[shows].min() > 0.25 * distance.max():
        return (
            f"{WORST} particles beyond {distance[shows].min():.2g} from the axis show it most. That usually means an "
            "extreme, such as the largest distance, or a count at wide angles."
        )
    beside_hard = set(kind[shows]) == {vanishing.HARD}
    if beside_hard or distance[shows].max() < 0.4 * distance.max():
        near = "beside a hard one" if beside_hard else f"within {distance[shows].max():.2g} of the axis"
        return (
            f"{WORST} particles {near} show it most. That usually means a count in a small region, or a soft "
            "particle that takes a hard one's place among nearest neighbours."
        )
    return (
        f"{WORST} a soft particle almost anywhere shows it. That usually means a count, a sum or mean over particles "
        "that is not weighted by their pT, or ln pT as an input."
    )


def _collinear(evidence: Evidence, record: dict[str, Any], parts: dict[str, Any]) -> str:
    inherited = record["change_if_inherited"]
    if inherited is not None and abs(inherited) < 0.1 * record["change"]:
        return (
            "It goes when both daughters keep their parent's charge and other fields. The tagger tells species apart, "
            'as track-based ones do; fields="inherit" (--fields) tests the kinematics alone.'
        )
    shortest = evidence.particles[evidence.faulty()].min()
    if _is_boundary(evidence, evidence.particles >= shortest):
        # The cut lies between the last length that the splittings fit into and the first that they overflow.
        low, high = evidence.particles[evidence.particles < shortest].max() + ADDED, shortest + ADDED - 1
        return f"Only jets of {shortest} or more particles show it. {_truncation(low, high)}"
    plain = (parts["kind"] != vanishing.CASCADE) & (parts["rank"] > 0)
    rank, change, shows = (parts[name][plain] for name in ("rank", "change", "shows"))
    if not shows.any():
        return (
            f"{WORST} no single splitting in two shows much of it. That usually means a feature of several nearest "
            "neighbours, the use of the hardest particle, or truncation at a few more particles than this jet has."
        )
    if shows[:4].all() and np.ptp(change[:4]) < 0.3 * abs(change[0]) and not shows[-1]:
        # Whichever particle splits, the same one is pushed out; unless the parent is itself beyond the cut.
        last = rank[shows].max()
        meaning = _truncation(last, rank[rank > last][0] - 1)
        return f"{WORST} each parent down to rank {last} shows it, the hard ones alike. {meaning}"
    if not shows[:4].any():
        return (
            f"{WORST} softer parents, from rank {rank[shows].min()} on, show it most. That usually means a threshold "
            "on the particles' pT, which the daughters fall below, or truncation near that rank."
        )
    if shows.mean() > 0.7:
        return (
            f"{WORST} almost any parent shows it. That usually means a count, a sum over particles that is not linear "
            "in their pT, nearest neighbours, or truncation."
        )
    return (
        f"{WORST} the hardest parents, down to rank {rank[shows].max()}, show it most. That usually means a term that "
        "is not linear in each particle's pT, such as its square, or the use of only the leading particles."
    )


def _truncation(low: int, high: int) -> str:
    length = f"about {high}" if low == high else f"{low} to {high}"
    return f"That usually means truncation at {length} particles: a splitting pushes the softest one out."


def _is_boundary(evidence: Evidence, side: Any) -> bool:
    """Whether nearly all jets on this side of a multiplicity have a change, and enough lie on the other."""
    changed = evidence.outcome[side] != Outcome.VANISHES
    return bool(np.count_nonzero(~side) >= CLEAN_JETS and changed.mean() > 0.9 and evidence.faulty()[side].mean() > 0.5)
