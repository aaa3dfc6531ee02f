"""How well a tagger separates its classes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure import labels
from coffea_irc.measure.result import Result
from coffea_irc.measure.threshold import shares_within, withheld
from coffea_irc.measure.twice import Table
from coffea_irc.stats import cells, roc
from coffea_irc.stats.roc import Sums
from coffea_irc.stats.shares import TAIL, bounded, cancels

EFFICIENCIES = (0.3, 0.5, 0.7)
UNRESOLVED = 0.2  # the largest share of pairs whose order may be lost within cells
SCORES = "scores.parquet"


class TagResult(Result):
    """Scores by class."""

    kind = "tag"
    files = (SCORES,)

    @classmethod
    def bounded(cls, name: str, table: Table) -> Table:
        """Scores are kept in cells."""
        return cells.merged(table) if name == "cells" else table

    def classes(self) -> dict[str, int]:
        """The position on the label axis of each kind of jet that there is."""
        filled = self.hists["jets"].values() > 0
        found = labels.positions(self.counts, filled)[0]
        rest = [position for position in np.flatnonzero(filled) if position not in found.values()]
        return {("unlabelled", "label 0", "label 1")[i]: int(i) for i in rest} | found

    def roc(self) -> tuple[Array, Array]:
        """Signal efficiency and mistag rate at each threshold: ``(members, thresholds)``."""
        members = self._members()
        length = max(len(signal.weights) for signal, _, _ in members) + 1
        curves = [[roc.passing(sums.weights) for sums in member[:2]] for member in members]
        padded = np.array([[np.pad(x, (0, length - len(x)), constant_values=1) for x in pair] for pair in curves])
        return padded[:, 0], padded[:, 1]

    def band(self, efficiency: Array) -> Array:
        """``(3, efficiencies)``: the median member's mistag rate, and its 68% interval; NaN where no jet passes.

        The spread of an ensemble's members is added to the statistical error.
        """
        rates, errors = np.swapaxes([roc.mistag(s, b, efficiency) for s, b, _ in self._members()], 0, 1)
        rate, error = np.median(rates, axis=0), np.hypot(np.median(errors, axis=0), rates.std(axis=0))
        rate = np.where(rate > 1e-9, rate, np.nan)
        return np.minimum([rate, roc.quantile(rate, error, TAIL), roc.quantile(rate, error, 1 - TAIL)], 1)

    def _members(self) -> list[tuple[Sums, Sums, float]]:
        """Each member's signal and background, and its share of unresolved pairs.

        An error says why there is no ROC curve."""
        classes, why_none = labels.positions(self.counts, self.hists["jets"].values() > 0)
        if len(classes) < 2:
            raise IRCError(why_none or "A ROC curve needs jets of both labels.")
        table, members = self.tables["cells"], []
        order = cells.cell_of(table, int(table["shift"][0])) * (1 if self.tagger["signal_is_low"] else -1)
        for member in range(self.tagger["members"]):
            rows = {name: column[table["member"] == member] for name, column in table.items()}
            cell = np.unique(order[table["member"] == member], return_inverse=True)[1]
            signal, background = (
                Sums(
                    *(np.bincount(cell, rows[key] * (rows["label"] == classes[name])) for key in ("weight", "variance"))
                )
                for name in ("signal", "background")
            )
            if any(cancels(sums.weights.sum(), sums.squares.sum()) for sums in (signal, background)):
                raise IRCError("The weights of a class cancel, so there is no ROC curve; give more jets.")
            unresolved = roc.tied(signal, background, np.bincount(cell, rows["high"] > rows["low"]) > 0)
            if unresolved > UNRESOLVED:
                raise IRCError("The saved scores are too coarse where they crowd; run again, on logits if you can.")
            members.append((signal, background, unresolved))
        return members

    def _performance(self) -> dict[str, Any]:
        members = self._members()
        areas = [bounded(*roc.auc(*member[:2]), 0, 1) for member in members]
        values, errors = (np.array([area[key] for area in areas]) for key in ("value", "error"))
        errors = np.hypot(errors, [unresolved / 4 for _, _, unresolved in members])
        if np.isnan(values).any():
            raise IRCError("The weights of a class cancel, so there is no ROC curve; give more jets.")
        if (values - 3 * errors).max() > 0.5 > (values + 3 * errors).min():
            raise IRCError(
                "The columns rank the jets in opposite orders, as classes do and an ensemble does not; "
                "name the signal's column with irc.load_tagger(function, signal=...) (--signal)."
            )
        rejection = {}
        for efficiency in EFFICIENCIES:
            *found, limits = np.transpose([roc.rejection(*member[:2], efficiency) for member in members])
            rejection[f"{efficiency:g}"] = _median(*found) | {"lower_limit": np.median(limits)}
        notes = []
        if np.median([roc.tied(s, b, np.arange(len(s.weights))) for s, b, _ in members]) > 0.5:
            notes.append("Most scores are equal; if they are saturated, score logits (logits=True, --logits).")
        if np.median(values) < 0.5:
            advice = "high; leave out" if self.tagger["signal_is_low"] else "low; say so with"
            notes.append(f"Signal jets score {advice} signal_is_low=True (--signal-is-low).")
        return {"auc": _median(values, errors), "rejection": rejection, "notes": notes}

    def _numbers(self) -> dict[str, Any]:
        classes, jets, threshold = self.classes(), self.hists["jets"].values(), self.settings["threshold"]
        counts = dict.fromkeys(("unlabelled", "background", "signal"), 0)
        counts |= {name: int(jets[i]) for name, i in classes.items()}
        near = {name: shares_within(self.hists["margin"][{"label": i}]) for name, i in classes.items()}
        if classes and "threshold" in self.provenance["defaults"]:
            table = self.tables["cells"]
            if not table["low"].min() <= threshold <= table["high"].max():
                near = {name: withheld(shares) for name, shares in near.items()}
        numbers = {"jets": counts, "threshold": {"value": threshold, "share_within": near}}
        try:
            return numbers | self._performance()
        except IRCError as why_none:
            return numbers | {"auc": None, "rejection": None, "notes": [str(why_none)]}

    def write_files(self, folder: Path) -> None:
        """Each jet's scores, if they were kept."""
        if "scores" in self.tables:
            table = self.tables["scores"]
            order = np.lexsort([table[key] for key in ("jet_in_row", "row", "file")])
            columns = {key: column[order] for key, column in table.items()}
            columns["file"] = np.char.decode(columns["file"], "utf-8")
            if self.classes().get("background") == labels.NEITHER:
                columns["label"] = np.maximum(columns["label"], 0)
            ak.to_parquet(ak.Array(columns), folder / SCORES, extensionarray=False)


def _median(values: Array, errors: Array) -> dict[str, Any]:
    return {"value": np.median(values), "error": np.median(errors), "members": values}
