"""`emgp.run`: every fold of one experiment."""

from __future__ import annotations

import logging
import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from emgp.base.accelerator import check_usable, device_name, jobs_on
from emgp.base.errors import EmgpError, check_type, unknown
from emgp.base.files import claimed
from emgp.base.options import checked_options
from emgp.base.workers import DIED, Processes, kept_warnings
from emgp.data.catalogue import as_dataset, open_dataset
from emgp.data.classes import classes_of
from emgp.data.dataset import Dataset
from emgp.data.factors import Choice, Conditions
from emgp.data.recording import Recording
from emgp.evaluation.command import as_typed, command_of
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.experiment import Experiment
from emgp.evaluation.folds import Fold, everything, sharing_a_fit
from emgp.evaluation.overview import data_facts, split_lines
from emgp.evaluation.question import Question
from emgp.evaluation.recent import KEPT_BYTES
from emgp.evaluation.result import FoldResult, Result, check_free
from emgp.folders import Folder
from emgp.models.recipe import Recipe
from emgp.ops.program import instruction_sets

log = logging.getLogger("emgp")


def run(
    plugin: str | Recipe,
    *,
    dataset: str | Dataset | Iterable[Recording] | None = None,
    data: str | PathLike[str] | None = None,
    protocol: str | None = None,
    train: Conditions | None = None,
    test: Conditions | None = None,
    only: Conditions | None = None,
    adapter: str | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    device: str | None = None,
    final: bool = False,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    progress: Callable[[int, int], object] = lambda done, total: None,
    **description: Any,
) -> Result:
    """Trains and scores a recipe on each fold of a dataset.

    Args:
        plugin: The recipe: a name such as `"steady"`, or a `Recipe`.
        dataset: A dataset, its name, or a list of recordings. With `data` alone it is any folder,
            and with neither it is simulated.
        data: The folder that holds the recordings.
        protocol: How to split, as in `"cross-session"`, `"leave-one-out:by=day"` or `"k-fold:k=5"`.
        train: In place of a protocol, what to train on, as in `"day=1-3"` or `{"day": [1, 2, 3]}`.
        test: What to test on. If only one side is given, the other is all the rest.
        only: What to use at all, in the same form.
        adapter: Calibrates on each test session; `options["calibration"]` says on which part.
        options: Changes to the recipe's options, by name.
        seed: Of everything random in a fit, from 0 to 2^32.
        jobs: Fits at once. The default is one for each core, or one in all for large data.
        device: Where networks train: `"cpu"`, the default, or `"cuda"`, one fit at a time.
        final: Whether to fit once more, on all the data, for the result's `model`.
        out: A folder to save the results, the models and the report in.
        force: Whether to replace earlier results there.
        progress: Is called with the number of fits done, and of all.
        **description: How to read the folder `data`: `pattern`, `rate`, `montage`, `channels`,
            `label_column`, `rest` and the other keys of `emgp.toml`.

    >>> import emgp
    >>> emgp.run("lda", dataset="simulated:subjects=1", train="session=1")
    <Result: lda on simulated:subjects=1, 1 fold>
    """
    check_type(out, str | PathLike | None, "out is a folder")
    options = checked_options(options)
    calibration = options.pop("calibration", "first")
    device = device_name(device)
    jobs = jobs_on(device, jobs)
    check_usable(device)
    experiment = Experiment(plugin, options, adapter, calibration, seed, device)
    experiment.check()
    question = Question.of(protocol, train, test)
    description = {key: value for key, value in description.items() if value is not None}

    with ExitStack() as until_saved:
        if out is not None:
            until_saved.enter_context(claimed(Path(out)))
            check_free(Path(out), force)
        if dataset is None:
            dataset = "folder" if data else experiment.recipe.default_dataset
        name, opened = _open(dataset, data, description)
        opened.look_for([*question.factors(), *Choice.of(only).wanted])
        corpus = Corpus(opened, experiment.recipe.tasks, only)
        _check_rest(corpus)
        protocol, folds = question.answer(corpus)
        if out is not None:
            check_free(Path(out), force, folds)
        about: dict[str, Any] = {
            "recipe": experiment.name,
            "options": experiment.recipe.stored_options(),
            "dataset": name,
            "dataset_options": as_typed(description),
            "simulated": corpus.simulated,
            "data": {"name": Path(data).resolve().name if data else name, **corpus.describe()},
            "protocol": protocol,
            "train": question.train.texts(),
            "test": question.test.texts(),
            "only": corpus.only.texts(),
            "adapter": adapter,
            "calibration": calibration if adapter else None,
            "seed": seed,
            "device": device,
            "final": final,
            "data_digest": corpus.digest,
            "notes": experiment.caveats(corpus, folds),
            "versions": versions(),
        }
        is_named = isinstance(plugin, str) and isinstance(dataset, str)
        unscored = any(fold.unscored for fold in folds)
        command = command_of(about, str(plugin), options, data, unscored) if is_named else None
        about["command"] = command
        for title, text in data_facts(about["data"]).items():
            log.info("%s: %s", title, text)
        for line in split_lines(protocol, folds):
            log.info("%s", line)

        groups = sharing_a_fit(folds)
        results: dict[Fold, FoldResult] = {}
        total = len(groups) + final
        progress(0, total)
        for done, (group, scored) in enumerate(_evaluate(experiment, corpus, groups, jobs), 1):
            results.update(zip(group, scored, strict=True))
            progress(done, total)
        model = experiment.fit(corpus, everything(corpus.table)).model if final else None
        progress(total, total)
        result = Result(about, [results[fold] for fold in folds], model)
        if out is not None:
            result.write(Path(out))
    return result


