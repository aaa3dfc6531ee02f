"""The page of a report, and the figures as it shows them."""

from __future__ import annotations

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from coffea_irc.measure.captions import Caption
from coffea_irc.measure.drawing import Sheet
from coffea_irc.report import figures

NAME = "report.html"


def drawn(sheets: Mapping[str, Sheet], subject: Any, folder: Path, caption: Caption) -> list[dict[str, Any]]:
    """Write the figures that apply to a result, or to a mapping of several."""
    found, results = [], subject.values() if isinstance(subject, Mapping) else [subject]
    for stem, sheet in sheets.items():
        if all(map(sheet.applies, results)):
            pictures = figures.draw(sheet, subject, folder / stem, caption)
            panels = [base64.b64encode(panel).decode() for panel in pictures.panels]
            said = [
                sheet.caption,
                *(f"{line}." for line in filter(None, [caption.experiment, *caption.lines(subject)])),
            ]
            words = " ".join(said * bool(panels) + [f"{reason}." for reason in pictures.reasons])
            found += [{"caption": words, "panels": panels, "small": sheet.columns > 3}] * bool(words)
    return found


def write(folder: Path, **content: Any) -> None:
    """From what ``page.html`` names."""
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    (folder / NAME).write_text(template.render(**content), "utf-8")
