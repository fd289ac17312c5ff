"""The CEMA paper's equations in float64, one buffer at a time."""

import numpy as np
from scipy import signal, special


def probabilities(weights, samples, *, continuous):
    """For 3 kHz samples, with 300 ms buffers every 100 ms unless the memory is continuous."""
    weights = {name.replace("body.stage.", "body."): w.astype(float) for name, w in weights.items()}
    sos = signal.butter(4, [10, 400], "bandpass", fs=3000, output="sos")
    start = signal.sosfilt_zi(sos)[:, :, None] * samples[0]
    x = signal.sosfilt(sos, samples, axis=0, zi=start)[0][::3] * weights["scale.gain"]
    if continuous:
        return _network(weights, x)
    ends = range(100, len(x) + 1, 100)
    return np.concatenate([_network(weights, x[max(end - 300, 0) : end])[-25:] for end in ends])


def _network(weights, z):
    def layer(name):
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(name, x):
        gain, bias = layer(name)
        return (x - x.mean(1, keepdims=True)) / np.sqrt(
            x.var(1, keepdims=True) + 1e-5
        ) * gain + bias

    for index in (0, 2):
        kernel, bias = layer(f"body.0.{index}.conv")
        padded = np.pad(z, ((7, 0), (0, 0)))
        z = np.array([np.einsum("oik,ki", kernel, padded[t : t + 8]) for t in range(0, len(z), 2)])
        z = norm(f"body.0.{index + 1}.norm", np.maximum(z + bias, 0))
    alpha = special.expit(weights["body.1.ema.gamma"])
    h = signal.lfilter([alpha], [1, alpha - 1], z, axis=0)
    fusion, bias = layer("body.1.fuse.linear")
    u = norm("body.1.norm.norm", z + np.hstack([z, h]) @ fusion.T + bias)
    head, bias = layer("head.linear")
    return special.softmax(u @ head.T + bias, axis=1)
