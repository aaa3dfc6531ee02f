"""Local worker processes that share the cores, and end when we do."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import loky
import psutil

from coffea_irc.taggers.engines.devices import cores

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def process_pool(workers: int) -> Iterator[Any]:
    """A ``concurrent.futures`` executor. loky's, because a fork after TensorFlow has started hangs."""
    share = str(max(cores() // workers, 1))
    threads = {name: os.environ.get(name, share) for name in THREAD_VARIABLES}
    pool = loky.ProcessPoolExecutor(workers, env=threads, initializer=_follow, initargs=(os.getpid(),))
    try:
        yield pool
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive one that is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while psutil.Process().ppid() == parent:
            threading.Event().wait(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
