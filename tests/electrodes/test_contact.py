from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp import Condition, Status, ops
from emgp_plugins.preprocessors.contact import Contact
from forearm import broken, fitted, hum, samples_of, takes, training_data
from support import assert_same_everywhere, assert_same_in_onnx, noise

pytestmark = pytest.mark.native

NAMES = {
    "flat": Condition.FLAT,
    "frozen": Condition.FLAT,
    "faint": Condition.FAINT,
    "lifted": Condition.LIFTED,
    "at a rail": Condition.RAILED,
    "between rails": Condition.RAILED,
    "noisy": Condition.NOISY,
}
RATES = st.sampled_from([200, 1000])


@cache
def contact(rate=1000):
    return fitted(Contact(mains=True), samples_of(takes(rate)[:3]), rate)


def take(rate=1000, **whose):
    return takes(rate, **whose)[3].samples


def statuses(stage, samples):
    machine = ops.status(stage.lower(), stage.output).start(samples.shape[1])
    return machine.push(np.float32(samples))[:, -1]


@given(
    RATES,
    st.sampled_from(list(NAMES)),
    st.sets(st.integers(0, 7), min_size=1, max_size=2),
    st.floats(0, 3),
)
def test_a_fault_is_named_left_out_and_taken_back(rate, fault, channels, onset):
    channels, start = sorted(channels), round(onset * rate)
    stop = start + 3 * rate
    samples = broken(take(rate), fault, channels, rate, slice(start, stop))
    machine = contact(rate).start()
    during = machine.push(samples[:stop])
    if fault != "between rails" or rate > 200:  # two samples a half wave are no rail
        assert set(machine.conditions[channels]) == {NAMES[fault]}
    assert np.isnan(during[start + rate :, channels]).all()

    after = machine.push(samples[stop:])
    assert np.isfinite(after[3 * rate // 2 :]).all()
    assert not machine.conditions.any()
    assert np.flatnonzero(machine.left_out).tolist() == channels


@given(
    RATES,
    st.sampled_from("1234"),
    st.sampled_from("12"),
    st.floats(0.4, 3),
    st.integers(0, 7),
    st.sampled_from([0, 0.2, 1]),
)
def test_no_healthy_electrode_is_accused(rate, subject, session, gain, turn, mains):
    """Another person, day, gain and angle, with or without hum on every channel."""
    samples = gain * np.roll(take(rate, subject=subject, session=session), turn, axis=1)
    samples += mains * samples.std() * hum(len(samples), rate, 60, 8)
    machine = contact(rate).start()
    assert np.isfinite(machine.push(samples)).all() or gain > 1.5  # which may be a wrong scale
    assert not machine.left_out.any()


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda x: 1000 * x, Status.SCALE),
        (lambda x: x / 1000, Status.SCALE),
        (lambda x: x.std() * noise(len(x)), Status.BAND_OFF),
        (lambda x: 0 * x, Status.BAND_OFF),
        (lambda x: np.sign(noise(len(x))) / 4, Status.BAND_OFF),
    ],
    ids=["microvolts for millivolts", "the reverse", "hiss", "flat", "the last bit"],
)
def test_a_signal_that_is_not_from_an_arm_is_withheld_with_its_reason(change, status):
    found = statuses(contact(), np.vstack([change(take()), take()]))
    end = len(take())
    assert set(found[500:end]) == {status}
    assert set(found[end + 3500 :]) == {Status.OK}


