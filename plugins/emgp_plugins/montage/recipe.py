"""The encoder of "Recognition and Label-Free Adaptation Across Recording Sessions in Surface-EMG
Gesture Decoding"."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from emgp import EmgpError, FilteredRecipe, Model, Pipeline, Recording, Slot, nn
from emgp.data import Signal, Task, classes_of
from emgp_plugins.montage.encoder import Encoder
from emgp_plugins.montage.rolling import Rolling
from emgp_plugins.preprocessors.scale import Scale


@dataclass(frozen=True, kw_only=True)
class MontageRecipe(FilteredRecipe):
    """Attention across electrodes, at the paper's sizes and with its training.

    Attributes:
        rolling: Whether each channel is normalised by its own past.
        window_ms, step_ms: The signal that one output sees, and the time between outputs.
        width, layers: Of the Transformer across electrodes.
        masking: The largest share of channels that training leaves out of a window.
        learning_rate, max_epochs, patience: As in `nn.Phase`.
    """

    mends_channels = True

    low_hz: PositiveFloat = 20
    rolling: bool = True
    window_ms: Annotated[float, Field(ge=50, le=10_000)] = 300
    step_ms: Annotated[float, Field(ge=10)] = 150
    width: Annotated[int, Field(gt=0, le=2048, multiple_of=4)] = 256
    layers: Annotated[int, Field(gt=0, le=48)] = 4
    masking: Annotated[float, Field(ge=0, le=1)] = 0.4
    learning_rate: PositiveFloat = 3e-4
    max_epochs: PositiveInt = 35
    patience: PositiveInt = 35

    def pipeline(self, task: Task) -> Pipeline:
        classes = classes_of(task).size
        if self.step_ms > self.window_ms:
            raise EmgpError(f"step_ms ({self.step_ms:g}) exceeds window_ms ({self.window_ms:g}).")
        return Pipeline(
            **self.front_end(),
            scale=Scale(),
            input=Slot(),
            **({"rolling": Rolling()} if self.rolling else {}),
            encoder=Encoder(self.window_ms, self.step_ms, self.width, self.layers, self.masking),
            embedding=Slot(),
            head=nn.Dense(classes),
            softmax=nn.Softmax(),
            **self.back_end(task),
        )

    def phases(self, pipeline: Pipeline) -> list[nn.Phase]:
        phase = nn.Phase(
            "encoder",
            "head",
            learning_rate=self.learning_rate,
            weight_decay=0.01,
            cosine_decay=True,
            max_epochs=self.max_epochs,
            patience=self.patience,
            batch_size=32,
            block_ms=self.step_ms,
        )
        return [phase]


def on_electrodes(model: Model, recording: Recording) -> Model:
    """A `montage` model for the channels and montage of `recording`, with the same weights.

    The recording only describes the new signal: nothing is fitted on its samples. Its rate must
    come to the same rate at the encoder as the model's own does.
    """
    recipe = model.make_recipe()
    if not isinstance(recipe, MontageRecipe):
        raise EmgpError(f"Only a montage model can change its electrodes, not {model.recipe}.")
    signal = replace(Signal.of(recording), unit=model.signal.unit)
    trained, pipeline = model.pipeline(), recipe.pipeline(model.task).bind(signal.spec)
    rate, needed = pipeline["encoder"].input.rate, trained["encoder"].input.rate
    if rate != needed:
        raise EmgpError(f"The model works at {float(needed):g} Hz, not {float(rate):g} Hz.")
    for name in trained["encoder":].stages:
        pipeline[name].load_weights(trained[name].weights())
    gain = trained["scale"].weights()["gain"].mean()
    pipeline["scale"].load_weights({"gain": np.full(signal.spec.width, gain)})
    return Model.of(model.recipe, recipe, model.task, signal, pipeline)
