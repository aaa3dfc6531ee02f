"""The two limits: their emissions, and the scales at which these are tried."""

from __future__ import annotations

from dataclasses import dataclass

from coffea_irc.radiation.vanishing import Halving, SoftCloud, Vanishing


@dataclass(frozen=True, slots=True)
class Depth:
    """A scale at which the change is tested.

    Attributes:
        above: The larger scale that tells whether the change still shrinks; None at the limit itself.
        fragile: Whether it is so small that a sound tagger may fail on it, which is then held against nobody.
    """

    scale: float
    above: float | None
    fragile: bool = False


@dataclass(frozen=True, slots=True)
class Limit:
    """One limit.

    Attributes:
        ladder: The scales of the curve.
        depths: A quarter of the jets start at the first, where float16 or a small cut-off does not yet hide the
            emission, and the rest at the second. A jet goes on down while its change shrinks.
    """

    name: str
    emission: type[Vanishing]
    ladder: tuple[float, ...]
    depths: tuple[Depth, ...]


SOFT = Limit(
    "soft",
    SoftCloud,
    ladder=(0.3, 1e-3, 1e-4, 1e-9, 1e-11, 1e-14),
    depths=(Depth(1e-6, 1e-4), Depth(1e-14, 1e-11), Depth(1e-60, 1e-57, fragile=True)),
)
COLLINEAR = Limit(
    "collinear", Halving, ladder=(1e-2, 2e-3, 3e-4, 1e-4, 0.0), depths=(Depth(1e-6, 1e-4), Depth(0.0, None))
)
LIMITS = {limit.name: limit for limit in (SOFT, COLLINEAR)}
LARGE, WIDE = SoftCloud(SOFT.ladder[0]), Halving(0.3)  # these show whether a score can move at all
