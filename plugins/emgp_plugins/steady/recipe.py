"""The `steady` recipe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, PositiveFloat

from emgp import FilteredRecipe, Pipeline, Slot, Spec, Stage, Targets, TrainingData
from emgp.data import Task, classes_of
from emgp_plugins.adaptation.orientation import orient
from emgp_plugins.adaptation.tracking import Tracking
from emgp_plugins.preprocessors.completion import CompletedLogCovariance
from emgp_plugins.preprocessors.covariance import LogCovariance
from emgp_plugins.preprocessors.envelope import EnvelopeFeatures
from emgp_plugins.smoothers.hysteresis import Hysteresis, Odds
from emgp_plugins.smoothers.warm_up import WarmUp
from emgp_plugins.steady.confidence import Calibrated
from emgp_plugins.steady.follow import Follow
from emgp_plugins.steady.rest import with_rest
from emgp_plugins.steady.states import PHASES_MS, PhaseScores, StateFilter
from emgp_plugins.steady.targets.amplitudes import Amplitudes
from emgp_plugins.steady.targets.head import SteadyValues
from emgp_plugins.steady.targets.tracking import TargetTracking

Features = LogCovariance | EnvelopeFeatures
Milliseconds = Annotated[float, Field(ge=1, le=10_000)]


@dataclass(frozen=True, kw_only=True)
class Steady(FilteredRecipe):
    """Log covariance, a linear discriminant of each gesture's phases, and a filter over those.

    The fit has a closed form and chooses nothing, so it also learns from the validation data,
    unless a `smoother` needs that or `use_validation` is off. docs/steady.md has the rest,
    and docs/wearing.md the parts that serve daily use.
    On targets it is a kernel regression of amplitudes, which docs/regression.md describes.
    """

    mends_channels = True
    regresses_envelopes = True
    added_options = (
        dict(FilteredRecipe.added_options)
        | dict.fromkeys(("complete", "track", "effort", "follow", "wary", "calibrated"), False)
        | {"releases": False, "warm_up_ms": 0}
    )

    high_hz: PositiveFloat = 450
    mains: bool = True
    complete: bool = True
    bands: Annotated[int, Field(ge=1, le=3)] = 3
    components: Annotated[int, Field(ge=1, le=32)] = 16
    whiten: bool = True
    hop_ms: Milliseconds = 20
    memory_ms: Milliseconds = 15
    onsets: bool = True
    releases: bool = True
    drift: Annotated[float, Field(ge=0, le=100)] = 2
    shrinkage: Annotated[float, Field(ge=1e-4, le=100)] = 0.05
    evidence_ms: Milliseconds = 70
    sticky: bool = True
    odds: Odds = 10
    use_validation: bool = True
    track: bool = True
    effort: bool = True
    follow: bool = True
    wary: bool = True
    calibrated: bool = True
    warm_up_ms: Annotated[float, Field(ge=0, le=10_000)] = 100
    smooth_ms: Annotated[float, Field(ge=0, le=10_000)] = 200

    def pipeline(self, task: Task) -> Pipeline:
        return Pipeline(
            **self.front_end(),
            input=Slot(),
            **(self._for_targets(task) if isinstance(task, Targets) else self._for_gestures(task)),
            **({"warm_up": WarmUp(self.warm_up_ms)} if self.warm_up_ms else {}),
            **self.back_end(task),
        )

    def _for_gestures(self, task: Task) -> dict[str, Stage]:
        features = self._features()
        return {
            **({"track": Tracking()} if self.track else {}),
            "covariance": features,
            "embedding": Slot(),
            "head": self._head(classes_of(task).size, features),
            **self._decision(),
        }

    def _for_targets(self, task: Targets) -> dict[str, Stage]:
        envelopes = self.signal == "envelope"
        return {
            **({"track": TargetTracking(envelopes)} if self.track else {}),
            "amplitudes": Amplitudes(self.hop_ms, envelopes, self.complete),
            "head": SteadyValues(task.size, self.smooth_ms, self.follow),
        }

    @property
    def _phases_ms(self) -> Sequence[float]:
        return PHASES_MS if self.onsets else ()

    def _head(self, classes: int, features: Features) -> Stage:
        if not (self.effort or self.follow or self.wary):
            return PhaseScores(classes, self._phases_ms, self.drift, self.shrinkage, self.releases)
        return Follow(
            classes,
            features.louder,
            self._phases_ms,
            self.drift,
            self.shrinkage,
            self.releases,
            effort=self.effort,
            follow=self.follow,
            wary=self.wary,
        )

    def _decision(self) -> dict[str, Stage]:
        stages: dict[str, Stage] = {
            "filter": StateFilter(self._phases_ms, self.evidence_ms, self.sticky, self.releases),
            "hysteresis": Hysteresis(self.odds),
        }
        return {"decision": Calibrated(Pipeline(**stages))} if self.calibrated else stages

    def _features(self) -> Features:
        if self.signal == "envelope":
            return EnvelopeFeatures(self.hop_ms, self.memory_ms, self.complete)
        kind = CompletedLogCovariance if self.complete else LogCovariance
        return kind(self.bands, self.components, self.hop_ms, self.memory_ms, self.whiten)

    def fit(self, spec: Spec, data: TrainingData) -> Pipeline:
        if self.use_validation and not self.smoother:
            data = data.pooled()
        if isinstance(data.task, Targets):
            return super().fit(spec, data)
        return super().fit(spec, orient(spec, with_rest(data)))
