"""A dataset made ready for folds: surveyed once, then loaded as far as memory allows."""

from __future__ import annotations

import hashlib
import logging
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emgp.base.errors import EmgpError
from emgp.data.dataset import Dataset, Session, natural
from emgp.data.factors import Choice, Conditions, FactorRow
from emgp.data.kinds import BUILT_IN, kind_in
from emgp.data.recording import Recording
from emgp.data.signal import Signal
from emgp.data.task import Task, is_known
from emgp.evaluation.clips import Clip, early_and_late, shuffled, splice, with_trials
from emgp.evaluation.copies import Fingerprint, copies_among, families, fingerprint
from emgp.evaluation.folds import Fold, Portion
from emgp.evaluation.recent import Loaded, Recent
from emgp.evaluation.rows import chosen_parts, factors_of, rows_of, table_of
from emgp.evaluation.windows import refuse_windows
from emgp.stages.training_data import Example, Lazy, TrainingData

status = logging.getLogger("emgp.status")


class Corpus:
    """A dataset, or `only` some of it, that has been read through once.

    Unless it looks for `changed_copies`, only recordings with the very same samples are copies, and
    overlapping windows are not refused.

    Attributes:
        signal: The rate, channels and unit that all recordings are brought to.
        task: What there is to predict.
        table: What was recorded, for a protocol to split.
        seconds: How long each label lasts in all.
        digest: Changes with any sample or label.
        takes: For each session, a number for each recording, which its copies share.
        repeats: For each session, the places of the recordings that copy an earlier one of it.
        caveats: Those of each split that has been looked at.
        durations: Of each recording, in seconds.
        size: Of all samples and targets, in bytes.
        simulated: Whether the dataset or any recording says that it is.
    """

    def __init__(
        self,
        dataset: Dataset,
        kinds: Sequence[type[Task]] = BUILT_IN,
        only: Conditions | None = None,
        changed_copies: bool = True,
    ) -> None:
        self.dataset, self.only, self.size = dataset, Choice.of(only), 0
        self.simulated, self._changed_copies = dataset.simulated, changed_copies
        self.seconds: dict[str, float] = defaultdict(float)
        self.durations: list[float] = []
        self.caveats: dict[object, list[str]] = {}
        self._recent = Recent()
        self._fitted_tasks: dict[Fold, Task] = {}
        self._digests: dict[Session, list[bytes]] = {}
        self._fingerprints: dict[Session, list[Fingerprint]] = defaultdict(list)
        self._surveys: list[Any] = []
        self._hash = hashlib.sha256()
        self.signal: Signal
        rows: list[FactorRow] = []
        for session in dataset.sessions():
            rows.append(dict(zip(("subject", "session"), session, strict=True)))
            if self.only.admits(rows[-1]):
                status.info("Reading %s", " ".join(session))
                recordings = self._read(session, kinds)
                rows += rows_of(session, recordings)
                self._survey(session, chosen_parts(recordings, self.only), kinds)
        self.table = table_of(rows, self.only)
        if not self._digests:
            chosen = " that meet all of --only" if self.only else ""
            raise EmgpError(f"The dataset has no recordings{chosen}.")
        self.task = self._kind.found(self._surveys)
        self.digest, self.sessions = self._hash.hexdigest(), list(self._digests)
        self.takes = self._takes()
        self.repeats = {session: set(self._copies([session])[:, 0]) for session in self.sessions}
        # Only the survey needs these, and the rest goes to every worker.
        del self._hash, self._fingerprints, self._surveys

    def describe(self) -> dict[str, Any]:
        """What was read, for `results.json`."""
        spec, names = self.signal.spec, self.table.factors
        return {
            "channels": [self.signal.channel_name(index) for index in range(spec.width)],
            "rate_hz": float(spec.rate),
            "unit": self.signal.unit,
            "recordings": len(self.durations),
            "seconds": {name: self.seconds[name] for name in sorted(self.seconds, key=natural)},
            "factors": {name: self.table.values(name) for name in names if name != "label"},
            "reading": self.dataset.reading(),
        }

    def _survey(
        self, session: Session, recordings: Sequence[Recording], kinds: Sequence[type[Task]]
    ) -> None:
        if self._changed_copies:
            refuse_windows(recordings)
        for recording in recordings:
            if not self._digests:
                self.signal = Signal.of(recording)
                self._kind = kind_in(recording, kinds)
            digest = hashlib.sha256(np.ascontiguousarray(recording.samples).data).digest()
            self._digests.setdefault(session, []).append(digest)
            if self._changed_copies:
                self._fingerprints[session].append(self._fingerprint(recording))
            self._hash.update(repr((session, recording.rate, recording.unit)).encode() + digest)
            for name in ("labels", "targets", "valid", "repetition"):
                self._hash.update(_bytes(getattr(recording, name)))
            self.simulated |= recording.simulated
            self.durations.append(recording.duration)
            self._surveys.append(self._kind.survey(recording))
            self._hash.update(repr(factors_of(recording)).encode() if recording.factors else b"")
            for label, start, stop in recording.trials():
                if label is not None:
                    name = recording.label_name(label)
                    self.seconds[name] += (stop - start) / recording.rate
        self.size += self._recent.keep(session, recordings).nbytes

    def _fingerprint(self, recording: Recording) -> Fingerprint:
        return fingerprint(self.signal.conform(recording, "the first"), recording.rate)

    def _takes(self) -> dict[Session, list[int]]:
        """A number for each recording, which its copies share."""
        remaining = iter(families(self._copies(self.sessions), len(self.durations)))
        return {s: list(islice(remaining, len(own))) for s, own in self._digests.items()}

    def _copies(self, sessions: Sequence[Session]) -> NDArray[np.intp]:
        """Pairs of a recording and an earlier one that it copies, counted through `sessions`."""
        digests = chain.from_iterable(self._digests[session] for session in sessions)
        firsts: dict[bytes, int] = {}
        exact = np.array([(at, firsts.setdefault(own, at)) for at, own in enumerate(digests)])
        changed = copies_among([one for session in sessions for one in self._fingerprints[session]])
        return np.vstack([exact[exact[:, 0] != exact[:, 1]], changed])

    def _load(self, session: Session) -> Loaded:
        loaded = self._recent.get(session)
        if loaded is None:
            recordings = chosen_parts(self._read(session, [self._kind]), self.only)
            loaded = self._recent.keep(session, recordings)
        return loaded

    def _read(self, session: Session, kinds: Sequence[type[Task]]) -> Sequence[Recording]:
        recordings = [recording for recording in self.dataset.load(*session) if len(recording)]
        prepared = kind_in(recordings[0], kinds).prepared(recordings) if recordings else []
        # Each slice would go through all annotations, and nothing after this reads them.
        return [replace(one, annotations=()) if one.annotations else one for one in prepared]

    def clips(self, portion: Portion, without: Iterable[Portion] = ()) -> list[Clip]:
        """The selected samples, less any recording that has a copy in the other portions."""
        session = portion.subject, portion.session
        others = {(other.subject, other.session) for other in without} - {session}
        elsewhere = {take for other in others for take in self.takes[other]}
        key = portion, frozenset(elsewhere.intersection(self.takes[session]))
        known = self._load(session).clips
        if key not in known:
            known[key] = self._cut(*key)
        return list(known[key])

    def _cut(self, portion: Portion, left_out: Collection[int]) -> list[Clip]:
        session, clips = (portion.subject, portion.session), []
        for index, recording in enumerate(self._load(session).recordings):
            is_copy = index in self.repeats[session] or self.takes[session][index] in left_out
            if not is_copy and factors_of(recording) == dict(portion.factors):
                clips.append(Clip.whole(recording))
        if portion.kept is not None:
            clips = with_trials(clips, set(portion.kept))
        for cut in portion.cuts:
            early, late = early_and_late(clips, self.task.cuts_trials)
            clips = early if cut == "early" else late
        return clips

    def fingerprints_in(
        self, chosen: Iterable[Portion], without: Collection[Portion] = ()
    ) -> list[Fingerprint]:
        """Of each recording that `clips` takes any samples from."""
        clips = (clip for portion in chosen for clip in self.clips(portion, without))
        recordings = (recording for recording, _ in groupby(clip.recording for clip in clips))
        prints = map(self._fingerprint, recordings)
        return list({found.tobytes(): found for found in prints}.values())

    def streams(self, portion: Portion, clips: Sequence[Clip]) -> Iterator[Example]:
        """The clips as one shuffled stream, or as one each if the dataset is not spliced."""
        names = portion.subject, portion.session
        groups = [shuffled(clips, *names)] if self.dataset.spliced else [[clip] for clip in clips]
        return (splice(group, self.signal, self.task, *names) for group in groups if group)

    def training_data(self, fold: Fold, seed: int) -> TrainingData:
        """All that a fit of this fold may see: no test sample, and no copy of one."""

        def examples(chosen: Collection[Portion], without: Collection[Portion]) -> Lazy:
            return Lazy(
                lambda: (e for s in chosen for e in self.streams(s, self.clips(s, without)))
            )

        train = examples(fold.train, fold.validation + fold.test)
        if fold not in self._fitted_tasks:  # it takes a pass over the data
            if not any(is_known(example.truth).any() for example in train):
                raise EmgpError(
                    f"{fold.name} has no labelled training data that it does not also test."
                )
            self._fitted_tasks[fold] = self.task.fitted(example.truth for example in train)
        seen = partial(self.fingerprints_in, fold.train + fold.validation, fold.test)
        validation = examples(fold.validation, fold.test)
        return TrainingData(train, validation, self._fitted_tasks[fold], seed, fingerprints=seen)


def _bytes(values: Any) -> bytes:
    array = np.asarray(values)
    return (array.astype(str) if array.dtype == object else array).tobytes()
