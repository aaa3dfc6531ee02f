import json

import awkward as ak
import h5py
import numpy as np
import pytest
import toys
from coffea.nanoevents import BaseSchema, NanoAODSchema, NanoEventsFactory

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.formats.sources import expand

pytestmark = pytest.mark.filterwarnings("ignore:Missing cross-reference")
JETS = toys.random_jets(60)


def sums(jets):
    return ak.flatten(ak.sum(jets.pt, axis=-1), axis=None)


def events(path, schema=NanoAODSchema):
    return NanoEventsFactory.from_root({path: "Events"}, schemaclass=schema, mode="virtual").events()


@pytest.fixture
def nano(tmp_path):
    return toys.write_nanoaod(tmp_path / "nano.root", JETS, 3)


@pytest.mark.parametrize("schema", [NanoAODSchema, BaseSchema])
def test_constituents_are_joined_on_the_jet_index(nano, schema):
    jets = irc.constituents(events(nano, schema), "FatJet")
    np.testing.assert_allclose(sums(jets), sums(JETS))
    assert ak.flatten(ak.sum(jets.charge, axis=-1)).tolist() == ak.sum(JETS.charge, axis=1).tolist()


def test_masks_may_come_before_or_after(nano):
    whole = events(nano)
    everything, kept, order = irc.constituents(whole), whole.event % 3 > 0, ak.argsort(whole.FatJet.pt)
    np.testing.assert_allclose(sums(irc.constituents(whole[kept])), sums(everything[kept]))
    for choice in (whole.FatJet.pt > 600, order):
        masked = events(nano)
        masked["FatJet"] = masked.FatJet[choice]
        np.testing.assert_allclose(sums(irc.constituents(masked[kept])), sums(everything[choice][kept]))


@pytest.mark.parametrize(("jet", "candidate"), [(0, 9999), (0, -1), (7, 0)])
def test_dangling_references_are_errors(tmp_path, jet, candidate):
    links = ak.zip({"jetIdx": [[jet]], "pfCandIdx": [[candidate]]})
    with pytest.raises(irc.IRCError, match=r"bad.root: FatJetPFCand has a dangling"):
        irc.read(toys.write_nanoaod(tmp_path / "bad.root", JETS[:2], FatJetPFCand=links))


def test_read_carries_event_weights_to_jets(nano):
    table = irc.read(nano)
    assert table.weight[:6].tolist() == [-1, -1, -1, 2, 2, 2]
    assert (len(table), ak.sum(table.events)) == (60, 20)
    assert ak.sum(irc.read(nano, max_jets=4).events) == 2


def test_convert_keeps_everything(tmp_path, nano):
    assert main(["convert", nano, "--out", str(tmp_path / "jets.parquet")]) == 0
    assert irc.read(tmp_path / "jets.parquet").tolist() == irc.read(nano).tolist()
    assert main(["convert", nano, "--out", nano]) == 1
    assert len(irc.read(nano)) == 60


def test_a_table_saved_by_awkward_reads_back(tmp_path, nano):
    ak.to_parquet(irc.read(nano), tmp_path / "table")
    assert irc.read(tmp_path / "table").tolist() == irc.read(nano).tolist()


def test_jetclass_labels(tmp_path):
    columns = {f"part_{name}": JETS[f] for name, f in zip(("px", "py", "pz", "energy"), JETS.fields, strict=False)}
    qcd = np.arange(60) % 2
    path = toys.write_tree(
        tmp_path / "a.root", columns | {"label_QCD": qcd.astype("f4"), "label_Tbqq": qcd == 0}, "tree"
    )
    assert irc.read(path).label.tolist() == (1 - qcd).tolist()


def test_the_top_reference_layout_under_any_name(tmp_path):
    rows = np.zeros(60, [("index", "i8"), ("values_block_0", "f4", 804), ("values_block_1", "i8", 2)])
    padded = [ak.fill_none(ak.pad_none(JETS[f], 200, clip=True), 0).to_numpy() for f in ("E", "px", "py", "pz")]
    rows["values_block_0"][:, :800], rows["values_block_1"][:9, 1] = np.stack(padded, axis=-1).reshape(60, -1), 1
    with h5py.File(tmp_path / "misnamed.root", "w") as file:
        file["table/table"] = rows
    table = irc.read(tmp_path / "misnamed.root")
    np.testing.assert_allclose(sums(table.constituents), sums(JETS), rtol=1e-6)
    assert ak.sum(table.label) == 9


def test_globs_folders_urls_and_filesets(tmp_path):
    (tmp_path / "in [1]").mkdir()
    a, b = (toys.write_nanoaod(tmp_path / "in [1]" / name, JETS) for name in ("a.root", "b.root"))
    (tmp_path / "in [1]" / "notes.txt").write_text("not jets")
    assert (
        len(irc.read(tmp_path / "in [1]")) == len(irc.read(f"{tmp_path}/in*/*.root")) == len(irc.read([a, b, a])) == 120
    )
    assert len(irc.read(f"file://{a}")) == 60
    fileset = {
        "x": [a],
        "y": {"files": {a: "Events", b: {"object_path": "Events"}}},
        "z": {"treename": "Events", "files": [b]},
    }
    (tmp_path / "set.json").write_text(json.dumps(fileset), "utf-8-sig")
    assert {name: len(files) for name, files in expand(tmp_path / "set.json").items()} == {"x": 1, "y": 2, "z": 1}
    for path, message in (("*.lhe", "no file matches"), ("gone.root", "gone.root: no such file")):
        with pytest.raises(irc.IRCError, match=message):
            irc.read(tmp_path / path)
