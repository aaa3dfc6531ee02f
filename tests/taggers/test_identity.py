"""Which results are of one tagger."""

import dataclasses
import functools
import sys

import awkward as ak
import cloudpickle
import numpy as np
import pandas
import pytest
import toys
from scipy.interpolate import interp1d

import coffea_irc as irc

JETS = toys.random_jets(40)
CUT = 5000


def add(a, b):
    return irc.tag(JETS[:20], a) + irc.tag(JETS[20:], b)


def heavy(jets, cut):
    """No fixed jet is this heavy, so only the cut itself tells two of these apart."""
    return toys.mass(jets) > cut


class Cut:
    def __init__(self, cut):
        self.cut, self.calls = cut, 0

    def __call__(self, jets):
        self.calls += 1
        return self.passes(jets)

    def passes(self, jets):
        return heavy(jets, self.cut)


def in_a_dict(cut):
    config = {"cuts": [np.array([cut])]}
    return lambda jets: heavy(jets, config["cuts"][0][0])


@dataclasses.dataclass(slots=True)
class Slots:
    cut: float


def held_in(make, read):
    return lambda cut: (lambda holder: lambda jets: heavy(jets, read(holder)))(make(cut))


MAKERS = {
    "slots": lambda cut: (lambda held: lambda jets: heavy(jets, held.cut))(Slots(cut)),
    "table": held_in(lambda cut: pandas.DataFrame({"cut": [cut], "name": ["a"]}), lambda table: table["cut"][0]),
    "lookup": held_in(lambda cut: interp1d([0, 1], [cut, cut]), lambda lookup: float(lookup(0.5))),
    "closure": lambda cut: lambda jets: heavy(jets, cut),
    "default": lambda cut: lambda jets, cut=cut: heavy(jets, cut),
    "partial": lambda cut: functools.partial(heavy, cut=cut),
    "object": Cut,
    "method": lambda cut: Cut(cut).passes,
    "container": in_a_dict,
    "constant": lambda cut: eval(f"lambda jets: heavy(jets, {cut})"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_a_value_that_decides_the_scores_tells_taggers_apart(kind):
    make = MAKERS[kind]
    assert add(make(5000), cloudpickle.loads(cloudpickle.dumps(make(5000)))).cutflow["selected"] == 40
    with pytest.raises(irc.IRCError, match="different taggers"):
        add(make(5000), make(5001))


def test_a_global_tells_taggers_apart(monkeypatch):
    def tagger(jets):
        return heavy(jets, CUT)

    first = irc.tag(JETS[:20], tagger)
    monkeypatch.setitem(globals(), "CUT", 5001)
    with pytest.raises(irc.IRCError, match="differ in CUT"):
        first + irc.tag(JETS[20:], tagger)


def test_a_global_that_only_shares_an_attributes_name_does_not(monkeypatch):
    def tagger(jets):
        return ak.sum(jets.pt, axis=1)

    parts = []
    for part in (JETS[:20], JETS[20:]):
        monkeypatch.setitem(globals(), "pt", tagger(part).to_numpy())
        monkeypatch.setitem(globals(), "sum", len(parts))
        parts.append(irc.tag(part, tagger))
    assert (parts[0] + parts[1]).cutflow["selected"] == 40


def test_counters_and_caches_do_not():
    calls, cache, total = [], {}, 0

    def tagger(jets):
        nonlocal total
        total += len(jets)
        calls.append(len(jets))
        return cache.setdefault("factor", 2) * toys.mass(jets)

    assert sum(irc.tag(JETS[i::4], tagger) for i in range(4)).cutflow["selected"] == 40


def test_options_tell_taggers_apart():
    for options in ({"signal_is_low": True}, {"logits": True}):
        with pytest.raises(irc.IRCError, match="different taggers"):
            add(toys.spread, irc.load_tagger(toys.spread, **options))


def test_folders_with_the_same_modules_stay_apart(tmp_path):
    def write(version, factor):
        (tmp_path / version).mkdir(exist_ok=True)
        (tmp_path / version / "helpers.py").write_text(f"FACTOR = {factor}")
        (tmp_path / version / "model.py").write_text(
            "def f(j):\n  import helpers\n  return helpers.FACTOR * j.pt[:, 0]"
        )
        return irc.load_tagger(f"{tmp_path}/{version}/model.py:f")

    path, hardest = list(sys.path), ak.max(JETS.pt, axis=1).to_numpy()
    one, two = write("v1", 1), write("v2", 2)
    np.testing.assert_allclose([one(JETS)[:, 0], two(JETS)[:, 0], one(JETS)[:, 0]], [hardest, 2 * hardest, hardest])
    np.testing.assert_allclose(write("v1", 3)(JETS)[:, 0], 3 * hardest)
    assert sys.path == path and "helpers" not in sys.modules
