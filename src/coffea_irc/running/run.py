"""A measurement over datasets of files."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from coffea.nanoevents import BaseSchema
from coffea.processor import Runner, accumulate
from coffea.processor.executor import WorkItem

from coffea_irc.core.errors import FileError, IRCError, unreadable
from coffea_irc.formats.sources import Source
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.result import Result
from coffea_irc.processors import default_collection
from coffea_irc.running.executors import executor
from coffea_irc.running.job import Job
from coffea_irc.running.plan import Planner
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.engines.devices import cores

FEW_CHUNKS = 4  # up to here, starting workers costs more than they save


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


class _Runner(Runner):
    @staticmethod
    def automatic_retries(_: int, skip: bool, work: Callable[[Any], Any], item: Any, **__: Any) -> Any:
        """Our policy in place of coffea's: never retry, keep the message, and skip nothing but bad files."""
        entry = item[0] if isinstance(item, tuple) else item  # Dask pairs it with the processor
        chunk = entry.usermeta["chunk"]
        try:
            return work(item)
        except Exception as wrapped:
            cause = wrapped.__cause__ or wrapped
            if not str(wrapped).startswith("Failed processing"):  # Runner itself could not open the file
                cause = unreadable(chunk.origin, cause)
        if not (skip and isinstance(cause, FileError)):
            raise cause
        note = f"{cause} (rows {chunk.rows.start} to {chunk.rows.stop - 1} skipped)"
        return {"out": {(entry.dataset, "skipped"): {note}}}


def run(
    measurement: Measurement,
    taggers: Sequence[Tagger],
    datasets: Mapping[str, Sequence[Source]],
    collection: str | None,
    how: Running,
) -> dict[str, list[Result]]:
    """Each dataset's results, one per tagger."""
    job = Job(
        measurement, taggers, collection or default_collection(measurement), how.checkpoint and how.checkpoint.resolve()
    )
    skipped: dict[str, set[str]] = {name: set() for name in datasets}
    with tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=how.scratch) as scratch:
        items: dict[str, list[WorkItem]] = {"root": [], "parquet": []}
        for name, sources in datasets.items():
            planner = Planner(
                how.chunksize or measurement.block, job.collection, job.fields, Path(scratch).resolve(), how.max_jets
            )
            for source in sources:
                try:
                    for c in planner.chunks(source):
                        item = WorkItem(
                            name, c.source.path, c.source.tree, c.rows.start, c.rows.stop, b"", {"chunk": c}
                        )
                        items[c.format].append(item)
                except FileError as error:
                    if not how.skip_bad_files:
                        raise
                    skipped[name].add(str(error))
        output = _submit(job, items, how)

    results = {}
    for name in datasets:
        notes = sorted(skipped[name] | output.get((name, "skipped"), set()))
        if (name, 0) not in output:
            raise IRCError(f"no file of the dataset {name!r} could be read: {notes[0]}")
        found = [output[name, i] for i in range(len(taggers))]
        if not found[0].cutflow["selected"]:
            cutflow = ", ".join(f"{step} {count}" for step, count in found[0].cutflow.items())
            raise IRCError(f"no jet of the dataset {name!r} is selected. Cutflow: {cutflow}. {measurement.advice}")
        results[name] = [replace(result, provenance=result.provenance | {"skipped": notes}) for result in found]
    return results


def _submit(job: Job, items: Mapping[str, list[WorkItem]], how: Running) -> dict[Any, Any]:
    chunks = sum(map(len, items.values()))
    workers = how.workers or min(cores(), max(chunks, 1), 8)
    in_parallel = workers > 1 and (how.workers or chunks > FEW_CHUNKS)
    kind = how.executor or ("dask" if how.scheduler else "futures" if in_parallel else "iterative")
    outputs = []
    with executor(kind, workers, how.scheduler) as backend:
        for format_, work in items.items():
            if work:
                runner = _Runner(backend, schema=BaseSchema, format=format_, skipbadfiles=how.skip_bad_files)
                # The job picks its own branches; listing a NanoAOD file's for it would take a second per chunk.
                options: dict[str, Any] = {"filter_name": []} if format_ == "root" else {}
                outputs.append(runner.run(work, job, iteritems_options=options)["out"])
    return accumulate(outputs) or {}
