"""Samples as folders of seeded shards, so that a killed run resumes."""

from __future__ import annotations

import hashlib
import json
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import platformdirs
from rich.progress import track

from coffea_irc.core.errors import IRCError, reading, require
from coffea_irc.core.files import DATA
from coffea_irc.core.provenance import versions
from coffea_irc.core.quiet import silenced
from coffea_irc.core.settings import DEFAULT_RADIUS, PAPER_CUTS, Cuts
from coffea_irc.formats import lhe, parquet
from coffea_irc.formats.reader import iterate, tables
from coffea_irc.formats.table import decompressed
from coffea_irc.running.pool import process_pool
from coffea_irc.samples import madgraph, pythia
from coffea_irc.samples.processes import PAPERS, VARIATIONS

MAX_SEED = 9999
SHARD = {"partons": 25_000}  # events; starting MadGraph costs half a minute
JETS_PER_SHARD = 2000


@dataclass(frozen=True, slots=True)
class Spec:
    """A sample of ``size`` jets; for partons, and for an LHE file to shower, of ``size`` events."""

    process: str
    size: int | None
    seed: int
    pythia: Sequence[str] = ()
    lhe: Path | None = None
    variation: str = "nominal"
    pt: Sequence[float] | None = None
    mass: Sequence[float] | None = None
    radius: float = DEFAULT_RADIUS

    @property
    def cuts(self) -> Cuts:
        """With no window named, the paper's for its own processes, and its pT for the others."""
        if self.process in (*PAPERS, "partons") and not (self.pt or self.mass):
            return PAPER_CUTS
        return Cuts(pt=self.pt or PAPER_CUTS.pt, mass=self.mass)

    def shard_seed(self, index: int) -> int:
        """The generator's seed. No two pairs of sample seed and shard share one."""
        return 100 * self.seed + index % 100 + 100 * (MAX_SEED + 1) * (index // 100)


def cache_folder() -> Path:
    """Where samples are kept, outside any checkout."""
    return platformdirs.user_cache_path("coffea-irc")


def manifest(part: str = "samples") -> dict[str, Spec]:
    """The ``"samples"`` behind the bundled networks and the documentation, or those with varied ``"showers"``."""
    entries = json.loads((DATA / "manifest.json").read_bytes())[part]
    if part == "samples":
        return {name: Spec(**entry) for name, entry in entries.items()}
    found = {}
    for name, entry in entries.items():
        for i, variation in enumerate(entry.pop("variations")):
            found[f"{name}-{variation}"] = Spec(**entry | {"variation": variation, "seed": entry["seed"] + i})
    return found


def is_complete(folder: Path, spec: Spec) -> bool:
    """Whether a sample that showers no LHE file has all its shards."""
    return not _missing(folder, spec, folder)


def generate(samples: Mapping[Path, Spec], workers: int) -> None:
    """Write the shards that each folder still lacks."""
    with tempfile.TemporaryDirectory() as scratch:
        todo = [task for folder, spec in samples.items() for task in _missing(folder, spec, Path(scratch))]
        for _, settings, _ in todo:  # fail now rather than after an hour
            madgraph.executable() if settings["process"] == "partons" else require("pythia8mc", "generate")
        with process_pool(workers) as pool:
            running = [pool.submit(_make_shard, *task, scratch) for task in todo]
            for shard in track(as_completed(running), "Generating shards", len(running)):
                shard.result()


def _missing(folder: Path, spec: Spec, scratch: Path) -> list[tuple[Path, dict[str, Any], Path | None]]:
    if not 1 <= spec.seed <= MAX_SEED:
        raise IRCError(f"the seed must be between 1 and {MAX_SEED}, not {spec.seed}")
    if spec.process == "partons" and spec != Spec("partons", spec.size, spec.seed):
        raise IRCError("--lhe, --pythia, --variation and the jets' options are for the processes that Pythia showers")
    cuts, extra = spec.cuts, [*VARIATIONS[spec.variation], *spec.pythia]
    if not (0 < spec.radius <= 2 and 20 <= min(cuts.pt or [0]) < pythia.ENERGY / 3):
        raise IRCError(f"the radius must be in (0, 2], and the lowest pT from 20 to {pythia.ENERGY / 3:.0f} GeV")
    jets = {} if (cuts, spec.radius) == (PAPER_CUTS, DEFAULT_RADIUS) else {"cuts": asdict(cuts), "radius": spec.radius}
    size, plain, origin = spec.size or 10_000, None, {}
    if spec.lhe:
        plain = scratch / "input.lhe"  # Pythia's wheels do not read gzip
        with reading(spec.lhe), spec.lhe.open("rb") as file, plain.open("wb") as copy:
            events = sum(len(headers) for headers, _ in lhe.scan(file, 10_000))
            file.seek(0)
            origin = {"lhe_sha256": hashlib.file_digest(file, "sha256").hexdigest()}
            file.seek(0)
            shutil.copyfileobj(decompressed(file), copy)
        size = min(spec.size or events, events)
    cards = (
        madgraph.PROCESS + madgraph.RUN_CARD
        if spec.process == "partons"
        else pythia.commands(spec.process, cuts, bool(spec.lhe), extra)
    )
    step = SHARD.get(spec.process, JETS_PER_SHARD)
    shards = {
        folder / f"{spec.process}-{spec.shard_seed(i):09d}.parquet": origin
        | json.loads(json.dumps(jets))  # as it comes back from a shard
        | {
            "process": spec.process,
            "cards": cards,
            "seed": spec.shard_seed(i),
            "first": start,
            "size": min(step, size - start),
        }
        for i, start in enumerate(range(0, size, step))
    }
    done = set()
    for path in folder.glob(f"{spec.process}-*.parquet"):
        with reading(path):
            stored = parquet.metadata(path).get("settings", {})
        wanted = shards.get(path, {})
        # A last, short shard of a sample that has since grown is simply made again.
        if not wanted or stored | {"size": wanted["size"]} != wanted or stored["size"] > wanted["size"]:
            raise IRCError(f"{path} belongs to a sample with other settings, seed or size; choose another --out")
        if stored == wanted:
            done.add(path)
    return [(path, settings, plain) for path, settings in shards.items() if path not in done]


def _make_shard(path: Path, settings: dict[str, Any], source: Path | None, scratch: str) -> None:
    process, seed, size = settings["process"], settings["seed"], settings["size"]
    if process == "partons":
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            events = madgraph.make_events(seed, size, Path(folder))
            made_by = versions() | {"madgraph": madgraph.version(events)}
            parquet.write(path, iterate(events), {"settings": settings, "versions": made_by})
        return
    jets = Cuts(**settings.get("cuts", {})), settings.get("radius", DEFAULT_RADIUS)
    with silenced(1):
        if source:
            place = [f"Beams:LHEF = {source}", f"Beams:nSkipLHEFatInit = {settings['first']}"]
            sample = pythia.make_jets(process, settings["cards"] + place, seed, *jets, None, size)
        else:
            sample = pythia.make_jets(process, settings["cards"], seed, *jets, size)
    parquet.write(path, tables([sample]), {"settings": settings, "versions": versions("pythia8mc")}, "float32")
