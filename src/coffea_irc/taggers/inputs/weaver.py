"""The cloud that weaver's ``preprocess.json`` describes."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.features import KINEMATIC
from coffea_irc.core.jets import Jets
from coffea_irc.taggers.inputs import cms
from coffea_irc.taggers.inputs.cloud import Cloud
from coffea_irc.taggers.inputs.sources import Computed, Named, lists_of
from coffea_irc.taggers.inputs.tables import Feature, Group, Lists, Source

PARTICLE_PREFIXES = ("part", "pfcand", "pf")
ABSOLUTE = ("mask", "px", "py", "pz", "energy", "e", "pt")  # mean the same at any collider


def _short(variable: str) -> str:
    prefix, _, rest = variable.partition("_")
    return rest if prefix in PARTICLE_PREFIXES else ""


class WeaverCloud(Cloud):
    """Kinematic inputs and CMS's own are known; the user must account for each of the others.

    Args:
        features: Functions that give variables.
        carry: Variables to take from the particles' fields or the jets' inputs.
    """

    def __init__(self, path: Path, features: Mapping[str, Callable[..., Any]], carry: Collection[str]) -> None:
        self.features, self.carry = dict(features), sorted([carry] if isinstance(carry, str) else carry)
        with reading(path):
            config = json.loads(path.read_bytes())
            described = {name: config[name] for name in config["input_names"]}
            variables = list(dict.fromkeys(v for group in described.values() for v in group["var_names"]))
        declared = {*self.features, *self.carry}
        if unused := sorted(declared - set(variables)):
            raise IRCError(f"the model has no input {', '.join(unused)}; it has {', '.join(variables)}")
        self.is_cms = cms.is_model(variables)
        self.rebuilt = [v for v in variables if v not in declared and self.is_cms and cms.knows(v)]
        # Models for lepton colliders, known by their polar angle, give the same names to other quantities.
        known = ABSOLUTE if any("thetarel" in v for v in variables) else KINEMATIC
        if missing := [v for v in variables if v not in {*declared, *self.rebuilt} and _short(v) not in known]:
            cms.refuse_unstored(missing)
            raise IRCError(
                f"the model needs the inputs {', '.join(missing)}, whose definitions are not known. "
                "Give each a function, features={name: function}; or, if it is stored with the particles or belongs "
                "to the whole jet, name it in carry=[name] (--carry)"
            )
        sources, rows = {variable: self._source(variable) for variable in variables}, cache(self._rows)
        with reading(path):
            self.groups = {
                name: _group(group, sources, rows(cms.kind_of(group["var_names"]))) for name, group in described.items()
            }
        self.classes, self.intrinsic = config.get("output_names", ()), cms.FIELDS * self.is_cms
        self.code = [self.features[name] for name in sorted(self.features)]
        self.key = described, self.carry, sorted(self.features)

    @property
    def columns(self) -> Collection[str] | None:
        """The particles' other fields that it may read; None is all."""
        return None if self.features or self.carry else self.intrinsic

    def check(self, jets: Jets) -> None:
        """Refuse real jets that lack some of CMS's inputs."""
        cms.refuse_lacking(self.rebuilt, jets)

    def _source(self, variable: str) -> Source:
        if variable in self.features:
            return Computed(variable, self.features[variable], any_length=not _short(variable))
        if variable in self.carry:
            return partial(_carried, variable)
        return partial(cms.values, variable) if variable in self.rebuilt else Named(_short(variable))

    def _rows(self, kind: str | None) -> Source | None:
        return partial(cms.candidates, kind) if kind and (self.is_cms or kind != cms.ALL) else None


def _group(described: dict[str, Any], sources: Mapping[str, Source], rows: Source | None) -> Group:
    features = []
    for name in described["var_names"]:
        info = described["var_infos"][name]
        scale = info.get("median") or 0, info.get("norm_factor", 1)
        bounds = info.get("lower_bound", -np.inf), info.get("upper_bound", np.inf)
        features.append(
            Feature(name, sources[name], *scale, *bounds, info.get("pad", 0), info.get("replace_inf_value", 0))
        )
    length = described.get("var_length") or described.get("max_length") or 1
    shortest = described.get("var_length") or described.get("min_length", length)
    return Group(tuple(features), length, max(shortest, 1), True, rows, always_lists=True)


def _carried(variable: str, jets: Jets) -> Lists:
    if variable in jets.inputs:
        if _short(variable) or "cand" in variable:
            raise IRCError(
                f"gets {variable} from inputs, where no emission reaches it; "
                "make it a field of the particles, with ak.with_field"
            )
        if found := lists_of(jets.inputs[variable]):
            return found
    for name in (variable, _short(variable)):
        if name in jets.fields:
            return Lists(jets.fields[name], jets.counts)
    raise IRCError(
        f"needs {variable}, which cannot be made from the particles' fields {list(jets.fields)}; "
        f"give it a function, features={{{variable!r}: ...}}, or if it belongs to the whole jet pass it in inputs="
    )
