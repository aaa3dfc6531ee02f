"""The jet window and the image grid. Defaults are those of arXiv:1806.01263."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from coffea_irc.core.errors import IRCError

Range = tuple[float, float]


def checked_range(name: str, value: Any) -> Range:
    """``value`` as a pair of floats, low before high."""
    if len(value) != 2 or not value[0] < value[1]:
        raise IRCError(f"{name} must be (low, high) with low < high, not {value}")
    return float(value[0]), float(value[1])


@dataclass(frozen=True, slots=True)
class Cuts:
    """A window in jet pT and mass, in GeV, ends included. ``None`` leaves a quantity uncut."""

    pt: Range | None = (800.0, 900.0)
    mass: Range | None = (130.0, 210.0)

    def __post_init__(self) -> None:
        for name in ("pt", "mass"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checked_range(f"the {name} window", getattr(self, name)))

    def accepts(self, pt: Any, mass: Any) -> Any:
        """Whether each jet is inside the window."""
        return within(pt, self.pt) & within(mass, self.mass)


def within(value: Any, window: Range | None) -> Any:
    """Whether each value is inside ``window``."""
    low, high = window or (-math.inf, math.inf)
    return (value >= low) & (value <= high)


@dataclass(frozen=True, slots=True)
class Imaging:
    """How a jet becomes a picture.

    Attributes:
        pixels: Cells along each side.
        pitch: Width of a cell in eta and phi.
        bilinear: Share each particle among its four nearest cells, so that the image is continuous in its position.
        softening: Distance from the centre within which a particle's pull on the rotation fades to nothing.
            At 0, the paper's choice, a hard particle near the centre can swing the whole image.
    """

    pixels: int = 30
    pitch: float = 0.1
    bilinear: bool = False
    softening: float = 0.0

    def __post_init__(self) -> None:
        if not (1 <= self.pixels <= 1024 and self.pitch > 0 and self.softening >= 0):
            raise IRCError(f"an image needs 1 to 1024 pixels, a positive pitch and no negative softening, not {self}")


LOGIT_RANGE = (-10.0, 10.0)
PAPER_CUTS = Cuts()
NO_CUTS = Cuts(None, None)
PAPER_IMAGING = Imaging()
SMOOTH_IMAGING = Imaging(bilinear=True, softening=0.05)
