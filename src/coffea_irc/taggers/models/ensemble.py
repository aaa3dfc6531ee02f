"""Our own networks as taggers, on the sparse engine where that is the faster one."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.imaging import Images
from coffea_irc.core.jets import Array
from coffea_irc.core.provenance import digest_of
from coffea_irc.core.settings import Cuts
from coffea_irc.taggers.composed import Composed, Model
from coffea_irc.taggers.engines import dense, devices
from coffea_irc.taggers.engines.cache import per_process
from coffea_irc.taggers.inputs.image import ImageInputs
from coffea_irc.taggers.models.network import Network
from coffea_irc.taggers.rule import Rule

ENGINES = ("auto", "sparse", "tensorflow")


@dataclass
class Ensemble(Model):
    """Gives every member's output before the sigmoid."""

    network: Network
    engine: str

    def _is_sparse(self) -> bool:
        if self.engine == "auto":
            return self.network.suits_sparse_engine and devices.device() == "CPU"
        return self.engine == "sparse"

    @property
    def device(self) -> str:
        """Where it runs in this process."""
        if self.engine == "sparse":
            return "CPU (sparse engine)"
        return devices.described("sparse engine" if self._is_sparse() else "TensorFlow")

    def __call__(self, batch: Images) -> Array:
        """``(images, members)``."""
        return per_process((self.network.digest, self._is_sparse()), self._build)(batch)

    def _build(self) -> Any:
        parts = self.network.layers, self.network.weights, self.network.imaging.pixels
        if not self._is_sparse():
            return dense.for_layers(*parts)
        from coffea_irc.taggers.engines.sparse import SparseEngine

        return SparseEngine(*parts)


def tagger_of(name: str, network: Network, *, engine: str = "auto", logits: bool = False) -> Composed:
    """One score for each member."""
    if engine not in ENGINES or (engine == "sparse" and not network.suits_sparse_engine):
        raise IRCError(f"{name} cannot run on the engine {engine!r}; use 'auto' or 'tensorflow'")
    rule = Rule(logits=logits, sigmoid=network.sigmoid and not logits)
    digest = digest_of(network.digest, rule.sigmoid)
    tagger = Composed(name, ImageInputs(network.imaging), Ensemble(network, engine), rule, digest)
    tagger.members, tagger.imaging = network.members, network.imaging
    tagger.window = Cuts(**network.provenance["window"]) if "window" in network.provenance else None
    return tagger


def recognises(path: Path) -> bool:
    """Whether this is a file of ``coffea-irc train``."""
    return path.suffix == ".npz"


def load(path: Path, *, engine: str = "auto", logits: bool = False) -> Composed:
    """The tagger of such a file."""
    return tagger_of(path.stem, Network.load(path), engine=engine, logits=logits)
