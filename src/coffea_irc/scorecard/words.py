"""The scorecard as a table of text, which the terminal, the page and LaTeX each lay out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from coffea_irc.measure.probe.limits import LIMITS
from coffea_irc.measure.probe.verdict import OPEN, SAFE, UNSAFE
from coffea_irc.measure.remarks import remarks
from coffea_irc.measure.words import MISSING, Account, Table, rejection
from coffea_irc.scorecard.card import Card, Line, Measured, lacks_signal, largest

SHOWN = "fsr_up"
HEADER = ["Tagger", "AUC", "Rejection", "Soft", "Coll.", "Rank\nshift, %", "Flips,\n%"]
HEADER += ["Shower\neff., %", "Shower\nmistag, %"]


def account(card: Card) -> Account:
    """The table's note has a paragraph on each line."""
    rows = []
    for line in card.lines:
        verdicts = [line.limits[limit]["verdict"] if line.limits else MISSING for limit in LIMITS]
        shares = [largest(line.rank_shifts), largest(line.flips)]
        shares += [line.showers.get((rate, SHOWN)) for rate in ("efficiency", "mistag")]
        rejected = rejection(line.rejection, concise) if line.rejection else MISSING
        rows.append([card.name(line), concise(line.auc), rejected, *verdicts, *(concise(x, 100) for x in shares)])
    causes = [
        f"{card.name(line)} is {limit['verdict']} in the {name} limit. {cause(limit)}"
        for line in card.lines
        for name, limit in line.limits.items()
        if limit["verdict"] != SAFE
    ]
    note = "\n".join([*causes, " ".join(_legend(card)), *_remarks(card)])
    return Account(_headline(card), [], [Table("Scorecard", HEADER, rows, note)], {})


def concise(entry: Measured | None, factor: float = 1) -> str:
    """0.951(5) for 0.951 ± 0.005. An error keeps a second digit if its first is 1."""
    if entry is None or entry["value"] is None:
        return MISSING
    value, error = factor * entry["value"], factor * (entry["error"] or 0)
    if not error:
        return f"{value:.3g}"
    digits, power = f"{error:e}".split("e")
    decimals = min(max((digits[0] == "1") - int(power), 0), 4)
    return f"{value:z.{decimals}f}({max(round(error * 10**decimals), 1)})"


def cause(limit: dict[str, Any]) -> str:
    """What makes a limit unsafe, or leaves it open."""
    if limit["verdict"] == SAFE:
        return ""
    return limit["cause"]["meaning"] if limit["cause"] else limit["reason"]


def _headline(card: Card) -> str:
    counts = Counter(line.verdict for line in card.lines)
    found = ", ".join(f"{counts[verdict]} {verdict}" for verdict in (SAFE, UNSAFE, OPEN) if counts[verdict])
    return f"IRC safety: {found or 'not probed'}"


def _legend(card: Card) -> Iterator[str]:
    classes = {line.tagged for line in card.lines} - {None}
    jets = "all jets" if classes == {"all"} else "the signal" + " (all jets, where there is none)" * ("all" in classes)
    yield f"Brackets hold the error of the last digits. Working points keep {card.target:.0%} of {jets}."
    if card.emissions:
        yield (
            f"Rank shift is the mean move of a jet's percentile, and flips the share of {jets} whose tag changes; "
            f"each is the largest for one emission ({', '.join(card.emissions)}), and no systematic uncertainty."
        )
    if any(line.showers for line in card.lines):
        yield f"Shower is the relative change with more final-state radiation ({SHOWN}), with the method's error too."
    limits = [limit for line in card.lines for limit in line.limits.values()]
    if fewest := min((limit["distinct_jets"] for limit in limits if limit["verdict"] == SAFE), default=None):
        yield f"Safe rests on at least {fewest:,} jets, and excludes a fault in over {400 / fewest:.2g}% of such jets."


def _remarks(card: Card) -> Iterator[str]:
    """Each once, with the lines that it is about unless those are all."""
    about: dict[str, list[str]] = {}
    for line in card.lines:
        for remark in dict.fromkeys(_remarks_on(line, card.target)):
            about.setdefault(remark, []).append(card.name(line))
    for remark, names in about.items():
        yield remark if len(names) == len(card.lines) else f"{', '.join(names)}: {remark}"


def _remarks_on(line: Line, target: float) -> Iterator[str]:
    yield from remarks(line.summaries.get("tag") or next(iter(line.summaries.values())))
    for summary in line.summaries.values():
        yield from summary.get("notes", ())
    if "shift" in line.summaries and lacks_signal(line.summaries["shift"]):
        yield "None of these jets is signal: the working point and the flips are those of other jets."
    if "shift" in line.summaries and not line.tagged:
        yield f"Flips and the shower's effect need a shift with efficiencies=[{target:g}]."
