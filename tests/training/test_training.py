import zipfile

import awkward as ak
import numpy as np
import pytest

import coffea_irc as irc
from coffea_irc.cli import main
from coffea_irc.formats import parquet
from coffea_irc.training import fit as training


@pytest.fixture
def labelled(tmp_path, particles):
    parquet.write(tmp_path / "jets.parquet", [particles[:1200]], {})
    return str(tmp_path / "jets.parquet")


def test_training_learns_and_resumes(tmp_path, labelled, particles, monkeypatch):
    fit, started = training._fit, []

    def interrupted_once(*arguments):
        started.append(arguments[3])
        if len(started) == 2:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(training, "_fit", interrupted_once)
    arguments = [
        "train",
        labelled,
        "--members",
        "2",
        "--epochs",
        "4",
        "--batch",
        "32",
        "--out",
        str(tmp_path / "two.npz"),
    ]
    assert (main(arguments), main(arguments), started) == (130, 0, [0, 1, 1])
    auc = irc.tag(particles[1200:], tmp_path / "two.npz").summary()["auc"]["members"]
    assert min(auc) > 0.8 and auc[0] != auc[1]
    assert not any("optimizer" in name for name in zipfile.ZipFile(tmp_path / "two.npz").namelist())


def test_the_consistency_loss_calms_the_network(tmp_path, labelled, particles):
    jets, relative = particles.constituents[1200:], []
    for strength in ("0", "3"):
        out = tmp_path / f"{strength}.npz"
        assert (
            main(
                [
                    "train",
                    labelled,
                    "--robust",
                    "--strength",
                    strength,
                    "--epochs",
                    "4",
                    "--batch",
                    "32",
                    "--out",
                    str(out),
                ]
            )
            == 0
        )
        tagger = irc.load_tagger(out, logits=True)
        relative.append(np.std(tagger(irc.augment(jets, 99)) - tagger(jets)) / np.std(tagger(jets)))
    assert tagger.imaging.bilinear and relative[1] < 0.8 * relative[0]


def test_a_dead_network_is_never_saved(tmp_path, labelled, capsys, monkeypatch):
    monkeypatch.setattr(training, "MAX_RESTARTS", 1)
    assert main(["train", labelled, "--learning-rate", "1e30", "--epochs", "2", "--out", str(tmp_path / "n.npz")]) == 1
    output = capsys.readouterr()
    assert "starting again" in output.out and "lower --learning-rate" in output.err
    assert not (tmp_path / "n.npz").exists()


def test_training_needs_both_labels(tmp_path, particles, capsys):
    parquet.write(tmp_path / "top.parquet", [ak.to_packed(particles[particles.label == 1][:50])], {})
    assert main(["train", str(tmp_path / "top.parquet"), "--out", str(tmp_path / "n.npz")]) == 1
    assert "both signal (1) and background (0)" in capsys.readouterr().err
