"""What `steady` withholds in long grips and untrained gestures, for docs/results/wearing.md.

python benchmarks/unknown_movement.py [--even | --odd]

Each person's first session trains, and the signal comes from their second.
"""

import logging
from collections import defaultdict

import numpy as np

import emgp
from electrodes import people, trials

GRIP_S, UNSCORED_S = 60, 0.5
ONSET_S, RELEASE_S = 0.8, 0.3  # cut from each trial of a spliced grip


def play(model, stream, played, scored):
    """The shares of right, wrong and `unknown` outputs in the trials of the `scored` classes."""
    rows = []
    for samples, name in played:
        outputs = stream.push(samples)
        if name in scored and len(outputs):
            named = np.where(outputs.valid, np.array(model.task.names)[outputs.indices], "rest")
            wrong = (named != name) & (named != "rest")
            marks = np.c_[named == name, wrong, np.array(outputs.status) == "unknown"]
            rows.append(marks[outputs.times >= outputs.times[0] + UNSCORED_S])
    return np.concatenate(rows).mean(axis=0)


def grips(first, second):
    model, rate = emgp.fit("steady", first), int(first[0].rate)
    for gesture in sorted(set(model.task.names) - {"rest"}):
        own = [samples for samples, name in trials(second) if name == gesture]
        held = np.concatenate([x[int(ONSET_S * rate) : -int(RELEASE_S * rate)] for x in own])
        grip = np.resize(held, (GRIP_S * rate, held.shape[1]))
        yield "A grip of a minute", play(model, model.stream(), [(grip, gesture)], {gesture})


def untrained(first, second, person):
    def gesture_of(recording):
        return recording.label_name(recording.labels.max())

    gestures = list(dict.fromkeys(map(gesture_of, first)))[1:]
    pair = {gestures[person % len(gestures)], gestures[(person + 3) % len(gestures)]}
    model = emgp.fit("steady", [take for take in first if gesture_of(take) not in pair])
    known = [take for take in second if gesture_of(take) not in pair]
    others = list(trials(take for take in second if gesture_of(take) in pair))
    stream = model.stream()
    stream.push(np.concatenate([take.samples for take in known]))
    stream.push(np.full((int(2 * model.rate), first[0].width), np.nan))
    yield "Two untrained gestures, after the others", play(model, stream, others, pair)
    yield "The same in a new stream", play(model, model.stream(), others, pair)
    yield "The same among the others", play(model, model.stream(), trials(second), pair)


if __name__ == "__main__":
    logging.getLogger("emgp").setLevel(logging.ERROR)
    print("| Test | Data | Right | Wrong | `unknown` |\n|---|---|---|---|---|")
    for name in ("3dc", "myo-readings"):
        rows = defaultdict(list)
        for person, (_, (first, second)) in enumerate(people(name)):
            for test, shares in (*grips(first, second), *untrained(first, second, person)):
                rows[test].append(shares)
        for test, shares in rows.items():
            cells = " | ".join(f"{share:.3f}" for share in np.mean(shares, axis=0))
            print(f"| {test} | `{name}` | {cells} |")
