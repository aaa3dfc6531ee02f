"""The verdict in each limit, and the sensitivities."""

from __future__ import annotations

import json
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.measure import labels, ranked, twice
from coffea_irc.measure.histograms import sums
from coffea_irc.measure.probe import cause, descent, example, physical
from coffea_irc.measure.probe.ladder import Curve
from coffea_irc.measure.probe.limits import LIMITS
from coffea_irc.measure.probe.verdict import COMPLAINTS, MIN_JETS, OPEN, SAFE, UNSAFE, Evidence, judge
from coffea_irc.measure.result import Result, smallest
from coffea_irc.measure.threshold import divides, withheld
from coffea_irc.measure.twice import Table
from coffea_irc.stats.repeats import rounding_step
from coffea_irc.stats.shares import cancels, flip_rates

CAVEAT = "These are sensitivities to one extra emission, not a calibrated systematic uncertainty."
TABLE_SIZES = {ranked.TABLE: ranked.SIZE, "affected": physical.AFFECTED, "evidence": descent.KEPT, "example": 1}
NO_PLATEAU = {"plateau": None, "plateau_error": None, "faulty_share": None, "cause": None}


class ProbeResult(Result):
    """What became of each jet's change in the limits, and histograms of the change at each scale."""

    kind = "probe"

    @classmethod
    def bounded(cls, name: str, table: Table) -> Table:
        """Each table keeps its rows of smallest key."""
        return smallest(table, TABLE_SIZES[name.rpartition("_")[2]])

    def is_weighted(self, name: str) -> bool:
        """The curves and the Lund plane are not."""
        return name in ("tags", "physical_sums")

    def limit(self, name: str) -> dict[str, Any]:
        """The verdict, its cause and the curve in the ``"soft"`` or ``"collinear"`` limit."""
        if name not in LIMITS:
            raise IRCError(f"the limit must be one of {tuple(LIMITS)}, not {name!r}")
        curve = Curve(self.hists, name) if self.hists["jets"].sum() else None
        complaints = [reason for complaint, reason in COMPLAINTS.items() if self.counts.get(complaint)]
        if complaints:
            found = self._unjudged(complaints[0])
        elif f"{name}_evidence" in self.tables:
            found = self._judged(name)
        elif curve:
            found = self._unjudged("It was saved before the present test existed; run it again.", curve.saved_floor())
        else:
            found = self._unjudged(f"There is no jet to judge by; give at least {MIN_JETS}.")
        floor = found["noise_floor"]
        if found["verdict"] != UNSAFE:
            found["exponent"], found["exponent_error"] = (
                curve.exponent(floor) if curve and not complaints else (np.nan, np.nan)
            )
        numbers = Curve(self.hists, name).numbers(floor or 0, found["plateau"] or np.nan)
        return found | (numbers if curve else {key: _nothing(value) for key, value in numbers.items()})

    def wants_more_jets(self) -> bool:
        """Whether a limit is inconclusive for a reason that more jets would remove."""
        return any(self.limit(name)["wants_more_jets"] for name in LIMITS)

    def _unjudged(self, reason: str, floor: float | None = None) -> dict[str, Any]:
        verdicts = [OPEN] * self.tagger["members"]
        found = {"verdict": OPEN, "reason": reason, "wants_more_jets": False, "member_verdicts": verdicts}
        return found | {"noise_floor": floor} | NO_PLATEAU

    def _judged(self, name: str) -> dict[str, Any]:
        """An ensemble is unsafe if any member is, and safe if all are. Its numbers are those of its worst member."""
        members = Evidence.of(self.tables[f"{name}_evidence"])
        jets = twice.distinct(self.tables["jets"], self.cutflow["selected"])
        stopped = bool(self.cutflow.get("not_needed") or self.cutflow.get("rows_not_read"))
        verdicts = [judge(member, jets, len(members), stopped) for member in members]
        record = self._example(name)
        severity = [(UNSAFE, OPEN, SAFE).index(v.verdict) for v in verdicts]
        worst = record["member"] if record and verdicts[record["member"]].verdict == UNSAFE else np.argmin(severity)
        verdict, evidence = verdicts[worst], members[worst]
        agreeing = sum(v.verdict == verdict.verdict for v in verdicts)
        found: dict[str, Any] = {
            "verdict": verdict.verdict,
            "reason": verdict.reason + (f" ({agreeing} of {len(members)} members)" if len(members) > 1 else ""),
            "wants_more_jets": verdict.wants_more_jets,
            "member_verdicts": [v.verdict for v in verdicts],
            "distinct_jets": jets,
        }
        if verdict.verdict != UNSAFE:
            floor = max(max(member.noise_floor(jets), rounding_step(member.score)) for member in members)
            return found | NO_PLATEAU | {"noise_floor": floor}
        found |= evidence.plateau(jets)
        assert record
        return found | {"cause": cause.describe(name, evidence, record)}

    def _example(self, name: str) -> dict[str, Any] | None:
        table = self.tables.get(f"{name}_example")
        return json.loads(table["record"][0]) if table else None

    def counter_example(self, limit: str) -> ak.Array:
        """Two jets that a safe tagger would score alike: one before the emission that shows the fault, and after."""
        record = self._example(limit)
        if self.limit(limit)["verdict"] != UNSAFE or record is None:
            raise IRCError(f"there is no counter-example, since the {limit} limit is not unsafe")
        return example.jets_of(record)

    def sensitivity(self) -> dict[str, Any]:
        """For each physical emission: the mean change, the rank shift, and the flips at each working point."""
        emissions = self.hists["tags"].axes["emission"] if ranked.TABLE in self.tables else ()
        return {name: self._sensitivity(name, i) for i, name in enumerate(emissions)}

    def _sensitivity(self, emission: str, position: int) -> dict[str, Any]:
        tags = self.hists["tags"][{"emission": emission}]
        classes = labels.positions(self.counts, sums(tags, "label")[1] > 0)[0]
        points = []
        for i, threshold in enumerate(self.settings["working_points"]):
            at = tags[{"working_point": i}]
            shown = "working_points" not in self.provenance["defaults"] or divides(at, "before", "after")
            for jets, h in ({"all": at} | {name: at[{"label": j}] for name, j in classes.items()}).items():
                rates = flip_rates(*sums(h, "member", "before", "after"))
                points.append({"threshold": threshold, "jets": jets, **(rates if shown else withheld(rates))})
        total = self.hists["physical_sums"][{"emission": emission}].values().mean()
        cancelled = cancels(*sums(tags[{"working_point": 0}], "member")).any() or total < 0 or not self.counts["weight"]
        return {
            "mean_change": np.nan if cancelled else total / self.counts["weight"],
            "rank_shift": ranked.rank_shift(self.tables[ranked.TABLE], position),
            "working_points": points,
        }

    def _numbers(self) -> dict[str, Any]:
        worst = self.tables.get("affected", {})
        columns = [key for key in worst if key != "key" and not key.startswith("particles")]
        jets = [{key: worst[key][i] for key in columns} for i in range(len(worst.get("key", ())))]
        limits = {name: self.limit(name) for name in LIMITS}
        return limits | {"sensitivity": self.sensitivity(), "caveat": CAVEAT, "most_affected": jets}


def _nothing(value: Any) -> Any:
    """A curve's entry where there is no curve."""
    return {key: _nothing(item) for key, item in value.items()} if isinstance(value, dict) else value[:0]
