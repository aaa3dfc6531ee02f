"""The widths of the change, and their limits."""

from __future__ import annotations

from typing import Any

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array
from coffea_irc.measure.histograms import sums
from coffea_irc.measure.result import Result
from coffea_irc.measure.study import approach
from coffea_irc.measure.threshold import divides, shares_within, withheld
from coffea_irc.measure.twice import Table
from coffea_irc.stats import extrapolation, quantiles
from coffea_irc.stats.shares import ensemble_mean, flip_rates


class StudyResult(Result):
    """Histograms of the change between merged and unmerged jets."""

    kind = "study"
    subsamples = ("approach",)

    @classmethod
    def bounded(cls, name: str, table: Table) -> Table:
        """Its one table is of the jets that are taken to the limit."""
        return approach.subsample(table)

    def widths(self, variable: str, *, by_score: bool = False, same_pixel: bool = True) -> tuple[Array, Array]:
        """The 90% widths and their errors: ``(members, bins)``, or with ``by_score`` ``(members, score bins, bins)``.

        ``same_pixel=False`` leaves out the pairs whose gluon and quark share a pixel.
        """
        if variable not in self.settings["bins"]:
            raise IRCError(f"the variable must be one of {list(self.settings['bins'])}, not {variable!r}")
        h = self.hists[f"{variable}_fine" if same_pixel and not by_score else variable]
        h = h if same_pixel else h[{"same_pixel": 0}]
        weights, squares = sums(h, "member", *["score"] * by_score, variable, "change")
        inner = (slice(None), *[slice(1, -1)] * (1 + by_score))  # without the flow bins of the score and the variable
        return quantiles.width(weights[inner], squares[inner], h.axes["change"].edges)

    def limits(self, variable: str, *, same_pixel: bool = True, variations: bool = True) -> list[dict[str, Any] | None]:
        """Delta(0) from the paper's fit, in each score bin, and from its ``variations``."""
        widths, errors = self.widths(variable, by_score=True, same_pixel=same_pixel)
        x = self.hists[variable].axes[variable].centers
        fit = extrapolation.with_variations if variations else extrapolation.extrapolate
        return [fit(x, widths[:, i], errors[:, i]) for i in range(widths.shape[1])]

    def approach(self) -> dict[str, Any] | None:
        """The 90% width as each jet's gluon is made softer, or moved towards its quark, by factors of ten."""
        table = self.tables.get("approach")
        return approach.summarise(table, self.settings["factors"]) if table else None

    def _numbers(self) -> dict[str, Any]:
        scores = sums(self.hists["score"][{"jet": "unmerged"}], "score")[0]
        outside = (scores[0] + scores[-1]) / scores.sum() if scores.sum() else 0.0
        near = shares_within(self.hists["margin"])
        flips = flip_rates(*sums(self.hists["tags"], "member", "merged", "unmerged"))
        if "threshold" in self.provenance["defaults"] and not divides(self.hists["tags"], "merged", "unmerged"):
            near, flips = withheld(near), withheld(flips)
        return {
            "approach": self.approach(),
            "score_edges": self.hists["pt_rel"].axes["score"].edges,
            "share_outside_score_range": outside,
            "same_pixel_pairs": int(self.hists["delta_r_counts"][{"same_pixel": 1}].sum(flow=True)),
            "variables": {name: self._variable(name, outside) for name in self.settings["bins"]},
            "threshold": {"value": self.settings["threshold"], "share_within": near, **flips},
        }

    def _variable(self, name: str, outside_range: float) -> dict[str, Any]:
        counts = sums(self.hists[f"{name}_counts"], name)[0].astype(np.int64)
        widths, errors = self.widths(name)
        found, axis = self.limits(name), self.hists[name].axes[name]
        notes = []
        if any(sums(self.hists[key], "change")[1][-1] for key in (name, f"{name}_fine")):
            notes.append("Some changes overflow their axis, and a width among them is null: rescale the score.")
        if np.isnan(widths).any():
            notes.append(f"A bin with under {quantiles.MIN_ENTRIES} effective entries has no width.")
        if None in found:
            notes.append(f"A score bin with under {extrapolation.DEGREE + 2} widths has no limit.")
        if outside_range:
            notes.append("Scores outside score_range are in no score bin; set score_range= (--score-range).")
        return {
            "edges": axis.edges,
            "counts": counts[1:-1],
            "below": counts[0],
            "above": counts[-1],
            "width": ensemble_mean(widths),
            "width_error": ensemble_mean(errors),
            "width_without_same_pixel": ensemble_mean(self.widths(name, same_pixel=False)[0]),
            "limit": found,
            "limit_all_scores": extrapolation.with_variations(axis.centers, widths, errors),
            "notes": notes,
        }
