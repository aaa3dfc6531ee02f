"""What is said of any result, around its measurement's own words."""

from __future__ import annotations

from coffea_irc.measure.kinds import part
from coffea_irc.measure.remarks import remarks
from coffea_irc.measure.words import MISSING, Account, Summary, Table


def account(summary: Summary) -> Account:
    """The conclusion and the tables."""
    found: Account = part(summary["kind"], "words").account(summary)
    found.paragraphs.extend(remarks(summary))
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
