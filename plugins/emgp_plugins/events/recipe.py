"""The `events` recipe."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveFloat

from emgp import EmgpError, Events, FilteredRecipe, Pipeline, Spec, Stage, Task, TrainingData
from emgp_plugins.events.spotter import Spotter
from emgp_plugins.events.tracking import MovementTracking
from emgp_plugins.events.wake import Wake
from emgp_plugins.preprocessors.completion import CompletedLogCovariance
from emgp_plugins.preprocessors.envelope import EnvelopeFeatures

_HOP_MS = _MEMORY_MS = 40


@dataclass(frozen=True, kw_only=True)
class Spotting(FilteredRecipe):
    """Log covariance, and a hidden Markov model of brief gestures, quiet and everyday movement.

    `caution` is the share of a gesture's usual evidence from which it is an event. With `follow`,
    a stream learns the drift of its wearer's signal, and with `track` how the band is turned. If
    `wake` names a gesture, the others count only for `awake_ms` after it. docs/events.md has more.
    """

    tasks = (Events,)
    mends_channels = True

    high_hz: PositiveFloat = 450
    mains: bool = True
    bands: Annotated[int, Field(ge=1, le=3)] = 3
    components: Annotated[int, Field(ge=1, le=32)] = 16
    caution: Annotated[float, Field(ge=0.01, le=2)] = 0.2
    follow: bool = True
    track: bool = True
    wake: str = ""
    awake_ms: Annotated[float, Field(ge=100, le=3_600_000)] = 5000

    def pipeline(self, task: Task) -> Pipeline:
        features = self._features()
        return Pipeline(
            **self.front_end(),
            **({"track": MovementTracking()} if self.track else {}),
            covariance=features,
            spot=Spotter(task.size - 1, features.louder, self.caution, self.follow),
            **self._waking(task),
            **self.back_end(task),
        )

    def _features(self) -> CompletedLogCovariance | EnvelopeFeatures:
        if self.signal == "envelope":
            return EnvelopeFeatures(_HOP_MS, _MEMORY_MS, complete=True)
        return CompletedLogCovariance(
            self.bands, self.components, _HOP_MS, _MEMORY_MS, whiten=False
        )

    def _waking(self, task: Task) -> dict[str, Stage]:
        if not self.wake:
            return {}
        for known in (task.names, [str(label) for label in task.labels]):
            if self.wake in known[1:] and task.size > 2:
                return {"wake": Wake(known.index(self.wake), self.awake_ms)}
        raise EmgpError(
            f"The wake gesture must be one of several gestures, and '{self.wake}' is not. "
            f"The data has: {', '.join(task.names[1:])}."
        )

    def fit(self, spec: Spec, data: TrainingData) -> Pipeline:
        return super().fit(spec, data.pooled())
