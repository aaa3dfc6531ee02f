import copy
import json
import pickle
import random
import zipfile
from dataclasses import replace
from pathlib import Path

import awkward as ak
import coffea.util
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.measure.probe.limits import LIMITS

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("measure", [irc.study, irc.probe, irc.tag])
def test_round_trip(tmp_path, partons, measure):
    result = measure(partons[:200], toys.spread)
    result.save(tmp_path / "r")
    loaded = irc.load_result(tmp_path / "r")
    assert loaded.summary() == result.summary() and loaded.hists == result.hists
    assert all(axis.name and axis.label for h in loaded.hists.values() for axis in h.axes)
    assert (loaded + measure(partons[200:400], toys.spread)).cutflow["selected"] == 400
    assert [path.name for path in tmp_path.iterdir()] == ["r"]


def test_only_like_adds_to_like(partons):
    jets = partons[:50]
    result = irc.study(jets, "mass")
    others = {
        "taggers": irc.study(jets, "girth"),
        "cuts": irc.study(jets, "mass", cuts=None),
        "tag": irc.tag(jets, "mass"),
    }
    for message, other in others.items():
        with pytest.raises(irc.IRCError, match=message):
            result + other


def test_a_failed_save_keeps_the_old_file(tmp_path, partons, monkeypatch):
    irc.tag(partons[:5], "mass").save(tmp_path / "r")
    monkeypatch.setattr("uhi.io.zip.write", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        irc.tag(partons[:9], "mass").save(tmp_path / "r")
    assert irc.load_result(tmp_path / "r").cutflow["jets"] == 5 and len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("kind", ["study", "probe", "tag"])
def test_results_of_format_1_open_whole(kind):
    expected = json.loads((FIXTURES / "expected-1.json").read_text())[kind]
    result = irc.load_result(FIXTURES / f"{kind}-1.zip")
    assert result.summary()["cutflow"] == expected["cutflow"]
    assert {name: h.values(flow=True).sum() for name, h in result.hists.items()} == pytest.approx(expected["sums"])


def test_a_function_is_still_known_to_a_result_of_format_1(partons):
    assert (irc.load_result(FIXTURES / "tag-1.zip") + irc.tag(partons[:7], toys.spread)).cutflow["selected"] == 207


def test_networks_of_format_1_give_the_same_scores():
    expected = json.loads((FIXTURES / "expected-1.json").read_text())["network"]
    np.testing.assert_allclose(
        irc.load_tagger(FIXTURES / "network-1.npz")(expected["jets"]), expected["scores"], atol=1e-6
    )


@pytest.mark.parametrize(("name", "load"), [("tag-1.zip", irc.load_result), ("network-1.npz", irc.load_tagger)])
def test_a_newer_format_asks_for_an_upgrade(tmp_path, name, load):
    with zipfile.ZipFile(FIXTURES / name) as old, zipfile.ZipFile(tmp_path / name, "w") as new:
        new.writestr("header.json", json.dumps(json.loads(old.read("header.json")) | {"version": 99}))
    with pytest.raises(irc.IRCError, match=r"format 99.*upgrade"):
        load(tmp_path / name)


def test_mutations_give_the_right_answer_or_a_clear_error(tmp_path):
    content, right, rng = (
        (FIXTURES / "tag-1.zip").read_bytes(),
        irc.load_result(FIXTURES / "tag-1.zip"),
        random.Random(0),
    )
    refused = 0
    for _ in range(400):
        at = rng.choice([rng.randrange(len(content)), len(content) - rng.randrange(1, 1200)])  # often in the directory
        mutated = [content[:at], content[:at] + content[at + 1 :], content[:at] + rng.randbytes(1) + content[at + 1 :]]
        (tmp_path / "r").write_bytes(rng.choices(mutated, [1, 1, 6])[0])
        try:
            loaded = irc.load_result(tmp_path / "r")
        except irc.IRCError as error:
            assert str(tmp_path) in str(error)
            refused += 1
        else:
            assert loaded.hists == right.hists and loaded.summary() == right.summary()
    assert refused > 200


@pytest.mark.parametrize("measure", [irc.study, irc.probe, irc.tag])
def test_jets_do_not_count_twice(partons, measure):
    result = measure(partons[:300], "girth")
    for other in (
        result,
        measure(ak.values_astype(partons.constituents[:300], "f4"), "girth"),
        measure(partons[280:600], "girth"),
    ):
        with pytest.raises(irc.IRCError, match="twice"):
            result + other


def test_collections_do_not_add():
    def named(seed, collection):
        jets = toys.random_jets(9, seed=seed)
        return irc.tag(ak.zip({f: jets[f] for f in jets.fields}, parameters={"collection": collection}), "mass")

    with pytest.raises(irc.IRCError, match="FatJet and Jet"):
        named(0, "FatJet") + named(1, "Jet")


@pytest.mark.parametrize("kind", ["study", "probe", "tag"])
def test_results_of_format_2_give_their_numbers(kind):
    expected = json.loads((FIXTURES / "expected-2.json").read_text())[kind]
    result = irc.load_result(FIXTURES / f"{kind}-2.zip")
    found = pickle.loads(pickle.dumps(result)).summary()
    toys.assert_close({key: found[key] for key in expected}, expected, ignore={"reason", "meaning", "lower_limit"})


def test_a_result_is_read_by_its_own_axes(monkeypatch):
    before = irc.load_result(FIXTURES / "probe-2.zip").summary()
    monkeypatch.setitem(LIMITS, "soft", replace(LIMITS["soft"], ladder=(0.5, 0.4), depths=()))
    assert irc.load_result(FIXTURES / "probe-2.zip").summary() == before


def test_a_probe_of_format_1_keeps_its_curves_and_asks_to_be_run_again(tmp_path):
    result = irc.load_result(FIXTURES / "probe-1.zip")
    found = result.summary()
    assert found["soft"]["verdict"] == "inconclusive" and "again" in found["soft"]["reason"]
    assert (found["soft"]["exponent"], found["collinear"]["exponent"]) == pytest.approx((1, 2), abs=0.02)
    assert len(found["collinear"]["mean"]) == 12 and found["sensitivity"]["soft 1 GeV"]["mean_change"] > 0
    irc.write_report(result, tmp_path)
    assert irc.load_result(tmp_path).hists == result.hists


def test_a_coffea_file_of_the_first_release(shared, particles):
    output = coffea.util.load(shared / "saved/output-0.1.0.coffea")
    assert {kind: r.summary()["cutflow"]["selected"] for kind, r in output.items()} == {
        "probe": 120,
        "tag": 120,
        "study": 2000,
    }
    assert (output["tag"] + irc.tag(particles[1000:], "girth")).summary()["auc"]["value"] > 0.5


def test_a_pickle_names_the_lasting_path_and_its_format(partons):
    result = irc.tag(partons[:5], "mass")
    assert pickle.dumps(type(result), 0).startswith(b"ccoffea_irc.measure.tag\nTagResult")
    with pytest.raises(irc.IRCError, match="format 99"):
        result.__setstate__(result.__getstate__() | {"version": 99})


def test_a_chunks_study_travels_light_and_whole(partons):
    result = irc.study(partons[:10_000], weights=np.random.default_rng(0).choice([-1, 1, 0.3], 10_000))
    assert len(pickled := pickle.dumps(result)) < 8e6
    assert pickle.loads(pickled).hists == copy.deepcopy(result).hists == result.hists


def test_results_of_format_1_add_only_where_that_is_right(partons):
    old = irc.load_result(FIXTURES / "study-1.zip")
    with pytest.raises(irc.IRCError, match="twice"):
        old + old
    with pytest.raises(irc.IRCError, match="run it again"):
        irc.load_result(FIXTURES / "probe-1.zip") + irc.probe(partons[:5], toys.spread)
    new = irc.study(partons[5000:5200], "girth")
    assert (replace(new, tables={}) + irc.study(partons[:200], "girth")).approach() is None
