"""A shift in words and tables."""

from __future__ import annotations

from typing import Any

from coffea_irc.measure.words import MISSING, Account, Summary, Table, number, percent, rejection

UNITS = "A shift is the varied efficiency less the nominal one, in percentage points. Errors are statistical."
EMISSIONS = "An emission's shift is a sensitivity, not a calibrated systematic uncertainty."


def account(summary: Summary) -> Account:
    """The largest shift first."""
    name, classes = summary["tagger"]["name"], shown_classes([entry["jets"] for entry in summary["efficiencies"]])
    overall, nominal = (
        [entry for entry in summary[key] if not entry["bin"] and entry["jets"] in classes]
        for key in ("shifts", "efficiencies")
    )
    first = nominal[0]
    brief = {"Threshold": number(first["threshold"], 4), f"Efficiency, {_jets(first)}": percent(first["efficiency"])}
    brief |= {e["variation"]: shift_in_words(e["shift"]) for e in overall if _same_cell(e, first)}
    paragraphs = [UNITS + f" {EMISSIONS}" * bool(summary["settings"]["emissions"]), *summary["notes"], *_notes(summary)]
    if known := [entry for entry in overall if abs(entry["shift"]["value"] or 0) > 1e-12]:
        worst = max(known, key=lambda entry: abs(entry["shift"]["value"]))
        rate = "mistag rate" if worst["jets"] == "background" else "efficiency"
        size = f"{shift_in_words(worst['shift'])} of {_jets(worst)}"
        headline = f"The {rate} of {name} moves most under {worst['variation']}: by {size}"
        paragraphs.insert(0, f"That is at {point_in_words(worst)}, where it is {percent(worst['efficiency'])}.")
    elif first["efficiency"]["value"] is None:
        headline = f"{name} has no efficiency on these jets: their weights cancel"
    else:
        headline = f"{name} tags {percent(first['efficiency'])} of {_jets(first)} at {point_in_words(first)}"
        none = "There is no variation: no emission, and no weights but the nominal ones."
        paragraphs = ["No variation moves it.", *paragraphs] if overall else [none, *paragraphs[1:]]
    tables = [_overall(nominal, overall), *(_binned(summary, by, classes) for by in summary["settings"]["by"])]
    if "dependence" in summary:
        tables.insert(0, _dependence(summary))
    return Account(headline, paragraphs, tables, brief)


def shown_classes(classes: Any) -> list[str]:
    """Signal and background where there are both, since their mixture's efficiency means little."""
    return ["signal", "background"] if {"signal", "background"} <= set(classes) else ["all"]


def shift_in_words(shift: dict[str, Any]) -> str:
    """With an estimate's accuracy after its statistical error."""
    return percent(shift) + (f" ± {100 * shift['accuracy']:.2g}% (method)" if shift.get("accuracy") else "")


def point_in_words(point: dict[str, Any]) -> str:
    """A working point's name and its threshold."""
    name, threshold = point["working_point"], point["threshold"]
    if threshold is None or threshold != threshold:
        return name if point["target"] else f"the thresholds {name}"
    return f"a threshold of {threshold:.6g}" if name == repr(threshold) else f"{name} (threshold {threshold:.4g})"


def bin_in_words(edges: Any) -> str:
    """A category, or edges, of which an open one is None."""
    if not isinstance(edges, list):
        return str(edges)
    low, high = (None if edge is None or abs(edge) == float("inf") else f"{edge:g}" for edge in edges)
    return f"{low} to {high}" if low and high else f"from {low}" if low else f"below {high}" if high else "any"


def _jets(entry: dict[str, Any]) -> str:
    return f"{entry['jets']} jets"


def _same_cell(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return all(a[key] == b[key] for key in ("working_point", "jets", "bin"))


def _notes(summary: Summary) -> list[str]:
    notes = []
    for by in summary["settings"]["bins"]:
        if count := summary["cutflow"].get(f"selected_outside_bins_of_{by}"):
            notes.append(f"{count:,} jets lie outside the bins of {by}. They count among all jets, and in no bin.")
    emptied = summary["emptied_jets"].items()
    return notes + [
        f"{name} leaves {count:,} jets with no particle; they count as untagged." for name, count in emptied if count
    ]


def _overall(nominal: list[dict[str, Any]], shifts: list[dict[str, Any]]) -> Table:
    rows = []
    for entry in nominal:
        own = sorted((e for e in shifts if _same_cell(e, entry)), key=lambda e: -abs(e["shift"]["value"] or 0))
        head = [point_in_words(entry), entry["jets"], percent(entry["efficiency"])]
        rows += [[*head, e["variation"], shift_in_words(e["shift"])] for e in own] or [[*head, MISSING, MISSING]]
    return Table("The variations, by size", ["Working point", "Jets", "Efficiency", "Variation", "Shift"], rows)


def _dependence(summary: Summary) -> Table:
    entries = [entry for entry in summary["dependence"] if not entry["bin"]]
    keys = [key for key in ("efficiency", "mistag", "rejection") if key in entries[0]]
    has_resilience = "resilience" in entries[0]
    rows = [
        [point_in_words(e), e["variation"], *(percent(e[key]) for key in keys)]
        + [rejection(e["resilience"]) if "resilience" in e else MISSING] * has_resilience
        for e in entries
    ]
    note = "Relative changes at the nominal thresholds; the total is in quadrature. "
    note += ", ".join(f"{name} has {count:,} jets" for name, count in summary["samples"].items())
    note += f", reweighted to the nominal spectrum in {by}." if (by := summary["settings"]["reweight"]) else "."
    header = ["Working point", "Sample", *(f"Change of {key}" for key in keys), *["Resilience"] * has_resilience]
    return Table("The other samples", header, rows, note)


def _binned(summary: Summary, by: str, classes: list[str]) -> Table:
    variations = list(dict.fromkeys(entry["variation"] for entry in summary["shifts"]))
    rows = []
    for i, entry in enumerate(summary["efficiencies"]):
        if by in entry["bin"] and entry["jets"] in classes:
            own = summary["shifts"][i * len(variations) : (i + 1) * len(variations)]
            numbers = [
                percent(entry["efficiency"]) if entry["count"] else "empty",
                *(shift_in_words(e["shift"]) for e in own),
            ]
            rows.append(
                [point_in_words(entry), entry["jets"], bin_in_words(entry["bin"][by]), f"{entry['count']:,}", *numbers]
            )
    note = "A dash in a bin that has jets means that their weights cancel, or that too few have shower weights."
    header = ["Working point", "Jets", by, "Count", "Efficiency", *variations]
    return Table(f"By {by}", header, rows, note)
