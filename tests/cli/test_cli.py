import json
import subprocess
import sys
from pathlib import Path

import awkward as ak
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.formats import parquet

FAULTY = """
def nan(jets):
    return [float("nan")] * len(jets)
def missing(jets):
    open("calls", "a").write("x")
    open("weights.bin")
"""


@pytest.fixture
def here(tmp_path, monkeypatch, partons):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.lhe").write_text(toys.lhe_text(toys.top_events(partons.constituents[:300]), [1, 2, -1] * 100))
    (tmp_path / "cut.lhe").write_text((tmp_path / "a.lhe").read_text()[:5000])
    parquet.write("b.parquet", [partons[300:1000]], {})
    return tmp_path


def summary(folder):
    return json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)


def test_study_writes_figures_4_to_9_quietly(command, tmp_path):
    done = command("study", "--max-jets", 3000, "--out", "out")
    assert (done.returncode, done.stderr) == (0, "") and "The change vanishes" in done.stdout
    assert "training window" not in done.stdout
    for suffix in ("png", "pdf"):
        assert sorted(path.name[:7] for path in (tmp_path / "out").glob(f"figure*.{suffix}")) == [
            f"figure{i}" for i in range(4, 10)
        ]
    found = summary(tmp_path / "out")
    assert (found["members"], found["cutflow"]["selected"], len(found["variables"]["delta_r"]["limit"])) == (
        20,
        3000,
        10,
    )


@pytest.mark.parametrize(
    "how",
    [
        ["a.lhe", "b.parquet", "--executor", "iterative", "--chunksize", "77"],
        ["b.parquet", "a.lhe", "--executor", "futures", "--workers", "2", "--chunksize", "400"],
        ["a.lhe", "b.parquet", "--executor", "dask", "--workers", "2", "--chunksize", "250"],
    ],
)
def test_executors_chunks_and_file_order_agree(here, no_figures, how):
    assert main(["study", *how, "--tagger", "cnn-robust", "--out", "out"]) == 0
    toys.assert_same(irc.load_result("out"), irc.study(irc.read(["a.lhe", "b.parquet"]), "cnn-robust"))


