"""CMS's ParticleNet, rebuilt from PFNano, against the scores that CMS stored."""

import json

import awkward as ak
import numpy as np
import pytest
import toys
import uproot
from coffea import processor
from coffea.nanoevents import BaseSchema, NanoAODSchema, NanoEventsFactory

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.core import vertices
from coffea_irc.core.boundary import as_jets

pytestmark = pytest.mark.filterwarnings("ignore:Missing cross-reference", "ignore:Branch .* already exists")
SIGNALS = {"T": ["Top_bcq", "Top_bqq"], "W": "W_*", "Z": "Z_*", "Hbb": "H_bb", "Hcc": "H_cc", "H4q": "H_qqqq"}


@pytest.fixture
def load(shared):
    return lambda kind: irc.load_tagger(shared / "cms/particlenet-ak8", signal=SIGNALS[kind], background="QCD_*")


@pytest.fixture
def path(shared):
    return str(shared / "nanoaod/pfnano.root")


def stored(path, kind):
    return ak.flatten(uproot.open(path)["Events"][f"FatJet_particleNet_{kind}vsQCD"].array()).to_numpy()


def test_the_stored_discriminants(load, path):
    table = irc.read(path)
    misses = np.array([abs(load(kind)(table)[:, 0] - stored(path, kind)) for kind in SIGNALS])
    assert np.flatnonzero(misses.max(axis=0) > 0.01).tolist() == [1] and np.median(misses) < 1e-4


def test_the_one_miss_is_the_files_rounding(load, path):
    """Directions are stored with 12 bits, and within that this jet's score spans the stored one."""
    jets, rng = irc.read(path).constituents[[1] * 60], np.random.default_rng(0)

    def blurred(x):
        return x + ak.unflatten(rng.uniform(-0.5, 0.5, ak.count(x)), ak.num(x)) * 2 ** (np.floor(np.log2(abs(x))) - 12)

    fields = {name: jets[name] for name in jets.fields[4:]}
    moved = ak.zip({"pt": jets.pt, "eta": blurred(jets.eta), "phi": blurred(jets.phi), "mass": jets.mass} | fields)
    scores = load("W")(moved)
    assert scores.min() < 0.51 and scores.max() > stored(path, "W")[1] - 0.005


def test_every_route_gives_the_same_scores(load, path, shared, tmp_path):
    tagger = load("T")
    expected = tagger(irc.read(path))
    events = NanoEventsFactory.from_root({path: "Events"}, schemaclass=NanoAODSchema).events()
    jets, mask = irc.constituents(events, "FatJet"), events.FatJet.eta > 0
    assert ak.all(ak.num(jets, axis=-1) == ak.num(jets.px, axis=-1))
    np.testing.assert_allclose(tagger(jets[mask]), expected[ak.flatten(mask)], atol=1e-6)
    events["FatJet"] = events.FatJet[mask]
    np.testing.assert_allclose(tagger(irc.constituents(events)), expected[ak.flatten(mask)], atol=1e-6)
    main(["convert", path, "--out", str(tmp_path / "jets.parquet")])
    columns = uproot.open(path)["Events"].arrays(filter_name=["FatJet*", "PFCands_*", "SV_*"])
    ak.to_parquet(columns, tmp_path / "nano.parquet")
    for other in (tmp_path / "jets.parquet", tmp_path / "nano.parquet", shared / "nanoaod/pfnano_rntuple.root"):
        np.testing.assert_allclose(tagger(irc.read(other)), expected, atol=1e-6)


def test_a_converted_file_under_coffea(load, path, tmp_path):
    main(["convert", path, "--out", str(tmp_path / "jets.parquet")])
    run = processor.Runner(processor.IterativeExecutor(), schema=BaseSchema, format="parquet")
    result = run(
        {"x": [str(tmp_path / "jets.parquet")]}, irc.TagProcessor(load("T"), keep_scores=True), treename="Events"
    )
    np.testing.assert_allclose(result["x"].tables["scores"]["score"], load("T")(irc.read(path)), atol=1e-6)


