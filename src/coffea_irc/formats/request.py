"""What is to be read, and how."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.particles import gev_per
from coffea_irc.core.sample import OWN, WEIGHT, Sample
from coffea_irc.core.settings import check_radius
from coffea_irc.formats.branches import Branches, find_column
from coffea_irc.formats.variations import own_kinematics, shower_weights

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
        radius: Of the jets, likewise. Events are clustered with it.
        extras: The branch to read for each of a sample's extras.
        own: Whether to add to them the jets' own pT, eta and mass, where the file has them.
        variations: Likewise, its parton-shower weights.
        particles: Whether those are needed of jets that have their own kinematics; None takes any that are stored.
        size: Rows in a block.
        keep_zeros: See :func:`as_sample`.
    """

    collection: str | None = None
    partons: bool = False
    columns: Collection[str] | None = None
    unit: str | None = None
    radius: float | None = None
    extras: Mapping[str, str] = field(default_factory=dict)
    own: bool = False
    variations: bool = False
    particles: bool | None = True
    size: int = BLOCK
    keep_zeros: bool = False

    def __post_init__(self) -> None:
        check_radius(self.radius)

    def sample(
        self,
        jets: Any,
        first_row: int,
        branches: Branches | None = None,
        collection: str = "jet",
        title: str = "",
        **given: Any,
    ) -> Sample:
        """A block of the file through the boundary. ``branches`` are its other columns, and ``title`` PSWeight's."""
        extras = self.extras_in(branches or {}, collection)
        if self.variations:
            nominal = jets["weight"] if {"constituents", "weight"} <= set(jets.fields) else given.get("weights")
            extras |= shower_weights(branches or {}, nominal, title)
        sample = as_sample(jets, columns=self.columns, first_row=first_row, unit=self.unit, extras=extras, **given)
        told = {"radius": self.radius} if self.radius else {}
        return replace(sample, jets=replace(sample.jets, traits={**sample.jets.traits, **told})) if told else sample

    def extras_in(self, branches: Branches, collection: str) -> dict[str, Any]:
        """The extras, from these columns."""
        own = own_kinematics(branches, collection, gev_per(self.unit or "GeV")) if self.own else {}
        return own | {role: find_column(branches, collection, name) for role, name in self.extras.items()}

    def wants(self, role: str) -> bool:
        """Whether this extra, which one of our own Parquet files has kept, is to be read."""
        return self.own if role.startswith(OWN) else self.variations if role.startswith(WEIGHT) else True

    def blocks(self, rows: range, entries: int) -> Iterator[slice]:
        """Those of the rows that a file has, in at least one block."""
        stop = max(min(rows.stop, entries), rows.start)
        for start in range(rows.start, max(stop, rows.start + 1), self.size):
            yield slice(start, min(start + self.size, stop))

    def expect_only(self, collection: str | None) -> None:
        """For a file with one kind of jet: refuse to pass it off as another."""
        if self.collection not in (None, collection):
            raise IRCError(f"it holds one kind of jet, and no collection {self.collection!r}; leave the name out")
