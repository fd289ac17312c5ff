import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import emgp
from emgp.authoring.checks import CLASSES, check_stage, noise_data
from emgp.data.catalogue import open_dataset
from emgp_plugins.classic.band import BandpassIfNeeded
from emgp_plugins.classic.head import Discriminant
from references import lda as reference
from support import TINY, imported_by, tiny_recording


def test_the_discriminant_is_scikit_learns():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 600, p=[0.6, 0.3, 0.1]).astype(np.int16)
    frames = (rng.normal(size=(600, 6)) + rng.normal(size=(3, 6))[truth]) @ rng.normal(size=(6, 6))
    frames, spec = frames.astype(np.float32), emgp.Spec.signal(10, 6)
    head = Discriminant(3, 0, 0, hold_out=False).bind(spec)
    head.fit(emgp.TrainingData([emgp.Example(frames, spec, truth, 10)], [], CLASSES))
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(frames.astype(float), truth)
    np.testing.assert_allclose(head.run(frames), expected.predict_proba(frames), atol=1e-4)


@pytest.mark.parametrize("features", ["hudgins", "logs", "ls4", "tdpsd", "ar"])
def test_each_feature_set_learns(features):
    data = "simulated:subjects=1:days=1"
    result = emgp.run("lda", dataset=data, options={"features": features})
    assert result.metrics["window_accuracy"] > (0.4 if features == "ar" else 0.7)


@pytest.mark.parametrize("plugin", ["lda", "log-lda"])
def test_volts_and_microvolts_decode_alike(plugin):
    dataset = emgp.create("datasets", TINY)

    class InVolts(type(dataset)):
        def load(self, *session):
            return [replace(r, samples=r.samples * 1e-6, unit="V") for r in dataset.load(*session)]

    models = (emgp.run(plugin, dataset=d).model for d in (dataset, InVolts(subjects=1)))
    first, second = (model.predict(tiny_recording()).probabilities for model in models)
    np.testing.assert_allclose(first, second, atol=0.01)


def test_fitting_and_adapting_need_no_torch():
    code = f"import emgp; emgp.run('log-lda', dataset='{TINY}', adapter='shift-align')"
    assert "torch" not in imported_by(code)


def accuracy(train, test, rate):
    """As `reference.accuracy`, of the recipe with its defaults."""
    labels, spec = sorted({label for _, label in train}), emgp.Spec.signal(rate, len(test[0][0].T))
    truth = np.concatenate([np.full(len(x), labels.index(label)) for x, label in train])
    stream = emgp.Example(np.vstack([x for x, _ in train], dtype=np.float32), spec, truth, rate)
    task = emgp.Classes(tuple(labels), tuple(map(str, labels)))
    model = emgp.create("recipes", "lda").fit(spec, emgp.TrainingData([stream], [], task))
    right = [model.run(np.float32(x)).argmax(axis=1) == labels.index(label) for x, label in test]
    return np.concatenate(right).mean()


def myo_armband(folder):
    def trial(path):
        return np.fromfile(path, "<i2").reshape(-1, 8), int(path.stem.split("_")[1]) % 7

    for person in sorted(folder.glob("EvaluationDataset/*")):
        yield *files(person, trial, "training0/classe_*.dat", "Test?/classe_*.dat"), 200


def ciil_minimal(folder):
    for person in sorted(folder.glob("MinimalTrainingData/subject*")):
        yield *files(person, table, "train/R_*_C_?.csv", "test/*/R_*_C_?.csv"), 200


def intensity(folder):
    for person in sorted(folder.glob("S*")):
        yield *files(person, table, "*_40P_*.csv", "*_50P_*.csv"), 1000


def first_two_sessions(folder):
    dataset = open_dataset(folder.name, folder)
    for subject in list(dict(dataset.sessions()))[:6]:
        sides = [dataset.load(*s) for s in [s for s in dataset.sessions() if s[0] == subject][:2]]
        yield *([(r.samples, r.labels[0]) for r in side] for side in sides), sides[0][0].rate


