"""The processors, the examples and the manual's code, run as their readers would."""

import gzip
import json
import re
import runpy
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import awkward as ak
import pytest
import toys
import uproot

import coffea_irc as irc
from coffea_irc.cli.parser import build
from coffea_irc.formats import parquet

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pytestmark = pytest.mark.filterwarnings("ignore:Missing cross-reference")


@pytest.fixture
def script(tmp_path, monkeypatch, partons, no_figures):
    monkeypatch.chdir(tmp_path)
    toys.write_nanoaod("nano.root", toys.random_jets(120, (30, 40)))
    parquet.write("jets.parquet", [partons[:500]], {})

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(ROOT / name), run_name="__main__")

    return run


@pytest.mark.parametrize("name", ["cms_ak8_audit", "existing_analysis"])
def test_nanoaod_processors(script, name):
    script(f"processors/{name}.py", "nano.root")
    assert irc.load_result("irc-probe").limit("collinear")["verdict"] == "safe"


def test_the_papers_processor_and_restyling(script):
    script("processors/paper_study.py", "jets.parquet")
    script("examples/restyle.py", "irc-study")
    assert irc.load_result("irc-study").cutflow["selected"] == 500 and Path("restyled.png").exists()


def test_the_complete_analysis(script, shared):
    path = str(shared / "nanoaod/nano_tt_v15.root")
    events = uproot.open(path)["Events"].arrays(["genWeight", "FatJet_pt", "FatJet_eta"])
    about = {"early": {"group": "Top", "xsec": 10}, "late": {"group": "Top", "xsec": 30}, "run": {"group": "Data"}}
    steps = {"early": [0, 120], "late": [120, 200], "run": [0, 200]}
    for name, (start, stop) in steps.items():
        read = partial(uproot.open(path)["Events"].arrays, entry_start=start, entry_stop=stop, how=dict)
        columns = read(["run", "luminosityBlock", "event", "genWeight", "PSWeight"])
        for table in ("FatJet", "FatJetPFCand", "PFCand", "GenPart"):
            columns[table] = ak.zip({k.partition("_")[2]: v for k, v in read(filter_name=f"{table}_*").items()})
        toys.write_tree(f"{name}.root", columns)
    Path("fileset.json").write_text(
        json.dumps({k: {"files": {f"{k}.root": "Events"}, "metadata": v} for k, v in about.items()})
    )
    script("processors/efficiency_analysis.py", "fileset.json")
    top, data = (irc.load_result(f"irc-shift/{group}--tau32") for group in ("Top", "Data"))
    count = ak.sum((events.FatJet_pt > 200) & (abs(events.FatJet_eta) < 2.4), axis=1).to_numpy()
    w = events.genWeight.to_numpy().astype(float)
    expected = sum(
        35_000 * xsec * (w * count)[rows].sum() / w[rows].sum()
        for xsec, rows in ((10, slice(120)), (30, slice(120, 200)))
    )
    assert top.tags()[{"variation": "nominal"}].sum(flow=True).value == pytest.approx(expected)
    assert "top-matched" in top.tags().axes["truth"] and data.variations == ["soft 1 GeV", "neutral energy +3%"]


def test_the_remedy_runs_and_its_penalty_is_a_rank_shift():
    torch = pytest.importorskip("torch")
    example = runpy.run_path(str(ROOT / "examples/robust_pfn.py"))
    before = torch.randn(2000, generator=torch.Generator().manual_seed(0))
    expected = irc.rank_shift(before.numpy(), before.numpy() + 0.1)[0]
    assert example["rank_shift"](before, before + 0.1).item() == pytest.approx(expected, rel=0.05)
    jets = irc.example_jets(max_jets=384)
    plain, calm = (example["measure"](example["train"](jets, weight, 8), jets)[1] for weight in (0, 30))
    assert calm["collinear 0.01"]["value"] < plain["collinear 0.01"]["value"] / 1.5


def test_custom_tagger(script, capsys):
    script("examples/custom_tagger.py")
    assert capsys.readouterr().out.splitlines() == ["pt_dispersion safe unsafe", "vertex_share safe safe"]


def test_distributed_run(script):
    subprocess.run([sys.executable, ROOT / "examples/distributed_run.py", "nano.root"], check=True, timeout=200)
    assert irc.load_result("ttbar.zip").cutflow["selected"] == 120


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_manuals_python(script, request, page, partons):
    from coffea.nanoevents import NanoEventsFactory

    text = "\n".join(blocks(page, "python"))
    if "torch" in text:
        pytest.importorskip("torch")
    if "events.lhe.gz" in text:
        Path("events.lhe.gz").write_bytes(
            gzip.compress(toys.lhe_text(toys.top_events(partons.constituents[:500])).encode())
        )
    file = "nano.root"
    if "particlenet" in text:
        shared = request.getfixturevalue("shared")
        Path("particlenet").symlink_to(shared / "particlenet")
        Path("particlenet-ak8").symlink_to(shared / "cms/particlenet-ak8")
        file = str(shared / "nanoaod/pfnano.root") if "particlenet-ak8" in text else file
    events = NanoEventsFactory.from_root({file: "Events"}, metadata={"dataset": "ttbar"}).events()
    names = {"events": events, "self": type("Processor", (), {})(), "output": {}}
    exec(compile(text, page.name, "exec"), names)
    for name, test in names.items():
        if name.startswith("test_"):
            test()


def test_the_manuals_commands_parse():
    text = "\n".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", " ")
    commands = re.findall(r"coffea-irc ((?:audit|study|probe|shift|tag|report|generate|train|convert)\b[^#&\n]*)", text)
    assert len(commands) > 10
    for command in commands:
        build().parse_args(shlex.split(command))


def test_the_readmes_function_gets_a_verdict_without_tensorflow(tmp_path):
    code = blocks(ROOT / "README.md", "python")[0] + "import sys; assert 'tensorflow' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (done.stdout.split(), done.stderr) == (["safe", "unsafe"], "")
