"""Rejection by confidence."""

from typing import Annotated

from pydantic import Field

from emgp import NativeStage, Op, Stage
from emgp.task import Task, classes_of

Confidence = Annotated[float, Field(ge=0, le=1)]


class Reject(NativeStage):
    """Makes no decision where the likeliest class has a probability under `confidence`."""

    def __init__(self, confidence: Confidence = 0.8) -> None:
        self.confidence = confidence

    def lower(self) -> Op:
        return Op("reject", (float(self.confidence),), context=0)


def rejection(confidence: float, task: Task) -> dict[str, Stage]:
    """The stage, if any, that a recipe's option `reject` stands for."""
    if not confidence:
        return {}
    classes_of(task, "Rejection")
    return {"reject": Reject(confidence)}