def _open(
    dataset: str | Dataset | Iterable[Recording],
    data: str | PathLike[str] | None,
    description: Mapping[str, Any],
) -> tuple[str, Dataset]:
    """The dataset, and its name in the results."""
    is_in_memory = not isinstance(dataset, str)
    if isinstance(dataset, PathLike) or not isinstance(data, str | PathLike | None):
        raise EmgpError("A folder goes in data=, and recordings or a dataset in dataset=.")
    if data and is_in_memory:
        raise EmgpError("data= goes with a dataset's name, and would not be read. Drop it.")
    if description and (is_in_memory or dataset != "folder" or not data):
        option = next(iter(description)).replace("_", "-")
        raise EmgpError(
            f"--{option} is no option of a run, unless it describes a folder of your own: "
            "give --data, and no --dataset. A recipe's options go in --set, or in options=."
        )
    if isinstance(dataset, str):
        return dataset, open_dataset(dataset, data, description)
    name = type(dataset).__name__ if isinstance(dataset, Dataset) else "recordings"
    return name, as_dataset(dataset)


def _check_rest(corpus: Corpus) -> None:
    """The label that is stated to mean rest must be among the data's, unless it is chosen away."""
    rest = corpus.dataset.description.rest if isinstance(corpus.dataset, Folder) else None
    if rest is not None and "label" not in corpus.only.wanted:
        labels = corpus.task.labels or classes_of(corpus.task, "--rest").labels
        if "rest" not in map(str.lower, corpus.seconds):
            raise unknown("label for rest", rest, labels)


def versions() -> dict[str, str]:
    """Of what the scores depend on."""
    packages = {name: version(name) for name in ("emgp", "numpy", "scipy", "torch")}
    return {**packages, "python": platform.python_version(), "isa": instruction_sets()[0]}


def default_jobs(corpora: Iterable[Corpus]) -> int:
    """A process for each core, or one in all for large data."""
    from joblib import cpu_count

    return int(cpu_count()) if sum(corpus.size for corpus in corpora) <= KEPT_BYTES // 4 else 1


def _evaluate(
    experiment: Experiment, corpus: Corpus, groups: Sequence[Sequence[Fold]], jobs: int | None
) -> Iterator[tuple[Sequence[Fold], list[FoldResult]]]:
    """Each group of folds with its results, as it ends."""
    from joblib import cpu_count

    jobs = min(jobs or default_jobs([corpus]), len(groups))
    if jobs == 1:
        yield from ((group, experiment.evaluate(corpus, group)) for group in groups)
        return
    threads = max(cpu_count() // jobs, 1)
    with closing(Processes((experiment, corpus), jobs, threads)) as workers:
        for group, done in workers.run(_evaluate_in_worker, groups):
            if done is None:
                raise EmgpError(f"The fit of {group[0].name} failed: {DIED} Try --jobs 1.")
            results, warnings = done
            for message in warnings:
                log.warning("%s", message)
            yield group, results


def _evaluate_in_worker(
    shared: tuple[Experiment, Corpus], group: Sequence[Fold]
) -> tuple[list[FoldResult], list[str]]:
    experiment, corpus = shared
    with kept_warnings() as warnings:
        return experiment.evaluate(corpus, group), warnings
