"""The settings of a process that serves or owns models."""

import gc
import logging
import os
import sys

# The committing thread needs the interpreter lock for an instant after each statement. At the default of 5 ms
# it would spend most of a commit waiting for it.
_SWITCH_SECONDS = 0.0005


def start_logging() -> None:
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")


def tune_process() -> None:
    """For any process that owns models. It must come before numpy is imported, hence the late imports."""
    # More threads only slow down matrices this small, and would make sums depend on the machine.
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.set_threshold(20_000, 10, 100)
