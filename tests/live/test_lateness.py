"""How old samples are, for each way of stamping them, on a made-up clock."""

from types import SimpleNamespace

import numpy as np
import pytest

import emgp
from devices import decoder
from emgp import live
from emgp.live import device
from support import noise

RATE, PACKET, STALE = 1000, 10, 0.25
MADE = np.arange(1, 601) * PACKET / RATE
each_way = pytest.mark.parametrize("stamping", ["own clock", "at push", "serial"])


class Link(live.DeviceSource):
    """Packets that are `made` and that `come` at these times. A pull takes up to `most`."""

    def __init__(self, monkeypatch, stamping, made, come, most=100):
        self.now, self._next, self._most = 0.0, 0, most
        monkeypatch.setattr(device, "time", SimpleNamespace(monotonic=lambda: self.now))
        super().__init__("link", emgp.Recording(np.empty((0, 8), np.float32), RATE))
        self._stamping, self._come = stamping, come
        before = np.arange(PACKET)[::-1] / RATE
        self.made = (made[:, None] - before).ravel()
        pushed = (come[:, None] - before * (stamping == "at push")).ravel()
        self._stamps = self.made if stamping == "own clock" else pushed

    def pull(self, silence):
        self.now = max(self.now, min(self.now + 0.05, self._come[self._next]))
        first = self._next
        self._next = min(np.searchsorted(self._come, self.now, "right"), first + self._most)
        self.ended = self._next == len(self._come)
        stamps = self._stamps[first * PACKET : self._next * PACKET]
        losses = {} if self._stamping == "serial" else None
        return live.Packet(noise(len(stamps)), stamps, losses) if len(stamps) else None

    def close(self):
        pass

    def ages(self):
        """The true age of each sample as it is handed over, and whether it is called late."""
        times, late = [], []
        for arrival in self.arrivals():
            real = np.isfinite(arrival.samples[:, 0])
            times += [self.now] * real.sum()
            late += list((np.arange(len(real)) < arrival.count_late(STALE, RATE))[real])
        return np.array(times) - self.made, np.array(late)


def delivered(made, stall=(0, 0), speed=100, jitter=0.002):
    """When a link brings each packet, if it is shut in the span `stall` and has this top speed."""
    ready = np.where((made > stall[0]) & (made < stall[1]), stall[1], made)
    ready = ready + np.random.default_rng(0).uniform(0, jitter, len(made))
    queued = np.arange(len(made)) * PACKET / RATE / speed
    return np.maximum.accumulate(ready - queued) + queued


def assert_told_apart(ages, late):
    assert late[ages > STALE + 0.03].all()
    assert not late[ages < STALE - 0.03].any()
    assert 0 < late.mean() < 1


@each_way
@pytest.mark.parametrize("speed", [np.inf, 10, 1.2])
def test_a_backlog_is_late_however_fast_it_drains(monkeypatch, stamping, speed):
    link = Link(monkeypatch, stamping, MADE, delivered(MADE, (1, 1.8), speed))
    assert_told_apart(*link.ages())


@each_way
def test_a_backlog_is_late_after_a_loss_and_across_a_second_stall(monkeypatch, stamping):
    made = MADE[(MADE < 1) | (MADE > 1.5)]
    come = delivered(made, (1, 3))
    come[come > 3.005] = delivered(made, (1, 3.5))[come > 3.005]
    ages, late = Link(monkeypatch, stamping, made, come).ages()
    assert late[ages > STALE + 0.03].all()
    assert not late[-2000:].any()


def test_a_backlog_that_passed_for_a_loss_is_late_again_once_it_drains(monkeypatch):
    behind = np.interp(MADE, [1, 1.01, 2, 4], [0, 1, 1, 0])
    ages, late = Link(monkeypatch, "serial", MADE, MADE + behind).ages()
    assert not late[1900]
    assert_told_apart(ages[2200:], late[2200:])


@each_way
def test_what_waited_for_its_listener_is_late(monkeypatch, stamping):
    link = Link(monkeypatch, stamping, MADE, delivered(MADE))
    link.now = 3.0
    assert_told_apart(*link.ages())


@each_way
def test_a_loss_is_doubted_only_for_a_moment(monkeypatch, stamping):
    made = MADE[(MADE < 1) | (MADE > 3)]
    _, late = Link(monkeypatch, stamping, made, delivered(made)).ages()
    assert late.sum() <= (0 if stamping == "own clock" else 0.45 * RATE)


@each_way
@pytest.mark.parametrize("pace", [0.991, 1.009])
def test_jitter_a_crystal_that_is_off_and_a_late_start_are_never_late(monkeypatch, stamping, pace):
    made = np.arange(1, 4001) * PACKET / RATE
    come = 5 + delivered(pace * made, jitter=0.06)
    assert not Link(monkeypatch, stamping, made, come).ages()[1].any()


def test_a_fast_replay_is_never_late(monkeypatch):
    assert not Link(monkeypatch, "own clock", MADE, np.ceil(MADE) / 50).ages()[1].any()


def test_only_the_end_of_a_backlog_gives_decisions(monkeypatch):
    link = Link(monkeypatch, "serial", MADE[:200], delivered(MADE[:200], (1, 2), np.inf, 0))
    updates = []
    live.LiveSession(decoder(), link, [updates.append]).run()
    *_, stop, late, fresh, _ = updates
    assert (stop.status, late.status, fresh.status) == ("no signal", "late", "ok")
    assert late.times[-1] <= 2 - STALE <= fresh.times[0]


@pytest.mark.parametrize("speed", [np.inf, 2])
def test_a_backlog_is_recorded_under_the_cue_that_stood_meanwhile(monkeypatch, tmp_path, speed):
    link = Link(monkeypatch, "serial", MADE, delivered(MADE, (0.5, 2), speed))
    cues = live.plan_cues(["fist"], 1, 1, 1)
    steps = live.record(link.header, link.arrivals(), cues, tmp_path)
    shown = min(link.now for step in steps if step.cue.label == "fist")
    _, (_, start, stop) = emgp.read(tmp_path / "R_1.csv").trials()
    assert shown - STALE - 0.03 < start / RATE <= shown
    assert stop - start == RATE
