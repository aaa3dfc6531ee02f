"""Local worker processes that share the cores and the GPUs, and end when we do."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import loky

from coffea_irc.core import machine

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def process_pool(workers: int) -> Iterator[Any]:
    """A ``concurrent.futures`` executor. loky's, because a fork after TensorFlow has started hangs."""
    share = str(max(machine.cores() // workers, 1))
    threads = {name: os.environ.get(name, share) for name in THREAD_VARIABLES}
    with tempfile.TemporaryDirectory() as tickets:
        pool = loky.ProcessPoolExecutor(
            workers, env=threads, initializer=_start, initargs=(os.getpid(), machine.gpus(), Path(tickets))
        )
        try:
            yield pool
        finally:
            pool.shutdown(kill_workers=True)


def _start(parent: int, gpus: list[str], tickets: Path) -> None:
    """Take the next GPU in turn, leave Ctrl-C to the parent, and do not outlive one that is killed."""
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[_draw(tickets) % len(gpus)]
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _draw(tickets: Path) -> int:
    """A number that no other worker has."""
    for number in count():
        with suppress(FileExistsError):
            (tickets / str(number)).touch(exist_ok=False)
            break
    return number
