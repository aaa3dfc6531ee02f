"""The figure of docs/analyst.md.

python reproduce/shifts.py    # after: coffea-irc generate all --only top-test qcd-test
"""

import shutil
import tempfile
from pathlib import Path

from pages import DOCS

import coffea_irc as irc
from coffea_irc.samples.splits import cached

result = irc.shift(irc.read(cached("top-test", "qcd-test")), "tau32", bins={"pt": [800, 820, 840, 860, 880, 900]})
with tempfile.TemporaryDirectory() as folder:
    irc.write_report(result, folder)
    shutil.copy(Path(folder, "efficiency.png"), DOCS / "figures")
