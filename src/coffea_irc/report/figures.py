"""Which figures each kind of result gets, and writing them."""

from __future__ import annotations

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.style
import mplhep
from matplotlib.figure import Figure
from PIL import Image

from coffea_irc import plot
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


@dataclass(frozen=True, slots=True)
class Sheet:
    """Panels of equal size, each a function of the result and ``ax=``."""

    caption: str
    panels: Sequence[Callable[..., Any]]
    size: tuple[float, float] = (6.0, 4.8)
    columns: int = 3


def _change(variable: str, caption: str, same_pixel: bool = True) -> Sheet:
    return Sheet(
        caption, [partial(draw, variable=variable, same_pixel=same_pixel) for draw in (plot.density, plot.width)]
    )


def _affected(result: Result, rank: int, ax: Any) -> None:
    plot.affected_jet(result, rank, ax=ax) if rank < len(result.tables["affected"]["key"]) else ax.set_axis_off()


CONVERGENCE = Sheet(
    "The change as the emission vanishes. A safe score keeps falling; an unsafe one levels off.",
    [partial(plot.convergence, limit=limit) for limit in ("soft", "collinear")],
)
SHEETS = {
    "study": {
        "figure4-scores": Sheet(
            "Figure 4. Scores of the jets with their gluon, and with it merged.",
            [partial(plot.scores, log=False), plot.scores],
        ),
        "figure5-pt_rel": _change(
            "pt_rel",
            "Figure 5. The change against the gluon's momentum transverse to its quark, which vanishes in both limits. "
            "90% of the jets lie below each dot; the curves are cubic fits.",
        ),
        "figure6-delta_r": _change(
            "delta_r", "Figure 6. The collinear limit: the change against the angle between gluon and quark."
        ),
        "figure7-pl_ratio": _change(
            "pl_ratio", "Figure 7. The soft limit: the change against the gluon's momentum along its quark."
        ),
        "figure8-limits": Sheet(
            "Figure 8. The fits extrapolated to zero, where a safe tagger has no change.",
            [partial(plot.limits, variable=v) for v in ("pt_rel", "delta_r", "pl_ratio")],
            (5.0, 4.4),
        ),
        "figure9-different-pixels": _change(
            "delta_r", "Figure 9. As Figure 6, without the pairs in which gluon and quark share a pixel.", False
        ),
    },
    "probe": {
        "convergence": CONVERGENCE,
        "sensitivity": Sheet(
            "Emissions of physical size: how far a jet's rank moves, and where in the Lund plane "
            "an added particle matters.",
            [plot.rank_shifts, plot.lund],
        ),
        "affected-jets": Sheet(
            "The most affected jets: discs before the emission, rings after it, new particles in red.",
            [partial(_affected, rank=i) for i in range(10)],
            (2.9, 2.9),
            5,
        ),
    },
    "tag": {
        "figure3-performance": Sheet(
            "Figure 3. Mistag rate against efficiency, and the scores of each class.", [plot.roc, plot.scores]
        )
    },
}
COMPARISONS = {
    "study": {},
    "probe": {
        "convergence": CONVERGENCE,
        "sensitivity": Sheet(
            "How far a jet's rank moves under emissions of physical size.", [plot.rank_shifts], (8.0, 4.8)
        ),
    },
    "tag": {"figure3-performance": Sheet("Figure 3. Mistag rate against efficiency.", [plot.roc], (7.0, 5.4))},
}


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
