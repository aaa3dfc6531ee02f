"""Pythia's events, written as HepMC, against FastJet's jets of the same particles."""

import gzip

import awkward as ak
import fastjet
import numpy as np
import pyhepmc
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main


@pytest.fixture(scope="module")
def events():
    import pythia8mc

    pythia, made = pythia8mc.Pythia("", False), []
    for line in ("Print:quiet = on", "Top:gg2ttbar = on", "PhaseSpace:pTHatMin = 600", "PartonLevel:MPI = off"):
        pythia.readString(line)
    pythia.init()
    while len(made) < 12:
        pythia.next()
        record = [pythia.event[i] for i in range(1, pythia.event.size())]
        columns = [[getattr(p, name)() for p in record] for name in ("px", "py", "pz", "e", "m", "id", "statusHepMC")]
        # Only decays of tops and bosons matter here, so every other particle hangs on the first beam.
        heavy = [p.mother1() if pythia.event[p.mother1()].idAbs() in (6, 24) else 1 for p in record]
        parents = np.array([[0, 0], [0, 0], *([mother, mother] for mother in heavy[2:])], np.int32)
        parents[parents[:, 0] == 1, 1] = 2
        event = pyhepmc.GenEvent()
        event.from_hepevt(
            len(made), *map(np.array, columns[:5]), *(np.array(c, np.int32) for c in columns[5:]), parents
        )
        event.run_info = pyhepmc.GenRunInfo()
        event.run_info.weight_names = ["down", "Default"]
        event.weights = [9.0, len(made) - 2.5]
        tops = [pythia.event[p.iBotCopyId()] for p in record[:8] if p.idAbs() == 6]
        ws = [pythia.event[pythia.event[top.daughter1()].iBotCopyId()] for top in tops]
        hadronic = [top.p() for top, w in zip(tops, ws, strict=True) if pythia.event[w.daughter1()].idAbs() < 6]
        made.append((event, [(p.eta(), p.phi()) for p in hadronic]))
    return made


def write(path, events, kind="hepmc3", unit="GEV"):
    with pyhepmc.open(path, "w", format=kind) as file:
        for event, _ in events:
            event.set_units(getattr(pyhepmc.Units, unit), pyhepmc.Units.MM)
            file.write(event)
            event.set_units(pyhepmc.Units.GEV, pyhepmc.Units.MM)
    return path


def fastjets(event, radius):
    visible = [
        fastjet.PseudoJet(*p.momentum) for p in event.particles if p.status == 1 and abs(p.pid) not in (12, 14, 16)
    ]
    sequence = fastjet.ClusterSequence(visible, fastjet.JetDefinition(fastjet.antikt_algorithm, radius))
    return [(jet.pt(), len(jet.constituents())) for jet in fastjet.sorted_by_pt(sequence.inclusive_jets(20))]


@pytest.mark.parametrize(("name", "kind", "unit"), [("a.hepmc3", "hepmc3", "GEV"), ("a.hepmc.gz", "hepmc2", "MEV")])
def test_jets_weights_and_labels(tmp_path, events, name, kind, unit):
    path = write(tmp_path / name, events, kind, unit)
    table = ak.concatenate(list(irc.iterate(tmp_path, radius=0.8, chunksize=5)))
    expected = [fastjets(event, 0.8) for event, _ in events]
    axes, event = ak.sum(table.constituents, axis=1), np.repeat(np.arange(12), [*map(len, expected)])
    np.testing.assert_allclose(np.transpose([axes.pt, ak.num(table.constituents)]), np.concatenate(expected))
    assert table.weight.tolist() == (event - 2.5).tolist() and ak.sum(table.events) == 12
    near = [
        any(np.hypot(jet.eta - eta, (jet.phi - phi + np.pi) % (2 * np.pi) - np.pi) < 0.6 for eta, phi in events[i][1])
        for jet, i in zip(axes, event, strict=True)
    ]
    assert table.label_top.tolist() == near and 5 < sum(near) < 24 and ak.all(table.label >= table.label_top)
    assert ak.all(table.constituents.charge[table.constituents.pdgId == -211] == -1)
    assert main(["convert", str(path), "--radius", "0.8", "--out", str(tmp_path / "out/jets.parquet")]) == 0
    assert irc.probe(irc.read(tmp_path / "out")[:1], "mass").settings["radius"] == 0.8


@pytest.mark.parametrize("kind", ["hepmc2", "hepmc3"])
def test_cut_damaged_and_joined_files(tmp_path, events, kind):
    text = write(tmp_path / "whole", events[:3], kind).read_bytes()
    jets, last = len(irc.read(tmp_path / "whole")), text.rindex(b"\nE ") + 1
    particle = text.index(b"\nP ", last + 2000)
    broken = [text[:last], text[: last + 5000], text[:last] + text, gzip.compress(text)[:-500]]
    broken.append(text[:particle] + text[particle:].replace(b"e+0", b"xx0", 1))
    for content in (*broken, text[:particle] + text[text.index(b"\n", particle + 1) :]):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(irc.IRCError, match=r"cut short|damaged"):
            irc.read(tmp_path / "bad")
    (tmp_path / "joined").write_bytes(text.replace(b"\n", b"\r\n") + text)
    assert len(irc.read(tmp_path / "joined")) == 2 * jets


def test_arrays_of_events():
    near = toys.polar(
        [[100.0, 50, 30, 70, 5], [], [1.0]], [[0, 0.5, 2, 0.1, -2], [], [0]], 0.0, pdgId=[[1, 2, 3, 12, 5], [], [6]]
    )
    assert irc.cluster(near, 0.4).pdgId.tolist() == [[[1], [2], [3]], [], []]
    assert irc.cluster(near[::-1], 0.8, min_pt=2).pdgId.tolist() == [[], [], [[1, 2], [3], [5]]]
    assert irc.cluster(near[1:2]).tolist() == [[]] and irc.cluster(near[:0]).ndim == 3
    with pytest.raises(irc.IRCError, match="status"):
        irc.cluster(ak.with_field(near, near.pdgId, "status"))
