"""A model in less memory, with the same bits."""

from dataclasses import replace
from typing import Any

import numpy as np

from emgp.export.firmware import Firmware
from emgp.ops.operations import halves
from emgp.ops.program import Op

_COLUMNS = 16  # that `half_dense` sums at once
_FEWEST_WEIGHTS = 1024  # that save more than its code takes
_LITTLE_STATE = 32 * 1024  # bytes, which are not worth the instructions of shorter steps
_SHORT_STEP_MS = 20


def for_small_core(firmware: Firmware, keep_step: bool = False) -> Firmware:
    """`firmware` with a `compact` program and, if it has much state, steps of at most 20 ms."""
    firmware = replace(firmware, program=compact(firmware.program))
    if keep_step or firmware.memory <= _LITTLE_STATE:
        return firmware
    return replace(firmware, step=min(firmware.step, firmware.input.frames(_SHORT_STEP_MS)))


def compact(op: Op) -> Op:
    """`op` for a core with little flash and no vectors. On any other it would be slower.

    A large dense layer whose weights are all `ops.halves` stores them in 16 bits. Operations that
    learn are left as they are, so that a device and a host can exchange what they have learned.
    """
    arguments: tuple[Any, ...] = op.arguments
    if op.name in ("status", "chain", "parallel"):
        return op.mapped(compact)
    if op.name == "conv":
        groups, kernel, _, _, outputs, weight, bias, relu = arguments
        is_dense = groups == kernel == 1 and not relu and outputs % _COLUMNS == 0
        if is_dense and weight.size >= _FEWEST_WEIGHTS and np.array_equal(weight, halves(weight)):
            pairs = weight.ravel().astype("<f2").view("<i4")
            return replace(op, name="half_dense", arguments=(outputs, pairs, bias))
    return op
