"""The output folder: summary, saved result, figures and page; with several results, a folder for each."""

from __future__ import annotations

import base64
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, replace
from pathlib import Path
from typing import Any

import jinja2

from coffea_irc.core.errors import IRCError
from coffea_irc.core.provenance import digest_of
from coffea_irc.measure.captions import Caption
from coffea_irc.measure.kinds import part
from coffea_irc.measure.result import Result
from coffea_irc.measure.storage import FILE_NAME
from coffea_irc.measure.words import Account, Table
from coffea_irc.report import figures, ownership
from coffea_irc.report.account import account, bookkeeping, comparison
from coffea_irc.report.contents import Entry, contents

SUMMARY, PAGE = "summary.json", "report.html"


def write_report(
    results: Any, out: str | Path, *, experiment: str | None = None, selection: str | None = None
) -> dict[str, Account]:
    """Write what the command line writes.

    Args:
        results: One result, or a processor's output: dicts and lists to any depth, with anything else in them.
        out: The folder.
        experiment: A label for the figures, such as ``"CMS Simulation Preliminary"``.
        selection: For the figures, your own cuts in words.
    """
    found, caption = contents(results), Caption(experiment, selection)
    filled = {entry: result for entry, result in found.items() if result.cutflow["selected"]}
    if not filled:
        entry, result = next(iter(found.items()))
        raise IRCError(
            f"no jet of {entry.dataset!r} is selected, so there is nothing to report. Cutflow: {result.cutflow}"
        )
    labels, folders = _labels(list(found)), _folders(list(found))
    with ownership.replacing(Path(out)) as draft:
        written = {e: _write_one(result, e.dataset, draft / folders[e], caption) for e, result in filled.items()}
        if len(found) > 1:
            _write_index(draft, found, written, caption)
    return {labels[entry]: words for entry, (_, words) in written.items()}


def _write_index(
    folder: Path, found: Mapping[Entry, Result], written: Mapping[Entry, tuple[Any, Account]], caption: Caption
) -> None:
    """The summary and the page that set several results side by side."""
    labels, folders, kinds = _labels(list(found)), _folders(list(found)), list(dict.fromkeys(e.kind for e in written))
    index = [asdict(entry) | {"folder": folders[entry], "summary": summary} for entry, (summary, _) in written.items()]
    empty = [asdict(entry) | {"cutflow": result.cutflow} for entry, result in found.items() if entry not in written]
    _write_json(folder / SUMMARY, {"kind": " + ".join(kinds), "results": index, "without_jets": empty})
    drawn: list[dict[str, Any]] = []
    tables: list[Table] = []
    for kind in kinds:
        alike = [entry for entry in written if entry.kind == kind]
        names = _labels(alike)
        tables.append(comparison({labels[entry]: written[entry][1] for entry in alike}))
        drawn += _draw(folder, kind, "COMPARISONS", {names[entry]: found[entry] for entry in alike}, caption)
    _write_page(
        folder,
        figures=drawn,
        context=f"coffea-irc {', '.join(kinds)}",
        headline=f"{len(found)} results side by side",
        paragraphs=[f"{labels[entry]} is empty: no jet is selected." for entry in found if entry not in written],
        links=[(labels[entry], folders[entry], words.headline) for entry, (_, words) in written.items()],
        tables=tables,
    )


def check_out(out: Path, kind: str, pairs: Sequence[tuple[str, str]]) -> None:
    """Refuse before a long run what :func:`write_report` would refuse after it."""
    names = [f"{stem}.{suffix}" for stem in part(kind, "figures").SHEETS for suffix in ("png", "pdf")]
    names += [SUMMARY, PAGE, FILE_NAME, *Result.kinds[kind].files]
    ownership.check_free(
        out,
        (
            Path(folder, name)
            for folder in {"", *_folders([Entry(*pair, kind) for pair in pairs]).values()}
            for name in names
        ),
    )
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=out).cleanup()
    except OSError as error:
        raise IRCError(f"{out} cannot be written to ({error.strerror}); choose another --out") from error


def _labels(entries: Sequence[Entry]) -> dict[Entry, str]:
    """By what tells them apart."""
    datasets, taggers, kinds = (len(set(names)) > 1 for names in zip(*map(astuple, entries), strict=True))
    return {
        e: " on ".join([e.tagger] * (taggers or not datasets) + [e.dataset] * datasets) + f" ({e.kind})" * kinds
        for e in entries
    }


def _folders(entries: Sequence[Entry]) -> dict[Entry, str]:
    """Names that are safe on any file system, and differ even where case does not count."""
    if len(entries) == 1:
        return {entries[0]: ""}
    parts = {entry: astuple(entry)[: 2 + (len({e.kind for e in entries}) > 1)] for entry in entries}
    slugs = {e: "--".join(re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80] for name in parts[e]) for e in entries}
    taken = [slug.lower() for slug in slugs.values()]
    return {
        e: slug if taken.count(slug.lower()) == 1 else f"{slug}-{digest_of(parts[e])[:8]}" for e, slug in slugs.items()
    }


def _write_one(result: Result, dataset: str, folder: Path, caption: Caption) -> tuple[dict[str, Any], Account]:
    if not result.provenance["datasets"]:
        result = replace(result, provenance=result.provenance | {"datasets": [dataset]})
    result.save(folder / FILE_NAME)
    result.write_files(folder)
    summary = result.summary()
    _write_json(folder / SUMMARY, summary)
    found = account(summary)
    _write_page(
        folder,
        figures=_draw(folder, result.kind, "SHEETS", result, caption),
        context=f"coffea-irc {result.kind} \N{MIDDLE DOT} {result.tagger['name']} \N{MIDDLE DOT} {dataset}",
        headline=found.headline,
        paragraphs=found.paragraphs,
        tables=found.tables + bookkeeping(summary),
    )
    return summary, found


def _write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")


def _draw(folder: Path, kind: str, which: str, subject: Any, caption: Caption) -> list[dict[str, Any]]:
    """Those of a measurement's figures that apply, as a page shows them."""
    drawn, results = [], subject.values() if isinstance(subject, Mapping) else [subject]
    for stem, sheet in getattr(part(kind, "figures"), which).items():
        if all(map(sheet.applies, results)):
            pictures = figures.draw(sheet, subject, folder / stem, caption)
            panels = [base64.b64encode(panel).decode() for panel in pictures.panels]
            said = [
                sheet.caption,
                *(f"{line}." for line in filter(None, [caption.experiment, *caption.lines(subject)])),
            ]
            words = " ".join(said * bool(panels) + [f"{reason}." for reason in pictures.reasons])
            drawn += [{"caption": words, "panels": panels, "small": sheet.columns > 3}] * bool(words)
    return drawn


def _write_page(folder: Path, **content: Any) -> None:
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    (folder / PAGE).write_text(template.render(**content), "utf-8")
