"""The native Transformer, GRU and LSTM, against torch."""

from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import emgp
from emgp import nn
from emgp.base.plugins import Entry, registry
from emgp.ops.program import instruction_sets
from emgp_plugins.cema.transformer import Buffers, CausalTransformer
from support import assert_same_in_onnx, noise, tiny_recording
from workloads import run_on

CELLS = {nn.Gru: torch.nn.GRU, nn.Lstm: torch.nn.LSTM}
cuts = st.lists(st.integers(0, 60), max_size=5).map(sorted)
gaps = st.lists(st.integers(0, 59), max_size=6)


def native(op, x, cuts):
    """The outputs, which no chunking changes, nor any instruction set that fuses."""
    found = {name: op.start(x.shape[1], name).push(x) for name in instruction_sets()}
    for name, whole in found.items():
        machine = op.start(x.shape[1], name)
        machine.push(x[::-1])
        machine.reset()
        np.testing.assert_array_equal(np.vstack([*map(machine.push, np.split(x, cuts))]), whole)
    best = found[instruction_sets()[0]]
    np.testing.assert_array_equal(found.get("avx2", best), best)
    np.testing.assert_allclose(found["baseline"], best, atol=1e-5)
    return best


@pytest.mark.native
@pytest.mark.parametrize("kind", CELLS)
@settings(max_examples=30)
@given(st.integers(1, 40), st.integers(1, 70), st.integers(1, 2), cuts, gaps)
def test_a_recurrence_is_torchs_on_the_valid_frames(kind, inputs, width, layers, cuts, gaps):
    torch.manual_seed(0)
    reference = CELLS[kind](inputs, width, layers)
    layer = kind(width, layers).bind(emgp.Spec.signal(250, inputs))
    layer.cells.load_state_dict(reference.state_dict())
    x = 3 * noise(60, inputs)
    x[gaps, -1] = np.resize([np.nan, np.inf], len(gaps))
    valid = np.isfinite(x).all(axis=1)
    expected = np.full((60, width), np.nan)
    expected[valid] = nn.array_of(reference(torch.from_numpy(x[valid]))[0])
    np.testing.assert_allclose(native(layer.lower(), x, cuts), expected, atol=1e-5)


@pytest.mark.native
@settings(max_examples=20)
@given(st.sampled_from([(16, 4), (16, 2), (6, 2), (10, 5), (34, 1)]), cuts, gaps)
def test_the_transformer_attends_to_the_valid_frames_of_its_buffer(shape, cuts, gaps):
    (width, heads), block = shape, 10
    torch.manual_seed(0)
    layer = CausalTransformer(heads=heads, hidden=9)
    buffers = Buffers(layer, 30, block).bind(emgp.Spec.signal(1000, width))
    x = noise(60, width)
    x[gaps, 0] = np.nan
    valid, expected = np.isfinite(x).all(axis=1), np.full(x.shape, np.nan)
    angles = np.arange(30)[:, None] / 10_000 ** (np.arange(0, width, 2) / width)
    positions = np.dstack([np.sin(angles), np.cos(angles)]).reshape(30, width)
    for stop in range(block, 61, block):
        start = max(stop - 30, 0)
        rows = start + np.flatnonzero(valid[start:stop])
        seen = torch.tensor(x[rows] + positions[rows - start]).float()
        later = torch.ones(len(rows), len(rows), dtype=torch.bool).triu(1)
        current = rows >= stop - block
        expected[rows[current]] = nn.array_of(layer.encoder(seen, mask=later))[current]
    np.testing.assert_allclose(native(buffers.lower(), x, cuts), expected, atol=1e-4)


@pytest.mark.native
def test_frames_past_a_transformers_span_are_invalid():
    layer = CausalTransformer().bind(emgp.Spec.signal(1000, 16))
    assert layer.lower() is None
    layer.span = 20
    for op in (layer.lower(), layer.lower().children[1]):
        assert np.isfinite(native(op, noise(30, 16), [18, 25])).all(axis=1).sum() == 20


@pytest.mark.parametrize("kind", CELLS)
def test_a_recurrence_runs_as_onnx(kind):
    spec, x = emgp.Spec.signal(250, 3), noise(40, 3)
    layer = kind(5, layers=2).bind(spec)
    x[7] = np.nan
    assert_same_in_onnx(layer, [x], block_ms=16, tolerance=1e-5)


def test_the_m55_gives_the_hosts_bits_through_a_gap(monkeypatch, tmp_path):
    def all_three():
        return nn.Sequential(CausalTransformer(), nn.Gru(13), nn.Lstm(7, layers=2))

    entry = Entry("temporal_modules", "all", "test", all_three)
    monkeypatch.setattr(registry(), "entries", [*registry().entries, entry])
    model = emgp.fit("cema", [tiny_recording()], options={"temporal": "all", "max_epochs": 1})
    samples = tiny_recording().samples[:4500].astype(np.float32)
    samples[2000:2300] = np.nan
    assert 0.5 < model.predict(samples).valid.mean() < 0.95
    run_on(model, samples, tmp_path)


def test_a_ct_that_was_stored_without_a_program_exports(tmp_path):
    model = emgp.load(Path(__file__).parents[1] / "stored" / "format-1" / "ct.safetensors")
    assert model.program is None
    assert model.export("c", tmp_path)["program_bytes"] > 4 * model.parameters


def test_a_users_own_gru_keeps_its_name(monkeypatch):
    own = Entry("temporal_modules", "gru", "stranger", nn.Identity)
    monkeypatch.setattr(registry(), "entries", [*registry().entries, own])
    assert isinstance(emgp.create("temporal_modules", "gru"), nn.Identity)
    assert isinstance(emgp.create("temporal_modules", "lstm"), nn.Lstm)
    assert not registry().clashes()
