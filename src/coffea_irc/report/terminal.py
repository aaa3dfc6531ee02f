"""The short account that a command prints."""

from __future__ import annotations

import rich.box
import rich.console
import rich.table

from coffea_irc.measure.words import Account
from coffea_irc.report.account import comparison

NAME = 24  # characters that a row's name keeps in one piece


def show(accounts: dict[str, Account], page: object) -> None:
    """The conclusion and one table."""
    console = rich.console.Console(markup=False, emoji=False, highlight=False)  # names are not markup
    for label, found in accounts.items():
        is_clear = len(accounts) == 1 or found.headline.startswith(f"{label} ")
        console.print(f"\n{found.headline}" + ("" if is_clear else f" ({label})"), style="bold")
        for paragraph in found.paragraphs:
            console.print(paragraph)
    table = comparison(accounts) if len(accounts) > 1 else found.tables[0]
    # No number is ever cut or broken: a table gives up its padding, and then grows wider than the terminal.
    words = [max(map(len, " ".join(cells).split()), default=1) for cells in zip(table.header, *table.rows, strict=True)]
    widths = [min(words[0], NAME), *words[1:]]
    is_roomy = sum(widths) + 3 * len(widths) < console.width
    columns = (rich.table.Column(h, min_width=w, overflow="fold") for h, w in zip(table.header, widths, strict=True))
    style = {"title_justify": "left", "box": rich.box.SIMPLE_HEAD, "padding": (0, int(is_roomy)), "show_edge": is_roomy}
    grid = rich.table.Table(*columns, title=table.title, **style)  # type: ignore[arg-type]
    for row in table.rows:
        grid.add_row(*row)
    console.print()
    console.print(grid, crop=False)
    if table.note:
        console.print(table.note)
    console.print(f"Figures and tables: {page}", soft_wrap=True)
