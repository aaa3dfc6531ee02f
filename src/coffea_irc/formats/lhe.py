"""Les Houches event files, streamed. Real ones are often not valid XML, so lines are scanned instead."""

from __future__ import annotations

import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np

from coffea_irc.core.errors import IRCError
from coffea_irc.core.jets import Array, offsets_of
from coffea_irc.core.sample import Sample
from coffea_irc.formats.partons import PARTONS, parton_jets
from coffea_irc.formats.request import Request, Source
from coffea_irc.formats.table import decompressed

MAX_LINE = 1 << 20  # bytes
MAX_PARTICLES = 10_000
MAX_GAP = 64 << 20  # bytes without an event

# Columns that we have no use for are left as text, which still checks that they are there.
EVENT = np.dtype([("n", "i8"), ("process", "S1"), ("weight", "f8"), ("scales", "S1", 3)])
PARTICLE = np.dtype(
    [("id", "i8"), ("status", "i8"), ("mother", "i8"), ("links", "S1", 3), ("p", "f8", 4), ("rest", "S1", 3)]
)
FORTRAN_EXPONENT = bytes.maketrans(b"Dd", b"EE")
OPENS_EVENT = re.compile(rb"<event(?:\s[^>]*)?>").match
IS_PARTICLE = re.compile(rb"(?:[-+]?\d++\s++){6}[-+.\dEeDd]++(?:\s++[-+.\dEeDd]++){6}$").match


def entries(file: IO[bytes], source: Source, chunksize: int) -> None:
    """Text cannot be entered in the middle."""


def samples(file: IO[bytes], source: Source, request: Request, rows: range) -> Iterator[Sample]:
    """The jets of all events."""
    request.expect_only(PARTONS)
    done = 0
    for headers, lines in scan(file, request.size):
        events = _numbers(headers, EVENT, np.arange(len(headers) + 1), done)
        particles = _numbers(lines, PARTICLE, offsets_of(events["n"]), done)
        p = particles["p"].T
        p[3] = abs(p[3])  # aMC@NLO now and then writes a very soft gluon's energy with the wrong sign
        history = particles["id"], particles["status"], particles["mother"] - 1
        jets = parton_jets(events["n"], p, *history, done, keeps_tops=True)
        yield request.sample(jets, done, weights=np.ascontiguousarray(events["weight"]))
        done += len(headers)


def scan(file: IO[bytes], size: int) -> Iterator[tuple[list[bytes], list[bytes]]]:
    """The first lines and the particle lines of ``size`` events at a time. The last batch may be empty."""
    lines = filter(None, map(bytes.strip, chain.from_iterable(_line_blocks(decompressed(file)))))
    headers: list[bytes] = []
    rows: list[bytes] = []
    count = 0
    state = "outside"  # of <LesHouchesEvents>; then "header" until </init>, and "events"
    for line in lines:
        if state == "events" and (tag := OPENS_EVENT(line)):
            header = line[tag.end() :] or next(lines, b"")
            rows += _rest_of_event(header, lines, count)
            headers.append(header)
            count += 1
            if len(headers) == size:
                yield headers, rows
                headers, rows = [], []
        elif state != "header" and line.startswith(b"<!--"):
            next((text for text in chain([line], lines) if b"-->" in text), None)
        elif state == "events" and line.startswith(b"<eventgroup"):
            raise IRCError(
                "it holds event groups, whose counter-events cancel and cannot be counted as events of their own; "
                "use a sample that is matched to a shower"
            )
        elif state == "outside" and b"<LesHouchesEvents" in line:
            state = "header"
        elif state == "header" and b"</init>" in line:
            state = "events"
        elif state == "events" and line.startswith(b"</LesHouchesEvents>"):
            state = "header" if b"<LesHouchesEvents" in line else "outside"  # files are often concatenated
        elif b"LesHouchesEvents>" in line or (state != "header" and (IS_PARTICLE(line) or b"</event>" in line)):
            raise IRCError(f"after {count} events, {_shown(line)} is out of place; write or copy the file again")
        elif state == "events" and b"<LesHouchesEvents" in line:
            raise IRCError(f"cut short after {count} events, where another file begins; join only whole files")
        elif state == "header" and line.startswith(b"<init") and not line.startswith(b"<initrwgt"):
            state = _skip_init(line, lines)
    if state != "outside":
        raise IRCError(f"cut short after {count} events: </LesHouchesEvents> is missing; write or copy the file again")
    yield headers, rows


def _skip_init(line: bytes, lines: Iterator[bytes]) -> str:
    for text in lines:
        if b"</init>" in text:
            return "events"
        if OPENS_EVENT(text):
            raise IRCError(f"{_shown(line)} is never closed; write or copy the file again")
    return "header"


def _rest_of_event(header: bytes, lines: Iterator[bytes], index: int) -> list[bytes]:
    """The particle lines; leaves ``lines`` after the closing tag."""
    first = header.split(None, 1)[0] if header else b""
    if not (first.isdigit() and len(first) < 9 and int(first) <= MAX_PARTICLES):
        raise IRCError(
            f"event {index} must start with a particle count of at most {MAX_PARTICLES}, not {_shown(header)}"
        )
    rows = list(islice(lines, int(first)))
    line = next(lines, None)
    if line == b"</event>":
        return rows
    if b"</event>" in rows or (line and IS_PARTICLE(line)):
        raise IRCError(f"event {index} does not hold the {int(first)} particles that it declares; write the file again")
    for text in chain([line], lines) if line else ():
        if b"<event" in text and OPENS_EVENT(text):
            break
        if text.endswith(b"</event>"):
            return rows
    raise IRCError(f"cut short inside event {index}; write or copy the file again")


def _line_blocks(file: IO[bytes] | gzip.GzipFile) -> Iterator[list[bytes]]:
    rest, gap = b"", 0
    while block := file.read(MAX_LINE):
        gap = 0 if b"<event" in block else gap + len(block)
        if gap > MAX_GAP:
            raise IRCError(f"more than the limit of {MAX_GAP} bytes pass without an event; is this an LHE file?")
        if block.isspace() and b"\n" in block:
            block = b"\n"  # a million blank lines are as good as one
        lines = (rest + block).removeprefix(codecs.BOM_UTF8).splitlines(keepends=True) or [b""]
        if len(lines[0]) > MAX_LINE:  # only a line begun in an earlier block can be
            raise IRCError(f"a line is longer than the limit of {MAX_LINE} bytes; is this an LHE file?")
        rest = lines.pop()
        yield lines
    yield [rest]


def _numbers(lines: list[bytes], dtype: np.dtype, starts: Array, first_event: int) -> Array:
    def parse(part: list[bytes]) -> Array:
        return np.loadtxt(part, dtype, ndmin=1, comments=None, encoding="latin-1") if part else np.zeros(0, dtype)

    with suppress(ValueError):
        return parse(lines)
    lines = [line.translate(FORTRAN_EXPONENT) for line in lines]
    try:
        return parse(lines)
    except ValueError:
        for i, line in enumerate(lines):
            try:
                parse([line])
            except ValueError:
                event = first_event + np.searchsorted(starts, i, side="right") - 1
                raise IRCError(f"event {event} has a malformed line, {_shown(line)}; write the file again") from None
        raise


def _shown(line: bytes) -> str:
    return repr(line[:60].decode("latin-1"))
