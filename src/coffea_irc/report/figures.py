"""Writing a measurement's figures."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib.style
import mplhep
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from coffea_irc.measure.captions import Caption
from coffea_irc.measure.drawing import Sheet, literal
from coffea_irc.measure.result import Result

STYLE: list[Any] = [
    mplhep.style.CMS,
    {
        "font.size": 15,
        "figure.autolayout": False,
        "figure.constrained_layout.use": False,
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


@dataclass(frozen=True, slots=True)
class Pictures:
    """Each panel as a PNG of its own, for a page to rearrange; and why any others were left out."""

    panels: list[bytes]
    reasons: list[str]


def draw(sheet: Sheet, subject: Result | Mapping[str, Result], stem: Path, caption: Caption | None = None) -> Pictures:
    """Write ``stem.png`` and ``stem.pdf``, unless no panel has anything to show."""
    panels = list(sheet.panels(subject) if callable(sheet.panels) else sheet.panels)
    width, height = sheet.size(subject) if callable(sheet.size) else sheet.size
    reasons: list[str] = []
    with matplotlib.style.context(STYLE):
        while panels:
            columns = min(sheet.columns, len(panels))
            rows = math.ceil(len(panels) / columns)
            figure, body, top = _under_caption(columns * width, rows * height, subject, caption or Caption())
            parts = body.subfigures(rows, columns, squeeze=False).flat
            drawn = [panel(subject, ax=part.subplots()) for panel, part in zip(panels, parts, strict=False)]
            if all(ax.axison for ax in drawn):
                # Laid out once, here: with an engine, every savefig would first draw the figure for nothing.
                ConstrainedLayoutEngine().execute(figure)
                figure.set_layout_engine(None)
                figure.savefig(stem.with_suffix(".png"), dpi=DPI, bbox_inches=None, pil_kwargs={"compress_level": 3})
                figure.savefig(stem.with_suffix(".pdf"), bbox_inches=None)
                return Pictures(_cropped(stem.with_suffix(".png"), top, rows, columns)[: len(panels)], reasons)
            reasons += dict.fromkeys(ax.texts[-1].get_text() for ax in drawn if not ax.axison)
            panels = [panel for panel, ax in zip(panels, drawn, strict=True) if ax.axison]
    return Pictures([], reasons)


def _under_caption(width: float, height: float, subject: Any, caption: Caption) -> tuple[Figure, Any, float]:
    """A figure with the caption at its top; the part below that, of this size in inches; and where that starts."""
    lines = caption.lines(subject, int(12 * width))
    top = 0.18 + 0.2 * len(lines) + 0.35 * bool(caption.experiment)
    figure = Figure((width, height + top), DPI, layout="constrained")
    head, body = figure.subfigures(2, 1, squeeze=False, height_ratios=(top, height), hspace=0).flat
    text = head.text(0.15 / width, 0.06 / top, literal("\n".join(lines)), fontsize=11, va="bottom")
    caption.label(head, text)
    return figure, body, top


def _cropped(path: Path, top: float, rows: int, columns: int) -> list[bytes]:
    panels = []
    with Image.open(path) as image:
        width, height = image.width / columns, (image.height - top * DPI) / rows
        for row, column in product(range(rows), range(columns)):
            left, upper, buffer = column * width, top * DPI + row * height, io.BytesIO()
            image.crop((left, upper, left + width, upper + height)).save(buffer, "png", compress_level=3)
            panels.append(buffer.getvalue())
    return panels
