"""The command, the processor, and the weights that files have."""

import json

import awkward as ak
import h5py
import numpy as np
import pytest
import toys
import uproot
from coffea import processor
from coffea.nanoevents import NanoAODSchema

import coffea_irc as irc
from coffea_irc.cli import main

pytestmark = [pytest.mark.filterwarnings("ignore:Missing cross-reference"), pytest.mark.usefixtures("no_figures")]
STORED = "particleNetWithMass_TvsQCD"


def summary_of(tmp_path, *arguments):
    assert main(["shift", *map(str, arguments), "--out", str(tmp_path / "out")]) == 0
    return json.loads((tmp_path / "out/summary.json").read_text())


def test_stored_scores_and_shower_weights_of_nanoaod(shared, tmp_path):
    path = shared / "nanoaod/nano_tt_v15.root"
    events = uproot.open(path)["Events"].arrays(["FatJet_pt", f"FatJet_{STORED}", "genWeight", "PSWeight"])
    columns = events.FatJet_pt, events[f"FatJet_{STORED}"], events.genWeight, events.PSWeight[:, 1]
    pt, score, w, factor = (ak.flatten(x).to_numpy().astype(float) for x in ak.broadcast_arrays(*columns))
    options = [path, "--stored", STORED, "--pt", 180, 2000, "--by", "pt", 180, 250, "inf", "--by", "hadronFlavour"]
    options += ["--working-points", 0.01]
    summary = summary_of(tmp_path, *options)
    assert summary["cutflow"]["selected"] == (pt >= 180).sum() and summary["cutflow"]["jets"] == 64
    assert summary["sum_of_weights"] == pytest.approx(events.genWeight.to_numpy().astype(float).sum())
    (entry,) = (e for e in summary["shifts"] if e["variation"] == "PSWeight[1]" and e["bin"] == {"pt": [180, 250]})
    rows = (pt >= 180) & (pt < 250)
    old, new = (np.average(score[rows] > 0.01, weights=x[rows]) for x in (w, w * factor))
    assert (entry["efficiency"]["value"], entry["shift"]["value"]) == pytest.approx((old, new - old))
    for more in (["--chunksize", 7], ["--max-jets", 1000], ["--executor", "dask", "--workers", 1, "--chunksize", 50]):
        toys.assert_close(summary_of(tmp_path, *options, *more), summary)
    assert not summary_of(tmp_path, *options, "--nominal-only", "--no-showers")["shifts"]


def test_a_converted_file_keeps_its_calibrated_pt_and_shower_weights(shared, tmp_path, capsys):
    path, copy = shared / "nanoaod/nano_tt_v15.root", tmp_path / "jets.parquet"
    main(["convert", str(path), "--out", str(copy)])
    options = ["--tagger", "girth", "--working-points", 0.15, "--by", "pt", 200, 300, "inf"]
    toys.assert_close(summary_of(tmp_path, copy, *options)["shifts"], summary_of(tmp_path, path, *options)["shifts"])
    assert summary_of(tmp_path, copy, *options, "--nominal-only")["settings"]["weights"] == []
    assert main(
        ["shift", str(path), str(shared / "nanoaod/pfnano.root"), "--tagger", "mass", "--out", str(tmp_path / "x")]
    )
    assert "[] for " in (error := capsys.readouterr().err) and "--nominal-only" in error


def test_files_without_constituents_or_real_weights(shared, tmp_path):
    summary = summary_of(tmp_path, shared / "nanoaod/nano_dy.root", "--jets", "Jet", "--stored", "btagDeepB")
    assert summary["settings"]["weights"][1] == "PSWeight[1] ISR=1 FSR=0.5" and summary["cutflow"]["selected"] == 188
    assert summary_of(tmp_path, shared / "nanoaod/pfnano.root", "--tagger", "girth")["settings"]["weights"] == []


def test_atlas_shower_weights_and_its_own_pt(tmp_path):
    rng, jets = np.random.default_rng(0), toys.random_jets(80)
    table, own_pt = rng.uniform(1, 3, (80, 27)), rng.uniform(300, 900, 80)
    with h5py.File(tmp_path / "a.h5", "w") as store:
        for name, values in {"pt": 1e3 * jets.pt, "eta": jets.eta, "phi": jets.phi, "E": 1e3 * jets.E}.items():
            store[f"fjet_clus_{name}"] = ak.fill_none(ak.pad_none(values, 40, clip=True), 0).to_numpy()
        store.update(EventInfo_mcEventWeights=table, fjet_pt=1e3 * own_pt)
    summary = summary_of(tmp_path, tmp_path / "a.h5", "--tagger", "mass", "--working-points", 200, "--pt", 500, 1e4)
    (entry,) = (e for e in summary["shifts"] if e["variation"] == "FSR [7]")
    tagged, factor = (toys.mass(jets).to_numpy() > 200)[own_pt > 500], (table[:, 7] / table[:, 0])[own_pt > 500]
    assert entry["shift"]["value"] == pytest.approx(np.average(tagged, weights=factor) - tagged.mean())


def test_the_processor_under_any_executor(tmp_path):
    jets = toys.random_jets(240)
    nested, pt = ak.unflatten(jets, 2), ak.unflatten(ak.sum(jets, axis=1).pt, 2)
    path = toys.write_nanoaod(
        tmp_path / "a.root", jets, FatJet_mine=ak.from_regular(ak.unflatten(toys.spread(jets), 2))
    )
    weight = uproot.open(path)["Events"]["genWeight"].array()
    options = {"bins": {"pt": [0, 600, 2000]}}
    functions = {
        "weights": lambda events: {"nominal": events.genWeight, "up": events.genWeight * events.FatJet.pt},
        "by": {"central": lambda events: abs(events.FatJet.eta) < 1},
        "working_points": {"loose": 0.5, "sliding": lambda events: events.FatJet.pt / 1000},
    }
    arrays = {
        "weights": {"nominal": weight, "up": weight * ak.from_regular(pt)},
        "by": {"central": ak.unflatten(abs(ak.sum(jets, axis=1).eta) < 1, 2)},
        "working_points": {"loose": 0.5, "sliding": pt / 1000},
    }
    expected = irc.shift(nested, toys.spread, emissions={}, **arrays, **options).summary()["shifts"]
    executors = processor.IterativeExecutor(status=False), processor.FuturesExecutor(workers=1, status=False)
    for tagger, executor in zip(({"tagger": toys.spread}, {"stored": "mine"}), executors, strict=True):
        instance = irc.ShiftProcessor(**tagger, emissions={}, **functions, **options)
        result = processor.Runner(executor, schema=NanoAODSchema, chunksize=25)(
            {"x": [path]}, instance, treename="Events"
        )
        toys.assert_close(result["x"].summary()["shifts"], expected)