def test_candidates_that_were_reordered_are_refused(path):
    events = NanoEventsFactory.from_root({path: "Events"}, schemaclass=NanoAODSchema).events()
    events["PFCands"] = events.PFCands[ak.argsort(events.PFCands.pt)]
    with pytest.raises(irc.IRCError, match="in their order"):
        irc.constituents(events)


def test_a_vertex_that_only_the_link_table_has(path, tmp_path):
    columns = uproot.open(path)["Events"].arrays(filter_name=["FatJet*", "PFCands_*", "SV_*"])
    ak.to_parquet(ak.with_field(columns, columns.SV_pt * 0, "SV_pt"), tmp_path / "unlisted.parquet")
    listed, inferred = (
        vertices.unpacked(as_jets(irc.read(p)).vertices)[0] for p in (path, tmp_path / "unlisted.parquet")
    )
    assert (
        0 < np.median(abs(listed["eta"] - inferred["eta"])) < 1e-3 and abs(listed["eta"] - inferred["eta"]).max() < 0.05
    )


def test_its_verdict_on_the_command_line_and_in_a_processor(load, path, shared, tmp_path, no_figures):
    line = ["probe", path, "--tagger", str(shared / "cms/particlenet-ak8"), "--out", str(tmp_path), "--max-jets", "24"]
    line += ["--background", "QCD_*", "--stored", "particleNet_TvsQCD", "--signal"]
    assert main([*line, "H_bb"]) == 1 and main([*line, "Top_bcq", "Top_bqq"]) == 0
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["soft"]["verdict"], summary["collinear"]["verdict"]) == ("unsafe", "unsafe")
    assert summary["closure"]["agreeing"] == 24
    run = processor.Runner(processor.IterativeExecutor(), schema=NanoAODSchema, chunksize=4)
    result = run({"x": [path]}, irc.TagProcessor(load("T"), stored="particleNet_TvsQCD"), treename="Events")["x"]
    assert result.summary()["closure"] == summary["closure"]


@pytest.mark.parametrize("kind", ["W", "Z", "Hbb"])
def test_it_is_unsafe_for_every_signal(load, path, kind):
    result = irc.probe(irc.read(path), load(kind), verdict_only=True)
    assert [result.limit(name)["verdict"] for name in ("soft", "collinear")] == ["unsafe", "unsafe"]


def test_files_that_lack_inputs(load, shared):
    with pytest.raises(irc.IRCError, match=r"cannot be rebuilt.*pfcand_dxysig.*sv_mass") as error:
        irc.probe(irc.read(shared / "nanoaod/nano_tt_v15.root"), load("T"))
    assert "features=" not in str(error.value) and "pfcand_isEl" not in str(error.value)
    for model, name in (("global-part-ak8", "isLostTrack"), ("particlenet-from-miniaod-ak8", "npixhits")):
        with pytest.raises(irc.IRCError, match=f"cannot be rebuilt.*{name}"):
            irc.Cloud.from_weaver(shared / "cms" / model / "preprocess.json")


def test_candidates_are_chosen_and_ordered_as_cms_does(tmp_path):
    def group(name):
        return {"var_names": [name], "var_infos": {name: {}}, "var_length": 4}

    names = {"all": "pfcand_pt_log_nopuppi", "charged": "cpfcandlt_pt_log_nopuppi", "neutral": "npfcand_pt_log_nopuppi"}
    (tmp_path / "p.json").write_text(json.dumps({"input_names": [*names]} | {k: group(v) for k, v in names.items()}))
    weights = ak.Array([[1, 0.1, 0.005, 1]])
    jets = toys.polar(
        weights * [[50, 100, 200, 20]], 0 * weights, 0 * weights, puppiWeight=weights, charge=[[1, 0, 0, 0]]
    )
    found = {
        name: np.exp(x[0, 0]).round().tolist() for name, x in irc.Cloud.from_weaver(tmp_path / "p.json")(jets).items()
    }
    assert found == {"all": [100, 50, 20, 1], "charged": [50, 1, 1, 1], "neutral": [100, 20, 1, 1]}
