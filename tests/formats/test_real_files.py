"""Files that other programs wrote, each with its known answer."""

import awkward as ak
import numpy as np
import pylhe
import pytest
import toys
from coffea import nanoevents, processor

import coffea_irc as irc

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:coffea.nanoevents")

EVENTS = {
    "lhe/top-gluon-madgraph.lhe.gz": 10_000,
    "lhe/pythia-6.413-ttbar.lhe": 100,
    "lhe/madgraph-2.0.0-wbj.lhe": 59,
    "lhe/madgraph-2.2.1-Z-fxfx.lhe.gz": 10_000,
    "lhe/madgraph5-3.5.8-pp_to_jj.lhe.gz": 1000,
    "lhe/powheg-box-v2-hvq.lhe": 6,
    "lhe/powheg-box-v2-trijet.lhe": 100,
    "lhe/sherpa-3.0.1-eejjj.lhe": 100,
    "lhe/pr180.lhe": 10,
    "lhe/pr29.lhe": 791,
    "lhe-edge-cases/concatenated.lhe": 6,
    "lhe-edge-cases/no_events.lhe": 0,
}
ODD = "D_exponent base crlf hash_with_amp header_latin1 header_lt npLO_unquoted trailer weights_undeclared"
EVENTS |= {f"lhe-edge-cases/{name}.lhe": 3 for name in ODD.split()}
JETS = {  # how many, and the first one's particles and scalar pT
    "nanoaod/nano_tt_v15.root": (64, 44, 220.415),
    "nanoaod/pfnano.root": (24, 43, 1584.781),
    "nanoaod/pfnano_rntuple.root": (24, 43, 1584.781),
    "delphes/events_delphes_example.root": (22, 92, 1103.885),
    "jetclass/JetClassII_example.parquet": (100, 42, 754.394),
    "jetclass/jetclass_layout_mock.root": (100, 42, 754.394),
    "top-reference/toptag_layout_mock.h5": (200, 17, 607.985),
}
ERRORS = {
    "lhe-edge-cases/empty.lhe": "empty",
    "lhe-edge-cases/gz_truncated.lhe.gz": "cut short",
    "lhe-edge-cases/trunc_mid_event.lhe": "cut short inside event 2",
    "lhe-edge-cases/nup_too_big.lhe": "5 particles",
    "nanoaod/nano_dy.root": "no FatJetPFCand_jetIdx",
    "nanoaod/nano_dy_empty.root": "no FatJetPFCand_jetIdx",
}


@pytest.mark.parametrize("name", EVENTS)
def test_events(shared, name):
    assert irc.study(irc.read(shared / name), "mass").cutflow["events"] == EVENTS[name]


@pytest.mark.parametrize("name", JETS)
def test_jets(shared, name):
    jets = irc.read(shared / name).constituents
    assert (len(jets), len(jets[0]), ak.sum(jets[0].pt)) == pytest.approx(JETS[name], abs=2e-3)


@pytest.mark.parametrize("name", ERRORS)
def test_errors(shared, name):
    with pytest.raises(irc.IRCError, match=f"{name}: .*{ERRORS[name]}"):
        irc.read(shared / name)


def test_the_papers_process(shared):
    table = irc.read(shared / "lhe/top-gluon-madgraph.lhe.gz")
    assert irc.study(table, "mass").cutflow["selected"] == 7827
    image, pairs = irc.jet_image(table[:1])[0], irc.merge_gluon(table[:1])
    assert np.argwhere(image).tolist() == [[11, 17], [13, 12], [16, 15], [17, 10]]
    assert image[image > 0] == pytest.approx([0.15158, 0.23157, 0.60515, 0.01170], abs=1e-5)
    assert (pairs.pt_rel[0], pairs.delta_r[0], pairs.pl_ratio[0]) == pytest.approx(
        (4.25204, 0.41802, 0.04638), abs=1e-5
    )


def test_hadronic_tops(shared):
    assert ak.num(irc.read(shared / "lhe/pythia-6.413-ttbar.lhe").constituents).tolist() == [3] * 136


def test_negative_weights_against_pylhe(shared):
    path = shared / "lhe/madgraph-2.2.1-Z-fxfx.lhe.gz"
    events = pylhe.to_awkward(pylhe.LHEFile.fromfile(str(path)).events)
    assert ak.sum(events.eventinfo.weight < 0) == 1852
    p = events.particles
    has_parton = ak.any((p.status == 1) & ((abs(p.id) < 6) | (p.id == 21)), axis=1)
    assert irc.read(path).weight.tolist() == events.eventinfo.weight[has_parton].tolist()


