"""What a worker does with one chunk."""

from __future__ import annotations

import operator
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import FileError, IRCError
from coffea_irc.core.jets import Jets
from coffea_irc.core.provenance import __version__
from coffea_irc.formats.reader import samples
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.result import Result
from coffea_irc.measure.storage import load_result
from coffea_irc.running.plan import Chunk
from coffea_irc.taggers.base import Tagger, digest_of, same_tagger


@dataclass(frozen=True)
class Job:
    """Runner's callable. It reads the chunk's columns itself: Runner would read a whole Parquet column for each."""

    measurement: Measurement
    taggers: Sequence[Tagger]
    collection: str | None
    checkpoint: Path | None

    @property
    def fields(self) -> Collection[str] | None:
        """The particles' other fields that anything needs; None is all."""
        each = [self.measurement.columns(tagger) for tagger in self.taggers]
        return None if None in each else {name for names in each for name in names or ()}

    def __call__(self, events: Any) -> dict[tuple[str, int], Result]:
        """A result for each dataset and tagger."""
        chunk: Chunk = events.metadata["chunk"]
        blocks = samples(chunk.source, chunk.rows, collection=self.collection, fields=self.fields)
        first = next(blocks)
        done = [self._saved(chunk, tagger, first.jets) for tagger in self.taggers]
        todo = [i for i, result in enumerate(done) if result is None]
        for block in chain([first], blocks) if todo else ():
            for i in todo:
                try:
                    result = self.measurement(block, self.taggers[i], chunk.origin)
                except IRCError as error:
                    raise IRCError(f"{chunk.origin}: {error}") from None
                done[i] = reduce(operator.add, filter(None, (done[i], result)))
        results = [result for result in done if result]
        for i in todo if self.checkpoint else ():
            results[i].save(self._path(chunk, self.taggers[i]))
        return {(events.metadata["dataset"], i): result for i, result in enumerate(results)}

    def _path(self, chunk: Chunk, tagger: Tagger) -> Path:
        assert self.checkpoint
        where = chunk.stamp, chunk.rows.start, chunk.rows.stop, self.collection
        what = self.measurement.result.kind, self.measurement.settings(tagger), tagger.name, tagger.digest, __version__
        return self.checkpoint / f"{digest_of(where, what)}.zip"

    def _saved(self, chunk: Chunk, tagger: Tagger, like: Jets) -> Result | None:
        if self.checkpoint:
            with suppress(FileError):  # absent or damaged: the chunk is done again
                result, identity = load_result(self._path(chunk, tagger)), tagger.identity(like)
                # A function that cannot be fingerprinted may have changed unseen.
                if same_tagger(result.tagger, identity) and (identity["fingerprint"] or not tagger.fingerprinted):
                    return result
        return None
