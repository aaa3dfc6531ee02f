"""Finished chunks on disk. One is used again only if nothing that decides it can have changed."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from coffea_irc.core.errors import FileError
from coffea_irc.core.jets import Array
from coffea_irc.core.provenance import __version__, digest_of
from coffea_irc.core.sample import Sample
from coffea_irc.measure.measurement import Measurement
from coffea_irc.measure.migrations import VERSION
from coffea_irc.measure.result import Result, normalised
from coffea_irc.measure.storage import load_result
from coffea_irc.running.plan import Chunk
from coffea_irc.taggers import identity
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.state import State

WITNESS = "witness"
EFFORT = 0.1  # of a chunk's evaluations, spent on checking it


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """For one chunk and tagger; ``first`` is the chunk's first block.

    A user's code may read anything, so it must also give the scores that it gave then to some of the chunk's own jets.
    """

    folder: Path
    measurement: Measurement
    tagger: Tagger
    chunk: Chunk
    first: Sample

    @property
    def path(self) -> Path:
        """Named for the rows, the settings, the model and the package."""
        chunk, tagger = self.chunk, self.tagger
        where = chunk.dataset, chunk.stamp, chunk.rows.start, chunk.rows.stop
        what = self.measurement.result.kind, normalised(self.measurement.described()), tagger.name, tagger.digest
        return (
            self.folder
            / f"{digest_of(where, what, tagger.classes or tagger.borrowed_classes, __version__, VERSION)}.zip"
        )

    def load(self) -> Result | None:
        """The saved result, if it still holds."""
        state = State.of(self.tagger.code)
        if not state.is_complete and (self._stride > 1 or len(self.chunk.rows) > self.chunk.request.size):
            return None  # only all of its jets could vouch for it, and scoring those is the work itself
        with suppress(FileError):  # absent or damaged: the chunk is done again
            result = load_result(self.path)
            tables = dict(result.tables)
            then = tables.pop(WITNESS)["scores"]
            if identity.agree(then, self._witness()):
                now = identity.identity_of(self.tagger, self.first.jets, state.digests)
                if not identity.difference(result.tagger, normalised(now)):
                    return replace(result, tables=tables)
        return None

    def save(self, result: Result) -> None:
        """Keep a result."""
        replace(result, tables=result.tables | {WITNESS: {"scores": self._witness()}}).save(self.path)

    @property
    def _stride(self) -> int:
        return max(round(1 / (EFFORT * self.measurement.evaluations)), 1)

    def _witness(self) -> Array:
        rows = np.flatnonzero(self.first.jets.counts > 0) if self.tagger.code else np.zeros(0, np.int64)
        rows = rows[self.measurement.inside(self.first.jets.take(rows), self.measurement.cuts)]
        rows = rows[:: self._stride]
        with suppress(ValueError):  # a jet that the measurement itself would not have scored
            if len(rows):
                return np.nan_to_num(self.tagger.score([self.first.jets.take(rows)], finite=False)[0])
        return np.zeros((0, 0))
