"""Every registered stage and recipe keeps the promises, and the checks catch those that do not."""

import numpy as np
import pytest

import emgp
from emgp import nn, ops
from emgp.authoring.checks import check_stage, noise_data
from emgp.authoring.conformance import INPUTS, check_plugin, checked_stage
from emgp.base.plugins import registry
from emgp.stages.causality import ConformanceError
from support import assert_same_everywhere

LATENT = INPUTS["temporal_modules"]
ELSEWHERE = {"language-model"}  # its default is a download; tests/decoders checks a small one
BRIEF = dict.fromkeys(("vq", "pca", "fsq"), ":steps=10")
NETWORKS = [("decoders", name) for name in ("tcn", "spatial-tcn", "gru", "lstm", "transformer")]
STAGES = [(kind, name) for kind in INPUTS for name in sorted({*registry().names(kind)} - ELSEWHERE)]


@pytest.mark.native
@pytest.mark.parametrize(("kind", "name"), [*STAGES, ("recipes", "cema:memory=continuous")])
def test_registered_stage(kind, name):
    options = ":max_epochs=1" if (kind, name) in NETWORKS else BRIEF.get(name, "")
    stage, data = checked_stage(kind, name + options)
    if op := stage.lower():
        assert_same_everywhere(op, data.train[0].frames)


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in ("adapters", "metrics") for name in registry().names(kind)],
)
def test_registered_adapter_or_metric(kind, name):
    recipe = "montage:width=16:layers=1" if name.startswith("adabn") else "cema"
    assert len(check_plugin(name, kind=kind, recipe=recipe)) == 1


@pytest.mark.native
@pytest.mark.parametrize("shape", [(1,), (5,), (19,), (3, 6)])
@pytest.mark.parametrize(
    "make",
    [
        lambda: nn.Conv(11, 3, 2, dilation=2, relu=True),
        lambda: nn.Sequential(nn.Dense(70), nn.Norm(), nn.Apply("tanh"), nn.Softmax()),
        lambda: nn.Sequential(nn.Dense(4), nn.Residual(nn.Conv(4, 2), nn.Ema(-1), nn.Dense())),
        lambda: nn.Branches(nn.Apply("sigmoid"), nn.Ema(), join="multiply"),
        lambda: nn.Sequential(nn.Apply("square"), nn.Branches(nn.Apply("log"), nn.Apply("sqrt"))),
        lambda: emgp.Parallel(a=nn.Apply("abs"), b=emgp.Pipeline(c=nn.Apply("relu"), d=nn.Ema())),
        lambda: emgp.Buffered(nn.Sequential(nn.Conv(4, 30, 2), nn.Ema(), nn.Conv(3, 2)), 60, 20),
    ],
)
def test_primitives(make, shape):
    data = noise_data(emgp.Spec(LATENT.rate, shape))
    assert_same_everywhere(check_stage(make, data=data).lower(), data.train[0].frames)


class Faulty(emgp.Stage):
    def step(self, chunk, state):
        return chunk.copy(), state


class Peeks(Faulty):
    def step(self, chunk, state):
        return np.roll(chunk, -12, axis=0), state


class Overwrites(Faulty):
    def step(self, chunk, state):
        return np.abs(chunk, out=chunk), state


class OverwritesInFit(Faulty):
    def fit(self, data):
        next(iter(data.train)).frames[:] -= 1


class Forgets(Faulty):
    def step(self, chunk, state):
        return np.cumsum(chunk, axis=0), state


class Counts(Faulty):
    calls = 0

    def step(self, chunk, state):
        self.calls += 1
        return chunk * self.calls, state


class LosesItsFit(Faulty):
    gain = 1.0

    def fit(self, data):
        self.gain = 2.0

    def step(self, chunk, state):
        return chunk * self.gain, state


class LowersWrongly(Faulty):
    def lower(self):
        return ops.affine(np.full(8, 1.001), 0)


class NeverRecovers(Faulty):
    def step(self, chunk, state):
        sums = np.cumsum(chunk, axis=0) + (0 if state is None else state)
        return sums, sums[-1] if len(sums) else state


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Peeks, "output at 0 ms depends on the input at 12 ms"),
        (Overwrites, "overwrites its input"),
        (OverwritesInFit, "overwrites its input"),
        (Forgets, "in chunks"),
        (Counts, "second time"),
        (LosesItsFit, "saved and loaded"),
        (LowersWrongly, "natively"),
        (NeverRecovers, "stays invalid"),
    ],
)
def test_a_planted_fault_is_caught(fault, message):
    check_stage(Faulty)
    with pytest.raises(ConformanceError, match=message):
        check_stage(fault)
