"""What every figure says of itself: the score, the selection, the number of jets, and an experiment's label."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Any

from matplotlib.text import Annotation

from coffea_irc.measure.drawing import Results, labelled, literal
from coffea_irc.measure.result import Result


@dataclass(frozen=True, slots=True)
class Caption:
    """What only the user can say.

    Attributes:
        experiment: Such as ``"CMS Simulation Preliminary"``.
        selection: The cuts that were made before the jets were passed in.
    """

    experiment: str | None = None
    selection: str | None = None

    def lines(self, results: Results, width: int = 1000) -> list[str]:
        """In plain text, of at most ``width`` characters each."""
        drawn = labelled(results, Result)  # type: ignore[type-abstract]
        names: dict[str, list[str]] = {}
        for one in drawn:
            names.setdefault(_jets(one.result), []).append(one.name)
        if len(names) > 1:
            jets = "; ".join(f"{' and '.join(alike)}: {words}" for words, alike in names.items())
        else:
            jets = "Each on " * (len({str(one.result.provenance["datasets"]) for one in drawn}) > 1) + min(names)
        has_cuts = any(_cuts(one.result) for one in drawn)
        parts = [
            f"Score Y: {'; '.join(dict.fromkeys(_score(one.result) for one in drawn))}",
            f"{jets}; {self.selection}" if self.selection else jets + ", as given" * (not has_cuts),
        ]
        return [line for part in parts for line in textwrap.wrap(part, width, max_lines=4, placeholder=" ...")]

    def stamp(self, ax: Any, results: Results) -> None:
        """Above one panel."""
        width = int(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi * 72 / 5.2)
        title = ax.set_title(literal("\n".join(self.lines(results, max(width, 40)))), loc="left", fontsize=10)
        self.label(ax, title)

    def label(self, parent: Any, above: Any) -> None:
        """The experiment's name in bold, and the rest beside it, above this text."""
        if self.experiment:
            name, _, rest = self.experiment.partition(" ")
            place: dict[str, Any] = {"textcoords": "offset points", "va": "bottom", "annotation_clip": False}
            bold = Annotation(literal(name), (0, 1), (0, 3), above, weight="bold", fontsize=18, **place)
            for text in (bold, Annotation(literal(rest), (1, 0), (5, 1), bold, style="italic", fontsize=14, **place)):
                parent.add_artist(text).set_clip_on(False)


def _score(result: Result) -> str:
    tagger = result.tagger
    details = [f"{tagger['members']} members"] * (tagger["members"] > 1) + ["logit"] * bool(tagger.get("logits"))
    details += [f"output {output}" for output in filter(None, [tagger.get("output")])]
    if classes := tagger["classes"]:
        sides = (_few([name.removeprefix("label_") for name in classes[side]]) for side in ("signal", "background"))
        details.append(f"{next(sides)} against {next(sides) or 'the rest'}")
    details += ["signal is low"] * tagger["signal_is_low"]
    return tagger["name"] + f" ({', '.join(details)})" * bool(details)


def _few(names: list[str]) -> str:
    return " + ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1} more"


def _jets(result: Result) -> str:
    kind = "parton " * (result.kind == "study" and not result.settings["subjets"])
    collection = "".join(f" ({name})" for name in result.provenance["collections"])
    return ", ".join([f"{result.cutflow['selected']:,} {kind}jets{collection}", *_cuts(result)])


def _cuts(result: Result) -> list[str]:
    words = []
    for name, (low, high) in ((k, window) for k, window in (result.settings["cuts"] or {}).items() if window):
        span = f"above {low:g}" if high is None else f"below {high:g}" if low is None else f"{low:g}\N{EN DASH}{high:g}"
        words.append(f"{'pT' if name == 'pt' else name} {span} GeV")
    return words + ["as four subjets"] * bool(result.settings.get("subjets"))
