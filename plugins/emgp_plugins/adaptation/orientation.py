"""Brings the rings of several people to one orientation, so that one model can learn from all."""

from collections import Counter
from dataclasses import replace
from itertools import chain

import numpy as np

from emgp import Example, Spec, TrainingData
from emgp.models import Array, ClassStatistics, activity
from emgp_plugins.adaptation.placement import placements

_ROUNDS = 4
_BETTER = 0.9  # a ring is turned only if that leaves at most this share of its misfit


def orient(spec: Spec, data: TrainingData) -> TrainingData:
    """Turns and mirrors each session's channels until its classes look most like everyone's.

    The commonest orientation is kept. The data of one person, or with no ring, is left as it is.
    """
    if not any(grid.wraps for grid in spec.montage.grids):
        return data
    if len({example.subject for example in data.train}) < 2:
        return data
    patterns = _patterns(spec, data)
    orders = np.array([p.order(spec.montage, spec.width) for p in placements(spec.montage)])
    turned = np.stack([pattern[:, orders].swapaxes(0, 1) for pattern in patterns.values()])

    sessions, template = np.arange(len(turned)), turned[:, 0].mean(axis=0)
    for _ in range(_ROUNDS):
        misfits = np.square(turned - template).sum(axis=(2, 3, 4))
        misfits[:, 0] *= _BETTER
        chosen = misfits.argmin(axis=1)
        template = turned[sessions, chosen].mean(axis=0)
    back = np.argsort(orders[Counter(chosen.tolist()).most_common(1)[0][0]])
    order_of = dict(zip(patterns, orders[chosen][:, back], strict=True))
    return data.mapped(
        lambda e: replace(e, frames=e.frames.take(order_of[e.subject, e.session], 1))
    )


def _patterns(spec: Spec, data: TrainingData) -> dict[tuple[str, str], Array]:
    """Each session's classes, `(classes, channels, 2)`, less each channel's gain.

    They are the sizes of differences in time, which no offset reaches.
    """
    sessions: dict[tuple[str, str], list[Example]] = {}
    stage = activity(spec)
    seen = data.through(stage)
    for example in chain(seen.train, seen.validation):
        sessions.setdefault((example.subject, example.session), []).append(example)
    patterns = {}
    for session, examples in sessions.items():
        found = ClassStatistics.of(examples, data.task.size, stage.output.width, diagonal=True)
        means = found.means.reshape(-1, *stage.output.shape)[:, :, 1:3]
        patterns[session] = means - means.mean(axis=0)
    return patterns