def test_root_files_with_weights_and_a_limit(here, no_figures):
    path = toys.write_nanoaod(here / "nano.root", toys.random_jets(100))
    for limit in (100, 33):
        assert (
            main(
                ["tag", path, "--tagger", "girth", "--chunksize", "20", *(["--max-jets", "33"] if limit == 33 else [])]
            )
            == 0
        )
        toys.assert_same(irc.load_result("irc-tag"), irc.tag(irc.read(path)[:limit], "girth"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.lhe"], "gone.lhe: no such file"),
        (["a.lhe", "cut.lhe"], "cut.lhe: cut short"),
        (
            ["a.lhe", "--pt", "5000", "6000"],
            "events 300, jets 300, empty 0, not_one_gluon 0, outside_window 300, selected 0",
        ),
        (["a.lhe", "--pt", "9", "1"], "low < high"),
        (["a.lhe", "--out", "b.parquet"], "is a file"),
    ],
)
def test_bad_input_gets_one_line(here, capsys, arguments, message):
    assert main(["study", "--tagger", "mass", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(("executor", "function"), [("iterative", "nan"), ("futures", "missing"), ("dask", "missing")])
def test_a_taggers_error_is_neither_skipped_nor_retried(here, command, executor, function):
    (here / "faulty.py").write_text(FAULTY)
    done = command(
        "study", "a.lhe", "--tagger", f"faulty:{function}", "--executor", executor, "--workers", 1, "--skip-bad-files"
    )
    (line,) = done.stderr.splitlines()
    assert "Traceback" not in done.stdout
    assert done.returncode == 1 and f"a.lhe: the tagger '{function}'" in line
    assert "returned nan for jet 0" in line if function == "nan" else (here / "calls").read_text() == "x"


def test_skipped_files_are_listed(here, no_figures):
    content = bytearray((here / "b.parquet").read_bytes())
    content[4:400] = bytes(396)  # opens, but cannot be decoded
    (here / "rotten.parquet").write_bytes(content)
    assert main(["study", "a.lhe", "rotten.parquet", "--tagger", "mass"]) == 1
    assert main(["study", "a.lhe", "cut.lhe", "rotten.parquet", "--tagger", "mass", "--skip-bad-files"]) == 0
    found = summary(here / "irc-study")
    assert found["cutflow"]["jets"] == 300
    assert [Path(note.split(":")[0]).name for note in found["provenance"]["skipped"]] == [
        "cut.lhe",
        "rotten.parquet",
    ]


def test_checkpoints_serve_only_the_same_work(here, no_figures, monkeypatch, partons):
    saved, save = [], irc.Result.save
    monkeypatch.setattr(irc.Result, "save", lambda result, path: (saved.append(path.parent.name), save(result, path)))

    def chunks_done(*arguments):
        saved.clear()
        assert main(["study", "b.parquet", "--chunksize", "350", "--checkpoint", "kept", "--tagger", *arguments]) == 0
        return saved.count("kept")

    assert [
        chunks_done("mass"),
        chunks_done("mass"),
        chunks_done("girth"),
        chunks_done("mass", "--pt", "0", "850"),
    ] == [2, 0, 2, 2]
    assert [chunks_done("toys:spread"), chunks_done("toys:spread")] == [2, 0]
    monkeypatch.setattr(toys.spread, "__code__", toys.mass.__code__)
    assert chunks_done("toys:spread") == 2
    parquet.write("b.parquet", [partons[1000:1700]], {})
    assert chunks_done("mass") == 2
    toys.assert_same(irc.load_result("irc-study"), irc.study(partons[1000:1700], "mass"))


def test_the_gate(here, no_figures):
    def status(tagger, jets, level):
        return main(["probe", "--tagger", tagger, "--max-jets", jets, "--fail-on", level])

    assert [status("mass", "120", "inconclusive"), status("sum-z2", "120", "unsafe")] == [0, 3]
    assert [status("mass", "30", "unsafe"), status("mass", "30", "inconclusive")] == [0, 3]


def test_per_jet_scores(here, no_figures):
    assert main(["tag", "b.parquet", "--tagger", "mass", "--scores", "--chunksize", "300"]) == 0
    written = ak.from_parquet("irc-tag/scores.parquet")
    assert written.row.tolist() == list(range(700))
    assert written.score[:, 0].tolist() == pytest.approx(toys.mass(irc.read("b.parquet").constituents).tolist())


def test_report_adds_results_without_tensorflow(here, partons):
    for name, rows in (("one", slice(40)), ("two", slice(40, 100))):
        irc.tag(partons[rows], "mlp").save(name)
    code = (
        "import sys; from coffea_irc.cli import main; "
        "sys.exit(main(['report', 'one', 'two']) or 'tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert summary(here / "irc-report")["cutflow"]["selected"] == 100
    irc.tag(partons[:5], "mlp", threshold=0.1).save("other")
    assert main(["report", "one", "other"]) == 1


@pytest.mark.parametrize("name", ["", "study", "probe", "tag", "report", "generate", "train", "convert"])
def test_every_help_has_an_example(capsys, name):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    assert f"example:\n  coffea-irc {name}" in capsys.readouterr().out


@pytest.mark.parametrize("edit", ["code", "helper", "data file"])
def test_a_checkpoint_does_not_survive_an_edit(here, command, particles, edit):
    parquet.write("c.parquet", [particles[:200]], {})
    for gain, status in ((0, 0), (1, 3)):
        term = {"code": gain, "helper": "helper.GAIN", "data file": "float(open('gain').read())"}[edit]
        (here / "gain").write_text(str(gain))
        (here / "helper.py").write_text(f"GAIN = {gain}")
        (here / "mine.py").write_text(
            "import awkward as ak, helper\ndef f(j):\n  total = ak.sum(j, axis=1)\n"
            f"  return total.mass + {term} * (total.eta > 1) * ak.num(j)"
        )
        options = ["--tagger", "mine:f", "--checkpoint", "kept", "--fail-on", "unsafe", "--verdict-only"]
        assert command("probe", "c.parquet", *options).returncode == status


def test_the_verdict_alone_stops_early_and_counts_the_rest(here):
    assert main(["probe", "--tagger", "sum-z2", "--verdict-only", "--fail-on", "unsafe", "--workers", "1"]) == 3
    cutflow = summary(here / "irc-probe")["cutflow"]
    assert cutflow["selected"] < 100 and cutflow["selected"] + cutflow["not_needed"] + cutflow["rows_not_read"] == 2000


def test_report_adds_only_what_has_the_same_names(here, no_figures):
    for name, file in (("x", "a.lhe"), ("y", "b.parquet")):
        (here / f"{name}.json").write_text(json.dumps({name: [file]}))
        assert main(["tag", f"{name}.json", "--tagger", "mass", "--out", name]) == 0
    assert main(["report", "x", "y/result.zip"]) == 0
    found = {
        entry["dataset"]: entry["summary"]["cutflow"]["selected"] for entry in summary(here / "irc-report")["results"]
    }
    assert found == {"x": 300, "y": 700}
    assert main(["report", "x", "x"]) == 1


def test_an_unwritable_folder_is_found_before_the_run(here, capsys):
    (here / "faulty.py").write_text(FAULTY)
    assert main(["study", "a.lhe", "--tagger", "faulty:missing", "--out", "/proc/self"]) == 1
    assert "cannot be written" in capsys.readouterr().err and not (here / "calls").exists()
