import json

import hist
import matplotlib.pyplot as plt
import mplhep
import numpy as np
import pytest
import toys
from matplotlib.figure import Figure
from scipy import stats

import coffea_irc as irc
from coffea_irc.cli import main

HOSTILE = r"../<script>alert(1)</script> $\oops{$ [/b]"


@pytest.mark.parametrize("style", ["default", mplhep.style.ATLAS, mplhep.style.LHCb2])
def test_figures_draw_the_summarys_numbers_in_any_style(partons, style):
    result = irc.study(partons, toys.spread)
    found = result.summary()["variables"]["pt_rel"]
    with plt.style.context(style):
        before = dict(plt.rcParams)
        left, middle, right = Figure().subplots(1, 3)
        assert irc.plot.density(result, "pt_rel", ax=left) is left
        irc.plot.width(result, "pt_rel", ax=middle)
        irc.plot.limits(result, "pt_rel", ax=right)
        left.figure.draw_without_rendering()
        assert dict(plt.rcParams) == before
    np.testing.assert_allclose(left.lines[0].get_ydata(), found["width"])
    np.testing.assert_allclose(right.lines[0].get_ydata(), [limit["value"] for limit in found["limit"] if limit])


def test_a_figure_of_the_wrong_kind_says_so(partons):
    with pytest.raises(irc.IRCError, match=r"irc\.probe"):
        irc.plot.lund(irc.tag(partons[:5], "mass"), ax=Figure().subplots())


@pytest.mark.parametrize("measure", [irc.probe, irc.tag, irc.shift])
def test_names_stay_text(tmp_path, particles, measure):
    result = measure(particles[:8], irc.load_tagger(toys.spread, name=HOSTILE))
    irc.write_report({HOSTILE: result, HOSTILE.upper(): result}, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    pages = list(tmp_path.rglob("report.html"))
    assert len(pages) == 3 and len({str(page).lower() for page in pages}) == 3
    for page in pages:
        assert "<script" not in page.read_text().lower() and "&lt;script&gt;" in page.read_text()
    assert json.loads((tmp_path / "out/summary.json").read_text())["results"][0]["dataset"] == HOSTILE


def test_a_rerun_replaces_our_files_and_no_others(tmp_path, particles):
    result = irc.tag(particles[:50], "mass")
    irc.write_report({"a": result, "b": result}, tmp_path)
    mine = [tmp_path / "notes.png", tmp_path / "a--mass" / "notes.txt"]
    for path in mine:
        path.write_text("mine")
    irc.write_report(irc.probe(particles[:3], lambda jets: np.zeros(len(jets))), tmp_path)
    assert not list(tmp_path.rglob("figure3*")) and not (tmp_path / "b--mass").exists()

    mine.append(tmp_path / "figure3-performance.png")
    mine[-1].write_text("mine")
    with pytest.raises(irc.IRCError, match="not written by coffea-irc"):
        irc.write_report(result, tmp_path)
    assert {path.read_text() for path in mine} == {"mine"} and irc.load_result(tmp_path).kind == "probe"


def test_a_processors_output_as_it_is(tmp_path, particles, no_figures):
    tagged, shifted = irc.tag(particles[:50], "mass"), irc.shift(particles[:50], "mass", bins={"pt": [0, 1, 1e4]})
    output = {
        "ttbar": {"ttbar": {"mass": hist.Hist.new.Reg(2, 0, 1).Double(), "n": 3, "irc": [tagged, shifted]}},
        "qcd": {"qcd": {"irc": {"loose": shifted, "tight": irc.shift(particles[:0], "mass")}}},
    }
    irc.write_report(output, tmp_path)
    index = json.loads((tmp_path / "summary.json").read_text())
    found = [(entry["dataset"], entry["kind"]) for entry in index["results"] + index["without_jets"]]
    assert found == [("ttbar", "tag"), ("ttbar", "shift"), ("qcd / loose", "shift"), ("qcd / tight", "shift")]
    assert "is empty" in (tmp_path / "report.html").read_text()
    assert ">empty<" in (tmp_path / index["results"][1]["folder"] / "report.html").read_text()
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "again")]) == 0
    with pytest.raises(irc.IRCError, match="no result"):
        irc.write_report({"mass": 3}, tmp_path)


