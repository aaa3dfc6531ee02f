"""``python -m coffea_irc``."""

from coffea_irc.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
