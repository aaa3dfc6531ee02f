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
from coffea_irc.core.errors import IRCError
from coffea_irc.formats.request import Request, Source
from coffea_irc.measure.measurement import Measurement, Programme, Task, Tasks
from coffea_irc.measure.result import Result
from coffea_irc.running.executors import Execute, executor, here
from coffea_irc.running.job import SKIPPED, Job, Output
from coffea_irc.running.plan import File, Planner
from coffea_irc.taggers.base import Tagger

FEW_CHUNKS = 4  # up to here, starting workers costs more than they save
FEW_BYTES = 20e6  # likewise, of the files that must be copied
MOST_WORKERS = 8  # by default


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


def run(
    programme: Programme,
    taggers: Sequence[Tagger],
    datasets: Mapping[str, Sequence[Source]],
    request: Request,
    how: Running,
) -> dict[str, list[Result]]:
    """Each dataset's results; of one measurement, one per tagger. ``request`` has what the user said of the files."""
    with tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=how.scratch) as scratch:
        planner = _planner(programme.widest, taggers, request, how, Path(scratch).resolve())
        files = [file for name, sources in datasets.items() for file in planner.files(name, sources, how.max_jets)]
        waiting = [file.size for file in files if file.is_waiting]
        if len(waiting) < 2 or sum(waiting) < FEW_BYTES:
            files = _copied(files, planner, here)
        chunks = MOST_WORKERS if any(f.is_waiting for f in files) else sum(len(file.chunks) for file in files)
        workers = how.workers or min(machine.cores(), max(chunks, 1), MOST_WORKERS)
        in_parallel = workers > 1 and (how.workers or chunks > FEW_CHUNKS)
        kind = how.executor or ("dask" if how.scheduler else "futures" if in_parallel else "iterative")
        with executor(kind, workers, how.scheduler) as execute:
            files = _copied(files, planner, execute)
            found = programme.conduct(partial(_pass_over, files, execute, how), taggers, list(datasets))
    opened = Counter(file.dataset for file in files)
    return {
        name: [_counting(result, files_not_read=len(datasets[name]) - opened[name]) for result in results]
        for name, results in found.items()
    }


def _counting(result: Result, **left_out: int) -> Result:
    return replace(result, cutflow=result.cutflow | {step: count for step, count in left_out.items() if count})


def _planner(
    measurement: Measurement, taggers: Sequence[Tagger], request: Request, how: Running, scratch: Path
) -> Planner:
    each = [measurement.columns(tagger) for tagger in taggers]
    columns = None if None in each else sorted({name for names in each for name in names or ()})
    request = replace(measurement.request(request, *taggers), columns=columns)
    return Planner(request, how.chunksize or measurement.block, scratch, how.skip_bad_files)


def _copied(files: Sequence[File], planner: Planner, execute: Execute) -> list[File]:
    waiting = [(number, file) for number, file in enumerate(files) if file.is_waiting]
    copies = execute(planner.copy, waiting) if waiting else {}
    return [copies.get(number, file) for number, file in enumerate(files)]


def _pass_over(files: Sequence[File], execute: Execute, how: Running, tasks: Tasks) -> dict[str, list[Result]]:
    """All chunks at once; or, where a task can stop early, in growing waves, until all have."""
    output: Output = {(name, SKIPPED): {f.fault for f in files if f.fault and f.dataset == name} for name in tasks}
    unread: Counter[tuple[str, int]] = Counter()
    going = {(name, i): task for name, listed in tasks.items() for i, task in enumerate(listed)}
    chunks = [chunk for file in files for chunk in file.chunks]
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
    return replace(_counting(result, rows_not_read=unread), provenance=result.provenance | {SKIPPED: notes})