def test_top_reference(shared):
    jets = irc.from_padded(np.load(shared / "top-reference/tl_pf_vectors.npy"), ("px", "py", "pz", "E"), axis=1)
    assert (len(jets[0]), ak.sum(jets[0].pt)) == pytest.approx((17, 607.985), abs=1e-3)
    assert (
        irc.tag(jets, "mass", labels=np.load(shared / "top-reference/tl_labels.npy")).summary()["jets"]["signal"] == 940
    )
    assert ak.sum(irc.read(shared / "top-reference/toptag_layout_mock.h5").label) == 110


def open_events(path, tree="Events", schema=nanoevents.NanoAODSchema):
    return nanoevents.NanoEventsFactory.from_root({str(path): tree}, schemaclass=schema, mode="virtual").events()


def test_nanoevents(shared):
    v15 = ak.flatten(irc.constituents(open_events(shared / "nanoaod/nano_tt_v15.root"), "FatJet"))
    assert (len(v15), ak.sum(ak.num(v15) == 0)) == (64, 2)

    pfnano = open_events(shared / "nanoaod/pfnano.root", schema=nanoevents.PFNanoAODSchema)
    first = irc.constituents(pfnano, "FatJet")[0, 0]
    assert ak.sum(first.pt / first.puppiWeight) == pytest.approx(1588.473, abs=1e-3)
    np.testing.assert_allclose(
        ak.flatten(ak.sum(irc.constituents(pfnano, "GenJetAK8"), axis=2).pt), ak.flatten(pfnano.GenJetAK8.pt), rtol=0.01
    )

    delphes = open_events(shared / "delphes/events_delphes_example.root", "Delphes", nanoevents.DelphesSchema)
    assert ak.num(ak.flatten(irc.constituents(delphes, "JetPUPPIAK8")))[0] == 92
    with pytest.raises(irc.IRCError, match="JetAK8 has dangling references"):
        irc.constituents(delphes, "JetAK8")


def test_a_mask_that_leaves_only_jets_without_constituents(shared):
    events = open_events(shared / "nanoaod/nano_tt_v15.root")
    events["FatJet"] = events.FatJet[ak.num(irc.constituents(events), axis=2) == 0]
    assert ak.flatten(ak.num(irc.constituents(events), axis=2)).tolist() == [0, 0]


def run(path, instance):
    runner = processor.Runner(processor.IterativeExecutor(status=False), schema=nanoevents.NanoAODSchema)
    return runner({"data": {"files": {str(path): "Events"}}}, instance)["data"]


def test_lhe_partons_in_nanoaod_give_the_lhe_result(shared, tmp_path):
    path = shared / "lhe/top-gluon-madgraph.lhe.gz"
    events = pylhe.to_awkward(pylhe.LHEFile.fromfile(str(path)).events)
    p, v = events.particles, events.particles.vector
    part = {
        "pt": v.pt,
        "eta": ak.where(v.pt > 0, v.eta, 0),
        "phi": v.phi,
        "mass": p.m,
        "pdgId": p.id,
        "status": p.status,
    }
    ids = dict.fromkeys(("run", "luminosityBlock", "event"), np.arange(len(events)))
    branches = {"LHEPart": ak.zip(part | {"firstMotherIdx": p.mother1 - 1}), "genWeight": events.eventinfo.weight}
    found = run(
        toys.write_tree(tmp_path / "nano.root", ids | branches),
        irc.StudyProcessor("tau32", weights=lambda e: e.genWeight),
    )
    expected = irc.study(irc.read(path), "tau32")
    assert found.cutflow == expected.cutflow
    for name in ("pt_rel", "delta_r", "pl_ratio"):
        np.testing.assert_allclose(found.widths(name)[0], expected.widths(name)[0], rtol=1e-4)


def test_subjets_of_real_nanoaod(shared):
    result = run(
        shared / "nanoaod/nano_tt_v15.root",
        irc.StudyProcessor("cnn", subjets=True, cuts=irc.Cuts((150, 3000), (0, 500))),
    )
    assert 60 < result.cutflow["selected"] == result.hists["pt_rel"][{"member": 0}].sum(flow=True).value


@pytest.fixture(scope="module")
def particlenet(shared):
    return irc.load_tagger(shared / "particlenet", signal=["label_Tbqq"], background=["QCD"])


def test_particlenet_gives_weavers_scores(shared, particlenet):
    expected = np.genfromtxt(shared / "particlenet/expected_JetClassII_example.csv", delimiter=",", names=True)
    top = expected["label_Tbqq"] / (expected["label_Tbqq"] + expected["label_QCD"])
    np.testing.assert_allclose(
        particlenet(irc.read(shared / "jetclass/JetClassII_example.parquet"))[:, 0], top, atol=1e-4
    )


def test_particlenet_is_unsafe(shared, particlenet):
    summary = irc.probe(irc.read(shared / "jetclass/JetClassII_example.parquet"), particlenet).summary()
    assert summary["soft"]["verdict"] == summary["collinear"]["verdict"] == "unsafe"
