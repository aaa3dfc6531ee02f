"""What a reader must know of any result, whatever its measurement."""

from __future__ import annotations

from collections.abc import Iterator

from coffea_irc.core.machine import IDLE_GPU
from coffea_irc.measure.words import Summary


def remarks(summary: Summary) -> Iterator[str]:
    """On the stored scores, the training window, the device, and files that were not read."""
    cutflow, provenance = summary["cutflow"], summary["provenance"]
    if closure := summary.get("closure"):
        jets, within, missing = closure["jets"], closure["within"], closure["without_stored_score"]
        yield (
            f"Our scores agree with the stored ones for {closure['agreeing']:,} of {jets:,} jets: "
            f"{within['0.01']:,} are within 0.01, and {within['0.001']:,} within 0.001."
            + f" {missing:,} more have none stored."
            * bool(missing)
        )
    if outside := cutflow.get("selected_outside_training_window"):
        window = summary["tagger"]["window"]
        ranges = " and ".join(f"{name} {low:g}\N{EN DASH}{high:g} GeV" for name, (low, high) in window.items())
        yield f"{outside:,} of the {cutflow['selected']:,} jets lie outside the network's training window, {ranges}."
    if any(IDLE_GPU in device for device in provenance["devices"]):
        yield f"The network ran on the CPU: {IDLE_GPU}. Check the extra gpu and the CUDA libraries."
    if unread := cutflow.get("files_not_read"):
        yield f"--max-jets left {unread:,} of the files unread: it takes the first jets, and no sample of them all."
    yield from (f"Skipped: {note}" for note in provenance["skipped"])
