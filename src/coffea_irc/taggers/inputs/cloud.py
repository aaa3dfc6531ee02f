"""Jets as point clouds: standardised, padded arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.core.boundary import as_sample
from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.particles import MAX_CONSTITUENTS
from coffea_irc.taggers.inputs import sources
from coffea_irc.taggers.inputs.tables import Feature, Group, Table
from coffea_irc.taggers.state import refuse_shadowed

Given = str | Callable[..., Any]
ByInput = Mapping[str, Any] | None


class Cloud:
    """How jets become the padded arrays of a point-cloud network.

    Called on jets, it gives ``{input: array}``. A model gets those arrays by position, in the order of ``inputs``.

    Args:
        inputs: For each of the model's inputs, a list of features, which gives ``(jets, length, features)``. A feature
            is one of our names, a field of the particles, or a function of ``jets * var * Momentum4D`` with one value
            per particle. One feature without a list gives ``(jets, length)``. An input whose functions all have one
            value per jet has no ``length`` axis.
        length: Slots for particles. A longer jet loses its last ones.
        channels_first: Swap the last two axes, to ``(jets, features, length)``.
        order: The feature by whose falling value the particles are sorted.
        mean: Subtracted from an input's features. This and the next three map an input's name to one number, or to
            one for each feature.
        std: What they are then divided by.
        clip: They are then cut to ``-clip`` and ``clip``.
        pad: The value in empty slots; by default 0.
        dtypes: For inputs that are not floats, such as ``{"mask": bool}``. Model files tell their own.
    """

    classes: Sequence[str] = ()  # the names of the model's outputs, where its description has them
    intrinsic: Collection[str] = ()

    def __init__(
        self,
        inputs: Mapping[str, Given | Sequence[Given]],
        length: int,
        *,
        channels_first: bool = False,
        order: Given = "pt",
        mean: ByInput = None,
        std: ByInput = None,
        clip: ByInput = None,
        pad: ByInput = None,
        dtypes: ByInput = None,
    ) -> None:
        if not (isinstance(inputs, Mapping) and inputs):
            raise IRCError(f'a cloud needs its inputs by name, as in {{"points": ["deta", "dphi"]}}, not {inputs!r}')
        if not (isinstance(length, int | np.integer) and 0 < length <= 2 * MAX_CONSTITUENTS):
            raise IRCError(f"length must be a whole number from 1 to {2 * MAX_CONSTITUENTS}, not {length!r}")
        numbers = {"mean": mean or {}, "std": std or {}, "clip": clip or {}, "pad": pad or {}}
        for option, value in (numbers | {"dtypes": dtypes or {}}).items():
            if not isinstance(value, Mapping) or set(value) - set(inputs):
                raise IRCError(f"{option} must map some of the inputs {list(inputs)} to values, not {value!r}")
        rows = None if order == "pt" else partial(sources.by_falling, sources.feature(order).source)
        self.groups: dict[str, Group] = {}
        used = [order]
        for name, given in inputs.items():
            is_bare = isinstance(given, str) or callable(given)
            listed: list[Any] = [given] if is_bare else list(given)  # type: ignore[arg-type]
            features = _standardised(name, [*map(sources.feature, listed)], numbers)
            dtype = _numpy_name((dtypes or {}).get(name))
            self.groups[name] = Group(features, int(length), int(length), channels_first, rows, is_bare, dtype)
            used += listed
        self.code = [given for given in used if callable(given)]
        self.named = sorted({given for given in used if isinstance(given, str)})
        self.key: tuple[Any, ...] = ([[n, *g.key] for n, g in self.groups.items()], sources.feature(order).name)

    @staticmethod
    def from_weaver(
        path: str | Path, *, features: Mapping[str, Callable[..., Any]] | None = None, carry: Collection[str] = ()
    ) -> Cloud:
        """The cloud that weaver's ``preprocess.json`` describes; the options are those of :func:`load_tagger`."""
        from coffea_irc.taggers.inputs.weaver import WeaverCloud

        return WeaverCloud(Path(path), features or {}, carry)

    def __repr__(self) -> str:
        return f"<Cloud of {', '.join(self.groups)}>"

    def __call__(self, jets: Any, **inputs: Any) -> dict[str, Array]:
        """Float32 arrays with a row for each jet, in one flat list. An empty jet is all padding."""
        found = as_sample(jets, inputs=inputs, columns=self.columns).jets
        filled = found.counts > 0
        found = found if filled.all() else found.take(np.flatnonzero(filled))
        try:
            self.check(found)
            tables = self.tables(found)
        except IRCError as error:
            raise IRCError(f"the cloud {error}") from None
        rows = np.where(filled, np.cumsum(filled) - 1, -1)
        return {name: table.padded(rows, table.group.length) for name, table in tables.items()}

    @property
    def columns(self) -> Collection[str] | None:
        """The particles' other fields that it may read; None is all."""
        return None if self.code else self.named

    def check(self, jets: Jets) -> None:
        """Refuse real jets on which a feature could mean two things."""
        refuse_shadowed(self.code, jets)
        for name in self.named:
            sources.refuse_namesake(name, jets)

    def tables(self, jets: Jets, floats: str = "float32") -> dict[str, Table]:
        """Each input's values before padding, for non-empty jets."""
        known: dict[Any, Any] = {}
        return {name: group.table(name, jets, floats, known) for name, group in self.groups.items()}


def _numpy_name(dtype: Any) -> str | None:
    """Of a type of NumPy's, Python's or PyTorch's."""
    try:
        return dtype and np.dtype(str(dtype)[len("torch.") :] if str(dtype).startswith("torch.") else dtype).name
    except TypeError:
        raise IRCError(f"dtypes takes such types as bool or np.int64, not {dtype!r}") from None


def _standardised(name: str, features: list[Feature], numbers: Mapping[str, Mapping[str, Any]]) -> tuple[Feature, ...]:
    if not features:
        raise IRCError(f"the input {name!r} has no feature; give it one or leave it out")
    columns = []
    for option, default in (("mean", 0), ("std", 1), ("clip", np.inf), ("pad", 0)):
        values = np.ravel(np.asarray(numbers[option].get(name, default), np.float64))
        must_be_positive = option in ("std", "clip")
        if len(values) not in (1, len(features)) or np.isnan(values).any() or (must_be_positive and values.min() <= 0):
            raise IRCError(
                f"{option} of {name!r} must be one {'positive ' * must_be_positive}number, "
                f"or one for each of its {len(features)} features, not {values.tolist()}"
            )
        columns.append(np.broadcast_to(values, len(features)).tolist())
    return tuple(
        replace(feature, centre=mean, factor=1 / std, low=-clip, high=clip, pad=pad)
        for feature, mean, std, clip, pad in zip(features, *columns, strict=True)
    )
