"""Top and QCD jets in the paper's window from Herwig 7.3, for docs/thesis.md. Run it again to resume.

python reproduce/herwig.py top 2000
python reproduce/herwig.py qcd 13000     # Herwig must be on the PATH; conda-forge has it

Herwig's own PDF sets are replaced by the NNPDF2.3 LO grid of the Pythia wheel, so this is not Herwig's tune.
"""

import os
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

import awkward as ak
import numpy as np

import coffea_irc as irc
from coffea_irc.core.settings import PAPER_CUTS
from coffea_irc.formats import parquet
from coffea_irc.samples.generate import cache_folder
from coffea_irc.samples.pythia import ENERGY, MAX_RAPIDITY

EVENTS = 2000  # in a shard
HARD = {
    "qcd": ("MEQCD2to2", "JetKtCut", ""),
    "top": ("MEHeavyQuark", "TopKtCut", "t->b,bbar,c; t->b,c,dbar; t->b,c,sbar; t->b,sbar,u; t->b,u,dbar;"),
}
CARD = """read snippets/PPCollider.in
read snippets/HepMC.in
set /Herwig/Generators/EventGenerator:EventHandler:LuminosityFunction:Energy {energy}
insert /Herwig/MatrixElements/SubProcess:MatrixElements[0] /Herwig/MatrixElements/{element}
set /Herwig/Cuts/{cut}:MinKT 750*GeV
set /Herwig/Cuts/{cut}:MaxKT 950*GeV
set /Herwig/Analysis/HepMC:Filename events.hepmc
{decays}
saverun events /Herwig/Generators/EventGenerator
"""
INFO = """{Format: lhagrid1, DataVersion: 1, NumMembers: 1, Particle: 2212, ErrorType: replicas, OrderQCD: 0,
Flavors: [-5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 21], NumFlavors: 5, FlavorScheme: variable,
XMin: 1e-9, XMax: 1, QMin: 1, QMax: 10000, MZ: 91.1876, MUp: 0, MDown: 0, MStrange: 0, MCharm: 1.4, MBottom: 4.75,
MTop: 175, AlphaS_MZ: 0.13, AlphaS_OrderQCD: 0, AlphaS_Type: analytic, AlphaS_MassReference: 91.1876,
AlphaS_Reference: 0.13, AlphaS_Lambda3: 0.2, AlphaS_Lambda4: 0.19, AlphaS_Lambda5: 0.165}
"""


def write_pdf(folder):
    """Pythia's grid without its columns for the top and the photon, under the two names that Herwig asks for."""
    lines = Path(sys.prefix, "share/Pythia8/pdfdata/NNPDF23_lo_as_0130_qed_0000.dat").read_text().splitlines()
    rows = (line.split() for line in lines[5:-1])
    grid = "\n".join([*lines[:5], *(" ".join([*row[1:11], row[12]]) for row in rows), "---", ""])
    for name in ("CT14lo", "CT14nlo"):
        (folder / name).mkdir()
        (folder / name / f"{name}_0000.dat").write_text(grid)
        (folder / name / f"{name}.info").write_text(INFO)


def in_window(table, process):
    jet = ak.sum(table.constituents, axis=1)
    wanted = PAPER_CUTS.accepts(np.asarray(jet.pt), np.asarray(jet.mass)) & (abs(jet.rapidity) < MAX_RAPIDITY)
    return table[wanted & (table[f"label_{'top' if process == 'top' else 'QCD'}"] == 1)]


def make(process, jets):
    element, cut, decays = HARD[process]
    decays = decays and f"do /Herwig/Particles/t:SelectDecayModes {decays}"
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        write_pdf(scratch)
        (scratch / "card.in").write_text(CARD.format(energy=ENERGY, element=element, cut=cut, decays=decays))
        how = {"cwd": scratch, "env": os.environ | {"LHAPDF_DATA_PATH": name}, "check": True, "capture_output": True}
        subprocess.run(["Herwig", "read", "card.in"], **how)
        for seed in count(1):
            shard = cache_folder() / f"paper-{process}-herwig" / f"{seed:04d}.parquet"
            if not shard.exists():
                subprocess.run(["Herwig", "run", "events.run", "-N", str(EVENTS), "-s", str(seed), "-d0"], **how)
                table = in_window(irc.read(scratch / "events.hepmc", radius=1.0), process)
                parquet.write(shard, [table[["constituents", "weight", "label"]]], {"herwig_seed": seed}, "float32")
            if (jets := jets - len(irc.read(shard))) <= 0:
                return


if __name__ == "__main__":
    make(sys.argv[1], int(sys.argv[2]))
