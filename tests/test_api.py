import subprocess
import sys

import coffea_irc as irc


def test_public_names():
    names = """Audit Cloud Cuts IRCError Imaging Probe ProbeProcessor Result Shift ShiftProcessor Soft Split Study
    StudyProcessor Tag TagProcessor Tagger
    __version__ assert_safe audit augment cluster compare
    constituents example_jets from_padded iterate jet_image load_result load_tagger
    merge_gluon partons plot probe rank_shift read scores shift shower_weights study tag write_report"""
    assert sorted(irc.__all__) == sorted(names.split())
    assert all(getattr(irc, name) for name in irc.__all__)


def test_the_parser_imports_no_scientific_library():
    code = "import sys, coffea_irc.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
