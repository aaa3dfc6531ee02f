"""Engines, built once in each process. Taggers travel with every chunk, and carry only their models' bytes."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, TypeVar

KEPT = 8
T = TypeVar("T")
_engines: OrderedDict[Any, Any] = OrderedDict()
_building = threading.RLock()


def per_process(key: Any, build: Callable[[], T]) -> T:
    """The engine of this key, which is built if it is not among the last few used."""
    with _building:
        engine = _engines[key] = _engines.pop(key) if key in _engines else build()
        while len(_engines) > KEPT:
            _engines.popitem(last=False)
    return engine
