"""Prints the table of docs/results/live.md: how well a backlog is told from a loss or a drift."""

from collections.abc import Callable

import numpy as np

from emgp.live.arrival import STALE_SECONDS
from emgp.live.pace import Pace

PACKET, RUNS = 0.01, 60
rng = np.random.default_rng(0)

Link = Callable[[np.ndarray], np.ndarray]
LINKS: dict[str, Link] = {
    "Up to 2 ms of jitter": lambda sent: sent + rng.uniform(0, 0.002, len(sent)),
    "Turns 30 ms apart, with retries": lambda sent: (
        0.03 * np.ceil((sent + rng.exponential(0.015, len(sent))) / 0.03)
    ),
    "Up to 80 ms of jitter": lambda sent: sent + rng.uniform(0, 0.08, len(sent)),
}


def received(sent: np.ndarray, link: Link) -> tuple[np.ndarray, np.ndarray]:
    """When each packet comes, and whether it is called late."""
    come = np.maximum.accumulate(link(sent))
    pace, late = Pace(come[0]), []
    for number, at in enumerate(come):
        late.append(at - pace.due(number * PACKET) > STALE_SECONDS)
        pace.hear((number + 1) * PACKET, at)
    return come, np.array(late)


def backlog_missed(link: Link, speed: float) -> float:
    """Of the packets over 0.5 s old after a stall of 1 s, the share that is not called late."""
    made = np.arange(1500) * PACKET
    stall = rng.uniform(1, 2)
    sent = np.where(made < stall, made, np.maximum(made, stall + 1 + (made - stall) / speed))
    come, late = received(sent, link)
    return float(1 - late[come - made > 0.5].mean())


def late_after_a_loss(link: Link) -> float:
    made = np.arange(900) * PACKET
    return float(received(made + (made > 2) * rng.uniform(0.4, 2), link)[1].sum() * PACKET)


if __name__ == "__main__":
    for name, link in LINKS.items():
        missed = [[backlog_missed(link, speed) for _ in range(RUNS)] for speed in (2, 1.25, 1.1)]
        waits = [late_after_a_loss(link) for _ in range(RUNS)]
        drifting = [received(np.arange(30_000) * PACKET * pace, link)[1] for pace in (0.98, 1.02)]
        cells = [f"{share:.3f}" for share in np.mean(missed, axis=1)]
        cells += [f"{np.median(waits):.2f} s, {max(waits):.2f} s", f"{np.mean(drifting):.3f}"]
        print(f"| {name} |", " | ".join(cells), "|")
