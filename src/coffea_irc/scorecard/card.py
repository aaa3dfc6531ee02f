"""The scorecard's numbers, picked from the summaries so that the rows can be compared."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from coffea_irc.measure.labels import BY_LABEL
from coffea_irc.measure.probe.limits import LIMITS
from coffea_irc.measure.probe.verdict import OPEN, SAFE, UNSAFE
from coffea_irc.measure.result import Result
from coffea_irc.measure.tag.result import EFFICIENCIES
from coffea_irc.measure.words import Summary
from coffea_irc.radiation.showers import NAMES
from coffea_irc.scorecard.rows import Row

Measured = dict[str, Any]  # a value and its error


@dataclass(frozen=True, slots=True)
class Line:
    """One row's numbers. What is not measured is None, or is missing from its dict.

    Attributes:
        summaries: By kind.
        subject: A result that tells the figure what was scored.
        limits: The probe's findings, by limit.
        tagged: The jets that the working point and the flips refer to: ``"signal"`` or ``"all"``.
        efficiency: Theirs; it misses the target where scores crowd.
        rank_shifts: By emission, and so are ``flips``.
        showers: Relative changes, by ``"efficiency"`` or ``"mistag"``, and variation.
    """

    tagger: str
    dataset: str
    summaries: Mapping[str, Summary]
    subject: Result
    auc: Measured | None = None
    rejection: Measured | None = None
    limits: Mapping[str, Any] = field(default_factory=dict)
    tagged: str | None = None
    efficiency: Measured | None = None
    rank_shifts: Mapping[str, Measured] = field(default_factory=dict)
    flips: Mapping[str, Measured] = field(default_factory=dict)
    showers: Mapping[tuple[str, str], Measured] = field(default_factory=dict)

    @property
    def verdict(self) -> str | None:
        """The worse of the two."""
        verdicts = {limit["verdict"] for limit in self.limits.values()}
        return next((verdict for verdict in (UNSAFE, OPEN, SAFE) if verdict in verdicts), None)

    def jets(self, kind: str) -> int | None:
        """How many that measurement used."""
        return self.summaries[kind]["cutflow"]["selected"] if kind in self.summaries else None


@dataclass(frozen=True, slots=True)
class Card:
    """All lines, at one target efficiency and under the emissions that they share."""

    target: float
    emissions: list[str]
    lines: list[Line]

    def name(self, line: Line) -> str:
        """With the dataset, where that tells lines apart."""
        is_repeated = sum(other.tagger == line.tagger for other in self.lines) > 1
        is_mixed = len({other.dataset for other in self.lines} - {other.tagger for other in self.lines}) > 1
        return f"{line.tagger} on {line.dataset}" if line.dataset and (is_repeated or is_mixed) else line.tagger


def card_of(rows: Sequence[Row]) -> Card:
    """The target is the one that most shifts have, if a rejection is known there."""
    summaries = [{kind: part.summary for kind, part in row.parts.items()} for row in rows]
    targets = Counter(point["target"] for s in summaries if "shift" in s for point in s["shift"]["working_points"])
    target = max(EFFICIENCIES, key=lambda efficiency: (targets[efficiency], efficiency == 0.5))
    named = [names for names in map(_rank_shifts, summaries) if names]
    emissions = [name for name in (named[0] if named else ()) if all(name in names for names in named)]
    lines = []
    for row, found in zip(rows, summaries, strict=True):
        numbers = _performance(found["tag"], target) if "tag" in found else {}
        numbers |= _shifts(found["shift"], target, emissions) if "shift" in found else {}
        numbers["limits"] = {name: found["probe"][name] for name in LIMITS if "probe" in found}
        numbers["rank_shifts"] = _known({k: entry for k, entry in _rank_shifts(found).items() if k in emissions})
        subject = row.parts.get("tag", next(iter(row.parts.values()))).result
        lines.append(Line(subject.tagger["name"], row.dataset, found, subject, **numbers))
    return Card(target, emissions, lines)


def largest(entries: Mapping[str, Measured]) -> Measured | None:
    """Over the emissions."""
    return max(entries.values(), key=lambda entry: entry["value"], default=None)


def lacks_signal(shift: Summary) -> bool:
    """Whether the jets are known to hold none, unlike jets without labels."""
    found = {entry["jets"] for entry in shift["efficiencies"]}
    is_named = any(classes not in ("", *BY_LABEL) for classes in shift["provenance"]["classes"])
    return "signal" not in found and (is_named or "background" in found)


def _known(entries: Mapping[Any, Measured | None]) -> dict[Any, Measured]:
    return {key: entry for key, entry in entries.items() if entry and entry["value"] is not None}


def _performance(tag: Summary, target: float) -> dict[str, Any]:
    return {"auc": tag["auc"], "rejection": tag["rejection"] and tag["rejection"][f"{target:g}"]}


def _rank_shifts(summaries: Mapping[str, Summary]) -> dict[str, Measured]:
    """On the same jets, a shift and a full probe give the same ones."""
    probed = summaries.get("probe", {}).get("sensitivity", {})
    return summaries.get("shift", {}).get("rank_shifts") or {name: s["rank_shift"] for name, s in probed.items()}


def _shifts(shift: Summary, target: float, emissions: Sequence[str]) -> dict[str, Any]:
    def at_target(table: str) -> list[dict[str, Any]]:
        return [entry for entry in shift[table] if entry["target"] == target and not entry["bin"]]

    efficiencies = {entry["jets"]: entry["efficiency"] for entry in at_target("efficiencies")}
    if not efficiencies:
        return {}
    tagged = "signal" if "signal" in efficiencies else "all"
    entries = at_target("shifts")
    flips = {e["variation"]: e["flips"] for e in entries if e["jets"] == tagged and e["variation"] in emissions}
    rates = {"background": "mistag"} | ({} if lacks_signal(shift) else {tagged: "efficiency"})
    # A user's weights may have the name of an estimate, but only an estimate has an accuracy.
    showers = {
        (rates[e["jets"]], name): _relative(e["shift"], e["efficiency"])
        for e in entries
        for name in NAMES
        if e["jets"] in rates and "accuracy" in e["shift"] and e["variation"].startswith(name)
    }
    return {"tagged": tagged, "efficiency": efficiencies[tagged], "flips": _known(flips), "showers": _known(showers)}


def _relative(shift: Measured, rate: Measured) -> Measured | None:
    """With the method's accuracy in its error; None where too few jets pass to divide by."""
    if shift["value"] is None or not rate["value"] or 3 * rate["error"] > rate["value"]:
        return None
    error = math.hypot(shift["error"], shift["accuracy"])
    return {"value": shift["value"] / rate["value"], "error": error / rate["value"]}
