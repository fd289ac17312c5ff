"""The checks for each kind of plugin."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import partial
from inspect import isabstract
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.authoring.checks import CLASSES, check_stage, noise_data, require
from emgp.authoring.live_checks import check_sink, check_source, missing_options
from emgp.base.errors import unknown
from emgp.base.options import split_options
from emgp.base.plugins import create, registry, singular
from emgp.data.catalogue import open_dataset
from emgp.data.montage import Montage
from emgp.data.signal import Signal
from emgp.data.spec import Spec
from emgp.data.targets import Targets
from emgp.data.task import Task
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.scored import Scored, applies
from emgp.features.combined import window_features
from emgp.models.adapter import calibrate
from emgp.models.model import Model, load
from emgp.models.prediction import Prediction
from emgp.models.recipe import Recipe
from emgp.reading import DatasetFiles, Reader, find_reader, read, read_blocks
from emgp.stages.causality import ConformanceError
from emgp.stages.pipeline import Pipeline
from emgp.stages.stage import Stage
from emgp.stages.training_data import TrainingData

RING = Spec.signal(2000, 8, Montage.ring(8))
INPUTS = {
    "preprocessors": RING,
    "features": RING,
    "temporal_modules": Spec.signal(250, 16),
    "tokenizers": RING,
    "decoders": replace(RING, rate=RING.rate / 40, shape=(8, 6)),
    "smoothers": Spec.signal(250, CLASSES.size),
    "recipes": RING,
}
"""What the plugins that make stages are checked on."""


def check_plugin(
    choice: str,
    *,
    kind: str | None = None,
    data: str | PathLike[str] | None = None,
    recipe: str = "cema",
) -> list[str]:
    """Checks what `choice` names, or all that the package of that name provides.

    Returns a line for each plugin that passed, and raises `ConformanceError` for one that did not.
    `kind` picks among plugins of one name. `data` is a dataset's folder or a file for a reader, and
    an adapter is tried on a model of `recipe`.

    >>> check_plugin("notch")
    ['The preprocessor notch is causal, ...; it runs natively, and exports.']
    """
    name, _ = split_options(choice)
    package, found = name.replace("-", "_"), registry()
    entries = [entry for entry in found.entries if kind in (None, entry.kind)]
    named = [(entry.kind, choice) for entry in entries if entry.name == name]
    chosen = named or [(entry.kind, entry.name) for entry in entries if entry.provider == package]
    for provider in (package, f"emgp_{package}"):
        if provider in found.broken:
            raise ConformanceError(f"{provider} does not load: {found.broken[provider]}")
    if not chosen:
        raise unknown("plugin", name, {entry.name for entry in entries})
    return [_Check(*each, data, recipe, bool(named)).run() for each in chosen]


def checked_stage(kind: str, choice: str) -> tuple[Stage, TrainingData]:
    """A plugin's stage that has passed `check_stage`, and the data that it passed on."""
    # A recipe would give up a channel that is as loud at rest as in every gesture.
    data = noise_data(INPUTS[kind], rest_gain=0.2 if kind == "recipes" else 1)
    if kind == "recipes":
        recipe = _brief(choice)
        fitted = recipe.fit(RING, data)
        return check_stage(lambda: recipe.pipeline(CLASSES), data=data, fitted=fitted), data
    if kind == "features":
        return check_stage(lambda: window_features(choice, 200, 50), data=data), data
    task = [CLASSES] if kind == "decoders" else []
    return check_stage(lambda: create(kind, choice, *task), data=data), data


def _brief(choice: str) -> Recipe:
    """The recipe, with one epoch if it has epochs."""
    has_epochs = "max_epochs" in {field.name for field in fields(create("recipes", choice))}
    recipe: Recipe = create("recipes", choice, options={"max_epochs": 1} if has_epochs else {})
    return recipe


