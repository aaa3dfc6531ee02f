"""The jets to train and to validate on."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.sample import Sample
from coffea_irc.formats.reader import read
from coffea_irc.samples.generate import cache_folder, is_complete, manifest


def cached(*names: str, part: str = "samples") -> list[Path]:
    """The folders of these samples of the manifest, which must be complete."""
    known = manifest(part)
    if missing := [name for name in names if not is_complete(cache_folder() / name, known[name])]:
        command = "all" if part == "samples" else part
        raise IRCError(f"name the files to use, or run: coffea-irc generate {command} --only {' '.join(missing)}")
    return [cache_folder() / name for name in names]


def training_jets(
    files: Sequence[str], validation: Sequence[str] | None, max_jets: int | None
) -> tuple[Sample, Sample]:
    """Without files, the manifest's splits. Without validation files, a random tenth is held out."""
    jets = as_sample(read(files or cached("top-train", "qcd-train")), columns=())
    order = np.random.default_rng(0).permutation(len(jets.jets))
    if validation or not files:
        held_out = as_sample(read(validation or cached("top-validation", "qcd-validation")), columns=())
    else:
        held_out, order = jets.take(order[: len(order) // 10]), order[len(order) // 10 :]
    return jets.take(np.sort(order[:max_jets])), held_out
