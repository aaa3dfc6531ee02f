"""The output folder: summary, saved result, figures and page; with several results, a folder for each."""

from __future__ import annotations

import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.provenance import digest_of
from coffea_irc.measure.captions import Caption
from coffea_irc.measure.kinds import part
from coffea_irc.measure.result import Result
from coffea_irc.measure.storage import FILE_NAME
from coffea_irc.measure.words import Account
from coffea_irc.report import ownership, page
from coffea_irc.report.account import account, bookkeeping, comparison
from coffea_irc.report.contents import Entry, contents
from coffea_irc.scorecard import figure, files, words
from coffea_irc.scorecard.card import Card, card_of
from coffea_irc.scorecard.rows import Part, rows_of

SUMMARY = "summary.json"


def write_report(
    results: Any, out: str | Path, *, experiment: str | None = None, selection: str | None = None, brief: bool = False
) -> dict[str, Account]:
    """Write what the command line writes. Results of more than one of ``tag``, ``probe`` and ``shift`` get a scorecard.

    Args:
        results: One result, or a processor's output: dicts and lists to any depth, with anything else in them.
        out: The folder.
        experiment: A label for the figures, such as ``"CMS Simulation Preliminary"``.
        selection: For the figures, your own cuts in words.
        brief: Draw no figure but the scorecard's, as ``coffea-irc audit`` does. That saves seconds for each result.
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
        written = {e: _write_one(r, e.dataset, draft / folders[e], caption, brief) for e, r in filled.items()}
        parts = [Part(e.keys, e.dataset, found[e], summary) for e, (summary, _) in written.items()]
        card = card_of(rows) if (rows := rows_of(parts)) else None
        if len(found) > 1:
            _write_index(draft, found, written, card, caption, brief)
    return {"Scorecard": words.account(card)} if card else {labels[e]: said for e, (_, said) in written.items()}


def _write_index(
    folder: Path,
    found: Mapping[Entry, Result],
    written: Mapping[Entry, tuple[Any, Account]],
    card: Card | None,
    caption: Caption,
    brief: bool,
) -> None:
    """The summary and the page that set several results side by side."""
    labels, folders, kinds = _labels(list(found)), _folders(list(found)), list(dict.fromkeys(e.kind for e in written))
    index = [e.names | {"folder": folders[e], "summary": summary} for e, (summary, _) in written.items()]
    empty = [entry.names | {"cutflow": result.cutflow} for entry, result in found.items() if entry not in written]
    _write_json(folder / SUMMARY, {"kind": " + ".join(kinds), "results": index, "without_jets": empty})
    headline, tables, drawn = f"{len(found)} results side by side", [], []
    if card:
        said = words.account(card)
        files.write_csv(card, folder / files.CSV)
        files.write_tex(said.tables[0], folder / files.TEX)
        subject = {card.name(line): line.subject for line in card.lines}
        headline, tables = said.headline, said.tables
        drawn = page.drawn({figure.STEM: figure.sheet(card)}, subject, folder, caption)
    for kind in () if card and brief else kinds:
        alike = [entry for entry in written if entry.kind == kind]
        names, sheets = _labels(alike), {} if brief else part(kind, "figures").COMPARISONS
        tables.append(comparison({labels[entry]: written[entry][1] for entry in alike}))
        drawn += page.drawn(sheets, {names[entry]: found[entry] for entry in alike}, folder, caption)
    page.write(
        folder,
        figures=drawn,
        context=f"coffea-irc {', '.join(kinds)}",
        headline=headline,
        paragraphs=[f"{labels[entry]} is empty: no jet is selected." for entry in found if entry not in written],
        links=[(labels[entry], folders[entry], said.headline) for entry, (_, said) in written.items()],
        tables=tables,
    )


def check_out(out: Path, kinds: Sequence[str], datasets: Sequence[str], taggers: Sequence[str]) -> None:
    """Refuse before a long run what :func:`write_report` would refuse after it. Several kinds make a scorecard."""
    stems = [figure.STEM] if len(kinds) > 1 else part(kinds[0], "figures").SHEETS
    names = [f"{stem}.{suffix}" for stem in stems for suffix in ("png", "pdf")] + [SUMMARY, page.NAME, FILE_NAME]
    names += [files.CSV, files.TEX] if len(kinds) > 1 else Result.kinds[kinds[0]].files
    folders = {"", *_folders([Entry(*names) for names in product(datasets, taggers, kinds)]).values()}
    ownership.check_free(out, (Path(folder, name) for folder in folders for name in names))
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=out).cleanup()
    except OSError as error:
        raise IRCError(f"{out} cannot be written to ({error.strerror}); choose another --out") from error


def _labels(entries: Sequence[Entry]) -> dict[Entry, str]:
    """By what tells them apart."""
    datasets, taggers, kinds = (len(set(names)) > 1 for names in zip(*(e.names.values() for e in entries), strict=True))
    return {
        e: " on ".join([e.tagger] * (taggers or not datasets) + [e.dataset] * datasets) + f" ({e.kind})" * kinds
        for e in entries
    }


def _folders(entries: Sequence[Entry]) -> dict[Entry, str]:
    """Names that are safe on any file system, and differ even where case does not count."""
    if len(entries) == 1:
        return {entries[0]: ""}
    parts = {entry: tuple(entry.names.values())[: 2 + (len({e.kind for e in entries}) > 1)] for entry in entries}
    slugs = {e: "--".join(re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80] for name in parts[e]) for e in entries}
    taken = [slug.lower() for slug in slugs.values()]
    return {
        e: slug if taken.count(slug.lower()) == 1 else f"{slug}-{digest_of(parts[e])[:8]}" for e, slug in slugs.items()
    }


def _write_one(result: Result, dataset: str, folder: Path, caption: Caption, brief: bool) -> tuple[Any, Account]:
    if not result.provenance["datasets"]:
        result = replace(result, provenance=result.provenance | {"datasets": [dataset]})
    result.save(folder / FILE_NAME)
    result.write_files(folder)
    summary = result.summary()
    _write_json(folder / SUMMARY, summary)
    found = account(summary)
    page.write(
        folder,
        figures=page.drawn({} if brief else part(result.kind, "figures").SHEETS, result, folder, caption),
        context=f"coffea-irc {result.kind} \N{MIDDLE DOT} {result.tagger['name']} \N{MIDDLE DOT} {dataset}",
        headline=found.headline,
        paragraphs=found.paragraphs + ["The command coffea-irc report draws the figures of this folder."] * brief,
        tables=found.tables + bookkeeping(summary),
    )
    return summary, found


def _write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")
