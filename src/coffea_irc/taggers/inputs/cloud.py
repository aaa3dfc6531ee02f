"""Jets as point clouds: standardised, padded arrays as weaver's ``preprocess.json`` describes them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.features import KINEMATIC
from coffea_irc.core.jets import Array, Jets, ranges
from coffea_irc.core.provenance import digest_of
from coffea_irc.taggers.composed import Inputs, Model
from coffea_irc.taggers.inputs.trimming import Feed, Trimmer
from coffea_irc.taggers.reference import reference_jets

PARTICLE_PREFIXES = ("part", "pfcand", "pf")
BEFORE_PUPPI = {"pt_log_nopuppi": "pt_log", "e_log_nopuppi": "e_log"}  # CMS takes these from before the weights
APPLIED_WEIGHTS = ("momentumWeight", "puppiWeight")  # in order of preference
ABSOLUTE = ("mask", "px", "py", "pz", "energy", "e", "pt")  # mean the same at any collider


def _short(variable: str) -> str:
    prefix, _, rest = variable.partition("_")
    return rest if prefix in PARTICLE_PREFIXES else ""


class CloudInputs(Inputs):
    """Kinematic inputs are recomputed for every version of a jet; the user must account for each of the others.

    Args:
        groups: For each of the model's inputs, weaver's description.
        features: Functions that give variables.
        carry: Variables to take from the particles' fields or the jets' inputs.
    """

    def __init__(
        self, groups: dict[str, Any], features: Mapping[str, Callable[..., Any]], carry: Collection[str]
    ) -> None:
        self.groups, self.features, self.carry = groups, dict(features), sorted(carry)
        variables = list(dict.fromkeys(v for group in groups.values() for v in group["var_names"]))
        declared = {*self.features, *self.carry}
        if unused := sorted(declared - set(variables)):
            raise IRCError(f"the model has no input {', '.join(unused)}; it has {', '.join(variables)}")
        # Models for lepton colliders, known by their polar angle, give the same names to other quantities.
        known = ABSOLUTE if any("thetarel" in v for v in variables) else (*KINEMATIC, *BEFORE_PUPPI)
        if missing := [v for v in variables if v not in declared and _short(v) not in known]:
            raise IRCError(
                f"the model needs the inputs {', '.join(missing)}, whose definitions are not known. "
                "Give each a function, features={name: function}; or, if it is stored with the particles or belongs "
                "to the whole jet, name it in carry=[name] (--carry)"
            )
        self.columns = None if declared else APPLIED_WEIGHTS
        self.code = [self.features[name] for name in sorted(self.features)]
        self.per_particle = {name for name, group in groups.items() if any(map(_short, group["var_names"]))}

    def through(self, model: Model, versions: Iterator[Jets]) -> Array:
        """``(versions, jets, outputs)``."""
        seen: dict[str, Array] = {}  # below float32's resolution, versions of a jet are one and the same input
        outputs, trimmer = [], None
        for jets in versions:
            feed = self.feed(jets)
            trimmer = trimmer or Trimmer.checked(model, feed, jets.counts, self.per_particle)
            keys = [digest_of(*(block[jet].tobytes() for block in feed.values())) for jet in range(len(jets))]
            new = np.array([jet for jet, key in enumerate(keys) if key not in seen], np.int64)
            if len(new):
                seen.update(zip((keys[jet] for jet in new), trimmer(feed, new, jets.counts), strict=True))
            outputs.append([seen[key] for key in keys])
        return np.array(outputs)

    def examples(self) -> Feed:
        """For the reference jets, with ones for whatever does not follow from their momenta."""

        def made_up(jets: Jets, variable: str) -> tuple[Array, Array]:
            return KINEMATIC.get(_short(variable), KINEMATIC["mask"])(jets), jets.counts

        return self.feed(reference_jets(Jets.none()), made_up)

    def feed(self, jets: Jets, source: Callable[[Jets, str], tuple[Array, Array]] | None = None) -> Feed:
        """``(jets, variables, length)`` for each input."""
        feed = {}
        for name, group in self.groups.items():
            length = group.get("var_length") or group.get("max_length") or 1
            feed[name] = np.empty((len(jets), len(group["var_names"]), length), np.float32)
            for i, variable in enumerate(group["var_names"]):
                info = group["var_infos"][variable]
                values, counts = (source or self._values)(jets, variable)
                feed[name][:, i] = _padded(_standardised(values, info), counts, length, info.get("pad", 0))
        return feed

    def _values(self, jets: Jets, variable: str) -> tuple[Array, Array]:
        """One variable, flat, and how many values each jet has."""
        if variable in self.features:
            given = self.features[variable](jets.copy().to_awkward(), **jets.inputs)
            values, counts = _flat(ak.Array(given))
            if len(counts) != len(jets) or (_short(variable) and not np.array_equal(counts, jets.counts)):
                raise IRCError(f"has a function for {variable} that does not return one value for each particle")
            return values, counts
        if variable in self.carry and variable in jets.inputs:
            if _short(variable) or "cand" in variable:
                raise IRCError(
                    f"gets {variable} from inputs, where no emission reaches it; "
                    "make it a field of the particles, with ak.with_field"
                )
            return _flat(jets.inputs[variable])
        if variable in self.carry:
            return _field(jets, variable, (variable, _short(variable))), jets.counts
        if _short(variable) in BEFORE_PUPPI:
            weighted = KINEMATIC[BEFORE_PUPPI[_short(variable)]](jets)
            return weighted - np.log(_field(jets, variable, APPLIED_WEIGHTS)), jets.counts
        return KINEMATIC[_short(variable)](jets), jets.counts


def _field(jets: Jets, variable: str, names: tuple[str, ...]) -> Array:
    for name in names:
        if name in jets.fields:
            return jets.fields[name].astype(np.float64)
    raise IRCError(
        f"needs {variable}, which cannot be made from the particles' fields {list(jets.fields)}; "
        f"give it a function, features={{{variable!r}: ...}}, or if it belongs to the whole jet pass it in inputs="
    )


def _flat(given: ak.Array) -> tuple[Array, Array]:
    counts = ak.to_numpy(ak.num(given)) if given.ndim > 1 else np.ones(len(given), np.int64)
    return ak.to_numpy(ak.flatten(given, axis=None)).astype(np.float64), counts


def _standardised(values: Array, info: dict[str, Any]) -> Array:
    values = np.where(np.isfinite(values), values, info.get("replace_inf_value", 0))
    values = (values - (info.get("median") or 0)) * info.get("norm_factor", 1)
    return values.clip(info.get("lower_bound", -np.inf), info.get("upper_bound", np.inf))


def _padded(values: Array, counts: Array, length: int, pad: float) -> Array:
    kept = np.minimum(counts, length)
    padded = np.full((len(counts), length), pad, np.float32)
    padded[np.arange(length) < kept[:, None]] = values[ranges(np.cumsum(counts) - counts, kept)]
    return padded
