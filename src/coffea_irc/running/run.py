"""Measurements over datasets of files."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from coffea.processor import accumulate

from coffea_irc.core import machine
from coffea_irc.core.errors import FileError, IRCError
from coffea_irc.formats.request import Request, Source
from coffea_irc.measure.measurement import Measurement, Programme, Task, Tasks
from coffea_irc.measure.result import Result
from coffea_irc.running.executors import Execute, executor
from coffea_irc.running.job import SKIPPED, Job, Output
from coffea_irc.running.plan import Chunk, Planner
from coffea_irc.taggers.base import Tagger

FEW_CHUNKS = 4  # up to here, starting workers costs more than they save
UNREAD = "rows_not_read"


@dataclass(frozen=True, slots=True)
class Running:
    """How to run. None of it changes the result, except ``max_jets``, which is per dataset, and skipped files."""

    executor: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    chunksize: int | None = None
    max_jets: int | None = None
    checkpoint: Path | None = None
    skip_bad_files: bool = False
    scratch: Path | None = None


@dataclass(frozen=True, slots=True)
class Planned:
    """The chunks of all datasets, and for each dataset the notes on files that cannot be read."""

    chunks: list[Chunk]
    skipped: dict[str, set[str]]


def run(
    programme: Programme,
    taggers: Sequence[Tagger],
    datasets: Mapping[str, Sequence[Source]],
    request: Request,
    how: Running,
) -> dict[str, list[Result]]:
    """Each dataset's results; of one measurement, one per tagger. ``request`` has what the user said of the files."""
    with tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=how.scratch) as scratch:
        planned = _plan(programme.widest, taggers, datasets, request, how, Path(scratch).resolve())
        workers = how.workers or min(machine.cores(), max(len(planned.chunks), 1), 8)
        in_parallel = workers > 1 and (how.workers or len(planned.chunks) > FEW_CHUNKS)
        kind = how.executor or ("dask" if how.scheduler else "futures" if in_parallel else "iterative")
        with executor(kind, workers, how.scheduler) as execute:
            return programme.conduct(partial(_pass_over, planned, execute, how), taggers, list(datasets))


def _plan(
    measurement: Measurement,
    taggers: Sequence[Tagger],
    datasets: Mapping[str, Sequence[Source]],
    request: Request,
    how: Running,
    scratch: Path,
) -> Planned:
    each = [measurement.columns(tagger) for tagger in taggers]
    columns = None if None in each else sorted({name for names in each for name in names or ()})
    request = replace(measurement.request(request, *taggers), columns=columns)
    planned = Planned([], {name: set() for name in datasets})
    for name, sources in datasets.items():
        planner = Planner(name, request, how.chunksize or measurement.block, scratch, how.max_jets)
        for source in sources:
            try:
                planned.chunks.extend(planner.chunks(source))
            except FileError as error:
                if not how.skip_bad_files:
                    raise
                planned.skipped[name].add(str(error))
    return planned


def _pass_over(planned: Planned, execute: Execute, how: Running, tasks: Tasks) -> dict[str, list[Result]]:
    """All chunks at once; or, where a task can stop early, in growing waves, until all have."""
    output: Output = {(name, SKIPPED): set(planned.skipped[name]) for name in tasks}
    unread: Counter[tuple[str, int]] = Counter()
    going = {(name, i): task for name, listed in tasks.items() for i, task in enumerate(listed)}
    chunks = planned.chunks
    size = 1 if any(task.measurement.stops_early for task in going.values()) else len(chunks)
    while chunks := [chunk for chunk in chunks if any(name == chunk.dataset for name, _ in going)]:
        job = Job(dict(going), how.checkpoint and how.checkpoint.resolve(), how.skip_bad_files)
        output = accumulate([execute(job, chunks[:size])], output)
        chunks, size = chunks[size:], 4 * size
        for key, task in job.tasks.items():
            if key in output and task.measurement.settled(output[key].tables):
                unread[key] = sum(len(chunk.rows) for chunk in chunks if chunk.dataset == key[0])
                del going[key]
    return {
        name: [_finished(name, i, task, output, unread[name, i]) for i, task in enumerate(listed)]
        for name, listed in tasks.items()
    }


def _finished(name: str, number: int, task: Task, output: Output, unread: int) -> Result:
    notes = sorted(output[name, SKIPPED])
    if (name, number) not in output:
        raise IRCError(f"no file of the dataset {name!r} could be read: {notes[0]}")
    result = output[name, number]
    if not result.cutflow["selected"]:
        steps = ", ".join(f"{step} {count}" for step, count in result.cutflow.items())
        raise IRCError(f"no jet of the dataset {name!r} is selected. Cutflow: {steps}. {task.measurement.advice}")
    cutflow = result.cutflow | ({UNREAD: unread} if unread else {})
    return replace(result, cutflow=cutflow, provenance=result.provenance | {SKIPPED: notes})
