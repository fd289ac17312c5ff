"""A model on awkward input, and its file."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import emgp
from emgp import EmgpError
from emgp.data.signal import Signal
from support import imported_by, tiny_recording, tiny_run

RECIPES = ["cnn", "ct", "cema", "cema:memory=continuous"]


@pytest.fixture
def model():
    return tiny_run().model


@pytest.fixture
def samples():
    return tiny_recording().samples[:9000].copy()


@pytest.mark.parametrize("recipe", ["cnn", "cema", "cema:memory=continuous"])
@given(cuts=st.lists(st.integers(0, 4000), max_size=20))
def test_any_chunks_give_the_offline_bits(recipe, cuts):
    model, samples = tiny_run(recipe).model, tiny_recording().samples[:4000]
    whole, stream = model.predict(samples), model.stream()
    parts = [stream.push(chunk) for chunk in np.split(samples, sorted(cuts))]
    for field in ("times", "labels", "probabilities"):
        joined = np.concatenate([getattr(part, field) for part in parts])
        np.testing.assert_array_equal(joined, getattr(whole, field))


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_saved_model_predicts_the_same(recipe, samples, tmp_path):
    model = tiny_run(recipe).model
    model.save(tmp_path / "m.safetensors")
    loaded = emgp.load(tmp_path / "m.safetensors")
    np.testing.assert_array_equal(loaded.predict(samples).values, model.predict(samples).values)
    np.testing.assert_allclose(
        loaded.pipeline().run(samples), model.predict(samples).values, atol=1e-4
    )
    assert (loaded.task, loaded.signal, loaded.options) == (model.task, model.signal, model.options)
    with pytest.raises(EmgpError, match="exists"):
        model.save(tmp_path / "m.safetensors")


def test_a_native_model_runs_without_torch_scipy_or_plugins(model, tmp_path):
    model.save(tmp_path / "m.safetensors")
    code = "import emgp, numpy\nemgp.load(sys.argv[1]).predict(numpy.random.rand(999, 8)).labels"
    modules = imported_by(code, tmp_path / "m.safetensors")
    assert "emgp.models.model" in modules
    assert not {"torch", "scipy", "emgp_plugins"} & modules


def test_outputs_come_with_their_sample(model, samples):
    stream = model.stream()
    assert [len(stream.push(samples[i : i + 1])) for i in range(25)] == [1, *[0] * 11] * 2 + [1]
    assert len(stream.push([])) == len(stream.push(samples[:0]).labels) == 0
    np.testing.assert_allclose(model.predict(samples).times[:3], [0, 0.004, 0.008])


@pytest.mark.parametrize(
    ("change", "values"),
    [
        ({"rate": 2000}, ["2000", "3000"]),
        ({"unit": "counts"}, ["counts", "µV"]),
        ({"samples": np.ones((9000, 9))}, ["9 channels", "8"]),
        ({"samples": np.ones((30, 8))}, ["30 samples", "900"]),
        ({"samples": np.ones((0, 8))}, ["0 samples", "900"]),
    ],
)
def test_input_that_does_not_fit_is_refused_with_both_values(model, samples, change, values):
    with pytest.raises(EmgpError) as refused:
        model.predict(replace(emgp.Recording(samples, 3000), **change))
    assert all(value in str(refused.value) for value in values)


@pytest.mark.parametrize("recipe", ["cema", "cema:history=masked"])
def test_a_stream_refuses_a_chunk_and_goes_on(recipe, samples):
    model = tiny_run(recipe).model
    stream = model.stream()
    with pytest.raises(EmgpError, match="7 channels, but the model has 8"):
        stream.push(samples[:, :7])
    np.testing.assert_array_equal(
        stream.push(samples.tolist()).values, model.predict(samples).values
    )


def test_units_and_channel_order_are_converted(model, samples):
    named = replace(model, signal=replace(model.signal, channels=tuple("abcdefgh")))
    other = emgp.Recording(samples[:, ::-1] / 1000, 3000, "mV", tuple("hgfedcba"))
    np.testing.assert_allclose(
        named.predict(other).values, model.predict(samples).values, atol=1e-4
    )
    with pytest.raises(EmgpError, match="channels"):
        named.predict(replace(other, channels=tuple("hgfedcbx")))


def test_a_large_offset_changes_nothing(model, samples):
    counts = samples.round()
    np.testing.assert_array_equal(model.predict(counts + 1e6).values, model.predict(counts).values)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_short_gap_is_bridged_and_a_long_one_masked(recipe, samples, caplog):
    model = tiny_run(recipe).model
    clean = model.predict(samples)
    samples[500, 2] = np.nan
    samples[2000:2600] = np.inf
    prediction = model.predict(samples)
    assert prediction.valid[prediction.times < 0.66].all()
    assert set(prediction.labels[(prediction.times > 0.7) & (prediction.times < 0.86)]) == {None}
    np.testing.assert_allclose(prediction.values[-100:], clean.values[-100:], atol=1e-3)
    assert f"Bridged {1 + 8 * 75} missing samples" in caplog.text


@pytest.mark.parametrize("fault", [0, 32767, np.nan, np.resize([-500, 500, 500], 9000)])
def test_a_dead_or_saturated_channel_is_named(model, samples, fault):
    samples[:, 3] = fault
    with pytest.raises(EmgpError, match="Channel 4 is"):
        model.predict(samples)


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_restarted_stream_is_a_new_one_that_keeps_its_count_of_faults(recipe, samples):
    model = tiny_run(recipe).model
    stream = model.stream()
    samples[500, 2] = np.nan
    stream.push(samples[:1001] * 50)
    stream.restart()
    again, new = stream.push(samples), model.stream().push(samples)
    np.testing.assert_array_equal(again.values, new.values)
    np.testing.assert_array_equal(again.times, new.times)
    assert stream.bridged.tolist() == [0, 0, 2, 0, 0, 0, 0, 0]


def test_a_channel_that_dies_in_a_stream_gives_no_labels(model, samples):
    samples[3000:, 3] = 0
    stream = model.stream()
    prediction = stream.push(samples)
    assert not prediction.valid[prediction.times > 1.26].any()
    assert np.flatnonzero(stream.masked).tolist() == [3]


def rewrite(path, **changes):
    with safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["emgp"]) | {"format": 1} | changes
    tensors = load_file(path)
    del tensors["checksum"]
    save_file(tensors, path, {"emgp": json.dumps(description)})


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: path.write_bytes(pickle.dumps({"a": 1})), "not an emgp model"),
        (lambda path: save_file({"a": np.ones(2)}, path), "not an emgp model"),
        (lambda path: rewrite(path, task={"labels": [0] * 9, "names": ["a"] * 9}), "damaged"),
        (lambda path: rewrite(path, format=99), "format 99"),
        (lambda path: path.unlink(), "no model"),
    ],
)
def test_a_bad_file_is_refused(model, tmp_path, spoil, message):
    model.save(path := tmp_path / "m.safetensors")
    spoil(path)
    with pytest.raises(EmgpError, match=message):
        emgp.load(path)


def test_a_file_can_name_only_registered_plugins(samples, tmp_path):
    tiny_run("cema:history=masked").model.save(path := tmp_path / "m.safetensors")
    rewrite(path, recipe="os.system")
    with pytest.raises(EmgpError, match="Unknown recipe"):
        emgp.load(path).predict(samples)


@pytest.mark.parametrize(("gain", "odd"), [(1e-3, True), (0.3, False), (3, False), (1e3, True)])
def test_a_signal_on_another_scale_is_named(gain, odd, caplog, tmp_path):
    tiny_run().model.save(tmp_path / "model")
    emgp.load(tmp_path / "model").predict(gain * tiny_recording().samples)
    assert ("unit and gain" in caplog.text) == odd


def test_channels_counted_from_zero_stand_for_those_counted_from_one():
    def named(names):
        return emgp.Recording(np.eye(3), 100, channels=tuple(names))

    source = Signal.of(named("123"))
    np.testing.assert_array_equal(source.conform(named("012")), np.eye(3))
    np.testing.assert_array_equal(source.conform(named("abc")), np.eye(3))
    with pytest.raises(emgp.EmgpError, match="Name them alike"):
        source.conform(named("234"))


@pytest.mark.parametrize("ours", [("flexor", "extensor"), ("emg1", "emg2")])
@pytest.mark.parametrize("header", ["ECR,FCR", "ch2,ch1"])
def test_channels_with_other_names_are_taken_only_as_the_user_pairs_them(ours, header, tmp_path):
    signal, path = Signal.of(emgp.Recording(np.eye(2), 100, channels=ours)), tmp_path / "a.csv"
    path.write_text(f"{header}\n1,2\n3,4\n")
    with pytest.raises(EmgpError, match=f"--channels '{ours[0]}="):
        signal.conform(emgp.read(path, 100))
    paired = emgp.read(path, 100, channels=f"{ours[1]}={header[:3]}, {ours[0]} = 2")
    assert signal.conform(paired).tolist() == [[2, 1], [4, 3]]


def test_recordings_whose_targets_are_in_another_order_are_refused():
    x = np.random.default_rng(0).normal(size=(2, 2000, 2))
    takes = [
        emgp.Recording(x[n], 1000, targets=x[n], target_names=names)
        for n, names in enumerate([("grip", "wrist"), ("wrist", "grip")])
    ]
    with pytest.raises(EmgpError, match="Recording 2 has the targets wrist, grip"):
        emgp.fit("steady", takes)


def test_a_data_frames_columns_are_taken_by_name(model, samples):
    names = tuple("abcdefgh")
    named = replace(model, signal=replace(model.signal, channels=names))
    frame = pd.DataFrame(samples, columns=names)[list(names[::-1])]
    np.testing.assert_array_equal(named.predict(frame).values, model.predict(samples).values)


def test_a_recording_is_not_thinned_by_a_slice():
    with pytest.raises(EmgpError, match="no step"):
        tiny_recording()[::2]
