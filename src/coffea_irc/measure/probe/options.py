"""``coffea-irc probe``."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from coffea_irc.measure.arguments import Add, Command, add_classes, add_emissions, add_stored

FAILED = 3


def add_fail_on(add: Add) -> None:
    """For a command that reaches a verdict."""
    add("--fail-on", choices=["unsafe", "inconclusive"], help="exit with status 3 on this verdict or a worse one")


def _options(add: Add) -> None:
    add_fail_on(add)
    add("--verdict-only", action="store_true", help="no curves or sensitivities, and stop at the first clear fault")
    add("--working-points", nargs="+", type=float, metavar="Y", help="thresholds on the score or logit (default: 0.5)")
    add_emissions(add)
    add_classes(add)
    add_stored(add)


def status(options: Namespace, results: Sequence[Any]) -> int:
    """What ``--fail-on`` makes of the probes among these results."""
    failing = {"unsafe", options.fail_on} if options.fail_on else set()
    verdicts = {r.limit(name)["verdict"] for r in results if r.kind == "probe" for name in ("soft", "collinear")}
    return FAILED if verdicts & failing else 0


COMMAND = Command(
    "a safe, unsafe or inconclusive verdict",
    "jets.parquet --tagger my_module:score --fail-on unsafe",
    "coffea_irc.measure.probe.settings:Probe",
    _options,
    bundled=lambda _: "particles.parquet",
    without_files="the bundled top and QCD jets",
    status=status,
)
