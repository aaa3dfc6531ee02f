"""Point-cloud networks exported by weaver: an ONNX file, and the ``preprocess.json`` beside it."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError, reading, require
from coffea_irc.core.features import BEFORE_PUPPI, KINEMATIC, kinematic, refreshed
from coffea_irc.core.jets import Array, Jets, ranges
from coffea_irc.core.settings import LOGIT_RANGE
from coffea_irc.taggers.base import Tagger, digest_of, per_process
from coffea_irc.taggers.engines import devices
from coffea_irc.taggers.outputs import Classes, Score
from coffea_irc.taggers.reference import reference_jets

PARTICLE_PREFIXES = ("part", "pfcand", "pf")
BATCH = 8  # graph networks are fastest on a CPU while their activations fit the cache
FLOORS = (1, 9, 17, 33, 65)  # a network over k neighbours needs k + 1 points

Feed = dict[str, Array]


def _short(variable: str) -> str:
    prefix, _, rest = variable.partition("_")
    return rest if prefix in PARTICLE_PREFIXES else ""


class OnnxTagger(Tagger):
    """Kinematic inputs are recomputed for every version of a jet; the user must account for each of the others."""

    def __init__(
        self,
        path: Path,
        *,
        signal: Classes = None,
        background: Classes = None,
        logits: bool = False,
        features: Mapping[str, Callable[..., Any]] | None = None,
        carry: Collection[str] = (),
        preprocess: str | Path | None = None,
    ) -> None:
        require("onnxruntime", "onnx")
        preprocess = Path(preprocess or path.with_name("preprocess.json"))
        self.name = path.resolve().parent.name if path.stem == "model" else path.stem
        with reading(path):
            self.model = path.read_bytes()
        if not preprocess.exists():
            raise IRCError(
                f"{preprocess} is missing; put weaver's preprocess.json beside the model, or pass preprocess="
            )
        with reading(preprocess):
            config = json.loads(preprocess.read_bytes())
            self.groups = {name: config[name] for name in config["input_names"]}
            variables = list(dict.fromkeys(v for group in self.groups.values() for v in group["var_names"]))
        self.features, self.carry = dict(features or {}), sorted([carry] if isinstance(carry, str) else carry)
        declared = {*self.features, *self.carry}
        if missing := [v for v in variables if v not in declared and _short(v) not in {*KINEMATIC, *BEFORE_PUPPI}]:
            raise IRCError(
                f"{path} needs the inputs {', '.join(missing)}, which do not follow from the momenta. "
                "Give each a function, features={name: function}, or declare it carried over from the particles' "
                "fields, carry=[name] (--carry)"
            )
        if stale := [v for v in self.carry if _short(v) in KINEMATIC]:
            raise IRCError(
                f"{', '.join(stale)} would hide an emission if carried over; leave out of carry what is kinematic"
            )
        self.fields = None if declared else ("puppiWeight",)
        self.fingerprinted = bool(self.features)
        self.key = digest_of(self.model)
        with reading(path):
            examples = self._run(self._feed(reference_jets(Jets.none()), made_up=True))
        self.rule = Score.of(examples, config.get("output_names", ()), signal, background, logits)
        self.digest = digest_of(self.key, self.groups, self.carry, sorted(self.features), astuple(self.rule))
        self.score_range = LOGIT_RANGE if logits else self.score_range

    @property
    def device(self) -> str:
        """Where the scores are computed in this process."""
        return "CPU (onnxruntime)"

    def _score(self, versions: Iterator[Jets]) -> Array:
        seen: dict[str, Array] = {}  # below float32's resolution, versions of a jet are one and the same input
        scores, trimming = [], None
        for jets in versions:
            feed = self._feed(jets)
            trimming = trimming or self._trimming(feed, jets.counts)
            keys = [digest_of(*(block[jet].tobytes() for block in feed.values())) for jet in range(len(jets))]
            new = np.array([jet for jet, key in enumerate(keys) if key not in seen], np.int64)
            if len(new):
                outputs = self._run_trimmed(feed, new, np.maximum(jets.counts, trimming))
                seen.update(zip((keys[jet] for jet in new), self.rule(outputs), strict=True))
            scores.append([seen[key] for key in keys])
        return np.array(scores)

    def _trimming(self, feed: Feed, counts: Array) -> int:
        """The shortest length to which these jets may be trimmed without a change in their scores."""
        ranked = np.argsort(counts, kind="stable")
        rows = np.unique(ranked[[0, len(ranked) // 4, len(ranked) // 2]])
        padded = self._run({name: block[rows] for name, block in feed.items()})
        for floor in FLOORS:
            with suppress(Exception):  # a model that takes only longer inputs says so by failing
                if np.allclose(self._run_trimmed(feed, rows, np.maximum(counts, floor)), padded, rtol=1e-5, atol=1e-6):
                    # Shorter versions do not occur, and a length that no jet here tried is not vouched for.
                    return max(floor, int(counts.min()))
        return np.iinfo(np.int32).max

    def _run_trimmed(self, feed: Feed, rows: Array, lengths: Array) -> Array:
        per_particle = {name for name, group in self.groups.items() if any(map(_short, group["var_names"]))}
        lengths = np.minimum(lengths, max((feed[name].shape[2] for name in per_particle), default=0))[rows]
        order = np.argsort(lengths, kind="stable")
        outputs = []
        for same in np.split(order, np.flatnonzero(np.diff(lengths[order])) + 1):
            cut = {name: lengths[same[0]] if name in per_particle else None for name in feed}
            outputs.append(self._run({name: block[rows[same], :, : cut[name]] for name, block in feed.items()}))
        return np.concatenate(outputs)[np.argsort(order)]

    def _run(self, feed: Feed) -> Array:
        session = per_process(self.key, self._session)
        needed = session.get_inputs()
        step = 1 if needed[0].shape[0] == 1 else BATCH  # some exports fix the batch at one
        jets = len(feed[needed[0].name])
        batches = ({x.name: feed[x.name][i : i + step] for x in needed} for i in range(0, jets, step))
        return np.concatenate([session.run(None, batch)[0] for batch in batches]).reshape(jets, -1).astype(np.float64)

    def _session(self) -> Any:
        runtime = require("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = devices.threads()
        options.log_severity_level = 4
        return runtime.InferenceSession(self.model, options, providers=["CPUExecutionProvider"])

    def _feed(self, jets: Jets, *, made_up: bool = False) -> Feed:
        """``(jets, variables, length)`` for each input, standardised and padded as weaver does."""
        feed = {}
        for name, group in self.groups.items():
            length = group.get("var_length") or group.get("max_length") or 1
            block = np.empty((len(jets), len(group["var_names"]), length), np.float32)
            for i, variable in enumerate(group["var_names"]):
                info = group["var_infos"][variable]
                if made_up and _short(variable) not in KINEMATIC:
                    values, counts = np.ones(len(jets.pt)), jets.counts
                else:
                    values, counts = self._values(jets, variable)
                values = np.where(np.isfinite(values), values, info.get("replace_inf_value", 0))
                values = (values - (info.get("median") or 0)) * info.get("norm_factor", 1)
                values = values.clip(info.get("lower_bound", -np.inf), info.get("upper_bound", np.inf))
                kept = np.minimum(counts, length)
                block[:, i] = info.get("pad", 0)
                block[:, i][np.arange(length) < kept[:, None]] = values[ranges(np.cumsum(counts) - counts, kept)]
            feed[name] = block
        return feed

    def _values(self, jets: Jets, variable: str) -> tuple[Array, Array]:
        """One input, flat, and how many values each jet has."""
        field = variable if variable in jets.fields else _short(variable)
        if variable in self.features:
            given = ak.Array(self.features[variable](refreshed(jets).to_awkward(), **jets.inputs))
        elif variable in self.carry and variable in jets.inputs:
            given = jets.inputs[variable]
        elif variable in self.carry and field in jets.fields:
            return jets.fields[field].astype(np.float64), jets.counts
        elif variable in self.carry or (field in BEFORE_PUPPI and "puppiWeight" not in jets.fields):
            raise IRCError(
                f"the model's input {variable} cannot be made from the particles' fields {list(jets.fields)}; "
                f"pass it per jet, inputs={{{variable!r}: ...}}, or give it a function, features={{{variable!r}: ...}}"
            )
        else:
            return kinematic(jets, _short(variable)), jets.counts
        counts = ak.to_numpy(ak.num(given)) if given.ndim > 1 else np.ones(len(given), np.int64)
        if len(given) != len(jets) or (_short(variable) and not np.array_equal(counts, jets.counts)):
            raise IRCError(f"the function for {variable} must return one value for each particle that it is given")
        return ak.to_numpy(ak.flatten(given, axis=None)).astype(np.float64), counts
