"""Reading saved results."""

from __future__ import annotations

import zipfile
from pathlib import Path

import hist
import uhi.io.zip

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.files import read_archive
from coffea_irc.measure.kinds import KINDS, part
from coffea_irc.measure.migrations import VERSION
from coffea_irc.measure.result import Result
from coffea_irc.measure.twice import Table

FILE_NAME = "result.zip"


def load_result(path: str | Path) -> Result:
    """Read what ``result.save`` wrote, or the result in a command's output folder. No code in the file is run."""
    path = Path(path, FILE_NAME) if Path(path).is_dir() else path
    with reading(path), zipfile.ZipFile(path) as archive:
        header, arrays = read_archive(archive, "result", VERSION)
        if header["kind"] not in KINDS:
            raise IRCError(f"this is a result of {header['kind']!r}, which is not known; upgrade coffea-irc")
        hists = {name: hist.Hist(uhi.io.zip.read(archive, f"hists/{name}")) for name in header["hists"]}
        tables: dict[str, Table] = {}
        for key, column in arrays.items():
            table, name = key.split("/")
            tables.setdefault(table, {})[name] = column
        part(header["kind"], "result")  # which registers its class
        result = object.__new__(Result.kinds[header["kind"]])
        result.__setstate__(header | {"hists": hists, "tables": tables})
        return result
