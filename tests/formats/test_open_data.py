"""Files built to the published layouts of ATLAS's top tagging data and of EnergyFlow."""

import gzip

import awkward as ak
import h5py
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main

JETS = toys.random_jets(50)
JETS = JETS[ak.argsort(JETS.pt, ascending=False)]
LABELS, WEIGHTS = np.arange(50) % 2, np.linspace(1, 2, 50)


def pad(values):
    return ak.fill_none(ak.pad_none(values, 200, clip=True), 0).to_numpy()


def write_atlas(path, scale=1000):
    with h5py.File(path, "w") as store:
        for name, values in {"pt": scale * JETS.pt, "eta": JETS.eta, "phi": JETS.phi, "E": scale * JETS.E}.items():
            store[f"fjet_clus_{name}"] = pad(values).astype("f4")
        store.update(labels=LABELS, training_weights=WEIGHTS, fjet_clus_taste=pad(JETS.charge))
        store["fjet_m"] = ak.sum(JETS, axis=1).mass.to_numpy()
    return path


def assert_jets(table, radius):
    for field in ("px", "py", "pz"):
        np.testing.assert_allclose(ak.flatten(table.constituents[field]), ak.flatten(JETS[field]), 1e-5, 1e-4)
    assert table.label.tolist() == LABELS.tolist()
    assert irc.probe(table[:3], "mass").settings["radius"] == radius


def test_atlas(tmp_path, no_figures):
    path = write_atlas(tmp_path / "test.h5")
    (tmp_path / "test.h5.gz").write_bytes(gzip.compress(path.read_bytes()))
    for name in ("test.h5", "test.h5.gz"):
        parts = list(irc.iterate(tmp_path / name, chunksize=20))
        assert [len(part) for part in parts] == [20, 20, 10]
        assert_jets(table := ak.concatenate(parts), 1.0)
        assert table.weight.tolist() == WEIGHTS.tolist() and ak.all(table.constituents.taste == JETS.charge)
        options = ["--tagger", "mass", "--chunksize", "7", "--stored", "m", "--out", str(tmp_path / "out")]
        assert main(["tag", str(tmp_path / name), *options]) == 0
        assert irc.load_result(tmp_path / "out").summary()["closure"]["agreeing"] == 50
    assert_jets(irc.read(write_atlas(tmp_path / "gev.h5", 1), unit="GeV"), 1.0)
    with pytest.raises(irc.IRCError, match="small enough for GeV"):
        irc.read(tmp_path / "gev.h5")
    (tmp_path / "cut.h5.gz").write_bytes((tmp_path / "test.h5.gz").read_bytes()[:-2000])
    with pytest.raises(irc.IRCError, match="cut"):
        irc.read(tmp_path / "cut.h5.gz")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_energyflow(tmp_path, save):
    columns = [JETS.pt, JETS.eta, JETS.phi + 2 * np.pi, 211 * JETS.charge]
    save(tmp_path / "QG_jets.npz", X=np.stack([pad(x) for x in columns], axis=-1), y=LABELS.astype(float))
    np.savez(tmp_path / "network.npz", weights=WEIGHTS)
    table = ak.concatenate(list(irc.iterate(tmp_path, chunksize=20)))
    assert_jets(table, 0.4)
    assert ak.all(table.constituents.pdgId == 211 * JETS.charge)
    save(tmp_path / "other.npz", X=np.stack([pad(JETS[x]) for x in ("px", "py", "pz", "E")], axis=-1), y=LABELS)
    for name in ("other.npz", "network.npz"):
        with pytest.raises(irc.IRCError, match="from_padded"):
            irc.read(tmp_path / name)


@pytest.mark.parametrize(
    ("tree", "branch", "message"),
    [
        ("CollectionTree", "AnalysisLargeRJetsAuxDyn.pt", "PHYSLITE keeps no jet constituents"),
        ("Events", "patJets_slimmedJetsAK8__PAT.obj", "MiniAOD"),
        ("mini", "largeRjet_pt", "largeRjet_pt.*no constituents"),
    ],
)
def test_files_without_constituents(tmp_path, tree, branch, message):
    with pytest.raises(irc.IRCError, match=message):
        irc.read(toys.write_tree(tmp_path / "a.root", {branch: JETS.pt}, tree))
