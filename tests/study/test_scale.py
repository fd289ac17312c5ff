"""Memory does not grow with the sessions, and what lies on the disk scores as in memory."""

import pickle
import tempfile
import tracemalloc
import weakref
from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import emgp
from emgp.base import Shelf, scratch
from emgp.evaluation import recent
from emgp.evaluation.caveats import caveats
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import split
from emgp.models import filtered, statistics
from emgp.nn.batches import Tape
from emgp.stages import training_data
from emgp.study import runner
from emgp.study.definition import load
from emgp.study.job import Job
from emgp_plugins.preprocessors import contact

SAMPLES, CHANNELS = 8000, 8
SESSION_BYTES = 4 * SAMPLES * CHANNELS


class Made(emgp.Dataset):
    """Two people, of whom one trains and one is tested."""

    spliced = False

    def __init__(self, sessions, *, targets=False):
        self.count, self.targets, self.reads = sessions, targets, Counter()

    def sessions(self):
        return [(side, str(n)) for side in ("train", "test") for n in range(self.count)]

    def load(self, subject, session):
        self.reads[subject, session] += 1
        rng = np.random.default_rng([len(subject), int(session)])
        labels = np.tile(np.int8([0, 1]), 4).repeat(SAMPLES // 8)
        samples = rng.standard_normal((SAMPLES, CHANNELS), np.float32) * (1 + labels[:, None])
        truth = (
            {"targets": np.float32(np.outer(labels, range(8)))}
            if self.targets
            else {"labels": labels}
        )
        repetition = np.arange(SAMPLES) // 2000
        return [
            emgp.Recording(
                samples, 1000, **truth, repetition=repetition, factors={"split": subject}
            )
        ]


class Here:
    """Stands for the study's workers, so that their memory is this process's."""

    def __init__(self, site, count):
        self.site = site

    def run(self, work, jobs):
        return ((job, work(self.site, job)) for job in jobs)

    def close(self):
        pass


def keep_little(monkeypatch):
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr(recent, "KEPT_BYTES", 1000)
    monkeypatch.setattr(training_data, "KEPT_BYTES", 1000)


STUDIES = {
    "classes": 'recipe = "cnn:max_epochs=1:context_ms=100"\nprobes = "smoothing:smoothers=ema"',
    "steady": 'recipe = "steady"',
    "adapter": 'recipe = "log-lda"\nadapter = "feature-align"',
    "targets": """recipe = "spar:codes=4:tokenizer=log-rms"
        options.decoder = "tcn:millions=0.001:max_epochs=1"
        probes = "degradation:noise=8:lost="
        """,
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Runs a study of some kind, and gives its scores and the peak memory of each step."""
    monkeypatch.setattr(runner, "Processes", Here)
    steps, peaks = {name: getattr(Job, name) for name in ("_fit", "_read")}, []

    def traced(step):
        def call(*arguments):
            tracemalloc.start()
            try:
                return step(*arguments)
            finally:
                peaks.append(tracemalloc.get_traced_memory()[1])
                tracemalloc.stop()

        return call

    def run(kind, sessions, trace=False):
        dataset = Made(sessions, targets=kind == "targets")
        monkeypatch.setattr("emgp.study.plan.open_dataset", lambda *_: dataset)
        for name, step in steps.items():
            monkeypatch.setattr(Job, name, traced(step) if trace else step)
        file = tmp_path / "study.toml"
        file.write_text(f'train = "subject=train"\nanalyses = {{}}\n{STUDIES[kind]}')
        peaks.clear()
        found = emgp.study.run(file, out=tempfile.mkdtemp(dir=tmp_path))
        assert not found.failures
        return found.scores.table.select_dtypes("number"), np.array(peaks)

    return run


@pytest.mark.parametrize("kind", STUDIES)
def test_a_study_needs_no_more_memory_for_more_sessions(study, monkeypatch, kind):
    monkeypatch.setattr(filtered, "_PROBED_STREAMS", 2)
    monkeypatch.setattr(statistics, "_ROWS_AT_ONCE", 256)
    monkeypatch.setattr(contact, "_MOST_BYTES", 0)
    monkeypatch.setattr(contact, "_FEWEST_STREAMS", 2)
    in_memory, _ = study(kind, 2)
    keep_little(monkeypatch)
    on_disk, few = study(kind, 2, trace=True)
    assert on_disk.equals(in_memory)
    _, many = study(kind, 8, trace=True)
    assert max(many - few) < 2 * SESSION_BYTES  # with six more on each side


def test_a_large_corpus_holds_the_last_sessions_and_sends_a_worker_none(monkeypatch):
    monkeypatch.setattr(recent, "KEPT_BYTES", 3 * SESSION_BYTES)
    corpus = Corpus(Made(6))
    (fold,) = split("given-split", corpus.table)
    assert {portion.subject for portion in fold.train + fold.validation} == {"train"}
    alive = [weakref.ref(corpus.clips(portion)[0].recording) for portion in fold.train]
    assert [ref() is not None for ref in alive] == [False] * 3 + [True] * 3
    reads = corpus.dataset.reads.total()
    corpus.clips(fold.validation[-1])
    assert corpus.dataset.reads.total() == reads
    assert len(pickle.dumps(corpus)) < SESSION_BYTES / 4


def test_checking_a_split_holds_no_more_than_the_corpus_does(monkeypatch):
    keep_little(monkeypatch)
    corpus = Corpus(Made(12))
    folds = split("given-split", corpus.table)
    tracemalloc.start()
    caveats(corpus, folds)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * SESSION_BYTES


@given(st.lists(st.integers(1, 40), min_size=1, max_size=4), st.integers(0, 9), st.booleans())
def test_a_tape_cuts_the_same_batches_from_the_disk(lengths, history, on_disk):
    spec, frames = (
        emgp.Spec.signal(100, 2),
        [np.float32(range(2 * n)).reshape(n, 2) for n in lengths],
    )
    examples = [emgp.Example(x, spec, np.arange(len(x)), 100) for x in frames]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scratch, "IN_MEMORY_BYTES", 0 if on_disk else 1 << 20)
        tape = Tape(examples, block=4, stride=2, masks=False)
        blocks = tape.windows(history, supervised=True)
        if not len(blocks):
            return
        (batch,) = tape.batches([blocks], history, torch.device("cpu"))
    whole = np.vstack([np.pad(x, [(0, -len(x) % 4), (0, 0)]) for x in frames])
    expected = np.array([whole[4 * at - history : 4 * at + 4] for at in blocks])
    np.testing.assert_array_equal(batch.frames, expected)
    last = expected[:, -4:]
    truth = np.where(last[..., 1] > 0, last[..., 0] / 2, -1)
    np.testing.assert_array_equal(batch.targets, truth.reshape(-1, 2, 2))


def test_a_shelf_is_a_sequence_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    shelf = Shelf(np.full(5, number) for number in range(6))
    assert [row[0] for row in shelf[1::2]] == [1, 3, 5]
    shelf.extend([shelf[-2]])
    assert [row[0] for row in shelf] == [0, 1, 2, 3, 4, 5, 4]
    file = shelf._scratch.file
    del shelf
    assert file.closed
    assert not list(tmp_path.iterdir())


def test_a_temporary_file_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "IN_MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(emgp.EmgpError, match=r"gone: .* Set TMPDIR"):
        Shelf([np.zeros(10)])


@pytest.mark.parametrize(
    ("name", "settings", "dataset", "protocol"),
    [
        ("tokenization", {"dataset": "emg2pose:users=9"}, "emg2pose:users=9", "given-split"),
        ("tokenization", {"dataset": "emg2pose", "protocol": "k-fold"}, "emg2pose", "k-fold"),
        ("tokenization", {"dataset": "emg2pose", "train": "subject=1"}, "emg2pose", ""),
        ("tokenization", {"dataset": "otb"}, "otb", ""),
        ("cross-session", {"dataset": "ciil"}, "ciil", "cross-session"),
        (
            "cross-session",
            {"dataset": "ninapro-db6"},
            "ninapro-db6:sessions=archives",
            "cross-session",
        ),
    ],
)
def test_on_the_papers_data_a_study_splits_as_the_paper_does(name, settings, dataset, protocol):
    grid = load(name, settings=settings).grids["rivals" if name == "tokenization" else "adapters"]
    assert (grid.dataset, grid.protocol) == ([dataset], [protocol])
