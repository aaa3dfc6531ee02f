"""``coffea-irc audit``."""

from __future__ import annotations

from coffea_irc.measure.arguments import COUNT, Add, Command, add_classes, add_emissions, add_stored
from coffea_irc.measure.probe.options import add_fail_on, status

PARTS = ("tag", "probe", "shift")


def _options(add: Add) -> None:
    add("--efficiency", type=float, choices=[0.3, 0.5, 0.7], help="of the signal, at the working point (default: 0.5)")
    add("--verdict-jets", **COUNT, help="random jets for a verdict; more if that leaves it open (default: 2000)")
    add_fail_on(add)
    add_emissions(add)
    add_classes(add)
    add_stored(add)


COMMAND = Command(
    "one scorecard for several taggers: performance, verdicts and how much they matter",
    "top/ qcd/ --tagger cnn --tagger tau32 --tagger my_module:model",
    "coffea_irc.scorecard.audit:Audit",
    _options,
    bundled=lambda _: "particles.parquet",
    without_files="the bundled top and QCD jets",
    status=status,
    parts=PARTS,
)
