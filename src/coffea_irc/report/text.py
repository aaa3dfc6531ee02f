"""A summary in words and tables, for the page and the terminal alike."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Any

Summary = dict[str, Any]
MISSING = "\N{EN DASH}"
LIMITS = ("soft", "collinear")


@dataclass(frozen=True, slots=True)
class Table:
    """Text only."""

    title: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""


@dataclass(frozen=True, slots=True)
class Account:
    """What there is to say of one result. ``brief`` is its row in a comparison."""

    headline: str
    paragraphs: list[str]
    tables: list[Table]
    brief: dict[str, str]


def number(value: float | None, digits: int = 3) -> str:
    """Or a dash."""
    return MISSING if value is None else f"{value:.{digits}g}"


def measured(entry: dict[str, Any] | None, factor: float = 1, unit: str = "") -> str:
    """``value ± error``, both rounded to two digits of the error."""
    if entry is None or entry["value"] is None:
        return MISSING
    value, error = factor * entry["value"], factor * (entry["error"] or 0)
    if not 1e-6 < error < 1e6:
        return f"{value:.3g}{unit}" + (f" ± {error:.2g}{unit}" if error > 1e-3 * abs(value) else "")
    decimals = max(1 - int(f"{error:e}".split("e")[1]), 0)
    return f"{value:z.{decimals}f} ± {error:.{decimals}f}{unit}"


def percent(entry: dict[str, Any] | None) -> str:
    """A fraction with its error."""
    return measured(entry, 100, "%")


def account(summary: Summary) -> Account:
    """The conclusion and the tables."""
    found = {"study": _study, "probe": _probe, "tag": _tag}[summary["kind"]](summary)
    cutflow, window = summary["cutflow"], summary["tagger"]["window"]
    if outside := cutflow.get("selected_outside_training_window"):
        ranges = " and ".join(f"{name} {low:g}\N{EN DASH}{high:g} GeV" for name, (low, high) in window.items())
        found.paragraphs.append(
            f"{outside:,} of the {cutflow['selected']:,} jets lie outside the network's training window, {ranges}."
        )
    found.paragraphs.extend(f"Skipped: {note}" for note in summary["provenance"]["skipped"])
    return found


def bookkeeping(summary: Summary) -> list[Table]:
    """The cutflow and the provenance."""
    tagger, provenance = summary["tagger"], summary["provenance"]
    facts = {
        "tagger": tagger["name"],
        "SHA-256": tagger["sha256"] or "none: a function is known by its scores",
        "members": tagger["members"],
    }
    facts |= {
        key: ", ".join(items[:20]) + (", ..." if len(items) > 20 else "") for key, items in provenance.items() if items
    }
    return [
        Table(
            "Cutflow", ["Step", "Count"], [[step.replace("_", " "), f"{n:,}"] for step, n in summary["cutflow"].items()]
        ),
        Table(
            "Provenance", ["What", "Value"], [[key, str(value)] for key, value in (facts | summary["settings"]).items()]
        ),
    ]


def _study(summary: Summary) -> Account:
    variables, threshold = summary["variables"], summary["threshold"]
    fits = [limit for variable in variables.values() for limit in variable["limit"] if limit]
    zero = sum(abs(limit["value"]) <= 1.96 * limit["error"] for limit in fits)
    if fits:
        headline = f"The change extrapolates to zero, within its 95% interval, in {zero} of {len(fits)} fits"
        reach = f"The largest extrapolated change is {measured(max(fits, key=lambda limit: limit['value']))}."
    else:
        headline, reach = (
            "Too few jets to extrapolate the change to zero",
            "Each score bin needs some thousands of jets.",
        )
    near = threshold["share_within"]
    paragraphs = [
        f"{summary['tagger']['name']} scored {summary['cutflow']['selected']:,} jets twice: with their gluon, "
        "and with the gluon merged into the nearest quark. A safe tagger's change vanishes as the gluon becomes soft "
        f"or collinear. {reach}",
        f"At a threshold of {threshold['value']:g}, merging flips {percent(threshold['flips'])} of the tags. "
        f"{percent(near['0.02'])} of the jets lie within 0.02 of it, and {percent(near['0.05'])} within 0.05.",
        "This test stops at finite angles and momenta, so its limits are extrapolations, and it cannot see a fault in "
        "under 10% of jets. For a verdict, run coffea-irc probe.",
    ]
    overview, tables = [], []
    for name, v in variables.items():
        bins = [f"{low:g}\N{EN DASH}{high:g}" for low, high in pairwise(v["edges"])]
        widths = [measured({"value": w, "error": e}) for w, e in zip(v["width"], v["width_error"], strict=True)]
        overview.append(
            [
                name,
                f"{number(v['width'][0])} at {bins[0]}",
                f"{number(v['width'][-1])} at {bins[-1]}",
                measured(v["limit_all_scores"]),
            ]
        )
        rows = [[b, f"{n:,}", w] for b, n, w in zip(bins, v["counts"], widths, strict=True)]
        note = " ".join([f"{v['below']:,} jets lie below these bins and {v['above']:,} above.", *v["notes"]])
        tables.append(Table(f"90% width against {name}", [name, "Jets", "Width"], rows, note))
        tables.append(_limit_table(name, v["limit"], summary["score_edges"]))
    first = Table(
        "90% width of the change, all scores", ["Variable", "First bin", "Last bin", "Extrapolated to 0"], overview
    )
    brief = {f"Δ(0), {row[0]}": row[3] for row in overview} | {"Tags flipped": percent(threshold["flips"])}
    return Account(headline, paragraphs, [first, *tables], brief)


def _limit_table(name: str, limits: list[Any], edges: list[float]) -> Table:
    others = ("quadratic", "quartic", "lower_bins_only", "without_first_bin")
    rows = []
    for (low, high), limit in zip(pairwise(edges), limits, strict=True):
        if limit:
            quality = sum(filter(None, limit["chi2"])) / sum(filter(None, limit["ndf"]))
            moved = [measured(limit["variations"][key]) for key in others]
            rows.append([f"{low:.3g}\N{EN DASH}{high:.3g}", measured(limit), number(quality, 2), *moved])
    header = ["Score", "Δ(0), cubic", "χ²/ndf", *(key.replace("_", " ").capitalize() for key in others)]
    return Table(f"Δ(0) from {name}", header, rows, "Errors are 68% intervals. summary.json has each member's χ².")


def _probe(summary: Summary) -> Account:
    name, verdicts = summary["tagger"]["name"], [summary[limit]["verdict"] for limit in LIMITS]
    both = (
        f"{verdicts[0]} in both limits"
        if len(set(verdicts)) == 1
        else f"{verdicts[0]} in the soft limit and {verdicts[1]} in the collinear limit"
    )
    paragraphs = [f"{limit.capitalize()}: {summary[limit]['reason']}" for limit in LIMITS]
    rows, curves = [], []
    for limit in LIMITS:
        v = summary[limit]
        exponent, plateau = (measured({"value": v[key], "error": v[f"{key}_error"]}) for key in ("exponent", "plateau"))
        rows.append([limit, v["verdict"], exponent, plateau, number(v["noise_floor"], 1)])
        columns = zip(v["scales"], v["mean"], *v["quantiles"].values(), v["affected"], strict=True)
        lines = [[f"{scale:g}", *map(number, rest), f"{100 * share:.3g}%"] for scale, *rest, share in columns]
        curves.append(
            Table(
                f"The {limit} limit, scale by scale",
                ["Scale", "Mean change", "Median", "90%", "99%", "Affected"],
                lines,
            )
        )
    tables = [Table("Verdict", ["Limit", "Verdict", "Exponent", "Plateau", "Noise floor"], rows)]

    sensitivity = summary["sensitivity"]
    brief = dict(zip(("Soft", "Collinear"), verdicts, strict=True))
    brief |= {f"Rank shift, {emission}": percent(s["rank_shift"]) for emission, s in sensitivity.items()}
    points = [(emission, point) for emission, s in sensitivity.items() for point in s["working_points"]]
    emission, worst = max((p for p in points if p[1]["jets"] == "all"), key=lambda p: p[1]["flips"]["value"] or 0)
    brief["Most tags flipped"] = percent(worst["flips"])
    if worst["efficiency"]["value"] in (0, 1) and not worst["flips"]["value"]:
        paragraphs.append(
            f"Every score lies on one side of {worst['threshold']:g}; set --working-points to see how many tags flip."
        )
    else:
        paragraphs.append(
            f"Of the physical emissions, {emission} flips the most tags: {percent(worst['flips'])} at a threshold of "
            f"{worst['threshold']:g}, where it moves the efficiency by {percent(worst['efficiency_shift'])}. "
            f"{summary['caveat']}"
        )
    rows = [
        [e, f"{p['threshold']:g}", p["jets"], *(percent(p[key]) for key in ("efficiency", "flips", "efficiency_shift"))]
        for e, p in points
    ]
    tables.append(
        Table(
            "How much it matters",
            ["Emission", "Threshold", "Jets", "Efficiency", "Tags flipped", "Efficiency shift"],
            rows,
            summary["caveat"],
        )
    )
    rows = [[e, number(s["mean_change"]), percent(s["rank_shift"])] for e, s in sensitivity.items()]
    tables.append(
        Table(
            "Rank shift",
            ["Emission", "Mean change", "Rank shift"],
            rows,
            "The mean move of a jet's percentile, which compares taggers fairly.",
        )
    )
    rows = [
        [
            str(i),
            PurePath(j["file"]).name or MISSING,
            str(j["row"]),
            str(j["jet_in_row"]),
            *(f"{j[k]:.5g}" for k in ("pt", "eta", "phi", "mass")),
        ]
        for i, j in enumerate(summary["most_affected"], 1)
    ]
    tables.append(
        Table(
            "The most affected jets",
            ["", "File", "Row", "Jet", "pT", "η", "φ", "Mass"],
            rows,
            "Rows and jets count from 0.",
        )
    )
    verb = "is" if "inconclusive" not in verdicts else "comes out"
    return Account(f"{name} {verb} {both}", paragraphs, tables + curves, brief)


def _tag(summary: Summary) -> Account:
    name, threshold = summary["tagger"]["name"], summary["threshold"]
    brief = {"AUC": measured(summary["auc"])}
    brief |= {f"Rejection at {float(e):.0%}": measured(entry) for e, entry in (summary["rejection"] or {}).items()}
    rows = [
        [kind, f"{summary['jets'][kind]:,}", *map(percent, near.values())]
        for kind, near in threshold["share_within"].items()
    ]
    tables = [
        Table(
            f"Jets near the threshold of {threshold['value']:g}", ["Jets", "Count", "Within 0.02", "Within 0.05"], rows
        )
    ]
    if summary["auc"] is None:
        return Account(f"{name} scored {summary['cutflow']['selected']:,} jets", summary["notes"][:], tables, brief)
    paragraphs = [
        "Rejection is one over the mistag rate; a dash means that no background jet passes. "
        "An ensemble is quoted by its median member."
    ]
    return Account(
        f"{name} has an AUC of {brief['AUC']}",
        paragraphs,
        [Table("Performance", list(brief), [list(brief.values())]), *tables],
        brief,
    )


def comparison(accounts: dict[str, Account]) -> Table:
    """One row per result."""
    header = list(dict.fromkeys(key for found in accounts.values() for key in found.brief))
    rows = [[label, *(found.brief.get(key, MISSING) for key in header)] for label, found in accounts.items()]
    return Table("Side by side", ["", *header], rows)
