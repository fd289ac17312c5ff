"""Live use over Lab Streaming Layer: replaying, recording and decoding."""

from emgp.live.arrival import Arrival
from emgp.live.decoder import Decoder, Update, calibrated
from emgp.live.publish import JsonLines, LslDecisions
from emgp.live.record import plan_cues, record
from emgp.live.replay import replay
from emgp.live.source import LslSource

__all__ = [
    "Arrival",
    "Decoder",
    "JsonLines",
    "LslDecisions",
    "LslSource",
    "Update",
    "calibrated",
    "plan_cues",
    "record",
    "replay",
]
