import awkward as ak
import pytest
import toys
from coffea import processor
from coffea.nanoevents import BaseSchema, NanoAODSchema, NanoEventsFactory

import coffea_irc as irc
from coffea_irc.formats import parquet

pytestmark = pytest.mark.filterwarnings("ignore:Missing cross-reference")
JETS = toys.random_jets(240)


@pytest.fixture
def fileset(tmp_path):
    a, b = toys.write_nanoaod(tmp_path / "a.root", JETS[:160]), toys.write_nanoaod(tmp_path / "b.root", JETS[160:])
    return {"both": {"files": {a: "Events", b: "Events"}}, "one": {"files": {b: "Events"}}}


def runner(**options):
    return processor.Runner(processor.IterativeExecutor(status=False, retries=0), **{"schema": NanoAODSchema} | options)


def selected(events):
    return irc.constituents(events, "FatJet")[events.FatJet.pt > 500]


def instance():
    return irc.ProbeProcessor(toys.spread, jets=selected, weights=lambda events: events.genWeight)


def eager(fileset, name):
    opened = [NanoEventsFactory.from_root({file: "Events"}, mode="eager").events() for file in fileset[name]["files"]]
    return sum(irc.probe(selected(events), toys.spread, weights=events.genWeight) for events in opened)


def test_runner_keeps_datasets_apart_and_agrees_with_eager_arrays(fileset):
    output = runner(chunksize=33)(fileset, instance())
    assert 0 < output["one"].cutflow["selected"] == ak.sum(ak.sum(JETS[160:], axis=1).pt > 500) < 80
    for name in fileset:
        toys.assert_same(output[name], eager(fileset, name))


def test_apply_to_fileset_agrees(fileset):
    pytest.importorskip("dask_awkward")
    import dask
    from coffea.dataset_tools import apply_to_fileset, preprocess

    with dask.config.set(scheduler="synchronous"):
        available, _ = preprocess(fileset, step_size=33)
        (output,) = dask.compute(apply_to_fileset(instance(), available, schemaclass=NanoAODSchema))
        (named,) = dask.compute(apply_to_fileset(irc.StudyProcessor("girth", subjets=True, cuts=None), available))
    for name in fileset:
        toys.assert_same(output[name][name], eager(fileset, name))
    toys.assert_same(named["one"]["one"], irc.study(ak.unflatten(JETS[160:], 2), "girth", subjets=True, cuts=None))


def test_only_the_needed_branches_are_read(fileset):
    _, metrics = runner(savemetrics=True)(fileset, irc.TagProcessor("mass", jets="FatJet"))
    read = " ".join(metrics["columns"])
    assert "PFCand_pt" in read and not any(name in read for name in ("Muon", "charge", "genWeight", "FatJet_mass"))


def test_flat_parquet_under_runner(tmp_path, partons):
    parquet.write(tmp_path / "jets.parquet", [partons[:900]], {})
    run = runner(schema=BaseSchema, format="parquet", chunksize=400)
    output = run({"top": [str(tmp_path / "jets.parquet")]}, irc.StudyProcessor("girth"), treename="Events")
    toys.assert_same(output["top"], irc.study(partons[:900], "girth"))


def test_skipbadfiles_does_not_swallow_the_taggers_error(fileset):
    def needs_a_file(jets):
        raise FileNotFoundError("weights.bin")

    with pytest.raises(Exception, match=r"weights\.bin"):
        runner(skipbadfiles=True)(fileset, irc.TagProcessor(needs_a_file))


def test_shift_and_scores_under_dask_awkward(fileset):
    pytest.importorskip("dask_awkward")
    import dask
    from coffea.analysis_tools import Weights

    def analyse(events):
        weights, pt = Weights(None if hasattr(events, "dask") else len(events)), events.FatJet.pt
        weights.add("gen", events.genWeight, events.genWeight * pt[:, 0], events.genWeight / pt[:, 0])
        options = {"weights": weights, "by": {"pt": pt, "era": "B"}, "bins": {"pt": [0, 600, 2000]}}
        jets = irc.constituents(events, "FatJet")
        stored = irc.shift(events.FatJet, events.FatJet.mass, working_points={"sliding": pt / 4}, **options)
        own = irc.scores(jets, toys.spread), irc.shower_weights(jets)
        return irc.shift(jets, toys.spread, **options), stored, *own

    (file,) = fileset["one"]["files"]
    lazy = NanoEventsFactory.from_root({file: {"object_path": "Events", "steps": [[0, 15], [15, 40]]}}, mode="dask")
    *found, scores, factors = dask.compute(*analyse(lazy.events()), scheduler="synchronous")
    *expected, same, same_factors = analyse(NanoEventsFactory.from_root({file: "Events"}, mode="eager").events())
    for a, b in zip(found, expected, strict=True):
        toys.assert_close(a.summary(), b.summary())
    assert scores.tolist() == same.tolist()
    assert ak.array_equal(factors, same_factors, equal_nan=True) and ak.any(factors.fsr_up > 0)
