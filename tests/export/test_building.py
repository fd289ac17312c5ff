"""An export builds as its README says, and in builds that are not ours."""

import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import emgp
from emgp.export.chips import CORTEX_M4, CORTEX_M33, CORTEX_M55, HOST, find_clang
from emgp.tokens import Halves, Sender
from exported import follow_readme, lines_of, needs, objects_of, small
from forearm import takes
from support import TINY, tiny_recording
from workloads import run_on

SAMPLES = takes()[3].samples[:3000]


def without(*tools, folder):
    """A search path of links to every program but `tools`."""
    folder.mkdir()
    for place in reversed(os.get_exec_path()):
        for entry in Path(place).glob("*"):
            (folder / entry.name).unlink(missing_ok=True)
            if not entry.name.startswith(tools):
                (folder / entry.name).symlink_to(entry)
    return str(folder)


@pytest.fixture(scope="module")
def no_cmake(tmp_path_factory):
    return without("cmake", "make", "ninja", folder=tmp_path_factory.mktemp("path") / "bin")


TARGETS = [
    pytest.param("c:optimize=O0", marks=needs(HOST)),
    pytest.param("cortex-m4", marks=needs(CORTEX_M4)),
    pytest.param("cortex-m33:name=left:optimize=Og", marks=needs(CORTEX_M33)),
    pytest.param("cortex-m55:optimize=O1", marks=needs(CORTEX_M55)),
]


@pytest.mark.parametrize("target", TARGETS)
def test_the_example_builds_with_a_compiler_alone(target, tmp_path, no_cmake):
    small().export(target, tmp_path)
    SAMPLES.tofile(tmp_path / "samples.f32")
    printed = follow_readme(tmp_path, "## With a compiler alone", PATH=no_cmake)
    assert printed == lines_of(small().predict(SAMPLES))


@pytest.mark.skipif(not shutil.which("cmake"), reason="absent: cmake")
@pytest.mark.parametrize("target", TARGETS)
def test_the_example_builds_with_cmake_and_prints_any_label(target, tmp_path):
    labels = ('"); abort(); /*', "*/", "??/", "\\", "%s%n", "Faust ✊", "a\tb", "emgp_init")
    labels = labels[-len(small().labels) :]
    model, folder = replace(small(), task=emgp.Classes(labels, labels)), tmp_path / "a b"
    model = replace(model, signal=replace(model.signal, channels=(*labels, "\n#error")))
    model.export(target, folder)
    assert '#define EMGP_CHANNEL_NAMES { "' in (folder / "model.h").read_text().replace("LEFT_", "")
    SAMPLES.tofile(folder / "samples.f32")
    assert follow_readme(folder, "## With CMake") == lines_of(model.predict(SAMPLES))


@needs(HOST)
def test_the_example_times_each_packet(tmp_path):
    model, samples = emgp.run("spar:codes=16", dataset=TINY).model, tiny_recording().samples[:3000]
    model.export("c:optimize=O0", tmp_path)
    samples.tofile(tmp_path / "samples.f32")
    halves = Halves.of(model)
    packets = Sender(halves.link).push(halves.wearable.run(samples))
    times = halves.wearable.output.times(len(packets))
    expected = [
        f"{t:.3f} {len(each)} bytes to send" for t, each in zip(times, packets, strict=True)
    ]
    assert follow_readme(tmp_path) == [
        f"set-up {len(Sender(halves.link).setup)} bytes to send",
        *expected,
    ]


@needs(HOST)
def test_the_library_needs_next_to_nothing(tmp_path):
    small().export("c", tmp_path)
    listed = subprocess.check_output(["nm", "-u", *objects_of(tmp_path, "-fPIC")], text=True)
    foreign = {
        line.split()[-1] for line in listed.splitlines() if " U " in line and "emgp" not in line
    }
    assert foreign <= {"memcpy", "memmove", "memset", "_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"}


@needs(CORTEX_M4)
@pytest.mark.parametrize("level", ["O0", "Og", "O2", "O3"])
def test_every_level_gives_the_hosts_bits(level, tmp_path):
    """No option stops GCC from fusing, which it does by default."""
    run_on(small("log-lda"), SAMPLES, tmp_path, CORTEX_M4.at(level))


