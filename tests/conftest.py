import os
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import pytest

import coffea_irc as irc
from coffea_irc.report.figures import Pictures

mpl.use("Agg")


@pytest.fixture(scope="session")
def shared():
    """Other people's files, which are not part of the project."""
    if "COFFEA_IRC_TEST_DATA" not in os.environ:
        pytest.skip("COFFEA_IRC_TEST_DATA is not set")
    return Path(os.environ["COFFEA_IRC_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def particles():
    return irc.example_jets("particles")


@pytest.fixture(scope="session")
def partons():
    return irc.example_jets("partons", 20_000)


@pytest.fixture(scope="session")
def keras():
    from coffea_irc.taggers.engines import devices

    return devices.keras()


@pytest.fixture
def command(tmp_path):
    """The installed command, in a process and a folder of its own."""

    def run(*arguments):
        line = [sys.executable, "-m", "coffea_irc", *map(str, arguments)]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=300, check=False)

    return run


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes most of a small run's time."""
    monkeypatch.setattr("coffea_irc.report.figures.draw", lambda *_: Pictures([], []))
