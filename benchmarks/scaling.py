"""Time and peak memory of every command and public function, on inputs of several sizes.

python benchmarks/scaling.py
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
from coffea import processor
from coffea.nanoevents import BaseSchema
from run import timed

import coffea_irc as irc
from coffea_irc.formats import parquet

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import toys

# A fresh, small process starts the command, since a child's peak memory counts its parent's at the fork.
PEAK = (
    "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
)


def command(*arguments):
    line = [sys.executable, "-c", PEAK, sys.executable, "-m", "coffea_irc", *map(str, arguments)]
    free = {key: value for key, value in os.environ.items() if not key.endswith("_NUM_THREADS")}
    seconds, peak = timed(lambda: int(subprocess.check_output(line, env=free)), 2)
    return f"{seconds:.1f} s, {peak / 1024:.0f} MB"


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def repeated(table, n, seed=0):
    """Turned in phi and tilted, so that no two jets have the same image."""
    rng = np.random.default_rng([n, seed])
    table = ak.to_packed(table[np.arange(n) % len(table)])
    jets = table.constituents
    turned = jets.rotateZ(rng.uniform(0, 6, n)).boostZ(beta=rng.uniform(-0.1, 0.1, n))
    return ak.with_field(table, toys.cartesian(turned, pdgId=jets.pdgId), "constituents")


def functions(partons, particles):
    cnn = irc.load_tagger("cnn")
    runner = processor.Runner(processor.IterativeExecutor(), schema=BaseSchema, format="parquet", metadata_cache={})

    def under_runner(kind, path):
        return runner({"x": [path]}, kind("mass"), treename="Events")

    cases = {
        "`read`, Parquet": lambda n, _, __: irc.read(f"particles-{n}.parquet"),
        "`read`, NanoAOD": lambda n, _, __: irc.read(f"nano-{n}.root"),
        "`jet_image`": lambda _, __, jets: irc.jet_image(jets),
        "`merge_gluon`": lambda _, jets, __: irc.merge_gluon(jets),
        "`augment`": lambda _, __, jets: irc.augment(jets),
        **{f"`tag`, `{t}`": lambda _, __, jets, t=t: irc.tag(jets, t) for t in ("cnn", "mlp", "tau32", "template")},
        "`study`, `cnn`": lambda _, jets, __: irc.study(jets, cnn).summary(),
        "`probe`, `mass`": lambda _, __, jets: irc.probe(jets, "mass").summary(),
        "`assert_safe`, `mass`": lambda _, __, jets: irc.assert_safe(jets, "mass"),
        "`shift`, `mass`": lambda _, __, jets: irc.shift(jets, "mass", bins={"pt": [800, 850, 900]}).summary(),
        "`audit`, `mass`": lambda _, __, jets: irc.audit(jets, "mass"),
        "`scores`, `mass`": lambda _, __, jets: irc.scores(jets, "mass"),
        "`shower_weights`": lambda _, __, jets: irc.shower_weights(jets),
        "`ShiftProcessor`, `mass`": lambda n, _, __: under_runner(irc.ShiftProcessor, f"particles-{n}.parquet"),
        "`StudyProcessor`, `mass`": lambda n, _, __: under_runner(irc.StudyProcessor, f"partons-{n}.parquet"),
        "`ProbeProcessor`, `mass`": lambda n, _, __: under_runner(irc.ProbeProcessor, f"particles-{n}.parquet"),
        "`TagProcessor`, `mass`": lambda n, _, __: under_runner(irc.TagProcessor, f"particles-{n}.parquet"),
    }
    inputs = [(n, repeated(partons, n), repeated(particles, n)) for n in (100, 10_000)]
    for n, few, many in inputs:
        parquet.write(f"partons-{n}.parquet", [few], {})
        parquet.write(f"particles-{n}.parquet", [many], {})
        toys.write_nanoaod(f"nano-{n}.root", ak.with_field(many.constituents, 0, "charge"))
    row("One thread", "100 jets", "10,000 jets")
    for name, case in cases.items():
        row(
            name,
            *(f"{timed(lambda given=given, case=case: case(*given))[0]:.3f} s" for given in inputs),
        )


def commands(partons, particles):
    for line in (
        "--help",
        "study",
        "probe",
        "probe --tagger mass",
        "shift",
        "audit",
        "tag particles-10000.parquet",
        "report irc-study",
    ):
        row(f"`{line}`", command(*line.split()))
    text = toys.lhe_text(toys.top_events(partons.constituents[:10_000]))
    rows = np.zeros(2000, [("index", "i8"), ("values_block_0", "f4", 804), ("values_block_1", "i8", 2)])
    padded = [
        ak.fill_none(ak.pad_none(particles.constituents[f], 200, clip=True), 0).to_numpy()
        for f in ("E", "px", "py", "pz")
    ]
    rows["values_block_0"][:, :800] = np.stack(padded, axis=-1).reshape(2000, -1)
    for n in (100_000, 1_000_000):
        Path(f"{n}.lhe").write_text(text * (n // 10_000))
        parquet.write(f"{n}.parquet", (repeated(partons, 100_000, i) for i in range(n // 100_000)), {})
        with h5py.File(f"{n}.h5", "w") as file:
            file["table/table"] = np.tile(rows, n // 10 // 2000 * 2)
    one = ["--executor", "iterative"]
    row("`convert`, LHE", *(command("convert", f"{n}.lhe", "--out", "x.parquet") for n in (100_000, 1_000_000)))
    for kind in ("lhe", "parquet"):
        row(
            f"`study --tagger mass`, {kind}",
            *(command("study", f"{n}.{kind}", "--tagger", "mass", *one) for n in (100_000, 1_000_000)),
        )
    row(
        "`tag --tagger mass`, HDF5 (a fifth of the jets)",
        *(command("tag", f"{n}.h5", "--tagger", "mass", *one) for n in (100_000, 1_000_000)),
    )
    row("`study`, Parquet, two workers", *(command("study", f"{n}.parquet") for n in (100_000, 1_000_000)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for part in (functions, commands):
            part(irc.example_jets("partons"), irc.example_jets("particles"))
