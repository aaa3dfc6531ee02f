"""Each command: from parsed options to the library's calls."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coffea_irc.core.errors import IRCError
from coffea_irc.core.settings import NO_CUTS, PAPER_CUTS, Cuts, Imaging

if TYPE_CHECKING:
    from coffea_irc.measure.result import Result

# Each command imports what it needs, since no command needs all.


def _given(options: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def _settings(options: Namespace, kind: Any) -> dict[str, Any]:
    return _given(options, (field.name for field in fields(kind)))


def _measure(options: Namespace, kind: Any, bundled: Path | None, cuts: Cuts, **settings: Any) -> list[Result]:
    from coffea_irc.formats.sources import expand
    from coffea_irc.report.folder import check_out
    from coffea_irc.running.run import Running, run
    from coffea_irc.taggers.loading import load_taggers

    cuts = replace(cuts, **_settings(options, Cuts))
    measurement = kind(**_settings(options, kind), **settings, cuts=None if cuts == NO_CUTS else cuts)
    datasets = expand(options.files or bundled)
    model = _given(options, ("signal", "background", "logits", "carry", "preprocess", "engine"))
    if grid := _settings(options, Imaging):
        model["imaging"] = Imaging(**grid)
    taggers = load_taggers(options.tagger or ["cnn"], model)
    how = Running(**_settings(options, Running))
    check_out(options.out, kind.result.kind, [(name, tagger.name) for name in datasets for tagger in taggers])
    if how.scheduler and not how.scratch:
        how = replace(how, scratch=options.out.resolve())  # likelier than our temporary folder to be on a shared disk
    results = run(measurement, taggers, datasets, options.jets, how)
    _write(results, options.out)
    return [result for found in results.values() for result in found]


def _write(results: Any, out: Path) -> None:
    from coffea_irc.report import folder, terminal

    terminal.show(folder.write_report(results, out), out / folder.PAGE)


def study(options: Namespace) -> None:
    """The paper's test."""
    from coffea_irc.measure.study import BINS, Study
    from coffea_irc.samples.bundled import PARTICLES, PARTONS

    bins = {name: edges for name in BINS if (edges := getattr(options, f"{name}_bins"))}
    _measure(options, Study, PARTICLES if options.subjets else PARTONS, PAPER_CUTS, bins=bins)


def probe(options: Namespace) -> int:
    """The verdict."""
    from coffea_irc.measure.probe import LIMITS, Probe
    from coffea_irc.samples.bundled import PARTICLES

    results: list[Any] = _measure(options, Probe, PARTICLES, NO_CUTS)
    failing = {"unsafe", options.fail_on} if options.fail_on else set()
    return 3 if any(result.limit(name)["verdict"] in failing for result in results for name in LIMITS) else 0


def tag(options: Namespace) -> None:
    """Scores and ROC curves."""
    from coffea_irc.measure.tag import Tag

    _measure(options, Tag, None, NO_CUTS)


def report(options: Namespace) -> None:
    """Saved results, added and drawn."""
    from coffea_irc.report.folder import gather

    _write(gather(options.results), options.out)


def convert(options: Namespace) -> None:
    """Any input as Parquet."""
    from coffea_irc.core.provenance import versions
    from coffea_irc.formats import parquet
    from coffea_irc.formats.reader import iterate

    out = options.out or Path(Path(options.files[0].removesuffix(".gz")).stem + ".parquet")
    if out.exists() and not (out.suffix == ".parquet" and "converted_from" in parquet.metadata(out)):
        raise IRCError(f"{out} exists, and was not written by convert; choose another --out")
    tables = iterate(options.files, options.jets, max_jets=options.max_jets)
    jets = parquet.write(
        out, tables, {"converted_from": [Path(name).name for name in options.files], "versions": versions()}
    )
    print(f"Wrote {jets:,} jets to {out}")


def generate(options: Namespace) -> None:
    """One sample, or those of the manifest."""
    from coffea_irc.samples import generate as samples
    from coffea_irc.taggers.engines.devices import cores

    if options.process == "all":
        known = samples.manifest()
        if unknown := set(options.only or ()) - set(known):
            raise IRCError(f"the manifest has no {', '.join(unknown)}; choose among {', '.join(known)}")
        wanted = {(options.out or samples.cache_folder()) / name: known[name] for name in options.only or known}
    else:
        folder = options.out or samples.cache_folder() / f"{options.process}-seed{options.seed}"
        wanted = {folder: samples.Spec(options.process, options.size, options.seed, options.pythia, options.lhe)}
    samples.generate(wanted, options.workers or cores())
    print("\n".join(f"Ready: {folder}" for folder in wanted))


def train(options: Namespace) -> None:
    """An ensemble."""
    from coffea_irc.samples.splits import training_jets
    from coffea_irc.training import fit
    from coffea_irc.training.recipes import RECIPES, ROBUST

    recipe = replace(RECIPES[options.recipe], **(ROBUST if options.robust else {}))
    recipe = replace(
        recipe, **_settings(options, recipe), imaging=replace(recipe.imaging, **_settings(options, Imaging))
    )
    data = training_jets(options.files, options.validation, options.max_jets)
    fit.train(
        *data, options.out, recipe, members=options.members, seed=options.seed, log=lambda line: print(line, flush=True)
    )
    print(f"Wrote {options.out}; use it with --tagger {options.out}")
