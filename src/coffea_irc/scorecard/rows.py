"""Which results share a row."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from coffea_irc.measure.result import Result
from coffea_irc.measure.words import Summary
from coffea_irc.scorecard.options import PARTS
from coffea_irc.taggers import identity


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """A result, the ``keys`` that lead to it in the user's output, and its ``dataset`` as the report names it."""

    keys: Sequence[str]
    dataset: str
    result: Result
    summary: Summary


@dataclass(frozen=True, slots=True)
class Row:
    """One tagger on one dataset, with at most one part of each kind."""

    dataset: str
    parts: dict[str, Part]


def rows_of(parts: Sequence[Part]) -> list[Row]:
    """Empty unless there are several kinds to join. Results that could be paired in two ways each get a row."""
    parts = [part for part in parts if part.result.kind in PARTS]
    if len({part.result.kind for part in parts}) < 2:
        return []
    # A key that leads to one kind alone, such as "verdict", says what was measured and not on what.
    places = {key for p in parts for key in p.keys if len({q.result.kind for q in parts if key in q.keys}) > 1}

    def place(part: Part) -> list[str]:
        return [key for key in part.keys if key in places]

    groups: list[list[Part]] = []
    for part in parts:
        alike = (g for g in groups if place(g[0]) == place(part) and all(_fit(p.result, part.result) for p in g))
        if group := next(alike, None):
            group.append(part)
        else:
            groups.append([part])
    rows = []
    for group in groups:
        if len(kinds := {part.result.kind: part for part in group}) == len(group):
            rows.append(Row(" / ".join(place(group[0])) or _name(group), kinds))
        else:
            rows += [Row(part.dataset, {part.result.kind: part}) for part in group]
    return rows


def _fit(a: Result, b: Result) -> bool:
    """Whether they are of one tagger, and record nothing that tells their jets apart."""
    recorded = [(a.provenance[key], b.provenance[key]) for key in ("datasets", "collections")]
    return (
        a.tagger["name"] == b.tagger["name"]
        and not identity.difference(a.tagger, b.tagger)
        and all(x == y or not (x and y) for x, y in recorded)
        and a.settings["cuts"] == b.settings["cuts"]
    )


def _name(group: Sequence[Part]) -> str:
    return " + ".join(dict.fromkeys(part.dataset for part in group if part.dataset != part.result.kind))
