from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import emgp
from emgp.checks import CLASSES
from emgp_plugins.classic.head import Discriminant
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
