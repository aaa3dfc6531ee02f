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
    add("--no-showers", dest="showers", action="store_false", help="leave out our own estimate of the shower's effect")
    add(
        "--nominal", metavar="DATASET", help="of a fileset: compare its other datasets with this one, at its thresholds"
    )
    add("--reweight", metavar="NAME", help="first give them its spectrum in this quantity of --by, such as pt")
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


def _check(options: Namespace, datasets: list[str]) -> None:
    if options.nominal and (options.nominal not in datasets or len(datasets) < 2):
        raise IRCError(f"--nominal must name one of several datasets of a fileset; there are {', '.join(datasets)}")
    if options.reweight and not (
        options.nominal and any(x[0] == options.reweight and x[1:] for x in options.axes or ())
    ):
        raise IRCError(f"--reweight needs --nominal, and bins: --by {options.reweight} EDGES")


def _finish(options: Namespace, results: dict[str, list[Any]]) -> dict[str, list[Any]]:
    from coffea_irc.measure.shift.compare import compare

    if not options.nominal:
        return results
    others = {name: found for name, found in results.items() if name != options.nominal}
    return {
        options.nominal: [
            compare(nominal, {name: found[i] for name, found in others.items()}, reweight=options.reweight)
            for i, nominal in enumerate(results[options.nominal])
        ]
    }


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
    check=_check,
    finish=_finish,
)
