"""The README's scorecard, and its figure in docs/audit.md.

python reproduce/scorecard.py particlenet/
"""

import shutil
import sys
import tempfile
from pathlib import Path

from pages import DOCS, publish

import coffea_irc as irc

particlenet = irc.load_tagger(sys.argv[1], signal="Tbqq", background="QCD", name="ParticleNet")
results = irc.audit(irc.example_jets(), ["cnn", "cnn-robust", "tau32", particlenet])
with tempfile.TemporaryDirectory() as folder:
    table = irc.write_report(results, folder, selection="the bundled top and QCD jets", brief=True)["Scorecard"].tables[
        0
    ]
    shutil.copy(Path(folder, "scorecard.png"), DOCS / "figures")
publish("../README.md", "scorecard", [name.replace("\n", " ") for name in table.header], table.rows)
print(table.note)
