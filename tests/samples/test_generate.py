import shutil

import awkward as ak
import numpy as np
import pytest

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.formats import parquet
from coffea_irc.samples import generate, pythia
from coffea_irc.samples.processes import VARIATIONS


def test_shards_are_seeded_in_the_window_and_resumed(tmp_path, monkeypatch):
    monkeypatch.setattr(generate, "JETS_PER_SHARD", 10)
    arguments = ["generate", "top", "--jets", "15", "--seed", "7", "--out", str(tmp_path)]
    assert main(arguments) == 0
    table, (first, second) = irc.read(tmp_path), sorted(tmp_path.iterdir())
    jets = ak.sum(table.constituents, axis=1)
    assert len(set(jets.pt.tolist())) == 15 == ak.sum(table.label)
    assert ak.all((abs(jets.pt - 850) < 50.01) & (abs(jets.mass - 170) < 40.01))
    assert parquet.metadata(second)["settings"]["seed"] == 701

    written = first.stat().st_mtime_ns
    second.unlink()
    assert main(arguments) == 0
    assert first.stat().st_mtime_ns == written and irc.read(tmp_path).tolist() == table.tolist()
    assert main([*arguments, "--pythia", "PartonLevel:MPI = off"]) == 1


@pytest.mark.parametrize(("process", "mass"), [("W", 80.4), ("Z", 91.2), ("H", 125.0)])
def test_bosons_at_any_pt_and_radius(tmp_path, process, mass):
    line = ["generate", process, "--jets", "20", "--pt", "500", "700", "--radius", "0.8", "--out", str(tmp_path)]
    assert main([*line, "--variation", "no-mpi"]) == 0
    table = irc.read(tmp_path)
    jets = ak.sum(table.constituents, axis=1)
    assert ak.all(table.label == 1) and ak.all(abs(jets.pt - 600) < 100.01) and abs(np.median(jets.mass) - mass) < 6
    assert (
        0.6 < ak.max(table.constituents.deltaRapidityPhi(jets)) < 1
        and irc.probe(table[:1], "mass").settings["radius"] == 0.8
    )
    assert main([*line, "--variation", "no-mpi"]) == 0 and main(line) == 1


def test_variations_change_the_radiation():
    def multiplicity(process, variation):
        spec = generate.Spec(process, 60, 1, pt=(300, 400))
        cards = pythia.commands(process, spec.cuts, False, [*VARIATIONS[variation], *VARIATIONS["no-mpi"]])
        return pythia.make_jets(process, cards, 1, spec.cuts, 0.6, spec.size).jets.counts.mean()

    gluons = [multiplicity("gluon", variation) for variation in ("no-hadronisation", "fsr-down", "fsr-up")]
    assert gluons == sorted(gluons) and multiplicity("quark", "fsr-up") < 0.8 * gluons[-1]


def test_showering_an_lhe_file_uses_each_event_once(tmp_path, shared, monkeypatch):
    monkeypatch.setattr(generate, "JETS_PER_SHARD", 20)
    events = shared / "lhe/top-gluon-madgraph.lhe.gz"
    assert main(["generate", "top", "--lhe", str(events), "--events", "40", "--out", str(tmp_path)]) == 0
    tops = ak.sum(irc.read(events, max_jets=40).constituents, axis=1)
    nearest = [np.argmin(tops.deltaR(jet)) for jet in ak.sum(irc.read(tmp_path).constituents, axis=1)]
    assert min(nearest) < 20 <= max(nearest) and len(set(nearest)) == len(nearest)


def test_the_manifests_seeds_never_overlap():
    seeds = [
        spec.shard_seed(i)
        for part in ("samples", "showers")
        for spec in generate.manifest(part).values()
        for i in range(250)
    ]
    assert len(set(seeds)) == len(seeds)


def test_missing_madgraph_says_how_to_install_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["generate", "partons", "--out", str(tmp_path)]) == 1
    assert "conda install" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("mg5_aMC"), reason="MadGraph is not installed")
def test_madgraph(tmp_path):
    assert main(["generate", "partons", "--events", "100", "--out", str(tmp_path)]) == 0
    assert ak.sort(irc.read(tmp_path).constituents.pdgId).tolist() == [[-1, 2, 5, 21]] * 100
