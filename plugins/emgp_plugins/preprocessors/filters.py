"""Recursive filters. SciPy designs them, and they start from the first sample's steady state."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat
from scipy import signal

from emgp import EmgpError, NativeStage, Op, Spec, ops


class Bandpass(NativeStage):
    """A Butterworth band-pass, or a high-pass where `high_hz` is not below half the rate."""

    def __init__(
        self,
        low_hz: PositiveFloat = 10,
        high_hz: PositiveFloat = 400,
        order: Annotated[int, Field(ge=1, le=16)] = 4,
    ) -> None:
        self.low_hz, self.high_hz, self.order = low_hz, high_hz, order

    def build(self, spec: Spec) -> Spec:
        rate = float(spec.rate)
        if not self.low_hz < min(self.high_hz, rate / 2):
            raise EmgpError(
                f"The band's lower edge ({self.low_hz:g} Hz) must lie below its upper edge "
                f"({self.high_hz:g} Hz) and below half the rate ({rate:g} Hz)."
            )
        self.high_pass_only = self.high_hz >= rate / 2
        if self.high_pass_only:
            self.sos = signal.butter(self.order, self.low_hz, "highpass", fs=rate, output="sos")
        else:
            band = [self.low_hz, self.high_hz]
            self.sos = signal.butter(self.order, band, "bandpass", fs=rate, output="sos")
        return spec

    def lower(self) -> Op:
        return ops.biquads(self.sos)

    def notes(self) -> list[str]:
        note = (
            f"The filter is a {self.low_hz:g} Hz high-pass only: {self.high_hz:g} Hz is not below "
            f"half the rate of {float(self.input.rate):g} Hz."
        )
        return [note] if self.high_pass_only else []


class Notch(NativeStage):
    """Removes `hz` and its multiples, `harmonics` in all, each `hz / quality` wide."""

    def __init__(
        self,
        hz: PositiveFloat = 50,
        quality: Annotated[float, Field(ge=1)] = 30,
        harmonics: Annotated[int, Field(ge=1, le=32)] = 1,
    ) -> None:
        self.hz, self.quality, self.harmonics = hz, quality, harmonics

    def build(self, spec: Spec) -> Spec:
        rate = float(spec.rate)
        multiples = [n for n in range(1, self.harmonics + 1) if n * self.hz < rate / 2]
        if not multiples:
            raise EmgpError(
                f"The notch ({self.hz:g} Hz) must lie below half the rate ({rate:g} Hz)."
            )
        notches = (signal.iirnotch(n * self.hz, n * self.quality, fs=rate) for n in multiples)
        self.sos = np.array([np.concatenate(notch) for notch in notches])
        return spec

    def lower(self) -> Op:
        return ops.biquads(self.sos)
