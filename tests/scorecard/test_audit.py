import csv
import re
import shutil
import subprocess

import awkward as ak
import numpy as np
import pytest
from scipy import stats

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.scorecard.words import concise


def girth(jets):
    return ak.sum(jets.pt * jets.deltaR(ak.sum(jets, axis=1)), axis=1) / ak.sum(jets.pt, axis=1)


def rows(folder):
    with (folder / "scorecard.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def card(results, folder):
    irc.write_report(results, folder, brief=True)
    return rows(folder)


@pytest.fixture(scope="module")
def jets(particles):
    return particles[:500]


@pytest.fixture(scope="module")
def parts(jets):
    return irc.audit(jets, "mass")


def test_the_numbers_are_those_of_each_jets_scores(jets, tmp_path, no_figures):
    (row,) = card(irc.audit(jets, girth), tmp_path)
    scores, is_top = irc.scores(jets, girth), jets.label.to_numpy() == 1
    before = scores["nominal"].to_numpy()
    top, qcd = before[is_top], before[~is_top]
    assert float(row["auc"]) == pytest.approx(stats.mannwhitneyu(top, qcd).statistic / len(top) / len(qcd), abs=1e-4)
    cut = np.median(top)
    assert float(row["rejection"]) == pytest.approx(1 / (qcd > cut).mean(), rel=0.06)
    after = [scores[name].to_numpy() for name in scores.fields[1:]]
    assert float(row["flips"]) == pytest.approx(max(((x[is_top] > cut) != (top > cut)).mean() for x in after))
    passed = [((before[:, None] - before) * (x[:, None] - before) < 0).sum() / len(x) / (len(x) - 1) for x in after]
    assert float(row["rank_shift"]) == pytest.approx(max(passed), rel=1e-6)
    up = irc.shower_weights(jets)["fsr_up"].to_numpy()[is_top]
    change = np.average(top > cut, weights=up) / 0.5 - 1
    assert float(row["efficiency_change_fsr_up"]) == pytest.approx(change, abs=0.01)
    assert list(row.items())[:4] == [("tagger", "girth"), ("auc", row["auc"]), ("soft", "safe"), ("collinear", "safe")]


def test_the_command_agrees_for_any_chunks_and_each_verdict_takes_what_it_needs(particles, tmp_path, capsys):
    names = ["mass", "sum-z2", "multiplicity"]
    line = ["audit", *(f"--tagger={name}" for name in names), "--verdict-jets=300", "--chunksize=700"]
    assert main([*line, "--fail-on=unsafe", f"--out={tmp_path / 'a'}"]) == 3
    found, wanted = rows(tmp_path / "a"), card(irc.audit(particles, names, verdict_jets=300), tmp_path / "b")
    assert [(r["soft"], r["collinear"]) for r in found] == [("safe", "safe"), ("safe", "unsafe"), ("unsafe", "unsafe")]
    assert [bool(r["collinear_cause"]) for r in found] == [False, True, True]
    assert [250 < int(r["probe_jets"]) < 350 for r in found] == [True, True, False]
    for ours, theirs in zip(found, wanted, strict=True):
        assert (ours["tag_jets"], ours["shift_jets"], ours["probe_jets"]) == ("2000", "2000", theirs["probe_jets"])
        for key in ("auc", "rejection", "rank_shift", "flips", "mistag_change_fsr_up"):
            assert float(ours[key]) == pytest.approx(float(theirs[key]), rel=1e-5)
    # Every jet is accounted for, and no number is cut off.
    cutflow = irc.load_result(tmp_path / "a/sample--multiplicity--probe").cutflow
    assert sum(cutflow[key] for key in ("selected", "not_drawn", "not_needed", "rows_not_read")) == 2000
    auc = concise({"value": float(found[2]["auc"]), "error": float(found[2]["auc_error"])})
    assert re.search(rf"multiplicity +{re.escape(auc)} .* unsafe +unsafe", capsys.readouterr().out)
    assert (tmp_path / "a/scorecard.pdf").stat().st_size > 5000


def test_a_rare_fault_calls_for_more_jets(particles):
    def rarely_counts(jets):
        total = ak.sum(jets, axis=1)
        return total.mass + ak.num(jets) * (abs(total.phi - 1) < 0.06)

    first = irc.probe(particles, rarely_counts, verdict_only=True, share=0.09)
    assert first.limit("soft")["verdict"] == "inconclusive"
    assert irc.audit(particles, rarely_counts, verdict_jets=180)[1].limit("soft")["verdict"] == "unsafe"


def test_rows_join_what_belongs_together_and_guess_nothing(jets, parts, tmp_path, no_figures):
    tag, probe, shift = parts
    other = irc.tag(jets[:250], "mass")

    def shape(results):
        return [(r["dataset"], r["tag_jets"], r["probe_jets"], r["shift_jets"]) for r in card(results, tmp_path)]

    assert shape({"tag": tag, "probe": probe, "shift": shift}) == [("", "500", "500", "500")]
    nested = {"roc": {"a": tag, "b": other}, "verdict": {"b": probe}, "more": {"a": shift}}
    assert shape(nested) == [("a", "500", "", "500"), ("b", "250", "500", "")]
    assert [row[1:3] for row in shape([tag, other, probe])] == [("500", ""), ("250", ""), ("", "500")]
    namesake = irc.tag(jets, irc.load_tagger("girth", name="mass"))
    assert [row[1:3] for row in shape([namesake, probe])] == [("500", ""), ("", "500")]


def test_a_fixed_threshold_is_not_shown_as_an_equal_efficiency(jets, parts, tmp_path, no_figures):
    (row,) = card([parts[0], irc.shift(jets, "mass", working_points=[170])], tmp_path)
    assert row["flips"] == row["efficiency_change_fsr_up"] == row["soft"] == ""
    assert float(row["rank_shift"]) == max(
        x["rank_shift"]["value"] for x in irc.probe(jets, "mass").sensitivity().values()
    )


def test_jets_without_labels_get_the_rest_of_the_card(jets, tmp_path):
    (row,) = card(irc.audit(jets.constituents[:150], "mass"), tmp_path)
    assert (row["auc"], row["rejection"], row["soft"], row["efficiency_of"]) == ("", "", "safe", "all")
    assert float(row["efficiency"]) == 0.5
    assert not (tmp_path / "scorecard.png").exists()


def test_background_is_not_quoted_as_signal(jets, tmp_path, no_figures):
    (row,) = card(irc.audit(jets[jets.label == 0], "mass"), tmp_path)
    assert row["efficiency_change_fsr_up"] == "" and float(row["mistag_change_fsr_up"]) > 0


def test_files_of_one_class_each_and_too_few_jets_for_the_signal(jets, tmp_path, capsys, no_figures):
    for i, name in enumerate("abc"):
        columns = {f"label_{c}": np.full(150, c == name) for c in "abc"}
        table = ak.zip({"constituents": jets.constituents[150 * i :][:150]} | columns, 1)
        ak.to_parquet(table, tmp_path / f"{name}.parquet")
    line = ["audit", f"{tmp_path}/*.parquet", "--tagger=mass", "--signal=b", "--background=c", "--max-jets=120"]
    assert main([*line, f"--out={tmp_path / 'out'}"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert "None of these jets is signal" in said and "left 2 of the files unread" in said
    assert rows(tmp_path / "out")[0]["efficiency_change_fsr_up"] == ""


@pytest.mark.parametrize(("name", "is_low", "advice"), [("girth", True, "leave out"), ("tau32", False, "say so")])
def test_a_score_cut_from_the_wrong_side(jets, name, is_low, advice):
    tagger = irc.load_tagger(lambda x: irc.load_tagger(name)(x), signal_is_low=is_low)
    assert advice in irc.tag(jets, tagger).summary()["notes"][0]


def test_names_stay_text(jets, tmp_path):
    names = ["=1+1", "1e5", r"[a]_$x^2$ & 5% \input{x} #~", "*<b>--τ|\n\nz", "2prong"]
    results = irc.audit(jets[:125], dict.fromkeys(names, "mass"))
    assert [row["tagger"] for row in card(results, tmp_path)] == ["'=1+1", "'1e5", *names[2:]]
    assert "<b>" not in (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;" in results[9]._repr_html_()
    tex = (tmp_path / "scorecard.tex").read_text()
    assert r"\input" not in tex
    assert {len(re.findall(r"(?<!\\)&", line)) for line in tex.splitlines() if line.endswith(r"\\")} == {8}
    if shutil.which("pdflatex"):
        (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{scorecard}\end{document}")
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(0.9512, 0.0047, "0.951(5)"), (69.05, 19.2, "69(19)"), (-2.04, 0.16, "-2.04(16)"), (0.5, 0.096, "0.50(10)")],
)
def test_errors_are_in_the_last_digits(value, error, text):
    assert concise({"value": value, "error": error}) == text


@pytest.mark.parametrize(
    ("taggers", "settings", "message"),
    [
        (["mass", "mass"], {}, "distinct names"),
        ("mass", {"efficiency": 50}, "one of"),
        ("mass", {"verdict_jets": 9}, "100"),
    ],
)
def test_bad_requests_are_refused(jets, taggers, settings, message):
    with pytest.raises(irc.IRCError, match=message):
        irc.audit(jets, taggers, **settings)


def test_an_observable_is_judged_on_the_classes_of_the_model_beside_it(jets):
    def three(jets):
        return np.stack([girth(jets), 1 - girth(jets), 0 * girth(jets)], axis=1)

    kind = np.arange(len(jets)) % 3
    table = ak.zip({"constituents": jets.constituents} | {f"label_{c}": kind == i for i, c in enumerate("abc")}, 1)
    model = irc.load_tagger(three, signal=0, background=1)
    model.classes = {"signal": ["a"], "background": ["b"]}
    model.settled = True
    alone = irc.tag(table, "mass", signal_jets=["a"], background_jets=["b"]).summary()
    beside = irc.audit(table, ["mass", model])[0].summary()
    assert beside["auc"] == alone["auc"] and beside["tagger"]["classes"] is None
