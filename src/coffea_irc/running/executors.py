"""Chunks handed to coffea's executors, which are started and stopped cleanly.

None retries: our errors are deterministic, and Dask reruns a dead worker's chunks regardless.
"""

from __future__ import annotations

import logging
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any
from uuid import uuid4

from coffea import processor
from coffea.util import rich_bar

from coffea_irc.core import machine
from coffea_irc.core.errors import IRCError
from coffea_irc.running.pool import process_pool

Output = dict[Any, Any]
Job = Callable[[Any], Output]
Execute = Callable[[Job, Sequence[Any]], Output]
DIED = (
    "a worker process died; if it ran out of memory, use fewer --workers or a smaller --chunksize; "
    "--checkpoint keeps what is done"
)
# For our own cluster, which has no dashboard and no memory limit for these to serve. They cost a tenth of the speed.
LEAN = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.interval": "1s",
}


@contextmanager
def executor(kind: str, workers: int, scheduler: str | None) -> Iterator[Execute]:
    """A function that runs a job on chunks and adds up the outputs."""
    with ExitStack() as stack:
        if kind == "iterative":
            yield here
        elif kind == "futures":
            yield partial(_in_pool, stack.enter_context(process_pool(workers)))
        else:
            yield partial(_on_dask, _client(stack, workers, scheduler))


def here(job: Job, chunks: Sequence[Any]) -> Output:
    """In this process."""
    return processor.IterativeExecutor(unit="chunk", retries=0)(chunks, job, {})[0]


def _in_pool(pool: Any, job: Job, chunks: Sequence[Any]) -> Output:
    """Outputs are added here in the chunks' order, and each is let go once it is added."""
    try:
        running = deque(pool.submit(job, chunk) for chunk in chunks)
        return here(lambda _: running.popleft().result(), chunks)
    except BrokenExecutor as error:
        raise IRCError(DIED) from error


def _on_dask(client: Any, job: Job, chunks: Sequence[Any]) -> Output:
    from distributed import KilledWorker

    # coffea's own bar would count the additions too, and print a traceback before our one line.
    backend = processor.DaskExecutor(client=client, status=False, retries=0, treereduction=4, heavy_input=job)
    topic = uuid4().hex
    with rich_bar() as progress:
        bar = progress.add_task("Processing", total=len(chunks), unit="chunk")
        client.subscribe_topic(topic, lambda _: progress.advance(bar))
        try:
            output = backend(chunks, partial(_announced, topic), {})[0]
        except RuntimeError as error:
            if isinstance(error.__context__, KilledWorker):
                raise IRCError(DIED) from error
            raise
        progress.update(bar, completed=len(chunks))
    return output


def _announced(topic: str, item: tuple[Any, Job]) -> Output:
    from distributed import get_worker

    output = item[1](item[0])
    get_worker().log_event(topic, "done")
    return output


def _client(stack: ExitStack, workers: int, scheduler: str | None) -> Any:
    import dask
    import distributed

    if scheduler:
        try:
            return stack.enter_context(distributed.Client(scheduler, timeout=20))
        except (OSError, ValueError) as error:
            raise IRCError(f"no Dask scheduler answers at {scheduler} ({error}); check the address") from error
    stack.enter_context(dask.config.set(LEAN))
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
    client.run(_set_up, machine.gpus())
    return client


def _set_up(gpus: list[str], dask_worker: Any) -> None:
    logging.disable(logging.ERROR)  # a failed chunk is reported once, by us
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus[int(dask_worker.name) % len(gpus)]
