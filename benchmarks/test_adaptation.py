import time
from functools import cache

import numpy as np
import pytest
from scipy import signal
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import emgp
from emgp.authoring.checks import CLASSES, noise_data
from emgp.data.signal import Signal
from emgp.features import WindowFeatures

RING = emgp.Spec.signal(1000, 8, emgp.Montage.ring(8))
BAND = {"low_hz": 20, "high_hz": 400}
SOS = signal.butter(4, [20, 400], "bandpass", fs=1000, output="sos")


@cache
def lda(step_ms, filtered):
    """With no band-pass it takes off offsets, which the peer does not."""
    options = {"step_ms": step_ms} | (BAND if filtered else {})
    recipe = emgp.create("recipes", "lda", options=options)
    return emgp.Model.of("lda", recipe, CLASSES, Signal(RING), recipe.fit(RING, noise_data(RING)))


def noise(length):
    return np.random.default_rng(0).standard_normal((length, 8), np.float32)


def hudgins(windows):
    """Of (..., time, channels)."""
    steps = np.diff(windows, axis=-2)
    features = (
        abs(windows).mean(axis=-2),
        abs(steps).sum(axis=-2),
        (windows[..., 1:, :] * windows[..., :-1, :] < 0).sum(axis=-2),
        (steps[..., 1:, :] * steps[..., :-1, :] < 0).sum(axis=-2),
        np.sqrt(np.square(windows).mean(axis=-2)),
    )
    return np.concatenate(features, axis=-1)


@cache
def classifier():
    windows = noise(60_000).reshape(-1, 200, 8)
    return LinearDiscriminantAnalysis().fit(hudgins(windows), np.arange(len(windows)) % 3)


@pytest.mark.parametrize(
    ("step_ms", "filtered"),
    [(100, True), (200, True), (100, False), (200, False)],
    ids=["100", "200", "100-unfiltered", "200-unfiltered"],
)
def test_lda_update(race, step_ms, filtered):
    """New samples in, the label of the last 200 ms out."""
    chunk, stream = noise(step_ms), lda(step_ms, filtered).stream()
    state, window = np.zeros((len(SOS), 2, 8)), np.zeros((200, 8))

    def peer():
        nonlocal state, window
        new = chunk
        if filtered:
            new, state = signal.sosfilt(SOS, chunk, axis=0, zi=state)
        window = np.concatenate([window[step_ms:], new])
        return classifier().predict(hudgins(window)[None])

    race(lambda: stream.push(chunk).labels, peer, 100, rounds=200)


@pytest.mark.parametrize("filtered", [True, False], ids=["filtered", "unfiltered"])
def test_lda_on_ten_minutes(race, filtered):
    samples = noise(600_000)

    def peer():
        passed = signal.sosfilt(SOS, samples, axis=0) if filtered else samples
        windows = np.lib.stride_tricks.sliding_window_view(passed, 200, axis=0)[::100]
        return classifier().predict(hudgins(windows.swapaxes(1, 2)))

    race(lambda: lda(100, filtered).predict(samples).labels, peer, 10, rounds=6)


def fastest(work, rounds=15):
    def once():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    return min(once() for _ in range(rounds))


@pytest.mark.parametrize("name", ["hudgins", "logs", "ls4", "tdpsd", "ar"])
def test_overlap_costs_little(goal, name):
    """Sixteen times the overlap adds only the work of writing more outputs."""
    samples = noise(20_000)
    dense, apart = (WindowFeatures(name, 800, step).bind(RING) for step in (50, 800))
    ratio = fastest(lambda: dense.run(samples)) / fastest(lambda: apart.run(samples))
    goal("the ratio of the times", ratio, at_most=2)


def test_adapting_takes_a_hundredth_of_the_calibration(benchmark, goal):
    data = "simulated:subjects=1:trial_ms=2350:shift=3"
    model = emgp.run("log-lda", dataset=data).model
    recording = emgp.create("datasets", data).load("1", "2")[0][:45_000]
    assert recording.duration == 15
    adapted = benchmark.pedantic(emgp.adapt, (model, recording), rounds=20, warmup_rounds=1)
    assert "Realigned" in adapted.notes[-1]
    goal("the time in seconds", benchmark.stats.stats.min, at_most=recording.duration / 100)
