"""What a graph leaves out: watching the electrodes, and learning of the wearer."""

from copy import copy

import numpy as np

from emgp import NativeStage, Op, Pipeline, ops
from emgp.stages import Lowered

_WATCHING = {"contact", "complete", "fill"}

# By operation: the built-in recipes' option that brings it, and what it does.
_ABILITIES = {
    "contact": ("contact", "finding faulty electrodes and a wrong scale"),
    "complete": ("complete", "doing without a lost channel"),
    "fill": ("complete", "doing without a lost channel"),
    "track": ("track", "tracking the band's placement"),
    "follow": ("follow", "following drift"),
    "tare": ("follow", "following drift"),
}


def left_out(pipeline: Pipeline) -> dict[str, str]:
    """What the pipeline does and its graph will not, by the option that asks for it."""
    lowered = (stage.lower() for stage in pipeline.stages.values())
    names = {inner.name for op in lowered if op for inner in op.walk() if not _is_idle(inner)}
    return dict(ability for name, ability in _ABILITIES.items() if name in names)


def _is_idle(op: Op) -> bool:
    """Whether it is a `fill` that may fill nothing, or a `follow` that keeps no holds."""
    if op.name == "fill":
        return op.arguments[0] == 0
    return op.name == "follow" and op.arguments[-2] == 0


def unwatched(pipeline: Pipeline) -> Pipeline:
    """The same stages without the operations that watch the electrodes or stand in for them."""
    stages = dict(pipeline.stages)
    for name, stage in stages.items():
        op = stage.lower() if isinstance(stage, NativeStage) else None
        if op and any(inner.name in _WATCHING for inner in op.walk()):
            stages[name] = Lowered(_plain(op), stage.input, stage.output)
    result = copy(pipeline)
    result.stages = stages
    return result


def _plain(op: Op) -> Op:
    if op.name == "fill":
        return ops.chain()
    if op.name == "complete":
        return _plain(op.children[0])
    if op.name == "contact":
        *_, gains, _, cleaner = op.arguments
        assert isinstance(cleaner, Op)
        return ops.chain(cleaner, ops.affine(np.asarray(gains) > 0, 0))
    return op.mapped(_plain)
