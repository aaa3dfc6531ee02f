"""``coffea-irc shift``."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.measure.arguments import Add, Command, add_classes, add_emissions

KINEMATICS = ("pt", "eta", "mass")


def _options(add: Add) -> None:
    add("--stored", metavar="BRANCH", help="use the scores in this branch; beside --tagger, check that against them")
    add(
        "--by",
        dest="axes",
        action="append",
        nargs="+",
        metavar=("NAME", "EDGE"),
        help="bin by pt, eta, mass or a branch, which without edges is a category; repeatable",
    )
    add("--working-points", nargs="+", type=float, metavar="Y", help="thresholds on the score")
    add("--efficiencies", nargs="+", type=float, metavar="E", help="targets in their place (default: 0.5)")
    add("--nominal-only", action="store_true", help="leave out the file's parton-shower weights")
    add_emissions(add)
    add_classes(add)


def _settings(options: Namespace) -> dict[str, Any]:
    from coffea_irc.measure.radiating import ANGLES, SOFT_PT
    from coffea_irc.radiation.single import Soft, Split

    bins: dict[str, list[float]] = {}
    for name, *edges in options.axes or ():
        try:
            bins |= {name: [*map(float, edges)]} if edges or name in KINEMATICS else {}
        except ValueError:
            raise IRCError(
                f"--by {name} takes numbers as edges, not {' '.join(edges)}; repeat --by for another"
            ) from None
    if not (options.soft_pt or options.angles):
        return {"bins": bins}
    return {"bins": bins, "emissions": [*map(Soft, options.soft_pt or SOFT_PT), *map(Split, options.angles or ANGLES)]}


def _columns(options: Namespace) -> dict[str, str]:
    from coffea_irc.core.sample import BY

    return {BY + name: name for name, *_ in options.axes or () if name not in KINEMATICS}


COMMAND = Command(
    "how far the efficiency moves, in each bin, under each variation",
    "nano.root --stored particleNetWithMass_TvsQCD --pt 400 3000 --by pt 400 600 3000 --working-points 0.9",
    "coffea_irc.measure.shift.settings:Shift",
    _options,
    _settings,
    bundled=lambda _: "particles.parquet",
    without_files="the bundled top and QCD jets",
    columns=_columns,
    takes_stored_scores=True,
)
