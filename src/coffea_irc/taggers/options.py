"""Which options a loader takes, so that the command line can give each tagger its own."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def accepted(loader: Callable[..., Any]) -> set[str]:
    """Its keyword-only parameters, and those that it hands on."""
    own = {p.name for p in inspect.signature(loader).parameters.values() if p.kind is p.KEYWORD_ONLY}
    return own | getattr(getattr(loader, "func", loader), "handed_on", set())


def options_of(*others: Callable[..., Any]) -> Callable[[F], F]:
    """Marks a loader that hands its ``**options`` on to one of these."""

    def mark(loader: F) -> F:
        loader.handed_on = set().union(*map(accepted, others))  # type: ignore[attr-defined]
        return loader

    return mark
