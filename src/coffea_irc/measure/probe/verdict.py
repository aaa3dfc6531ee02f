"""Safe, unsafe or inconclusive, from the jets' outcomes. docs/method.md explains it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from coffea_irc.core.jets import Array
from coffea_irc.measure.probe import company
from coffea_irc.measure.probe.descent import Outcome, weights
from coffea_irc.measure.twice import Table
from coffea_irc.stats import repeats

SAFE, UNSAFE, OPEN = "safe", "unsafe", "inconclusive"
MIN_JETS, MIN_MOVING = 100, 20  # for "safe": distinct jets, and those whose score can move
DOUBT = 3  # a lead that is too short for "unsafe" and too long for "safe"
SURE = 5  # steps beyond the needed lead at which a run may stop, so that looking early adds no false alarms
COMPLAINTS = {
    company.RANDOM: "The same jets get different scores each time; fix the tagger's seed or switch off its dropout.",
    company.BATCH: "A jet's score depends on the other jets in its batch, as with batch normalisation in training mode "
    "or padding that is not masked; put the model in evaluation mode.",
}


@dataclass(frozen=True, slots=True)
class Evidence:
    """One member in one limit: the columns of ``descent.descend``, and how many jets each row stands for."""

    size: Array
    outcome: Array
    power: Array
    depth: Array
    sign: Array
    large: Array
    score: Array
    particles: Array
    weight: Array

    @staticmethod
    def of(table: Table) -> list[Evidence]:
        """For each member. Rows are in the order of their random identities, and a jet is there once."""
        rows = np.unique(table["jet"], return_index=True)[1]
        shared = {"particles": table["particles"][rows], "weight": weights(table)[rows]}
        own = {name: table[name][rows] for name in ("size", "outcome", "power", "depth", "sign", "large", "score")}
        members = range(table["size"].shape[1])
        return [Evidence(**shared, **{name: column[:, i] for name, column in own.items()}) for i in members]

    def lead(self, *counted: Outcome) -> repeats.Lead:
        """Of these outcomes over the erratic ones."""
        rows = np.isin(self.outcome, (*counted, Outcome.ERRATIC))
        return repeats.lead(self.size[rows], self.outcome[rows] != Outcome.ERRATIC)

    def faulty(self) -> Array:
        """The rows that make the case for a fault."""
        return (self.outcome == Outcome.FAULT) & (self.size >= self.lead(Outcome.FAULT).size)

    def noise_floor(self, jets: int, below: float = np.inf) -> float:
        """The root mean square, over the jets that reach the bottom, of the changes there that are no fault."""
        bottom, repeating = self.depth > 0, self.size >= self.lead(Outcome.FAULT, Outcome.SLOW).size
        counted = bottom & (self.size < below) & ~(repeating & (self.outcome >= Outcome.SLOW))
        top = self.size[counted].max(initial=0)  # squares of scores in odd units could underflow
        if not top:
            return 0.0
        return float(top * np.sqrt(self.weight[counted] @ (self.size[counted] / top) ** 2 / (jets * bottom.mean())))

    def plateau(self, jets: int) -> dict[str, float]:
        """The mean change of the faulty jets, their share, the power that it follows, and the noise beneath it."""
        faulty, lead = self.faulty(), self.lead(Outcome.FAULT)
        size, weight = self.size[faulty], self.weight[faulty]
        mean = np.average(size, weights=weight)
        powers = self.power[(self.outcome >= Outcome.SLOW) & (self.size >= lead.size) & np.isfinite(self.power)]
        return {
            "plateau": mean,
            "plateau_error": mean * np.linalg.norm(weight * (size / mean - 1)) / weight.sum(),
            "faulty_share": min(weight.sum() / jets, 1),
            "exponent": np.median(powers) if len(powers) else np.nan,
            "exponent_error": 1.25 * powers.std() / np.sqrt(len(powers)) if len(powers) else np.nan,
            "noise_floor": self.noise_floor(jets, lead.size),
        }


@dataclass(frozen=True, slots=True)
class Verdict:
    """With its reason and, if it is open, whether more jets would settle it."""

    verdict: str
    reason: str
    wants_more_jets: bool = False


def is_sure(table: Table) -> bool:
    """Whether a fault is so clear that no more jets are needed."""
    members = Evidence.of(table)
    return any(member.lead(Outcome.FAULT).steps >= repeats.needed(len(members)) + SURE for member in members)


def judge(evidence: Evidence, jets: int, members: int, stopped: bool) -> Verdict:
    """For one of so many ``members``, on so many distinct ``jets``, after which the run may have ``stopped`` early."""
    lead = evidence.lead(Outcome.FAULT).steps
    if lead >= repeats.needed(members):
        faulty = evidence.weight[evidence.faulty()].sum()
        return Verdict(
            UNSAFE, f"In {faulty:,.0f} of {jets:,} jets the change stays level, and repeats when the jet is nudged."
        )
    doubt = _doubt(evidence, jets, members)
    if doubt and stopped:
        return Verdict(OPEN, f"The run stopped after {jets:,} jets, at a fault in the other limit.")
    if doubt:
        return doubt
    # A fault in 3.7 jets on average leaves none that counts in 5% of the runs.
    return Verdict(
        SAFE,
        f"The change vanishes, or is rounding. That excludes a fault that these emissions show, above the noise floor, "
        f"in more than {400 / jets:.2g}% of such jets.",
    )


def _doubt(evidence: Evidence, jets: int, members: int) -> Verdict | None:
    """Why there is too little evidence for "safe", if so."""
    erratic, repeating = evidence.outcome == Outcome.ERRATIC, evidence.outcome >= Outcome.SLOW
    lead = evidence.lead(Outcome.FAULT, Outcome.SLOW)
    # The first depth is at the resolution of float32 sums, where a lone jet repeats by chance: it takes two there.
    outstanding = repeating & (evidence.size > 10 * evidence.size[erratic].max(initial=0))
    stands_out = evidence.depth[outstanding].any() or outstanding.sum() > 1
    if lead.steps >= repeats.needed(members):
        return Verdict(OPEN, "The change repeats, and shrinks too slowly to tell from a plateau; look at the curve.")
    moving = int(np.count_nonzero(evidence.large))
    saturated = "if it is saturated, score logits (logits=True, --logits)"
    if lead.steps >= DOUBT + repeats.needed(members) - repeats.needed() or stands_out:
        suspects = np.count_nonzero(repeating & (evidence.size >= lead.size))
        advice = f" The score of most jets does not move; {saturated}." * bool(2 * moving < len(evidence.large))
        reason = f"The change repeats in only {suspects} of {jets:,} jets; ten times the jets would settle it.{advice}"
        return Verdict(OPEN, reason, wants_more_jets=True)
    if jets < MIN_JETS:
        reason = f"No fault shows, but {jets} distinct jets are too few to exclude one; give at least {MIN_JETS}."
        return Verdict(OPEN, reason, wants_more_jets=True)
    if moving < MIN_MOVING:
        how = f"in only {moving} jets" if moving else "at no scale"
        return Verdict(OPEN, f"The score moves {how}, which shows nothing; {saturated}.", wants_more_jets=moving > 0)
    typical = evidence.large.mean()
    if evidence.weight[erratic & (evidence.size > typical)].sum() > 0.01 * jets:
        reason = "A vanishing emission moves the score erratically, and as far as a large one; try a higher precision."
        return Verdict(OPEN, reason)
    if evidence.noise_floor(jets) > 0.1 * typical and repeats.leans(evidence.sign):
        reason = "The change does not repeat, but is large and tends to keep its sign; try a higher precision."
        return Verdict(OPEN, reason)
    return None
