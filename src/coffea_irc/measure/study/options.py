"""``coffea-irc study``."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from coffea_irc.measure.arguments import COUNT, Add, Command, add_intrinsic, add_threshold

VARIABLES = ("pt_rel", "delta_r", "pl_ratio")


def _options(add: Add) -> None:
    add("--subjets", action="store_true", help="for jets with no gluon label: merge the closest of four kT subjets")
    add_threshold(add)
    add("--score-bins", **COUNT, help="default: 10")
    for variable in VARIABLES:
        add(f"--{variable.replace('_', '-')}-bins", nargs="+", type=float, metavar="EDGE", help="bin edges")
    add_intrinsic(add)


def _bins(options: Namespace) -> dict[str, Any]:
    return {"bins": {name: edges for name in VARIABLES if (edges := getattr(options, f"{name}_bins"))}}


COMMAND = Command(
    "the merged/unmerged test of arXiv:1806.01263",
    "events.lhe.gz --tagger cnn --out irc-study",
    "coffea_irc.measure.study.settings:Study",
    _options,
    more_settings=_bins,
    bundled=lambda options: "particles.parquet" if options.subjets else "partons.parquet",
    without_files="the bundled MadGraph jets",
    window=("800 900", "130 210"),
)
