"""The short account that a command prints."""

from __future__ import annotations

import rich.box
import rich.console
import rich.table

from coffea_irc.measure.words import Account
from coffea_irc.report.account import comparison


def show(accounts: dict[str, Account], page: object) -> None:
    """The conclusion and one table."""
    console = rich.console.Console(markup=False, emoji=False, highlight=False)  # names are not markup
    for label, found in accounts.items():
        console.print(f"\n{found.headline}" + (f" ({label})" if len(accounts) > 1 else ""), style="bold")
        for paragraph in found.paragraphs:
            console.print(paragraph)
    table = comparison(accounts) if len(accounts) > 1 else found.tables[0]
    grid = rich.table.Table(*table.header, title=table.title, title_justify="left", box=rich.box.SIMPLE_HEAD)
    for row in table.rows:
        grid.add_row(*row)
    console.print()
    console.print(grid)
    if table.note:
        console.print(table.note)
    console.print(f"Figures and tables: {page}", soft_wrap=True)
