"""Finding the electrodes that are faulty."""

import logging
from collections.abc import Iterable
from dataclasses import astuple, replace

import numpy as np
from numpy.typing import NDArray

from emgp import Condition, EmgpError, Example, NativeStage, Op, Spec, TrainingData, ops
from emgp_plugins.preprocessors import sound
from emgp_plugins.preprocessors.mains import Mains
from emgp_plugins.preprocessors.sound import Floats

log = logging.getLogger("emgp")

_BLOCK_MS, _FEWEST_SAMPLES = 50, 8
_ENOUGH_HZ = 1000  # of a faster signal, every nth sample tells as much
_SETTLING_BLOCKS = 10
_PROBED_BLOCKS = 256  # of each stream, whose samples are looked at
_MOST_BYTES, _FEWEST_STREAMS = 1 << 25, 32  # beyond both, a random sample of streams is measured
_MOSTLY = 0.75  # of the training data
_WORTH = 0.3  # a channel earns about this much accuracy, over the number of channels
_WORTH_A_NOTE = 0.01  # of the training data


def spare_channels(channels: int) -> int:
    """How many of so many channels a decoder can do without: 1 of 4, 3 of 8 or 10, 21 of 64."""
    return (channels + 1) // 3 if channels > 2 else 0


class Contact(NativeStage):
    """Leaves out a flat, faint, lifted, railed or noisy electrode, until it recovers.

    `(time, channels)` in and out, and such a channel is NaN. All are NaN while most are faulty, or
    while the gain is not that of training. docs/electrodes.md has the symptoms.

    Args:
        mains: Whether hum is cancelled as well, by `Mains`. That also shows which electrode has
            far more of it than the others.
        envelopes: Whether the channels are envelopes.
        mended: Whether the later stages can do without a channel. That decides when one that is
            faulty in training is replaced by zeros for good, so that nothing is learned from it.
    """

    fitted = ("trained", "gains", "means", "faults", "shares")

    def __init__(self, mains: bool = False, envelopes: bool = False, mended: bool = False) -> None:
        self.mains, self.envelopes, self.mended = mains, envelopes, mended

    def build(self, spec: Spec) -> Spec:
        self._every = max(int(spec.rate / _ENOUGH_HZ), 1)
        self._block = max(spec.frames(_BLOCK_MS) // self._every, _FEWEST_SAMPLES)
        self._cleaner = Mains().bind(spec).lower() if self.mains else ops.chain()
        self.trained = ops.floats(astuple(sound.Trained()))
        self.gains, self.means = np.ones(spec.width, np.float32), np.zeros(spec.width, np.float32)
        self.faults, self.shares = np.zeros(spec.width, np.uint8), np.zeros(spec.width, np.float32)
        return spec

    def fit(self, data: TrainingData) -> None:
        self.build(self.input)
        levels, bends, streams = self._measure(data.train)
        if len(levels) < _SETTLING_BLOCKS:
            return
        blocks = np.concatenate(streams)
        self.means = ops.floats(np.ma.masked_invalid(blocks[:, 0]).mean(axis=0).filled(0))
        flat = ~(np.fmax.reduce(blocks, axis=(0, 1)) > np.fmin.reduce(blocks, axis=(0, 1)))
        deaf = flat if self.envelopes else flat | sound.deaf(levels)
        if deaf.all():
            raise EmgpError("Every channel is flat in the training data. Check the recordings.")

        self.gains[deaf] = 0
        if self.envelopes:
            trained = sound.from_levels(levels[:, ~deaf])
        else:
            self.gains[~deaf] = sound.evening_gains(levels[:, ~deaf])
            kept, gains = ~deaf, self.gains[~deaf]
            evened = levels[:, kept] * gains, bends[:, kept] * gains
            trained = sound.from_raw(*evened, blocks[:, :, kept])
        self.trained = ops.floats(astuple(replace(trained, grain=sound.common_grain(streams))))

        self._find_faults(data.train)
        noisy = np.median(levels, axis=0) > 3 * trained.quiet
        kinds = np.select([flat, noisy], [Condition.FLAT, Condition.NOISY], Condition.FAINT)
        self.faults[deaf], self.shares[deaf] = kinds[deaf], 1
        self.gains[self._hopeless()] = 0
        if not self.gains.any():
            raise EmgpError("Every electrode is faulty in the training data. Check the recordings.")
        for channel in np.flatnonzero(self.gains == 0).tolist():
            log.warning(self._note(channel))

    def lower(self) -> Op:
        weights = self.trained, self.gains, self.means
        return ops.contact(
            self.input, self._every, self._block, *weights, self._cleaner, envelopes=self.envelopes
        )

    def notes(self) -> list[str]:
        return [self._note(int(index)) for index in np.flatnonzero(self.shares > _WORTH_A_NOTE)]

    def _hopeless(self) -> NDArray[np.bool_]:
        """The channels that cost more outputs than they are worth."""
        mostly = self.shares > _MOSTLY
        if self.mended:
            return mostly
        own = self.shares - np.median(self.shares)  # what ails them all is no reason to drop one
        return np.asarray(mostly | (own > _WORTH / len(own)))

    def _note(self, channel: int) -> str:
        fault, share = Condition(self.faults[channel]).name.lower(), self.shares[channel]
        outcome = "is left out there" if self.gains[channel] else "the model does not use it"
        return (
            f"Channel {channel + 1} is {fault} in {share:.0%} of the training data, and {outcome}."
        )

    def _measure(self, examples: Iterable[Example]) -> tuple[Floats, Floats, list[Floats]]:
        """Levels and bends `(blocks, channels)`, and some raw blocks of each stream."""
        width, block = self.input.width, self._block
        difference = ops.biquads([[1, -1, 0, 1, 0, 0]])
        smoothing = ops.ema(np.full(width, 1 - (1 - sound.NEW) ** (1 / block)))
        size = ops.chain(ops.apply("abs"), smoothing, ops.decimate(block))
        sizes = ops.parallel([size, ops.chain(difference, size)])
        steps = ops.chain() if self.envelopes else difference
        meter = ops.chain(self._cleaner, ops.decimate(self._every), steps, sizes).start(width)
        kept: list[tuple[Floats, Floats]] = []
        rng, share = np.random.default_rng(0), 1.0
        for example in examples:
            if rng.random() >= share:
                continue
            meter.reset()
            frames = example.frames[:: self._every]
            count = len(frames) // block
            whole = frames[: count * block].reshape(count, block, width)
            blocks = whole[:: count // _PROBED_BLOCKS + 1].copy()
            kept.append((meter.push(example.frames)[_SETTLING_BLOCKS:], blocks))
            held = sum(array.nbytes for pair in kept for array in pair)
            if held > _MOST_BYTES and len(kept) > _FEWEST_STREAMS:
                half = np.sort(rng.choice(len(kept), len(kept) // 2, replace=False))
                kept, share = [kept[index] for index in half], share / 2
        measured = np.concatenate([sizes for sizes, _ in kept])
        measured[:, ~np.isfinite(measured).any(axis=0)] = 0  # always missing is as good as flat
        measured = measured[np.isfinite(measured).all(axis=1)]
        return measured[:, :width], measured[:, width:], [blocks for _, blocks in kept]

    def _find_faults(self, examples: Iterable[Example]) -> None:
        """Runs over the training data, and keeps what was wrong with each channel and how long."""
        machine, left_out, samples = self.start(), np.zeros(self.input.width), 0
        for example in examples:
            machine.reset()
            machine.push(example.frames)
            self.faults = np.where(machine.left_out > 0, machine.latest_faults, self.faults)
            left_out += machine.left_out
            samples += len(example.frames)
        self.shares = ops.floats(left_out / samples)
