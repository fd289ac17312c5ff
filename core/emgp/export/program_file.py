"""A program as the file that a device checks and loads. cpp/device/program_file.hpp reads it."""

import json
import struct
import zlib

from emgp.export.firmware import Firmware
from emgp.export.runtime import operation_sources, runtime_digest

_HEAD = struct.Struct("<4s10I20s")


def program_file(firmware: Firmware) -> bytes:
    """The bytes of `program.bin`, whose head says what a firmware needs in order to run it."""
    signal, output, machine = firmware.input, firmware.output, firmware.machine
    takes = signal.width, signal.rate, firmware.model.signal.unit, firmware.model.signal.channels
    columns = "packets" if firmware.packets else firmware.model.columns[: firmware.outputs]
    gives = firmware.labels, columns, output.rate, output.start
    needed = firmware.operations
    operations = sum(1 << bit for bit, name in enumerate(operation_sources()) if name in needed)
    body = firmware.program.words.tobytes() + firmware.setup
    head = _HEAD.pack(
        b"EMGP",
        _HEAD.size + len(body) + 4,
        runtime_digest(),
        _digest(takes),
        _digest(gives),
        firmware.step,
        machine.width,
        machine.memory_used,
        len(machine.learned()),
        len(firmware.program.words),
        len(firmware.setup),
        operations.to_bytes(20, "little"),
    )
    return head + body + zlib.crc32(head + body).to_bytes(4, "little")


def _digest(values: tuple[object, ...]) -> int:
    return zlib.crc32(json.dumps(values, default=str).encode())
