"""Starting TensorFlow late and quietly, and choosing where it runs."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

from coffea_irc.core.quiet import silenced


@cache
def cores() -> int:
    """Cores that this process may use, within any limit that a batch system sets."""
    import loky

    return loky.cpu_count()


def threads() -> int:
    """Threads that an engine may use; 0 is all. Dask's workers and ours set the variable, so as not to fight."""
    return int(os.environ.get("OMP_NUM_THREADS", "0").split(",")[0] or 0)


@cache
def tensorflow() -> Any:
    """The module, configured. Importing it costs seconds and 0.7 GB."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    ours = "tensorflow" not in sys.modules
    with silenced(2):
        import tensorflow as tf

        if ours:
            tf.get_logger().setLevel("ERROR")
        configure(tf)
    return tf


def configure(tf: Any) -> None:
    """Full float32, and GPU memory taken as needed so that workers can share a card."""
    tf.config.experimental.enable_tensor_float_32_execution(False)
    with suppress(RuntimeError):  # the user's program has started TensorFlow: its choices stand
        for gpu in tf.config.get_visible_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
        if threads():
            tf.config.threading.set_intra_op_parallelism_threads(threads())
            tf.config.threading.set_inter_op_parallelism_threads(1)


def keras() -> Any:
    """Keras, on the configured TensorFlow."""
    tensorflow()
    import keras

    return keras


@cache
def has_gpu_driver() -> bool:
    """Whether it is worth asking TensorFlow for a GPU."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def device() -> str:
    """``"GPU"`` if TensorFlow sees one, else ``"CPU"``."""
    worth_asking = "tensorflow" in sys.modules or has_gpu_driver()
    return "GPU" if worth_asking and tensorflow().config.get_visible_devices("GPU") else "CPU"
