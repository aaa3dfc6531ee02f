"""coffea's executors, started and stopped cleanly."""

from __future__ import annotations

import io
import logging
import signal
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager, redirect_stderr
from functools import partial
from typing import Any

from coffea import processor
from coffea.util import rich_bar

from coffea_irc.core.errors import IRCError
from coffea_irc.running.pool import process_pool


@contextmanager
def executor(kind: str, workers: int, scheduler: str | None) -> Iterator[Any]:
    """No executor retries: our errors are deterministic, and Dask reruns a dead worker's chunks regardless."""
    with _deaths_explained(), ExitStack() as stack:
        if kind == "iterative":
            yield processor.IterativeExecutor(retries=0, compression=None)
        elif kind == "futures":
            pool = stack.enter_context(process_pool(workers))
            stack.enter_context(redirect_stderr(io.StringIO()))  # it prints a traceback before it raises
            yield processor.FuturesExecutor(pool=pool, workers=workers, retries=0)
        else:
            client = _client(stack, workers, scheduler)
            client.map = partial(_tracked, client.map, stack.enter_context(rich_bar()))
            # coffea's own bar would print a traceback.
            yield processor.DaskExecutor(client=client, status=False, retries=0, treereduction=4)


@contextmanager
def _deaths_explained() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, BrokenExecutor) and "KilledWorker" not in str(error):
            raise
        advice = (
            "if it ran out of memory, use fewer --workers or a smaller --chunksize; --checkpoint keeps what is done"
        )
        raise IRCError(f"a worker process died; {advice}") from error


def _tracked(submit: Any, progress: Any, function: Any, items: Any, **options: Any) -> Any:
    futures = submit(function, items, **options)
    if isinstance(items[0], tuple):  # chunks; the sums that follow come as lists
        bar = progress.add_task("Processing", total=len(futures), unit="chunk")
        for future in futures:
            future.add_done_callback(lambda done: progress.advance(bar, done.status == "finished"))
    return futures


def _client(stack: ExitStack, workers: int, scheduler: str | None) -> Any:
    import distributed

    if scheduler:
        try:
            return stack.enter_context(distributed.Client(scheduler, timeout=20))
        except (OSError, ValueError) as error:
            raise IRCError(f"no Dask scheduler answers at {scheduler} ({error}); check the address") from error
    # Workers inherit this, and so leave Ctrl-C to us, who close the cluster in good order.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=None,
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
    finally:
        signal.signal(signal.SIGINT, handler)
    client = stack.enter_context(distributed.Client(cluster))
    client.run(logging.disable, logging.ERROR)  # a failed chunk is reported once, by us
    return client
