"""Losses, bursts and wrong rates, in simulated time stamps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp.live.clock import LossCounter, RateCheck, WrongRateError
from support import noise


def split(stamps, size, rate=1000, misstated=False):
    counter, check = LossCounter(rate, misstated=misstated), RateCheck("band", rate)
    samples, arrivals = noise(len(stamps)), []
    for start in range(0, len(stamps), size):
        part = slice(start, start + size)
        arrivals += counter.split(samples[part], stamps[part], stamps[part].max())
        check.add(stamps[part], counter.on_the_beat)
    return [*arrivals, *counter.flush(0)]


def forwarded(rate, packet, burst, seconds=8, stated=None, jitter=0.002, without=(0, 0)):
    """LSL's default stamps: a packet's last sample gets the time of the push, and the others are
    dated back from it. Packets made in the span `without` are lost."""
    made = np.arange(1, seconds * rate // packet + 1) * packet / rate
    made = made[(made <= without[0] + 1e-9) | (made > without[1] + 1e-9)]
    turns = np.ceil(made / burst - 1e-9).astype(int)
    pushed = turns * burst + np.random.default_rng(0).uniform(0, jitter, turns[-1] + 1)[turns]
    return 5000 + (pushed[:, None] - np.arange(packet)[::-1] / (stated or rate)).ravel()


def assert_whole(arrivals, stamps):
    assert not any(arrival.lost or arrival.gap for arrival in arrivals)
    np.testing.assert_array_equal(np.concatenate([a.samples for a in arrivals]), noise(len(stamps)))


@given(size=st.integers(1, 60), at=st.integers(1, 399), lost=st.integers(1, 400))
def test_lost_samples_are_counted_and_a_short_loss_is_filled(size, at, lost):
    arrivals = split(5000 + (np.arange(400) + lost * (np.arange(400) >= at)) / 1000, size)
    missing = np.flatnonzero(np.isnan(np.concatenate([a.samples[:, 0] for a in arrivals])))
    assert sum(arrival.lost for arrival in arrivals) == lost
    assert sum(arrival.gap for arrival in arrivals) == (lost > 100)
    assert missing.tolist() == ([] if lost > 100 else [*range(at, at + lost)])


@pytest.mark.parametrize("size", [1, 4, 20, 50])
def test_packets_stamped_as_they_arrive_lose_nothing(size):
    jitter = np.random.default_rng(size).uniform(0, 0.02, 4000 // size).repeat(size)
    assert not any(a.lost or a.gap for a in split(np.arange(4000) / 1000 + jitter, size))


@given(
    rate=st.sampled_from([200, 250, 1000]),
    packet=st.sampled_from([1, 2, 10, 16]),
    burst=st.integers(20, 600),
    jitter=st.sampled_from([0.0001, 0.002, 0.015]),
    size=st.integers(1, 200),
)
def test_bursts_are_jitter(rate, packet, burst, jitter, size):
    stamps = forwarded(rate, packet, burst / 1000, 4, jitter=jitter)
    assert_whole(split(stamps, size, rate), stamps)


@pytest.mark.parametrize("rate", [198, 202])
def test_a_clock_that_drifts_loses_nothing(rate):
    stamps = forwarded(rate, 10, 0.15, 60, stated=200)
    assert_whole(split(stamps, 10, 200), stamps)


@pytest.mark.parametrize(("stall", "speed"), [(0.2, np.inf), (3, np.inf), (0.8, 1.2)])
def test_a_backlog_that_is_forwarded_at_last_is_no_loss(stall, speed):
    pushed = forwarded(200, 10, 0.05)[9::10]
    pushed[40:] = np.maximum(pushed[40:], pushed[40] + stall + np.arange(120) * 0.05 / speed)
    stamps = (pushed[:, None] - np.arange(10)[::-1] / 200).ravel()
    assert_whole(split(stamps, 10, 200), stamps)


@pytest.mark.parametrize("burst", [0.05, 0.1, 0.15])
@pytest.mark.parametrize("seconds", [0.1, 0.3, 2])
def test_a_loss_among_bursts_is_seen_where_it_happened(burst, seconds):
    arrivals = split(forwarded(200, 10, burst, without=(3, 3 + seconds)), 10, 200)
    (index,) = [n for n, arrival in enumerate(arrivals) if arrival.lost]
    assert arrivals[index].lost == pytest.approx(200 * seconds, abs=2)
    assert sum(len(arrival.samples) for arrival in arrivals[:index]) == 600


def test_a_clock_that_is_reset_starts_afresh():
    arrivals = split(np.r_[5000 + np.arange(50) / 1000, np.arange(50) / 1000], 100)
    assert [(len(a.samples), a.lost, a.gap) for a in arrivals] == [(50, 0, False), (50, 0, True)]


@pytest.mark.parametrize("rate", [100, 180, 250, 400])
@pytest.mark.parametrize("burst", [None, 0.01, 0.15])
def test_another_rate_than_the_stated_one_is_refused(rate, burst):
    stamps = forwarded(rate, 10, burst, 30, 200) if burst else np.arange(4 * rate) / rate
    with pytest.raises(WrongRateError, match="not 200 Hz") as refusal:
        split(stamps, 10, 200)
    shown = float(str(refusal.value).split("--rate ")[1].split(";")[0])
    assert shown == pytest.approx(rate, rel=0.1 if burst else 0.001)
    assert_whole(split(stamps, 10, rate, misstated=True), stamps)


def test_frequent_losses_on_a_devices_clock_are_no_wrong_rate():
    kept = np.flatnonzero(np.arange(8000) % 100 < 90)
    assert sum(arrival.lost for arrival in split(kept / 1000, 10)) == 790


@pytest.mark.parametrize("rate", [200, 1000])
@pytest.mark.parametrize("burst", [0.1, 0.15])
@pytest.mark.parametrize("lost", [0, 0.6])
def test_a_file_of_bursts_has_only_its_real_gap(tmp_path, rate, burst, lost):
    stamps = forwarded(rate, 10, burst, 15, without=(3, 3 + lost))
    np.savez(tmp_path / "a.npz", emg=noise(len(stamps)), time=stamps)
    recording = emgp.read(tmp_path / "a.npz")
    assert recording.rate == pytest.approx(rate, rel=0.002)
    assert recording.gaps == ((3 * rate,) if lost else ())
    np.testing.assert_array_equal(recording.samples, noise(len(stamps)))
