"""Prints the table of docs/results/copies.md: how often a changed copy of a recording is found."""

from collections.abc import Callable
from itertools import islice

import numpy as np
from scipy import signal

from emgp.data import open_dataset
from emgp.evaluation.copies import copies_among, fingerprint

SETS = (  # the name, and the most seconds and channels of each recording
    ("3dc", 5, 10),
    ("3dc", 1, 10),
    ("3dc", 0.2, 10),
    ("multiday", 2, 4),
    ("ciil", 3, 8),
    ("ciil", 3, 1),
    ("ciil", 0.5, 8),
    ("ciil", 0.2, 8),
    ("ciil", 0.5, 1),
    ("longterm-myo", 1.5, 8),
    ("ninapro-db1", 16, 10),
    ("unibo", 4, 4),
)
COUNT = 60

Take = tuple[np.ndarray, float]


def cut(samples: np.ndarray, rate: float) -> Take:
    return samples[len(samples) // 7 : -len(samples) // 6], rate


def filtered(samples: np.ndarray, rate: float) -> Take:
    band = min(20, rate / 20), min(450, 0.45 * rate)
    sections = signal.butter(4, band, "bandpass", fs=rate, output="sos")
    return signal.sosfilt(sections, samples, axis=0), rate


def scaled(samples: np.ndarray, rate: float) -> Take:
    return (samples * 1e-3).astype(np.float32), rate


def reordered(samples: np.ndarray, rate: float) -> Take:
    return np.roll(samples, 1, axis=1), rate


def resampled(samples: np.ndarray, rate: float) -> Take:
    other = 1000 if rate > 1000 else 512
    return signal.resample_poly(samples, other, round(rate), padtype="mean"), other


CHANGES: dict[str, Callable[..., Take]] = {
    "Scaled": scaled,
    "Cut": cut,
    "Filtered": filtered,
    "Cut and filtered": lambda *take: cut(*filtered(*take)),
    "Resampled": resampled,
    "Reordered": reordered,
    "Reordered and filtered": lambda *take: reordered(*filtered(*take)),
}


def takes_of(name: str, seconds: float, channels: int) -> list[Take]:
    """Each is from a recording of its own, or from another part of a long one."""
    dataset = open_dataset(name)
    recordings = (one for session in dataset.sessions() for one in dataset.load(*session))
    takes = (
        (one.samples[start : start + length, :channels].astype(float), one.rate)
        for one in recordings
        for length in [round(seconds * one.rate)]
        for start in range(0, max(len(one) // 2, 1), max(length, round(10 * one.rate)))
    )
    return list(islice(takes, COUNT))


if __name__ == "__main__":
    print("| Recordings |", " | ".join(CHANGES), "|\n" + "|---" * (len(CHANGES) + 1) + "|")
    for name, seconds, channels in SETS:
        takes = takes_of(name, seconds, channels)
        originals = [fingerprint(*take) for take in takes]
        shares = []
        for change in CHANGES.values():
            found = copies_among([fingerprint(*change(*take)) for take in takes], originals)
            shares.append(f"{len(set(found[:, 0])) / len(takes):.2f}")
        alone = ", one channel" * (channels == 1)
        print(f"| `{name}`, {seconds} s{alone} |", " | ".join(shares), "|")
