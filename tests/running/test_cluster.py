"""Runs that are killed, on a real Dask cluster on the loopback interface."""

import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import toys

import coffea_irc as irc
from coffea_irc.formats import parquet

NETWORK = Path(__file__).parents[1] / "fixtures/network-1.npz"
CHUNKS = 40


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(*arguments, **options):
            # A background job's children would otherwise inherit its deafness to Ctrl-C.
            options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
            options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL} | options
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", *map(str, arguments)], cwd=tmp_path, **options)
            )
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture
def study(tmp_path, partons, start):
    """Starts a study, and returns once it has finished a few more chunks."""
    parquet.write(tmp_path / "jets.parquet", [partons[:4000]], {})

    def done():
        return len(list((tmp_path / "kept").glob("*.zip")))

    def study(*arguments, **options):
        before = done()
        shutil.copy(NETWORK, tmp_path / "model.npz")
        line = [
            "study",
            "jets.parquet",
            "--tagger",
            "model.npz",
            "--chunksize",
            4000 // CHUNKS,
            "--checkpoint",
            "kept",
            "--out",
            "out",
        ]
        client = start("coffea_irc", *line, *arguments, **options)
        wait_for(lambda: done() >= before + 3 or client.poll() is not None)
        (tmp_path / "model.npz").unlink()
        assert done() < CHUNKS and client.poll() is None
        return client

    return study


def test_killed_workers_and_clients_change_nothing(tmp_path, partons, start, study):
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", *local, "--port", 0, "--scheduler-file", "scheduler.json")
    wait_for(lambda: (tmp_path / "scheduler.json").exists() and (tmp_path / "scheduler.json").read_text().endswith("}"))
    address = json.loads((tmp_path / "scheduler.json").read_text())["address"]
    workers = [start("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny") for _ in range(2)]

    study("--scheduler", address).kill()
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "kept").glob("*.zip")}
    client = study("--scheduler", address)
    workers[0].kill()
    assert client.wait(200) == 0
    toys.assert_same(irc.load_result(tmp_path / "out"), irc.study(partons[:4000], NETWORK))
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())


@pytest.mark.parametrize("executor", ["futures", "dask"])
def test_ctrl_c_leaves_no_output_and_no_worker(tmp_path, study, executor):
    client = study("--executor", executor, "--workers", 2, stderr=subprocess.PIPE, text=True)
    family = psutil.Process(client.pid).children(recursive=True)
    for process in (client, *family):  # as a terminal does
        process.send_signal(signal.SIGINT)
    assert (client.communicate(timeout=60)[1], client.returncode) == ("coffea-irc: interrupted\n", 130)
    assert len(family) >= 2 and not list((tmp_path / "out").iterdir())
    wait_for(lambda: not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in family), 20)


@pytest.mark.parametrize("executor", ["futures", "dask"])
def test_local_workers_share_out_the_gpus(tmp_path, partons, command, monkeypatch, executor):
    parquet.write(tmp_path / "jets.parquet", [partons[:400]], {})
    (tmp_path / "card.py").write_text(
        "import os, time\ndef f(j):\n  open('card-' + os.environ['CUDA_VISIBLE_DEVICES'], 'w')\n"
        "  time.sleep(0.1)\n  return j.pt[:, 0]"
    )
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    done = command(
        "tag", "jets.parquet", "--tagger", "card:f", "--executor", executor, "--workers", 2, "--chunksize", 20
    )
    assert done.returncode == 0 and "Merging" not in done.stdout
    assert sorted(path.name for path in tmp_path.glob("card-*")) == ["card-3", "card-5"]


@pytest.mark.parametrize("executor", ["futures", "dask"])
def test_a_worker_that_keeps_dying_is_one_line(tmp_path, partons, command, executor):
    parquet.write(tmp_path / "jets.parquet", [partons[:10]], {})
    (tmp_path / "fatal.py").write_text("import os\ndef f(j):\n  os._exit(1)")
    done = command("tag", "jets.parquet", "--tagger", "fatal:f", "--executor", executor, "--workers", 1)
    assert done.returncode == 1 and "a worker process died" in done.stderr.splitlines()[-1]