def test_the_shifts_figures_draw_its_numbers(particles):
    weights = {"nominal": 1.0, "$up": np.linspace(1, 2, 400)}
    bins = {"mass": [0, 100, 170, np.inf]}
    result = irc.shift(particles[:400], "girth", weights=weights, bins=bins, emissions={}, showers=False)
    entries = [entry for entry in result.summary()["shifts"] if entry["jets"] == "signal"]
    efficiency, shift = (np.array([entry[key]["value"] for entry in entries], float) for key in ("efficiency", "shift"))
    left, right = Figure().subplots(1, 2)
    irc.plot.efficiency(result, "mass", ax=left)
    irc.plot.ranking(result, ax=right)
    left.figure.draw_without_rendering()
    np.testing.assert_allclose(left.lines[0].get_ydata().astype(float), efficiency[1:])
    np.testing.assert_allclose(left.figure.axes[-1].lines[1].get_ydata().astype(float), (1 + shift / efficiency)[1:])
    assert right.patches[0].get_width() == pytest.approx(100 * shift[0]) and left.texts[0].get_text() == "empty"


def test_figures_say_what_they_show_and_keep_a_taggers_colour(particles):
    cuts = irc.Cuts(pt=(820, None))
    tagged = [irc.tag(particles, name, cuts=cuts) for name in ("girth", "sum-z2")]
    first, second = Figure().subplots(1, 2)
    irc.plot.roc(tagged, ax=first, experiment="CMS Simulation", selection="two b tags")
    irc.plot.convergence(irc.probe(particles[:20], "sum-z2"), "soft", ax=second)
    title = " ".join(first.get_title("left").split())
    assert title == f"Score Y: girth; sum-z2 {tagged[0].cutflow['selected']:,} jets, pT above 820 GeV; two b tags"
    assert [text.get_text() for text in first.texts] == ["CMS", "Simulation"]
    assert first.lines[0].get_color() != first.lines[1].get_color() == second.lines[0].get_color()


def test_nothing_empty_is_drawn_or_listed(tmp_path, particles):
    one_class = irc.tag(particles[:40:2], "mass")
    ax = irc.plot.roc([one_class, irc.tag(particles[:200], "girth")], ax=Figure().subplots())
    assert ax.get_legend_handles_labels()[1] == ["girth"] and not irc.plot.roc(one_class, ax=Figure().subplots()).axison
    irc.write_report(irc.probe(particles[:5], lambda jets: np.zeros(len(jets))), tmp_path)
    assert not (tmp_path / "convergence.png").exists() and "changes any score" in (tmp_path / "report.html").read_text()


def test_a_rejection_from_few_jets_is_a_limit_and_the_band_covers(tmp_path, no_figures):
    def tagged(scores, labels):
        return irc.tag(toys.polar(1e3 + scores[:, None], 0.0, 0.0), lambda jets: jets.pt[:, 0], labels=labels)

    rng, labels, inside = np.random.default_rng(0), np.arange(1000) % 2, []
    for _ in range(150):
        _, low, high = tagged(rng.normal(1.5 * labels), labels).band(np.array([0.5]))
        inside.append(low < stats.norm.sf(1.5) < high)
    assert 0.6 < np.mean(inside) < 0.85
    one_passes = np.where(labels, rng.uniform(10, 11, 1000), np.where(np.arange(1000) == 0, 20, rng.random(1000)))
    (words,) = irc.write_report(tagged(one_passes, labels), tmp_path).values()
    sign, limit = words.brief["Rejection at 50%"].split()
    assert (sign, float(limit)) == (">", pytest.approx(1 / stats.beta.ppf(0.95, 2, 499), abs=1))
