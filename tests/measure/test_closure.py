import awkward as ak
import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.cli import main

JETS = toys.random_jets(200)
SCORES = toys.spread(JETS).to_numpy()


def test_the_agreement_is_counted_over_chunks():
    stored = SCORES + np.repeat([0, 0.005, 0.05, np.nan], [150, 20, 20, 10])
    stored[:5] = -10
    parts = [irc.tag(JETS[i::100], toys.spread, stored=stored[i::100]) for i in range(100)]
    within = {"0.0001": 145, "0.001": 145, "0.01": 165, "0.1": 185}
    assert sum(parts).summary()["closure"] == {
        "jets": 185,
        "agreeing": 165,
        "within": within,
        "without_stored_score": 15,
    }


@pytest.mark.parametrize("measure", [irc.tag, irc.probe])
def test_poor_agreement_stops_the_run(measure):
    with pytest.raises(irc.IRCError, match="does not give the stored scores"):
        measure(JETS, toys.spread, stored=1 - SCORES)


def test_small_probabilities_must_agree_too():
    with pytest.raises(irc.IRCError, match="200 of 200"):
        irc.tag(JETS, lambda jets: toys.spread(jets) / 1000, stored=SCORES / 300)


def test_poor_agreement_shows_in_chunks_of_one_jet_and_in_a_few_jets():
    with pytest.raises(irc.IRCError, match="stored scores"):
        sum(irc.tag(JETS[i : i + 1], toys.spread, stored=[0.0]) for i in range(10))
    with pytest.raises(irc.IRCError, match="3 of 4"):
        irc.tag(JETS[:4], toys.spread, stored=[0, 0, 0, SCORES[3]]).summary()
    with pytest.raises(irc.IRCError, match="none of the 4 jets"):
        irc.tag(JETS[:4], toys.spread, stored=[-10] * 4).summary()


def test_a_branch_on_the_command_line(tmp_path, capsys, no_figures):
    masses = ak.sum(JETS, axis=1).mass
    path = toys.write_nanoaod(tmp_path / "nano.root", JETS, FatJet_mine=ak.from_regular(ak.unflatten(masses, 2)))
    line = ["tag", path, "--tagger", "mass", "--out", str(tmp_path / "out"), "--checkpoint", str(tmp_path / "kept")]
    for name in ("mine", "FatJet_mine"):
        assert main([*line, "--stored", name]) == 0
        assert "for 200 of 200 jets" in " ".join(capsys.readouterr().out.split())
    assert main([*line, "--stored", "eta"]) == 1 and "stored scores" in capsys.readouterr().err
    assert main([*line, "--stored", "min"]) == 1 and "is it mine" in capsys.readouterr().err
