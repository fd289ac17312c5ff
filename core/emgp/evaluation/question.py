"""Which split a user asks for: a protocol, their own two sides, or the default."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from emgp.base.errors import EmgpError
from emgp.base.options import split_options
from emgp.base.plugins import create
from emgp.data.dataset import Dataset
from emgp.data.factors import Choice, Conditions, Table
from emgp.evaluation.corpus import Corpus
from emgp.evaluation.folds import Fold, Split, folds_of, refuse_shared_rows, split
from emgp.evaluation.tails import without_tails


@dataclass(frozen=True)
class Question:
    """A `protocol` by name, or what to `train` and `test` on, or neither."""

    protocol: str | None
    train: Choice
    test: Choice

    @classmethod
    def of(
        cls, protocol: str | None, train: Conditions | None = None, test: Conditions | None = None
    ) -> Question:
        """Refuses the mistakes that show before any data is read."""
        if protocol and (train or test):
            raise EmgpError(
                "--train and --test are a split of their own. Drop --protocol, or use --only."
            )
        if protocol:
            create("protocols", protocol)
        return cls(protocol, Choice.of(train), Choice.of(test))

    def factors(self) -> list[str]:
        """The names of those that the split goes by."""
        by = split_options(self.protocol or "")[1].get("by")
        return [*self.train.wanted, *self.test.wanted, *([by] if by else [])]

    def answer(self, corpus: Corpus) -> tuple[str, list[Fold]]:
        """The name of the split that is used, and its folds."""
        if self.train or self.test:
            return "train-test", folds_of(_chosen(corpus.table, self.train, self.test))
        if self.protocol:
            return self.protocol, split(self.protocol, corpus.table)
        protocol = _default_protocol(corpus.dataset, corpus.table)
        return protocol, [without_tails(fold, corpus) for fold in split(protocol, corpus.table)]


def _chosen(table: Table, train: Choice, test: Choice) -> Iterator[Split]:
    """The split that `--train` and `--test` ask for. A side that is not given is all the rest.

    Each subject who has both sides gets a model of their own, unless the split is by subject.
    """
    trained, tested = table.where(train.wanted), table.where(test.wanted)
    if not train:
        trained -= tested
    if not test:
        tested -= trained
    if not trained or not tested:
        raise EmgpError(f"These conditions leave nothing to {'test' if trained else 'train'} on.")
    refuse_shared_rows("of --train and --test", [trained, tested])
    if "subject" in {*train.wanted, *test.wanted}:
        yield Split("all", trained, tested)
        return
    tests = tested.by("subject")
    for subject, own in trained.by("subject").items():
        if subject in tests:
            yield Split(subject, own, tests[subject])


def _default_protocol(dataset: Dataset, table: Table) -> str:
    """The dataset's own, or else the hardest test of a personal decoder that the data allows."""
    people = table.by("subject").values()
    possible = {
        "cross-subject": len(people) > 1,
        "cross-session": any(len(own.by("session")) > 1 for own in people),
    }
    if dataset.protocol and possible.get(dataset.protocol, True):
        return dataset.protocol
    return "cross-session" if possible["cross-session"] else "within-session"
