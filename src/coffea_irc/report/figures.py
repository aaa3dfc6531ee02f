"""Writing a measurement's figures."""

from __future__ import annotations

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib.style
import mplhep
from matplotlib.figure import Figure
from PIL import Image

from coffea_irc.measure.drawing import Sheet
from coffea_irc.measure.result import Result

STYLE: list[Any] = [
    mplhep.style.CMS,
    {
        "font.size": 15,
        "figure.constrained_layout.h_pad": 0.1,
        "figure.constrained_layout.w_pad": 0.1,
        "axes.linewidth": 1.1,
        "xtick.major.size": 7,
        "ytick.major.size": 7,
        "xtick.minor.size": 3.5,
        "ytick.minor.size": 3.5,
    },
]
DPI = 110


def draw(sheet: Sheet, subject: Result | Mapping[str, Result], stem: Path) -> list[bytes]:
    """Write ``stem.png`` and ``stem.pdf``. Returns each panel as a PNG of its own, for a page to rearrange."""
    columns = min(sheet.columns, len(sheet.panels))
    rows = len(sheet.panels) // columns
    with matplotlib.style.context(STYLE):
        figure = Figure((columns * sheet.size[0], rows * sheet.size[1]), DPI, layout="constrained")
        for panel, part in zip(sheet.panels, figure.subfigures(rows, columns, squeeze=False).flat, strict=True):
            panel(subject, ax=part.subplots())
        figure.savefig(stem.with_suffix(".png"), dpi=DPI, bbox_inches=None)
        figure.set_layout_engine("none")  # it is laid out already
        figure.savefig(stem.with_suffix(".pdf"), bbox_inches=None)
    panels = []
    with Image.open(stem.with_suffix(".png")) as image:
        width, height = image.width // columns, image.height // rows
        for row, column in (divmod(i, columns) for i in range(len(sheet.panels))):
            buffer = io.BytesIO()
            image.crop((column * width, row * height, (column + 1) * width, (row + 1) * height)).save(buffer, "png")
            panels.append(buffer.getvalue())
    return panels
