import json
import subprocess

import numpy as np
import pytest

import emgp
from emgp.base.plugins import Entry, registry
from emgp.export.chips import CORTEX_M55, HOST
from emgp.export.project import write_project
from emgp.export.runtime import SOURCES
from exported import needs
from support import TINY, cli, refusal, tiny_recording, tiny_run


@pytest.fixture
def files(tmp_path):
    """A model file and a recording for it."""
    tiny_run().model.save(tmp_path / "m.safetensors")
    np.save(tmp_path / "x.npy", tiny_recording().samples[:3000])
    return tmp_path / "m.safetensors", tmp_path / "x.npy"


@needs(CORTEX_M55)
def test_the_command_verifies_firmware(files, tmp_path):
    done = cli(
        "export",
        files[0],
        "--target",
        "cortex-m55",
        "--out",
        tmp_path / "a b",
        "--verify",
        files[1],
    )
    assert "250 outputs equal the host's" in done.stdout
    assert "Estimated load at 400 MHz" in done.stdout
    assert (tmp_path / "a b" / "arm" / "cortex-m55.cmake").exists()


@needs(HOST)
def test_a_difference_from_the_host_is_caught_and_nothing_is_written(tmp_path, monkeypatch):
    def write_wrongly(library, folder, chip):
        write_project(library, folder, chip)
        source = folder / "runtime" / "ops" / "softmax.cpp"
        source.write_text(source.read_text().replace("1.0f /", "1.0000002f /"))

    monkeypatch.setattr("emgp.export.targets.write_project", write_wrongly)
    model = emgp.run("lda", dataset=TINY).model
    with pytest.raises(emgp.EmgpError, match="differ from the host's"):
        model.export("c:optimize=O0", tmp_path / "out", verify=tiny_recording())
    assert list(tmp_path.iterdir()) == []


@needs(CORTEX_M55)
def test_the_boundary_matcher_builds_for_the_chip(tmp_path):
    source = '#include "boundaries.hpp"\ntemplate class emgp::BoundaryMatcher<int32_t>;'
    command = "arm-none-eabi-g++ -std=c++20 -mcpu=cortex-m55 -O2 -Wall -Werror -c -x c++ -"
    subprocess.run(
        [*command.split(), f"-I{SOURCES}", "-o", tmp_path / "o"],
        input=source,
        text=True,
        check=True,
    )
    assert b"match" in (tmp_path / "o").read_bytes()


def test_export_prints_sizes_and_keeps_other_files(files, tmp_path):
    arguments = ("export", files[0], "--target", "cortex-m55", "--out", tmp_path / "out")
    assert json.loads(cli(*arguments, "--json").stdout)["program_bytes"] > 4 * 6968
    (mine := tmp_path / "out" / "arm" / "main.c").write_text("mine")
    assert "--force" in refusal(*arguments)
    assert "RAM" in cli(*arguments, "--force").stdout
    assert mine.read_text() == "mine"
    assert "spar.cpp" not in {path.name for path in (tmp_path / "out").rglob("*.cpp")}
    cli("export", files[0], "--target", "c", "--out", tmp_path / "out", "--force")
    assert "TOOLCHAIN" not in (tmp_path / "out" / "CMakeLists.txt").read_text()


def test_any_registered_target_is_taken_and_never_passed_as_verified(files, tmp_path, monkeypatch):
    class Rate(emgp.ExportTarget):
        def __init__(self, name: str = "rate"):
            self.name = name

        def write(self, export):
            (export.folder / self.name).write_text(str(export.model.rate))
            return {"files": 1}

    entries = [*registry().entries, Entry("export_targets", "rate", "mine", Rate)]
    monkeypatch.setattr(registry(), "entries", entries)
    arguments = ("export", files[0], "--out", tmp_path / "out", "--target")
    assert "cortex-m55, onnx, rate, wasm" in refusal(*arguments, "z80")
    assert "without --verify" in refusal(*arguments, "rate", "--verify", files[1])
    assert not (tmp_path / "out").exists()
    assert cli(*arguments, "rate:name=hz").stdout == "files: 1\n"
    assert (tmp_path / "out" / "hz").read_text() == "3000.0"


def test_a_missing_tool_is_named_with_its_install_command(files, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    message = refusal(
        "export", files[0], "--target", "cortex-m55", "--out", tmp_path / "o", "--verify", files[1]
    )
    assert "qemu-system-arm" in message.partition("apt-get install")[2]


def test_a_stage_that_cannot_be_exported_is_named(tmp_path):
    with pytest.raises(emgp.EmgpError, match=r"'body' \(AlteredHistory\)"):
        tiny_run("cema:history=masked").model.export("c", tmp_path)
    with pytest.raises(emgp.EmgpError, match=r"'windows' \(WindowFeatures\)"):
        emgp.run("lda:features=ar", dataset=TINY).model.export("onnx", tmp_path)
