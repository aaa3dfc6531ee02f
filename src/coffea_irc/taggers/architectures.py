"""The networks that ``train`` builds, in plain Keras 3. Each returns a logit."""

from __future__ import annotations

from typing import Any

# Energy fractions are small; this brings the first layer's input to order one.
INPUT_SCALE = 30.0


def build(keras: Any, architecture: str, pixels: int, *, scale: float = INPUT_SCALE, dropout: float = 0.0) -> Any:
    """A fresh, Xavier-initialised ``cnn`` or ``mlp``.

    The paper fixes the CNN's first layer and that the MLP has two hidden layers; the other sizes are ours.
    """
    layers = keras.layers
    if architecture == "cnn":
        body = [
            layers.Conv2D(30, 7, activation="relu"),
            layers.MaxPooling2D(2),
            layers.Conv2D(32, 3, activation="relu"),
            layers.MaxPooling2D(2),
            layers.Flatten(),
            layers.Dense(64, activation="relu"),
        ]
    else:
        body = [layers.Flatten(), layers.Dense(100, activation="relu"), layers.Dense(100, activation="relu")]
    start = [keras.Input((pixels, pixels, 1)), layers.Rescaling(scale)]
    return keras.Sequential([*start, *body, layers.Dropout(dropout), layers.Dense(1)])
