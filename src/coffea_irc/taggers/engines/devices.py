"""Starting TensorFlow late and quietly, and choosing where it runs."""

from __future__ import annotations

import os
import sys
from functools import cache
from typing import Any

from coffea_irc.core import machine
from coffea_irc.core.quiet import silenced


@cache
def tensorflow() -> Any:
    """The module. Importing it costs seconds and 0.7 GB. If the user's program has done so, all its settings stand."""
    if "tensorflow" in sys.modules:
        return sys.modules["tensorflow"]
    with silenced(2):
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    for gpu in gpus:
        tf.config.experimental.set_memory_growth(gpu, True)  # so that workers can share a card
    if machine.threads():
        tf.config.threading.set_intra_op_parallelism_threads(machine.threads())
        tf.config.threading.set_inter_op_parallelism_threads(1)
    return tf


def keras() -> Any:
    """Keras, on whichever back end the user has chosen. TensorFlow is not started for another."""
    if "keras" not in sys.modules and os.environ.get("KERAS_BACKEND", "tensorflow") == "tensorflow":
        tensorflow()
    import keras

    return keras


def keras_device() -> str:
    """``"GPU"`` or ``"CPU"``, whichever Keras's back end puts a new tensor on."""
    return "CPU" if "cpu" in str(keras().ops.zeros(1).device).lower() else "GPU"


def device() -> str:
    """``"GPU"`` if TensorFlow sees one, else ``"CPU"``."""
    worth_asking = "tensorflow" in sys.modules or machine.gpus()
    return "GPU" if worth_asking and tensorflow().config.get_visible_devices("GPU") else "CPU"


def described(engine: str) -> str:
    """For a result's record: the device, the engine, and whether a GPU stands idle because TensorFlow cannot use it."""
    idle = machine.gpus() and not tensorflow().config.list_physical_devices("GPU")
    return f"{device()} ({engine}{'; ' + machine.IDLE_GPU if idle else ''})"
