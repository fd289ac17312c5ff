"""Lab Streaming Layer, set up to look for streams on this machine only."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from emgp.errors import missing_extra

LOOPBACK = """\
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[tuning]
MulticastMinRTT = 0.02
UnicastMinRTT = 0.1
[log]
level = -3
[lab]
KnownPeers = {127.0.0.1}
"""
_OWN_SETTINGS = ("lsl_api.cfg", "~/lsl_api/lsl_api.cfg", "/etc/lsl_api/lsl_api.cfg")


@cache
def library() -> Any:
    """pylsl. A user's own LSL settings file, which can reach other machines, is left in force."""
    try:
        import pylsl
    except ModuleNotFoundError:
        raise missing_extra("Live use", "live") from None
    if not any(
        Path(p).expanduser().is_file() for p in (os.getenv("LSLAPICFG", ""), *_OWN_SETTINGS)
    ):
        pylsl.set_config_content(LOOPBACK)
    return pylsl


def open_outlet(
    name: str,
    kind: str,
    channels: Sequence[str] | int,
    rate: float = 0.0,
    *,
    unit: str | None = None,
    format: str = "float32",
) -> Any:
    """Offer a stream of named channels, or of so many. A rate of 0 is irregular."""
    count = channels if isinstance(channels, int) else len(channels)
    info = library().StreamInfo(name, kind, count, rate, format, f"emgp-{name}")
    info.set_channel_types(kind)
    if not isinstance(channels, int):
        info.set_channel_labels(list(channels))
    if unit:
        info.set_channel_units(unit)
    return library().StreamOutlet(info, max_buffered=60)