def rest_and_gestures(rate):
    recording = takes(rate)[3]
    rest = recording.samples[recording.labels == 0][rate // 3 : -rate // 10]
    return rest, recording.samples[recording.labels != 0]


@pytest.mark.parametrize("gain", [1 / 32, 1 / 10, 10, 32])
def test_a_wrong_gain_stays_known_where_the_signal_is_within_the_range_of_training(gain):
    rest, gestures = rest_and_gestures(1000)
    shown = np.vstack([gestures, rest] if gain > 1 else [rest, gestures])
    found = statuses(contact(), gain * np.vstack([shown, gestures, np.tile(rest, (30, 1))]))
    assert set(found[len(shown) :]) == {Status.SCALE}


@pytest.mark.parametrize("unit", [1 / 32, 1 / 5, 5, 32])
def test_a_wrong_unit_shows_in_the_converters_grain_whatever_the_arm_does(unit):
    for samples in rest_and_gestures(200):
        assert set(statuses(contact(200), unit * samples)[60:]) == {Status.SCALE}


def test_training_that_mixes_two_units_accepts_both():
    data = training_data(samples_of(takes(200)[:3]), 200)
    (example,) = data.train
    data.train.append(replace(example, frames=5 * example.frames))
    stage = Contact().bind(example.spec)
    stage.fit(data)
    for unit in (1, 5):
        assert set(statuses(stage, unit * rest_and_gestures(200)[1])) == {Status.OK}


def test_a_finer_converter_is_trusted_from_the_first_effort():
    rest, gestures = rest_and_gestures(200)
    samples = np.vstack([rest, gestures, rest])
    samples += np.random.default_rng(0).integers(-8, 8, samples.shape) / 16
    assert set(statuses(contact(200), samples)[len(rest) + 200 :]) == {Status.OK}


def test_a_very_strong_effort_and_a_quiet_day_are_no_wrong_gain():
    rest, gestures = rest_and_gestures(1000)
    assert set(statuses(contact(), np.vstack([rest, 4 * gestures]))) == {Status.OK}
    assert set(statuses(contact(), np.vstack([gestures, rest / 4]))) == {Status.OK}


def test_the_slope_of_a_smooth_envelope_is_not_taken_for_its_grain():
    waves = 1.02 + np.sin(np.arange(20_000)[:, None] / 500 + np.arange(4) / 9)
    envelopes = np.float32(8000 * waves).round()
    stage = fitted(Contact(envelopes=True), envelopes)
    for start in range(0, 3000, 100):
        assert set(statuses(stage, envelopes[start : start + 500])) == {Status.OK}
    assert set(statuses(stage, 10 * envelopes[2300:2500])[100:]) == {Status.SCALE}


def test_hiss_is_told_from_an_armbands_muscle_by_its_lack_of_crosstalk():
    found = statuses(contact(200), np.vstack([take(200), take(200).std() * noise(2000), take(200)]))
    start = len(take(200))
    assert set(found[start + 400 : start + 2000]) == {Status.BAND_OFF}
    assert set(found[:start]) == set(found[start + 2400 :]) == {Status.OK}


def test_weak_noise_in_place_of_a_channel_is_found_in_time():
    samples = samples_of(takes()).copy()
    samples[:, 4] = samples.std() / 2 * noise(len(samples), 1)[:, 0]
    machine = contact().start()
    machine.push(samples)
    assert machine.latest_faults.tolist() == [0, 0, 0, 0, Condition.NOISY, 0, 0, 0]


def test_a_knock_is_an_artefact_and_no_fault_of_an_electrode():
    samples = take().copy()
    samples[3000:3200] += 300 * samples.std() * noise(200)
    assert set(statuses(contact(), samples)) == {Status.OK, Status.ARTEFACT}
    machine = contact().start()
    machine.push(samples)
    assert not machine.left_out.any()


@pytest.mark.parametrize("fault", NAMES)
def test_a_fault_throughout_training_is_not_learned_from(fault):
    stage = fitted(Contact(mains=True), broken(samples_of(takes()[:3]), fault, [2]))
    assert [note[:13] for note in stage.notes()] == ["Channel 3 is "]
    output = stage.run(take())
    assert not output[:, 2].any()
    assert np.isfinite(output).all()
    np.testing.assert_allclose(stage.trained[:3], contact().trained[:3], rtol=0.3)


@pytest.mark.parametrize("fault", NAMES)
def test_a_passing_fault_in_training_is_found_again(fault):
    training = broken(samples_of(takes()[:3]), fault, [2], during=slice(9000, 13_000))
    assert not fitted(Contact(mains=True), training).gains[2]  # too often for a recipe that stops
    stage = fitted(Contact(mains=True, mended=True), training)
    assert "is left out there" in stage.notes()[0]
    assert np.isnan(stage.run(training)[10_000:13_000, 2]).all()
    assert np.isnan(stage.run(broken(take(), fault, [2]))[1000:, 2]).all()
    assert stage.run(take())[:, 2].all()


@pytest.mark.parametrize("fault", ["flat", "faint"])
def test_a_fault_in_most_of_training_is_not_taken_for_the_channels_gain(fault):
    training = broken(samples_of(takes()[:3]), fault, [2], during=slice(0, 19_000))
    stage = fitted(Contact(mended=True), training)
    assert stage.gains.tolist() == [1] * 8
    assert np.isnan(stage.run(training)[1000:19_000, 2]).all()
    assert np.isfinite(stage.run(take())).all()


def test_a_channel_with_another_amplifier_is_sound():
    gains = np.where(np.arange(8) == 5, 0.01, 1)
    stage = fitted(Contact(), samples_of(takes()[:3]) * gains)
    assert not stage.notes()
    assert np.isfinite(stage.run(np.float32(take() * gains))).all()


def test_a_converter_whose_rest_is_silent_has_no_fault():
    stage = fitted(Contact(), (samples_of(takes()[:3]) / 40).round())
    assert not stage.notes()
    assert np.isfinite(stage.run((take() / 40).round())).all()


def test_dropouts_in_training_do_not_become_its_quiet_level():
    training = samples_of(takes()[:3]).copy()
    training[5000:6500] = training[20_000:21_000] = 0
    stage = fitted(Contact(mains=True), training)
    np.testing.assert_allclose(stage.trained, contact().trained, rtol=0.3)
    assert stage.gains.all()


def test_training_on_flat_channels_alone_is_refused():
    with pytest.raises(emgp.EmgpError, match="Every channel is flat"):
        fitted(Contact(), np.ones((5000, 4)))


@pytest.mark.parametrize("channels", [1, 2, 3, 8, 24])
def test_the_same_bits_in_any_chunks(channels):
    def widened(samples):
        return np.hstack([np.roll(samples, 37 * n, axis=0) for n in range(3)])[:, :channels]

    stage = fitted(Contact(mains=True), widened(samples_of(takes()[:3])))
    samples = broken(widened(take()), "lifted", [0], during=slice(1000, 4000))
    samples = broken(samples, "flat", [channels - 1], during=slice(5000, 7000))
    samples[8011:8222] = np.nan
    assert np.isnan(stage.run(samples)[5200:7000, -1]).all()
    assert_same_everywhere(stage.lower(), samples)


@pytest.mark.parametrize("rate", [200, 1000])
def test_its_onnx_graph_finds_the_same_faults(rate):
    sound, (rest, gestures) = take(rate), rest_and_gestures(rate)
    during, hiss = slice(rate, 3 * rate), sound.std() * noise(2 * rate)
    weak = samples_of(takes(rate)[:2]).copy()
    weak[:, 4] = sound.std() / 2 * noise(len(weak), 1)[:, 0]
    weak[5 * rate + 7 : 5 * rate + 90, 1:3] = np.nan
    streams = [
        np.vstack([broken(sound, fault, [n, 7], rate, during) for n, fault in enumerate(NAMES)]),
        np.vstack([sound, 300 * hiss[: rate // 5], rest, hiss, sound, np.sign(hiss) / 4, sound]),
        np.vstack([sound / 1000, 10 * gestures, 10 * rest, 0 * hiss, sound]),
        5 * rest,
        weak,
    ]
    assert_same_in_onnx(contact(rate), streams, block_ms=330)
