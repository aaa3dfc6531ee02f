"""What a worker does with one chunk."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import FileError, IRCError
from coffea_irc.core.sample import Sample
from coffea_irc.formats.table import samples
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.result import Result
from coffea_irc.running.checkpoint import Checkpoint
from coffea_irc.running.plan import Chunk
from coffea_irc.taggers.base import Tagger

SKIPPED = "skipped"
Output = dict[tuple[str, Any], Any]  # (dataset, the tagger's number) to a result, and (dataset, SKIPPED) to notes


@dataclass(frozen=True)
class Job:
    """The function that an executor calls."""

    measurement: Measurement
    taggers: Sequence[Tagger]
    checkpoint: Path | None
    skip_bad_files: bool

    def __call__(self, chunk: Chunk) -> Output:
        """A result for each tagger. Only a file that cannot be read is ever skipped."""
        try:
            return {(chunk.dataset, i): result for i, result in self._results(chunk).items()}
        except FileError as error:
            if not self.skip_bad_files:
                raise
            return {(chunk.dataset, SKIPPED): {f"{error} (rows {chunk.rows.start} to {chunk.rows.stop - 1} skipped)"}}

    def _results(self, chunk: Chunk) -> dict[int, Result]:
        blocks = (replace(block, file=chunk.origin) for block in samples(chunk.source, chunk.request, chunk.rows))
        if not self.checkpoint:
            return self._measured(chunk, blocks, range(len(self.taggers)))
        first = next(blocks)
        kept = [Checkpoint(self.checkpoint, self.measurement, tagger, chunk, first) for tagger in self.taggers]
        done = {i: result for i, checkpoint in enumerate(kept) if (result := checkpoint.load())}
        todo = [i for i in range(len(kept)) if i not in done]
        new = self._measured(chunk, chain([first], blocks), todo) if todo else {}
        for i, result in new.items():
            kept[i].save(result)
        return done | new

    def _measured(self, chunk: Chunk, blocks: Iterator[Sample], todo: Sequence[int]) -> dict[int, Result]:
        results: dict[int, Result] = {}
        for block in blocks:
            for i in todo:
                try:
                    result = self.measurement(block, self.taggers[i], chunk.dataset)
                except IRCError as error:
                    raise IRCError(f"{chunk.origin}: {error}") from None
                results[i] = results[i] + result if i in results else result
        return results
