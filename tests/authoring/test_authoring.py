"""A new plugin of each kind is built, installed beside emgp, checked and run."""

import json
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import emgp
from emgp.authoring.conformance import check_plugin
from emgp.authoring.scaffold import USES
from emgp.base.plugins import HOOK_VERSION, KINDS, registry
from emgp.stages.causality import ConformanceError
from support import TINY, cli, noise, refusal, tiny_recording, tiny_run

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def fresh_registry():
    registry.cache_clear()
    yield
    registry.cache_clear()


def python(*arguments):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("kind", USES)
def test_a_new_plugin_is_ready_to_publish_and_runs(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = f"my-{kind}"
    assert cli("plugins", "new", name, "--kind", kind).stdout.strip() == f"emgp-{name}"
    assert "exists" in refusal("plugins", "new", name, "--kind", kind)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", f"emgp-{name}")
    (wheel,) = Path("dist").iterdir()
    python("-m", "twine", "check", "--strict", wheel)

    monkeypatch.syspath_prepend(wheel.resolve())  # a pure wheel is importable, metadata and all
    registry.cache_clear()
    monkeypatch.syspath_prepend(Path(f"emgp-{name}", "tests").resolve())
    own = import_module(f"test_emgp_my_{kind.replace('-', '_')}")
    if kind == "reader":
        own.test_it_keeps_the_promises_of_its_kind(tmp_path)
        assert "EMG 4" in cli("info", f"example.{name}").stdout
        return
    own.test_it_keeps_the_promises_of_its_kind()

    if kind == "source":
        assert cli(*USES[kind].format(name).split()).returncode == 0
        assert emgp.read("recordings/me/session-1/R_1.csv").samples.shape == (300, 8)
        return
    if kind == "sink":
        tiny_run().model.save("MODEL")
        np.save("FILE.npy", tiny_recording().samples[:900])
        use = USES[kind].format(name).replace("FILE", "FILE.npy")
        assert cli(*use.split()).stdout.endswith("now None\n")
        return

    use = USES[kind].format(name).split()[1:]
    small = [] if kind == "dataset" else ["--dataset", TINY]
    brief = {"cema": ["--set", "max_epochs=1"], "spar": ["--set", "codes=16"]}.get(use[1], [])
    results = json.loads(cli("run", *use, *small, *brief, "--json", "--jobs", 1).stdout)
    assert results["model"]["native"] == (kind != "feature")
    assert name in json.dumps(results).replace("_", "-")


def install(source):
    module = ModuleType("example")
    module.__file__ = "example.py"
    exec(source, vars(module))
    registry().add("example", lambda: module)


def code_in(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_hook_reference_has_a_working_example_of_each_hook():
    shown = set()
    for source in [*code_in("plugins.md"), *code_in("studies.md")]:
        if "@hookimpl" in source:
            registry.cache_clear()
            install(source)
            (entry,) = (entry for entry in registry().entries if entry.provider == "example")
            assert len(check_plugin(entry.name, kind=entry.kind)) == 1
            shown.add(entry.kind)
    assert shown == set(KINDS)


HEAD = "import numpy as np, emgp\n@emgp.hookimpl\ndef emgp_{}(): return {{'mine': Mine}}\n"
FAULTS = {
    "sources": (
        "class Mine(emgp.live.DeviceSource):\n close = list\n"
        " def __init__(self): super().__init__('a', emgp.Recording(np.empty((0, 2)), 9))\n"
        " def pull(self, _): return emgp.live.Packet(np.ones((2, 3), 'f4'), np.zeros(2))",
        "shaped",
    ),
    "sinks": (
        "class Mine:\n close = list\n def __init__(self, model): pass\n"
        " def __call__(self, update): int(update.rows[0, 0])",
        "fails on an update that is 'no signal'",
    ),
    "preprocessors": (
        "class Mine(emgp.Stage):\n def step(self, x, state): return np.roll(x, -24, axis=0), state",
        "The output at 0 ms depends on the input at 12 ms",
    ),
    "features": (
        "def Mine(): return lambda w, rate: w.std(axis=1) / w.std()",
        "depends on the input",
    ),
    "readers": ("def Mine(): return emgp.reading.Reader('*.BIN', print)", "lower case"),
    "metrics": (
        "def Mine(): return lambda streams: {'a': streams[0].prediction.probabilities.item(0)}",
        "On Targets",
    ),
    "adapters": (
        "class Mine(emgp.Adapter):\n def adapt(self, model, calibration):\n"
        "  model.weights['head.linear.bias'][0] += 1\n  return model",
        "changes the model",
    ),
    "datasets": (
        "class Mine(emgp.Dataset):\n def sessions(_): return [('1', '1')]\n def load(self, *_):\n"
        "  return [emgp.Recording(np.random.rand(9, 2), 99, labels=np.arange(9))]",
        "when it is read again",
    ),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_check_explains_a_fault(kind):
    source, explanation = FAULTS[kind]
    install(HEAD.format(kind) + source)
    assert explanation in refusal("plugins", "check", "mine")


@pytest.mark.parametrize("kind", ["sources", "sinks"])
def test_checking_a_whole_package_opens_no_device_or_port(kind):
    install(HEAD.format(kind) + "def Mine(model=None): raise ConnectionError('It was opened.')")
    (line,) = check_plugin("example")
    assert "name it" in line


def test_check_finds_a_reader_that_ignores_the_channels_asked_for(tmp_path):
    install(
        HEAD.format("readers") + "from emgp.reading import *\n"
        "def all_of(path, request):\n"
        " picked = Request().pick([Channel('EMG 1'), Channel('EMG 2')])\n"
        " return Contents('mine', np.fromfile(path).reshape(-1, 2), picked, rate=1000)\n"
        "def Mine(): return Reader(('*.mine',), all_of)"
    )
    noise(1000).astype(float).tofile(tmp_path / "a.mine")
    assert "request.pick" in refusal("plugins", "check", "mine", "--data", tmp_path / "a.mine")


def test_a_plugin_for_later_hooks_is_refused():
    install(f"EMGP_HOOK_VERSION = {HOOK_VERSION + 1}")
    with pytest.raises(ConformanceError, match="needs hook version"):
        check_plugin("example")


@pytest.mark.parametrize("name", ["../up", "3d", "a b", "notch", 'x"'])
def test_a_bad_name_writes_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "name" in refusal("plugins", "new", name, "--kind", "preprocessor")
    assert list(tmp_path.iterdir()) == []


def test_broken_plugins_do_not_affect_commands_that_do_not_use_them(tmp_path):
    install("import emgp\n@emgp.hookimpl\ndef emgp_recipes(): return 1 / 0")
    for kind in ("datasets", "readers", "metrics", "adapters"):
        broken = emgp.Deferred("no_such_module:Thing", "Broken")
        registry().entries.append(type(registry().entries[0])(kind, "bad", "bad", broken))
    assert "ZeroDivisionError" in cli("plugins").stdout
    assert cli("run", "--plugin", "lda", "--dataset", TINY, "--out", tmp_path).returncode == 0
    np.savetxt(tmp_path / "x.csv", np.random.default_rng(0).normal(size=(3000, 8)), delimiter=",")
    assert cli("predict", tmp_path, tmp_path / "x.csv").returncode == 0
    assert "no_such_module" in refusal("run", "--dataset", "bad")
