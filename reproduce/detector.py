"""Jets as Delphes sees them. Each jet's particles pass through it as one event, from the origin and with no pile-up.

DelphesHepMC2 must be on the PATH, with its cards beside its bin folder, as in conda-forge's delphes 3.5.1.
"""

import shutil
import subprocess
import tempfile
import zlib
from pathlib import Path

import awkward as ak
import uproot

import coffea_irc as irc
from coffea_irc.core.boundary import as_jets
from coffea_irc.core.jets import Jets, from_polar, offsets_of
from coffea_irc.formats import parquet
from coffea_irc.samples.generate import cache_folder

# For each level, its card and the arrays that its jets are made of.
LEVELS = {
    "particle flow": (
        "CMS",
        {"HCal/eflowTracks": "Track", "ECal/eflowPhotons": "Tower", "HCal/eflowNeutralHadrons": "Tower"},
    ),
    "towers": ("ATLAS", {"Calorimeter/towers": "Tower"}),
}
CARD = """source {card}
set RandomSeed {seed}
set ExecutionPath {{
ParticlePropagator ChargedHadronTrackingEfficiency ElectronTrackingEfficiency MuonTrackingEfficiency
ChargedHadronMomentumSmearing ElectronMomentumSmearing MuonMomentumSmearing TrackMerger ECal HCal Calorimeter Writer
}}
module TreeWriter Writer {{
{branches}
}}
"""


def hepmc(jets):
    columns = zip(jets.fields["pdgId"].tolist(), *jets.p.tolist(), strict=True)
    lines = ["P 0 {} {:.7g} {:.7g} {:.7g} {:.7g} 0 1 0 0 0 0\n".format(*particle) for particle in columns]
    for i, (start, n) in enumerate(zip(jets.offsets.tolist(), jets.counts.tolist(), strict=False)):
        yield f"E {i} 0 0 0 0 0 0 1 0 0 0 1 1\nU GEV MM\nV -1 0 0 0 0 0 0 {n} 0\n" + "".join(lines[start : start + n])


def simulate(jets, level, seed):
    detector, arrays = LEVELS[level]
    program = Path(shutil.which("DelphesHepMC2"))
    branches = "\n".join(f"add Branch {array} B{i} {kind}" for i, (array, kind) in enumerate(arrays.items()))
    with tempfile.TemporaryDirectory() as name:
        card, out = Path(name, "card.tcl"), Path(name, "out.root")
        original = program.parents[1] / f"cards/delphes_card_{detector}.tcl"
        shutil.copy(original, name)  # a card can source only those beside it
        card.write_text(CARD.format(card=original.name, seed=seed, branches=branches))
        events = "".join(hepmc(jets)).encode()
        for _ in range(20):  # its calorimeter crashes now and then, on input that passes the next time
            out.unlink(missing_ok=True)
            run = subprocess.run([program, card, out], input=events, capture_output=True)
            if not run.returncode:
                break
        run.check_returncode()
        with uproot.open(out) as file:
            names = [("PT" if kind == "Track" else "ET", "Eta", "Phi") for kind in arrays.values()]
            parts = [[file["Delphes"][f"B{i}.{leaf}"].array() for leaf in leaves] for i, leaves in enumerate(names)]
    pt, eta, phi = (ak.concatenate(column, axis=1) for column in zip(*parts, strict=True))
    assert len(pt) == len(jets)
    p = from_polar(*(ak.flatten(column).to_numpy().astype(float) for column in (pt, eta, phi)))
    return Jets(offsets_of(ak.num(pt).to_numpy()), p).to_awkward()


def particles_of(shard, level):
    """One list for each jet of a shard, at the ``"particle"`` level or one of ``LEVELS``, which are cached."""
    if level == "particle":
        return irc.read(shard).constituents
    path = cache_folder() / "delphes" / level / shard.parent.name / shard.name
    if not path.exists():
        seen = simulate(as_jets(irc.read(shard)), level, 1 + zlib.crc32(shard.name.encode()) % 10**9)
        parquet.write(path, [ak.zip({"constituents": seen}, depth_limit=1)], {}, "float32")
    return irc.read(path).constituents


def leading_jets(particles, radius):
    jets = irc.cluster(particles, radius, min_pt=100)
    return jets[ak.num(jets) > 0][:, 0]
