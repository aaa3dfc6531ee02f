"""Files that can only be read from their start."""

import numpy as np
import pytest
import toys

import coffea_irc as irc
from coffea_irc.formats.request import Request
from coffea_irc.formats.sources import expand
from coffea_irc.running import plan, run


def test_workers_copy_large_files_side_by_side(tmp_path, partons, monkeypatch):
    texts = [toys.lhe_text(toys.top_events(partons.constituents[i : i + 150])) for i in (0, 150, 300)]
    for name, text in zip("abc", [texts[0], texts[1][:-500], texts[2]], strict=True):
        (tmp_path / f"{name}.lhe").write_text(text)
    expected = irc.study(irc.read([tmp_path / "a.lhe", tmp_path / "c.lhe"]), "mass")
    monkeypatch.setattr(run, "FEW_BYTES", 0)
    monkeypatch.setattr(plan.parquet, "write", lambda *_: pytest.fail("copied in the main process"))

    how = run.Running(workers=2, chunksize=100, skip_bad_files=True)
    [[result]] = run.run(irc.Study(), [irc.load_tagger("mass")], expand(tmp_path), Request(), how).values()
    assert result.cutflow == expected.cutflow
    np.testing.assert_allclose(result.hists["pt_rel_fine"].values(), expected.hists["pt_rel_fine"].values())
    [note] = result.provenance["skipped"]
    assert "b.lhe: cut short" in note
