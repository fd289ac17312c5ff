"""Losses and scores of outputs `(batch, outputs, values)`, over the frames whose truth is known."""

from torch import Tensor

from emgp.nn.batches import Batch


def cross_entropy(scores: Tensor, batch: Batch) -> Tensor:
    known = batch.targets >= 0
    # Classes first: torch vectorises a softmax over a short axis only if that is not the last.
    logs = scores.mT.log_softmax(dim=1).gather(1, batch.targets.mT.long().clamp(min=0))
    return -(logs * known.mT).sum() / known.sum().clamp(min=1)


def accuracy(scores: Tensor, batch: Batch) -> Tensor:
    right = scores.argmax(dim=-1, keepdim=True) == batch.targets
    return right.sum() / (batch.targets >= 0).sum().clamp(min=1)


def squared_error(values: Tensor, batch: Batch) -> Tensor:
    known = batch.targets.isfinite()
    errors = (values[:, :, None] - batch.targets.nan_to_num()) * known
    return errors.square().sum() / known.sum().clamp(min=1)
