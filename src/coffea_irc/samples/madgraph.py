"""Parton-level events t -> b u d~ g from MadGraph."""

from __future__ import annotations

import gzip
import re
import shutil
import subprocess
from pathlib import Path

from coffea_irc.core.errors import IRCError

# Single-top production with an undecayed W leaves no coloured particle but the top's own.
PROCESS = ["import model sm-no_b_mass", "generate g b > t w-, t > b u d~ g"]
RUN_CARD = [
    "ebeam1 7000",
    "ebeam2 7000",
    "cut_decays True",
    "ptj 5",
    "drjj 0.05",
    "etaj 3.5",
    "maxjetflavor 5",
    "pt_min_pdg {24: 780}",  # the W recoils against the top
    "pt_max_pdg {24: 910}",
    "use_syst False",
]
OPTIONS = [
    "auto_update 0",
    "automatic_html_opening False",
    "run_mode 0",
    "fortran_compiler gfortran",
    "cpp_compiler g++",
]


def executable() -> str:
    """The MadGraph launcher on the PATH."""
    found = shutil.which("mg5_aMC")
    if found is None:
        raise IRCError(
            "MadGraph (mg5_aMC) is not on the PATH. Install it with "
            "`conda install -c conda-forge mg5amcnlo=3.5.7`, or unpack it from https://launchpad.net/mg5amcnlo "
            "and add its bin folder to the PATH. It needs gfortran and make."
        )
    return found


def make_events(seed: int, events: int, folder: Path) -> Path:
    """Run MadGraph on one core in an empty ``folder``, and return its LHE file."""
    script = [
        *(f"set {option} --no_save" for option in OPTIONS),
        *PROCESS,
        "output process -nojpeg",
        "launch",
        *(f"set {entry}" for entry in [*RUN_CARD, f"nevents {events}", f"iseed {seed}"]),
        "done",
    ]
    (folder / "script").write_text("\n".join(script) + "\n")
    run = subprocess.run(
        [executable(), "script"], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    output = folder / "process/Events/run_01/unweighted_events.lhe.gz"
    if not output.exists():
        tail = "\n".join((run.stdout + run.stderr).splitlines()[-15:])
        raise IRCError(f"MadGraph wrote no events; check that gfortran and make work. Its last words:\n{tail}")
    return output


def version(events: Path) -> str:
    """The MadGraph version in an LHE file's banner."""
    with gzip.open(events, "rt") as file:
        found = re.search(r"<MGVersion>\s*(\S+)", file.read(100_000))
    return found[1] if found else "unknown"
