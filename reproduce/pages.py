"""Putting measured tables into the manual, between ``<!-- name -->`` and ``<!-- end -->``."""

import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def publish(page, name, header, rows):
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, ["---"] * len(header), *rows)]
    table = "\n".join(lines)
    print(f"\n{table}", flush=True)
    path = DOCS / page
    pattern = rf"(<!-- {name} -->\n).*?(<!-- end -->)"
    text, found = re.subn(
        pattern, lambda match: f"{match[1]}\n{table}\n\n{match[2]}", path.read_text("utf-8"), flags=re.S
    )
    assert found == 1, f"{page} has no place for {name}"
    path.write_text(text, "utf-8")
