"""A tagger's performance in words and tables."""

from __future__ import annotations

from coffea_irc.measure.words import Account, Summary, Table, measured, percent, rejection


def account(summary: Summary) -> Account:
    """The AUC, where there is one."""
    name, threshold = summary["tagger"]["name"], summary["threshold"]
    brief = {"AUC": measured(summary["auc"])}
    brief |= {f"Rejection at {float(e):.0%}": rejection(entry) for e, entry in (summary["rejection"] or {}).items()}
    near = threshold["share_within"]
    rows = [[kind, f"{summary['jets'][kind]:,}", *map(percent, shares.values())] for kind, shares in near.items()]
    header = ["Jets", "Count", *(f"Within {margin}" for margin in next(iter(near.values()), ()))]
    note = "A dash means that every score lies on one side of it, or that the weights cancel."
    tables = [Table(f"Jets near the threshold of {threshold['value']:g}", header, rows, note)]
    if summary["auc"] is None:
        return Account(f"{name} scored {summary['cutflow']['selected']:,} jets", summary["notes"][:], tables, brief)
    paragraphs = [
        "Rejection is one over the mistag rate; where few background jets pass, it is a lower limit at 95%. "
        "An ensemble is quoted by its median member."
    ]
    paragraphs += [f"The classes are {classes}." for classes in summary["provenance"]["classes"]] + summary["notes"]
    performance = Table("Performance", list(brief), [list(brief.values())])
    return Account(f"{name} has an AUC of {brief['AUC']}", paragraphs, [performance, *tables], brief)
