"""The paper's feature alignment."""

import numpy as np

from emgp import Adapter, Calibration, Model, Recipe, ops
from emgp.data import Task
from emgp.models import Array, ClassStatistics
from emgp_plugins.adaptation.parts import check_slots, run_until, source_slot, valid_rows


class EmbeddingAdapter(Adapter):
    """An adapter that needs to know how the classes lay in the slot `embedding`."""

    def check(self, recipe: Recipe, task: Task) -> None:
        check_slots(recipe, task, "embedding")


class FeatureAlign(EmbeddingAdapter):
    """Gives each value of the embedding the mean and variance that it had in training.

    It takes the calibration to hold the classes in their training shares.
    """

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        pipeline = model.pipeline()
        slot, source = source_slot(model, pipeline, "embedding")
        rows = valid_rows(run_until(model, pipeline, "embedding", calibration.samples))
        slot.correction = ops.affine(*alignment(source, rows))
        return model.changed(pipeline, [f"Aligned the embedding on {len(rows)} frames."])


def alignment(source: ClassStatistics, rows: Array) -> tuple[Array, Array]:
    """The scale and shift that give `rows` the source's first two moments."""
    deviation = rows.std(axis=0)
    scale = source.deviation / np.where(deviation > 0, deviation, source.deviation)
    return scale, source.mean - scale * rows.mean(axis=0)
