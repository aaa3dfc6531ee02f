"""Replacing our own files in an output folder, and no others."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from coffea_irc.core.errors import IRCError, reading
from coffea_irc.core.files import atomic

LEDGER = ".coffea-irc-files.json"


def _ours(out: Path) -> set[Path]:
    if not (out / LEDGER).exists():
        return set()
    with reading(out / LEDGER):
        names = map(Path, json.loads((out / LEDGER).read_bytes()))
    return {name for name in names if (out / name).parent.resolve().is_relative_to(out.resolve())}


def _record(out: Path, names: set[Path]) -> None:
    with atomic(out / LEDGER) as draft:
        draft.write_text(json.dumps(sorted(name.as_posix() for name in names), indent=1))


def check_free(out: Path, names: Iterable[Path]) -> None:
    """Refuse if writing ``names`` would replace a file that is not ours."""
    if out.exists() and not out.is_dir():
        raise IRCError(f"{out} is a file; give a folder as --out")
    for name in sorted(set(names) - _ours(out)):
        if (out / name).exists():
            raise IRCError(
                f"{out / name} was not written by coffea-irc and would be replaced; move it or choose another --out"
            )


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A folder to write into. If the block succeeds, its files take the place of all our earlier ones in ``out``."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".coffea-irc-", dir=out) as draft:
        yield Path(draft)
        old, new = _ours(out), {path.relative_to(draft) for path in Path(draft).rglob("*") if path.is_file()}
        check_free(out, new)
        _record(out, old | new)
        for name in new:
            (out / name).parent.mkdir(exist_ok=True)
            Path(draft, name).replace(out / name)
        for name in old - new:
            (out / name).unlink(missing_ok=True)
            with suppress(OSError):  # it is not empty
                (out / name).parent.rmdir()
        _record(out, new)