def files(person, read, *patterns):
    return [list(map(read, sorted(person.glob(pattern)))) for pattern in patterns]


def table(path):
    return np.loadtxt(path, delimiter=","), int(re.search(r"_C_?(\d)", path.name)[1])


@pytest.mark.parametrize(
    ("name", "people"),
    [
        ("myo-armband", myo_armband),
        ("ciil-minimal", ciil_minimal),
        ("intensity", intensity),
        ("ciil", first_two_sessions),
        ("longterm-myo", first_two_sessions),
    ],
)
def test_it_is_as_accurate_as_the_plain_baseline(name, people, real):
    scores = [(accuracy(*person), reference.accuracy(*person)) for person in people(real(name))]
    ours, plain = np.mean(scores, axis=0)
    assert ours > plain - 0.01


@pytest.mark.parametrize(
    ("change", "filtered"),
    [
        (lambda x: np.round(x - 0.5), False),
        (lambda x: x + 512, True),
        (lambda x: x - 512, True),
        (lambda x: x + np.linspace(-50, 50, len(x))[:, None], True),
        (lambda x: x + np.linspace(6000, 6500, len(x))[:, None], True),
    ],
    ids=["counts", "offset", "negative offset", "drift", "offset and drift"],
)
def test_only_offset_and_drift_are_filtered_out(change, filtered):
    spec = emgp.Spec.signal(1000, 8)
    data = noise_data(spec)
    frames = np.float32(change(data.train[0].frames))
    data = replace(data, train=[replace(data.train[0], frames=frames)])
    stage = BandpassIfNeeded(500).bind(spec)
    stage.fit(data)
    expected = emgp.create("preprocessors", "bandpass:low_hz=20:high_hz=500").bind(spec).run(frames)
    np.testing.assert_array_equal(stage.run(frames), expected if filtered else frames)


@pytest.mark.parametrize("step", [1, 0.03, np.linspace(0.02, 0.04, 8)], ids=["1", "0.03", "uneven"])
def test_a_later_offset_is_taken_off_in_whole_steps(step):
    spec, rng = emgp.Spec.signal(1000, 8), np.random.default_rng(0)
    frames = np.float32(step * np.round(rng.standard_normal((5000, 8))))
    training = frames.copy()
    training[700] += 0.1 * step  # a sample that was mended lies between the converter's values
    example = emgp.Example(training, spec, np.zeros(len(frames), np.int16), 1000)
    stage = BandpassIfNeeded(500).bind(spec)
    stage.fit(emgp.TrainingData([example], [], CLASSES))
    moved = np.float32(frames + step * np.arange(-20, 20, 5))
    np.testing.assert_allclose(stage.run(moved)[1000:], frames[1000:], atol=1e-5)


def test_the_filter_keeps_a_stages_promises():
    check_stage(lambda: BandpassIfNeeded(400))


@pytest.mark.parametrize(("lost", "decided"), [(0, True), (4, True), (5, False)])
def test_a_grid_does_without_an_eighth_of_its_channels(lost, decided):
    rng = np.random.default_rng(0)
    mixing = np.exp(-(((np.arange(32) - np.linspace(0, 31, 6)[:, None]) / 6) ** 2))
    gains = np.array([[1, 1, 1, 1, 1, 1], [9, 9, 9, 3, 3, 3], [3, 3, 3, 9, 9, 9]])

    def take(label):
        muscles = gains[label] * rng.standard_normal((2000, 6))
        samples = muscles @ mixing + 0.05 * rng.standard_normal((2000, 32))
        return emgp.Recording(samples, 1000, labels=np.full(2000, label))

    model = emgp.fit("log-lda", [take(n % 3) for n in range(12)])
    samples = take(1).samples
    samples[:, 2 : 2 + 6 * lost : 6] = 0
    labels = model.stream().push(samples).labels
    assert set(labels[-20:]) == ({1} if decided else {None})
