"""From features or tokens to classes, pose or force."""

from emgp import Deferred, hookimpl

_DATASETS = "emgp_plugins.datasets"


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
    }
