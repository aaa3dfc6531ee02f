"""The measurements. Each is a folder here with the modules that ``part`` names."""

from __future__ import annotations

import importlib
from typing import Any, Literal

KINDS = ("study", "probe", "tag", "shift")


def part(kind: str, name: Literal["options", "result", "words", "figures"]) -> Any:
    """One module of a measurement; CONTRIBUTING.md says what each provides."""
    return importlib.import_module(f"coffea_irc.measure.{kind}.{name}")
