"""The command of any measurement: from parsed options to a report."""

from __future__ import annotations

import pkgutil
from argparse import Namespace
from dataclasses import replace

from coffea_irc.cli.commands import given, settings_in, write
from coffea_irc.cli.parser import MEASURING
from coffea_irc.core.errors import IRCError
from coffea_irc.core.files import DATA
from coffea_irc.core.sample import STORED
from coffea_irc.core.settings import NO_CUTS, Cuts, Imaging
from coffea_irc.formats.request import Request
from coffea_irc.formats.sources import expand
from coffea_irc.measure.arguments import Command
from coffea_irc.report.folder import check_out
from coffea_irc.running.run import Running, run
from coffea_irc.taggers.base import Tagger
from coffea_irc.taggers.imported import Source
from coffea_irc.taggers.loading import load_tagger, load_taggers, on_the_same_classes
from coffea_irc.taggers.stored import StoredScores

MODEL_OPTIONS = (
    "signal",
    "background",
    "logits",
    "outputs",
    "output",
    "signature",
    "carry",
    "preprocess",
    "batch_size",
    "engine",
)


def measure(options: Namespace) -> int:
    """The exit status."""
    command = MEASURING[options.command]
    kind = pkgutil.resolve_name(command.settings)
    settings = settings_in(options, kind) | command.more_settings(options)
    cuts = replace(kind().cuts or NO_CUTS, **settings_in(options, Cuts))
    datasets = expand(options.files or (command.bundled and DATA / command.bundled(options)))

    command.check(options, list(datasets))

    taggers, unused = _taggers(options, command)
    # --signal chooses a model's outputs. If no tagger has outputs to choose among, it chooses the jets' classes.
    if "signal" in unused and getattr(options, "signal_jets", ()) is None:
        settings |= {"signal_jets": options.signal, "background_jets": options.background or ()}
        unused -= {"signal", "background"}
    if unused:
        raise IRCError(f"none of these taggers takes the option {', '.join(sorted(unused))}; leave it out")
    measurement = kind(**settings, cuts=None if cuts == NO_CUTS else cuts)

    extras = given(options, [STORED])
    if extras and len(taggers) > 1:
        raise IRCError("--stored holds the scores of one tagger; give just that one")

    how = Running(**settings_in(options, Running))
    check_out(options.out, command.parts or [options.command], list(datasets), [tagger.name for tagger in taggers])
    if how.scheduler and not how.scratch:
        how = replace(how, scratch=options.out.resolve())  # likelier than our temporary folder to be on a shared disk
    request = Request(options.jets, unit=options.unit, radius=options.radius, extras=extras | command.columns(options))
    results = run(
        measurement, taggers, datasets, replace(request, variations=not getattr(options, "nominal_only", True)), how
    )
    write(command.finish(options, results), options, brief=bool(command.parts))
    return command.status(options, [result for found in results.values() for result in found])


def _taggers(options: Namespace, command: Command) -> tuple[list[Tagger], set[str]]:
    """And the options that none of them takes."""
    model = given(options, MODEL_OPTIONS)
    if grid := settings_in(options, Imaging):
        model["imaging"] = Imaging(**grid)
    if command.takes_stored_scores and options.stored and not options.tagger:
        return [StoredScores(options.stored, options.signal_is_low)], set(model)
    if options.cloud:
        model["cloud"] = Source(options.cloud).find()
    taggers, unused = load_taggers(options.tagger or ["cnn"], model)
    return on_the_same_classes([load_tagger(tagger, signal_is_low=options.signal_is_low) for tagger in taggers]), unused
