"""The networks that ``train`` builds, in plain Keras 3. Each returns a logit."""

from __future__ import annotations

from typing import Any

from coffea_irc.training.recipes import Recipe


def build(keras: Any, recipe: Recipe) -> Any:
    """A fresh, Xavier-initialised ``cnn`` or ``mlp``.

    The paper fixes the CNN's first layer and that the MLP has two hidden layers; the other sizes are ours.
    """
    layers, pixels = keras.layers, recipe.imaging.pixels
    if recipe.architecture == "cnn":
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
    start = [keras.Input((pixels, pixels, 1)), layers.Rescaling(recipe.scale)]
    return keras.Sequential([*start, *body, layers.Dropout(recipe.dropout), layers.Dense(1)])
