"""Training settings."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from coffea_irc.core.settings import PAPER_IMAGING, SMOOTH_IMAGING, Imaging


@dataclass(frozen=True, slots=True)
class Recipe:
    """The defaults are those of the bundled ``cnn``.

    Attributes:
        patience: Stop after this many epochs without a better validation loss and keep the best. None keeps the last.
        anneal: Lower the learning rate along a cosine.
        mirror: Reflect half of the images in phi', under which jets are symmetric.
        scale: Multiplies the image, whose energy fractions are small.
        strength: Weight of the change in the logit under fresh emissions.
        bfloat16: Compute in bfloat16 while training, which is faster on processors that have it.
    """

    architecture: str = "cnn"
    imaging: Imaging = PAPER_IMAGING
    learning_rate: float = 6e-3
    batch: int = 128
    epochs: int = 14
    patience: int | None = 5
    anneal: bool = True
    mirror: bool = True
    scale: float = 30.0
    dropout: float = 0.0
    strength: float = 0.0
    bfloat16: bool = False


RECIPES = {
    "default": Recipe(),
    "paper": Recipe(
        learning_rate=0.05, batch=1000, epochs=100, patience=None, anneal=False, mirror=False, scale=1.0, dropout=1e-4
    ),
}
ROBUST: dict[str, Any] = {"imaging": SMOOTH_IMAGING, "strength": 0.15}
