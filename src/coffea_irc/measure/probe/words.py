"""A probe in words and tables."""

from __future__ import annotations

from pathlib import PurePath
from typing import Any

from coffea_irc.measure.probe.limits import LIMITS
from coffea_irc.measure.words import MISSING, Account, Summary, Table, measured, number, percent, unmeasured_threshold


def account(summary: Summary) -> Account:
    """The verdicts first, then how much it matters."""
    name, (soft, collinear) = summary["tagger"]["name"], (summary[limit]["verdict"] for limit in LIMITS)
    both = (
        f"{soft} in both limits"
        if soft == collinear
        else f"{soft} in the soft limit and {collinear} in the collinear limit"
    )
    headline = f"{name} {'comes out' if 'inconclusive' in (soft, collinear) else 'is'} {both}"
    paragraphs = [f"{limit.capitalize()}: {explained(summary[limit])}" for limit in LIMITS]
    if summary["cutflow"].get("not_needed") or summary["cutflow"].get("rows_not_read"):
        paragraphs.append(f"The run stopped at the fault, after {summary['cutflow']['selected']:,} jets.")
    tables, brief = [_verdicts(summary), _examples(summary)], {"Soft": soft, "Collinear": collinear}
    if summary["sensitivity"]:
        points = [(emission, p) for emission, s in summary["sensitivity"].items() for p in s["working_points"]]
        emission, worst = max((p for p in points if p[1]["jets"] == "all"), key=lambda p: p[1]["flips"]["value"] or 0)
        paragraphs.append(_flips(emission, worst, summary["caveat"]))
        tables += [_matters(points, summary["caveat"]), _ranks(summary), _affected(summary)]
        tables += [_curve(limit, summary[limit]) for limit in LIMITS]
        brief |= {f"Rank shift, {e}": percent(s["rank_shift"]) for e, s in summary["sensitivity"].items()}
        brief["Most tags flipped"] = percent(worst["flips"])
    return Account(headline, paragraphs, tables, brief)


def explained(limit: dict[str, Any]) -> str:
    """A verdict's reason and, if it has one, its cause."""
    cause = limit["cause"]
    if not cause:
        return limit["reason"]
    jet, where = cause["example"], ""
    if cause["parent_rank"]:
        where += (
            f" of pT rank {cause['parent_rank']}"
            if "beside" in cause["emission"]
            else f" at pT rank {cause['parent_rank']}"
        )
    if cause["distance"] is not None:
        where += f", {cause['distance']:.2g} from the axis"
    return (
        f"{limit['reason']} In a jet of {jet['particles']} particles, {cause['emission']}{where}{',' * (',' in where)} "
        f"moves the score by {jet['after'] - jet['before']:.3g}. {cause['meaning']}"
    )


def _flips(emission: str, worst: dict[str, Any], caveat: str) -> str:
    if worst["flips"]["value"] is None or (worst["efficiency"]["value"] in (0, 1) and not worst["flips"]["value"]):
        return unmeasured_threshold(worst["threshold"], "--working-points")
    if not worst["flips"]["value"]:
        return f"No physical emission flips a tag: {percent(worst['flips'])}. {caveat}"
    return (
        f"Of the physical emissions, {emission} flips the most tags: {percent(worst['flips'])} at a threshold of "
        f"{worst['threshold']:g}, where it moves the efficiency by {percent(worst['efficiency_shift'])}. {caveat}"
    )


def _verdicts(summary: Summary) -> Table:
    rows = []
    for limit in LIMITS:
        v = summary[limit]
        exponent = MISSING if v["exponent"] is None else f"{v['exponent']:z.2f} ± {v['exponent_error']:.2f}"
        plateau = measured({"value": v["plateau"], "error": v["plateau_error"]})
        share = MISSING if v["faulty_share"] is None else f"{100 * v['faulty_share']:.3g}%"
        rows.append([limit, v["verdict"], exponent, share, plateau, number(v["noise_floor"], 1)])
    header = ["Limit", "Verdict", "Exponent", "Faulty jets", "Their change", "Noise floor"]
    return Table("Verdict", header, rows, f"Soft particles fall within {summary['settings']['radius']:g} of the axis.")


def _examples(summary: Summary) -> Table:
    rows = []
    for limit in LIMITS:
        if cause := summary[limit]["cause"]:
            jet = cause["example"]
            place = [PurePath(jet["file"]).name or MISSING, str(jet["row"]), str(jet["jet_in_row"])]
            rows.append([limit, *place, cause["emission"], f"{jet['before']:.9g}", f"{jet['after']:.9g}"])
    header = ["Limit", "File", "Row", "Jet", "Emission", "Score before", "After"]
    return Table("Counter-examples", header, rows, "irc.load_result(folder).counter_example(limit) gives both jets.")


def _matters(points: list[tuple[str, dict[str, Any]]], caveat: str) -> Table:
    keys = ("efficiency", "flips", "efficiency_shift")
    rows = [
        [emission, f"{p['threshold']:g}", p["jets"], *(percent(p[key]) for key in keys)]
        for emission, p in points
        if p["flips"]["value"] is not None
    ]
    header = ["Emission", "Threshold", "Jets", "Efficiency", "Tags flipped", "Efficiency shift"]
    return Table("How much it matters", header, rows, caveat)


def _ranks(summary: Summary) -> Table:
    rows = [[e, number(s["mean_change"]), percent(s["rank_shift"])] for e, s in summary["sensitivity"].items()]
    note = "The mean move of a jet's percentile, which compares taggers fairly."
    return Table("Rank shift", ["Emission", "Mean change", "Rank shift"], rows, note)


def _affected(summary: Summary) -> Table:
    rows = []
    for rank, jet in enumerate(summary["most_affected"], 1):
        place = [PurePath(jet["file"]).name or MISSING, str(jet["row"]), str(jet["jet_in_row"])]
        rows.append([str(rank), *place, *(f"{jet[key]:.5g}" for key in ("pt", "eta", "phi", "mass"))])
    header = ["", "File", "Row", "Jet", "pT", "η", "φ", "Mass"]
    return Table("The most affected jets", header, rows, "Rows and jets count from 0.")


def _curve(limit: str, found: dict[str, Any]) -> Table:
    columns = zip(found["scales"], found["mean"], *found["quantiles"].values(), found["affected"], strict=True)
    rows = [[f"{scale:g}", *map(number, rest), f"{100 * share:.3g}%"] for scale, *rest, share in columns]
    header = ["Scale", "Mean change", "Median", "90%", "99%", "Affected"]
    return Table(
        f"The {limit} limit, scale by scale", header, rows, "Affected jets move clearly more than the noise floor."
    )
