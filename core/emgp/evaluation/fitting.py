"""`emgp.fit`: a model of all the data, with no score."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from emgp.base.errors import check_type
from emgp.data.catalogue import as_dataset
from emgp.data.dataset import Dataset
from emgp.data.recording import Recording
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.experiment import Experiment
from emgp.evaluation.folds import everything
from emgp.models.model import Model
from emgp.models.recipe import Recipe


def fit(
    recipe: str | Recipe,
    recordings: Recording | Iterable[Recording] | Dataset | str,
    options: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    device: str | None = None,
) -> Model:
    """Fits a recipe on all of the recordings, and returns the model. `emgp.run` also scores.

    Args:
        recipe: A name such as `"steady"` or `"cema:memory=continuous"`, or a `Recipe`.
        recordings: Recordings with labels or targets, all of one rate and with the same channels;
            or a dataset, or its name. The last quarter of each session's repetitions validates.
        options: Changes to the recipe's options, by name.
        seed: Of everything random in the fit, from 0 to 2^32.
        device: Where networks train: `"cpu"`, the default, or `"cuda"`.

    >>> import numpy as np, emgp
    >>> noise = np.random.default_rng(0).normal(size=(8, 2000, 4))
    >>> takes = [
    ...     emgp.Recording(x * (1 + 4 * (n % 2)), rate=1000, labels=np.full(2000, n % 2))
    ...     for n, x in enumerate(noise)
    ... ]
    >>> emgp.fit("lda", takes).labels
    (0, 1)
    """
    remedy = "Labels go in the recordings, as in emgp.Recording(samples, rate, labels=...)."
    check_type(options, Mapping | None, "The third argument is a dictionary of options", remedy)
    experiment = Experiment(recipe, options or {}, seed=seed, device=device)
    experiment.check()
    # With no test to keep them from, changed copies are what they may be meant as: more data.
    corpus = Corpus(as_dataset(recordings), experiment.recipe.tasks, changed_copies=False)
    return experiment.fit(corpus, everything(corpus.table)).model
