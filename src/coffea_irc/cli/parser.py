"""The command line's grammar. An option that is left out keeps the library's default."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from coffea_irc.measure.arguments import COUNT, Command
from coffea_irc.measure.kinds import KINDS, part
from coffea_irc.samples.processes import PROCESSES, VARIATIONS
from coffea_irc.scorecard.options import COMMAND as AUDIT

MEASURING: dict[str, Command] = {"audit": AUDIT} | {kind: part(kind, "options").COMMAND for kind in KINDS}
FILES = "files, globs, folders, URLs or coffea fileset JSON: LHE, HepMC, Parquet, ROOT, HDF5 or EnergyFlow's npz"
RANGE: dict[str, Any] = {"nargs": 2, "type": float, "metavar": ("LOW", "HIGH")}
UNIT: dict[str, Any] = {"choices": ["MeV", "GeV", "TeV"], "help": "of the stored momenta (default: GeV, if plausible)"}
RADIUS: dict[str, Any] = {
    "type": float,
    "metavar": "R",
    "help": "of the jets, which HepMC events are clustered into (default: what their file tells, or 1.0)",
}


def build() -> argparse.ArgumentParser:
    """The parser of every command."""
    parser = argparse.ArgumentParser(
        prog="coffea-irc",
        description="Is a jet tagger infrared and collinear safe, and how much does it matter?",
        epilog="example:\n  coffea-irc probe --tagger cnn --out irc-probe",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, example: str) -> argparse.ArgumentParser:
        epilog = f"example:\n  coffea-irc {name} {example}"
        return commands.add_parser(
            name, help=purpose, description=purpose, epilog=epilog, formatter_class=parser.formatter_class
        )

    for name, own in MEASURING.items():
        _measurement(command(name, own.purpose, own.example), name, own)

    report = command("report", "add saved results and draw them again", "monday/ tuesday/result.zip --out both")
    report.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULT",
        help="saved results or output folders; those of one dataset are added, and loose files all count as one",
    )
    report.add_argument("--out", type=Path, default=Path("irc-report"), metavar="DIR", help="default: %(default)s")
    _captions(report.add_argument)

    _generate(
        command(
            "generate", "simulate jets with Pythia 8, or partons with MadGraph", "top --jets 10000 --seed 1 --out top"
        )
    )
    _train(command("train", "train an ensemble of image networks", "top/ qcd/ --members 5 --out my-cnn.npz"))

    convert = command("convert", "write any input as Parquet, one row per jet", "events.lhe.gz --out jets.parquet")
    convert.add_argument("files", nargs="+", metavar="FILES", help=FILES)
    convert.add_argument("--out", "-o", type=Path, metavar="FILE", help="default: the first file's name, with .parquet")
    convert.add_argument("--jets", metavar="NAME", help="the collection, for NanoAOD and Delphes")
    convert.add_argument("--max-jets", **COUNT, help="stop after this many")
    convert.add_argument("--unit", **UNIT)
    convert.add_argument("--radius", **RADIUS)
    return parser


def _measurement(parser: argparse.ArgumentParser, name: str, own: Command) -> None:
    files = FILES + (f" (default: {own.without_files})" if own.bundled else "")
    parser.add_argument("files", nargs="*" if own.bundled else "+", metavar="FILES", help=files)
    parser.add_argument("--out", type=Path, default=Path(f"irc-{name}"), metavar="DIR", help="default: %(default)s")

    _captions(parser.add_argument)

    add = parser.add_argument_group("tagger").add_argument
    add(
        "--tagger",
        action="append",
        metavar="T",
        help="a built-in's name, a model's file, or module:name; repeat to compare (default: cnn)",
    )
    add(
        "--signal", nargs="+", metavar="CLASS", help="of a multi-class model, such as 'Top_*'; the score is S / (S + B)"
    )
    add("--background", nargs="+", metavar="CLASS", help="default: all other classes")
    add("--logits", action="store_true", default=None, help="score a model by ln(S / B), which does not saturate")
    add("--outputs", choices=["probabilities", "logits"], help="what a model gives, where its values do not tell")
    add("--output", metavar="NAME", help="which of a model's several outputs holds the score")
    add("--signature", metavar="NAME", help="of a SavedModel that has several")
    add("--signal-is-low", action="store_true", default=None, help="signal jets score low, and are tagged below a cut")
    add("--cloud", metavar="MODULE:NAME", help="the irc.Cloud that makes the model's padded arrays")
    add("--batch-size", **COUNT, help="the most jets that a point-cloud model gets at once")
    add("--carry", nargs="+", metavar="INPUT", help="weaver's inputs to take from the particles' fields")
    add("--preprocess", type=Path, metavar="JSON", help="weaver's file, if it is not beside the ONNX model")
    add("--engine", choices=["auto", "sparse", "tensorflow"], help="for image networks (default: auto)")
    _grid(add, "of a Keras model's image")

    add = parser.add_argument_group("jets").add_argument
    add("--jets", metavar="NAME", help="the collection, for NanoAOD and Delphes")
    add("--unit", **UNIT)
    add("--radius", **RADIUS)
    add("--pt", **RANGE, help=f"jet pT window in GeV (default: {own.window[0]})")
    add("--mass", **RANGE, help=f"jet mass window in GeV (default: {own.window[1]})")
    add("--score-range", **RANGE, help="span of the score bins (default: the tagger's own, or 0 1)")

    add = parser.add_argument_group("running").add_argument
    add("--workers", **COUNT, help="local processes (default: one per core, for a large input)")
    add("--executor", choices=["iterative", "futures", "dask"], help="dask starts a local cluster")
    add("--scheduler", metavar="ADDRESS", help="join this Dask cluster instead")
    add("--chunksize", **COUNT, help="rows per task")
    add("--max-jets", **COUNT, help="read only this many per dataset")
    add("--checkpoint", type=Path, metavar="DIR", help="keep finished chunks here, and resume from them")
    add("--skip-bad-files", action="store_true", help="go on without unreadable files, and list them")
    add("--scratch", type=Path, metavar="DIR", help="for Parquet copies of LHE input; workers must see it")
    own.add_options(parser.add_argument_group(name).add_argument)


def _captions(add: Any) -> None:
    add("--experiment", metavar="TEXT", help="a label for the figures, such as 'CMS Simulation Preliminary'")
    add("--selection", metavar="TEXT", help="for the figures: the cuts that made these files")


def _grid(add: Any, of: str) -> None:
    add("--pixels", **COUNT, help=f"cells along each side {of} (default: 30)")
    add("--pitch", type=float, metavar="SIZE", help="their width in eta and phi (default: 0.1)")


def _generate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    processes = [*PROCESSES, "partons", "all", "showers"]
    add("process", type=str.lower, choices=processes, help="h is H to bb; all and showers are parts of the manifest")
    add("--pt", **RANGE, help="jet pT window in GeV (default: 800 900)")
    add("--mass", **RANGE, help="jet mass window in GeV (default: none; without --pt, 130 210 for top, qcd and qqbar)")
    add("--radius", type=float, metavar="R", help="of the anti-kT jets (default: 1.0)")
    add("--variation", choices=list(VARIATIONS), help="of the shower or the hadronisation (default: nominal)")
    add("--jets", "--events", "-n", dest="size", **COUNT, help="jets; for partons and --lhe, events (default: 10000)")
    add("--seed", type=int, default=1, metavar="N", help="1 to 9999; samples with different seeds share no event")
    add("--lhe", type=Path, metavar="FILE", help="shower these events instead of Pythia's own")
    add(
        "--pythia", action="append", default=[], metavar="SETTING", help="such as 'PartonShowers:model = 2'; repeatable"
    )
    add("--only", nargs="+", metavar="SAMPLE", help="of the manifest, just these, such as '*-train'")
    add("--workers", **COUNT, help="default: one per core")
    add("--out", type=Path, metavar="DIR", help="default: in your cache folder; run again to resume")


def _train(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILES", help="labelled jets (default: those of 'generate all')")
    add("--validation", nargs="+", metavar="FILES", help="default: a tenth of the training jets")
    add("--out", type=Path, default=Path("network.npz"), metavar="FILE", help="default: %(default)s")
    add("--members", **COUNT, default=1, help="networks that differ only in their seed; run again to resume")
    add("--seed", type=int, default=0, metavar="N", help="of the first member")
    add(
        "--recipe",
        choices=["default", "paper"],
        default="default",
        help="paper: Adam at 0.05, 100 epochs, batches of 1000",
    )
    add("--architecture", choices=["cnn", "mlp"], help="default: cnn")
    add("--robust", action="store_true", help="smooth imaging, and a penalty on the change under emissions")
    add("--strength", type=float, metavar="S", help="weight of that penalty")
    add("--epochs", **COUNT, help="at most")
    add("--learning-rate", type=float, metavar="RATE", help="Adam's, at the start")
    add("--batch", **COUNT, help="jets per step")
    add("--bfloat16", action="store_true", default=None, help="faster on processors that have it")
    add("--max-jets", **COUNT, help="a random subset of the training jets")
    _grid(add, "of the image")
