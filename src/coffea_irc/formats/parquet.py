"""Parquet. We write one row per jet, as JetClass does: ``part_px``, ``part_py``, ``part_pz``, ``part_energy``."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from coffea_irc.core import vertices
from coffea_irc.core.boundary import EVENT_WEIGHTS, EXTRA
from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import atomic
from coffea_irc.core.jets import TRAITS, offsets_of
from coffea_irc.core.particles import MAX_CONSTITUENTS, check_size
from coffea_irc.core.sample import Sample
from coffea_irc.formats.branches import Branches
from coffea_irc.formats.events import sample_of
from coffea_irc.formats.request import Request, Source
from coffea_irc.formats.rows import has_jet_rows

METADATA = "coffea-irc"
ROW_GROUP = 5000


def write(path: str | Path, tables: Iterable[ak.Array], metadata: Mapping[str, Any], dtype: str = "float64") -> int:
    """Write jet tables, of which there must be at least one, as they come. Returns the number of jets."""
    tables = iter(tables)
    first = next(tables)
    traits = {key: value for key in TRAITS if (value := first["constituents"].layout.purelist_parameter(key))}
    jets = 0
    with (
        atomic(path) as draft,
        pq.ParquetWriter(draft, (empty := _arrow(first[:0], dtype)).schema, **_encoding(empty)) as writer,
    ):
        for table in chain([first], tables):
            writer.write_table(_like(empty, _arrow(table, dtype)), ROW_GROUP)
            jets += len(table)
        writer.add_key_value_metadata({METADATA: json.dumps({**metadata, **first.attrs, "traits": traits})})
    return jets


def _arrow(table: ak.Array, dtype: str) -> Any:
    particles = table["constituents"]
    momenta = {"px": "px", "py": "py", "pz": "pz", "E": "energy"}
    columns = {f"part_{name}": ak.values_astype(particles[field], dtype) for field, name in momenta.items()}
    columns |= {f"part_{field}": particles[field] for field in particles.fields if field not in momenta}
    if vertices.FIELD in particles.fields and vertices.holds(particles[vertices.FIELD]):
        columns |= vertices.as_columns(columns.pop(f"part_{vertices.FIELD}"))  # coffea cannot open lists of bytes
    columns |= {field: table[field] for field in table.fields if field != "constituents"}
    return ak.to_arrow_table(ak.Array(columns), extensionarray=False, list_to32=True)


def _like(first: Any, table: Any) -> Any:
    for name in set(first.column_names) - set(table.column_names):
        if name.startswith(EXTRA):  # only a measurement that needs it will complain
            table = table.append_column(name, pa.array(np.full(len(table), np.nan)))
    if odd := sorted(name for name in {*table.column_names} ^ {*first.column_names} if not name.startswith(EXTRA)):
        raise IRCError(f"only some of the files have {', '.join(odd)}; convert them apart")
    return table.select(first.column_names).cast(first.schema)


def _encoding(table: Any) -> dict[str, Any]:
    # Splitting floats into their bytes lets the exponents compress.
    floats = [f"part_{name}.list.element" for name in ("px", "py", "pz", "energy")]
    others = [path for name in table.column_names for path in (name, f"{name}.list.element") if path not in floats]
    return {"compression": "zstd", "use_byte_stream_split": floats, "use_dictionary": others}


def metadata(file: str | Path | IO[bytes]) -> dict[str, Any]:
    """The settings that :func:`write` stored; empty for other writers' files."""
    return json.loads((pq.read_metadata(file).metadata or {}).get(METADATA.encode(), "{}"))


def entries(file: IO[bytes], source: Source, chunksize: int) -> int | None:
    """Rows, unless the row groups are so large that each chunk would decode mostly other chunks' rows."""
    sizes = _row_groups(pq.ParquetFile(file))
    return sum(sizes) if max(sizes, default=0) <= max(20 * chunksize, ROW_GROUP) or source.steps else None


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """The jets of the given rows, from only the row groups and columns that hold them."""
    table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    ours = metadata(file)
    needed: set[str] = set()

    def sample(batch: Any, start: int) -> Sample:
        data = ak.from_arrow(batch)
        if "constituents" in data.fields:
            needed.update(data.fields)
            request.expect_only(data["constituents"].layout.purelist_parameter("collection"))
            return request.sample(data, start, _branches(table.schema_arrow, data, needed))
        return sample_of(_branches(table.schema_arrow, data, needed), source, request, start, ours.get("traits"))

    nothing = sample(table.schema_arrow.empty_table(), 0)  # and so learn which columns are needed
    starts = offsets_of(np.array(_row_groups(table), np.int64))
    groups = [i for i in range(len(starts) - 1) if max(starts[i], rows.start) < min(starts[i + 1], rows.stop)]
    if not groups:
        events = 0 if starts[-1] else ours.get("events", 0)
        yield replace(nothing, events=events, sum_of_weights=ours.get(EVENT_WEIGHTS, np.nan) if events else 0)
    together = max(request.size // max(np.diff(starts).max(initial=0), 1), 1)  # small groups share a block
    for some in (groups[i : i + together] for i in range(0, len(groups), together)):
        at = int(starts[some[0]])
        for group in some:
            _check_group(table, group, int(starts[group]))
        for batch in table.iter_batches(request.size, some, sorted(needed), use_threads=False):
            low, high = max(rows.start, at), min(rows.stop, at + len(batch))
            if low < high:
                yield sample(batch.slice(low - at, high - low), low)
            at += len(batch)
            if at >= rows.stop:
                return


def _branches(schema: pa.Schema, data: ak.Array, needed: set[str]) -> Branches:
    """Flat names for the file's columns and zipped collections. ``needed`` gets those that are asked for."""

    def column(name: str, *inner: str) -> ak.Array:
        needed.add(name)
        return data[(name, *inner)]

    branches = {name: partial(column, name) for name in schema.names}
    for name in data.fields:
        branches |= {f"{name}_{field}": partial(column, name, field) for field in data[name].fields}
    return branches


def _check_group(table: pq.ParquetFile, group: int, first_row: int) -> None:
    """Refuse an oversized jet from the counts of values, or at the cost of one column, before all are decoded."""
    if not has_jet_rows(table.schema_arrow.names):
        return
    info = table.metadata.row_group(group)
    columns = map(info.column, range(info.num_columns))
    first = next(c for c in columns if c.path_in_schema.startswith(("part_px.", "part_pt.")))
    if first.num_values > info.num_rows * MAX_CONSTITUENTS:
        raise IRCError(f"from row {first_row} on, jets have more than the limit of {MAX_CONSTITUENTS} particles")
    if first.num_values > info.num_rows * 1000:
        lists = table.read_row_group(group, [first.path_in_schema], use_threads=False).column(0)
        check_size(ak.to_numpy(ak.num(ak.from_arrow(lists))), lambda jet: f"jet {first_row + jet}")


def _row_groups(table: pq.ParquetFile) -> list[int]:
    return [table.metadata.row_group(i).num_rows for i in range(table.num_row_groups)]
