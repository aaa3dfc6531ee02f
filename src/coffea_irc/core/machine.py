"""What this process may use of its machine."""

from __future__ import annotations

import ctypes
import os
from functools import cache

IDLE_GPU = "this machine has a GPU that TensorFlow cannot use"


@cache
def cores() -> int:
    """Cores that this process may use, within any limit that a batch system sets."""
    import loky

    return loky.cpu_count()


def threads() -> int:
    """Threads that an engine may use; 0 is all. Dask's workers and ours set the variable, so as not to fight."""
    return int(os.environ.get("OMP_NUM_THREADS", "0").split(",")[0] or 0)


def gpus() -> list[str]:
    """The NVIDIA cards in sight, as ``CUDA_VISIBLE_DEVICES`` names them."""
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return [card for card in os.environ["CUDA_VISIBLE_DEVICES"].split(",") if card not in ("", "-1")]
    return [str(card) for card in range(_installed_gpus())]


@cache
def _installed_gpus() -> int:
    """Through the management library: starting CUDA itself would fix which cards the process can see."""
    try:
        nvml = ctypes.CDLL("libnvidia-ml.so.1")
    except OSError:
        return 0
    count = ctypes.c_uint(0)
    if nvml.nvmlInit_v2() == 0:
        nvml.nvmlDeviceGetCount_v2(ctypes.byref(count))
        nvml.nvmlShutdown()
    return count.value
