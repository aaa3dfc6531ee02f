"""What every tagger is."""

from __future__ import annotations

import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.derived import refreshed
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import Namer
from coffea_irc.core.settings import PAPER_IMAGING, Cuts, Imaging, Range
from coffea_irc.taggers.reference import reference_jets

T = TypeVar("T")


class Tagger(ABC):
    """Jets in, scores out. Get one from :func:`coffea_irc.load_tagger`."""

    name: str
    digest: str | None = None  # of everything that decides the scores, where that can be known
    members: int | None = 1  # None until a function has shown how many columns it returns
    columns: Collection[str] | None = ()  # the particles' other fields that it reads; None is all
    intrinsic: Collection[str] = ()  # fields that it knows to belong to the particle
    score_range: Range = (0.0, 1.0)
    signal_is_low: bool = False
    imaging: Imaging = PAPER_IMAGING
    window: Cuts | None = None  # where it was trained
    classes: dict[str, list[str]] | None = None  # the "signal" and "background" of a model with several
    borrowed_classes: dict[str, list[str]] | None = None  # those of a model beside it, on whose jets it is judged
    logits: bool = False  # whether the score is ln(S / B) at the user's wish
    output: str | None = None  # which of a model's several it takes
    options: str = ""  # those that change the scores and are in no digest

    def __call__(self, jets: Any, **inputs: Any) -> Array:
        """NumPy ``(n_jets, n_members)``, with NaN for an empty jet."""
        sample = as_sample(jets, inputs=inputs, columns=self.columns)
        filled = np.flatnonzero(sample.jets.counts > 0)
        if not len(filled):
            return np.full((len(sample), self.members_for(sample.jets)), np.nan)
        real = sample.jets if len(filled) == len(sample) else sample.jets.take(filled)
        self.check(real)
        found = self.score([real], lambda jet: sample.name(filled[jet]))[0]
        scores = np.full((len(sample), found.shape[1]), np.nan)
        scores[filled] = found
        return scores

    def __repr__(self) -> str:
        return f"<Tagger {self.name!r}>"

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return "CPU"

    @property
    def code(self) -> Sequence[Callable[..., Any]]:
        """The user's own functions that it runs, which no digest covers."""
        return ()

    def check(self, jets: Jets) -> None:  # noqa: B027
        """Refuse real, non-empty jets that lack its inputs or leave them in doubt."""

    def score(
        self, versions: Iterable[Jets], name: Namer = "jet {}".format, changes: Sequence[str] = (), finite: bool = True
    ) -> Array:
        """``(versions, jets, members)`` for versions of the same non-empty jets.

        ``changes`` says for messages what was done to each version. Scores must be finite unless ``finite`` is off.
        """
        scores = blamed(self.name, lambda: self._score(map(refreshed, versions)))
        if finite and not np.isfinite(scores).all():
            version, jet, member = np.argwhere(~np.isfinite(scores))[0]
            when = f" after {changes[version]}" if changes and changes[version] else ""
            raise IRCError(
                f"the tagger {self.name!r} returned {scores[version, jet, member]} for {name(jet)}{when}; "
                "it must be finite"
            )
        return scores

    def on_reference(self, like: Jets, times: int = 1) -> Array | None:
        """Its scores for the reference jets with the fields of ``like``; None if it needs what made-up jets lack."""
        try:
            return self.score([reference_jets(like)] * times)
        except IRCError:
            return None

    def members_for(self, like: Jets) -> int:
        """How many columns it returns, found without a real jet."""
        scores = None if self.members else self.on_reference(like)
        return self.members or (1 if scores is None else scores.shape[2])

    @abstractmethod
    def _score(self, versions: Iterator[Jets]) -> Array:
        """The message of an ``IRCError`` from here goes on from "the tagger NAME"."""


def blamed(name: str, work: Callable[[], T]) -> T:
    """Do the work, and put its errors down to the tagger of this name."""
    try:
        return work()
    except IRCError as error:
        failure = IRCError(f"the tagger {name!r} {error}")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = " ".join(str(error).split())[:400]
        failure = IRCError(
            f"the tagger {name!r} raised {type(error).__name__}: {cause} ({place.filename}, line {place.lineno})"
        )
        failure.add_note("".join(traceback.format_exception(error)))
    raise failure  # unchained, or coffea's skipbadfiles would take an OSError behind it for a bad file
