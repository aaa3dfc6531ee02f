"""coffea's executors, started and stopped cleanly."""

from __future__ import annotations

import io
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from typing import Any

from coffea import processor

from coffea_irc.errors import IRCError
from coffea_irc.running.pool import process_pool


@contextmanager
def executor(kind: str, workers: int, scheduler: str | None) -> Iterator[Any]:
    """No executor retries: our errors are deterministic, and Dask reruns a dead worker's chunks regardless."""
    with ExitStack() as stack:
        if kind == "iterative":
            yield processor.IterativeExecutor(retries=0, compression=None)
        elif kind == "futures":
            pool = stack.enter_context(process_pool(workers))
            stack.enter_context(redirect_stderr(io.StringIO()))  # it prints a traceback before it raises
            yield processor.FuturesExecutor(pool=pool, workers=workers, retries=0)
        else:
            yield processor.DaskExecutor(client=_client(stack, workers, scheduler), retries=0, treereduction=4)


def _client(stack: ExitStack, workers: int, scheduler: str | None) -> Any:
    import distributed

    if scheduler:
        try:
            return stack.enter_context(distributed.Client(scheduler, timeout=20))
        except (OSError, ValueError) as error:
            raise IRCError(f"no Dask scheduler answers at {scheduler} ({error}); check the address") from error
    cluster = distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
    return stack.enter_context(distributed.Client(stack.enter_context(cluster)))
