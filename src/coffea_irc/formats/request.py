"""What is to be read, and how."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import Sample

BLOCK = 5000


@dataclass(frozen=True, slots=True)
class Source:
    """A file or URL and, if a fileset names them, its tree and the rows to take."""

    path: str
    tree: str | None = None
    steps: tuple[range, ...] = ()


@dataclass(frozen=True, slots=True)
class Request:
    """What a caller wants of any file.

    Attributes:
        collection: The jets that the user has named.
        partons: Whether, with no name given, partons are wanted rather than large-radius jets.
        columns: The particles' other fields to read; None is all.
        unit: Of the stored momenta, if the user has said.
        size: Rows in a block.
        keep_zeros: See :func:`as_sample`.
    """

    collection: str | None = None
    partons: bool = False
    columns: Collection[str] | None = None
    unit: str | None = None
    size: int = BLOCK
    keep_zeros: bool = False

    def sample(self, jets: Any, first_row: int, **given: Any) -> Sample:
        """A block of the file through the boundary."""
        return as_sample(jets, columns=self.columns, first_row=first_row, unit=self.unit, **given)

    def expect_only(self, collection: str | None) -> None:
        """For a file with one kind of jet: refuse to pass it off as another."""
        if self.collection not in (None, collection):
            raise IRCError(f"it holds one kind of jet, and no collection {self.collection!r}; leave the name out")
