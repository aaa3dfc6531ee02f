"""Parquet with one row per jet, laid out as JetClass: ``part_px``, ``part_py``, ``part_pz``, ``part_energy``."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from operator import getitem
from pathlib import Path
from typing import IO, Any

import awkward as ak
import pyarrow.parquet as pq

from coffea_irc.core.boundary import COORDINATES, Sample, as_sample
from coffea_irc.core.files import atomic
from coffea_irc.core.jets import offsets_of
from coffea_irc.formats.events import find_jets

METADATA = "coffea-irc"
ROW_GROUP = 5000
PER_JET = ("constituents", "weight", "events", "label", "label_QCD", "jet_label")


def write(path: str | Path, tables: Iterable[ak.Array], metadata: Mapping[str, Any], dtype: str = "float64") -> int:
    """Write jet tables, of which there must be at least one, as they come. Returns the number of jets."""
    tables = iter(tables)
    first = next(tables)
    jets = 0
    with (
        atomic(path) as draft,
        pq.ParquetWriter(draft, (empty := _arrow(first[:0], dtype)).schema, **_encoding(empty)) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(_arrow(table, dtype).cast(empty.schema), ROW_GROUP)
            jets += len(table)
        writer.add_key_value_metadata({METADATA: json.dumps({**metadata, **first.attrs})})
    return jets


def _arrow(table: ak.Array, dtype: str) -> Any:
    particles = table["constituents"]
    momenta = {"px": "px", "py": "py", "pz": "pz", "E": "energy"}
    columns = {f"part_{name}": ak.values_astype(particles[field], dtype) for field, name in momenta.items()}
    columns |= {f"part_{field}": particles[field] for field in particles.fields if field not in momenta}
    columns |= {field: table[field] for field in table.fields if field != "constituents"}
    return ak.to_arrow_table(ak.Array(columns), extensionarray=False, list_to32=True)


def _encoding(table: Any) -> dict[str, Any]:
    # Splitting floats into their bytes lets the exponents compress.
    floats = [f"part_{name}.list.element" for name in ("px", "py", "pz", "energy")]
    others = [path for name in table.column_names for path in (name, f"{name}.list.element") if path not in floats]
    return {"compression": "zstd", "use_byte_stream_split": floats, "use_dictionary": others}


def metadata(file: str | Path | IO[bytes]) -> dict[str, Any]:
    """The settings that :func:`write` stored; empty for other writers' files."""
    return json.loads((pq.read_metadata(file).metadata or {}).get(METADATA.encode(), "{}"))


def samples(file: IO[bytes], rows: range, size: int, fields: Collection[str] | None) -> Iterator[Sample]:
    """The jets of at most ``size`` rows at a time, from only the row groups that hold them."""
    source = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    parts = {name: name.removeprefix("part_") for name in source.schema_arrow.names if name.startswith("part_")}
    columns = [name for name, f in parts.items() if fields is None or f in fields or f in COORDINATES]
    columns += [name for name in PER_JET if name in source.schema_arrow.names]

    def sample(batch: Any, start: int) -> Sample:
        data = ak.from_arrow(batch)
        if "constituents" not in data.fields:
            data = find_jets({key: partial(getitem, data, key) for key in data.fields}, None, fields, maskable=False)
        return as_sample(data, fields=fields, first_row=start)

    if source.metadata.num_rows == 0:
        yield replace(sample(source.read(columns), 0), events=metadata(file).get("events", 0))
    starts = offsets_of(row_groups(source))
    groups = [i for i in range(len(starts) - 1) if starts[i] < rows.stop and starts[i + 1] > rows.start]
    for group in groups:
        at = int(starts[group])
        for batch in source.iter_batches(size, [group], columns, use_threads=False):
            low, high = max(rows.start, at), min(rows.stop, at + len(batch))
            if low < high:
                yield sample(batch.slice(low - at, high - low), low)
            at += len(batch)
            if at >= rows.stop:
                return


def row_groups(source: pq.ParquetFile) -> Any:
    """Rows in each row group."""
    return [source.metadata.row_group(i).num_rows for i in range(source.num_row_groups)]
