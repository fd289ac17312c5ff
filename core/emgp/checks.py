"""The conformance checks that every stage must pass."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle

import numpy as np
import safetensors.numpy

from emgp.examples import Example, TrainingData
from emgp.montage import Montage
from emgp.recipe import seeded
from emgp.spec import Chunk, Spec
from emgp.stage import Stage
from emgp.task import Classes

CLASSES = Classes((0, 1, 2), ("rest", "open", "close"))
"""The task of the data that stages are fitted on here."""

_CHUNKS = (1, 7, 0, 64, 3, 301)


class ConformanceError(AssertionError):
    """A stage broke a promise; the message says which, and where."""


def check_stage(
    make: Callable[[], Stage],
    spec: Spec | None = None,
    *,
    data: TrainingData | None = None,
    fitted: Stage | None = None,
    tolerance: float = 1e-4,
) -> Stage:
    """Fits a stage from `make` on noise, or on `data`, checks it, and returns it.

    It must leave its input alone, give the same on a rerun, be causal, give the offline output in
    any chunks, come back unchanged from its saved weights, equal its native lowering, and recover
    from invalid input.
    `tolerance` is relative to the largest output. The default input is a ring of 8 at 1 kHz.
    A stage that is `fitted` already is checked as it is.
    """
    data = data or noise_data(spec or Spec.signal(1000, 8, Montage.ring(8)))
    example = next(iter(data.train))
    frames = example.frames.copy()
    stage = fitted or _fitted(make, example.spec, data)
    subject = _Subject(stage, frames, stage.run(given := example.frames.copy()), tolerance)
    if not np.array_equal(given, frames, equal_nan=True):
        raise ConformanceError("It overwrites its input, which belongs to the caller. Copy it.")
    subject.check_repeatable()
    subject.check_causal()
    subject.check_chunks(stage)
    subject.check_saving(make)
    if (native := stage.compiled()) is not stage:
        subject.expect(native.run(subject.frames), "run natively")
        subject.check_chunks(native)
    for variant in {stage, native}:
        subject.check_recovery(variant)
    return stage


def noise_data(spec: Spec, seconds: float = 3.0) -> TrainingData:
    """Noise whose strength in each channel depends on a class that changes every 250 ms."""
    rng = np.random.default_rng(0)
    strengths = rng.uniform(0.2, 2, (CLASSES.size, *spec.shape))
    length = max(spec.frames(1000 * seconds), 120)
    truth = (np.arange(length) // spec.frames(250) % CLASSES.size).astype(np.int16)
    noises = (strengths[truth] * rng.standard_normal((length, *spec.shape)) for _ in range(2))
    train, validation = (
        Example(x.astype(np.float32), spec, truth, float(spec.rate)) for x in noises
    )
    return TrainingData([train], [validation], CLASSES)


def _fitted(make: Callable[[], Stage], spec: Spec, data: TrainingData) -> Stage:
    stage = make()
    with seeded(0):
        initial = {name: array.copy() for name, array in stage.bind(spec).weights().items()}
        stage.fit(data)
    # Move untrained weights off their initial ones and zeros, which would hide a faulty lowering.
    rng, weights = np.random.default_rng(0), dict(stage.weights())
    for name, array in weights.items():
        if array.dtype.kind == "f" and name in initial and np.array_equal(array, initial[name]):
            weights[name] = np.asarray(array + rng.normal(0, 0.02, array.shape), array.dtype)
    stage.load_weights(weights)
    return stage


@dataclass(frozen=True)
class _Subject:
    stage: Stage
    frames: Chunk
    output: Chunk
    tolerance: float

    def check_repeatable(self) -> None:
        if (shape := self.output.shape[1:]) != self.stage.output.shape or not len(self.output):
            raise ConformanceError(
                f"It gave {len(self.output)} frames of {shape}, but declares {self.stage.output}."
            )
        self.expect(self.stage.run(self.frames), "run a second time")

    def check_causal(self) -> None:
        stamps, times = self._stamps(), self.stage.input.times(len(self.frames))
        middle = len(self.frames) // 2
        spread = np.linspace(1, len(self.frames) - 1, 12).astype(int).tolist()
        for cut in {*spread, *range(middle, min(middle + 8, len(times)))}:
            earlier = int(np.searchsorted(stamps, times[cut] - 1e-9))
            if (first := self._first_change(cut, earlier)) is not None:
                unaffected = partial(self._is_unaffected, first)
                latest = bisect_left(range(len(times)), True, cut, key=unaffected) - 1
                raise ConformanceError(
                    f"The output at {1000 * stamps[first]:g} ms depends on the input at "
                    f"{1000 * times[latest]:g} ms."
                )

    def _first_change(self, cut: int, outputs: int) -> int | None:
        """Of the first `outputs`, when the input is another from frame `cut` on."""
        changed = self.frames.copy()
        changed[cut:] = np.roll(changed, 17, axis=0)[cut:] * 3
        return self._first_difference(self.stage.run(changed)[:outputs], self.output[:outputs])

    def _is_unaffected(self, output: int, cut: int) -> bool:
        return self._first_change(cut, output + 1) is None

    def check_chunks(self, stage: Stage) -> None:
        state, parts, position = stage.start(), [], 0
        sizes = cycle(_CHUNKS)
        while position < len(self.frames):
            chunk = self.frames[position : position + next(sizes)].copy()
            part, state = stage.step(chunk, state)
            parts.append(part.copy())
            position += len(chunk)
            chunk[:] = 0  # the caller may reuse its buffer
        self.expect(np.concatenate(parts), f"run in chunks of {_CHUNKS} frames")

    def check_saving(self, make: Callable[[], Stage]) -> None:
        weights = {name: np.array(array, order="C") for name, array in self.stage.weights().items()}
        copy = make()
        with seeded(1):
            copy.bind(self.stage.input)
        copy.load_weights(safetensors.numpy.load(safetensors.numpy.save(weights)))
        self.expect(copy.run(self.frames), "saved and loaded")

    def check_recovery(self, stage: Stage) -> None:
        gapped, start = self.frames.copy(), len(self.frames) // 3
        gapped[start : start + stage.input.frames(100)] = np.nan
        if (np.isfinite(self.output[-1]) & ~np.isfinite(stage.run(gapped)[-1])).any():
            raise ConformanceError("The output stays invalid after 100 ms of invalid input.")

    def expect(self, output: Chunk, how: str) -> None:
        if output.shape != self.output.shape:
            raise ConformanceError(f"When {how}, it gives {output.shape}, not {self.output.shape}.")
        if (first := self._first_difference(output, self.output)) is not None:
            error = np.max(abs(output[first] - self.output[first]))
            time = 1000 * self._stamps()[first]
            raise ConformanceError(f"When {how}, the output at {time:g} ms differs by {error:.2g}.")

    def _stamps(self) -> np.ndarray:
        return self.stage.output.times(len(self.output))

    def _first_difference(self, a: Chunk, b: Chunk) -> int | None:
        allowed = self.tolerance * abs(np.nan_to_num(self.output)).max()
        rows = np.nonzero(~np.isclose(a, b, rtol=0, atol=allowed, equal_nan=True))[0]
        return int(rows[0]) if len(rows) else None
