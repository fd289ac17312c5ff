"""Prints the tables of docs/results/steady.md: `python benchmarks/steady_tables.py [TABLE]...`."""

import sys
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

import emgp
from emgp.data.catalogue import open_dataset
from emgp.data.dataset import data_home
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.experiment import Experiment
from emgp.evaluation.folds import split
from emgp.evaluation.scored import measure

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import by_repetition, repetitions

SCORES = ("accuracy", "false_transitions_per_s", "lasting_label_ms")
SMOOTHERS = ("median", "majority", "ema")
ABLATIONS = ("bands=1", "whiten=0", "onsets=0", "releases=0", "drift=0", "sticky=0", "odds=1")


def row(name, *cells):
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def cells(scores):
    accuracy, transitions, milliseconds = np.mean(scores, axis=0)
    return f"{accuracy:.4f}", f"{transitions:.2f}", f"{milliseconds:.0f}"


def three_dc():
    corpus = Corpus(open_dataset("3dc", data_home() / "3dc"))
    return corpus, split("cross-session", corpus.table)


def scores_of(stage, examples, task):
    outputs = (emgp.Prediction(stage.run(e.frames), task, stage.output) for e in examples)
    metrics = measure(list(map(emgp.Scored, examples, outputs)))
    return [metrics[name] for name in SCORES]


def held_out(corpus, fold):
    return list(corpus.streams(fold.test[0], corpus.clips(fold.test[0])))


def rivals():
    """Three seeds. The smoothers share each fit of cema."""
    (corpus, folds), scores, seconds = three_dc(), defaultdict(list), defaultdict(list)
    for seed in range(3):
        for fold in folds:
            tests = held_out(corpus, fold)
            for name in ("cema", "steady:use_validation=0", "steady"):
                start = time.process_time()
                runner = Experiment(name, seed=seed).fit(corpus, fold).model.runner
                seconds[name].append(time.process_time() - start)
                scores[name].append(scores_of(runner, tests, corpus.task))
                for choice in SMOOTHERS if name == "cema" else ():
                    smoother = emgp.create("smoothers", choice).bind(runner.output)
                    smoother.fit(corpus.training_data(fold, seed).through(runner))
                    raw = [example.through(runner) for example in tests]
                    scores[f"cema, {choice}"].append(scores_of(smoother, raw, corpus.task))
    for name, each in scores.items():
        row(name, *cells(each), f"{np.mean(seconds[name]):.1f} s a fit" if seconds[name] else "")


def ablation():
    """Each cycle of the training block left out in turn, and then the test block."""
    corpus, folds = three_dc()
    for name in ("steady", *(f"steady:{option}" for option in ABLATIONS)):
        recipe, left_out, tested = emgp.create("recipes", name), [], []
        for fold in folds:
            block = replace(fold.train[0], cuts=())
            cycles = [
                next(corpus.streams(block, by_repetition(corpus.clips(block), [cycle])[0]))
                for cycle in repetitions(corpus.clips(block))
            ]
            for held in cycles:
                data = emgp.TrainingData([c for c in cycles if c is not held], [], corpus.task)
                left_out.append(
                    scores_of(recipe.fit(held.spec, data).compiled(), [held], data.task)
                )
            runner = Experiment(name).fit(corpus, fold).model.runner
            tested.append(scores_of(runner, held_out(corpus, fold), corpus.task))
        row(name, *cells(left_out), *cells(tested))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (rivals, ablation)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
