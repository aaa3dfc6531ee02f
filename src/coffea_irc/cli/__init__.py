"""The ``coffea-irc`` command."""

from __future__ import annotations

import pkgutil
import signal
import sys
from collections.abc import Sequence

from coffea_irc.cli.parser import MEASURING, build
from coffea_irc.core.errors import IRCError


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status: 0 for success, 1 for an error, 2 for bad usage, 3 for ``--fail-on``, 130 when interrupted."""
    options = build().parse_args(arguments)
    # Batch systems end a job with SIGTERM: clean up as after Ctrl-C.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        # Imported late, so that --help need not wait for the scientific libraries.
        function = "measuring:measure" if options.command in MEASURING else f"commands:{options.command}"
        return pkgutil.resolve_name(f"coffea_irc.cli.{function}")(options) or 0
    except (IRCError, OSError) as error:
        print(f"coffea-irc: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("coffea-irc: interrupted", file=sys.stderr)
        return 130
    finally:
        signal.signal(signal.SIGTERM, previous)
