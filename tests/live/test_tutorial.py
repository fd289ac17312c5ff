"""docs/tutorial.md, run as it is written."""

import json
import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import emgp
from support import cli


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
    folder = tmp_path_factory.mktemp("tutorial")
    with chdir(folder):
        for line in re.findall(r"^emgp (.*)", page, re.MULTILINE):
            command, _, saved = line.partition(" > ")
            done = cli(*command.split())
            assert done.returncode == 0, done.stderr
            if command.startswith("export"):
                assert "Wrote the folder firmware." in done.stderr
            if saved:
                Path(saved).write_text(done.stdout)
    return folder


def test_the_scores_are_about_what_the_page_says(folder):
    metrics = json.loads((folder / "decoder/results.json").read_text())["metrics"]
    assert metrics["accuracy"] == pytest.approx(0.9, abs=0.04)
    assert metrics["false_transitions_per_s"] == pytest.approx(0.3, abs=0.15)
    assert metrics["lasting_label_ms"] == pytest.approx(260, abs=60)


def test_the_live_decisions_are_those_of_predict_and_are_right(folder):
    lines = (folder / "live.jsonl").read_text().splitlines()
    live = pd.DataFrame(map(json.loads, lines)).query("status == 'ok'")
    offline = pd.read_csv(folder / "offline.csv").query("status == 'ok'")
    assert live.label.tolist() == offline.label.tolist()
    assert live.time.tolist() == offline.time.tolist()
    np.testing.assert_allclose(live.probabilities.tolist(), offline.filter(like="p_"), atol=1e-6)
    cues = emgp.read(folder / "later/me/session-1/R_1.csv").labels
    assert (live.label == cues[(live.time * 1000).round().astype(int)]).mean() > 0.8


def test_a_run_on_brief_cues_trains_events(tmp_path):
    cues = "--cues brief --gestures open,close --repetitions 4 --hold 1.5 --rest 1.5"
    cli("record", "--source", "wearer:speed=0", "--out", tmp_path / "takes", *cues.split())
    done = cli("run", "--data", tmp_path / "takes", "--out", tmp_path / "run", "--jobs", "1")
    assert done.stdout.startswith("events on"), done.stderr
