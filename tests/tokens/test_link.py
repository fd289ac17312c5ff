"""The wire format: lossless, as documented, and never wrong after loss or damage."""

import zlib
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emgp import EmgpError, Example, Pipeline, Spec, TrainingData
from emgp.authoring.checks import CLASSES, check_stage
from emgp.tokens import Codebook, Link, Receiver, Sender, Tokenizer, container
from references import wire

pytestmark = pytest.mark.native

RATE = 50


def wander(updates, channels, codes, seed=0, invalid=0.0):
    """Tokens that mostly repeat or move a little, and sometimes jump."""
    rng = np.random.default_rng(seed)
    steps = rng.choice(
        [0, 1, -1, 3, codes // 2], (updates, channels), p=[0.5, 0.2, 0.2, 0.07, 0.03]
    )
    tokens = (steps.cumsum(axis=0) % codes).astype(np.float32)
    return np.where(rng.random(tokens.shape) < invalid, np.nan, tokens)


@cache
def link(channels=20, codes=1024, spacing=1):
    tokenizer = Tokenizer(Pipeline(), Codebook(codes)).bind(
        Spec.signal(RATE, 1).shaped(channels, 1)
    )
    tokenizer.quantizer.codebook[:, 0] = spacing * np.arange(codes)
    fitted = Link(tokenizer).bind(tokenizer.output)
    example = Example(wander(500, channels, codes, 99), fitted.input, np.zeros(500), RATE)
    fitted.fit(TrainingData([example], [], CLASSES))
    return fitted


def sent(tokens, coding="entropy"):
    sender = Sender(link(), coding)
    return Receiver(link(), sender.setup), sender.push(tokens)


def assert_right_or_invalid(received, tokens, last_losses):
    """No token is wrong, and only the second that follows a loss has invalid ones."""
    lost = np.isnan(received).all(axis=1)
    np.testing.assert_array_equal(received[~lost], tokens[: len(lost)][~lost])
    for update in np.flatnonzero(lost):
        assert any(0 <= update - loss < RATE for loss in last_losses)


@given(
    st.sampled_from([1, 7, 64]),
    st.sampled_from([2, 64, 100, 1000, 1024]),
    st.sampled_from(["entropy", "plain"]),
    st.sampled_from([0, 0.05, 1]),
    st.integers(0, 99),
)
def test_round_trip(channels, codes, coding, invalid, seed):
    ours, tokens = link(channels, codes), wander(110, channels, codes, seed, invalid)
    sender = Sender(ours, coding)
    packets = sender.push(tokens[:33]) + sender.push(tokens[33:])
    receiver = Receiver(ours, sender.setup)
    np.testing.assert_array_equal(np.vstack([receiver.push([p]) for p in packets]), tokens)
    documented = wire.decode(sender.setup, packets, ours.neighbours, ours.lengths)
    np.testing.assert_array_equal(documented, np.nan_to_num(tokens, nan=-1))


def test_sizes():
    tokens = wander(500, 20, 1024)
    assert {len(packet) for packet in sent(tokens, "plain")[1]} == {10 + 20 * 10 // 8}
    entropy = 1.88 + 0.03 * 10  # of the steps, and a token in full after each jump
    bits = 8 * (np.mean([len(packet) for packet in sent(tokens)[1]]) - 10) / 20
    assert entropy < bits < entropy + 0.6


@given(st.sets(st.integers(0, 199), max_size=6))
def test_lost_packets(losses):
    tokens = wander(201, 20, 1024)
    receiver, packets = sent(tokens)
    received = receiver.push([p for update, p in enumerate(packets) if update not in losses])
    assert len(received) == len(tokens)
    assert np.isnan(received[list(losses)]).all()
    assert_right_or_invalid(received, tokens, losses)


def test_every_flipped_bit_and_every_cut_is_detected():
    receiver, (first, second) = sent(wander(2, 20, 1024))
    receiver.push([first])
    number, length = int.from_bytes(second), len(second)
    flipped = [(number ^ 1 << bit).to_bytes(length) for bit in range(8 * length)]
    assert not len(receiver.push([*flipped, *(second[:n] for n in range(length)), second * 99]))
    assert np.isfinite(receiver.push([second])).all()


def test_late_and_repeated_packets_change_nothing():
    tokens = wander(60, 20, 1024)
    receiver, packets = sent(tokens)
    np.testing.assert_array_equal(receiver.push(packets[:9] + packets[:60]), tokens)


@pytest.mark.parametrize("lost", [0, 3])
def test_a_wearable_that_starts_again_is_heard(lost):
    before, after = wander(120, 20, 1024), wander(80, 20, 1024, seed=1)
    receiver, packets = sent(before)
    setup = Sender(link()).setup
    np.testing.assert_array_equal(receiver.push([*packets[:70], setup, *packets[70:]]), before)
    received = receiver.push([setup, *sent(after)[1][lost:]])
    first_key = RATE if lost else 0
    assert np.isnan(received[: 1 + first_key]).all()
    np.testing.assert_array_equal(received[1 + first_key :], after[first_key:])


def test_a_restart_that_the_receiver_missed():
    tokens = wander(80, 20, 1024, 1)
    receiver, before = sent(wander(10, 20, 1024))
    receiver.push(before)
    received = receiver.push(sent(tokens)[1][10:])
    assert np.isnan(received[:40]).all()
    np.testing.assert_array_equal(received[40:], tokens[50:])


@given(st.binary(max_size=60), st.booleans())
def test_nonsense_with_a_right_checksum_gives_no_token_out_of_range(payload, key):
    ours = link(20, 1000)
    sender = Sender(ours)
    receiver, (first,) = Receiver(ours, sender.setup), sender.push(wander(1, 20, 1000))
    body = (key << 31 | 1).to_bytes(4) + first[-2:] + payload
    forged = body + zlib.crc32(body, zlib.crc32(sender.setup[:-4])).to_bytes(4)
    assert not (receiver.push([first, forged]) >= 1000).any()


def test_the_wrong_codebook_is_refused():
    other = Sender(link(spacing=2))
    with pytest.raises(EmgpError, match="come from the codebook"):
        Receiver(link(), other.setup)
    assert not len(Receiver(link(), Sender(link()).setup).push(other.push(wander(3, 20, 1024))))


def test_bad_set_up_messages():
    setup = Sender(link()).setup
    later = setup[:5] + b"\2" + setup[6:-4]
    for message, cause in [
        (setup[:-1], "not emgp tokens"),
        (setup[:9] + b"\7" + setup[10:], "damaged"),
        (later + zlib.crc32(later).to_bytes(4), "format 2"),
    ]:
        with pytest.raises(EmgpError, match=cause):
            Receiver(link(), message)


@pytest.mark.parametrize("token", [1024, 0.5, -2])
def test_what_is_no_token_is_not_sent(token):
    with pytest.raises(EmgpError, match="from 0 to 1023"):
        Sender(link()).push(np.full((1, 20), token))


@given(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=40))
def test_a_damaged_file(tmp_path_factory, place, removed, inserted):
    path, tokens, sender = (
        tmp_path_factory.mktemp("file") / "t",
        wander(150, 20, 1024),
        Sender(link()),
    )
    packets = sender.push(tokens)
    container.write(path, sender.setup, packets, force=False)
    data = path.read_bytes()
    at = 36 + int(place * (len(data) - 36 - 12 - removed))
    path.write_bytes(data[:at] + inserted + data[at + removed :])
    ends = 36 + np.cumsum([4 + len(packet) for packet in packets])
    first, last = np.searchsorted(ends, [at, at + removed], "right")
    received = container.read(path, link())
    assert len(received) == len(tokens)
    assert_right_or_invalid(received, tokens, range(first, last + 1))


def test_the_link_conforms():
    example = Example(wander(150, 20, 1024), link().input, np.zeros(150), RATE)
    check_stage(lambda: Link(link().tokenizer), data=TrainingData([example], [], CLASSES))
