"""The functions of emgp.h, against the host's stream."""

import ctypes
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import emgp
from emgp.export.chips import HOST
from emgp.tokens import Halves, Sender
from exported import Device, needs, small
from forearm import samples_of, takes
from support import TINY, tiny_recording

pytestmark = needs(HOST)

SAMPLES = samples_of(takes(session="2")[:2])


def program_of(model, folder, target="c", **options):
    model.export(target, folder, **options)
    return (folder / "program.bin").read_bytes()


def turned(recordings):
    return [replace(each, samples=np.roll(each.samples, 2, axis=1)) for each in recordings]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steady")
    return Device(small("steady"), folder), (folder / "program.bin").read_bytes()


@pytest.fixture
def device(built):
    assert built[0].c.emgp_init() is None
    return built[0]


@pytest.mark.parametrize(("kind", "largest"), [(np.int16, 2**15 - 1), (np.int32, 2**23)])
def test_counts_with_a_scale_give_what_their_values_do(device, kind, largest):
    scale = np.float32(abs(SAMPLES).max() / largest)
    counts = (SAMPLES / scale).astype(kind)
    expected = small("steady").stream().push(counts.astype(np.float32) * scale)
    assert expected.valid.any()
    assert_array_equal(device.push(counts, scale), expected.rows)


def test_it_resumes_from_what_the_host_learned(device):
    stream, frozen = small("steady").stream(), small("steady").stream(frozen=True)
    stream.push(samples_of(takes()))
    learned = stream.learned()
    assert device.c.emgp_restore(learned, len(learned) - 4)
    assert device.c.emgp_restore(learned, len(learned)) is None
    stream.restart()
    assert_array_equal(device.push(SAMPLES), stream.push(SAMPLES).rows)
    assert device.learned() == stream.learned() != frozen.learned()

    device.c.emgp_forget()
    device.c.emgp_freeze(1)
    assert_array_equal(device.push(SAMPLES), frozen.push(SAMPLES).rows)
    assert device.learned() == frozen.learned()


def test_what_it_learned_outlasts_a_restart_in_flash(device):
    flash = bytearray(b"\xff" * device.sizes["learned_bytes"])
    assert b"damaged" in device.c.emgp_restore(bytes(flash), len(flash))
    pieces = []

    @ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
    def write(address, count, context):
        pieces.append((address % 4, count % 4, context, ctypes.string_at(address, count)))

    device.push(samples_of(takes()))
    device.c.emgp_save_pieces(write, ctypes.c_void_p(7))
    assert {piece[:3] for piece in pieces} == {(0, 0, 7)}
    flash = b"".join(piece[3] for piece in pieces)
    device.c.emgp_reset()
    expected = device.push(SAMPLES)

    device.c.emgp_init()
    assert device.learned() != flash
    assert device.c.emgp_restore(flash, len(flash)) is None
    assert_array_equal(device.push(SAMPLES), expected)


@pytest.mark.parametrize(
    ("recipe", "adapter"),
    [
        ("steady", "shift-align"),
        ("steady:strength=true", "shift-align-cued"),
        ("steady", "few-shot"),
        ("steady", "tent"),
        ("log-lda", "shift-align"),
        ("cema:max_epochs=1", "shift-align-cued"),
        ("cema:max_epochs=1", "feature-align"),
    ],
)
def test_firmware_takes_its_model_once_adapted(recipe, adapter, tmp_path):
    model, later = small(recipe), turned(takes(session="2"))
    device = Device(model, tmp_path / "firmware")
    adapted = emgp.adapt(model, later, adapter)
    expected = adapted.predict(later[1]).rows
    assert not np.array_equal(expected, model.predict(later[1]).rows, equal_nan=True)
    slot = program_of(adapted, tmp_path / "update") + b"\xff" * 100
    assert device.load(slot) is None
    assert_array_equal(device.push(later[1].samples), expected)


def test_so_does_firmware_for_a_model_of_the_first_release(tmp_path):
    model = emgp.load(Path(__file__).parents[1] / "stored" / "format-1" / "lda.safetensors")
    later = turned(emgp.create("datasets", TINY).load("1", "1")[:7])
    device, adapted = (
        Device(model, tmp_path / "firmware"),
        emgp.adapt(model, later, "feature-align"),
    )
    assert_array_equal(device.push(later[1].samples)[:, :-1], model.predict(later[1]).values)
    assert device.load(program_of(adapted, tmp_path / "update")) is None
    assert_array_equal(device.push(later[1].samples), adapted.predict(later[1]).rows)


def test_an_unfitting_program_is_refused_while_the_old_one_goes_on(device, built, tmp_path):
    model, own = small("steady"), built[1]
    fewer = [
        replace(each, samples=each.samples[:, :6], montage=emgp.Montage.ring(6)) for each in takes()
    ]
    renamed = replace(model, task=emgp.Classes(model.labels[::-1], model.task.names))
    in_volts = replace(model, signal=replace(model.signal, unit="V"))
    named = replace(model, signal=replace(model.signal, channels=tuple("hgfedcba")))
    other_version = own[:8] + bytes(4) + own[12:-4]
    files = {
        "other channels": program_of(emgp.fit("lda", fewer), tmp_path / "a"),
        "another order": program_of(named, tmp_path / "f"),
        "another size": program_of(small("steady:follow=false"), tmp_path / "g"),
        "rate or unit": program_of(in_volts, tmp_path / "b"),
        "other outputs": program_of(renamed, tmp_path / "c"),
        "another step": program_of(model, tmp_path / "d", step_ms=10),
        "this firmware lacks": program_of(small("steady:reject=0.9"), tmp_path / "e"),
        "another version": other_version + zlib.crc32(other_version).to_bytes(4, "little"),
        "cut short": own[:-1],
        "not a program.bin": b"\xff" * len(own),
    }
    rows = []
    for part, (reason, file) in zip(
        np.array_split(SAMPLES, len(files)), files.items(), strict=True
    ):
        assert reason in device.load(file)
        assert "multiple of 4" in device.load(own, offset=1)
        rows += list(device.push(part))
    assert_array_equal(rows, model.stream().push(SAMPLES).rows)


def test_a_larger_program_needs_spare_memory(tmp_path):
    model, longer = small("cema:max_epochs=1"), small("cema:max_epochs=1:context_ms=2000")
    file = program_of(longer, tmp_path / "update")
    assert "more memory" in Device(model, tmp_path / "tight").load(file)
    device = Device(model, tmp_path / "roomy", "c:spare_kib=1024")
    assert device.load(file) is None
    assert_array_equal(device.push(SAMPLES[:1000]), longer.stream().push(SAMPLES[:1000]).rows)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.data())
def test_any_damage_is_refused(built, data):
    device, file = built[0], bytearray(built[1])
    place = data.draw(st.integers(0, 63) | st.integers(0, len(file) - 1))
    file[place] ^= data.draw(st.integers(1, 255))
    assert device.load(bytes(file))


def test_the_set_up_message_can_be_fetched_again(tmp_path):
    model, samples = emgp.run("spar:codes=16", dataset=TINY).model, tiny_recording().samples[:3000]
    device, halves = Device(model, tmp_path), Halves.of(model)
    room = ctypes.create_string_buffer(device.sizes["outputs"])

    def written(length):
        return room.raw[:length]

    messages, sender = [], Sender(halves.link)
    for part in np.array_split(samples, 3):
        assert written(device.c.emgp_setup(room)) == sender.setup
        messages += [written(device.c.emgp_packet(each, room)) for each in device.outputs(part)]
    assert messages == [sender.setup, *sender.push(halves.wearable.run(samples))]