@dataclass(frozen=True)
class _Check:
    kind: str
    choice: str
    data: str | PathLike[str] | None
    recipe: str
    is_named: bool

    def run(self) -> str:
        checks: dict[str, Callable[[], str]] = {
            **dict.fromkeys(INPUTS, self.stage),
            "datasets": self.dataset,
            "tasks": self.task,
            "readers": self.reader,
            "adapters": self.adapter,
            "metrics": self.metric,
            "sources": self.live,
            "sinks": self.live,
        }
        title = f"The {singular(self.kind)} {self.choice}"
        try:
            return f"{title} {checks.get(self.kind, self.loads)()}."
        except ConformanceError as error:
            raise ConformanceError(f"{title} fails. {error}") from error

    def loads(self) -> str:
        create(self.kind, self.choice)
        return "loads; its kind has no further checks"

    def task(self) -> str:
        kind: Any = registry().find("tasks", self.choice).factory()
        require(
            is_dataclass(kind) and Task in getattr(kind, "__mro__", ()),
            "It is not a dataclass of emgp.Task.",
        )
        require(not isabstract(kind), "It lacks one of holds, survey, found and truth.")
        require(
            getattr(kind, "kind", None) == self.choice,
            f"Its `kind` must be '{self.choice}', or its models do not load.",
        )
        return "is whole, and registered under the name that it is stored with"

    def stage(self) -> str:
        stage, _ = checked_stage(self.kind, self.choice)
        where = "natively, and exports" if stage.lower() else "in Python, and does not export to C"
        return f"is causal, repeatable and saved whole in any chunks; it runs {where}"

    def dataset(self) -> str:
        corpus, again = (Corpus(open_dataset(self.choice, self.data)) for _ in range(2))
        listed = corpus.dataset.sessions()
        require(len(set(listed)) == len(listed), "It lists a session twice.")
        require(
            all(isinstance(n, str) for s in listed for n in s), "A session's names are not text."
        )
        require(corpus.digest == again.digest, "It gives other recordings when it is read again.")
        return f"has {len(listed)} sessions that agree in rate and channels, and reads alike twice"

    def reader(self) -> str:
        reader = create("readers", self.choice)
        if isinstance(reader, DatasetFiles):
            return "names the files of datasets, which are checked as such"
        require(isinstance(reader, Reader), f"It gives a {type(reader).__name__}, not a Reader.")
        patterns = reader.patterns
        require(
            patterns and not isinstance(patterns, str) and all(p == p.lower() for p in patterns),
            "Its patterns must be a tuple of texts in lower case, such as ('*.bin',).",
        )
        if self.data is None:
            return "has sound patterns; give it a file with --data to check its reading"
        path = Path(self.data)
        chosen = find_reader(path)[0]
        require(chosen == split_options(self.choice)[0], f"The reader {chosen} gets {path.name}.")

        def read_samples(**options: Any) -> NDArray[Any]:
            return read(path, default_rate=1000, **options).samples

        whole = read_samples()
        blocks = [block.samples for block in read_blocks(path, default_rate=1000)]
        same = partial(np.array_equal, equal_nan=True)
        require(same(read_samples(), whole), "It gives other samples when it reads again.")
        require(same(np.concatenate(blocks), whole), "It gives other samples in blocks.")
        require(
            read_samples(channels="1").shape[1] == 1,
            "It ignores the channels that are asked for. Choose them with request.pick.",
        )
        return f"reads {whole.shape[1]} channels alike twice and in blocks, and picks channels"

    def adapter(self) -> str:
        data, recipe = noise_data(RING, seconds=6), _brief(self.recipe)
        name, example = split_options(self.recipe)[0], next(iter(data.validation))
        model = Model.of(name, recipe, CLASSES, Signal(RING), recipe.fit(RING, data))
        before = {key: array.copy() for key, array in model.weights.items()}
        samples = np.roll(example.frames, 1, axis=1)
        first, second = (
            calibrate(create("adapters", self.choice), model, samples.copy(), example.truth)
            for _ in range(2)
        )
        require(isinstance(first, Model), f"It returns a {type(first).__name__}, not a Model.")
        unchanged = all(np.array_equal(before[key], model.weights[key]) for key in before)
        require(unchanged, "It changes the model that it is given.")
        with TemporaryDirectory() as folder:
            path = Path(folder, "model.safetensors")
            second.save(path)
            outputs = [adapted.stream().push(samples).values for adapted in (first, load(path))]
        require(np.isfinite(outputs[0][-1]).all(), "The adapted model gives invalid outputs.")
        require(
            np.allclose(outputs[0], outputs[1], equal_nan=True),
            "It gives another model the second time.",
        )
        pipeline: Pipeline = first.pipeline()
        check_stage(lambda: recipe.pipeline(CLASSES), data=data, fitted=pipeline)
        return f"leaves a {name} model as it was, and repeatably gives a causal one that saves"

    def live(self) -> str:
        missing = missing_options(self.kind, self.choice)
        if missing:
            return f"loads; give it {' and '.join(missing)}, as NAME:KEY=VALUE, to check it at work"
        if not self.is_named:  # it may move a device, or open a port
            return "loads; name it, and not its package, to check it at work"
        if self.kind == "sources":
            return check_source(self.choice)
        data, recipe = noise_data(RING, rest_gain=0.2), create("recipes", "lda")
        model = Model.of("lda", recipe, CLASSES, Signal(RING), recipe.fit(RING, data))
        return check_sink(self.choice, model, next(iter(data.validation)).frames)

    def metric(self) -> str:
        (example,) = noise_data(RING).train
        rng, spec = np.random.default_rng(0), RING.every(40, first=200)
        values = rng.dirichlet(np.ones(CLASSES.size), 145).astype(np.float32)
        values[50:60] = np.nan
        truth = rng.standard_normal((len(example.truth), 3), np.float32)
        targets = Targets(("a", "b", "c"), mean=(0, 0, 0))
        names: list[str] = []
        for task, stream in ((CLASSES, example), (targets, replace(example, truth=truth))):
            if not applies(create("metrics", self.choice), task):
                continue
            scored = Scored(stream, Prediction(values, task, spec))
            for array in (scored.truth, scored.predicted, scored.known, values):
                array.flags.writeable = False
            try:
                scores = [dict(create("metrics", self.choice)([scored])) for _ in range(2)]
                first, second = (json.dumps(each, allow_nan=False) for each in scores)
            except Exception as error:
                raise ConformanceError(
                    f"On {type(task).__name__} it must leave its input alone, and give plain "
                    f"finite numbers, None, or nothing: {error!r}"
                ) from error
            require(first == second, "It gives other scores the second time.")
            names += scores[0]
        if not names:
            return "loads, and gives no scores of classes or targets to check"
        return f"gives the same {len(names)} scores twice, and copes with each task that it takes"
