"""The tagger of a cloud and a model of its arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, Jets
from coffea_irc.core.provenance import digest_of
from coffea_irc.taggers import heads
from coffea_irc.taggers.base import blamed
from coffea_irc.taggers.composed import Composed
from coffea_irc.taggers.inputs.cloud import Cloud
from coffea_irc.taggers.inputs.sources import Named
from coffea_irc.taggers.inputs.tables import Source, Table
from coffea_irc.taggers.inputs.trimming import CloudInputs
from coffea_irc.taggers.models.arrays import ArrayModel
from coffea_irc.taggers.reference import reference_jets
from coffea_irc.taggers.rule import Choice, Classes, Rule


class CloudTagger(Composed):
    """Its rule is settled on the reference jets: at once or, if its features need real fields, when it first gets some.

    The options are those of :func:`coffea_irc.load_tagger`.
    """

    model: ArrayModel

    def __init__(
        self,
        name: str,
        model: ArrayModel,
        *,
        cloud: Cloud | None = None,
        preprocess: str | Path | None = None,
        features: Mapping[str, Callable[..., Any]] | None = None,
        carry: Collection[str] = (),
        batch_size: int | None = None,
        signal: Classes = None,
        background: Classes = None,
        logits: bool = False,
        outputs: str | None = None,
        output: str | int | None = None,
    ) -> None:
        if cloud is None and preprocess:
            cloud = Cloud.from_weaver(preprocess, features=features, carry=carry)
        elif not isinstance(cloud, Cloud) or preprocess or features or carry:
            raise IRCError("give cloud=irc.Cloud(...); or else preprocess=, to which features= and carry= belong")
        if batch_size is not None and not (isinstance(batch_size, int | np.integer) and batch_size > 0):
            raise IRCError(f"batch_size must be a whole number above 0, not {batch_size!r}")
        if batch_size and not model.fixed:
            model.batch = int(batch_size)
        self.cloud, self.choice = cloud, Choice(signal, background, logits, outputs, output)
        super().__init__(name, CloudInputs(cloud), model, Rule(logits=logits, classes=self.choice.named()), None)
        self.settled, self.rule_key = False, self.choice.key
        tables, is_made_up = _examples(cloud, model.floats)
        try:
            examples = blamed(name, lambda: self._outputs(tables))
        except IRCError:
            if not is_made_up:
                raise
            return
        if not is_made_up or all(np.isfinite(values).all() for values in examples.values()):
            self._settle(tables, examples)
            self.rule_key = self.rule.key + (model.output,) * (model.output != next(iter(examples)))

    @property
    def digest(self) -> str:  # type: ignore[override]
        """Of the model as it is now: one that lives in the user's program may have been trained on."""
        return digest_of(self.model.key, *self.cloud.key, self.rule_key)

    def _score(self, versions: Iterator[Jets]) -> Array:
        first = next(versions)
        if not self.settled:
            try:
                tables = self.cloud.tables(reference_jets(first), self.model.floats)
                examples = self._outputs(tables)
                np.asarray_chkfinite(np.hstack(list(examples.values())))
            except Exception:  # it needs what made-up jets lack
                tables = self.cloud.tables(next(first.blocks(64)), self.model.floats)
                examples = self._outputs(tables)
            try:
                self._settle(tables, examples)
            except IRCError as error:
                raise IRCError(f"has no score yet: {error}") from None
        return super()._score(chain([first], versions))

    def _outputs(self, tables: Mapping[str, Table]) -> dict[str, Array]:
        with self.model.running():
            self.model.fit_batch(_padded(tables))
            return self.model.outputs(_padded(tables))

    def _settle(self, tables: Mapping[str, Table], examples: dict[str, Array]) -> None:
        self.model.output = heads.chosen(self.choice, examples, self.cloud.classes)
        self.output = self.model.output if len(examples) > 1 else None
        with self.model.running():
            linear = self.model.ends_linear(_padded(tables))
        self.rule = self.choice.rule(examples[self.model.output], self.cloud.classes, linear=linear)
        self.classes, self.settled = self.rule.classes, True


def _padded(tables: Mapping[str, Table]) -> dict[str, Array]:
    return {name: table.padded(np.arange(len(table.counts)), table.group.length) for name, table in tables.items()}


def _examples(cloud: Cloud, floats: str) -> tuple[dict[str, Table], bool]:
    """For the reference jets, with ones for whatever does not follow from their momenta; and whether there is such."""
    jets = reference_jets(Jets.none())

    def works(source: Source | None) -> bool:
        with suppress(Exception):
            return source is None or bool(source(jets))
        return False

    tables, is_made_up = {}, False
    for name, group in cloud.groups.items():
        features = tuple(f if works(f.source) else replace(f, source=Named("mask")) for f in group.features)
        stand_in = replace(group, features=features, rows=group.rows if works(group.rows) else None)
        tables[name], is_made_up = stand_in.table(name, jets, floats, {}), is_made_up or stand_in != group
    return tables, is_made_up
