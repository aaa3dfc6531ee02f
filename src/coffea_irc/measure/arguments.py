"""What a measurement tells the command line. Nothing here may import a scientific library."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Add = Callable[..., Any]  # argparse's add_argument


def positive(text: str) -> int:
    """A whole number above zero."""
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


COUNT: dict[str, Any] = {"type": positive, "metavar": "N"}


@dataclass(frozen=True, slots=True)
class Command:
    """An option whose name is that of a setting goes to it, and one that is left out keeps the library's default.

    Attributes:
        settings: The class of the settings, as ``module:name``.
        add_options: Adds those that only this measurement has.
        more_settings: Those that no single option gives.
        bundled: The file of the package's data to use if none is named; ``without_files`` says so in the help.
        window: The default pT and mass, in the help.
        columns: The branches to read as a sample's extras.
        takes_stored_scores: Whether ``--stored`` without ``--tagger`` stands for the tagger.
        check: Refuses options that do not suit the datasets of these names, before the run.
        finish: From each dataset's results to what is reported.
        status: The exit status, from the options and the results.
        parts: The kinds of result, for a command that joins several in a scorecard.
    """

    purpose: str
    example: str
    settings: str
    add_options: Callable[[Add], None]
    more_settings: Callable[[Namespace], dict[str, Any]] = lambda _: {}
    bundled: Callable[[Namespace], str] | None = None
    without_files: str = ""
    window: tuple[str, str] = ("none", "none")
    columns: Callable[[Namespace], dict[str, str]] = lambda _: {}
    takes_stored_scores: bool = False
    check: Callable[[Namespace, list[str]], None] = lambda *_: None
    finish: Callable[[Namespace, Any], Any] = lambda _, results: results
    status: Callable[[Namespace, Sequence[Any]], int] = lambda *_: 0
    parts: tuple[str, ...] = ()


def add_classes(add: Add) -> None:
    """For a measurement that tells signal from background."""
    add("--signal-jets", nargs="+", metavar="CLASS", help="among jets of many classes (default: those of --signal)")
    add("--background-jets", nargs="+", metavar="CLASS", help="default: those of --background, or all others")


def add_stored(add: Add) -> None:
    """For a measurement that scores the jets as they are."""
    add("--stored", metavar="BRANCH", help="compare our scores with those in this branch, and stop if they differ")


def add_intrinsic(add: Add) -> None:
    """For a measurement that changes momenta."""
    add("--intrinsic", nargs="+", metavar="FIELD", help="particle fields that an emission must leave as they are")


def add_emissions(add: Add) -> None:
    """For a measurement that adds radiation."""
    add("--soft-pt", nargs="+", type=float, metavar="GEV", help="physical soft emissions (default: 1)")
    add("--angles", nargs="+", type=float, metavar="THETA", help="physical splittings (default: 0.01 0.05)")
    add("--fields", choices=["sampled", "inherit", "neutral"], help="new particles' charge and PID (default: sampled)")
    add_intrinsic(add)
    add("--seed", type=int, metavar="N", help="default: 0")


def add_threshold(add: Add) -> None:
    """For a measurement with one working point."""
    add("--threshold", type=float, metavar="Y", help="a jet is tagged above this score (default: 0.55)")
