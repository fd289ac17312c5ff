"""A fitted estimator as bytes in the skops format, which can name only the types listed here."""

from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile

import numpy as np
import skops.io

from emgp import EmgpError

# Plain holders of numbers, besides the estimators, arrays and ufuncs that skops trusts.
_TRUSTED = [
    f"sklearn.{name}"
    for name in (
        "_loss.loss.HalfTweedieLoss",
        "_loss.loss.HalfTweedieLossIdentity",
        "calibration._CalibratedClassifier",
        "calibration._SigmoidCalibration",
        "ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
        "gaussian_process.kernels.ConstantKernel",
        "gaussian_process.kernels.Product",
        "gaussian_process.kernels.RBF",
        "metrics._dist_metrics.EuclideanDistance64",
        "metrics._dist_metrics.ManhattanDistance64",
        "neighbors._ball_tree.BallTree",
        "neighbors._kd_tree.KDTree",
        "neural_network._stochastic_optimizers.AdamOptimizer",
        "neural_network._stochastic_optimizers.SGDOptimizer",
        "tree._tree.Tree",
    )
]


def dump(estimator: object) -> bytes:
    return bytes(skops.io.dumps(estimator))


def load(stored: bytes, features: int) -> Any:
    """The estimator, which takes rows of `features` values."""
    try:
        if foreign := set(skops.io.get_untrusted_types(data=stored)) - set(_TRUSTED):
            raise ValueError(f"it names {min(foreign)}, which emgp does not load")
        estimator = skops.io.loads(stored, trusted=_TRUSTED)
        if not all(_is_sound(part, features) for part in _parts(estimator)):
            raise ValueError("a decision tree points outside itself")
    except (BadZipFile, LookupError, TypeError, ValueError, AttributeError, RuntimeError) as error:
        raise EmgpError(f"Cannot load the estimator: {' '.join(str(error).split())}.") from None
    return estimator


def _parts(whole: Any) -> Iterator[Any]:
    yield whole
    if isinstance(whole, np.ndarray):
        whole = list(whole.flat) if whole.dtype == object else []
    inside = getattr(whole, "__dict__", whole)
    if isinstance(inside, dict):
        inside = list(inside.values())
    for part in inside if isinstance(inside, list | tuple) else ():
        yield from _parts(part)


def _is_sound(part: Any, features: int) -> bool:
    """scikit-learn follows a decision tree's indices without checking them."""
    if type(part).__name__ == "Tree" and part.node_count == part.capacity:
        left, right, feature = part.children_left, part.children_right, part.feature
        forks = left != -1
    elif type(part).__name__ == "TreePredictor":
        left, right, feature = (part.nodes[name] for name in ("left", "right", "feature_idx"))
        forks = part.nodes["is_leaf"] == 0
    else:
        return type(part).__name__ != "Tree"
    children, own = np.array([left, right]), np.arange(len(left))
    inside = ((own < children) & (children < len(own))).all(axis=0)
    return bool(len(own) and (inside & (feature >= 0) & (feature < features))[forks].all())
