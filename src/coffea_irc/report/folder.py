"""The output folder: summary, saved result, figures and page; with several results, a folder for each."""

from __future__ import annotations

import base64
import json
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2

from coffea_irc.core.errors import IRCError
from coffea_irc.core.provenance import digest_of
from coffea_irc.formats.sources import DEFAULT_DATASET
from coffea_irc.measure.drawing import Sheet
from coffea_irc.measure.kinds import part
from coffea_irc.measure.result import Result
from coffea_irc.measure.storage import FILE_NAME
from coffea_irc.measure.words import Account
from coffea_irc.report import figures, ownership
from coffea_irc.report.account import account, bookkeeping, comparison

Pair = tuple[str, str]  # dataset and tagger
SUMMARY, PAGE = "summary.json", "report.html"


def dataset_of(result: Result) -> str:
    """The name of the dataset, or datasets, that a result records."""
    return " + ".join(result.provenance["datasets"]) or DEFAULT_DATASET


def write_report(results: Result | Mapping[str, Result | Sequence[Result]], out: str | Path) -> dict[str, Account]:
    """Write what the command line writes, for one result or for ``{dataset: result or results}``."""
    datasets = {dataset_of(results): results} if isinstance(results, Result) else results
    flat = [(name, r) for name, found in datasets.items() for r in ([found] if isinstance(found, Result) else found)]
    pairs = {(dataset, result.tagger["name"]): result for dataset, result in flat}
    kinds = {result.kind for result in pairs.values()}
    if len(kinds) != 1 or len(pairs) != len(flat):
        raise IRCError("a report needs results of one kind, whose taggers have different names; report them apart")
    for (dataset, _), result in pairs.items():
        if not result.cutflow["selected"]:
            raise IRCError(
                f"no jet of {dataset!r} is selected, so there is nothing to report. Cutflow: {result.cutflow}"
            )
    labels, folders = _labels(list(pairs)), _folders(list(pairs))
    with ownership.replacing(Path(out)) as draft:
        written = {pair: _write_one(result, pair[0], draft / folders[pair]) for pair, result in pairs.items()}
        accounts = {labels[pair]: found for pair, (_, found) in written.items()}
        if len(pairs) > 1:
            (kind,) = kinds
            index = [
                {"dataset": d, "tagger": t, "folder": folders[d, t], "summary": written[d, t][0]} for d, t in pairs
            ]
            _write_json(draft / SUMMARY, {"kind": kind, "results": index})
            _write_page(
                draft,
                {
                    stem: sheet
                    for stem, sheet in part(kind, "figures").COMPARISONS.items()
                    if all(map(sheet.applies, pairs.values()))
                },
                {labels[pair]: result for pair, result in pairs.items()},
                context=f"coffea-irc {kind}",
                headline=f"{len(pairs)} results side by side",
                paragraphs=[],
                links=[(labels[pair], folders[pair], found.headline) for pair, (_, found) in written.items()],
                tables=[comparison(accounts)],
            )
    return accounts


def check_out(out: Path, kind: str, pairs: Sequence[Pair]) -> None:
    """Refuse before a long run what :func:`write_report` would refuse after it."""
    names = [f"{stem}.{suffix}" for stem in part(kind, "figures").SHEETS for suffix in ("png", "pdf")]
    names += [SUMMARY, PAGE, FILE_NAME, *Result.kinds[kind].files]
    ownership.check_free(out, (Path(folder, name) for folder in {"", *_folders(pairs).values()} for name in names))
    try:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=out).cleanup()
    except OSError as error:
        raise IRCError(f"{out} cannot be written to ({error.strerror}); choose another --out") from error


def _labels(pairs: Sequence[Pair]) -> dict[Pair, str]:
    one_dataset, one_tagger = (len(set(names)) == 1 for names in zip(*pairs, strict=True))
    return {(d, t): t if one_dataset else d if one_tagger else f"{t} on {d}" for d, t in pairs}


def _folders(pairs: Sequence[Pair]) -> dict[Pair, str]:
    """Names that are safe on any file system, and differ even where case does not count."""
    if len(pairs) == 1:
        return {pairs[0]: ""}
    slugs = {pair: "--".join(re.sub(r"[^A-Za-z0-9_-]+", "_", name)[:80] for name in pair) for pair in pairs}
    taken = [slug.lower() for slug in slugs.values()]
    return {
        pair: slug if taken.count(slug.lower()) == 1 else f"{slug}-{digest_of(pair)[:8]}"
        for pair, slug in slugs.items()
    }


def _write_one(result: Result, dataset: str, folder: Path) -> tuple[dict[str, Any], Account]:
    if not result.provenance["datasets"]:
        result = replace(result, provenance=result.provenance | {"datasets": [dataset]})
    result.save(folder / FILE_NAME)
    result.write_files(folder)
    summary = result.summary()
    _write_json(folder / SUMMARY, summary)
    found = account(summary)
    _write_page(
        folder,
        {stem: sheet for stem, sheet in part(result.kind, "figures").SHEETS.items() if sheet.applies(result)},
        result,
        context=f"coffea-irc {result.kind} \N{MIDDLE DOT} {result.tagger['name']} \N{MIDDLE DOT} {dataset}",
        headline=found.headline,
        paragraphs=found.paragraphs,
        tables=found.tables + bookkeeping(summary),
    )
    return summary, found


def _write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n")


def _write_page(folder: Path, sheets: Mapping[str, Sheet], subject: Any, **content: Any) -> None:
    drawn = [(sheet.caption, figures.draw(sheet, subject, folder / stem)) for stem, sheet in sheets.items()]
    inline = [(caption, [base64.b64encode(panel).decode() for panel in panels]) for caption, panels in drawn]
    template = jinja2.Template(
        Path(__file__).with_name("page.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    (folder / PAGE).write_text(template.render(figures=inline, **content), "utf-8")
