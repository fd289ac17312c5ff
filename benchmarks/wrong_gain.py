"""How often a wrong unit or gain names a wrong gesture, for docs/results/electrodes.md.

python benchmarks/wrong_gain.py [--even | --odd]

Each person's first session trains, and the next is multiplied by a factor. A wrong unit does just
that. A wrong amplifier leaves the converter's step as it was, so for that case noise of a tenth of
a step hides the step. A cell is a mean over each set's people, and then over the sets.
"""

import logging
from itertools import islice

import numpy as np

import emgp
from electrodes import people, trials
from emgp.data.dataset import data_home

SETS = ("3dc", "ciil", "intensity", "multiday", "myo-armband", "myo-readings", "unibo")
FACTORS = {"1/1000": 1e-3, "1/32": 1 / 32, "1/10": 0.1, "1/4": 0.25, "1": 1}
FACTORS |= {"4": 4, "10": 10, "32": 32, "1000": 1e3}
PEOPLE, ROUNDS = 4, 4
UNSCORED_S, LONGEST_S = 0.5, 3


def some_trials(session):
    """(samples, name) of some trials: a rest before every two gestures."""
    rate = session[0].rate
    long = [(x[: int(LONGEST_S * rate)], name) for x, name in trials(session) if len(x) > rate]
    rests = [trial for trial in long if trial[1] == "rest"]
    gestures = [trial for trial in long if trial[1] != "rest"]
    picks = np.random.default_rng(0).choice(len(gestures), (ROUNDS, 2))
    return [
        trial
        for index, pair in enumerate(picks)
        for trial in (rests[index % len(rests)], *(gestures[pick] for pick in pair))
    ]


def without_grain(samples):
    steps = abs(np.diff(samples, axis=0))
    grain = np.min(steps, where=steps > 0, initial=abs(samples).max())
    return samples + grain * np.random.default_rng(0).uniform(-0.1, 0.1, samples.shape)


def wrong(model, played, factor, fresh):
    """The share of outputs that name a gesture that is not made."""
    stream, found = model.stream(), []
    for samples, name in played:
        outputs = (model.stream() if fresh else stream).push(np.float32(factor * samples))
        named = np.array(model.task.names)[outputs.indices]
        mistaken = outputs.valid & (named != name) & (named != "rest")
        found.append(mistaken[outputs.times >= outputs.times[0] + UNSCORED_S])
    return np.concatenate(found).mean()


def rows(first, second):
    exact = some_trials(second)
    mistakes = {"Unit": exact, "Amplifier": [(without_grain(x), name) for x, name in exact]}
    for recipe in ("steady", "log-lda"):
        model = emgp.fit(recipe, first)
        for mistake, given in mistakes.items():
            for start, fresh in {"One stream": False, "Each trial afresh": True}.items():
                shares = [wrong(model, given, factor, fresh) for factor in FACTORS.values()]
                yield f"`{recipe}` | {mistake} | {start}", shares


if __name__ == "__main__":
    logging.getLogger("emgp").setLevel(logging.ERROR)
    sets = []
    for name in SETS:
        if (data_home() / name).exists():
            found = [dict(rows(own[0], own[1])) for _, own in islice(people(name), PEOPLE)]
            sets.append({row: np.mean([own[row] for own in found], axis=0) for row in found[0]})
    print(
        f"| Recipe | Mistake | Played as | {' | '.join(FACTORS)} |\n{'|---' * (len(FACTORS) + 3)}|"
    )
    for row in sets[0]:
        shares = np.mean([means[row] for means in sets], axis=0)
        print(f"| {row} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")
