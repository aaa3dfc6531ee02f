"""What is said of any result, around its measurement's own words."""

from __future__ import annotations

from coffea_irc.core.machine import IDLE_GPU
from coffea_irc.measure.kinds import part
from coffea_irc.measure.words import MISSING, Account, Summary, Table


def account(summary: Summary) -> Account:
    """The conclusion and the tables."""
    found: Account = part(summary["kind"], "words").account(summary)
    cutflow, provenance = summary["cutflow"], summary["provenance"]
    if closure := summary.get("closure"):
        jets, within, missing = closure["jets"], closure["within"], closure["without_stored_score"]
        found.paragraphs.append(
            f"Our scores agree with the stored ones for {closure['agreeing']:,} of {jets:,} jets: "
            f"{within['0.01']:,} are within 0.01, and {within['0.001']:,} within 0.001."
            + f" {missing:,} more have none stored."
            * bool(missing)
        )
    if outside := cutflow.get("selected_outside_training_window"):
        window = summary["tagger"]["window"]
        ranges = " and ".join(f"{name} {low:g}\N{EN DASH}{high:g} GeV" for name, (low, high) in window.items())
        found.paragraphs.append(
            f"{outside:,} of the {cutflow['selected']:,} jets lie outside the network's training window, {ranges}."
        )
    if any(IDLE_GPU in device for device in provenance["devices"]):
        found.paragraphs.append(f"The network ran on the CPU: {IDLE_GPU}. Check the extra gpu and the CUDA libraries.")
    found.paragraphs.extend(f"Skipped: {note}" for note in provenance["skipped"])
    return found


def bookkeeping(summary: Summary) -> list[Table]:
    """The cutflow and the provenance."""
    tagger = summary["tagger"]
    facts = {
        "tagger": tagger["name"],
        "SHA-256": tagger["sha256"] or "none: a function is known by its code and scores",
        "members": tagger["members"],
    }
    for key, items in summary["provenance"].items():
        if items:
            facts[key] = ", ".join(items[:20]) + (", ..." if len(items) > 20 else "")
    steps = [[step.replace("_", " "), f"{count:,}"] for step, count in summary["cutflow"].items()]
    if summary["sum_of_weights"] is not None:
        steps.append(["sum of the events' weights", f"{summary['sum_of_weights']:.8g}"])
    rows = [[key, str(value)] for key, value in (facts | summary["settings"]).items() if value != []]
    return [Table("Cutflow", ["Step", "Count"], steps), Table("Provenance", ["What", "Value"], rows)]


def comparison(accounts: dict[str, Account]) -> Table:
    """One row per result."""
    header = list(dict.fromkeys(key for found in accounts.values() for key in found.brief))
    rows = [[label, *(found.brief.get(key, MISSING) for key in header)] for label, found in accounts.items()]
    return Table("Side by side", ["", *header], rows)
