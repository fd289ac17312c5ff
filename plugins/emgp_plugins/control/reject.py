"""Rejection by confidence."""

from typing import Annotated

from pydantic import Field

from emgp import NativeStage, Op

Confidence = Annotated[float, Field(ge=0, le=1)]


class Reject(NativeStage):
    """Makes no decision where the likeliest class has a probability under `confidence`."""

    def __init__(self, confidence: Confidence = 0.8) -> None:
        self.confidence = confidence

    def lower(self) -> Op:
        return Op("reject", (float(self.confidence),), context=0)
