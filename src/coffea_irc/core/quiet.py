"""Keeping libraries' banners off the terminal."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_one_at_a_time = threading.RLock()  # or a second thread would save, and later restore, the muted descriptor


@contextmanager
def silenced(descriptor: int) -> Iterator[None]:
    """Discard what compiled code writes straight to standard output (1) or error (2)."""
    with _one_at_a_time, open(os.devnull, "w") as sink:  # noqa: PTH123
        sys.stdout.flush()
        saved = os.dup(descriptor)
        os.dup2(sink.fileno(), descriptor)
        try:
            yield
        finally:
            os.dup2(saved, descriptor)
            os.close(saved)
