"""The commands that measure nothing: from parsed options to the library's calls."""

from __future__ import annotations

import fnmatch
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.settings import Imaging

# Each command imports what it needs, since no command needs all.


def given(options: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of these options that the user has set."""
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def settings_in(options: Namespace, kind: Any) -> dict[str, Any]:
    """The options that set fields of this dataclass."""
    return given(options, (field.name for field in fields(kind)))


def write(results: Any, options: Namespace, *, brief: bool = False) -> None:
    """The output folder, and the short account in the terminal."""
    from coffea_irc.report import folder, page, terminal

    accounts = folder.write_report(results, options.out, **given(options, ["experiment", "selection"]), brief=brief)
    terminal.show(accounts, options.out / page.NAME)


def report(options: Namespace) -> None:
    """Saved results, added and drawn."""
    from coffea_irc.report.gather import gather

    write(gather(options.results), options)


def convert(options: Namespace) -> None:
    """Any input as Parquet."""
    from coffea_irc.core.provenance import versions
    from coffea_irc.formats import parquet
    from coffea_irc.formats.reader import blocks_of, tables
    from coffea_irc.formats.request import Request

    out = options.out or Path(Path(options.files[0].removesuffix(".gz")).stem + ".parquet")
    if out.exists() and not (out.suffix == ".parquet" and "converted_from" in parquet.metadata(out)):
        raise IRCError(f"{out} exists, and was not written by convert; choose another --out")
    blocks = blocks_of(
        options.files, Request(options.jets, unit=options.unit, radius=options.radius, own=True, variations=True)
    )
    jets = parquet.write(
        out,
        tables(blocks, options.max_jets, for_file=True),
        {"converted_from": [Path(name).name for name in options.files], "versions": versions()},
    )
    print(f"Wrote {jets:,} jets to {out}")


def generate(options: Namespace) -> None:
    """One sample, or those of the manifest."""
    from coffea_irc.core.machine import cores
    from coffea_irc.samples import generate as samples

    varied = given(options, ["variation", "pt", "mass", "radius"])
    if options.process in ("all", "showers"):
        known = samples.manifest("samples" if options.process == "all" else "showers")
        if varied:
            raise IRCError(f"the manifest fixes its samples' settings; leave out --{', --'.join(varied)}")
        if unknown := [pattern for pattern in options.only or () if not fnmatch.filter(known, pattern)]:
            raise IRCError(f"the manifest has no {', '.join(unknown)}; choose among {', '.join(list(known)[:15])}")
        names = [name for pattern in options.only or ["*"] for name in fnmatch.filter(known, pattern)]
        wanted = {(options.out or samples.cache_folder()) / name: known[name] for name in names}
    else:
        spec = samples.Spec(options.process, options.size, options.seed, tuple(options.pythia), options.lhe, **varied)
        differences = [f"{key}{'-'.join(map(str, x if isinstance(x, list) else [x]))}" for key, x in varied.items()]
        wanted = {
            options.out or samples.cache_folder() / "-".join([spec.process, *differences, f"seed{spec.seed}"]): spec
        }
    samples.generate(wanted, options.workers or cores())
    print("\n".join(f"Ready: {folder}" for folder in wanted))


def train(options: Namespace) -> None:
    """An ensemble."""
    from coffea_irc.samples.splits import training_jets
    from coffea_irc.training import fit
    from coffea_irc.training.recipes import RECIPES, ROBUST

    recipe = replace(RECIPES[options.recipe], **(ROBUST if options.robust else {}))
    recipe = replace(
        recipe, **settings_in(options, recipe), imaging=replace(recipe.imaging, **settings_in(options, Imaging))
    )
    data = training_jets(options.files, options.validation, options.max_jets)
    fit.train(
        *data, options.out, recipe, members=options.members, seed=options.seed, log=lambda line: print(line, flush=True)
    )
    print(f"Wrote {options.out}; use it with --tagger {options.out}")