@pytest.mark.parametrize("compiler", ["cc", "arm-none-eabi-gcc", "clang-19"])
@pytest.mark.parametrize("option", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
def test_fast_math_is_refused_in_every_file(compiler, option, tmp_path):
    if not shutil.which(compiler):
        pytest.skip(f"absent: {compiler}")
    small().export("c", tmp_path)
    sources = [name for name in (tmp_path / "sources.txt").read_text().split() if name != "model.c"]
    done = subprocess.run([compiler, option, "-M", *sources], cwd=tmp_path, capture_output=True)
    refusals = [
        line for line in done.stderr.splitlines() if b"error: " in line and b"-ffast-math" in line
    ]
    assert done.returncode != 0
    assert len(refusals) == len(sources)


TWO = r"""
#include <stdio.h>
#include "a/emgp.h"
#include "b/emgp_right.h"

int main(void) {
  float sample[EMGP_CHANNELS];
  if (emgp_init() || emgp_right_init() || EMGP_RIGHT_CHANNELS != EMGP_CHANNELS) return 1;
  FILE *samples = fopen("samples.f32", "rb"), *a = fopen("a.f32", "wb"), *b = fopen("b.f32", "wb");
  while (fread(sample, sizeof sample, 1, samples)) {
    emgp_push(sample, 1);
    emgp_right_push(sample, 1);
    for (const float* output; (output = emgp_read());) fwrite(output, 4, EMGP_COLUMNS, a);
    for (const float* right; (right = emgp_right_read());) fwrite(right, 4, EMGP_RIGHT_COLUMNS, b);
  }
  return 0;
}
"""


@needs(HOST)
def test_two_models_fit_in_one_image(tmp_path):
    models = {"a": small(), "b": small("log-lda")}
    models["a"].export("c", tmp_path / "a")
    models["b"].export("c:name=right", tmp_path / "b")
    (tmp_path / "main.c").write_text(TWO)
    SAMPLES.tofile(tmp_path / "samples.f32")
    objects = [*objects_of(tmp_path / "a", "-fPIC"), *objects_of(tmp_path / "b", "-fPIC")]
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", *objects], cwd=tmp_path, check=True)
    subprocess.run([tmp_path / "a.out"], cwd=tmp_path, check=True)
    for name, model in models.items():
        given = np.fromfile(tmp_path / f"{name}.f32", np.float32)
        np.testing.assert_array_equal(given, model.predict(SAMPLES).rows.ravel())


def test_a_name_that_c_cannot_take_is_refused(tmp_path):
    with pytest.raises(emgp.EmgpError, match="lower-case letters"):
        small().export("c:name=left-arm", tmp_path)


@needs(CORTEX_M55)
def test_a_build_without_helium_says_so(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("PATH", without("clang", folder=tmp_path / "bin"))
    figures = small().export("cortex-m55:optimize=Os", tmp_path / "out", verify=SAMPLES)
    assert figures["core"] == "cortex-m55 without Helium"
    assert figures["compiler"].startswith("GCC")
    assert "without Helium" in caplog.text
    command = [*CORTEX_M55.gcc_command(), "-fsyntax-only", "emgp.cpp"]
    assert (
        b"does not use Helium"
        in subprocess.run(command, cwd=tmp_path / "out", capture_output=True).stderr
    )


@needs(CORTEX_M55, "clang-19", "cmake")
@pytest.mark.parametrize(("version", "taken"), [("19.1.7", True), ("14.0.6", False)])
def test_a_plain_clang_is_taken_if_it_is_recent(version, taken, tmp_path, monkeypatch):
    real = shutil.which("clang-19")
    monkeypatch.setenv("PATH", without("clang", folder=tmp_path / "bin"))
    script = f'#!/bin/sh\n[ "$1" = -dumpversion ] && echo {version} || exec {real} "$@"\n'
    (tmp_path / "bin" / "clang").write_text(script)
    (tmp_path / "bin" / "clang").chmod(0o755)
    assert (find_clang() == "clang") == taken
    small().export("cortex-m55", tmp_path / "out")
    command = ["cmake", "-B", "build", "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"]
    printed = subprocess.check_output(command, cwd=tmp_path / "out", text=True)
    assert ("CXX compiler identification is Clang" in printed) == taken
