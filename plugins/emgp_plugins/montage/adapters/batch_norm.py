"""Adaptive batch normalisation (Li et al. 2018): new statistics, and the same weights."""

import numpy as np
import torch

from emgp import Adapter, Calibration, EmgpError, Model, Recipe, nn
from emgp.data import Task
from emgp_plugins.adaptation.parts import run_until

_VALUES_PER_BATCH = 100_000


class AdaBnFull(Adapter):
    """Re-estimates every batch normalisation on the calibration."""

    chosen = slice(None)

    def check(self, recipe: Recipe, task: Task) -> None:
        """Layers make their modules only once they are bound, so any layer passes here."""
        if not any(isinstance(stage, nn.Layer) for stage in recipe.pipeline(task).parts()):
            raise _lacking(type(recipe).__name__)

    def adapt(self, model: Model, calibration: Calibration) -> Model:
        pipeline = model.pipeline()
        norms = [
            (name, module)
            for name, stage in pipeline.stages.items()
            if isinstance(stage, nn.Layer)
            for module in stage.modules()
            if isinstance(module, torch.nn.BatchNorm1d)
        ][self.chosen]
        if not norms:
            raise _lacking(model.recipe)
        for _, norm in norms:
            norm.reset_running_stats()
            norm.momentum = None  # a plain mean over the batches
            norm.train()
        first = norms[0][0]
        frames = run_until(model, pipeline, first, calibration.samples)
        batches = np.array_split(frames, frames.size // _VALUES_PER_BATCH + 1)
        for batch in batches:
            pipeline[first:].run(batch)
        if not all(norm.num_batches_tracked for _, norm in norms):
            raise EmgpError("The calibration has too few valid windows. Record for longer.")
        note = f"Re-estimated {len(norms)} of the network's batch normalisations."
        return model.changed(pipeline, [note])


class AdaBnEmbedding(AdaBnFull):
    """Re-estimates only the last one, at the pooled embedding."""

    chosen = slice(-1, None)


def _lacking(recipe: str) -> EmgpError:
    return EmgpError(
        f"AdaBN needs batch normalisation, and {recipe} has none. "
        "Use feature-align, which does the same to the embedding."
    )
