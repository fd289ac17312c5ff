"""One recipe on one dataset: fitting and scoring a fold."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from numbers import Integral
from typing import Any

from emgp.base.accelerator import using_device
from emgp.base.errors import EmgpError
from emgp.base.plugins import create
from emgp.base.scratch import OnDemand, Shelf
from emgp.data.signal import Signal
from emgp.evaluation.calibrating import check_calibration, divided
from emgp.evaluation.caveats import caveats
from emgp.evaluation.clips import splice
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import Fold, Portion
from emgp.evaluation.kept import excerpt, prediction_table
from emgp.evaluation.playback import Sessions, played
from emgp.evaluation.pretraining import check_pretraining
from emgp.evaluation.result import FoldResult, describe_split
from emgp.evaluation.scored import Scored, baselines, headlines, measure
from emgp.models.adapter import Adapter, calibrate
from emgp.models.choice import chosen_recipe
from emgp.models.model import Model
from emgp.models.recipe import Recipe
from emgp.quality.scale import usual_levels
from emgp.stages.causality import check_fitted
from emgp.stages.pipeline import Pipeline
from emgp.stages.training_data import Example, TrainingData

_LEVEL_STREAMS = 8


@dataclass(frozen=True)
class Fit:
    """A model, the controls to score beside it, and a row for each epoch of its training."""

    model: Model
    controls: Mapping[str, Model]
    journal: list[dict[str, Any]]


@dataclass
class Tested:
    """What came of playing a fold's test portions to a fit.

    Attributes:
        scores: The `metrics`, and by name those of each control and baseline.
        streams: Each test stream beside the model's outputs.
        places: For each portion, which of the `streams` are its own and have some truth.
        adapted: The model that an adapter made for each session.
        adaptations: What it found there, and the scores with and without it.
    """

    scores: dict[str, Any] = field(default_factory=dict)
    streams: Shelf[Scored] = field(default_factory=Shelf)
    places: dict[Portion, list[int]] = field(default_factory=dict)
    adapted: dict[str, Model] = field(default_factory=dict)
    adaptations: list[dict[str, Any]] = field(default_factory=list)

    def add(self, portion: Portion, own: Sequence[Scored]) -> None:
        numbered = enumerate(own, len(self.streams))
        self.places[portion] = [place for place, stream in numbered if stream.known.any()]
        self.streams.extend(own)


@dataclass(frozen=True)
class Experiment:
    """A recipe, by its name or as an object, with all else that decides its scores.

    The `calibration` of an adapter is a test session's `first` repetitions, its first seconds (as
    in `30s`), or all of it, which is `transductive` and is then scored as well.
    """

    plugin: str | Recipe
    options: Mapping[str, Any] = field(default_factory=dict)
    adapter: str | None = None
    calibration: str = "first"
    seed: int = 0
    device: str | None = None

    @cached_property
    def _chosen(self) -> tuple[str, Recipe]:
        return chosen_recipe(self.plugin, self.options)

    @property
    def name(self) -> str:
        """The recipe's, as models store it."""
        return self._chosen[0]

    @property
    def recipe(self) -> Recipe:
        """With the options applied."""
        return self._chosen[1]

    def make_adapter(self) -> Adapter | None:
        """A new one, or None if there is none."""
        adapter: Adapter | None = create("adapters", self.adapter) if self.adapter else None
        return adapter

    def check(self) -> None:
        """Refuses the mistakes that show before any data is read."""
        if not isinstance(self.seed, Integral) or not 0 <= self.seed < 2**32:
            raise EmgpError(f"The seed is a whole number from 0 to 2^32, not {self.seed!r}.")
        _ = self.recipe  # making it checks its name and options
        check_calibration(self.calibration, self.make_adapter())

    def caveats(self, corpus: Corpus, folds: Sequence[Fold]) -> list[str]:
        """Refuses the mistakes that show before any fit, and gives what a reader must know."""
        adapter = self.make_adapter()
        if adapter:
            adapter.check(self.recipe, corpus.task)
        question = tuple(folds), self.calibration, adapter and adapter.repetitions
        if question not in corpus.caveats:  # a study asks the same of many recipes
            corpus.caveats[question] = caveats(corpus, folds, self.calibration, adapter)
        return corpus.caveats[question] + check_pretraining(self.recipe, corpus, folds)

    def fit(self, corpus: Corpus, fold: Fold) -> Fit:
        """Sees the fold's training and validation data, and nothing else."""
        data = corpus.training_data(fold, self.seed)
        fit = self.fit_on(corpus.signal, data, controls=bool(fold.test))
        if corpus.simulated:
            return replace(fit, model=fit.model.noting("It was fitted on a simulated wearer."))
        return fit

    def fit_on(self, signal: Signal, data: TrainingData, *, controls: bool = False) -> Fit:
        """The same for streams of `signal` that are already split."""
        with using_device(self.device):
            pipeline = self.recipe.fit(signal.spec, data)
            return self.finish(signal, data, pipeline, controls=controls)

    def finish(
        self, signal: Signal, data: TrainingData, pipeline: Pipeline, *, controls: bool
    ) -> Fit:
        """The model of a pipeline that was fitted on `data` and, if asked for, its controls."""
        settings = "".join(f" {key}={value}" for key, value in self.options.items())
        title = self.plugin if isinstance(self.plugin, str) else self.name
        check_fitted(pipeline, data.train, title + settings)
        levels = usual_levels(example.frames for example in islice(data.train, _LEVEL_STREAMS))
        signal = replace(signal, levels=levels)
        model = Model.of(self.name, self.recipe, data.task, signal, pipeline)
        return Fit(model, self.recipe.controls(model, data) if controls else {}, data.journal)

    def test(self, fold: Fold, fit: Fit, sessions: Sessions) -> Tested:
        """The scores of `fold`, whose test portions are among the `sessions` of the fit."""
        tested = Tested()
        beside: dict[str, Shelf[Scored]] = defaultdict(Shelf)
        for portion in fold.test:
            model = fit.model
            own: Sequence[Scored]
            if self.adapter:
                model, streams = self._calibrated(sessions.corpus, portion, fit.model)
                tested.adapted[f"{portion.subject}-{portion.sitting}"] = model
                # A new model starts with nothing learned, so the one beside it does too.
                own, plain = played(model, streams), played(fit.model, streams)
                beside["unadapted"].extend(plain)
                tested.adaptations.append(
                    {
                        "subject": portion.subject,
                        "session": portion.sitting,
                        "found": list(model.notes[len(fit.model.notes) :]),
                        "metrics": _numbers(measure(own)),
                        "unadapted": _numbers(measure(plain)),
                    }
                )
            else:
                own = sessions.play(portion)
            tested.add(portion, own)
            if model.stream().learns:
                beside["frozen"].extend(played(model, (one.example for one in own), frozen=True))
        if not any(tested.places.values()):
            raise EmgpError(f"{fold.name} has no labelled samples to test on.")

        scored, scores = tested.streams, tested.scores
        tests = OnDemand(lambda place: scored[place].example, range(len(scored)))
        scores |= {name: measure(own) for name, own in {"metrics": scored, **beside}.items()}
        for name, control in fit.controls.items():
            scores[name] = measure(played(control, tests))
            scores[name] |= self.recipe.figures(control, tests)
        scores |= {**self.recipe.contrasts(scores), **baselines(scored)}
        scores |= self.recipe.figures(fit.model, tests)
        return tested

    def score(self, fold: Fold, fit: Fit, sessions: Sessions) -> FoldResult:
        """The same, with all that a run keeps beside: predictions, and scores by each factor."""
        record: dict[str, Any] = describe_split(fold)
        if not fold.test:
            undefined = {"metrics": dict.fromkeys(headlines(fit.model.task))}
            return FoldResult(record | {"by": {}}, undefined, fit.journal, fit.model, {}, {}, {})
        tested = self.test(fold, fit, sessions)
        if tested.adaptations:
            record["adaptations"] = tested.adaptations
        record["by"] = _by_factor(tested)
        table, start = prediction_table(tested.streams), excerpt(tested.streams[0])
        return FoldResult(
            record, tested.scores, fit.journal, fit.model, tested.adapted, table, start
        )

    def evaluate(self, corpus: Corpus, folds: Sequence[Fold]) -> list[FoldResult]:
        """Fits once for folds that differ only in what they test."""
        first, tests = folds[0], tuple(portion for fold in folds for portion in fold.test)
        fit = self.fit(corpus, Fold(first.name, first.train, first.validation, tests))
        with using_device(self.device):
            sessions = Sessions(fit.model, corpus, tests)
            return [self.score(fold, fit, sessions) for fold in folds]

    def _calibrated(
        self, corpus: Corpus, portion: Portion, model: Model
    ) -> tuple[Model, list[Example]]:
        """The model as adapted to one test session, and the streams on which to score it."""
        adapter = self.make_adapter()
        assert adapter is not None
        seen, scored = divided(corpus.clips(portion), portion, self.calibration, adapter)
        stream = splice(seen, corpus.signal, corpus.task)
        model = calibrate(adapter, model, stream.frames, stream.truth)
        return model, list(corpus.streams(portion, scored))


def _by_factor(tested: Tested) -> dict[str, dict[str, dict[str, float]]]:
    """The scores of each value, for each factor that has one value in each test portion."""
    constants = [portion.constants() for portion in tested.places]
    by: dict[str, dict[str, dict[str, float]]] = {}
    for factor in constants[0]:
        if not all(factor in own for own in constants):
            continue
        groups: dict[str, list[int]] = {}
        for own, places in zip(constants, tested.places.values(), strict=True):
            if places:
                groups.setdefault(own[factor], []).extend(places)
        by[factor] = {}
        for value, places in groups.items():
            group = OnDemand(tested.streams.__getitem__, places)
            scores = measure(group) if len(groups) > 1 else tested.scores["metrics"]
            by[factor][value] = _numbers(scores)
    return by


def _numbers(metrics: Mapping[str, Any]) -> dict[str, float]:
    return {name: value for name, value in metrics.items() if isinstance(value, int | float)}
