"""What a worker does with one chunk."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import FileError, IRCError
from coffea_irc.core.sample import Sample
from coffea_irc.formats.table import samples
from coffea_irc.measure.measurement import Task
from coffea_irc.measure.result import Result
from coffea_irc.running.checkpoint import Checkpoint
from coffea_irc.running.plan import Chunk

SKIPPED = "skipped"
Key = tuple[str, int]  # a dataset, and a task's number
Output = dict[tuple[str, Any], Any]  # a key to a result, and (dataset, SKIPPED) to notes


@dataclass(frozen=True)
class Job:
    """The function that an executor calls."""

    tasks: Mapping[Key, Task]
    checkpoint: Path | None
    skip_bad_files: bool

    def __call__(self, chunk: Chunk) -> Output:
        """A result for each task of the chunk's dataset. Only a file that cannot be read is ever skipped."""
        try:
            return self._results(chunk, [key for key in self.tasks if key[0] == chunk.dataset])
        except FileError as error:
            if not self.skip_bad_files:
                raise
            return {(chunk.dataset, SKIPPED): {f"{error} (rows {chunk.rows.start} to {chunk.rows.stop - 1} skipped)"}}

    def _results(self, chunk: Chunk, keys: Sequence[Key]) -> dict[Key, Result]:
        blocks = (replace(block, file=chunk.origin) for block in samples(chunk.source, chunk.request, chunk.rows))
        if not self.checkpoint:
            return self._measured(chunk, blocks, keys)
        first = next(blocks)
        kept = {key: Checkpoint(self.checkpoint, *self.tasks[key], chunk, first) for key in keys}
        done = {key: result for key, checkpoint in kept.items() if (result := checkpoint.load())}
        todo = [key for key in keys if key not in done]
        new = self._measured(chunk, chain([first], blocks), todo) if todo else {}
        for key, result in new.items():
            kept[key].save(result)
        return done | new

    def _measured(self, chunk: Chunk, blocks: Iterator[Sample], keys: Sequence[Key]) -> dict[Key, Result]:
        results: dict[Key, Result] = {}
        for block in blocks:
            for key in keys:
                measurement, tagger = self.tasks[key]
                try:
                    result = measurement(block, tagger, chunk.dataset)
                except IRCError as error:
                    raise IRCError(f"{chunk.origin}: {error}") from None
                results[key] = results[key] + result if key in results else result
        return results
