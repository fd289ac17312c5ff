"""Native operations on a block of fixed length `(time, width)`, in terms that ONNX has.

Each function takes the block, the memory, and the arguments that cpp/ops/ documents. A block
always gives the same number of frames, so those from before an operation's first output are NaN.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from math import log, sqrt
from typing import Any, get_args

import numpy as np
import torch
from scipy.signal import sosfilt
from torch import Tensor, inf, nan

from emgp import Op, ops
from emgp_plugins.onnx.algebra import floats
from emgp_plugins.onnx.attention import positions, self_attention
from emgp_plugins.onnx.control import repeat
from emgp_plugins.onnx.electrodes.complete import completed
from emgp_plugins.onnx.electrodes.contact import watch
from emgp_plugins.onnx.electrodes.fill import fill
from emgp_plugins.onnx.features import features
from emgp_plugins.onnx.mains import mains
from emgp_plugins.onnx.memory import Memory
from emgp_plugins.onnx.recurrent import gru, lstm
from emgp_plugins.onnx.wearer.follow import follow
from emgp_plugins.onnx.wearer.tare import Tare
from emgp_plugins.onnx.wearer.track import track

Array = np.ndarray
OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "features": features,
    "fill": fill,
    "follow": follow,
    "gru": gru,
    "log_features": features,
    "lstm": lstm,
    "mains": mains,
    "positions": positions,
    "self_attention": self_attention,
    "track": track,
}


def run(op: Op, x: Tensor, memory: Memory) -> Tensor:
    """The frames that `op` gives for one block."""
    return OPERATIONS[op.name](x, memory, *op.arguments)


def supports(op: Op) -> bool:
    """Whether it and all inside it have a form here. Three of the feature sets have none."""
    if op.name == "features":
        return int(np.asarray(op.arguments[0])) < 2
    return op.name in OPERATIONS and all(map(supports, op.children))


def _operation(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    OPERATIONS[function.__name__] = function
    return function


def _average(x: Tensor, share: Tensor, first: Tensor, memory: Memory) -> Tensor:
    """`first`, then `h += share * (x - h)` at each frame where x is valid, in log(time) steps."""
    valid = x.isfinite()
    before, keep = memory.recall(first)
    total = torch.cat([before, torch.where(valid, share * x, 0)])
    decay = torch.cat([torch.zeros_like(before), torch.where(valid, 1 - share, 1)])
    for lag in (2**power for power in range(len(x).bit_length())):
        total = torch.cat([total[:lag], total[lag:] + decay[lag:] * total[:-lag]])
        decay = torch.cat([decay[:lag], decay[lag:] * decay[:-lag]])
    keep(total[-1:])
    return total


def _held(x: Tensor, first: float, memory: Memory) -> Tensor:
    """`first`, then the latest valid value at each frame."""
    before, keep = memory.recall(torch.full_like(x[:1], first))
    frames = torch.cat([before, x])
    valid = frames.isfinite()
    ranks = valid.long().cumsum(0)
    by_rank = torch.cat([before, frames]).scatter(0, torch.where(valid, ranks, 0), frames)
    held = by_rank.gather(0, ranks)
    keep(held[-1:])
    return held


def _count(counted: Tensor, restart: Tensor, memory: Memory) -> Tensor:
    """How many frames have counted since the last restart."""
    before, keep = memory.recall(torch.zeros_like(counted[:1], dtype=torch.float))
    total = before + counted.float().cumsum(0)
    count = total - _held(torch.where(restart, total, nan), 0, Memory())[1:]
    keep(count[-1:])
    return count


@_operation
def chain(x: Tensor, memory: Memory, _: int, *ops: Op) -> Tensor:
    return reduce(lambda frames, op: run(op, frames, memory), ops, x)


@_operation
def parallel(x: Tensor, memory: Memory, join: int, _: int, *ops: Op) -> Tensor:
    parts = [run(op, x, memory) for op in ops]
    return reduce(torch.add if join == 1 else torch.mul, parts) if join else torch.cat(parts, dim=1)


@_operation
def guard(x: Tensor, memory: Memory, bridge: int, limits: Array) -> Tensor:
    present, held = x.isfinite(), _held(x, 0, memory)
    missing = _count(~present, present, memory)
    started = _held(torch.where(present, 1, nan), 0, memory)[1:] > 0
    known = memory.preceded(started & (missing <= bridge), torch.zeros_like(present[:1]))
    same = (x == held[:-1]) & known[:-1]
    usable = known[1:] & (_count(same, present & ~same, memory) < floats(limits))
    return torch.where(usable, held[1:], nan)


@_operation
def biquads(
    x: Tensor, memory: Memory, count: int, taps: Array, gain: float, dc_gain: float, steady: int
) -> Tensor:
    """One matrix from the block and the delays to the outputs and the next delays.

    A channel starts afresh after each gap, so a block takes one more product for each.
    """
    ones, length = np.ones((count, 1)), len(x)
    unit = np.eye(length + 2 * count)
    sections = np.hstack([ones, taps[:, :2], ones, -taps[:, 2:]])
    before = unit[length:].reshape(count, 2, -1)
    outputs, delays = sosfilt(sections, unit[:length], axis=0, zi=before)
    response = floats(np.vstack([gain * outputs, delays.reshape(2 * count, -1)]))

    state, keep = memory.recall(torch.full((1 + 2 * count, x.shape[1]), nan))
    valid = x.isfinite()
    opens = valid & ~torch.cat([state[-1:], x[:-1]]).isfinite()
    stretches = torch.where(valid, opens.long().cumsum(0), -1)

    def filtered(stretch: Tensor | int, before: Tensor, y: Tensor, after: Tensor) -> list[Tensor]:
        """Adds a stretch that starts from the offset and the delays `before`."""
        own, offset = stretches == stretch, before[:1]
        result = response @ torch.cat([torch.where(own, x - offset, 0), before[1:]])
        ended = torch.cat([offset, result[length:]])
        y = torch.where(own, result[:length] + offset * dc_gain, y)
        return [y, torch.where(own[-1:], ended, after)]

    def afresh(index: Tensor, *so_far: Tensor) -> list[Tensor]:
        first = torch.where(opens & (stretches == index + 1), x, 0).sum(dim=0, keepdim=True)
        before = torch.cat([first * float(steady), torch.zeros_like(state[1:])])
        return filtered(index + 1, before, *so_far)

    continued = filtered(0, state, nan * x, nan * state)
    y, state = repeat(opens.long().sum(dim=0).max(), afresh, *continued)
    keep(state)
    return y


@_operation
def decimate(x: Tensor, memory: Memory, factor: int, first: int) -> Tensor:
    return x[first % factor :: factor]


@_operation
def resample(
    x: Tensor, memory: Memory, up: int, down: int, phases: int, taps: int, table: Array
) -> Tensor:
    newest, phase = np.divmod(np.arange(len(x) * up // down) * down, up)
    frames = memory.preceded(x, x[:1].expand(taps - 1, -1))
    windows = frames[torch.from_numpy(newest[:, None] + np.arange(taps))]
    return (floats(table[phase * phases // up, None]) @ windows)[:, 0]


@_operation
def affine(x: Tensor, memory: Memory, scale: Array, shift: Array) -> Tensor:
    return x * floats(scale).flatten() + floats(shift).flatten()


def _map(x: Tensor, memory: Memory, function: int) -> Tensor:
    name = get_args(ops.Function)[function]
    if name == "log":
        return torch.where(x == inf, nan, torch.where(x < 1e-37, 1e-37, x).log())
    if name == "exp":
        return torch.where(x > 87, 87, x).exp()
    result: Tensor = torch.where(x < 0, 0, x) if name == "relu" else getattr(torch, name)(x)
    return result


OPERATIONS["map"] = _map


@_operation
def conv(x: Tensor, memory: Memory, groups: int, *arguments: Any) -> Tensor:
    kernel, dilation, stride, _, weight, bias, relu = arguments
    runs = x.unflatten(1, (groups, -1))
    if kernel > 1:
        frames = memory.preceded(runs, torch.zeros((kernel - 1) * dilation, *runs.shape[1:]))
        taps = np.arange(0, len(x), stride)[:, None] + dilation * np.arange(kernel)
        runs = frames[torch.from_numpy(taps)].transpose(1, 2).flatten(2)
    y = (runs @ floats(weight).flatten(0, 1) + floats(bias)).flatten(1)
    return torch.where(y < 0, 0, y) if relu else y


@_operation
def norm(x: Tensor, memory: Memory, size: int, gain: Array, bias: Array, epsilon: float) -> Tensor:
    runs = x.unflatten(1, (-1, size))
    return torch.layer_norm(runs, [size], floats(gain), floats(bias), epsilon).flatten(1)


@_operation
def reorder(x: Tensor, memory: Memory, order: Array) -> Tensor:
    return x[:, floats(order).long()]


@_operation
def take(x: Tensor, memory: Memory, size: int, _: int, runs: Array) -> Tensor:
    return reorder(x, memory, (size * runs[:, None] + np.arange(size)).ravel())


@_operation
def softmax(x: Tensor, memory: Memory) -> Tensor:
    return _masked(x.nan_to_num().softmax(dim=1), x)


@_operation
def normalise(x: Tensor, memory: Memory) -> Tensor:
    return (x + 1e-30) / (x + 1e-30).sum(dim=1, keepdim=True)


@_operation
def reject(x: Tensor, memory: Memory, confidence: float) -> Tensor:
    return torch.where((x >= confidence).any(dim=1, keepdim=True), x, nan)


@_operation
def explain(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    return run(arguments[-1], x, memory)


@_operation
def ema(x: Tensor, memory: Memory, alpha: Array) -> Tensor:
    means = _average(x, floats(alpha), torch.zeros_like(x[:1]), memory)
    return torch.where(x.isfinite(), means[1:], nan)


@_operation
def recentre(x: Tensor, memory: Memory, alpha: float, steps: Array, *to_steps: Array) -> Tensor:
    offsets = ema(affine(x, memory, *to_steps), memory, np.array(alpha))
    return x - offsets.round() * floats(steps)


@_operation
def rolling(x: Tensor, memory: Memory, prior: int, horizon: int) -> Tensor:
    valid, zero = (x * x).isfinite(), torch.zeros_like(x[:1])
    share = 1 / (prior + _count(valid, torch.zeros_like(valid), memory)).clamp(max=horizon)
    mean = _average(torch.where(valid, x, nan), share, zero, memory)
    variance = _average((x - mean[:-1]) * (x - mean[1:]), share, zero + 1, memory)
    return torch.where(valid, (x - mean[1:]) / (variance[1:] + 1e-12).sqrt(), 0 * x)


@_operation
def lookup(x: Tensor, memory: Memory, rows: int, size: int, table: Array) -> Tensor:
    index = torch.where((x >= 0) & (x < rows), x, rows).long()
    return floats(np.vstack([table, np.full(size, np.nan)]))[index].flatten(1)


@_operation
def standardize(x: Tensor, memory: Memory, size: int, needed: int, *arguments: Any) -> Tensor:
    scale, shift, components, projection = arguments
    vectors = affine(x, memory, scale, shift).unflatten(1, (-1, size))
    enough = vectors.isfinite().sum(dim=2, keepdim=True) >= needed
    vectors = torch.where(enough, vectors.nan_to_num(0, 0, 0), nan)
    return (vectors @ floats(projection) if components else vectors).flatten(1)


@_operation
def contact(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    return watch(x, run(arguments[-1], x, memory), memory, *arguments[:-1])


@_operation
def complete(x: Tensor, memory: Memory, *arguments: Any) -> Tensor:
    return completed(x, run(arguments[-1], x, memory), memory, *arguments[:-1])


@_operation
def covariance(x: Tensor, memory: Memory, hop: int) -> Tensor:
    hops = torch.unflatten(x, 0, (-1, hop))
    return (hops.mT @ hops).flatten(1) / hop


@_operation
def matrix_log(x: Tensor, memory: Memory, size: int, steps: int) -> Tensor:
    frames, x = len(x), x.reshape(-1, size * size)
    trace = x[:, :: size + 1].sum(dim=1, keepdim=True) + 1e-30
    power = (x * 0.5 / trace).view(-1, size, size)
    total = power * (log(2) + 0.20355)
    for _ in range(1, steps):
        power = 2 * power - power @ power
        total = total + log(2) * power
    rows, columns = np.triu_indices(size)
    upper = reorder(total.flatten(1), memory, rows * size + columns)
    level = (2 * trace).log() - 0.23106 - log(2) * steps
    norms = floats(np.where(rows == columns, 1, sqrt(2)))
    return (upper * norms + level * floats(rows == columns)).reshape(frames, -1)


@_operation
def state_filter(x: Tensor, memory: Memory, transitions: Array) -> Tensor:
    def update(belief: Tensor, likelihood: Tensor) -> Tensor:
        joint = likelihood * (belief @ floats(transitions)).nan_to_num(1)
        return joint / joint.sum()

    return memory.recur(update, x, torch.full_like(x[0], nan))


@_operation
def hysteresis(x: Tensor, memory: Memory, odds: float) -> Tensor:
    def update(last: Tensor, frame: Tensor) -> Tensor:
        leads = (torch.arange(len(last)) == last.nan_to_num().argmax()) & last.isfinite()
        return torch.where(leads, frame * odds, frame)

    return memory.recur(update, x, torch.full_like(x[0], nan))


@_operation
def confidence(x: Tensor, memory: Memory, decoder: Op, *arguments: float) -> Tensor:
    alpha, scale, tail, lapse = arguments
    decided = run(decoder, x, memory)
    classes = decided.shape[1]
    best = _masked(x.unflatten(1, (-1, classes)).amax(dim=1), decided)

    def update(last: Tensor, frame: Tensor) -> Tensor:
        return (1 - alpha) * last.nan_to_num(0) + alpha * frame

    weighed = torch.cat([best, _masked(torch.ones_like(best[:, :1]), best)], dim=1)
    sums = memory.recur(update, weighed, torch.zeros_like(weighed[0]))
    average = (sums[:, :-1] / sums[:, -1:]).nan_to_num(0)
    label = decided.nan_to_num().argmax(dim=1, keepdim=True)
    margins = (average.gather(1, label) - average).clamp(min=0)
    rivals = margins < 1e4
    others = (rivals.sum(dim=1, keepdim=True) - 1).clamp(min=1)
    mean = (margins * rivals).sum(dim=1, keepdim=True) / others
    odds = (1.001 + margins / (scale * (mean + 0.1).sqrt())) ** -tail
    odds = torch.where(torch.arange(classes) == label, 1, odds)
    return _masked((1 - lapse) * odds / odds.sum(dim=1, keepdim=True) + lapse / classes, decided)


@_operation
def warm_up(x: Tensor, memory: Memory, *arguments: int) -> Tensor:
    valid = x[:, :1].isfinite()
    return torch.where(_count(valid, ~valid, memory) > arguments[-1], x, nan)


@_operation
def tare(x: Tensor, memory: Memory, head: Op, *arguments: Any) -> Tensor:
    return Tare(partial(run, head), *arguments).run(x, memory)


@_operation
def settle(x: Tensor, memory: Memory, alpha: float, *arguments: Any) -> Tensor:
    moving, resting, returns, table = arguments
    lowest, highest, haste, rest = floats(table)
    opening = ((resting - x[:, -1:]) / (resting - moving)).clamp(0, 1)
    frames = _masked(torch.cat([x[:, :-1].clamp(lowest, highest), opening], dim=1), x)

    def update(last: Tensor, frame: Tensor) -> Tensor:
        before = torch.where(last.isfinite(), last, frame[:-1])
        way = frame[:-1] - before
        share: Tensor = (alpha + (way * haste) ** 2) / (1 + (way * haste) ** 2)
        return before + way * (share if returns else share * frame[-1])

    smooth = memory.recur(update, frames, torch.full_like(rest, nan))
    return rest + (smooth - rest) * opening if returns else smooth


def _masked(y: Tensor, x: Tensor) -> Tensor:
    return torch.where(x.isfinite().all(dim=1, keepdim=True), y, nan)
