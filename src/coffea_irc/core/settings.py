"""The jet window and the image grid. Defaults are those of arXiv:1806.01263."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError

Range = tuple[float, float]
ANYTHING = (-math.inf, math.inf)


def checked_range(name: str, value: Any) -> Range:
    """``value`` as a pair of floats, low before high. An end that is None is open."""
    if np.shape(value) == (2,):
        low, high = (open_end if end is None else float(end) for end, open_end in zip(value, ANYTHING, strict=True))
        if low < high:
            return low, high
    raise IRCError(f"{name} must be (low, high) with low < high, not {value}")


def check_radius(radius: float | None) -> None:
    """A jet radius, if one is given."""
    if radius is not None and not 0 < radius < math.inf:
        raise IRCError(f"radius must be positive, not {radius}")


@dataclass(frozen=True, init=False)
class Cuts:
    """A window in jet pT and mass, in GeV, ends included. A quantity that is not named, or an end of None, is not cut.

    ``Cuts()``, with neither, is the paper's window: a pT of 800 to 900 and a mass of 130 to 210.
    """

    pt: Range | None
    mass: Range | None

    def __init__(self, pt: Any = ..., mass: Any = ...) -> None:
        if pt is ... and mass is ...:
            pt, mass = (800, 900), (130, 210)
        for name, window in (("pt", pt), ("mass", mass)):
            uncut = window is None or window is ...
            object.__setattr__(self, name, None if uncut else checked_range(f"the {name} window", window))

    def accepts(self, pt: Any, mass: Any) -> Any:
        """Whether each jet is inside the window."""
        return _within(pt, self.pt) & _within(mass, self.mass)


def _within(value: Any, window: Range | None) -> Any:
    low, high = window or ANYTHING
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


DEFAULT_RADIUS = 1.0  # the paper's: of the jets that we make, and of those whose source does not tell theirs
MATCH = 0.75  # the largest distance between a jet and its top, boson or parton, in radii
LOGIT_RANGE = (-10.0, 10.0)
PAPER_CUTS = Cuts()
NO_CUTS = Cuts(None, None)
PAPER_IMAGING = Imaging()
SMOOTH_IMAGING = Imaging(bilinear=True, softening=0.05)
