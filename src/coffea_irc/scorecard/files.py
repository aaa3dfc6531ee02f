"""The scorecard for a spreadsheet and for LaTeX."""

from __future__ import annotations

import csv
import re
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

from pylatexenc.latexencode import unicode_to_latex

from coffea_irc.measure.probe.limits import LIMITS
from coffea_irc.measure.words import Table
from coffea_irc.radiation.showers import NAMES
from coffea_irc.scorecard.card import Card, Line, Measured, largest
from coffea_irc.scorecard.words import cause

CSV, TEX = "scorecard.csv", "scorecard.tex"
# What a spreadsheet takes for a formula, or for a number or a date.
NOT_TEXT = re.compile(r"\s*[=+\-@]|[\t\r]|[\d\s.,:/%+-]+([eE][+-]?\d+)?$")


def write_csv(card: Card, path: Path) -> None:
    """Shares are fractions, and what is not measured is empty."""
    records = [_record(line, card) for line in card.lines]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        for record in records:
            writer.writerow({k: f"'{x}" if isinstance(x, str) and NOT_TEXT.match(x) else x for k, x in record.items()})


def _record(line: Line, card: Card) -> dict[str, Any]:
    def with_error(name: str, entry: Measured | None) -> dict[str, Any]:
        return {name: entry and entry["value"], f"{name}_error": entry and entry["error"]}

    record: dict[str, Any] = {"tagger": line.tagger, "auc": None}
    record |= {name: line.limits[name]["verdict"] if line.limits else None for name in LIMITS}
    record |= {"dataset": line.dataset} | with_error("auc", line.auc) | {"target_efficiency": card.target}
    record |= with_error("rejection", line.rejection)
    record["rejection_lower_limit"] = line.rejection and line.rejection["lower_limit"]
    record |= with_error("rank_shift", largest(line.rank_shifts)) | with_error("flips", largest(line.flips))
    record |= {"efficiency_of": line.tagged} | with_error("efficiency", line.efficiency)
    for rate, variation in product(("efficiency", "mistag"), NAMES):
        record |= with_error(f"{rate}_change_{variation}", line.showers.get((rate, variation)))
    for emission in card.emissions:
        record |= with_error(f"rank_shift {emission}", line.rank_shifts.get(emission))
        record |= with_error(f"flips {emission}", line.flips.get(emission))
    record |= {f"{kind}_jets": line.jets(kind) for kind in ("tag", "probe", "shift")}
    return record | {f"{name}_cause": cause(line.limits[name]) if line.limits else None for name in LIMITS}


def write_tex(table: Table, path: Path) -> None:
    r"""A tabular and its notes, for ``\input`` in a table environment. It needs no package."""

    def row(cells: Any) -> str:
        return " & ".join(cells) + r" \\"

    header = [row(map(_text, cells)) for cells in zip_longest(*(h.split("\n") for h in table.header), fillvalue="")]
    body = [row([_text(name), *(_text(x).replace("{-", "{$-$") for x in cells)]) for name, *cells in table.rows]
    lines = [
        r"{\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{l{'c' * (len(table.header) - 1)}}}",
        *(r"\hline", *header, r"\hline", *body, r"\hline"),
        r"\end{tabular}\par\smallskip\raggedright",
        *(rf"{_text(note)}\par" for note in table.note.split("\n")),
        "}",
    ]
    path.write_text("\n".join(lines) + "\n", "utf-8")


def _text(text: str) -> str:
    """In braces, or a row that starts with [ or * would be an argument of the line break before it."""
    escaped = unicode_to_latex(" ".join(text.split()), unknown_char_policy="unihex", unknown_char_warning=False)
    apart = re.sub(r"(?<=[-!?`'])(?=[-`'])", "{}", escaped)  # or they form ligatures
    return "{" + apart.replace("|", r"\textbar{}") + "}"
