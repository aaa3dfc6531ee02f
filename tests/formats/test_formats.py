import json

import awkward as ak
import h5py
import numpy as np
import pytest
import toys
import uproot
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
    a, b = (toys.write_nanoaod(tmp_path / "in [1]" / f"{i}.root", toys.random_jets(60, seed=i)) for i in (0, 1))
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


def test_the_radius_travels_with_the_jets(tmp_path, nano):
    assert main(["convert", nano, "--out", str(tmp_path / "jets.parquet")]) == 0
    whole = events(nano)
    for jets in (irc.constituents(whole)[whole.FatJet.pt > 500], irc.read(tmp_path / "jets.parquet").constituents[::2]):
        summary = irc.probe(jets, "mass").summary()
        assert summary["settings"]["radius"] == 0.8 and summary["provenance"]["collections"] == ["FatJet"]
    assert irc.probe(JETS, "mass").settings["radius"] == 1


def test_a_file_counts_once_and_a_copy_is_refused(tmp_path, nano):
    (tmp_path / "link.root").symlink_to(nano)
    assert len(irc.read(tmp_path)) == 60
    assert main(["convert", nano, "--out", str(tmp_path / "copy.parquet")]) == 0
    with pytest.raises(irc.IRCError, match="the same jets"):
        irc.read(tmp_path)
    assert main(["tag", str(tmp_path), "--tagger", "mass", "--out", str(tmp_path / "out")]) == 1


def test_nothing_that_was_given_is_dropped(tmp_path, nano):
    (tmp_path / "label=1").mkdir()
    path = toys.write_rows(tmp_path / "label=1/a.parquet", JETS, genWeight=np.arange(60.0), jet_label=np.arange(60) % 2)
    table = irc.read(path)
    assert table.weight.tolist() == list(range(60)) and set(table.label.tolist()) == {1}
    with pytest.raises(irc.IRCError, match="no collection 'Jet'"):
        irc.read(path, "Jet")
    fileset = {"x": {"files": {nano: {"object_path": "Events", "steps": [[0, 2], [10, 13]]}}}}
    (tmp_path / "set.json").write_text(json.dumps(fileset))
    np.testing.assert_allclose(sums(irc.read(tmp_path / "set.json").constituents), sums(JETS)[np.r_[0:6, 30:39]])
    (tmp_path / "set.json").write_text(json.dumps(fileset).replace("[10, 13]", "[1, 13]"))
    with pytest.raises(irc.IRCError, match="overlap"):
        irc.read(tmp_path / "set.json")


def test_nanoaod_as_parquet_and_as_zipped_rntuple(tmp_path, nano):
    tree = uproot.open(nano)["Events"].arrays(filter_name=lambda name: not name.startswith("n"))
    ak.to_parquet(tree, tmp_path / "nano.parquet")
    names = ("FatJet", "PFCand", "FatJetPFCand")
    zipped = {n: ak.zip({f.split("_")[1]: tree[f] for f in tree.fields if f.startswith(f"{n}_")}) for n in names}
    with uproot.recreate(tmp_path / "zipped.root") as file:
        file["Events"] = zipped | {"genWeight": tree.genWeight}
    for name in ("nano.parquet", "zipped.root"):
        assert irc.read(tmp_path / name).tolist() == irc.read(nano).tolist()


@pytest.mark.parametrize("with_puppi", [True, False])
def test_puppi_weights_go_only_on_jets_clustered_with_them(with_puppi):
    candidates = {"pt": [[300.0, 200.0]], "eta": [[0.1, 0.1]], "phi": [[1.0, 1.0]], "mass": [[0.0, 0.0]]}
    raw = 400.0 if with_puppi else 500.0
    jet = {"pt": [[1.25 * raw]], "eta": [[0.1]], "phi": [[1.0]], "rawFactor": [[0.2]]}
    links = {"jetIdx": [[0, 0]], "pFCandsIdx": [[0, 1]]}
    tables = {"Jet": jet, "PFCands": candidates | {"puppiWeight": [[1.0, 0.5]]}, "JetPFCands": links}
    found = irc.constituents(ak.Array({name: ak.zip(table) for name, table in tables.items()}), "Jet")
    assert ak.sum(found.pt) == pytest.approx(raw) and ak.sum(found.pt / found.momentumWeight) == pytest.approx(500)


def test_partons_without_a_top_must_be_one_jet():
    def partons(phi):
        part = {
            "pt": [[400.0, 300.0]],
            "eta": [[0.0, 0.0]],
            "phi": [[0.0, phi]],
            "mass": [[0.0, 0.0]],
            "pdgId": [[1, 9]],
        }
        return irc.partons(ak.Array({"LHEPart": ak.zip(part)}))

    assert partons(0.4).pdgId.tolist() == [[[1, 21]]]
    with pytest.raises(irc.IRCError, match="whole event"):
        partons(3.0)


def test_the_classes_of_jetclass_follow_the_model(tmp_path, particles, no_figures):
    jets, kind = particles.constituents[:300], np.arange(300) % 3
    flags = {f"label_{name}": kind == i for i, name in enumerate(("QCD", "Hbb", "Tbqq"))}
    table = irc.read(toys.write_rows(tmp_path / "a.parquet", jets, **flags))
    expected = irc.tag(jets[kind != 1], toys.spread, labels=kind[kind != 1] == 2).summary()["auc"]
    summary = irc.tag(table, irc.load_tagger(toys.spread, signal="Tbqq", background="QCD")).summary()
    assert summary["auc"] == expected and summary["provenance"]["classes"] == ["Tbqq against QCD"]
    assert irc.tag(table, irc.load_tagger(toys.spread, signal="top")).summary()["auc"] is None
    with pytest.raises(irc.IRCError, match="different"):
        irc.tag(table[:99], irc.load_tagger(toys.spread, signal="Tbqq")) + irc.tag(
            table[99:], irc.load_tagger(toys.spread, signal="Hbb")
        )
    options = [
        "--tagger",
        "girth",
        "--background",
        "QCD",
        "--out",
        str(tmp_path / "out"),
        "--checkpoint",
        str(tmp_path / "kept"),
    ]
    for more in ([], ["--tagger", "toys:spread"]):
        for signal in ("Hbb", "Tbqq"):
            assert main(["tag", str(tmp_path / "a.parquet"), *options, *more, "--signal", signal]) == 0
            summary = irc.load_result(tmp_path / "out" / ("sample--girth" if more else "")).summary()
            assert summary["jets"] == {"unlabelled": 100, "background": 100, "signal": 100}
            assert summary["provenance"]["classes"] == [f"{signal} against QCD"]


@pytest.mark.parametrize("others", [0, 4])
def test_an_oversized_jet_is_refused_from_the_counts(tmp_path, others):
    counts = [20_000] + [1] * others
    jets = toys.cartesian(toys.polar(ak.unflatten(np.ones(sum(counts)), counts), 0.0, 0.0))
    with pytest.raises(irc.IRCError, match="limit of 10000"):
        irc.read(toys.write_rows(tmp_path / "a.parquet", jets))
