"""How often `steady` leaves out an electrode on real recordings, for docs/results/electrodes.md.

python benchmarks/electrodes.py [--even | --odd]

Each person's first session trains, and the later ones are played; with one session, its halves.
`--even` takes every other person: those on whom the symptoms were chosen. `--odd` takes the
others, or the only one.
"""

import logging
import sys
from dataclasses import replace

import numpy as np

import emgp
from emgp.data.dataset import data_home

SETS = (
    "3dc", "ciil", "ciil-minimal", "flexemg", "intensity", "longterm-myo", "multiday",
    "myo-armband", "myo-readings", "myodisco", "ninapro-db1", "unibo",
)  # fmt: skip


def people(name):
    """Each person's sessions, as lists of recordings."""
    dataset = emgp.create("datasets", name, data_home() / name)
    sessions = dataset.sessions()
    subjects = list(dict.fromkeys(subject for subject, _ in sessions))
    if "--even" in sys.argv:
        subjects = subjects[::2]
    if "--odd" in sys.argv:
        subjects = subjects[1::2] or subjects
    for subject in subjects:
        own = [list(dataset.load(*session)) for session in sessions if session[0] == subject]
        if len(own) == 1:
            own = [own[0][::2], own[0][1::2] or own[0]]
        yield subject, own


def trials(session):
    """(samples, name) of each stretch with one label."""
    for recording in session:
        for label, start, stop in recording.trials():
            yield recording.samples[start:stop], recording.label_name(label)


def report(name):
    seconds, findings = 0.0, []
    for subject, (first, *later) in people(name):
        model = emgp.fit("steady", [replace(recording, targets=None) for recording in first])
        for number, session in enumerate(later, 2):
            stream = model.stream()
            stream.push(np.concatenate([recording.samples for recording in session]))
            seconds += sum(recording.duration for recording in session)
            findings += [
                f"person {subject}, session {number}: channel {channel + 1} "
                f"{stream.latest_faults[channel].name.lower()} for {samples / model.rate:.1f} s"
                for channel, samples in enumerate(stream.left_out)
                if samples
            ]
    print(f"| `{name}` | {seconds / 60:.0f} | {'; '.join(findings) or 'None'} |", flush=True)


if __name__ == "__main__":
    logging.getLogger("emgp").setLevel(logging.ERROR)
    print("| Set | Minutes | Left out |\n|---|---|---|")
    for name in SETS:
        if (data_home() / name).exists():
            report(name)
