"""Reading saved results."""

from __future__ import annotations

import zipfile
from pathlib import Path

import hist
import uhi.io.zip

from coffea_irc.core.errors import reading
from coffea_irc.core.files import read_archive
from coffea_irc.measure.probe import ProbeResult
from coffea_irc.measure.result import VERSION, Result, Table
from coffea_irc.measure.study import StudyResult
from coffea_irc.measure.tag import TagResult

FILE_NAME = "result.zip"
KINDS: dict[str, type[Result]] = {"study": StudyResult, "probe": ProbeResult, "tag": TagResult}


def load_result(path: str | Path) -> Result:
    """Read what ``result.save`` wrote, or the result in a command's output folder. No code in the file is run."""
    path = Path(path, FILE_NAME) if Path(path).is_dir() else path
    with reading(path), zipfile.ZipFile(path) as archive:
        header, arrays = read_archive(archive, "result", VERSION)
        hists = {name: hist.Hist(uhi.io.zip.read(archive, f"hists/{name}")) for name in header["hists"]}
        tables: dict[str, Table] = {}
        for key, column in arrays.items():
            table, name = key.split("/")
            tables.setdefault(table, {})[name] = column
        return KINDS[header["kind"]](
            header["tagger"], header["settings"], header["cutflow"], hists, tables, header["provenance"]
        )
