"""The networks that ``train`` builds, in plain Keras 3. Each returns a logit."""

from __future__ import annotations

from typing import Any

from coffea_irc.training.recipes import Recipe


def build(keras: Any, recipe: Recipe) -> Any:
    """A fresh, Xavier-initialised ``cnn`` or ``mlp``.

    The paper fixes the CNN's first layer and that the MLP has two hidden layers; the other sizes are ours.
    """
    layers, pixels = keras.layers, recipe.imaging.pixels
    # Spelled out, since the defaults of both come from the user's Keras settings.
    dtype = "mixed_bfloat16" if recipe.bfloat16 else "float32"
    images = {"data_format": "channels_last", "dtype": dtype}
    if recipe.architecture == "cnn":
        body = [
            layers.Conv2D(30, 7, activation="relu", **images),
            layers.MaxPooling2D(2, **images),
            layers.Conv2D(32, 3, activation="relu", **images),
            layers.MaxPooling2D(2, **images),
            layers.Flatten(**images),
            layers.Dense(64, activation="relu", dtype=dtype),
        ]
    else:
        body = [layers.Flatten(**images), *(layers.Dense(100, activation="relu", dtype=dtype) for _ in range(2))]
    start = [keras.Input((pixels, pixels, 1), dtype="float32"), layers.Rescaling(recipe.scale, dtype=dtype)]
    return keras.Sequential([*start, *body, layers.Dropout(recipe.dropout, dtype=dtype), layers.Dense(1, dtype=dtype)])
