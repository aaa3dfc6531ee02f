import json

import matplotlib.pyplot as plt
import mplhep
import numpy as np
import pytest
import toys
from matplotlib.figure import Figure

import coffea_irc as irc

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


@pytest.mark.parametrize("measure", [irc.probe, irc.tag])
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
