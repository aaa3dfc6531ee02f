"""A measurement over datasets of files."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from coffea.processor import accumulate

from coffea_irc.core import machine
from coffea_irc.core.errors import FileError, IRCError
from coffea_irc.formats.request import Request, Source
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.result import Result
from coffea_irc.running.executors import executor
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


def run(
    measurement: Measurement,
    taggers: Sequence[Tagger],
    datasets: Mapping[str, Sequence[Source]],
    request: Request,
    how: Running,
) -> dict[str, list[Result]]:
    """Each dataset's results, one per tagger. ``request`` has what the user said of the files."""
    each = [measurement.columns(tagger) for tagger in taggers]
    columns = None if None in each else sorted({name for names in each for name in names or ()})
    request = replace(measurement.request(request, *taggers), columns=columns)
    job = Job(measurement, taggers, how.checkpoint and how.checkpoint.resolve(), how.skip_bad_files)
    output: Output = {(name, SKIPPED): set() for name in datasets}
    chunks: list[Chunk] = []
    with tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=how.scratch) as scratch:
        for name, sources in datasets.items():
            planner = Planner(name, request, how.chunksize or measurement.block, Path(scratch).resolve(), how.max_jets)
            for source in sources:
                try:
                    chunks += planner.chunks(source)
                except FileError as error:
                    if not how.skip_bad_files:
                        raise
                    output[name, SKIPPED].add(str(error))
        output = _execute(job, chunks, how, output)
    return {name: _finished(name, output, job) for name in datasets}


def _execute(job: Job, chunks: list[Chunk], how: Running, output: Output) -> Output:
    """All chunks at once; or, where a measurement can stop early, in growing waves until it does."""
    workers = how.workers or min(machine.cores(), max(len(chunks), 1), 8)
    in_parallel = workers > 1 and (how.workers or len(chunks) > FEW_CHUNKS)
    kind = how.executor or ("dask" if how.scheduler else "futures" if in_parallel else "iterative")
    size = 1 if job.measurement.stops_early else len(chunks)
    with executor(kind, workers, how.scheduler) as execute:
        while chunks:
            output = accumulate([execute(job, chunks[:size])], output)
            waiting, chunks, size = chunks[size:], [], 4 * size
            done = {
                name
                for name, _ in output
                if all(_is_settled(job, output.get((name, i))) for i in range(len(job.taggers)))
            }
            for chunk in waiting:
                if chunk.dataset in done:
                    output = accumulate([{(chunk.dataset, UNREAD): len(chunk.rows)}], output)
                else:
                    chunks.append(chunk)
    return output


def _is_settled(job: Job, result: Result | None) -> bool:
    return result is not None and job.measurement.settled(result.tables)


def _finished(name: str, output: Output, job: Job) -> list[Result]:
    notes = sorted(output[name, SKIPPED])
    if (name, 0) not in output:
        raise IRCError(f"no file of the dataset {name!r} could be read: {notes[0]}")
    results = [output[name, i] for i in range(len(job.taggers))]
    if not results[0].cutflow["selected"]:
        cutflow = ", ".join(f"{step} {count}" for step, count in results[0].cutflow.items())
        raise IRCError(f"no jet of the dataset {name!r} is selected. Cutflow: {cutflow}. {job.measurement.advice}")
    unread = {UNREAD: output[name, UNREAD]} if (name, UNREAD) in output else {}
    return [replace(r, cutflow=r.cutflow | unread, provenance=r.provenance | {SKIPPED: notes}) for r in results]
