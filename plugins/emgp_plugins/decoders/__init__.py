"""From features or tokens to classes, pose or force."""

from emgp import Deferred, hookimpl

_DATASETS = "emgp_plugins.datasets"


@hookimpl
def emgp_decoders() -> dict[str, Deferred]:
    return {
        "spatial-tcn": Deferred(f"{__name__}.spatial:SpatialTcn", "CNN over the grids, then a TCN"),
        "tcn": Deferred(f"{__name__}.temporal:Tcn", "Dilated causal convolutions"),
        "transformer": Deferred(f"{__name__}.temporal:Transformer", "Attention to recent frames"),
        "language-model": Deferred(f"{__name__}.language:LanguageDecoder", "A frozen one, by name"),
        "sklearn": Deferred(f"{__name__}.estimator:estimator_decoder", "Any of its estimators"),
    }


@hookimpl
def emgp_recipes() -> dict[str, Deferred]:
    return {"waveform-cnn": Deferred(f"{__name__}.waveform:WaveformCnn", "CNN on raw samples")}


@hookimpl
def emgp_metrics() -> dict[str, Deferred]:
    return {
        "regression": Deferred(
            "emgp_plugins.metrics.regression:RegressionScores", "R², landmark and angle errors"
        )
    }


@hookimpl
def emgp_datasets() -> dict[str, Deferred]:
    return {
        "simulated-grid": Deferred(
            f"{_DATASETS}.simulated_grid:SimulatedGrid", "Simulated: 320 channels, 16 landmarks"
        ),
        "ninapro-db1": Deferred(f"{_DATASETS}.ninapro_db1:NinaproDb1", "10 envelopes and a glove"),
        "emg2pose": Deferred(f"{_DATASETS}.emg2pose:Emg2pose", "16 channels, 20 joint angles"),
    }
