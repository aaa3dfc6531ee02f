"""A study in words and tables."""

from __future__ import annotations

from typing import Any

from coffea_irc.measure.words import Account, Summary, Table, measured, number, percent, spans, unmeasured_threshold

LIMITS = ("soft", "collinear")
VARIATIONS = ("quadratic", "quartic", "lower_bins_only", "without_first_bin")


def account(summary: Summary) -> Account:
    """The measured limit first, then the paper's fits."""
    variables, threshold, approach = summary["variables"], summary["threshold"], summary["approach"]
    paragraphs = [
        f"{summary['tagger']['name']} scored {summary['cutflow']['selected']:,} jets twice: with their gluon, and with "
        "the gluon merged into the nearest quark. A safe tagger's change vanishes as the gluon becomes soft or "
        "collinear.",
        _threshold(threshold),
        _fits(variables),
        "A 90% width cannot see a fault in under 10% of jets. For a verdict, run coffea-irc probe.",
    ]
    tables = [_overview(variables)]
    for name, found in variables.items():
        tables += [_widths(name, found), _extrapolations(name, found["limit"], summary["score_edges"])]
    brief = {f"Fitted Δ(0), {name}": measured(found["limit_all_scores"]) for name, found in variables.items()}
    brief["Tags flipped"] = percent(threshold["flips"])
    if not approach or not all(approach[limit]["outcome"] for limit in LIMITS):
        why = "Too few jets" if approach else "Run the study again"
        return Account(f"{why} to follow the change to its limit", paragraphs, tables, brief)
    paragraphs.insert(1, _approach(approach))
    brief = {f"{limit.capitalize()} limit": approach[limit]["outcome"] for limit in LIMITS} | brief
    return Account(_headline(approach), paragraphs, [_limit_table(approach), *tables], brief)


def _headline(approach: dict[str, Any]) -> str:
    soft, collinear = (approach[limit]["outcome"] for limit in LIMITS)
    if soft == collinear:
        return f"The change {soft} as the gluon becomes soft or collinear"
    return f"The change {soft} as the gluon becomes soft, and {collinear} as it becomes collinear"


def _approach(approach: dict[str, Any]) -> str:
    soft, collinear = (approach[limit]["width"] for limit in LIMITS)
    text = (
        f"In {approach['jets']:,} of them the gluon was taken to each limit, by a factor of "
        f"{1 / approach['factors'][-1]:,.0f}. The change that 90% of these jets stay below goes from {soft[0]:.2g} to "
        f"{soft[-1]:.2g} as it softens, and to {collinear[-1]:.2g} as it closes in on its quark."
    )
    levels = any(approach[limit]["outcome"] == "levels off" for limit in LIMITS)
    return text + " A level change is a fault, unless it is the tagger's rounding or randomness." * levels


def _threshold(threshold: dict[str, Any]) -> str:
    if threshold["flips"]["value"] is None:
        return unmeasured_threshold(threshold["value"], "--threshold")
    (close, few), (wider, more) = threshold["share_within"].items()
    return (
        f"At a threshold of {threshold['value']:g}, merging the gluon as generated flips {percent(threshold['flips'])} "
        f"of the tags. {percent(few)} of the jets lie within {close} of it, and {percent(more)} within {wider}."
    )


def _fits(variables: dict[str, Any]) -> str:
    fits = [limit for found in variables.values() for limit in found["limit"] if limit]
    if not fits:
        return "The paper's cubic fits need some thousands of jets in a score bin."
    zero = sum(abs(limit["value"]) <= 1.96 * limit["error"] for limit in fits)
    return (
        "The paper extrapolates to the limit instead, with a cubic through gluons as generated. That reaches zero, "
        f"within its 95% interval, in {zero} of {len(fits)} fits here. A miss does not show a fault, since those "
        "gluons are far from the limit."
    )


def _limit_table(approach: dict[str, Any]) -> Table:
    columns = [
        [measured({"value": w, "error": e}) for w, e in zip(found["width"], found["width_error"], strict=True)]
        for found in (approach[limit] for limit in LIMITS)
    ]
    rows = [[f"{factor:g}", *cells] for factor, *cells in zip(approach["factors"], *columns, strict=True)]
    return Table("90% width of the change, towards the limit", ["Factor", "On the momentum", "On the angle"], rows)


def _overview(variables: dict[str, Any]) -> Table:
    rows = []
    for name, found in variables.items():
        ends = [f"{number(found['width'][i])} at {spans(found['edges'])[i]}" for i in (0, -1)]
        rows.append([name, *ends, measured(found["limit_all_scores"])])
    return Table("90% width as generated, all scores", ["Variable", "First bin", "Last bin", "Extrapolated to 0"], rows)


def _widths(name: str, found: dict[str, Any]) -> Table:
    columns = zip(spans(found["edges"]), found["counts"], found["width"], found["width_error"], strict=True)
    rows = [[span, f"{count:,}", measured({"value": width, "error": error})] for span, count, width, error in columns]
    note = " ".join([f"{found['below']:,} jets lie below these bins and {found['above']:,} above.", *found["notes"]])
    return Table(f"90% width against {name}", [name, "Jets", "Width"], rows, note)


def _extrapolations(name: str, limits: list[Any], edges: list[float]) -> Table:
    rows = []
    for span, limit in zip(spans(edges, 3), limits, strict=True):
        if limit:
            quality = sum(filter(None, limit["chi2"])) / sum(filter(None, limit["ndf"]))
            rows.append(
                [span, measured(limit), number(quality, 2), *(measured(limit["variations"][key]) for key in VARIATIONS)]
            )
    header = ["Score", "Δ(0), cubic", "χ²/ndf", *(key.replace("_", " ").capitalize() for key in VARIATIONS)]
    return Table(f"Δ(0) from {name}", header, rows, "Errors are 68% intervals. summary.json has each member's χ².")
