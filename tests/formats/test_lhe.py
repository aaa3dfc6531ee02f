import gzip
import random

import awkward as ak
import numpy as np
import pylhe
import pytest
import toys

import coffea_irc as irc

P = (30.0, 40.0, 0.0, 50.0)


@pytest.fixture(scope="module")
def text(partons):
    return toys.lhe_text(toys.top_events(partons.constituents[:6]), [1, -2, 3, 4, 5, 6])


def read(tmp_path, content):
    path = tmp_path / "events"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return irc.read(path)


def test_against_pylhe(tmp_path, text):
    table = read(tmp_path, text)
    events = pylhe.to_awkward(pylhe.LHEFile.fromfile(str(tmp_path / "events")).events)
    final = events.particles[events.particles.status == 1]
    assert ak.sort(table.constituents.pz).tolist() == ak.sort(final.vector.pz).tolist()
    assert table.weight.tolist() == events.eventinfo.weight.tolist()


def test_which_partons_make_a_jet(tmp_path):
    def event(*rows):
        return [(*row, *P) for row in rows]

    hadronic = [(6, 2, 0), (24, 2, 1), (21, 1, 2), (5, 1, 1), (2, 1, 2), (-1, 1, 2), (22, 1, 2)]
    events = [
        event(*hadronic, (21, 1, 0)),  # the last gluon is not the top's
        event((6, 2, 0), (24, 2, 1), (5, 1, 1), (-11, 1, 2), (12, 1, 2), (21, 1, 0)),
        event((6, 1, 0), (21, 1, 0)),
        event((6, 2, 0), (24, 1, 1), (5, 1, 1)),
        event((21, -1, 0), (23, 2, 1), (11, 1, 2), (3, 1, 1), (21, 1, 1)),
        event((6, 2, 0), (-6, 2, 0), (6, 2, 1), (21, 1, 1), (5, 1, 3), (-5, 1, 2), (2, 1, 3), (-4, 1, 2)),
        event((11, 1, 0)),
    ]
    table = read(tmp_path, toys.lhe_text(events))
    assert ak.sort(table.constituents.pdgId).tolist() == [[-1, 2, 5, 21], [3, 21], [2, 5, 21], [-5, -4]]
    assert irc.tag(table, "mass").cutflow["events"] == 7
    assert [ak.sum(part.events) for part in irc.iterate(tmp_path / "events", chunksize=2)] == [4, 3]


HARMLESS = {
    "gzip": lambda t: gzip.compress(t.encode()),
    "windows": lambda t: ("\ufeff" + t).replace("\n", "\r\n"),
    "blank lines and tabs": lambda t: t.replace("\n", "\n\n  ").replace(" 0 0 ", "\t0\t0\t"),
    "fortran": lambda t: t.replace("e+", "D+").replace("e-", "d-"),
    "attributes": lambda t: t.replace("<event>", "<event npLO=1>"),
    "comments": lambda t: t.replace(
        "</event>", "# a & b\n<rwgt>\n<wgt id='1'> 2 </wgt>\n</rwgt>\n</event>\n<!--\n<event>\n-->"
    ),
    "header": lambda t: t.replace(
        "<init>", "<header>\npt < 20\n<event>\n</event>\nSj\xf6strand\n</header>\n<init>"
    ).encode("latin-1"),
    "no final newline": str.strip,
}


@pytest.mark.parametrize("change", HARMLESS)
def test_ordinary_files_read_like_clean_ones(tmp_path, text, change):
    assert read(tmp_path, HARMLESS[change](text)).tolist() == read(tmp_path, text).tolist()


def test_concatenated_files_are_read_whole(tmp_path, text):
    assert len(read(tmp_path, text + text)) == len(read(tmp_path, text.strip() + text)) == 12


HARMFUL = {
    "empty": lambda t: "",
    "cut short": lambda t: t[: t.rindex("<event>")],
    "another file begins": lambda t: t[: t.rindex("<event>")] + t,
    "end-of-stream": lambda t: gzip.compress(t.encode())[:-40],
    "6 particles": lambda t: t.replace("\n7 1 ", "\n6 1 "),
    "8 particles": lambda t: t.replace("\n7 1 ", "\n8 1 "),
    "at most": lambda t: t.replace("\n7 1 ", "\n7000000 1 "),
    "event 0 has a malformed": lambda t: t.replace(" 0. 9.", " 9.", 1),
    "event 1 has nan in weights": lambda t: t.replace(" -2 91.2", " NaN 91.2"),
    "names a mother": lambda t: t.replace(" 1 3 3 ", " 1 33 3 "),
    "event groups": lambda t: t.replace("<event>", "<eventgroup nreal=1>\n<event>", 1),
    "pass without an event": lambda t: gzip.compress(t.replace("<event>", "\n" * 70_000_000, 1).encode(), 1),
    "longer than the limit": lambda t: t.replace("<init>", "x" * 3_000_000 + "<init>"),
}


@pytest.mark.parametrize("cause", HARMFUL)
def test_damage_names_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(irc.IRCError, match=f"events: .*{cause}"):
        read(tmp_path, HARMFUL[cause](text))


def test_mutations_give_the_right_answer_or_a_clear_error(tmp_path, text):
    """Digits are left alone: one changed into another is a different, valid file."""
    right, rng, refused = read(tmp_path, text).tolist(), random.Random(0), 0
    for _ in range(600):
        lines = text.splitlines(keepends=True)
        i, at = rng.randrange(len(lines)), rng.randrange(len(text))
        mutated = rng.choice(
            [
                text[:at],
                "".join(lines[:i] + lines[i + 1 :]),
                "".join(lines[: i + 1] + lines[i:]),
                text[:at] + rng.choice("<>&x#\0/") + text[at + 1 :],
                text[:at] + rng.choice("<>&x#\0\n") + text[at:],
            ]
        )
        try:
            assert read(tmp_path, mutated).tolist() == right, mutated
        except irc.IRCError as error:
            assert str(tmp_path) in str(error)
            refused += 1
    assert 300 < refused < 600


def test_events_without_jets_are_still_counted(tmp_path):
    table = read(tmp_path, toys.lhe_text([[(11, 1, 0, *P)]] * 4))
    assert np.array_equal([irc.study(table, "mass").cutflow[key] for key in ("events", "jets")], [4, 0])
