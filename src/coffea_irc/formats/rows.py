"""Tables with one jet per row and its particles in ``part_*``, as in JetClass and in our own files."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import awkward as ak
import numpy as np

from coffea_irc.core import vertices
from coffea_irc.core.boundary import EVENT_WEIGHTS, EXTRA, is_class_column
from coffea_irc.core.errors import IRCError
from coffea_irc.core.particles import COORDINATES, check_size, lengths
from coffea_irc.formats.branches import Branches, compute, fields_of, is_lazy
from coffea_irc.formats.request import Request

WEIGHTS = ("weight", "genWeight")  # in order of preference
JETCLASS = ({"jet_sdmass", "jet_nparticles", "jet_tau4"}, {"label_QCD", "label_Tbqq", "label_Hqql"})  # known by either
JETCLASS_RADIUS = 0.8
FIRST_QCD_CLASS = 161  # of JetClass-II


def has_jet_rows(names: Collection[str]) -> bool:
    """Whether these are the columns of such a table."""
    return "part_px" in names or "part_pt" in names


def is_per_jet(name: str) -> bool:
    """Whether this column tells a jet's weight, events or class."""
    return name in (*WEIGHTS, "events", EVENT_WEIGHTS, "label") or is_class_column(name)


def table(branches: Branches, request: Request, traits: Mapping[str, Any]) -> Any:
    """The jet table of :func:`coffea_irc.read`."""
    columns = request.columns
    parts = [f for f in fields_of(branches, "part") if columns is None or f in columns or f in COORDINATES]
    per_jet = [name for name in branches if is_per_jet(name)]
    per_jet += [name for name in branches if name.startswith(EXTRA) and request.wants(name.removeprefix(EXTRA))]
    wanted = columns is None or vertices.FIELD in columns
    svs = list(vertices.COLUMNS) if wanted and all(name in branches for name in vertices.COLUMNS) else []
    is_jetclass = any(known.issubset(branches) for known in JETCLASS)
    traits = {"radius": JETCLASS_RADIUS, **traits} if is_jetclass else traits
    if not is_lazy(first := branches[f"part_{parts[0]}"]()):
        check_size(lengths(first), lambda _: "a jet")  # before the other columns are read

    def build(read: dict[str, ak.Array]) -> ak.Array:
        found = {name: read[name] for name in per_jet if name not in WEIGHTS}
        fields = {f: read[f"part_{f}"] for f in parts}
        fields |= {vertices.FIELD: vertices.from_columns(read, lengths(fields[parts[0]]))} if svs else {}
        found["constituents"] = ak.zip(fields, parameters=dict(traits))
        if weight := next((name for name in WEIGHTS if name in read), None):
            found["weight"] = read[weight]
        if "label_QCD" in found:
            found.setdefault("label", ak.values_astype(found["label_QCD"], np.int64) == 0)
        elif "jet_label" in found and is_jetclass:
            found.setdefault("label", found["jet_label"] < FIRST_QCD_CLASS)
        return ak.zip(found, depth_limit=1)

    return compute(build, branches, [*(f"part_{f}" for f in parts), *per_jet, *svs], "")


def partition_columns(path: str) -> dict[str, float]:
    """The columns that a partitioned data set keeps in its folders' names, such as ``label=1``."""
    found = {}
    for folder in PurePath(path).parent.parts:
        name, equals, text = folder.partition("=")
        if equals and is_per_jet(name):
            try:
                found[name] = float(json.loads(unquote(text).lower()))
            except (TypeError, ValueError):
                raise IRCError(f"the folder {folder} gives {name} a value that is no number; rename it") from None
    return found
