"""What every tagger is, and the one that wraps a user's function."""

from __future__ import annotations

import hashlib
import json
import threading
import traceback
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, TypeVar

import awkward as ak
import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.features import refreshed
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.settings import PAPER_IMAGING, Cuts, Imaging, Range
from coffea_irc.taggers.reference import reference_jets

T = TypeVar("T")
_engines: OrderedDict[Any, Any] = OrderedDict()
_building = threading.RLock()


def per_process(key: Any, build: Callable[[], T]) -> T:
    """Build an engine once per worker. Taggers travel with every chunk, and carry only the model's bytes."""
    with _building:
        engine = _engines[key] = _engines.pop(key, None) or build()
        while len(_engines) > 8:
            _engines.popitem(last=False)
    return engine


def digest_of(*parts: Any) -> str:
    """SHA-256 of bytes and of plain values."""
    sha = hashlib.sha256()
    for part in parts:
        sha.update(part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode())
    return sha.hexdigest()


class Tagger(ABC):
    """Jets in, scores out. Get one from :func:`coffea_irc.load_tagger`."""

    name: str
    digest: str | None = None  # of everything that decides the scores, where that can be known
    members: int | None = 1  # None until a function has shown how many columns it returns
    fields: Collection[str] | None = ()  # the particles' other fields that it reads; None is all
    score_range: Range = (0.0, 1.0)
    signal_is_low: bool = False
    imaging: Imaging = PAPER_IMAGING
    window: Cuts | None = None  # where it was trained
    fingerprinted: bool = False  # whether it runs code of the user's, which a digest cannot cover

    def __call__(self, jets: Any, **inputs: Any) -> Array:
        """NumPy ``(n_jets, n_members)``, with NaN for an empty jet."""
        sample = as_sample(jets, inputs=inputs, fields=self.fields)
        filled = np.flatnonzero(sample.jets.counts > 0)
        if len(filled) == len(sample.jets) > 0:
            return self.score([sample.jets], sample.name)[0]
        if not len(filled):
            return np.full((len(sample.jets), self.members or self.identity(sample.jets)["members"]), np.nan)
        found = self.score([sample.jets.take(filled)], lambda jet: sample.name(filled[jet]))[0]
        scores = np.full((len(sample.jets), found.shape[1]), np.nan)
        scores[filled] = found
        return scores

    def __repr__(self) -> str:
        return f"<Tagger {self.name!r}>"

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return "CPU"

    def score(self, versions: Iterable[Jets], name: Callable[[int], str] = "jet {}".format) -> Array:
        """``(versions, jets, members)`` for versions of the same non-empty jets, the original first."""
        failure = None
        try:
            scores = self._score(iter(versions))
        except IRCError:
            raise
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            cause = " ".join(str(error).split())[:400]
            failure = IRCError(
                f"the tagger {self.name!r} raised {type(error).__name__}: {cause} "
                f"({place.filename}, line {place.lineno})"
            )
            failure.add_note("".join(traceback.format_exception(error)))
        if failure:
            raise failure  # unchained, or coffea's skipbadfiles would take an OSError behind it for a bad file
        for version, jet, member in np.argwhere(~np.isfinite(scores))[:1]:
            when = " after an emission or merging" if version else ""
            raise IRCError(
                f"the tagger {self.name!r} returned {scores[version, jet, member]} for {name(jet)}{when}; "
                "it must be finite"
            )
        return scores

    @abstractmethod
    def _score(self, versions: Iterator[Jets]) -> Array: ...

    def identity(self, like: Jets) -> dict[str, Any]:
        """What results record. Users' code is known by its scores on fixed jets, given the fields of ``like``."""
        known: dict[str, Any] = {
            "name": self.name,
            "sha256": self.digest,
            "members": self.members or 1,
            "fingerprint": None,
        }
        if self.fingerprinted:
            try:
                first, second = self.score([reference_jets(like)] * 2)
            except IRCError:
                return known  # it needs something that made-up jets lack, so only its name is left
            known["members"] = first.shape[1]
            known["fingerprint"] = first.ravel().tolist() if _agree(first, second) else None
        return known


def _agree(a: Array, b: Array) -> bool:
    # Float32 scores vary in their last digits with the machine and the batch.
    tolerance = 1e-5 if np.array_equal(a, a.clip(-1e38, 1e38).astype(np.float32)) else 5e-7
    return a.shape == b.shape and np.allclose(a, b, rtol=0, atol=tolerance * abs(a).max())


def same_tagger(a: dict[str, Any], b: dict[str, Any]) -> bool:
    """Whether two identities are those of one tagger."""
    if a["sha256"] != b["sha256"] or (a["sha256"] is None and a["name"] != b["name"]):
        return False
    if a["fingerprint"] is None or b["fingerprint"] is None:
        return a["fingerprint"] is b["fingerprint"]
    return _agree(np.array(a["fingerprint"]), np.array(b["fingerprint"]))


class FunctionTagger(Tagger):
    """A callable that takes ``jets * var * Momentum4D`` and returns ``(n,)`` or ``(n, members)``."""

    members = None
    fields = None
    fingerprinted = True
    BATCH = 10_000

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        named = getattr(function, "func", function)  # of a functools.partial
        self.name = getattr(named, "__name__", type(named).__name__)

    def _score(self, versions: Iterator[Jets]) -> Array:
        blocks = [[self._call(block) for block in jets.blocks(self.BATCH)] for jets in versions]
        if len({scores.shape[1] for version in blocks for scores in version}) > 1:
            raise IRCError(
                f"the tagger {self.name!r} returned a varying number of columns; return (n,) or (n, members)"
            )
        return np.array([np.concatenate(version) for version in blocks])

    def _call(self, jets: Jets) -> Array:
        returned = self.function(refreshed(jets).to_awkward(), **jets.inputs)
        try:
            plain = ak.to_numpy(returned) if isinstance(returned, ak.Array) else returned
            scores = np.ma.filled(np.ma.array(plain, np.float64, copy=True), np.nan)
            found = f"the shape {scores.shape}"
        except (TypeError, ValueError):
            scores, found = np.zeros(()), f"a {type(returned).__name__} that is no table of numbers"
        if scores.ndim not in (1, 2) or len(scores) != len(jets) or not scores.size:
            raise IRCError(
                f"the tagger {self.name!r} returned {found} for {len(jets)} jets; return (n,) or (n, members)"
            )
        return scores.reshape(len(jets), -1)
